#include "diagnosis/array_causes.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gpuassay::diagnosis {
namespace {

using protocol::Miss;
using supervisor::Outcome;

// A layout that is wrong in so many operations is taken to be wrong in code that they share.
constexpr std::size_t fewest_operations = 4;

std::string layout_of(const Outcome& outcome) {
  const auto& parameters = outcome.task.info->parameters;
  return parameters.contains("operands") ? parameters.at("operands") : "";
}

// These choose the operands' values. The other layouts choose how they lie in memory.
bool is_of_values(const std::string& layout) {
  constexpr std::array names{"special", "fractions", "near_zero", "edges"};
  return std::ranges::count(names, layout) > 0;
}

bool is_beside(const Outcome& one, const Outcome& other) {
  return one.task.target == other.task.target && one.task.suite == other.task.suite && topic_of(one) == topic_of(other);
}

bool is_plain_right(const Outcome& failure, const Outcomes& all) {
  std::map<std::string, std::string> plain = failure.task.info->parameters;
  plain["operands"] = "c_order";
  return std::ranges::any_of(all, [&](const Outcome* other) {
    return is_beside(*other, failure) && other->task.info->parameters == plain && has_passed(*other);
  });
}

bool is_widespread(const Outcome& failure, const Outcomes& all) {
  std::set<std::string> topics;
  for (const Outcome* other : all) {
    const bool is_alike = other->task.target == failure.task.target && other->task.suite == failure.task.suite &&
                          is_failure(other->result.status) && other->result.symptom == failure.result.symptom;
    if (is_alike && layout_of(*other) == layout_of(failure)) topics.insert(topic_of(*other));
  }
  return topics.size() >= fewest_operations;
}

bool is_of_form(const Miss& miss) {
  return miss.traits.contains("message");
}

bool is_of_special_value(const Miss& miss) {
  return std::ranges::any_of(miss.traits, [](const auto& trait) {
    const std::set<std::string> words = words_of(trait.second);
    return words.contains("nan") || words.contains("inf");
  });
}

std::string describe_misses(const std::vector<Miss>& misses) {
  if (std::ranges::all_of(misses, is_of_form)) return "form";
  return std::ranges::all_of(misses, is_of_special_value) ? "special" : "values";
}

}  // namespace

std::string find_operators_cause(const Outcome& failure, const Outcomes& all) {
  const std::string layout = layout_of(failure);
  if (layout.starts_with("huge")) return topic_of(failure) + " huge";
  if (!is_plain_right(failure, all)) return topic_of(failure) + " " + describe_misses(failure.result.fault.misses);
  return !is_of_values(layout) && is_widespread(failure, all) ? layout : topic_of(failure) + " " + layout;
}

std::string find_programs_cause(const Outcome& failure, const Outcomes& all) {
  const std::set<std::string> own = words_of(failure.result.shape);
  std::set<std::pair<std::size_t, std::string>> included;
  for (const Outcome* other : all) {
    if (other->result.shape.empty() || !is_beside(*other, failure) || !is_failure(other->result.status) ||
        signature(*other) != signature(failure))
      continue;
    const std::set<std::string> words = words_of(other->result.shape);
    if (own.empty() || std::ranges::includes(own, words)) included.emplace(words.size(), other->result.shape);
  }
  return included.empty() ? "" : included.begin()->second;
}

}  // namespace gpuassay::diagnosis
