// How work-groups that sub-groups do not divide evenly are split into them, by kernels/sub_groups.cl.

#include <fmt/format.h>

#include <numeric>

#include "embedded.hpp"
#include "language/whole_launches.hpp"

namespace gpuassay::kernel_checks {
namespace {

constexpr std::array claims{"its sub-groups have the required size", "get_num_sub_groups counts the sub-groups",
                            "only the last sub-group is smaller", "its ids in the sub-groups are its own",
                            "sub_group_reduce_add counts the sub-group's size"};

launches::Showing show_group(const launches::Target& target, int required, const launch::Extent& group) {
  const std::int64_t items = 2 * std::reduce(group.begin(), group.end(), std::int64_t{1}, std::multiplies());
  // OpenCL C 2.0 has sub-groups only as an extension, which a kernel must enable.
  const char* pragma =
      target.features.contains("cl_khr_subgroups") ? "#pragma OPENCL EXTENSION cl_khr_subgroups : enable\n" : "";
  launch::Launch made =
      make_launch(target, fmt::format("{}#define REQUIRED {}\n{}", pragma, required, cases::embedded("sub_groups.cl")),
                  "check", std::vector<std::uint32_t>(items * claims.size(), 1));
  made.global = made.local = group;
  made.global[0] *= 2;
  made.features = {"__opencl_c_subgroups"};
  if (required > 0) made.features.push_back("sub-groups of " + std::to_string(required));
  made.program.options = target.newest_language;
  const auto subject = [group](std::size_t index) {
    return fmt::format("whether {}, for work-item {} in groups of {},", claims.at(index % claims.size()),
                       index / claims.size(), fmt::join(group, " x "));
  };
  const auto add_traits = [](std::size_t index, WrongElement& element) {
    element.traits["output"] = claims.at(index % claims.size());
  };
  return {made, {subject, add_traits}};
}

void add_geometry(const std::string& name, int required, const launch::Extent& group) {
  add({"sub_group_geometry/" + name,
       "The sub-groups of a work-group have one size, but for the last, which has the rest (OpenCL API, Mapping "
       "Work-items onto an NDRange; cl_intel_required_subgroup_size).",
       [=](const launches::Target& target) { return WholeCase::Launches{show_group(target, required, group)}; },
       "opencl", required <= 8});
}

const bool added = [] {
  add_geometry("line", 0, {44});
  add_geometry("box", 0, {5, 3, 3});
  for (const int required : {8, 16, 32}) {
    add_geometry(std::to_string(required) + "_in_line", required, {44});
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
