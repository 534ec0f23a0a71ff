#include "hooks/recorder/recorder.hpp"

#include <pthread.h>

#include <cstdio>

#include "hooks/recorder/order.hpp"

namespace gpuassay::recorder {
namespace {

const Board* shared_board = nullptr;
std::atomic<Activity*> own_activity = nullptr;

void note_surroundings() {
  constexpr std::array starts{"OCL_ICD_VENDORS=", "OCL_ICD_FILENAMES=", "OPENCL_VENDOR_PATH=",   "POCL_",
                              "RUSTICL_",         "CL_CONFIG_",         "CUDA_VISIBLE_DEVICES="};
  Surroundings surroundings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t sign = text.find('=');
    if (std::ranges::any_of(starts, [&](const char* start) { return text.starts_with(start); }))
      surroundings.variables[text.substr(0, sign)] = text.substr(sign + 1);
  }
  board().add(surroundings);
}

// Such a function is called past every layer, so the order of commands and their writes are no longer known.
void* look_up(const char* name, void* found) {
  if (found == nullptr || !std::string_view(name).starts_with("clEnqueue")) return found;
  omit(0, std::string("the program looked up ") + name +
              ", whose commands are not seen; missing events and unwritten memory are not ruled out");
  const std::lock_guard lock(mutex());
  the<Order>().has_unseen_commands = true;
  return found;
}

}  // namespace

void install(Table& table) {
  const char* address = std::getenv(board_variable);
  if (address == nullptr) return;
  try {
    if (shared_board == nullptr) {
      shared_board = new Board(address);
      pthread_atfork([] { mutex().lock(); }, [] { mutex().unlock(); },
                     [] {
                       own_activity = nullptr;
                       mutex().unlock();
                     });
    }
  } catch (const std::exception& error) {
    watch::client::note_gap(std::string(program_invocation_short_name) + " was not recorded: " + error.what());
    return;
  }
  if (board().is_first(key_of("surroundings"))) note_surroundings();
  next = table;
  table.clGetExtensionFunctionAddress = [](const char* name) {
    return look_up(name, next.clGetExtensionFunctionAddress(name));
  };
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return look_up(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
  };
  follow_programs(table);
  follow_memory(table);
  follow_transfers(table);
  follow_waits(table);
  follow_launches(table);
  follow_calls(table);
}

const Board& board() {
  return *shared_board;
}

Activity& activity() {
  if (own_activity == nullptr) own_activity = &board().new_activity();
  return *own_activity;
}

std::mutex& mutex() {
  return the<std::mutex>();
}

DeviceName name_of(cl_device_id device) {
  if (device == nullptr) return {};
  return {ask_text(below.clGetDeviceInfo, device, CL_DEVICE_NAME),
          ask_text(below.clGetDeviceInfo, device, CL_DRIVER_VERSION)};
}

void omit(Key kernel, const std::string& reason) {
  const Key key = key_of(reason, kernel);
  if (board().is_first(key)) board().add(Omission{key, kernel, reason});
}

}  // namespace gpuassay::recorder
