// The entry point of a program of benchmarks: Google Benchmark filters and reports them, in manual time.

#include <benchmark/benchmark.h>

#include <array>
#include <iostream>
#include <sstream>

#include "support/text.hpp"
#include "worker/channel.hpp"

namespace gpuassay::worker {
namespace {

/// For a supervised run, whose figures travel as records.
class SilentReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

void set_flag(std::string flag) {
  // Google Benchmark keeps the address of the program's name.
  static std::string program = "suite";
  std::array words{program.data(), flag.data()};
  int count = words.size();
  benchmark::Initialize(&count, words.data());
}

// Before any benchmark of the catalogue is registered, these are the program's own BENCHMARKs, one to a line.
std::string list_plain_benchmarks() {
  std::ostringstream names;
  std::ostringstream complaints;
  SilentReporter reporter;
  reporter.SetOutputStream(&names);
  reporter.SetErrorStream(&complaints);
  set_flag("--benchmark_list_tests=true");
  benchmark::RunSpecifiedBenchmarks(&reporter, ".");
  set_flag("--benchmark_list_tests=false");
  return names.str();
}

// They would run on no chosen device, and their times would come with no checked result.
bool refuses_plain_benchmarks() {
  constexpr std::size_t name_bytes = 100;
  const std::string names = list_plain_benchmarks();
  if (names.empty()) return false;
  std::cerr << "gpuassay cannot check the result of a plain BENCHMARK, such as "
            << support::first_line(names, name_bytes)
            << "; write it with GPUASSAY_BENCHMARK, or move it to a program of its own and give that program's JSON to "
               "`gpuassay compare`\n";
  return true;
}

void publish(const TrialResult& outcome, benchmark::State& state) {
  const auto* measured =
      outcome.figures.empty() ? nullptr : std::get_if<protocol::Measurement>(&outcome.figures.front());
  if (measured == nullptr || outcome.result.status != protocol::Status::pass) {
    const std::string reason = std::string(to_string(outcome.result.status)) + ": " + outcome.result.message;
    state.SkipWithError(reason.c_str());
    return;
  }
  for ([[maybe_unused]] auto iteration : state) {
    state.SetIterationTime(measured->seconds);
  }
  state.SetBytesProcessed(static_cast<std::int64_t>(measured->bytes));
  for (const auto& [unit, count] : measured->counts) {
    state.counters[unit + "s_per_second"] = count / measured->seconds;
  }
  state.counters["fraction_of_copy"] = measured->fraction_of_copy;
  state.counters["peak_bytes"] = static_cast<double>(outcome.result.peak_bytes);
}

int run_benchmarks(Channel& channel, const std::vector<Assignment>& assignments) {
  bool failed = false;
  for (const auto& [session, instances] : assignments) {
    for (const Instance* instance : instances) {
      const auto run = [&channel, &failed, own = session.get(), instance](benchmark::State& state) {
        TrialResult outcome;
        if (channel.is_open()) {
          channel.begin(*instance);
          outcome = run_trial(*own, *instance);
          channel.report(outcome);
        }
        failed |= is_failure(outcome.result.status);
        publish(outcome, state);
      };
      const std::string name = session->plan().device + "/" + instance->info.name;
      benchmark::RegisterBenchmark(name.c_str(), run)->UseManualTime()->Iterations(1)->Unit(benchmark::kMicrosecond);
    }
  }
  SilentReporter silent;
  benchmark::RunSpecifiedBenchmarks(channel.is_supervised() ? &silent : nullptr);
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace
}  // namespace gpuassay::worker

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (gpuassay::worker::Channel(argc, argv).is_supervised() && gpuassay::worker::refuses_plain_benchmarks())
    return EXIT_FAILURE;
  return gpuassay::worker::worker_main(argc, argv, gpuassay::worker::run_benchmarks);
}
