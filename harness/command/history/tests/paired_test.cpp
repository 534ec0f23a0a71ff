#include "history/paired.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "noise.hpp"

namespace gpuassay::history {
namespace {

constexpr double threshold = 0.05;
constexpr int trials = 2000;

/// Adds pairs until the verdict is in, as `bench --against` does.
SpeedChange decide(Noise& noise, double ratio, double deviation, std::size_t judged, std::size_t most_pairs) {
  std::vector<double> logs;
  SpeedChange verdict = SpeedChange::undecided;
  while (verdict == SpeedChange::undecided && logs.size() < most_pairs) {
    // Either process may share its core from start to end.
    const double mishap = noise.uniform() < 0.1 ? std::copysign(std::log(2), noise.normal()) : 0;
    logs.push_back(std::log(ratio) + deviation * noise.normal() + mishap);
    verdict = verdict_on(paired_ratio(logs, judged), threshold);
  }
  return verdict;
}

TEST(Paired, IntervalsHoldTogetherHoweverOftenTheyAreLookedAt) {
  Noise noise;
  for (const std::size_t judged : {1, 20}) {
    int runs_with_a_miss = 0;
    const int runs = trials / 2;
    for (int run = 0; run < runs; ++run) {
      bool has_missed = false;
      for (std::size_t measurement = 0; measurement < judged; ++measurement) {
        std::vector<double> logs;
        while (logs.size() < 60) {
          logs.push_back(0.1 * noise.normal());
          const Interval ratio = paired_ratio(logs, judged);
          has_missed |= ratio.low > 1 || ratio.high < 1;
        }
      }
      runs_with_a_miss += has_missed ? 1 : 0;
    }
    EXPECT_LE(runs_with_a_miss, runs / 20) << judged;
    // An interval that never misses is wider than it need be.
    EXPECT_GE(runs_with_a_miss, runs / 200) << judged;
  }
}

TEST(Paired, ATenthIsFoundAndNothingIsNot) {
  Noise noise;
  int found = 0;
  int cleared = 0;
  for (int trial = 0; trial < trials; ++trial) {
    found += decide(noise, 1.1, 0.03, 20, 40) == SpeedChange::slower ? 1 : 0;
    cleared += decide(noise, 1, 0.03, 20, 40) == SpeedChange::same ? 1 : 0;
  }
  EXPECT_GE(found, trials * 99 / 100);
  EXPECT_GE(cleared, trials * 99 / 100);
}

TEST(Paired, EvenARatioAtTheThresholdIsDecided) {
  Noise noise;
  for (int trial = 0; trial < 100; ++trial) {
    EXPECT_NE(decide(noise, 1 + threshold, 0.03, 20, 200), SpeedChange::undecided);
  }
}

TEST(Paired, TwoPairsDecideNothing) {
  for (const std::vector<double>& logs : {std::vector<double>{}, {3}, {3, 3}}) {
    EXPECT_EQ(verdict_on(paired_ratio(logs, 1), threshold), SpeedChange::undecided);
  }
  EXPECT_EQ(verdict_on(paired_ratio(std::vector{3.0, 3.0, 3.0}, 1), threshold), SpeedChange::slower);
  EXPECT_EQ(verdict_on(paired_ratio(std::vector{-3.0, -3.0, -3.0}, 1), threshold), SpeedChange::faster);
}

}  // namespace
}  // namespace gpuassay::history
