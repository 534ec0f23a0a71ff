#include "bisect/regression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bisect/trees.hpp"
#include "history/figures.hpp"
#include "history/read_run.hpp"

namespace gpuassay::bisect {
namespace {

using history::Label;
using history::LoadedRun;
using pairing::Both;
using pairing::Build;
using pairing::new_side;
using protocol::Status;
using Kind = Regression::Kind;

template <class Entry>
const Entry* find(const std::vector<Entry>& entries, const Label& label) {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
    return entry.name == label.name && entry.device == label.device && entry.binding == label.binding;
  });
  return found == entries.end() ? nullptr : &*found;
}

std::string describe(const Label& label) {
  const std::string binding = label.binding == record::own_binding ? "" : " through " + label.binding;
  return fmt::format("{} on {}{}", label.name, label.device, binding);
}

std::string describe(const history::Interval& ratio) {
  return fmt::format("{:.3f} times as long ({})", ratio.value, history::format_bounds(ratio));
}

std::vector<Regression> regressions_in(const history::Comparison& comparison, const LoadedRun& bad) {
  std::vector<Regression> found;
  const auto add = [&](Kind kind, const Label& label, const std::string& words) -> Regression& {
    const record::Measurement* measured = kind == Kind::failure ? nullptr : find(bad.measurements, label);
    const std::string& case_name = measured != nullptr ? bad.results.at(measured->result).name : label.name;
    return found.emplace_back(Regression{kind, label, case_name, describe(label) + " " + words});
  };
  for (const auto& [label, before, after, message] : comparison.began_failing) {
    Regression& failure = add(Kind::failure, label, fmt::format("goes from {} to {}", before, after));
    failure.bad_status = protocol::status_named(after).value_or(Status::fail);
    failure.was_checked = was_checked(protocol::status_named(before).value_or(Status::not_run));
  }
  for (const auto& [label, before, after] : comparison.grown_peaks) {
    Regression& peak =
        add(Kind::peak, label, fmt::format("peaks at {}, not {}", format_bytes(after), format_bytes(before)));
    peak.good_peak = static_cast<double>(before);
    peak.size = std::log(static_cast<double>(after) / peak.good_peak);
  }
  for (const auto& [label, judgement] : comparison.times) {
    if (judgement.verdict == history::SpeedChange::slower)
      add(Kind::time, label, "takes " + describe(judgement.ratio)).size = std::log(judgement.ratio.value);
  }
  std::ranges::stable_sort(found, {}, [](const Regression& one) { return std::pair(one.kind, -one.size); });
  return found;
}

Difference difference_in(const Both<record::Run>& runs, double threshold) {
  stop_if_interrupted();
  if (std::ranges::none_of(runs, record::checked_anything)) return {};
  Difference difference{pairing::compare_sides(runs, threshold), {}, true};
  difference.regressions = regressions_in(difference.comparison, history::prepare_run(runs[new_side]));
  return difference;
}

Level level_of_failure(Status status, const std::string& text, const Regression& failure) {
  if (is_failure(status) || status == failure.bad_status) return {1, text};
  return {was_checked(status) || !failure.was_checked ? std::optional(0.0) : std::nullopt, text};
}

Level level_of_peak(const LoadedRun& run, const record::Result& result, const Regression& peak) {
  const record::Measurement* measured = find(run.measurements, peak.label);
  const std::size_t bytes = measured != nullptr && measured->peak_bytes > 0 ? measured->peak_bytes : result.peak_bytes;
  if (bytes == 0) return {std::nullopt, "it has no peak"};
  return {std::log(static_cast<double>(bytes) / peak.good_peak) / peak.size, "a peak of " + format_bytes(bytes)};
}

Level level_of_time(const history::Comparison& comparison, const Regression& time) {
  for (const auto& [label, judgement] : comparison.times) {
    if (label != time.label || judgement.ratio.value <= 0) continue;
    const bool is_sure = judgement.verdict != history::SpeedChange::undecided;
    return {std::log(judgement.ratio.value) / time.size,
            describe(judgement.ratio) + (is_sure ? "" : ", undecided at the time limit"), is_sure};
  }
  return {std::nullopt, "one of the two commits gives no time"};
}

}  // namespace

Difference Examiner::compare(const Build& good, const Build& bad) const {
  return difference_in(run_side_by_side(good, bad, options_, limits_), limits_.threshold);
}

Difference Examiner::compare(const Build& good, const Build& bad, const std::vector<Regression>& only) const {
  return difference_in(run_only(good, bad, only, limits_.threshold), limits_.threshold);
}

Level Examiner::level_of(const Build& build, const Build& base, const Regression& regression, double border) const {
  const double threshold = std::expm1(border * regression.size);
  const Both<record::Run> runs =
      run_only(regression.kind == Kind::time ? base : Build(), build, {regression}, threshold);
  const LoadedRun run = history::prepare_run(runs[new_side]);
  const Label& label = regression.label;
  const record::Result* result = find(run.results, {regression.case_name, label.device, label.binding});
  const Status status = result != nullptr ? result->status : Status::not_run;
  const std::string text =
      result != nullptr ? fmt::format("the case gives {}", to_string(status)) : "it lacks the case";
  if (regression.kind == Kind::failure) return level_of_failure(status, text, regression);
  if (result == nullptr || !is_success(status)) return {std::nullopt, text};
  if (regression.kind == Kind::peak) return level_of_peak(run, *result, regression);
  return level_of_time(pairing::compare_sides(runs, threshold), regression);
}

Both<record::Run> Examiner::run_only(Build before, Build after, const std::vector<Regression>& regressions,
                                     double threshold) const {
  for (Build* build : {&before, &after}) {
    for (supervisor::Suite& suite : build->suites.chosen) {
      std::erase_if(suite.cases, [&](const protocol::CaseInfo& info) {
        return std::ranges::none_of(regressions, [&](const Regression& one) {
          // The second case of one name has a number after it.
          const bool is_named = one.case_name == info.name || one.case_name.starts_with(info.name + " #");
          return is_named && one.label.binding == suite.binding;
        });
      });
    }
  }
  check::CheckOptions options = options_;
  options.selection = {.tier = options_.selection.tier};
  for (const Regression& regression : regressions) {
    options.selection.devices.push_back(regression.label.device);
  }
  Both<record::Run> runs = run_side_by_side(before, after, options, {threshold, limits_.seconds});
  stop_if_interrupted();
  return runs;
}

}  // namespace gpuassay::bisect
