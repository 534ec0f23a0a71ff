#include "hooks/recorder/recorder.hpp"

#include <pthread.h>

#include <bit>

#include "hooks/client.hpp"
#include "recording/surroundings.hpp"

namespace gpuassay::recorder {
namespace {

constexpr std::uint64_t first_shapes = 8;
constexpr std::uint64_t alignment = 64;

const Board* shared_board = nullptr;
std::atomic<Activity*> own_activity = nullptr;

// 1, 2, 16, 128 and so on, so that ten times the launches never take more than twice the room.
bool is_sampled(std::uint64_t count) {
  return count == 1 || (std::has_single_bit(count) && std::countr_zero(count) % 3 == 1);
}

}  // namespace

bool connect() {
  const char* address = std::getenv(board_variable);
  if (address == nullptr || shared_board != nullptr) return shared_board != nullptr;
  try {
    shared_board = new Board(address);
  } catch (const std::exception& error) {
    watch::client::note_gap(std::string(program_invocation_short_name) + " was not recorded: " + error.what());
    return false;
  }
  const auto enter_child = [] {
    own_activity = nullptr;
    mutex().unlock();
  };
  pthread_atfork([] { mutex().lock(); }, [] { mutex().unlock(); }, enter_child);
  if (!board().is_first(key_of("surroundings"))) return true;
  Surroundings surroundings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    add_variable(*entry, surroundings);
  }
  board().add(surroundings);
  return true;
}

bool is_connected() {
  return shared_board != nullptr;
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

bool is_wanted(Key kernel, Key shape) {
  const std::uint64_t count = ++board().counter(shape);
  if (board().limits().takes_all) return true;
  if (!is_sampled(count)) return false;
  std::atomic<std::uint64_t>& is_followed = board().counter(key_of("followed", shape));
  if (count == 1) {
    const std::uint64_t shapes = ++board().counter(key_of("shapes", kernel));
    is_followed = shapes <= first_shapes || is_sampled(shapes) ? 1 : 0;
  }
  return is_followed == 1;
}

Block make_room(Capture& capture, bool has_priority) {
  std::uint64_t end = alignment;
  for (Region& region : capture.regions) {
    const std::uint64_t room = (region.range.bytes() + alignment - 1) / alignment * alignment;
    region.before = std::exchange(end, end + room);
    if (!region.is_read_only) region.after = std::exchange(end, end + room);
  }
  Block block = board().reserve(end, has_priority);
  capture.block = block.range;
  return block;
}

void omit(Key kernel, const std::string& reason) {
  const Key key = key_of(reason, kernel);
  if (board().is_first(key)) board().add(Omission{key, kernel, reason});
}

void note(Failure failure) {
  failure.key = key_of(failure.call + failure.status + failure.remedy,
                       key_from(failure.code, failure.kernel, failure.index, failure.argument.bytes));
  if (board().counter(failure.key).exchange(board().launches() + 1) == 0) board().add(failure);
}

}  // namespace gpuassay::recorder
