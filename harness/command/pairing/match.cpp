#include "pairing/match.hpp"

#include <algorithm>

#include "history/paired.hpp"
#include "supervisor/rounds.hpp"

namespace gpuassay::pairing {

using protocol::Measurement;
using supervisor::Outcome;

supervisor::Task Match::either() const {
  return tasks[new_side].value_or(tasks[old_side].value_or(supervisor::Task{}));
}

void Match::add(Both<std::optional<Outcome>> round) {
  has_run_ = true;
  std::map<Key, Both<std::optional<Measurement>>> measured;
  for (const std::size_t side : {old_side, new_side}) {
    std::optional<Outcome>& outcome = round[side];
    const bool has_passed = outcome && is_success(outcome->result.status);
    is_timed_ = is_timed_ && has_passed;
    if (!outcome) continue;
    std::map<std::pair<std::string, std::string>, std::size_t> namesakes;
    for (Measurement& one : std::exchange(outcome->measurements, {})) {
      const Key key{one.name, one.peer, namesakes[{one.name, one.peer}]++};
      measured[key][side] = std::move(one);
    }
    if (!outcomes_[side] || !has_passed) outcomes_[side] = std::move(outcome);
  }
  for (auto& [key, both] : measured) {
    Series& series = series_[key];
    const auto& [before, after] = both;
    if (const auto ratio = before && after ? log_ratio(*before, *after) : std::nullopt) series.logs.push_back(*ratio);
    for (const std::size_t side : {old_side, new_side}) {
      std::optional<Measurement>& one = both[side];
      if (!one) continue;
      one->turns.clear();
      // It bears on both builds alike, and not every worker leaves it out.
      one->conditions.erase("other_load");
      series.rounds[side].push_back(std::move(*one));
    }
  }
}

std::size_t Match::count_ratios() const {
  return std::ranges::count_if(series_, [](const auto& entry) { return !entry.second.logs.empty(); });
}

bool Match::is_undecided(std::size_t judged, double threshold) const {
  return is_timed_ && std::ranges::any_of(series_, [&](const auto& entry) {
           const std::vector<double>& logs = entry.second.logs;
           return !logs.empty() &&
                  verdict_on(history::paired_ratio(logs, judged), threshold) == history::SpeedChange::undecided;
         });
}

std::optional<Outcome> Match::outcome(std::size_t side, std::size_t judged) const {
  std::optional<Outcome> whole = outcomes_[side];
  if (!whole || !is_success(whole->result.status)) return whole;
  for (const auto& [key, series] : series_) {
    if (series.rounds[side].empty()) continue;
    Measurement& pooled = whole->measurements.emplace_back(supervisor::pool(series.rounds[side]));
    if (side == new_side) history::set_ratio(pooled, history::paired_ratio(series.logs, judged));
  }
  return whole;
}

}  // namespace gpuassay::pairing
