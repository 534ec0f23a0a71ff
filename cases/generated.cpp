// Generated programs, and the steps that reduce one.

#include <fmt/core.h>

#include "generator/features.hpp"
#include "generator/generator.hpp"
#include "generator/printer.hpp"
#include "generator/reducer.hpp"
#include "kernel_checks/lowering.hpp"

namespace gpuassay::generator {
namespace {

using kernel_checks::Check;

constexpr std::uint64_t in_quick_tier = 16;
constexpr std::uint64_t in_full_tier = 128;

std::vector<Check> check_numbered(std::uint64_t number, const launches::Target& target) {
  const Program program = generate(number, target);
  Check check = make_check(program, target);
  check.shape = features_of(program);
  return {std::move(check)};
}

void reduce_numbered(std::uint64_t number, const launches::Trials& trials) {
  Inputs unused(0, "");
  const auto still_fails = [&](const Program& candidate) {
    const Check check = make_check(candidate, trials.target());
    return trials.still_fails(lower({&check}, 0, check.workload(unused), trials.target()).launch);
  };
  Program program = generate(number, trials.target());
  if (!still_fails(program)) return;
  const std::size_t first_count = count_statements(program);
  reduce(program, still_fails);
  const Check check = make_check(program, trials.target());
  std::optional<launches::Showing> smallest = show_fewest(trials, {&check}, 0, check.workload(unused));
  if (!smallest) return;
  const std::string shape = shape_of(program);
  const std::string evidence = fmt::format("it was reduced from {} statements to {}, and has the shape \"{}\"",
                                           first_count, count_statements(program), shape);
  trials.conclude(std::move(*smallest), {.evidence = {evidence}, .shape = shape});
}

kernel_checks::Case make_case(std::uint64_t number) {
  return {.name = "generated/program",
          .parameters = {{"number", std::to_string(number)}},
          .rule = rule,
          .checks = std::bind_front(check_numbered, number),
          .reduce = std::bind_front(reduce_numbered, number)};
}

const bool added = [] {
  kernel_checks::add_numbered(make_case, in_quick_tier, in_full_tier);
  return true;
}();

}  // namespace
}  // namespace gpuassay::generator
