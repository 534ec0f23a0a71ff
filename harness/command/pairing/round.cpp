#include "pairing/round.hpp"

#include <cmath>

#include "external/working_folder.hpp"
#include "support/median.hpp"

namespace gpuassay::pairing {
namespace {

using supervisor::Outcome;
using Pause = supervisor::Follower::Pause;

// On a busy machine it takes so many for their median to be as steady as processes are.
constexpr int most_pairs = 12;
constexpr int fewest_pairs = 2;
constexpr double longest_seconds = 0.25;

}  // namespace

bool Lane::advance(bool gives_turn) {
  if (left_.empty()) return false;
  if (!worker_) {
    const external::WorkingFolder here(folder_);
    given_ = left_;
    worker_ = std::make_unique<supervisor::Follower>(given_, settings_);
  }
  Pause pause = worker_->proceed(gives_turn);
  if (pause == Pause::turn) return true;
  left_.erase(left_.begin());
  while (left_.empty() && pause != Pause::end) {
    pause = worker_->proceed();
  }
  supervisor::Attempt& attempt = worker_->attempt();
  if (attempt.outcomes.size() + left_.size() == given_.size()) {
    Outcome outcome = attempt.outcomes.back();
    // A bad exit stands under the last case of its worker.
    if (attempt.bad_exit && !is_failure(outcome.result.status)) {
      outcome.result = *attempt.bad_exit;
      outcome.result.name = outcome.task.info->name;
      outcome.measurements.clear();
    }
    outcome_ = std::move(outcome);
  }
  if (pause == Pause::end) worker_.reset();
  return false;
}

Both<std::optional<Outcome>> run_next(Both<Lane>& lanes, std::mt19937_64& chance) {
  Both<bool> waits{true, true};
  const auto advance_both = [&](bool gives_turn) {
    const std::size_t first = chance() % 2;
    for (const std::size_t side : {first, 1 - first}) {
      if (waits[side]) waits[side] = lanes[side].advance(gives_turn);
    }
  };
  const auto any_waits = [&] { return waits[old_side] || waits[new_side]; };
  advance_both(false);
  // A case may measure more than one thing.
  while (any_waits()) {
    const auto start = support::Clock::now();
    for (int pair = 0; pair < most_pairs; ++pair) {
      if (pair >= fewest_pairs && support::seconds_since(start) > longest_seconds) break;
      advance_both(true);
    }
    advance_both(false);
  }
  return {lanes[old_side].take_outcome(), lanes[new_side].take_outcome()};
}

std::optional<double> log_ratio(const protocol::Measurement& before, const protocol::Measurement& after) {
  std::vector<double> logs;
  const auto add = [&](double old_seconds, double new_seconds) {
    if (old_seconds > 0 && new_seconds > 0) logs.push_back(std::log(new_seconds) - std::log(old_seconds));
  };
  for (std::size_t turn = 0; turn < std::min(before.turns.size(), after.turns.size()); ++turn) {
    add(before.turns[turn], after.turns[turn]);
  }
  const auto seconds_of = [](const protocol::Measurement& measured) {
    return measured.seconds > 0 ? measured.seconds : support::median(measured.samples);
  };
  if (logs.empty()) add(seconds_of(before), seconds_of(after));
  return logs.empty() ? std::nullopt : std::optional(support::median(logs));
}

}  // namespace gpuassay::pairing
