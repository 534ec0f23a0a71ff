#include "pairing/side_by_side.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/axes.hpp"
#include "check/setup.hpp"
#include "diagnosis/excuses.hpp"
#include "external/working_folder.hpp"
#include "history/read_run.hpp"
#include "pairing/match.hpp"
#include "support/interruption.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::pairing {
namespace {

using protocol::Obstacle;
using supervisor::Batch;
using supervisor::Outcome;
using supervisor::Suite;
using supervisor::Task;

constexpr double usual_limit_seconds = 60;
constexpr std::size_t rounds_past_usual_limit = 10;
constexpr std::size_t longest_cause = 300;

bool is_crowded_out(const std::optional<Outcome>& outcome) {
  if (!outcome) return false;
  const Obstacle obstacle = outcome->result.fault.obstacle;
  return outcome->result.status == protocol::Status::no_room || obstacle == Obstacle::no_device ||
         obstacle == Obstacle::no_memory;
}

bool is_launch_file(const Build& build) {
  const std::vector<Suite>& suites = build.suites.chosen;
  return suites.size() == 1 && suites.front().choice.back().ends_with(".toml");
}

std::vector<Suite> suites_of(const Build& before, const Build& after) {
  std::vector<Suite> suites = before.suites.chosen;
  suites.insert(suites.end(), after.suites.chosen.begin(), after.suites.chosen.end());
  return suites;
}

class SideBySide {
 public:
  SideBySide(const Build& before, const Build& after, const check::CheckOptions& options, const Limits& limits)
      : options_(options),
        limits_(limits),
        folders_{before.folder, after.folder},
        suites_(suites_of(before, after)),
        old_suites_(before.suites.chosen.size()),
        ignores_names_(are_two_launch_files(before, after)),
        defects_(with_shipped(read_expected(options), options, after.suites, settings_)) {
    settings_.rounds = [](const Task&) { return rounds_past_usual_limit; };
    settings_.avoids = [this](const Task& task) { return defects_.find_avoided(task); };
    in_turns_ = settings_;
    in_turns_.turn_seconds = turn_seconds;
    const std::vector<Task> cases = select_cases(suites_, options.selection);
    for (const Suite& suite : suites_) {
      std::ranges::for_each(suite.devices, std::bind_front(&supervisor::Inventory::bring, &inventory_));
    }
    if (!support::is_interrupted()) targets_ = select_targets(inventory_, options.selection);
    make_matches(assign_targets(cases, targets_));
  }

  void run() {
    const support::Progress progress;
    for (std::vector<Match*> open = find_open(); !open.empty() && !must_stop(open); open = find_open()) {
      for (const std::vector<Match*>& group : share_workers(open)) {
        progress.show(fmt::format("[round {}, {} of {} left] {} {}", rounds_ + 1, open.size(), matches_.size(),
                                  group.front()->either().target->device.id, group.front()->either().info->name));
        run_group(group);
      }
      ++rounds_;
    }
  }

  record::Run record_of(std::size_t side) const {
    record::Run run = started_;
    // It names what is under test, which is the new build.
    if (side == old_side) run.commit.clear();
    run.libraries = {inventory_.libraries.begin(), inventory_.libraries.end()};
    for (const supervisor::Target* target : targets_) {
      run.devices.push_back(target->device);
    }
    const std::size_t judged = count_ratios();
    for (const Match& match : matches_) {
      if (const std::optional<Outcome> outcome = match.outcome(side, judged)) add_outcome(run, *outcome);
    }
    run.complete = !support::is_interrupted();
    run.seconds = support::seconds_since(start_);
    return run;
  }

 private:
  void make_matches(const std::vector<Task>& tasks) {
    using Key = std::tuple<const supervisor::Target*, std::string, std::string>;
    std::map<Key, std::vector<std::size_t>> places;
    for (const Task& task : tasks) {
      const std::size_t side = task.suite < suites_.data() + old_suites_ ? old_side : new_side;
      const std::string name = ignores_names_ && !task.info->measures.empty() ? "" : task.info->name;
      // Two suites of one build may each have a case of this name.
      std::vector<std::size_t>& namesakes = places[{task.target, task.suite->binding, name}];
      auto place = std::ranges::find_if(namesakes, [&](std::size_t one) { return !matches_[one].tasks[side]; });
      if (place == namesakes.end()) {
        place = namesakes.insert(place, matches_.size());
        matches_.emplace_back();
      }
      Match& match = matches_[*place];
      match.tasks[side] = task;
      const std::size_t room = std::min(task.target->device.room(), settings_.memory_budget.value_or(SIZE_MAX));
      match.is_apart = match.is_apart || need_of(task, settings_.size) > room / 2;
    }
  }

  std::size_t count_ratios() const {
    std::size_t count = 0;
    for (const Match& match : matches_) {
      count += match.count_ratios();
    }
    return count;
  }

