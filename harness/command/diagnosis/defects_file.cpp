#include "diagnosis/defects_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>
#include <span>
#include <sstream>

#include "diagnosis/assembler.hpp"
#include "diagnosis/narrow_entries.hpp"
#include "diagnosis/similarity.hpp"
#include "supervisor/runner.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/interruption.hpp"
#include "support/patterns.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Status;
using supervisor::Outcome;

constexpr std::uint64_t other_seeds = 2;

Setting setting_of(const record::Run& run, const record::Result& result) {
  const auto version = run.bindings.find(result.binding);
  return {run.device(result.device), result.binding, version == run.bindings.end() ? "" : version->second};
}

bool is_exact(const VersionRange& range) {
  return range.text().find_first_of("<>!") == std::string::npos;
}

bool is_one_name(const std::string& pattern) {
  return !pattern.empty() && pattern == support::literal_pattern(pattern);
}

// Only if the entry is about nothing but what ran, and all of that passed. What it leaves open, such as the
// architecture, may have other values on another machine.
bool is_contradicted(const Defect& defect, const record::Run& run) {
  const Stack& stack = defect.stacks.front();
  const bool has_version = !stack.versions.text().empty() || !stack.compiler.text().empty();
  const bool is_one_stack = defect.stacks.size() == 1 && has_version && is_exact(stack.versions) &&
                            is_exact(stack.compiler) && is_one_name(stack.driver) && is_one_name(stack.architecture);
  if (!is_one_stack || defect.is_occasional || run.size) return false;
  return std::ranges::all_of(defect.cases, [&](const std::string& pattern) {
    std::set<bool> passed;
    for (const record::Result& result : run.results) {
      if (support::literal_pattern(result.name) == pattern && holds_for(defect, setting_of(run, result)))
        passed.insert(is_success(result.status) && (is_raw(result.layer) || is_one_name(stack.binding)));
    }
    return passed == std::set{true};
  });
}

std::string comment_out_contradicted(const std::string& text, const std::vector<Defect>& defects,
                                     const record::Run& run) {
  std::string kept;
  std::istringstream lines(text);
  auto next = defects.begin();
  bool is_retired = false;
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (next != defects.end() && next->line == number) is_retired = is_contradicted(*next++, run);
    // A byte order mark must stay first.
    const std::size_t start = line.find_first_not_of(" \t\r", line.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    if (is_retired && start != std::string::npos && line[start] != '#') line.insert(start, "# passes: ");
    kept += line + "\n";
  }
  return kept;
}

// A release that cannot read the new keys then says why.
std::string with_newest_format(const std::string& text) {
  static const std::regex old_format(R"((^|\n|\xBF)([ \t]*format[ \t]*=[ \t]*)1\b)");
  return std::regex_replace(text, old_format, fmt::format("$01$02{}", defects_format),
                            std::regex_constants::format_first_only);
}

bool accepts(const std::vector<Defect>& defects, const Setting& setting, const protocol::Result& failure) {
  return std::ranges::all_of(misses_of(failure), [&](const protocol::Miss& miss) {
    return std::ranges::any_of(defects, [&](const Defect& one) {
      return has_case(one, failure) && holds_for(one, setting) && find_difference(one, failure).empty() &&
             covers(one, failure, miss);
    });
  });
}

