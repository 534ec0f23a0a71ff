// Realistic kernels with barriers, from kernels/barriers.cl.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <regex>

#include "embedded.hpp"
#include "kernel_checks/check.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

using Values = std::vector<std::uint32_t>;

constexpr std::uint32_t groups = 3;
// What the kernels know as `count`, unless their groups need more. They make so many rounds as it leaves over 7.
constexpr std::uint32_t usual_count = 3000;

/// One group's work, for the host.
struct Group {
  Values x;
  std::uint32_t number;
  std::uint32_t count;

  std::uint32_t n() const { return x.size(); }
  std::uint32_t side() const { return std::lround(std::sqrt(n())); }

  /// Gives each work-item a new value, from the old values of all.
  void step(const std::function<std::uint32_t(std::uint32_t i)>& next) {
    Values after(n());
    std::ranges::generate(after, [&, i = 0U]() mutable { return next(i++); });
    x = std::move(after);
  }
  void repeat(const std::function<std::uint32_t(std::uint32_t i)>& next) {
    for (std::uint32_t round = 0; round < count % 7; ++round) {
      step(next);
    }
  }
  void pass_on(std::uint32_t added, std::uint32_t factor = 1) {
    step([&](auto i) { return x[(i + n() - 1) % n()] * factor + added; });
  }
};

void matrix_power(Group& g) {
  g.repeat([&, side = g.side()](auto i) {
    std::uint32_t sum = 1;
    for (std::uint32_t k = 0; k < side; ++k) {
      sum += g.x[i / side * side + k] * g.x[k * side + i % side];
    }
    return sum;
  });
}

void uniform_branches(Group& g) {
  if (g.number == 0) return std::reverse(g.x.begin(), g.x.end());
  g.pass_on(0);
  g.pass_on(3 - g.number);
  if (g.number == 2) g.step([&](auto i) { return ~g.x[i]; });
}

void divergence_between(Group& g) {
  std::vector<std::array<std::uint32_t, 4>> kept;
  std::ranges::transform(g.x, std::back_inserter(kept), [](auto x) { return std::array{x, x + 1, x + 2, x + 3}; });
  for (std::uint32_t round = 0; round < g.count % 7; ++round) {
    Values cells(g.n());
    for (std::uint32_t i = 0; i < g.n(); ++i) {
      for (std::uint32_t turn = g.x[i] % 4; turn > 0; --turn) {
        kept[i][turn] += kept[i][turn - 1];
      }
      cells[i] = std::array{kept[i][g.x[i] % 4], g.x[i] >> 3, kept[i][3] ^ round}[i % 3];
    }
    g.step([&](auto i) { return (g.x[i] & 16) != 0 ? g.x[i] + cells[(i + 37) % g.n()] : cells[g.n() - 1 - i]; });
  }
  g.step([&](auto i) { return g.x[i] ^ kept[i][2]; });
}

struct Row {
  const char* name;
  void (*reference)(Group& g);
  bool is_square = false;
  bool is_quick_both_ways = false;  ///< The quick tier also has it with a size that is asked for.
};

// clang-format off
constexpr auto table = std::to_array<Row>({
    {"least_and_greatest", [](Group& g) { g.step([&](auto i) { return i % 2 == 0 ? 0 : g.count - 1; }); }, false, true},
    {"tree_sum", [](Group& g) { g.step([&, sum = std::reduce(g.x.begin(), g.x.end())](auto i) { return sum - g.x[i]; }); }, false, true},
    {"scan_by_doubling", [](Group& g) { std::partial_sum(g.x.begin(), g.x.end(), g.x.begin()); }},
    {"scan_by_tree", [](Group& g) { std::partial_sum(g.x.begin(), g.x.end(), g.x.begin()); }},
    {"bitonic_sort", [](Group& g) { std::ranges::sort(g.x); }},
    {"sort_until_settled", [](Group& g) { for (auto run = g.x.begin(); run != g.x.end(); run += 8) std::sort(run, run + 8); }},
    {"transpose", [](Group& g) { g.step([&](auto i) { return g.x[i % g.side() * g.side() + i / g.side()]; }); }, true},
    {"matrix_power", matrix_power, true},
    {"stencil", [](Group& g) { g.repeat([&](auto i) { return (i > 0 ? g.x[i - 1] : 0) + 2 * g.x[i] + 3 * (i + 1 < g.n() ? g.x[i + 1] : 0); }); }},
    {"uniform_branches", uniform_branches},
    {"divergence_between", divergence_between},
    {"through_global_memory", [](Group& g) { g.repeat([&](auto i) { return g.x[i] + g.x[g.n() - 1 - i] / 2; }); }},
    {"branch_ends_round", [](Group& g) { g.step([&](auto i) { return i > 1 && std::has_single_bit(i) ? 0 : g.x[i]; }); }, false, true},
    {"switch_falls_through", [](Group& g) { g.step([&](auto i) { return g.count % 4 > 1 ? i : g.x[i]; }); }},
    {"in_a_function", [](Group& g) { g.pass_on(1), g.pass_on(0, 3); }}});
