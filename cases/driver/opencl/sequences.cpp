// Generated sequences of OpenCL's calls, and reduced ones that are kept because they show a defect.

#include <sstream>

#include "embedded.hpp"
#include "gpuassay/case.hpp"
#include "opencl_calls/sequence_case.hpp"

namespace gpuassay::cases {
namespace {

using opencl_calls::SequenceCase;

constexpr int in_quick_tier = 8;
constexpr int in_full_tier = 128;

constexpr const char* rule =
    "Each call of a valid sequence gives the status, answers and bytes that the OpenCL API specifies, and returns.";

std::vector<Axis> numbers(int first, int end) {
  Axis axis{"number", {}};
  for (int number = first; number < end; ++number) {
    axis.choices.emplace_back(number);
  }
  return {axis};
}

Grid generated_grid() {
  Grid grid =
      raw::on_opencl(raw::misuse, rule).quick(numbers(0, in_quick_tier)).full(numbers(in_quick_tier, in_full_tier));
  grid.needs([](const Parameters& own) { return opencl_calls::need_of(std::stoull(own.text("number"))); });
  grid.is_numbered = true;
  grid.reduce = [](const worker::Steps& steps) { opencl_calls::reduce(steps); };
  return grid;
}

const std::map<std::string, std::string>& stored() {
  static const std::map<std::string, std::string> all = [] {
    std::map<std::string, std::string> moves;
    std::istringstream lines{std::string(embedded("sequences.txt"))};
    std::string name;
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with('[')) {
        name = line.substr(1, line.size() - 2);
      } else if (!name.empty()) {
        moves[name] += line + "\n";
      }
    }
    return moves;
  }();
  return all;
}

sequences::Sequence stored_for(const Parameters& parameters) {
  return sequences::parse_sequence(stored().at(parameters.text("name")));
}

Grid stored_grid() {
  Grid grid = raw::on_opencl(raw::extras, rule).needs(opencl_calls::need_of(0));
  for (const auto& [name, moves] : stored()) {
    const std::vector<Axis> axes{{"name", {name}}};
    moves.starts_with("full_tier\n") ? grid.full(axes) : grid.quick(axes);
  }
  grid.reduce = [](const worker::Steps& steps) { opencl_calls::reduce(steps, stored_for(steps.instance.parameters)); };
  return grid;
}

}  // namespace

GPUASSAY_CASE_WITH(SequenceCase, generated, calls, generated_grid()) {
  run();
}

GPUASSAY_CASE_WITH(SequenceCase, driver, sequence, stored_grid()) {
  run(stored_for(parameters()));
}

}  // namespace gpuassay::cases
