// A worker whose cases are launches in files. Its first argument is such a file, or a folder of them. It also replays
// launches for `diagnose`.

#include <deque>
#include <iostream>

#include "launch/file.hpp"
#include "launch/includes.hpp"
#include "launches/launch_case.hpp"
#include "launches/replayer.hpp"
#include "launches/trials.hpp"
#include "recording/replay.hpp"
#include "support/errors.hpp"
#include "timing/stopwatch.hpp"
#include "worker/channel.hpp"

namespace gpuassay::launches {
namespace {

using launch::Language;

// Code that was built for another device or driver says nothing of this one.
bool is_for_another(const FailedCall& failed) {
  return failed.status == "CL_INVALID_BINARY" || failed.status == "CUDA_ERROR_NO_BINARY_FOR_GPU" ||
         failed.status == "CUDA_ERROR_UNSUPPORTED_PTX_VERSION";
}

// In the target's own language. Diagnosis knows a user's source by the mark before it, and gives its lines from there.
launch::Launch read_for(Target target, const worker::Instance& instance) {
  launch::Launch launch = launch::read_launch(instance.definition->place.file);
  launch::Program& program = launch.program;
  if (!program.is_source()) return launch;
  std::string prelude;
  if (program.language == Language::portable)
    prelude = target.is_cuda() ? launch::cuda_prelude(program.text) : "#define FUNCTION\n";
  // That is for the executor to add.
  target.is_unoptimised = false;
  std::string options = target.is_cuda() ? "" : "-cl-kernel-arg-info";
  if (program.text.find("#include") != std::string::npos) options += " " + target.include_option;
  program.options = target.options_for(options, launch.features) + " " + program.options;
  program.language = target.is_cuda() ? Language::cuda : Language::opencl;
  program.text = prelude + "#line 1 \"" + launch::source_name + "\"\n" + program.text;
  return launch;
}

class FileCase final : public LaunchCase {
 public:
  using LaunchCase::LaunchCase;

  void run() override {
    const launch::Launch launch = read_for(describe_target(), trial().instance);
    driver().tries_large_groups = launch.rule.empty();
    try {
      timing::Samples samples;
      const Repeater repeat = [&](const std::function<double()>& again) {
        samples = timing::sample_as_planned(trial().session, again);
      };
      const bool is_timed = !trial().instance.info.measures.empty();
      require_right({launch, execute_whole(launch, true, is_timed ? repeat : nullptr)});
      if (is_timed) report(std::move(samples));
    } catch (const std::runtime_error& error) {
      if (launch.program.is_source() || !is_for_another(FailedCall::of(error))) throw;
      throw Unsupported(info().id + " does not take the launch's code: " + error.what());
    }
  }

 private:
  void report(timing::Samples samples) const {
    const timing::Estimate time = timing::estimate(samples.kept);
    if (time.median <= 0) throw std::runtime_error("the device's timer gave no time for the work");
    protocol::Measurement measured{.name = trial().instance.info.measures,
                                   .clock = info().device_timer ? "device" : "host",
                                   .seconds = time.median,
                                   .seconds_low = time.low,
                                   .seconds_high = time.high,
                                   .samples = std::move(samples.kept),
                                   .mode = "warm",
                                   .turns = std::move(samples.turns)};
    if (samples.other_load) measured.conditions["other_load"] = *samples.other_load;
    trial().figures.emplace_back(std::move(measured));
  }
};

void reduce(const worker::Steps& steps) {
  const Trials trials(steps);
  if (std::optional<Showing> showing = trials.show({read_for(trials.target(), steps.instance)}))
    trials.conclude(std::move(*showing));
}

void add_cases(const std::filesystem::path& path) {
  static std::deque<std::string> files;
  for (const auto& [name, file] : launch::find_launches(path)) {
    const launch::Launch outline = read_launch(file, launch::Depth::outline);
    Grid grid = outline.rule.empty() ? Grid() : raw::grid(raw::kernels, outline.rule);
    grid.only_on(outline.program.api()).needs(outline.bytes());
    grid.reduce = reduce;
    const std::size_t slash = name.find('/');
    for (const bool is_timed : {false, true}) {
      Registration(name.substr(0, slash).c_str(), name.substr(slash + 1).c_str(), grid,
                   [](worker::Trial& trial) { return std::unique_ptr<Fixture>(new FileCase(trial)); }, is_timed,
                   {files.emplace_back(file).c_str(), 1});
    }
  }
}

int run_cases(worker::Channel& channel, const std::vector<worker::Assignment>& assignments) {
  const auto& [session, instances] = assignments.front();
  for (const worker::Instance* instance : instances) {
    if (!channel.is_open()) break;
    channel.begin(*instance);
    channel.report(run_trial(*session, *instance));
  }
  return support::all_is_well;
}

}  // namespace
}  // namespace gpuassay::launches

int main(int argc, char** argv) {
  try {
    if (argc == 4 && std::string_view(argv[1]) == gpuassay::recording::replay_flag)
      return gpuassay::launches::replay(argv[2], argv[3]);
    if (argc != 3) throw std::runtime_error("this is a worker; run `gpuassay check --suite FILE.toml`");
    gpuassay::launches::add_cases(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return gpuassay::support::bad_usage;
  }
  return gpuassay::worker::worker_main(argc, argv, gpuassay::launches::run_cases);
}
