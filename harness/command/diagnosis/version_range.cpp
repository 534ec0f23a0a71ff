#include "diagnosis/version_range.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>
#include <stdexcept>

namespace gpuassay::diagnosis {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// Reads numbers with dots between them, and leaves the rest in `text`.
std::vector<unsigned long> take_numbers(std::string_view& text) {
  std::vector<unsigned long> numbers;
  while (numbers.empty() || text.starts_with('.')) {
    unsigned long number = 0;
    const auto [end, error] =
        std::from_chars(text.data() + (numbers.empty() ? 0 : 1), text.data() + text.size(), number);
    if (error != std::errc()) break;
    numbers.push_back(number);
    text.remove_prefix(end - text.data());
  }
  return numbers;
}

}  // namespace

VersionRange::VersionRange(const std::string& text) : text_(text) {
  constexpr std::array relations{"", "=", "==", "!=", "<", "<=", ">", ">="};
  std::istringstream clauses(text);
  for (std::string clause; std::getline(clauses, clause, ',');) {
    std::string_view rest = trimmed(clause);
    const std::string relation(rest.substr(0, rest.find_first_not_of("<>=!")));
    rest = trimmed(rest.substr(relation.size()));
    conditions_.push_back({relation, take_numbers(rest)});
    const bool known = std::find(relations.begin(), relations.end(), relation) != relations.end();
    if (!known || conditions_.back().numbers.empty() || !(rest.empty() || rest == ".*")) {
      throw std::invalid_argument("\"" + text + "\" is not a range of versions such as \"3.1\" or \">=3.1, <4\"");
    }
  }
}

VersionRange VersionRange::exactly(const std::string& version) {
  std::string_view rest = version;
  take_numbers(rest);
  return VersionRange(version.substr(0, version.size() - rest.size()));
}

bool VersionRange::contains(const std::string& version) const {
  std::string_view rest = version;
  const std::vector<unsigned long> numbers = take_numbers(rest);
  return std::all_of(conditions_.begin(), conditions_.end(), [&](const Condition& condition) {
    if (numbers.empty()) return false;
    std::vector<unsigned long> compared = numbers;
    compared.resize(condition.numbers.size());
    const std::string& relation = condition.relation;
    if (compared == condition.numbers) return relation != "!=" && relation != "<" && relation != ">";
    return relation == "!=" || relation.starts_with(compared < condition.numbers ? '<' : '>');
  });
}

}  // namespace gpuassay::diagnosis
