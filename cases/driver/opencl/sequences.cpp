// Generated sequences of OpenCL's calls, and reduced ones that are kept because they show a defect.

#include <sstream>

#include "embedded.hpp"
#include "fixture/trial.hpp"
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
  Grid grid = raw::on_opencl(raw::misuse, rule);
  grid.quick(numbers(0, in_quick_tier)).full(numbers(in_quick_tier, in_full_tier));
  grid.needs([](const Parameters& own) { return opencl_calls::need_of(std::stoull(own.text("number"))); });
  grid.is_numbered = true;
  grid.reduce = [](const worker::Steps& steps) { opencl_calls::reduce(steps); };
  return grid;
}

/// The text of each, by its case's name within the group.
const std::map<std::string, std::string> stored = [] {
  std::map<std::string, std::string> texts;
  std::istringstream lines{std::string(embedded("sequences.txt"))};
  std::string name;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('[')) {
      name = "sequence/" + line.substr(1, line.size() - 2);
    } else if (!name.empty()) {
      texts[name] += line + "\n";
    }
  }
  return texts;
}();

sequences::Sequence moves_of(const worker::Instance& instance) {
  return sequences::parse_sequence(stored.at(instance.definition->name));
}

class StoredCase final : public SequenceCase {
 public:
  using SequenceCase::SequenceCase;

  void body() override { run(moves_of(trial().instance)); }
};

// Each is a topic of its own, since each shows another defect.
const bool are_added = [] {
  for (const auto& [name, text] : stored) {
    Grid grid = raw::on_opencl(raw::extras, rule).needs(opencl_calls::need_of(0));
    if (text.starts_with("full_tier\n")) grid.full({});
    grid.reduce = [](const worker::Steps& steps) { opencl_calls::reduce(steps, moves_of(steps.instance)); };
    const Registration registration(
        "driver", name.c_str(), std::move(grid),
        [](worker::Trial& trial) { return std::unique_ptr<Fixture>(new StoredCase(trial)); }, false,
        {__FILE__, __LINE__});
  }
  return true;
}();

}  // namespace

GPUASSAY_CASE_WITH(SequenceCase, generated, calls, generated_grid()) {
  run();
}

}  // namespace gpuassay::cases
