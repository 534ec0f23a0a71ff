#include "check/axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "check/commands.hpp"
#include "support/patterns.hpp"

namespace gpuassay::check {
namespace {

using support::UsageError;
/// By axis.
using Values = std::map<std::string, std::set<std::string>>;

struct Kind {
  const char* name;
  bool (*holds)(const std::string& value);
};

bool is_number(const std::string& value) {
  char* end = nullptr;
  std::strtod(value.c_str(), &end);
  return !value.empty() && *end == '\0';
}

bool is_whole(const std::string& value) {
  return is_number(value) && value.find_first_not_of("+-0123456789") == std::string::npos;
}

bool is_dtype(const std::string& value) {
  constexpr std::array patterns{"bool",    "*int8",   "*int16",  "*int32",    "*int64",
                                "float16", "float32", "float64", "complex64", "complex128"};
  return std::ranges::any_of(patterns, [&](const char* pattern) { return support::matches(pattern, value); });
}

constexpr std::array<Kind, 3> kinds{{{"a whole number", is_whole}, {"a number", is_number}, {"a dtype", is_dtype}}};

// What the grids of the cases' own topics list.
Values listed_by(const std::map<const supervisor::Suite*, std::set<std::string>>& topics) {
  Values listed;
  for (const auto& [suite, own] : topics) {
    supervisor::Suite plain{.command = suite->command};
    list_cases(plain, listing_seconds);
    for (const protocol::CaseInfo& info : plain.cases) {
      for (const auto& [name, value] : info.parameters) {
        if (own.contains(info.topic)) listed[name].insert(value);
      }
    }
  }
  return listed;
}

}  // namespace

void require_axes(const std::vector<supervisor::Task>& cases, const protocol::Axes& axes) {
  if (axes.empty()) return;
  Values taken;
  std::set<std::string> names;
  std::map<const supervisor::Suite*, std::set<std::string>> topics;
  for (const supervisor::Task& task : cases) {
    if (is_raw(task.info->layer) && !task.suite->is_users) continue;
    topics[task.suite].insert(task.info->topic);
    for (const auto& [name, value] : task.info->parameters) {
      taken[name].insert(value);
      names.insert(name);
    }
  }
  Values listed = listed_by(topics);
  for (const auto& [name, values] : axes) {
    if (!taken.contains(name)) {
      throw UsageError(fmt::format("--axis: none of the chosen cases has an axis \"{}\" that may be changed{}{}", name,
                                   names.empty() ? "" : "; they have ", fmt::join(names, ", ")));
    }
    if (std::ranges::find_first_of(taken.at(name), values) == taken.at(name).end())
      throw UsageError(
          fmt::format("--axis: the suite did not take the values of \"{}\"; build it again with this gpuassay", name));
    for (const Kind& kind : kinds) {
      const auto odd = std::ranges::find_if_not(values, kind.holds);
      if (odd != values.end() && std::ranges::all_of(listed[name], kind.holds))
        throw UsageError(
            fmt::format("--axis: \"{}\" is not {}, as the listed values of {} are", *odd, kind.name, name));
    }
  }
}

}  // namespace gpuassay::check
