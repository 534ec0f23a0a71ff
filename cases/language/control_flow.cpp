// Control flow, structs, private arrays, and the idioms that compilers fuse, from kernels/control_flow.cl.

#include <algorithm>
#include <utility>

#include "embedded.hpp"
#include "kernel_checks/formula.hpp"

namespace gpuassay::kernel_checks {
namespace {

using std::max, std::min;
using uchar = std::uint8_t;
using ushort = std::uint16_t;
using uint = std::uint32_t;
using ulong = std::uint64_t;

#define FUNCTION
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#include "language/kernels/control_flow.cl"

struct Row {
  const char* family;
  const char* name;
  uint (*reference)(uint, uint, uint);
};

// clang-format off
#define ROW(family, name) Row{#family, #name, name}
constexpr std::array table{
    ROW(idiom, min_of_negation), ROW(idiom, max_of_negation), ROW(idiom, min_of_negation_in_loop),
    ROW(idiom, abs_at_the_edge), ROW(idiom, min_and_max_of_three), ROW(idiom, saturation), ROW(idiom, rotates_and_bytes),
    ROW(idiom, carries), ROW(idiom, narrowing),
    ROW(control, nested_loops), ROW(control, loop_bounds), ROW(control, switches), ROW(control, short_circuits),
    ROW(control, ways_out), ROW(control, private_array), ROW(control, aliasing), ROW(control, structs)};
// clang-format on

Check make_row_check(const Row& row, const Form& form, const Target& target) {
  const auto reference = [&row](Workload::Words in) {
    return std::vector{exactly(uint32, row.reference(in[0], in[1], in[2]))};
  };
  Check check = make_check({{{"x", &uint32}, {"y", &uint32}, {"z", &uint32}},
                            {{"r", &uint32}},
                            std::string(row.name) + "(x, y, z)",
                            reference},
                           form, target);
  // In a kernel of its own, since a `switch` around it would be part of the control flow.
  check.frame = std::exchange(check.body, {});
  check.declarations = section(cases::embedded("control_flow.cl"), row.name);
  return check;
}

const bool added = [] {
  for (const Row& row : table) {
    for (const Form* form : {&scalar_form(), &thorough_form()}) {
      add({std::string("language/") + row.family + "/" + row.name,
           {},
           "Code whose behaviour is defined gives the result that the language's rules do (C99 and C++, on which the "
           "kernel languages rest)."},
          *form, [&row, form](const Target& target, int width) {
            return width == 1 ? std::vector{make_row_check(row, *form, target)} : std::vector<Check>();
          });
    }
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
