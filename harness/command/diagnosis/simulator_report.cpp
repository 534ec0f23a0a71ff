#include "diagnosis/simulator_report.hpp"

#include <algorithm>
#include <optional>
#include <sstream>
#include <string_view>

#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

constexpr std::string_view kernel_opening = "\tKernel: ";
constexpr std::string_view place_opening = "\tAt line ";

// Of a line such as "At line 4 (column 8) of program:".
std::optional<SimulatorReport::Place> place_in(std::string_view line) {
  constexpr std::string_view before_file = ") of ";
  const std::size_t file = line.find(before_file);
  if (!line.starts_with(place_opening) || !line.ends_with(':') || file == std::string_view::npos) return std::nullopt;
  line.remove_suffix(1);
  const std::string_view rest = line.substr(place_opening.size());
  const std::size_t number = support::whole_number(rest.substr(0, rest.find(' '))).value_or(0);
  if (number == 0) return std::nullopt;
  return SimulatorReport::Place{std::string(line.substr(file + before_file.size())), number};
}

}  // namespace

SimulatorReport SimulatorReport::first_in(const std::string& log) {
  SimulatorReport report;
  std::istringstream lines(log);
  for (std::string line, heading; std::getline(lines, line);) {
    if (report.kernel.empty()) {
      if (!line.starts_with('\t')) heading = line;
      if (!line.starts_with(kernel_opening)) continue;
      report.kernel = line.substr(line.find_last_of(' ') + 1);
      report.heading = heading;
    } else if (!line.starts_with('\t')) {
      break;
    } else if (const auto place = place_in(line); place && std::ranges::count(report.places, *place) == 0) {
      report.places.push_back(*place);
    }
  }
  std::ranges::sort(report.places);
  return report;
}

std::string without_quotations(const std::string& text) {
  std::string kept;
  std::istringstream lines(text);
  bool follows_place = false;
  for (std::string line; std::getline(lines, line); follows_place = line.starts_with(place_opening)) {
    if (!follows_place || !line.starts_with('\t')) kept += (kept.empty() ? "" : "\n") + line;
  }
  return kept;
}

}  // namespace gpuassay::diagnosis
