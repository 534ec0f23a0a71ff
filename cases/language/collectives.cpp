// Functions of a whole sub-group, warp or work-group. Which work-items form a sub-group is up to the device, so the
// kernel also works each result out by a plain loop over local memory.

#include <fmt/core.h>

#include "kernel_checks/formula.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

using Types = std::vector<const Type*>;

struct Scope {
  const char* places;  ///< This work-item's `lane` among `size`, whose values start at `first`.
  const char* api;
  const char* feature;
};

constexpr Scope sub_group{
    "lane = get_sub_group_local_id(), size = get_sub_group_size(), first = get_sub_group_id() * "
    "get_max_sub_group_size()",
    "opencl", "__opencl_c_subgroups"};
constexpr Scope work_group{"lane = get_local_id(0), size = get_local_size(0), first = 0", "opencl",
                           "__opencl_c_work_group_collective_functions"};
constexpr Scope warp{"lane = threadIdx.x % warpSize, size = warpSize, first = threadIdx.x - lane", "cuda", ""};
constexpr Scope block{work_group.places, "cuda", ""};

struct Row {
  std::string name;
  const Scope* scope;
  Types types;
  std::string arguments;  ///< Of x, which is this work-item's value. A trailing operator applies to the result.
  std::string plain;      ///< Statements that put the same result in w. V[k] is the value of lane k.
  std::string feature = {};
};

std::string fold(const std::string& start, const std::string& end, const std::string& step) {
  return fmt::format("w = {};\nfor (uint k = 0; k < {}; ++k) w = {};", start, end, step);
}

// clang-format off
std::vector<Row> table() {
  const Types all{&int32, &uint32, &int64, &uint64, &float32, &float64};
  const Types words{&int32, &uint32};
  const std::string any = fold("0", "size", "w || V[k] > 0");
  const std::string every = fold("1", "size", "w && V[k] > 0");
  const std::string ballot = fold("0", "size && k < 32", "w | (uint)((int)V[k] > 0) << k");
  std::vector<Row> rows{
      {"sub_group_broadcast", &sub_group, all, "(x, size / 2)", "w = V[size / 2];"},
      {"work_group_broadcast", &work_group, all, "(x, size / 2)", "w = V[size / 2];"},
      {"sub_group_shuffle", &sub_group, all, "(x, (3 * lane + 1) % size)", "w = V[(3 * lane + 1) % size];", "cl_khr_subgroup_shuffle"},
      {"sub_group_shuffle_xor", &sub_group, all, "(x, (lane ^ 1) < size)", "w = V[lane ^ ((lane ^ 1) < size)];", "cl_khr_subgroup_shuffle"},
      {"sub_group_shuffle_up", &sub_group, all, "(x, lane / 2)", "w = V[lane - lane / 2];", "cl_khr_subgroup_shuffle_relative"},
      {"sub_group_shuffle_down", &sub_group, all, "(x, (size - lane) / 2)", "w = V[lane + (size - lane) / 2];", "cl_khr_subgroup_shuffle_relative"},
      {"sub_group_ballot", &sub_group, {&uint32}, "((int)x > 0).x", ballot, "cl_khr_subgroup_ballot"},
      {"sub_group_broadcast_first", &sub_group, all, "(x)", "w = V[0];", "cl_khr_subgroup_ballot"},
      {"sub_group_elect", &sub_group, {&int32}, "() != 0", "w = lane == 0;", "cl_khr_subgroup_non_uniform_vote"},
      {"sub_group_non_uniform_reduce_xor", &sub_group, words, "(x)", fold("0", "size", "w ^ V[k]"), "cl_khr_subgroup_non_uniform_arithmetic"},
      {"__shfl_sync", &warp, all, "(~0u, x, 3 * lane + 1, 16)", "w = V[lane / 16 * 16 + (3 * lane + 1) % 16];"},
      {"__shfl_up_sync", &warp, all, "(~0u, x, 3)", "w = V[lane < 3 ? lane : lane - 3];"},
      {"__shfl_down_sync", &warp, all, "(~0u, x, 5, 8)", "w = V[lane % 8 + 5 < 8 ? lane + 5 : lane];"},
      {"__shfl_xor_sync", &warp, all, "(~0u, x, 21)", "w = V[lane ^ 21];"},
      {"__ballot_sync", &warp, {&uint32}, "(~0u, (int)x > 0)", ballot},
      {"__any_sync", &warp, {&int32}, "(~0u, x > 0) != 0", any},
      {"__all_sync", &warp, {&int32}, "(~0u, x > 0) != 0", every},
      {"__match_any_sync", &warp, {&uint32}, "(~0u, x % 5)", fold("0", "size", "w | (uint)(V[k] % 5 == x % 5) << k"), "sm_70"},
      {"__match_all_sync", &warp, {&int32}, "(~0u, (int)(x > 0), &w) != 0", fold("1", "size", "w && (V[k] > 0) == (x > 0)"), "sm_70"},
      {"__reduce_add_sync", &warp, words, "(~0u, x)", fold("0", "size", "w + V[k]"), "sm_80"},
      {"__reduce_min_sync", &warp, words, "(~0u, x)", fold("x", "size", "V[k] < w ? V[k] : w"), "sm_80"},
      {"__reduce_max_sync", &warp, words, "(~0u, x)", fold("x", "size", "V[k] > w ? V[k] : w"), "sm_80"},
      {"__reduce_and_sync", &warp, {&uint32}, "(~0u, x)", fold("x", "size", "w & V[k]"), "sm_80"},
      {"__reduce_or_sync", &warp, {&uint32}, "(~0u, x)", fold("x", "size", "w | V[k]"), "sm_80"},
      {"__reduce_xor_sync", &warp, {&uint32}, "(0xFFu << (lane & 24), x)", fold("0", "8", "w ^ V[(lane & 24) + k]"), "sm_80"},
      {"__syncthreads_count", &block, {&int32}, "(x > 0)", fold("0", "size", "w + (V[k] > 0)")},
      {"__syncthreads_and", &block, {&int32}, "(x > 0) != 0", every},
      {"__syncthreads_or", &block, {&int32}, "(x > 0) != 0", any}};
  for (const auto& [start, scope] : {std::pair<std::string, const Scope*>{"sub_group_", &sub_group}, {"work_group_", &work_group}}) {
    rows.push_back({start + "any", scope, {&int32}, "(x > 0) != 0", any});
    rows.push_back({start + "all", scope, {&int32}, "(x > 0) != 0", every});
    for (const auto& [kind, end] : {std::pair{"reduce", "size"}, {"scan_inclusive", "lane + 1"}, {"scan_exclusive", "lane"}}) {
      rows.push_back({start + kind + "_add", scope, all, "(x)", fold("0", end, "w + V[k]")});
      rows.push_back({start + kind + "_min", scope, all, "(x)", fold("HIGHEST", end, "V[k] < w ? V[k] : w")});
      rows.push_back({start + kind + "_max", scope, all, "(x)", fold("LOWEST", end, "V[k] > w ? V[k] : w")});
    }
  }
  return rows;
}
// clang-format on

