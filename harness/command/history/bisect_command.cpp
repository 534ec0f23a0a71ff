#include "history/bisect_command.hpp"

#include <fmt/core.h>

#include <set>

#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::history {
namespace {

using support::shell_quoted;

// Series that change together most likely have one cause, and the worst come first.
constexpr std::size_t most_filters = 3;

std::string fact_of(const DeviceRun& device_run, const char* name) {
  const Facts& facts = device_run.run->facts;
  return facts.contains(name) ? facts.at(name) : "";
}

// A report has the names of its suites, but not their paths.
std::string choice_of(const DeviceRun& device_run, const Item& item) {
  if (const std::string stored = fact_of(device_run, bisect_fact); !stored.empty()) return " " + stored;
  const bool has_suite = fact_of(device_run, selection_fact).find(" --suite ") != std::string::npos;
  const bool is_chosen = item.binding != record::own_binding;
  return std::string(has_suite ? " --suite \"$SUITE\"" : "") +
         (is_chosen && !has_suite ? " --binding " + shell_quoted(item.binding) : "");
}

}  // namespace

std::string bisect_command(const StoredDevice& device, const DeviceRun* last_good, const DeviceRun& first_bad,
                           const std::vector<const Item*>& items) {
  if (last_good == nullptr || items.empty() || device.is_imported || device.is_stand_in) return "";
  const std::string good = fact_of(*last_good, "commit");
  const std::string bad = fact_of(first_bad, "commit");
  if (good.empty() || bad.empty() || good == bad) return "";
  std::string command =
      fmt::format("gpuassay bisect --good {} --bad {} --build \"$BUILD\"{} --device {}", shell_quoted(good),
                  shell_quoted(bad), choice_of(first_bad, *items.front()), shell_quoted(first_bad.label));
  std::set<std::string> names;
  for (const Item* item : items) {
    if (names.size() < most_filters && names.insert(item->name).second)
      command += " --filter " + shell_quoted(support::literal_pattern(item->name));
  }
  return command;
}

}  // namespace gpuassay::history
