#include "history/steps.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "noise.hpp"

namespace gpuassay::history {
namespace {

constexpr double threshold = 0.05;
constexpr int trials = 2000;

/// A series with 3% of noise, in which one run in 50 is off by 15% to 100%, mostly upwards.
std::vector<double> series(Noise& noise, std::size_t length, std::size_t step_at) {
  std::vector<double> values;
  for (std::size_t place = 0; place < length; ++place) {
    double value = (place < step_at ? 1 : 1.1) * (1 + 0.03 * noise.normal());
    if (noise.uniform() < 0.02) {
      const double factor = 1.15 + 0.85 * noise.uniform();
      value *= noise.uniform() < 0.8 ? factor : 1 / factor;
    }
    values.push_back(value);
  }
  return values;
}

/// A busy machine's series, whose runs are a fifth off as a rule. Its last runs take `factor` times as long.
std::vector<double> busy_series(Noise& noise, std::size_t before, std::size_t after, double factor) {
  std::vector<double> values(before + after);
  for (std::size_t place = 0; place < values.size(); ++place) {
    values[place] = (place < before ? 1 : factor) * std::exp(0.2 * noise.normal());
  }
  return values;
}

bool has_rise(std::span<const double> values) {
  const std::vector<Step> steps = find_steps(values, threshold).steps;
  return std::any_of(steps.begin(), steps.end(), [](const Step& step) { return step.after > step.before; });
}

double percent(const char* what, std::size_t length, int count, int of) {
  const double share = 100.0 * count / of;
  std::printf("%3zu runs: %5.2f%% %s\n", length, share, what);
  return share;
}

TEST(Steps, OfATenthArePlacedWithinTwoRuns) {
  Noise noise;
  for (const std::size_t length : {30, 100, 365}) {
    int placed = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const auto at = 10 + static_cast<std::size_t>(noise.uniform() * static_cast<double>(length - 20));
      const std::vector<Step> steps = find_steps(series(noise, length, at), threshold).steps;
      const bool is_one_rise = steps.size() == 1 && steps[0].after > steps[0].before;
      placed += is_one_rise && steps[0].first + 2 >= at && steps[0].first <= at + 2 ? 1 : 0;
    }
    EXPECT_GE(percent("of steps placed", length, placed, trials), 95);
  }
}

TEST(Steps, FlatSeriesSeldomHaveOne) {
  Noise noise;
  for (const std::size_t length : {10, 30, 100, 365}) {
    int alarms = 0;
    for (int trial = 0; trial < trials; ++trial) {
      alarms += has_rise(series(noise, length, length)) ? 1 : 0;
    }
    EXPECT_LE(percent("of flat series alarm", length, alarms, trials), 1);
  }
}

// A nightly run looks at a series anew each night, which gives it a hundred chances to be wrong.
TEST(Steps, FlatSeriesSeldomAlarmOnAnyNight) {
  Noise noise;
  constexpr std::size_t length = 100;
  int alarms = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const std::vector<double> values = series(noise, length, length);
    std::size_t nights = 1;
    while (nights <= length && !has_rise(std::span(values).first(nights))) {
      ++nights;
    }
    alarms += nights <= length ? 1 : 0;
  }
  EXPECT_LE(percent("of flat series alarm on some night", length, alarms, trials), 1);
}

TEST(Steps, OfATenthAreSoonConfirmed) {
  Noise noise;
  constexpr std::size_t at = 50;
  std::vector<std::size_t> waits;
  for (int trial = 0; trial < trials; ++trial) {
    const std::vector<double> values = series(noise, 2 * at, at);
    std::size_t wait = 1;
    while (wait < at && !has_rise(std::span(values).first(at + wait))) {
      ++wait;
    }
    waits.push_back(wait);
  }
  std::sort(waits.begin(), waits.end());
  std::printf("confirmed by run %zu in half, and by run %zu in 95%%\n", waits[trials / 2], waits[trials * 95 / 100]);
  EXPECT_LE(waits[trials * 95 / 100], 10);
}

