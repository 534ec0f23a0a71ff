#include "history/program_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace gpuassay::history {
namespace {

using Paths = std::set<std::string>;

std::string last_parts(const std::string& path, std::size_t count) {
  for (std::size_t place = path.size(); place > 0; --place) {
    if (path[place - 1] == '/' && --count == 0) return path.substr(place);
  }
  return path;
}

Paths last_parts(const Paths& paths, std::size_t count) {
  Paths ends;
  for (const std::string& path : paths) {
    ends.insert(last_parts(path, count));
  }
  return ends;
}

// How many parts tell apart programs whose files have one name.
std::size_t parts_needed(const Paths& before, const Paths& after) {
  std::size_t count = 1;
  while (last_parts(before, count).size() < before.size() || last_parts(after, count).size() < after.size()) {
    ++count;
  }
  const Paths old_names = last_parts(before, count);
  const auto is_old = [&](const std::string& name) { return old_names.contains(name); };
  if (before.empty() || after.empty() || std::ranges::any_of(last_parts(after, count), is_old)) return count;
  throw support::UsageError(
      fmt::format("cannot tell which of the old programs ({}) is which of the new ({}); run the repeats of a program "
                  "by one path, and give different programs different names",
                  fmt::join(before, ", "), fmt::join(after, ", ")));
}

template <class Rename>
void rename_bindings(LoadedRun& run, Rename rename) {
  for (record::Result& result : run.results) {
    result.binding = rename(result.binding);
  }
  for (record::Measurement& measurement : run.measurements) {
    measurement.binding = rename(measurement.binding);
  }
}

}  // namespace

void name_program_by_path(LoadedRun& run) {
  if (run.program.empty()) return;
  std::string path = std::filesystem::path(support::replaced(run.program, "\\", "/")).lexically_normal();
  rename_bindings(run, [&](const std::string&) { return path; });
}

void shorten_program_names(LoadedRun& before, LoadedRun& after) {
  if (before.is_own() || after.is_own()) return;
  std::map<std::string, std::array<Paths, 2>> namesakes;
  for (const record::Result& result : before.results) {
    namesakes[last_parts(result.binding, 1)][0].insert(result.binding);
  }
  for (const record::Result& result : after.results) {
    namesakes[last_parts(result.binding, 1)][1].insert(result.binding);
  }
  std::map<std::string, std::size_t> parts;
  for (const auto& [name, sides] : namesakes) {
    parts[name] = parts_needed(sides[0], sides[1]);
  }
  const auto shorten = [&](const std::string& path) { return last_parts(path, parts.at(last_parts(path, 1))); };
  rename_bindings(before, shorten);
  rename_bindings(after, shorten);
}

std::set<std::string> names_in_several_programs(const LoadedRun& before, const LoadedRun& after) {
  std::set<std::string> names;
  for (const LoadedRun* run : {&before, &after}) {
    std::map<std::string, std::string> first_programs;
    for (const record::Result& result : run->results) {
      const std::string& first = first_programs.try_emplace(result.name, result.binding).first->second;
      if (first != result.binding) names.insert(result.name);
    }
  }
  return names;
}

}  // namespace gpuassay::history
