#include "diagnosis/similarity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <iterator>
#include <limits>
#include <set>
#include <sstream>

#include "diagnosis/blame.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Symptom;
using supervisor::Outcome;

constexpr std::size_t compared_bytes = 200;

// Without quoted names, bracketed details, or any word that has a digit in it.
std::string wording(const std::string& message) {
  std::string kept;
  std::string word;
  char closing = 0;
  for (const char character : support::first_line(message, compared_bytes) + " ") {
    if (closing != 0) {
      if (character == closing) closing = 0;
    } else if (character == '"' || character == '(') {
      closing = character == '"' ? '"' : ')';
    } else if (character != ' ') {
      word += character;
    } else {
      if (word.find_first_of("0123456789") == std::string::npos && !word.ends_with("iB")) kept += word + " ";
      word.clear();
    }
  }
  return kept;
}

std::optional<long long> size_of(const Outcome& outcome) {
  const auto size = outcome.task.info->parameters.find("n");
  return size == outcome.task.info->parameters.end() ? std::nullopt
                                                     : std::optional(std::strtoll(size->second.c_str(), nullptr, 10));
}

std::string size_threshold(const Outcomes& failed, const Outcomes& passed) {
  long long smallest_failed = std::numeric_limits<long long>::max();
  long long largest_passed = -1;
  for (const Outcome* outcome : failed) {
    smallest_failed = std::min(smallest_failed, size_of(*outcome).value_or(-1));
  }
  for (const Outcome* outcome : passed) {
    largest_passed = std::max(largest_passed, size_of(*outcome).value_or(-1));
  }
  if (largest_passed < 0 || largest_passed >= smallest_failed) return "";
  return fmt::format("n >= {} (up to {} passes)", smallest_failed, largest_passed);
}

}  // namespace

std::string signature(const Outcome& outcome) {
  const protocol::Result& result = outcome.result;
  if (result.fault.obstacle != protocol::Obstacle::none) return std::string(to_string(result.fault.obstacle));
  if (result.status == protocol::Status::flaky) return "flaky";
  std::string detail;
  if (result.symptom == Symptom::wrong_data || result.symptom == Symptom::bad_access)
    detail = is_raw(outcome) ? topic_of(outcome) : protocol::group_of(result.name);
  // Plain tests of different suites have nothing in common.
  if (outcome.task.info->layer == Layer::host) detail = topic_of(outcome);
  if (result.symptom == Symptom::error) detail = result.fault.driver_status;
  if (result.symptom == Symptom::crash)
    detail = result.fault.exit_status != 0 ? std::to_string(result.fault.exit_status) : result.fault.signal;
  if (detail.empty() && result.symptom == Symptom::error) detail = wording(result.message);
  if (detail.empty() && result.symptom == Symptom::crash) detail = result.message.substr(0, result.message.find(';'));
  if (stands_alone(outcome)) detail += topic_of(outcome);
  return fmt::format("{} {} {}", to_string(result.symptom), detail, is_compiler_crash(result.symptom, result.fault));
}

std::set<std::string> words_of(const std::string& shape) {
  std::istringstream words(shape);
  return {std::istream_iterator<std::string>(words), {}};
}

Pattern::Pattern(const Outcomes& failed, const Outcomes& others) {
  std::set<std::string> topics;
  for (const Outcome* outcome : failed) {
    topics.insert(topic_of(*outcome));
  }
  Outcomes passed;
  std::copy_if(others.begin(), others.end(), std::back_inserter(passed),
               [&](const Outcome* outcome) { return has_passed(*outcome) && topics.contains(topic_of(*outcome)); });
  sizes = size_threshold(failed, passed);
  for (const auto& parameter : failed.front()->task.info->parameters) {
    const auto has_it = [&](const Outcome* outcome) {
      const auto& own = outcome->task.info->parameters;
      return own.contains(parameter.first) && own.at(parameter.first) == parameter.second;
    };
    const bool told = !sizes.empty() && parameter.first == "n";
    if (!told && std::all_of(failed.begin(), failed.end(), has_it) &&
        !std::all_of(passed.begin(), passed.end(), has_it)) {
      parameters.insert(parameter);
    }
  }
}

std::map<std::string, std::string> Pattern::words() const {
  std::map<std::string, std::string> kept = parameters;
  std::erase_if(kept, [](const auto& one) { return one.second.find_first_not_of("-0123456789") == std::string::npos; });
  return kept;
}

bool Pattern::admits(const Outcome& outcome) const {
  const auto& own = outcome.task.info->parameters;
  return std::ranges::all_of(
      words(), [&](const auto& word) { return !own.contains(word.first) || own.at(word.first) == word.second; });
}

bool Pattern::is_shared_by(const Outcome& outcome) const {
  return std::ranges::includes(outcome.task.info->parameters, words());
}

std::string Pattern::describe() const {
  std::string text = sizes;
  for (const auto& [name, value] : parameters) {
    text += fmt::format("{}{} = {}", text.empty() ? "" : " and ", name, value);
  }
  return text;
}

}  // namespace gpuassay::diagnosis