// In the first group all values are positive, in the second none is, and in the others they are mixed.
Workload make_workload(const std::string& name, const Type& type, Inputs& inputs) {
  constexpr std::int64_t group = 96;
  constexpr std::int64_t items = 4 * group;
  Workload workload{.in = {}, .out_words = 2 * items, .global = {items}, .local = {group}};
  for (std::int64_t item = 0; item < items; ++item) {
    const std::int64_t value = inputs.between(item < group ? 1 : -1000, item / group == 1 ? -1 : 1000);
    workload.in.push_back(value * (type.bits == 64 ? 0x200000001 : 1));
    workload.expected.emplace_back(exactly(int64, 0, 2 * item)).words = 2;
  }
  workload.subject = [name](Workload::Words /*in*/, std::size_t index) {
    return fmt::format("{} less a plain loop's result, in work-item {},", name, index / 2);
  };
  return workload;
}

Check make_row_check(const Row& row, const Target& target, const Type& type) {
  using support::replaced;
  std::string body =
      fmt::format("const $t x = V[lane];\n$t w;\nconst $t r = {}{};\n{}\n", row.name, row.arguments, row.plain);
  body += type.is_float()
              ? "got = (long)fmin(fmax(r, -($t)1e18f), ($t)1e18f), want = (long)fmin(fmax(w, -($t)1e18f), ($t)1e18f);"
              : "got = r, want = w;";
  body = replaced(body, "V[", "($t)(values + first)[");
  body =
      replaced(body, "HIGHEST", type.is_float() ? "INFINITY" : fmt::format("{}UL", static_cast<Word>(type.highest())));
  body = replaced(body, "LOWEST",
                  type.is_float()  ? "-INFINITY"
                  : type.is_signed ? fmt::format("-{}L - 1", static_cast<Word>(type.highest()))
                                   : "0");
  // OpenCL C 2.0 has sub-groups only as an extension, which a kernel must enable.
  const bool enables = row.scope == &sub_group && target.features.contains("cl_khr_subgroups");
  // In a kernel of its own, since some drivers make a barrier of each of these.
  return {
      .frame = fmt::format(
          "__local long values[256];\nconst uint {};\nvalues[first + lane] = "
          "in[get_global_id(0)];\nbarrier(CLK_LOCAL_MEM_FENCE);\n"
          "ulong got = 0, want = 1;\n{}\nout[2 * get_global_id(0)] = got, out[2 * get_global_id(0) + 1] = 0 - want;",
          row.scope->places, instantiate(body, target, type)),
      .features = {row.scope->feature, enables ? "cl_khr_subgroups" : "", row.feature, target.feature_for(type)},
      .workload = [&row, &type](Inputs& inputs) { return make_workload(row.name, type, inputs); }};
}

const bool added = [] {
  static const std::vector<Row> rows = table();
  for (const Row& row : rows) {
    const char* place = row.scope->api == std::string("cuda")
                            ? "CUDA's guide, C++ Language Extensions"
                            : "OpenCL C, Work-group Collective Functions and Sub-group Functions";
    for (const Type* type : row.types) {
      add({"language/collective/" + row.name,
           {{"type", std::string(type->name)}},
           fmt::format("{} gives what a plain loop over the group's values does ({}).", row.name, place),
           [&row, type](const Target& target) { return std::vector{make_row_check(row, target, *type)}; },
           row.scope->api,
           type == row.types[0] || row.scope == &warp});
    }
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
