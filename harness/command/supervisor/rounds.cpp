#include "supervisor/rounds.hpp"

#include <algorithm>
#include <map>

#include "support/interruption.hpp"
#include "support/median.hpp"

namespace gpuassay::supervisor {
namespace {

using protocol::Measurement;
using support::median;

// A worker need not send its samples.
std::vector<double> samples_of(const Measurement& measured) {
  return measured.samples.empty() ? std::vector{measured.seconds} : measured.samples;
}

std::vector<double> equal_shares(const std::vector<Measurement>& rounds) {
  std::size_t share = SIZE_MAX;
  for (const Measurement& round : rounds) {
    share = std::min(share, samples_of(round).size());
  }
  std::vector<double> pooled;
  for (const Measurement& round : rounds) {
    const std::vector<double> samples = samples_of(round);
    for (std::size_t place = 0; place < share; ++place) {
      pooled.push_back(samples[place * samples.size() / share]);
    }
  }
  return pooled;
}

void pool_by_name(Outcome& outcome, const std::vector<Measurement>& later) {
  for (Measurement& first : outcome.measurements) {
    std::vector<Measurement> rounds{first};
    std::copy_if(later.begin(), later.end(), std::back_inserter(rounds),
                 [&](const Measurement& other) { return other.name == first.name && other.peer == first.peer; });
    if (rounds.size() > 1) first = pool(rounds);
  }
}

}  // namespace

Measurement pool(const std::vector<Measurement>& rounds) {
  Measurement all = rounds.front();
  all.samples = equal_shares(rounds);
  all.seconds = median(all.samples);
  all.seconds_low = all.seconds_high = all.seconds;
  all.derive_rates();
  all.throttled_samples = 0;
  std::vector<double> fractions;
  std::map<std::string, std::vector<double>> conditions;
  for (const Measurement& round : rounds) {
    all.seconds_low = std::min(all.seconds_low, round.seconds_low);
    all.seconds_high = std::max(all.seconds_high, round.seconds_high);
    all.peak_bytes = std::max(all.peak_bytes, round.peak_bytes);
    all.throttled_samples += round.throttled_samples;
    fractions.push_back(round.fraction_of_copy);
    for (const auto& [name, value] : round.conditions) {
      conditions[name].push_back(value);
    }
  }
  all.fraction_of_copy = median(fractions);
  for (const auto& [name, values] : conditions) {
    all.conditions[name] = median(values);
  }
  all.conditions["rounds"] = static_cast<double>(rounds.size());
  return all;
}

void run_further_rounds(FirstPass& pass, const Settings& settings, std::size_t jobs,
                        const std::function<void(Outcome&)>& listener) {
  std::map<Outcome*, std::vector<Measurement>> later;
  for (std::size_t round = 1; !support::is_interrupted(); ++round) {
    std::vector<Outcome*> timed;
    std::vector<Task> tasks;
    for (Outcome& outcome : pass.outcomes) {
      const bool has_time = is_success(outcome.result.status) && !outcome.measurements.empty();
      if (!has_time || round >= settings.rounds(outcome.task)) continue;
      timed.push_back(&outcome);
      tasks.push_back(outcome.task);
    }
    if (tasks.empty()) break;
    const FirstPass again = run_tasks(tasks, settings, jobs, listener);
    for (const BadExit& exit : again.bad_exits) {
      const auto is_same = [&](const BadExit& earlier) { return earlier.batch == exit.batch; };
      if (std::none_of(pass.bad_exits.begin(), pass.bad_exits.end(), is_same)) pass.bad_exits.push_back(exit);
    }
    for (std::size_t place = 0; place < timed.size(); ++place) {
      const Outcome& outcome = again.outcomes[place];
      if (is_failure(outcome.result.status) || outcome.result.status == protocol::Status::known)
        *timed[place] = outcome;
      std::vector<Measurement>& more = later[timed[place]];
      more.insert(more.end(), outcome.measurements.begin(), outcome.measurements.end());
    }
  }
  for (const auto& [outcome, more] : later) {
    pool_by_name(*outcome, more);
  }
}

}  // namespace gpuassay::supervisor