void repeat(std::map<std::size_t, Sighting>& sightings, const std::vector<Outcome>& outcomes,
            supervisor::Settings settings, std::size_t jobs) {
  Experiments experiments(settings);
  std::vector<std::size_t> places;
  std::vector<supervisor::Task> tasks;
  for (auto& [index, sighting] : sightings) {
    if (index >= outcomes.size()) continue;
    const Outcome& outcome = outcomes[index];
    sighting.is_compilers =
        outcome.task.info->is_reducible && !outcome.task.info->is_sequence() && !outcome.task.suite->is_python;
    sighting.is_in_ptx = is_in_ptx(outcome);
    sighting.is_right_unoptimised = sighting.is_compilers && outcome.shows_with.empty() &&
                                    experiments.is_right_with(Experiment::no_optimisation, outcome).value_or(false);
    // A generated program has the same inputs with every seed, and a hang would cost its whole time again.
    if (outcome.task.info->is_numbered || !outcome.shows_with.empty() ||
        outcome.result.symptom == protocol::Symptom::hang || outcome.result.symptom == protocol::Symptom::crash_at_exit)
      continue;
    places.push_back(index);
    tasks.push_back({outcome.task.suite, outcome.task.target, outcome.task.info});
  }
  for (std::uint64_t round = 0; round < other_seeds; ++round) {
    --settings.seed;
    const std::vector<Outcome> again = run_tasks(tasks, settings, jobs, [](Outcome&) {}).outcomes;
    for (std::size_t index = 0; index < places.size(); ++index) {
      sightings.at(places[index]).repeats.push_back(again[index].result);
    }
  }
}

}  // namespace

DefectsFile::DefectsFile(std::filesystem::path file, std::vector<Defect> expected)
    : file_(std::move(file)), expected_(std::move(expected)) {
  const std::string text = read();
  parse_defects(text, file_);
  try {
    parse_defects(text + "\n[[defect]]\nbinding = 'a'\ncases = 'a'\nreason = 'a'\n", file_);
  } catch (const support::UsageError&) {
    throw support::UsageError(
        fmt::format("{} cannot be added to; start each entry with the line [[defect]]", file_.string()));
  }
}

std::string DefectsFile::read() const {
  const std::string text = std::filesystem::is_regular_file(file_) ? read_defects_text(file_) : "";
  return text.empty() ? fmt::format("format = {}\n", defects_format) : text;
}

void DefectsFile::write(const record::Run& run, const std::vector<Outcome>& outcomes,
                        const supervisor::Settings& settings, std::size_t jobs) const {
  const std::string old_text = read();
  std::vector<Defect> own = parse_defects(old_text, file_);
  std::string text = comment_out_contradicted(old_text, own, run);
  std::string added;
  // The file can then take the place of those that --expect read.
  for (std::size_t index = 0; index < expected_.size(); ++index) {
    const Defect& defect = expected_[index];
    const auto has_used_it = [&](const Outcome& outcome) { return outcome.listed.contains(index); };
    // What failed before it had a device has no outcome.
    const auto is_failed_start = [&](const record::Result& result) {
      return result.status == Status::known && accepts({defect}, setting_of(run, result), result);
    };
    const bool was_used = std::ranges::any_of(outcomes, has_used_it) ||
                          std::ranges::any_of(std::span(run.results).subspan(outcomes.size()), is_failed_start);
    if (was_used && std::ranges::count(own, defect.text, &Defect::text) == 0)
      added += "\n" + own.emplace_back(defect).text + "\n";
  }
  std::map<std::size_t, Sighting> sightings;
  for (const record::Finding& finding : run.findings) {
    for (const std::size_t index : finding.results) {
      const Sighting sighting{&finding, setting_of(run, run.results[index]), run.results[index]};
      if (is_failure(sighting.result.status) && !accepts(own, sighting.setting, sighting.result))
        sightings.emplace(index, sighting);
    }
  }
  repeat(sightings, outcomes, settings, jobs);
  if (support::is_interrupted())
    return support::print("The run was interrupted, so " + support::clean_text(file_.string()) + " was not written\n");
  std::vector<Sighting> all;
  std::ranges::transform(sightings, std::back_inserter(all), [](const auto& one) { return one.second; });
  for (const Defect& defect : make_entries(all)) {
    added += "\n" + format_defect(defect);
  }
  if (!added.empty()) text = with_newest_format(text);
  text += old_text.find("\r\n") == std::string::npos ? added : support::replaced(added, "\n", "\r\n");
  parse_defects(text, file_);
  support::write_file(file_, text);
}

}  // namespace gpuassay::diagnosis
