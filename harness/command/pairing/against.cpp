#include "pairing/against.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/setup.hpp"
#include "history/commands.hpp"
#include "launch/file.hpp"
#include "reports/report.hpp"
#include "support/interruption.hpp"
#include "support/terminal.hpp"

namespace gpuassay::pairing {
namespace {

namespace fs = std::filesystem;
using check::CheckOptions;
using supervisor::Task;
using support::UsageError;

// Where only twins run, a program can be nothing else. Beside programs of cases, its name must tell.
bool is_interpreter(const std::string& part, const Build& after) {
  const std::vector<supervisor::Suite>& suites = after.suites.chosen;
  if (part.ends_with(".py") || launch::holds_launches(part)) return false;
  if (std::ranges::all_of(suites, &supervisor::Suite::is_python)) return true;
  return fs::path(part).filename().string().starts_with("python");
}

Build load_old_build(CheckOptions options, const AgainstOptions& against, const Build& after) {
  if (against.old_python) options.python = against.old_python;
  std::vector<std::string> suites;
  for (const std::string& part : against.old_parts) {
    if (is_interpreter(part, after)) {
      options.python = part;
    } else {
      suites.push_back(part);
    }
  }
  if (!suites.empty()) options.suites = suites;
  try {
    return load_build(options);
  } catch (const std::runtime_error& error) {
    const std::string_view cause = error.what();
    const bool names_flag = cause.starts_with("--suite: ") || cause.starts_with("--python: ");
    throw UsageError("--against: " + std::string(cause.substr(names_flag ? cause.find(' ') + 1 : 0)));
  }
}

void keep_benchmarks(Build& build, const std::string& whose) {
  std::size_t kept = 0;
  for (supervisor::Suite& suite : build.suites.chosen) {
    std::erase_if(suite.cases, [](const protocol::CaseInfo& info) { return info.measures.empty(); });
    kept += suite.cases.size();
  }
  if (kept == 0) throw UsageError(whose + " has no benchmark; `gpuassay check` runs its cases");
}

void require_common_benchmark(const Build& before, const Build& after, const CheckOptions& options) {
  const std::vector<Task> olds = select_cases(before.suites.chosen, {.tier = protocol::Tier::full});
  const std::vector<Task> news = select_cases(after.suites.chosen, options.selection);
  const auto are_alike = [](const Task& left, const Task& right) {
    return left.info->name == right.info->name && left.suite->binding == right.suite->binding;
  };
  // A shard may have none.
  if (news.empty() || are_two_launch_files(before, after) ||
      std::ranges::find_first_of(news, olds, are_alike) != news.end())
    return;
  throw UsageError(fmt::format("--against: the old build has none of the chosen benchmarks, such as {}; it has {}{}",
                               news.front().info->name, olds.front().info->name,
                               options.suites.empty() ? ". Name the new build with --suite" : ""));
}

/// The folder of --out, with the old build's reports in one of their own.
class Reports {
 public:
  Reports(const fs::path& folder, const record::Run& unfinished)
      : page_(folder / "comparison.md"), after_(folder, unfinished), before_(folder / "old", unfinished) {
    std::error_code missing;
    fs::rename(page_, earlier_page_, missing);
  }

  void write(const Both<record::Run>& runs) {
    std::error_code missing;
    fs::remove(earlier_page_, missing);
    for (const std::size_t side : {old_side, new_side}) {
      reports::ReportFolder& folder = side == old_side ? before_ : after_;
      folder.begin(runs[side]);
      for (const record::Result& result : runs[side].results) {
        folder.add(result);
      }
      folder.write(runs[side]);
    }
  }

  void write(const history::Comparison& comparison) const { support::write_file(page_, format_markdown(comparison)); }

 private:
  fs::path page_;
  fs::path earlier_page_ = page_.string() + ".previous";
  reports::ReportFolder after_;
  reports::ReportFolder before_;
};

}  // namespace

int bench_against(const CheckOptions& options, const AgainstOptions& against) {
  std::optional<Reports> reports;
  if (options.out) reports.emplace(*options.out, start_record(options, choose_settings(options)));
  Build after = load_build(options);
  Build before = load_old_build(options, against, after);
  keep_benchmarks(after, "the new build");
  keep_benchmarks(before, "--against: the old build");
  require_common_benchmark(before, after, options);
  const Both<record::Run> runs = run_side_by_side(before, after, options, against.limits);
  if (reports) reports->write(runs);
  if (support::is_interrupted() && runs[new_side].results.empty())
    throw std::runtime_error("it was interrupted before anything was timed");
  if (std::ranges::none_of(runs, record::checked_anything)) {
    support::print(runs[new_side].devices.empty()
                       ? "Nothing was timed: there is no device; `gpuassay doctor` says why\n"
                       : "Nothing was timed: no benchmark could run; `gpuassay bench` says why\n");
    return options.require_device ? support::something_failed : support::nothing_checked;
  }
  const history::Comparison comparison = compare_sides(runs, against.limits.threshold);
  const int status = history::print_comparison(comparison, against.markdown);
  if (reports) reports->write(comparison);
  return status;
}

}  // namespace gpuassay::pairing
