// Generated programs that some compiler got wrong, as they were reduced. Each is a launch file in found/.

#include <fstream>

#include "embedded.hpp"
#include "generator/tree.hpp"
#include "kernel_checks/check.hpp"
#include "launch/file.hpp"
#include "support/memory_file.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

struct Row {
  const char* name;
  const char* api;
};

constexpr auto table = std::to_array<Row>({{"barrier_loop_in_switch", "opencl"},
                                           {"branch_on_rectified_minimum", "cuda"},
                                           {"bytes_of_constant", "opencl"},
                                           {"bytes_of_constant_table", "cuda"},
                                           {"choice_of_floats", "opencl"},
                                           {"fall_through_to_read", "opencl"},
                                           {"greatest_short_is_zero", "opencl"},
                                           {"least_of_24_bit_product", "cuda"},
                                           {"load_after_indexed_store", "opencl"},
                                           {"negated_vector_truth", "opencl"},
                                           {"packed_difference_of_constants", "cuda"},
                                           {"returned_vector_of_three", "opencl"},
                                           {"saturated_negation_of_constant", "cuda"},
                                           {"scan_of_one_work_item", "opencl"},
                                           {"shift_of_negation", "opencl"},
                                           {"store_between_barriers", "opencl"},
                                           {"vector_stores_in_switch", "opencl"}});

// Its kernel is taken apart, so that it can share a program with others.
std::vector<Check> make_checks(const std::string& name, const Target& /*target*/) {
  const support::MemoryFile file = support::MemoryFile::create();
  std::ofstream(file.address()) << cases::embedded(name + ".toml");
  const launch::Launch launch = launch::read_launch(file.address());
  const std::string& text = launch.program.text;
  const std::size_t head = text.rfind('\n', text.rfind(" void ")) + 1;
  const std::size_t parameters = text.find('(', head) + 1;
  const std::size_t body = text.find(") {\n", parameters);
  const std::string statements = text.substr(body + 3, text.rfind("\n}") - body - 3);
  return {{.frame = support::replaced(statements, "\n  ", "\n").substr(1),
           .declarations = text.substr(0, head),
           .options = launch.program.options,
           .features = launch.features,
           .workload = [launch](Inputs& /*inputs*/) { return Workload{.launch = launch}; },
           .parameters = text.substr(parameters, body - parameters)}};
}

const bool added = [] {
  for (const Row& row : table) {
    add({std::string("language/found/") + row.name,
         {},
         generator::rule,
         std::bind_front(make_checks, row.name),
         row.api});
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
