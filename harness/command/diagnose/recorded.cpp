#include "diagnose/recorded.hpp"

#include <cxxabi.h>
#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <sys/stat.h>

#include <cstring>
#include <sstream>

#include "diagnose/casebook.hpp"
#include "launch/entry.hpp"
#include "recording/surroundings.hpp"
#include "support/host.hpp"
#include "support/installation.hpp"
#include "support/interruption.hpp"
#include "support/text.hpp"
#include "watch/survey.hpp"

namespace gpuassay::diagnose {
namespace {

using Kind = Argument::Kind;

constexpr std::size_t longest_name = 100;

std::string joined(const char* variable, const std::string& more, const char* separator) {
  const std::string others = support::variable(variable);
  return more + (others.empty() ? "" : separator + others);
}

support::Environment variables_for(const Board& board, const ScratchFolder& startup) {
  startup.write("sitecustomize.py", std::string(embedded("sitecustomize.py")));
  // A binary from the cache of an earlier run has no source or PTX to question, so these caches are off.
  support::Environment variables{{board_variable, board.address()},
                                 {"PYOPENCL_NO_CACHE", "1"},
                                 {"CCACHE", "0"},  // tinygrad's, as is the next.
                                 {"DISABLE_COMPILER_CACHE", "1"},
                                 {"OPENCV_OPENCL_CACHE_ENABLE", "0"},
                                 {"CUPY_CACHE_IN_MEMORY", "1"},
                                 {"JAX_ENABLE_COMPILATION_CACHE", "false"},
                                 {"PYTHONPATH", joined("PYTHONPATH", absolute(startup.path()), ":")}};
  if (const std::optional<std::string> loader = watch::find_better_loader()) {
    const std::string others = support::variable("LD_PRELOAD");
    variables["LD_PRELOAD"] = others + (others.empty() ? "" : ":") + *loader;
  }
  // Before version 2.35 the linker makes every call of an audited program slow.
  const std::filesystem::path audit = support::installed("libexec/gpuassay/libgpuassay-watch-nvrtc.so");
  if (watch::has_cuda_driver() && exists(audit) && strverscmp(gnu_get_libc_version(), "2.35") >= 0)
    variables["LD_AUDIT"] = joined("LD_AUDIT", audit, ":");
  return variables;
}

// Under `watch`, the command has the budget that it would have had without this.
watch::Options with_outer_budget(watch::Options options) {
  const std::string outer = support::variable(watch::ledger_variable);
  if (outer.empty() || options.memory_budget) return options;
  const watch::Settings settings = watch::Ledger(outer).settings();
  if (settings.budget > 0) options.memory_budget = settings.budget;
  if (settings.fail_from > 0) options.fail_allocation = settings.fail_from;
  options.lazy |= settings.lazy;
  return options;
}

bool holds_pointer(const launch::Bytes& bytes, const Intervals& addresses) {
  for (std::size_t place = 0; !addresses.empty() && place + sizeof(void*) <= bytes.size(); place += sizeof(void*)) {
    if (addresses.contains(launch::word_at(bytes, place, sizeof(void*)))) return true;
  }
  return false;
}

// Takes the addresses out of the bytes.
launch::Pointers take_pointers(launch::Bytes& bytes, const std::vector<std::size_t>& places, const Capture& capture) {
  launch::Pointers pointers;
  for (const std::size_t place : places) {
    const std::uint64_t address = launch::word_at(bytes, place, sizeof(address));
    const auto region = std::ranges::find_if(capture.regions, [&](const Region& one) {
      return one.range.meets({address, address + 1});
    });
    if (region == capture.regions.end()) throw std::runtime_error("a pointer of it lies outside what was recorded");
    pointers[place] = {static_cast<std::size_t>(region - capture.regions.begin()), address - region->range.start};
    bytes.replace(place, sizeof(address), sizeof(address), '\0');
  }
  return pointers;
}

launch::Argument convert_pointers(const Argument& argument, const Capture& capture) {
  launch::Value value{argument.bytes % 4 == 0 ? &launch::uint32 : &launch::uint8, argument.value};
  value.pointers = take_pointers(value.bytes, argument.pointers, capture);
  if (argument.bytes == sizeof(std::uint64_t) && !value.pointers.empty()) return value.pointers.begin()->second;
  return value;
}

launch::Argument convert(const Argument& argument, const Capture& capture) {
  if (argument.kind == Kind::value && capture.device.architecture != 0) return convert_pointers(argument, capture);
  if (argument.kind == Kind::local) return launch::Local{argument.bytes};
  if (argument.kind == Kind::sampler) return argument.sampler;
  if (argument.kind == Kind::value) {
    const bool is_null = argument.value == launch::Bytes(sizeof(void*), '\0');
    return launch::Value{is_null ? &launch::uint64 : &launch::uint8, argument.value};
  }
  const bool is_whole =
      argument.kind == Kind::image || argument.bytes == capture.regions.at(argument.memory).range.bytes();
  return launch::Reference{argument.memory, argument.offset, is_whole ? 0 : argument.bytes};
}

}  // namespace

Recorded::Recorded(const Options& options, const std::filesystem::path& folder,
                   const std::function<void(Recorded&)>& look)
    : board(options.limits, folder) {
  const auto take_news = [&](bool is_last) {
    std::ranges::for_each(board.read_entries(is_last), [&](Entry& entry) { take(std::move(entry)); });
  };
  const watch::Options watched = with_outer_budget(options.watched);
  {
    watch::CommandRunner runner;
    const watch::Family family;
    const ScratchFolder startup;
    const auto start = support::Clock::now();
    const auto follow = [&](pid_t command) {
      // The command has started, with the mask that it would have had.
      umask(S_IRWXG | S_IRWXO);
      if (options.timeout_seconds && support::seconds_since(start) > *options.timeout_seconds) {
        timed_out_after_ = options.timeout_seconds;
        std::ranges::for_each(family.members(command), [](pid_t member) { kill(member, SIGKILL); });
        kill(command, SIGKILL);
      }
      if (board.activities().empty()) read_surroundings(family.members(command));
      if (!look) return;
      take_news(false);
      look(*this);
    };
    execution = run_once(runner, watched, watched.memory_budget, {variables_for(board, startup), follow});
    was_stopped = timed_out_after_ || (runner.interruption() != 0 && !execution.ending.is_success());
    support::catch_interruptions();
    runner.release();
  }
  take_news(true);
  unsetenv(board_variable);
  for (const auto& [name, value] : surroundings_.variables) {
    setenv(name.c_str(), value.c_str(), 1);
  }
}

// A program that finds no device may never load a hook, which would say how its drivers are set up.
void Recorded::read_surroundings(const std::vector<pid_t>& processes) {
  for (const pid_t process : processes) {
    std::istringstream entries(support::read_file(watch::folder_of(process) / "environ").value_or(""));
    for (std::string entry; std::getline(entries, entry, '\0');) {
      add_variable(entry, surroundings_);
    }
  }
}

void Recorded::take(Entry entry) {
  if (auto* one = std::get_if<Surroundings>(&entry)) surroundings_ = std::move(*one);
  if (auto* one = std::get_if<Code>(&entry)) codes.emplace(one->key, *one);
  if (auto* one = std::get_if<Origin>(&entry)) origins.emplace(one->binary, one->code);
  if (auto* one = std::get_if<Kernel>(&entry)) kernels.emplace(one->key, *one);
  if (auto* one = std::get_if<Setting>(&entry)) settings.push_back(std::move(*one));
  if (auto* one = std::get_if<Omission>(&entry)) omissions.push_back(std::move(*one));
  if (auto* one = std::get_if<Failure>(&entry)) failures.push_back(std::move(*one));
  if (auto* one = std::get_if<Conflict>(&entry)) conflicts.push_back(std::move(*one));
  if (auto* one = std::get_if<Download>(&entry)) downloads.push_back(std::move(*one));
  if (auto* one = std::get_if<Capture>(&entry)) captures.push_back(std::move(*one));
}

std::string Recorded::describe_ending() const {
  if (timed_out_after_) return fmt::format("was stopped after {:g} s", *timed_out_after_);
  return was_stopped ? "was interrupted" : execution.ending.describe();
}

const Code& Recorded::code_of(const Kernel& kernel) const {
  const auto own = codes.find(kernel.code);
  if (own == codes.end()) throw std::runtime_error("there was no room to note its program");
  const Code* const source = own->second.program.api() == "opencl" ? source_of(own->second) : nullptr;
  return source != nullptr ? *source : own->second;
}

const Code* Recorded::source_of(const Code& code) const {
  const auto origin = origins.find(key_of(code.program.text));
  return origin != origins.end() && codes.contains(origin->second) ? &codes.at(origin->second) : nullptr;
}

std::string Recorded::function_of(Key kernel) const {
  if (!kernels.contains(kernel)) return kernel == key_of("graph") ? "graphs" : "kernel";
  const std::string& name = kernels.at(kernel).name;
  const std::unique_ptr<char, void (*)(void*)> plain(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr, std::free);
  if (!plain) return support::shortened(name, longest_name);
  // Without its result, namespaces, template arguments and parameters.
  std::string text = support::replaced(plain.get(), "(anonymous namespace)", "");
  text = text.substr(0, text.find_first_of("<("));
  return text.substr(text.find_last_of(": ") + 1);
}

const std::string& Recorded::label_of(Key kernel) {
  const auto [label, is_new] = labels_.try_emplace(kernel);
  if (!is_new) return label->second;
  // It names files too.
  std::string name = function_of(kernel).substr(0, longest_name);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  const std::size_t count = ++namesakes_[name];
  return label->second = count == 1 ? name : fmt::format("{}-{}", name, count);
}

bool Recorded::has(const Capture& capture, Flag flag) const {
  const std::uint64_t place = capture.block.start + static_cast<std::uint64_t>(flag);
  return board.read({place, place + 1})[0] == 1;
}

launch::Launch Recorded::launch_of(const Capture& capture) const {
  if (!has(capture, Flag::has_before)) throw std::runtime_error("the program ended before it could start");
  if (!kernels.contains(capture.kernel)) throw std::runtime_error("there was no room to note its kernel");
  const Kernel& kernel = kernels.at(capture.kernel);
  const bool has_offset = std::ranges::any_of(capture.offset, [](std::int64_t start) { return start != 0; });
  launch::Launch launch{.program = code_of(kernel).program,
                        .kernel = kernel.name,
                        .global = capture.global,
                        .local = capture.local.empty() ? launch::any_group : capture.local,
                        .offset = has_offset ? capture.offset : launch::Extent(),
                        .cluster = capture.cluster,
                        .is_cooperative = capture.is_cooperative};
  const bool is_cuda = capture.device.architecture != 0;
  bool has_pointers = false;
  for (const Region& region : capture.regions) {
    const std::uint64_t bytes = region.range.bytes();
    const auto read = [&](std::uint64_t place) {
      return board.read({capture.block.start + place, capture.block.start + place + bytes});
    };
    const launch::Type* type = launch::type_named(region.type);
    if (type == nullptr) type = bytes % 4 == 0 ? &launch::uint32 : &launch::uint8;
    launch::Memory memory{region.symbol, type, 8 * bytes / type->bits, read(region.before)};
    if (has(capture, Flag::has_after) && region.after != 0) memory.result = read(region.after);
    memory.is_global = !region.symbol.empty();
    memory.pointers = take_pointers(memory.data, region.pointers, capture);
    for (const std::size_t place : memory.result.empty() ? std::vector<std::size_t>() : region.pointers) {
      memory.result.replace(place, sizeof(launch::Word), sizeof(launch::Word), '\0');
    }
    if (!region.extent.empty()) {
      const bool is_written = is_cuda ? !region.is_read_only : !memory.result.empty() && memory.result != memory.data;
      memory.image = {region.extent, region.channels, region.is_normalized, is_written, region.is_array};
    }
    // What was never written holds whatever the allocator left there, which is often an address.
    if (region.uses > 0 || !region.written.empty()) has_pointers |= holds_pointer(memory.data, capture.shared);
    launch.memories.push_back(std::move(memory));
  }
  for (const Argument& argument : capture.arguments) {
    launch.arguments.push_back(convert(argument, capture));
    has_pointers |= holds_pointer(argument.value, capture.shared);
    const std::string name = fmt::format("argument_{}", &argument - capture.arguments.data() + 1);
    if (argument.kind == Kind::buffer || argument.kind == Kind::image || !argument.pointers.empty()) {
      std::string& own = launch.memories.at(argument.memory).name;
      if (own.empty()) own = name;
    }
    if (!is_cuda || argument.kind != Kind::image) continue;
    const std::optional<launch::Image>& image = launch.memories.at(argument.memory).image;
    if (image && !image->is_written) launch.arguments.emplace_back(argument.sampler);
  }
  for (launch::Memory& memory : launch.memories) {
    if (memory.name.empty()) memory.name = fmt::format("memory_{}", &memory - launch.memories.data() + 1);
  }
  if (has_pointers)
    throw std::runtime_error("its data holds pointers into shared virtual memory, which cannot be moved");
  return launch;
}

void describe_omissions(Recorded& recorded, std::vector<std::string>& notes) {
  Tally omitted;
  for (const Omission& omission : recorded.omissions) {
    omitted.add(omission.reason, omission.kernel != 0 ? recorded.label_of(omission.kernel) : "",
                recorded.board.counter(omission.key));
  }
  const watch::Execution& execution = recorded.execution;
  std::ranges::for_each(execution.blind_spots, [&](const std::string& reason) { omitted.add(reason, ""); });
  std::ranges::for_each(execution.totals().gaps, [&](const auto& gap) { omitted.add(std::string(gap.view()), ""); });
  if (const std::uint64_t left = execution.reading->processes_running; left > 0)
    omitted.add(fmt::format("what {} of the command's processes did after it had ended", left), "");
  if (recorded.board.losses() > 0) omitted.add("some kernels, since there were too many, or too much source", "");
  omitted.append_to(notes, "not recorded");
}

std::vector<std::string> describe_absence(const Recorded& recorded) {
  std::vector<std::string> notes{
      fmt::format("The program {}, and no driver call was seen.", recorded.describe_ending())};
  std::ranges::transform(recorded.execution.problems, std::back_inserter(notes), support::printable_name);
  return notes;
}

launch::Launch as_file(launch::Launch launch) {
  for (launch::Memory& memory : launch.memories) {
    if (memory.image && !memory.image->is_written) memory.result.clear();
  }
  if (launch.printed == "") launch.printed.reset();
  return launch;
}

const replay::Target* find_target(const replay::Panel& panel, const DeviceName& device) {
  const replay::Target* found = nullptr;
  for (const replay::Target& target : panel.targets()) {
    const protocol::DeviceRecord& listed = target.device;
    if (listed.api != (device.architecture != 0 ? "cuda" : "opencl") ||
        support::clean_text(device.name).find(listed.name) == std::string::npos)
      continue;
    if (found == nullptr || (device.driver_version.starts_with(listed.driver_version) &&
                             !device.driver_version.starts_with(found->device.driver_version)))
      found = &target;
  }
  return found;
}

}  // namespace gpuassay::diagnose