TEST(Steps, TakeThreeRuns) {
  std::vector<double> values(10, 1.0);
  for (std::size_t high = 1; high < confirming_runs; ++high) {
    values.push_back(100);
    EXPECT_TRUE(find_steps(values, threshold).steps.empty());
    EXPECT_EQ(find_steps(values, threshold).high_tail, high);
  }
  values.push_back(100);
  const Fit fit = find_steps(values, threshold);
  ASSERT_EQ(fit.steps.size(), 1);
  EXPECT_EQ(fit.steps[0].first, 10);
  EXPECT_EQ(fit.steps[0].before, 1);
  EXPECT_EQ(fit.steps[0].after, 100);
  EXPECT_EQ(fit.high_tail, 0);
}

TEST(Steps, MayFollowTheFirstRuns) {
  Noise noise;
  for (const std::size_t at : {1, 2}) {
    for (const std::size_t length : {10, 22, 365}) {
      int placed = 0;
      for (int trial = 0; trial < trials; ++trial) {
        std::vector<double> values = series(noise, length, length);
        std::ranges::for_each(std::span(values).subspan(at), [](double& value) { value *= 3; });
        const std::vector<Step> steps = find_steps(values, threshold).steps;
        placed += !steps.empty() && steps[0].first == at && steps[0].after > steps[0].before ? 1 : 0;
      }
      EXPECT_GE(percent("of early steps placed", length, placed, trials), 95);
    }
  }
}

TEST(Steps, TakeThreeRunsAfterTheFirstToo) {
  for (const std::size_t at : {1, 2, 3, 4}) {
    std::vector<double> values(at, 1.0);
    for (std::size_t high = 1; high < confirming_runs; ++high) {
      values.push_back(3);
      EXPECT_FALSE(has_rise(values));
      EXPECT_EQ(find_steps(values, threshold).high_tail, high);
      EXPECT_EQ(find_steps(values, threshold).level, 1);
    }
    values.push_back(3);
    EXPECT_TRUE(has_rise(values));
  }
}

TEST(Steps, ThatAreLargeShowAtOnceOnABusyMachine) {
  Noise noise;
  for (const std::size_t before : {1, 2, 3, 5, 10, 40}) {
    int suspected = 0;
    int confirmed = 0;
    int alarms = 0;
    for (int trial = 0; trial < trials; ++trial) {
      suspected += find_steps(busy_series(noise, before, 1, 3), threshold).high_tail > 0 ? 1 : 0;
      confirmed += has_rise(busy_series(noise, before, confirming_runs, 3)) ? 1 : 0;
      // Only a run that is suspected is measured again.
      const std::vector<double> flat = busy_series(noise, before, confirming_runs, 1);
      alarms += find_steps(std::span(flat).first(before + 1), threshold).high_tail > 0 && has_rise(flat) ? 1 : 0;
    }
    EXPECT_GE(percent("of threefold times suspected", before, suspected, trials), 90);
    EXPECT_GE(percent("of them confirmed", before, confirmed, trials), 90);
    EXPECT_LE(percent("of unchanged times confirmed", before, alarms, trials), 1);
  }
}

TEST(Steps, BelowTheThresholdCountOnceTheyAddUp) {
  std::vector<double> values(20, 1.0);
  values.insert(values.end(), 20, 1.04);
  EXPECT_FALSE(has_rise(values));
  values.insert(values.end(), 20, 1.08);
  const std::vector<Step> steps = find_steps(values, threshold).steps;
  ASSERT_EQ(steps.size(), 1);
  EXPECT_EQ(steps[0].before, 1);
  EXPECT_EQ(steps[0].after, 1.08);
}

TEST(Steps, AreFoundAmongWildValues) {
  std::vector<double> values(1000, 1.0);
  values.insert(values.end(), 1000, 1.1);
  for (std::size_t place = 5; place < values.size(); place += 10) {
    values[place] = std::pow(10, static_cast<double>(place) / 50 - 20);
  }
  const std::vector<Step> steps = find_steps(values, threshold).steps;
  ASSERT_EQ(steps.size(), 1);
  EXPECT_EQ(steps[0].first, 1000);
}

TEST(Steps, NeedValues) {
  EXPECT_FALSE(has_rise({}));
  EXPECT_FALSE(has_rise(std::vector{1.0}));
  EXPECT_FALSE(has_rise(std::vector{1.0, 2.0}));
}

}  // namespace
}  // namespace gpuassay::history