// clang-format on

// The input is a shuffle of the numbers below `count`, which follows them.
Workload make_workload(const Row& row, std::uint32_t size, std::uint32_t count) {
  Workload workload{.in = std::vector<Word>(count + 1, count),
                    .recipe = fmt::format("k < {0} ? (1237 * k + 611) % {0} : {0}", count)};
  std::generate_n(workload.in.begin(), count, [count, k = 0U]() mutable { return (1237 * k++ + 611) % count; });
  std::vector<Word> out;
  for (std::uint32_t number = 0; number < groups; ++number) {
    const auto own = std::span(workload.in).subspan(std::size_t{number} * size, size);
    Group group{{own.begin(), own.end()}, number, count};
    workload.local = row.is_square ? Shape{group.side(), group.side()} : Shape{size};
    row.reference(group);
    out.insert(out.end(), group.x.begin(), group.x.end());
  }
  workload.global = workload.local;
  workload.global[0] *= groups;
  workload.expect(uint32, out);
  workload.subject = [size](Workload::Words /*in*/, std::size_t index) {
    return "work-item " + std::to_string(index % size) + " of group " + std::to_string(index / size);
  };
  return workload;
}

// A compiler that runs a group as a loop must know which values all of its work-items share. It may see that for a size
// that is kept in a variable, and not for one that is asked for at each use.
Check make_row_check(const Row& row, std::uint32_t size, bool asks_size, const Target& target) {
  using support::replaced;
  const std::uint32_t count =
      row.name == table[0].name ? std::max(usual_count, groups * size) : groups * size / 7 * 7 + 11;
  const std::string_view file = cases::embedded("barriers.cl");
  const std::string start = row.is_square
                                ? "const uint side = get_local_size(0), n = side * side, i = get_local_id(1) * side + "
                                  "get_local_id(0), place = get_group_id(0) * n + i;\n"
                                : fmt::format("const uint {}i = get_local_id(0), place = get_global_id(0);\n",
                                              asks_size ? "" : "n = get_local_size(0), ");
  std::string own = replaced(section(file, row.name), "$G", std::to_string(size));
  if (asks_size) own = std::regex_replace(own, std::regex(R"(\bn\b)"), "get_local_size(0)");
  const std::string helper = replaced(section(file, "pass_on"), "$L ", target.is_cuda() ? "" : "__local ");
  return {.frame = fmt::format("{}const uint group = get_group_id(0), count = (uint)in[{}];\n"
                               "uint x = (uint)in[place];\n{}\nout[place] = x;",
                               start, count, own),
          .declarations = own.find("pass_on") != std::string::npos ? helper : "",
          .workload = [&row, size, count](Inputs& /*inputs*/) { return make_workload(row, size, count); }};
}

const bool added = [] {
  for (const Row& row : table) {
    for (const std::uint32_t size : {16, 64, 256, 1024}) {
      for (const bool asks_size : {false, true}) {
        if (asks_size && row.is_square) continue;
        add({std::string("language/barrier/") + row.name,
             {{"group_size", std::to_string(size)}, {"size", asks_size ? "asked" : "kept"}},
             "All work-items of a group reach a barrier before any goes on, each keeps its own variables, and each "
             "then "
             "sees what the others wrote (OpenCL C, Synchronization Functions; CUDA's guide, __syncthreads).",
             [=, &row](const Target& target) { return std::vector{make_row_check(row, size, asks_size, target)}; },
             "",
             asks_size ? size == 256 && row.is_quick_both_ways : size == (row.is_quick_both_ways ? 64 : 256),
             {"language/barrier/*"}});
      }
    }
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
