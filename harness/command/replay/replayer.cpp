#include "replay/replayer.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <future>
#include <sstream>

#include "launch/file.hpp"
#include "launch/includes.hpp"
#include "supervisor/conversation.hpp"
#include "supervisor/surroundings.hpp"
#include "support/host.hpp"
#include "support/installation.hpp"
#include "support/interruption.hpp"
#include "support/text.hpp"

namespace gpuassay::replay {
namespace {

namespace fs = std::filesystem;
using supervisor::Child;

constexpr double listing_seconds = 30;
constexpr const char* launch_name = "launch.toml";

// Its packages do not register it, since every program would then list it as a device.
std::vector<fs::path> register_simulator(const ScratchFolder& folder) {
  std::istringstream programs(support::variable("PATH") + ":/usr/bin:/usr/local/bin");
  for (std::string bin; std::getline(programs, bin, ':');) {
    for (const char* libraries : {"lib", "lib64", "lib/oclgrind", "lib64/oclgrind"}) {
      const fs::path library = fs::path(bin).parent_path() / libraries / "liboclgrind-rt-icd.so";
      if (std::error_code error; !library.is_absolute() || !fs::exists(library, error)) continue;
      folder.write("oclgrind.icd", library.string() + "\n");
      return {folder.path() / "oclgrind.icd"};
    }
  }
  return {};
}

}  // namespace

bool Trial::is_of_build() const {
  return !is_done() && (call == "clBuildProgram" || call.starts_with("clCreateProgram") || call == "clCreateKernel" ||
                        call.starts_with("cuModule"));
}

std::string Trial::describe() const {
  constexpr std::size_t message_bytes = 160;
  const std::string words = support::first_line(support::clean_text(message), message_bytes);
  if (ending == Ending::crashed) return fmt::format("crashes{} ({})", call.empty() ? "" : " in " + call, words);
  if (ending == Ending::hung) return "does not end " + words;
  if (ending == Ending::failed && is_of_build()) return "does not build";
  return is_done() ? "runs" : fmt::format("{} ({})", ending == Ending::failed ? "fails" : "cannot run", words);
}

Replayer::Replayer(const Target& target, support::Environment variables, fs::path folder,
                   support::Clock::time_point deadline)
    : target_(target), variables_(std::move(variables)), folder_(std::move(folder)), deadline_(deadline) {
  fs::create_directories(folder_);
  variables_.insert(target.environment.begin(), target.environment.end());
}

Trial Replayer::build(const launch::Program& program, double seconds) {
  return ask("build", {.program = program, .kernel = "any", .local = {1}}, seconds);
}

Trial Replayer::inspect(const launch::Program& program, const std::string& kernel) {
  return ask("inspect", {.program = program, .kernel = kernel, .local = {1}}, usual_seconds);
}

Trial Replayer::run(const launch::Launch& launch, double seconds) {
  if (Trial built = inspect(launch.program, launch.kernel); !built.is_done()) return built;
  return ask("run", launch, seconds);
}

std::string Replayer::finish() {
  constexpr double seconds_to_exit = 5;
  if (!worker_) return "";
  worker_->close_input();
  std::string line;
  worker_->wait(support::after(support::Clock::now(), seconds_to_exit), line);
  std::string log = support::clean_text(worker_->take_log());
  restart();
  return log;
}

void Replayer::start() {
  std::packaged_task<void()> starting([this] {
    support::Command command = runner;
    command.insert(command.end(), {support::launches_worker(), recording::replay_flag, target_.worker_id, folder_});
    worker_ = std::make_unique<Child>(command, supervisor::in_scratch_folder(variables_));
  });
  std::future<void> started = starting.get_future();
  parent_ = std::jthread([starting = std::move(starting)](const std::stop_token& stop) mutable {
    starting();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, stop, [] { return false; });
  });
  started.get();
}

