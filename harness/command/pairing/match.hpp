#pragma once

// One case in both builds, and what their rounds have shown.

#include <map>

#include "pairing/round.hpp"

namespace gpuassay::pairing {

class Match {
 public:
  /// A build that lacks the case has none.
  Both<std::optional<supervisor::Task>> tasks = {};
  /// The builds cannot share the device, so a process of one ends before that of the other starts.
  bool is_apart = false;

  /// The new build's task, or else the old one's.
  supervisor::Task either() const;
  /// Adds a round. A build's first outcome stands, unless a later one is worse.
  void add(Both<std::optional<supervisor::Outcome>> round);
  bool has_run() const { return has_run_; }
  /// How many of its measurements both builds have.
  std::size_t count_ratios() const;
  /// Whether more rounds could change a verdict, if so many ratios are `judged` in all.
  bool is_undecided(std::size_t judged, double threshold) const;
  /// A build's outcome, with the measurements of all rounds pooled. The new build's have their ratios.
  std::optional<supervisor::Outcome> outcome(std::size_t side, std::size_t judged) const;

 private:
  /// A measurement's name, its peer, and how many of the case's had those before it.
  using Key = std::tuple<std::string, std::string, std::size_t>;

  struct Series {
    Both<std::vector<protocol::Measurement>> rounds;
    std::vector<double> logs;
  };

  Both<std::optional<supervisor::Outcome>> outcomes_ = {};
  std::map<Key, Series> series_ = {};
  bool has_run_ = false;
  bool is_timed_ = true;  ///< Both builds have passed in every round.
};

}  // namespace gpuassay::pairing
