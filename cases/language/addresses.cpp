// Ways to find an element: moved pointers, loaded indices, narrow and negative ones, and large constant offsets.

#include <algorithm>

#include "kernel_checks/check.hpp"

namespace gpuassay::kernel_checks {
namespace {

constexpr int items = 256;
constexpr int words = 1 << 17;

struct Row {
  const char* name;
  /// It sets `x` to an element of `table`. `item` and `row` are loaded, and `row` is the same for all work-items.
  const char* code;
  std::int64_t (*index)(std::uint32_t item, std::uint32_t row);
};

// clang-format off
#define AT(...) []([[maybe_unused]] std::uint32_t item, [[maybe_unused]] std::uint32_t row) -> std::int64_t { return __VA_ARGS__; }
constexpr auto table = std::to_array<Row>({
    {"row_of_table", "const __global uint* start = table + 1000 * (row % 100);\nx = start[item % 1000];", AT(1000 * (row % 100) + item % 1000)},
    {"negative_index", "const __global uint* middle = table + 40000 + row % 8;\nx = middle[(short)item];", AT(40000 + row % 8 + static_cast<std::int16_t>(item))},
    {"negative_offset", "const __global uint* end = table + 70000 + (ushort)item / 2;\nx = end[-70000];", AT(item % 65536 / 2)},
    {"large_offset", "x = table[(uchar)item + 0x1ff00];", AT(item % 256 + 0x1ff00)},
    {"wrapping_index", "x = table[(item | 0xffffff00u) + 0x100u];", AT(item % 256)},
    {"byte_offset", "x = *(const __global uint*)((const __global uchar*)table + (item & 0x3fffc) + 4 * (row % 9));", AT((item & 0x3fffc) / 4 + row % 9)},
    {"chosen_pointer", "x = (item % 3 ? table + row % 50 : table + 99999)[item >> 20];", AT((item % 3 != 0 ? row % 50 : 99999) + (item >> 20))},
    {"walking_pointer", "const __global uint* place = table + 131071;\nfor (uint k = item % 7; k > 0; --k) place -= row % 999;\nx = *place;", AT(131071 - item % 7 * (row % 999))}});
// clang-format on

Word input_at(Word place) {
  return (place + 1) * 0x9e3779b97f4a7c15;
}

Workload make_workload(const Row& row, Inputs& /*inputs*/) {
  Workload workload{.in = std::vector<Word>(words / 2), .recipe = "(k + 1) * 0x9e3779b97f4a7c15", .global = {items}};
  std::ranges::generate(workload.in, [place = Word{0}]() mutable { return input_at(place++); });
  const auto element = [](Word index) { return static_cast<std::uint32_t>(input_at(index / 2) >> index % 2 * 32); };
  std::vector<Word> out(items);
  std::ranges::generate(out, [&, id = 0]() mutable { return element(row.index(element(id++), element(1))); });
  workload.expect(uint64, out);
  return workload;
}

const bool added = [] {
  for (const Row& row : table) {
    const Check check{.frame =
                          "const __global uint* table = (const __global uint*)in;\n"
                          "const uint item = table[get_global_id(0)], row = table[1];\n"
                          "uint x = 0;\n$BODY\nout[get_global_id(0)] = x;",
                      .body = row.code,
                      .workload = std::bind_front(make_workload, std::cref(row))};
    add({std::string("language/address/") + row.name,
         {},
         "A pointer that is moved within its array, and then indexed, gives that element (C99, 6.5.6).",
         [check](const Target& /*target*/) { return std::vector{check}; }});
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