  std::vector<Match*> find_open() {
    const std::size_t judged = count_ratios();
    std::vector<Match*> open;
    for (Match& match : matches_) {
      if (!match.has_run() || match.is_undecided(judged, limits_.threshold)) open.push_back(&match);
    }
    return open;
  }

  // Each case is checked once, however long that takes.
  bool must_stop(const std::vector<Match*>& matches) const {
    if (support::is_interrupted()) return true;
    if (!std::ranges::all_of(matches, &Match::has_run)) return false;
    const bool is_late = support::seconds_since(start_) >= limits_.seconds.value_or(usual_limit_seconds);
    return is_late && (limits_.seconds || rounds_ >= rounds_past_usual_limit);
  }

  // Groups that one worker of each build can run.
  std::vector<std::vector<Match*>> share_workers(const std::vector<Match*>& matches) const {
    std::vector<std::vector<Match*>> groups;
    std::map<Both<const Suite*>, std::vector<Task>> by_suites;
    std::map<std::pair<const supervisor::Target*, const protocol::CaseInfo*>, Match*> by_task;
    for (Match* match : matches) {
      if (match->is_apart) {
        groups.push_back({match});
        continue;
      }
      const auto suite_of = [&](std::size_t side) { return match->tasks[side].value_or(Task{}).suite; };
      const Task task = match->either();
      by_suites[{suite_of(old_side), suite_of(new_side)}].push_back(task);
      by_task[{task.target, task.info}] = match;
    }
    for (const auto& [suites, tasks] : by_suites) {
      for (const Batch& batch : make_batches(tasks, settings_)) {
        std::ranges::transform(batch, std::back_inserter(groups.emplace_back()), [&](const Task& task) {
          return by_task.at({task.target, task.info});
        });
      }
    }
    return groups;
  }

  void run_group(const std::vector<Match*>& group) {
    const auto lane_of = [&](std::size_t side) {
      Batch batch;
      for (const Match* match : group) {
        if (const std::optional<Task>& task = match->tasks[side]) batch.push_back(*task);
      }
      return Lane(folders_[side], std::move(batch), group.front()->is_apart ? settings_ : in_turns_);
    };
    Both<Lane> lanes{lane_of(old_side), lane_of(new_side)};
    for (Match* match : group) {
      if (must_stop({match})) return;
      Both<std::optional<Outcome>> round = run_next(lanes, chance_);
      if (support::is_interrupted()) return;
      if (!match->is_apart && std::ranges::any_of(round, is_crowded_out)) {
        match->is_apart = true;
        continue;
      }
      for (std::optional<Outcome>& outcome : round) {
        if (!outcome) continue;
        settle_status(defects_, settings_, *outcome);
        if (ignores_names_) rename(*outcome, *match->either().info);
      }
      match->add(std::move(round));
    }
  }

  static void rename(Outcome& outcome, const protocol::CaseInfo& like) {
    outcome.result.name = like.name;
    for (protocol::Measurement& measured : outcome.measurements) {
      measured.name = like.measures;
    }
  }

  support::Clock::time_point start_ = support::Clock::now();
  const check::CheckOptions& options_;
  Limits limits_;
  Both<std::filesystem::path> folders_;
  std::vector<Suite> suites_;  ///< The old build's come first.
  std::size_t old_suites_;
  bool ignores_names_;
  supervisor::Settings settings_ = choose_settings(options_);
  supervisor::Settings in_turns_;
  record::Run started_ = start_record(options_, settings_);
  diagnosis::KnownDefects defects_;
  supervisor::Inventory inventory_{device_listing_seconds(options_)};
  std::vector<const supervisor::Target*> targets_;
  std::vector<Match> matches_;
  std::mt19937_64 chance_{settings_.seed};
  std::size_t rounds_ = 0;
};

}  // namespace

Build load_build(const check::CheckOptions& options, const std::filesystem::path& folder) {
  const external::WorkingFolder here(folder);
  Build build{folder, load_suites(options)};
  if (!build.suites.failed_imports.empty()) {
    const protocol::Problem& problem = build.suites.failed_imports.front().problem;
    throw std::runtime_error(support::first_line(problem.cause, longest_cause) + "; " + problem.advice);
  }
  for (Suite& suite : build.suites.chosen) {
    add_named_numbers(suite, options.selection.filters);
  }
  check::require_axes(select_cases(build.suites.chosen, {.tier = protocol::Tier::full}), options.axes);
  return build;
}

bool are_two_launch_files(const Build& before, const Build& after) {
  return is_launch_file(before) && is_launch_file(after);
}

Both<record::Run> run_side_by_side(const Build& before, const Build& after, const check::CheckOptions& options,
                                   const Limits& limits) {
  SideBySide both(before, after, options, limits);
  both.run();
  return {both.record_of(old_side), both.record_of(new_side)};
}

history::Comparison compare_sides(const Both<record::Run>& runs, double threshold) {
  return compare_runs(history::prepare_run(runs[old_side]), history::prepare_run(runs[new_side]),
                      {.threshold = threshold, .is_paired = true});
}

}  // namespace gpuassay::pairing
