// What a work-item can ask about its launch.

#include <fmt/core.h>

#include "kernel_checks/check.hpp"

namespace gpuassay::kernel_checks {
namespace {

/// Along one axis.
struct Place {
  Word id, local_size, global_size, dimensions;
};

struct Row {
  const char* opencl;
  const char* cuda;  ///< What as_cuda.cuh has it read.
  Word (*reference)(const Place& place);
  bool is_new = false;
};

// clang-format off
constexpr auto table = std::to_array<Row>({
    {"get_local_id", "threadIdx", [](const Place& place) { return place.id % place.local_size; }},
    {"get_local_size", "blockDim", [](const Place& place) { return place.local_size; }},
    {"get_group_id", "blockIdx", [](const Place& place) { return place.id / place.local_size; }},
    {"get_num_groups", "gridDim", [](const Place& place) { return place.global_size / place.local_size; }},
    {"get_global_id", "", [](const Place& place) { return place.id; }},
    {"get_global_size", "", [](const Place& place) { return place.global_size; }},
    {"get_global_offset", "", [](const Place& /*place*/) { return Word{0}; }},
    {"get_work_dim", "", [](const Place& place) { return place.dimensions; }},
    {"get_enqueued_local_size", "", [](const Place& place) { return place.local_size; }, true}});
// clang-format on

constexpr const char* frame =
    "out += 4 * (get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2)));\n"
    "for (int k = 0; k < 4; ++k) {\nconst uint d = (uint)in[k];\n$BODY\n}";

// The axis is given at run time. An axis that the launch lacks has the size 1.
Workload make_workload(const Row& row, const std::string& name, std::size_t dimensions, bool is_beyond) {
  Workload workload{.in = is_beyond ? std::vector<Word>{3, 4, 1000, 0xFFFFFFFF} : std::vector<Word>{0, 1, 2, 0},
                    .global = {6, 4, 3},
                    .local = {3, 2, 1}};
  workload.global.resize(dimensions);
  workload.local.resize(dimensions);
  std::vector<Word> out;
  for (Word item = 0; item < std::array<Word, 3>{6, 24, 72}.at(dimensions - 1); ++item) {
    for (const Word axis : workload.in) {
      Place place{0, 1, 1, dimensions};
      if (axis < dimensions)
        place = {std::array{item % 6, item / 6 % 4, item / 24}[axis], Word(workload.local[axis]),
                 Word(workload.global[axis]), dimensions};
      out.push_back(row.reference(place));
    }
  }
  workload.expect(uint64, out);
  workload.subject = [name, dimensions](Workload::Words in, std::size_t index) {
    return fmt::format("{} for the axis {}, in work-item {} of a launch of {} dimensions,", name, in[index % 4],
                       index / 4, dimensions);
  };
  return workload;
}

void add_query(const Row& row, const std::string& name, const char* api, bool is_beyond) {
  const auto checks = [&row, name, is_beyond](const Target& /*target*/) {
    std::vector<Check> made;
    for (const std::size_t dimensions : {1, 2, 3}) {
      made.push_back(
          {.frame = frame,
           .body = fmt::format("out[k] = {}({});", row.opencl, name == "get_work_dim" ? "" : "d"),
           .features = {row.is_new ? raw::opencl_c_2 : ""},
           .workload = [=, &row](Inputs& /*inputs*/) { return make_workload(row, name, dimensions, is_beyond); }});
    }
    return made;
  };
  add({"language/work_item/" + name,
       {{"axes", is_beyond ? "beyond" : "within"}},
       is_beyond
           ? "For any other axis than those of the launch, a size is 1 and an id is 0 (OpenCL C, Work-Item Functions)."
           : "A work-item gets its own ids, and the sizes of its launch (OpenCL C, Work-Item Functions; CUDA's guide, "
             "Built-in Variables).",
       checks,
       api});
}

const bool added = [] {
  for (const Row& row : table) {
    add_query(row, row.opencl, "opencl", false);
    if (row.opencl != std::string("get_work_dim")) add_query(row, row.opencl, "opencl", true);
    if (*row.cuda != '\0') add_query(row, row.cuda, "cuda", false);
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