Trial Replayer::ask(const std::string& task, launch::Launch launch, double seconds) {
  Trial trial{{.ending = Ending::unsupported, .message = "time was up"}};
  if (support::Clock::now() >= deadline_ || support::is_interrupted()) return trial;
  if (launch.program.is_source()) {
    launch.program.text.insert(0, fmt::format("#line 1 \"{}\"\n", launch::source_name));
    if (launch.program.language == launch::Language::opencl) launch.program.options += " -cl-kernel-arg-info";
  }
  for (launch::Memory& memory : launch.memories) {
    memory.result.clear();
    memory.tolerance = {};
    memory.allowed.clear();
  }
  const fs::path file = folder_ / launch_name;
  try {
    for (const fs::directory_entry& earlier : fs::directory_iterator(folder_)) {
      fs::remove(earlier);
    }
    write_launch(file, launch);
  } catch (const std::runtime_error&) {
    trial.message = "the disk had no room to replay it";
    return trial;
  }
  if (!worker_) start();
  worker_->send(task + " " + launch_name);
  const auto end = support::after(support::Clock::now(), seconds);
  std::string line;
  const Child::News news = worker_->wait(std::min(end, deadline_), line);
  trial.log = support::clean_text(worker_->take_log());
  trial.build_log = support::clean_text(worker_->take_build().second);
  if (news == Child::News::line) {
    static_cast<recording::Reply&>(trial) = recording::Reply::load(file);
    features_ = trial.features;
    if ((task == "run" || task == "repeat") && trial.is_done())
      trial.outputs = launch::Outputs::unpack(
          launch, support::read_file(recording::outputs_of(file), 2 * launch::most_memory).value_or(""));
    // A device that has failed a launch may fail all that follow.
    if (trial.ending == Ending::failed && !trial.is_of_build()) trial.log += finish();
    return trial;
  }
  trial.call = worker_->running_call();
  if (news == Child::News::exited) {
    const support::Exit exit = worker_->exit();
    trial.ending = exit.signal == SIGKILL ? Ending::unsupported : Ending::crashed;
    trial.message = exit.signal != 0 ? exit.signal_name() : exit.describe() + supervisor::quote_log(trial.log);
  } else if (news == Child::News::timed_out && end < deadline_) {
    trial.ending = Ending::hung;
    trial.message = fmt::format("within {:.0f} s", seconds);
  }
  restart();
  return trial;
}

Panel::Panel(bool wants_simulator, support::Clock::time_point deadline)
    : deadline_(deadline),
      wants_simulator_(wants_simulator),
      inventory_(listing_seconds, wants_simulator ? register_simulator(folder_) : std::vector<fs::path>()) {}

bool Panel::is_late() const {
  return seconds_left() <= 0 || support::is_interrupted();
}

const Target* Panel::simulator() const {
  const auto found = std::ranges::find_if(targets(), [](const Target& one) { return one.device.is_simulator(); });
  return wants_simulator_ && found != targets().end() ? &*found : nullptr;
}

std::vector<const Target*> Panel::others(const Target& own) const {
  std::set<std::string> drivers{own.device.driver};
  std::vector<const Target*> found;
  for (const Target& target : targets()) {
    const protocol::DeviceRecord& device = target.device;
    if (device.api == own.device.api && !device.is_simulator() && drivers.insert(device.driver).second)
      found.push_back(&target);
  }
  return found;
}

Replayer& Panel::at(const Target& target, const std::string& role, const support::Environment& variables) {
  const std::lock_guard lock(mutex_);
  const fs::path folder = absolute(folder_.path()) / std::to_string(replayers_.size());
  // The user's kernels stay out of the drivers' caches, which a damaged binary could also poison.
  support::Environment own = variables;
  own.insert({{"POCL_CACHE_DIR", folder.string() + "-cache"},
              {"CUDA_CACHE_DISABLE", "1"},
              {"MESA_SHADER_CACHE_DISABLE", "true"}});
  return replayers_.try_emplace({&target, role, variables}, target, own, folder, deadline_).first->second;
}

}  // namespace gpuassay::replay
