#include "check/forecast.hpp"

#include <fmt/core.h>

#include <cmath>

namespace gpuassay::check {

void Forecast::expect(const supervisor::Task& task, std::size_t rounds) {
  // Sampling takes up to a second, and making and checking the data some seconds for each GiB.
  entries_[{task.target, task.info}] = {rounds, 1 + 2.0 * static_cast<double>(task.info->needs_bytes) / GiB};
}

std::string Forecast::after(const supervisor::Outcome& outcome) {
  const auto done = entries_.find({outcome.task.target, outcome.task.info});
  if (done == entries_.end()) return "";
  // One that was not timed has no further rounds, and says nothing of how long others take.
  if (outcome.measurements.empty() || done->second.rounds_left == 0) {
    entries_.erase(done);
  } else {
    done->second.seconds = outcome.result.seconds;
    --done->second.rounds_left;
  }
  double seen = 1;
  double guessed = 1;
  double known_left = 0;
  double guessed_left = 0;
  for (const auto& [task, entry] : entries_) {
    (entry.seconds ? known_left : guessed_left) +=
        static_cast<double>(entry.rounds_left) * entry.seconds.value_or(entry.weight);
    seen += entry.seconds.value_or(0);
    guessed += entry.seconds ? entry.weight : 0;
  }
  const double left = known_left + guessed_left * seen / guessed;
  return left < 90 ? fmt::format(", about {:.0f} s left", 5 * std::ceil(left / 5))
                   : fmt::format(", about {:.0f} min left", left / 60);
}

}  // namespace gpuassay::check
