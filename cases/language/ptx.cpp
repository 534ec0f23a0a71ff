// Programs in PTX: generated ones, one for each kind of instruction, and reduced ones that show a defect.

#include <sstream>

#include "embedded.hpp"
#include "fixture/trial.hpp"
#include "kernel_checks/check.hpp"
#include "ptx/ptx_case.hpp"

namespace gpuassay::ptx {
namespace {

constexpr int in_quick_tier = 32;
constexpr int in_full_tier = 128;

Program make_generated(const worker::Instance& instance, const protocol::Request& plan, int architecture) {
  return generate(std::stoull(instance.parameters.text("number")), architecture, plan.avoid);
}

Program make_plain(const worker::Instance& instance, const protocol::Request& /*plan*/, int architecture) {
  return apply_each(instance.parameters.text("instruction"), architecture);
}

Program make_stored(const worker::Instance& instance, const protocol::Request& /*plan*/, int /*architecture*/) {
  const std::string& name = instance.definition->name;
  return parse_body(kernel_checks::section(cases::embedded("reduced.ptx"), name.substr(name.find('/') + 1)));
}

template <Program (*make)(const worker::Instance&, const protocol::Request&, int)>
void add(const char* group, const std::string& name, Grid grid) {
  grid = raw::grid(raw::kernels, "PTX ISA, Instruction Set: each instruction gives the result of its semantics.", grid);
  grid.only_on("cuda").needs(4 * MiB);
  grid.shares_program = true;
  grid.reduce = [](const worker::Steps& steps) {
    reduce(steps, std::bind_front(make, std::cref(steps.instance), std::cref(steps.plan)));
  };
  const auto make_case = [](worker::Trial& trial) {
    return std::unique_ptr<Fixture>(
        new PtxCase(trial, std::bind_front(make, std::cref(trial.instance), std::cref(trial.session.plan()))));
  };
  const Registration registration(group, name.c_str(), std::move(grid), make_case, false, {__FILE__, __LINE__});
}

std::vector<Axis> numbers(int first, int end) {
  Axis axis{"number", {}};
  for (int number = first; number < end; ++number) {
    axis.choices.emplace_back(number);
  }
  return {axis};
}

const bool are_added = [] {
  const std::vector<std::string> words = computing_words();
  add<make_plain>("language", "instruction", Grid().full({{"instruction", {words.begin(), words.end()}}}));
  // Each is a topic of its own, since each shows another defect.
  constexpr std::string_view heading = "// == ";
  std::istringstream lines{std::string(cases::embedded("reduced.ptx"))};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(heading)) add<make_stored>("language", "ptx/" + line.substr(heading.size()), {});
  }
  Grid generated;
  generated.quick(numbers(0, in_quick_tier)).full(numbers(in_quick_tier, in_full_tier)).is_numbered = true;
  add<make_generated>("generated", "ptx", generated);
  return true;
}();

}  // namespace
}  // namespace gpuassay::ptx
