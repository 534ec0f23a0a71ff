#include "check/coverage.hpp"

#include <fmt/format.h>

#include "diagnosis/similarity.hpp"

namespace gpuassay::check {

using protocol::program_features;

void Coverage::add(const supervisor::Outcome& outcome) {
  if (!is_success(outcome.result.status) || outcome.result.shape.empty()) return;
  const std::set<std::string> words = diagnosis::words_of(outcome.result.shape);
  std::bitset<count> has;
  for (std::size_t place = 0; place < count; ++place) {
    has[place] = words.contains(std::string(program_features[place]));
  }
  Meetings& meetings = devices_[outcome.task.target->device.id];
  for (std::size_t place = 0; place < count; ++place) {
    if (has[place]) meetings[place] |= has;
  }
}

std::vector<std::string> Coverage::describe() const {
  std::vector<std::string> texts;
  for (const auto& [device, meetings] : devices_) {
    std::vector<std::string_view> covered;
    std::vector<std::string_view> missed;
    std::size_t ordered_pairs = 0;
    for (std::size_t place = 0; place < count; ++place) {
      (meetings[place].any() ? covered : missed).push_back(program_features[place]);
      if (meetings[place].any()) ordered_pairs += meetings[place].count() - 1;
    }
    texts.push_back(fmt::format("On {}, generated kernels covered {} of {} features and {}% of all their pairs: {}.{}",
                                device, covered.size(), count, 100 * ordered_pairs / (count * (count - 1)),
                                fmt::join(covered, " "),
                                missed.empty() ? "" : fmt::format(" Not covered: {}.", fmt::join(missed, " "))));
  }
  return texts;
}

}  // namespace gpuassay::check
