// printf in a kernel.

#include "kernel_checks/check.hpp"

namespace gpuassay::kernel_checks {
namespace {

struct Row {
  const char* name;
  const char* arguments;  ///< i is -42, and f is 1.5.
  const char* printed;
  const char* api = "";
};

// clang-format off
constexpr auto table = std::to_array<Row>({
    {"text", R"("100%% %s %c|%5s|%.2s\n", "plain", 'a' - i - 42, "ab", "xyz")", "100% plain a|   ab|xy\n"},
    {"shortened_text", R"("%-6.2s|%6.2s|%d\n", "xyz", "xyz", i)", "xy    |    xy|-42\n", "opencl"},
    {"plus_and_space", R"("%+ d|% +.1f\n", -i, f)", "+42|+1.5\n", "opencl"},
    {"integers", R"("%d %i %u %x %X %o\n", i, -i, i, -i, -i, -i)", "-42 42 4294967254 2a 2A 52\n"},
    {"widths", R"("%6d|%-6d|%06d|%+d|%#x|%.4d\n", i, i, i, -i, -i, -i)", "   -42|-42   |-00042|+42|0x2a|0042\n"},
    {"lengths", R"("%ld %lu %hd\n", (long)i * 10000000000L, (unsigned long)i, (short)i)", "-420000000000 18446744073709551574 -42\n"},
    {"floats", R"("%f %.2f %8.3f %e %g\n", f, -f, f * 0.25f, f * 1024, f)", "1.500000 -1.50    0.375 1.536000e+03 1.5\n"},
    {"vectors", R"("%v4hld %.1v2hlf %v2hhx\n", (int4)(i, 1, 2, 3), (float2)(f, -f), (uchar2)(10, 255))", "-42,1,2,3 1.5,-1.5 a,ff\n", "opencl"},
    {"flags", R"("% d|%#o|%+.0f|%#.0f|%-8.2E|%G|%.0d|\n", -i, -i, f + 1.25f, f * 2, f, f * 1e-7f, i + 42)", " 42|052|+3|3.|1.50E+00|1.5E-07||\n"},
    {"narrowed", R"("%hhd %hhu %hd %hu %hx\n", (uchar)i, (char)i, (ushort)i, (short)i, (short)i)", "-42 214 -42 65494 ffd6\n", "opencl"},
    {"vector_of_bytes", R"("%v2hhd \n", (char2)(1, (char)i))", "1,-42 \n", "opencl"},
    {"vector_of_shorts", R"("%v3hi \n", (short3)((short)i, 32767, -32768))", "-42,32767,-32768 \n", "opencl"},
    {"vector_of_unsigned", R"("%v8hu \n", (ushort8)((ushort)i, 1, 2, 3, 4, 5, 6, 7))", "65494,1,2,3,4,5,6,7 \n", "opencl"},
    {"vector_of_longs", R"("%v2ld \n", (long2)(i * 10000000000L, 1))", "-420000000000,1 \n", "opencl"},
    {"vector_of_sixteen", R"("%v16hhx \n", (uchar16)((uchar8)((uchar)i), 0, 1, 2, 3, 4, 5, 6, 255))", "d6,d6,d6,d6,d6,d6,d6,d6,0,1,2,3,4,5,6,ff \n", "opencl"},
    {"vector_with_flags", R"("%+06.1v3hlf \n", (float3)(f, -f, 100))", "+001.5,-001.5,+100.0 \n", "opencl"}});
// clang-format on

const bool added = [] {
  for (const Row& row : table) {
    const Check check{.frame = "const int i = (int)in[0];\nconst float f = (float)in[1] * 0.5f;\n$BODY",
                      .body = std::string("printf(") + row.arguments + ");",
                      .workload = [&row](Inputs& /*inputs*/) {
                        return Workload{.in = {~Word{41}, 3}, .printed = row.printed};
                      }};
    add({std::string("language/printf/") + row.name,
         {},
         "printf formats as C's does, and its text is out when the launch has been waited for (OpenCL C, printf; "
         "CUDA's guide, Formatted Output).",
         [check](const Target& /*target*/) { return std::vector{check}; },
         row.api});
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
