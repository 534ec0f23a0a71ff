#include "watch/execution.hpp"

#include <fmt/core.h>

#include <sstream>

#include "ledger/ledger.hpp"
#include "support/host.hpp"
#include "support/installation.hpp"
#include "watch/survey.hpp"

namespace gpuassay::watch {
namespace {

namespace fs = std::filesystem;

// Helpers, such as the resource tracker of Python's multiprocessing, end just after their program.
constexpr std::chrono::seconds time_for_helpers(2);

// The last layer is nearest to the program, so the ledger sees what the program asks. An outer watch's gives way.
std::string with_layer(const fs::path& layer) {
  std::istringstream others(support::variable("OPENCL_LAYERS"));
  std::string layers;
  for (std::string other; std::getline(others, other, ':');) {
    if (!other.empty() && fs::path(other).filename() != layer.filename()) layers += other + ":";
  }
  return layers + layer.string();
}

// A limit is a claim about every process that the command starts, to its end.
void see_out(Survey& survey, const Options& options, Execution& run) {
  if (limits_of(options).empty()) {
    survey.see_out({});
    return;
  }
  for (const std::string& program : survey.see_out(time_for_helpers)) {
    run.gaps.push_back(fmt::format(
        "{} outlived the command, and may yet use a device; make the command wait for it, or start it outside watch",
        program));
  }
  if (!Family::can_be_listed()) {
    run.gaps.emplace_back("the command's children could not be followed, since /proc does not list them here");
  }
}

void judge_coverage(const Survey& survey, Execution& run) {
  const Totals& totals = run.totals();
  for (const auto& problem : totals.hook_problems) {
    if (!problem.view().empty()) run.problems.push_back(fmt::format("a hook could not start: {}", problem.view()));
  }
  const bool is_hooked = totals.hooked[0] || totals.hooked[1];
  const std::vector<std::string> reasons =
      is_hooked || !run.problems.empty() ? survey.blind_spots() : survey.explain_absence();
  // One API's driver may start the other's, so a hook that is loaded but sees nothing proves little.
  run.is_measured = is_hooked && (totals.requests > 0 || (reasons.empty() && run.problems.empty()));
  run.blind_spots = reasons;
  run.apis = survey.apis();
  for (const std::string& reason : reasons) {
    (run.is_measured ? run.gaps : run.problems).push_back(reason);
  }
  if (totals.untracked_allocations > 0) {
    run.problems.push_back(fmt::format(
        "{} allocations were neither counted nor limited: the ledger has room for {} allocations and {} "
        "processes at once",
        totals.untracked_allocations, decltype(Tables::slots)::room / 2, decltype(Tables::processes)::room));
  }
  for (const auto& gap : totals.gaps) {
    run.gaps.emplace_back(gap.view());
  }
  if (run.reading->processes_running > 0) {
    run.gaps.push_back(fmt::format("{} of the command's processes outlived it; what they held counts as leaked",
                                   run.reading->processes_running));
  }
  run.warnings.insert(run.warnings.end(), run.gaps.begin(), run.gaps.end());
  if (totals.settings.lazy && !totals.hooked[0] && is_hooked) {
    run.warnings.emplace_back("--lazy applies to OpenCL alone: CUDA refuses memory when it is asked for");
  }
}

}  // namespace

std::uint64_t Execution::device_peak_bytes() const {
  std::uint64_t highest = 0;
  for (const Device& device : totals().devices) {
    highest = std::max(highest, device.peak_bytes);
  }
  return highest;
}

Execution run_once(CommandRunner& runner, const Options& options, std::optional<std::uint64_t> budget,
                   const Company& company) {
  const fs::path folder = support::installed("libexec/gpuassay");
  const Hooks hooks{folder / "libgpuassay-watch-opencl.so", folder / "libgpuassay-watch-cuda.so"};
  Ledger ledger(Settings{budget.value_or(0), options.fail_allocation.value_or(0), options.lazy});
  const support::MemoryFile test_records = support::MemoryFile::create();
  support::Environment variables{{ledger_variable, ledger.address()},
                                 {"GPUASSAY_WATCH_ACCOUNT", "0"},
                                 {"GPUASSAY_WATCH_HOOKS", folder},
                                 {"GPUASSAY_WATCH_TESTS", test_records.address()},
                                 {"GPUASSAY_WATCH_COLLECT", options.no_collect ? "0" : "1"},
                                 {"OPENCL_LAYERS", with_layer(hooks.opencl)}};
  variables["GPUASSAY_WATCH_LAYERS"] = variables["OPENCL_LAYERS"];
  if (fs::exists(hooks.cuda)) variables["CUDA_INJECTION64_PATH"] = hooks.cuda;
  variables.insert(company.variables.begin(), company.variables.end());

  Survey survey(hooks, ledger);
  Execution run;
  run.ending = runner.run(options.command, variables, survey.alarm(), [&](pid_t command) {
    ledger.tidy();
    company.look(command);
    return survey.look(command);
  });
  see_out(survey, options, run);
  run.reading = std::make_shared<Reading>(ledger.read());
  read_test_records(test_records.address(), run);
  judge_coverage(survey, run);
  const auto is_pytest = [](const std::string& word) {
    const fs::path name = fs::path(word).filename();
    return name == "pytest" || name == "pytest-3" || name == "py.test";
  };
  if (run.marks.empty() && std::any_of(options.command.begin(), options.command.end(), is_pytest)) {
    run.warnings.emplace_back(
        "there are no figures for each test; they need the gpuassay package in that Python, and its plugin, which "
        "`-p gpuassay-watch` loads if pytest does not");
  }
  return run;
}

}  // namespace gpuassay::watch
