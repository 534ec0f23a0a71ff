// Raw builds and launches.

#include "launches.hpp"

#include <utility>

#include "raw/driver.hpp"

namespace gpuassay::cases {
namespace {

using raw::Argument;
using raw::Object;

class LaunchCase : public raw::RawCase {
 public:
  using RawCase::RawCase;

  void launch(const std::string& name, const Shape& global, const Shape& local, const raw::Arguments& arguments) const {
    driver().launch(driver().build(embedded("basic.cl")), name, global, local, arguments);
  }
};

// Any case that runs a kernel.
const std::vector<std::string> all_kernels{"*"};

constexpr const char* range_rule =
    "A launch runs each work-item of its range once, with its own ids (clEnqueueNDRangeKernel, cuLaunchKernel).";
constexpr const char* argument_rule =
    "A kernel's parameter has the value that the host gave for it (clSetKernelArg, cuLaunchKernel).";

std::uint32_t iterated(std::uint32_t value, std::int64_t rounds) {
  for (std::int64_t round = 0; round < rounds; ++round) {
    value = (value ^ value >> 7) * 2654435761U + 1;
  }
  return value;
}

}  // namespace

GPUASSAY_CASE_WITH(LaunchCase, driver, launch,
                   raw::grid(raw::launches, range_rule)
                       .quick({{"groups", {1, 3, 257, 4099}}, {"group_size", {256}}})
                       .quick({{"groups", {1, 9}}, {"group_size", {1}}})
                       .needs(8 * MiB)
                       .controls(Control::guards)
                       .explains(all_kernels)) {
  const std::int64_t group_size = number("group_size");
  const std::int64_t count = (scaled(number("groups") * group_size) / group_size) * group_size;
  const HostArray host = inputs().integers(int32, {count + 300}, -1000, 1000);
  const Object items = buffer(host);
  launch("add_to", {count}, group_size == 1 ? Shape{1} : Shape(), {Argument::handle(items), Argument::value(7)});
  expect_contents(items,
                  tabulate(int32, host.size(), [&](auto index) { return host.get(index) + (index < count ? 7 : 0); }));
}

GPUASSAY_CASE_WITH(LaunchCase, driver, launch_dimensions,
                   raw::grid(raw::launches, range_rule)
                       .quick({{"dimensions", {1, 2, 3}}})
                       .explains({"kernel/*", "texture/two_in_one_kernel", "language/work_item/*",
                                  "language/image/*"})) {
  const Located located(number("dimensions"));
  const HostArray expected = located.expected();
  const Object out = poisoned(expected.bytes().size());
  launch("locate", located.global, located.local, {Argument::handle(out)});
  expect_contents(out, expected);
}

GPUASSAY_CASE_WITH(LaunchCase, driver, numbers_by_value,
                   raw::grid(raw::launches, argument_rule).explains(all_kernels)) {
  const Object out = poisoned(40);
  launch("take_numbers", {1}, {1},
         {Argument::handle(out), Argument::value(std::int8_t{-128}), Argument::value(std::uint16_t{65535}),
          Argument::value(-7), Argument::value(std::int64_t{-0x123456789ABCDEF}), Argument::value(0x1p24F)});
  expect_contents(out, HostArray::of(int64, {-128, 65535, -7, -0x123456789ABCDEF, 1 << 24}));
}

// A float3 has 16 bytes in OpenCL and 12 in CUDA, which reads no more than that.
GPUASSAY_CASE_WITH(LaunchCase, driver, vectors_by_value,
                   raw::grid(raw::launches, argument_rule).explains({"kernel/vectors_by_value"})) {
  const Object out = poisoned(20);
  launch("take_vectors", {1}, {1},
         {Argument::handle(out), Argument::value(std::array{1.5F, -2.0F, 3.0F, 0.0F}),
          Argument::value(std::array<std::uint8_t, 2>{4, 255}), Argument::value(std::array{5, 6, 7, -8})});
  expect_contents(out, HostArray::of(float32, {1.5, -2, 3, 255, -8}));
}

GPUASSAY_CASE_WITH(
    LaunchCase, driver, struct_by_value,
    raw::grid(raw::launches, argument_rule).explains({"kernel/struct_by_value", "array/*", "scan/views"})) {
  const Object out = poisoned(24);
  driver().launch(driver().build(embedded("named_types.cl")), "take_record", {1}, {1},
                  {Argument::handle(out), Argument::value(Record{-0x123456789A, 77, 200})});
  expect_contents(out, HostArray::of(int64, {-0x123456789A, 77, 200}));
}

GPUASSAY_CASE_WITH(LaunchCase, driver, constant_memory,
                   raw::grid(raw::launches,
                             "Constant memory holds what its initialiser or its buffer does (OpenCL C, Address Space "
                             "Qualifiers; CUDA's guide, __constant__).")
                       .explains({"kernel/constant_memory*"})) {
  require(info().constant_memory_bytes >= 2 * KiB, "2 KiB of constant memory");
  const HostArray table = inputs().integers(int32, {300}, -1000, 1000);
  const Object out = poisoned(4096);
  launch("look_up", {1024}, {}, {Argument::handle(out), Argument::handle(buffer(table)), Argument::value(300)});
  expect_contents(out, looked_up(table));
}

GPUASSAY_CASE_WITH(LaunchCase, driver, barrier,
                   raw::grid(raw::launches,
                             "After a barrier, a work-group sees all that it wrote to local memory before (OpenCL C, "
                             "barrier; CUDA's guide, __syncthreads).")
                       .explains({"kernel/*shared_memory*", "scan/*", "reduce/*", "language/*"})) {
  require(info().local_memory_bytes > 16 * KiB, "over 16 KiB of local memory");
  const HostArray host = inputs().values(int32, {4096});
  const Object items = buffer(host);
  const auto group = std::min<std::int64_t>(64, static_cast<std::int64_t>(info().max_group_size));
  driver().launch(driver().build(embedded("fixed_reverse.cl")), "fixed_reverse", {group}, {group},
                  {Argument::handle(items)});
  expect_contents(items, reversed_rows(host));
}

GPUASSAY_CASE_WITH(
    LaunchCase, driver, dynamic_local_memory,
    raw::grid(raw::launches,
              "Each work-group gets as much local memory as the launch asks for (clSetKernelArg, cuLaunchKernel).")
        .quick({{"bytes", {400, 12288}}})
        .explains({"kernel/dynamic_shared_memory/*"})) {
  require(std::cmp_greater(info().local_memory_bytes, 2 * number("bytes")), "so much local memory");
  const auto count = static_cast<std::int32_t>(number("bytes") / 4);
  const HostArray host = inputs().values(int32, {2, 2 * std::int64_t{count}});
  const Object items = buffer(host);
  const Argument local{.local_bytes = static_cast<std::size_t>(number("bytes"))};
  const auto group = std::min<std::int64_t>(64, static_cast<std::int64_t>(info().max_group_size));
  launch("reverse", {2 * group}, {group}, {Argument::handle(items), Argument::value(count), local, local});
  expect_contents(items, reversed_rows(host));
}

GPUASSAY_CASE_WITH(
    LaunchCase, driver, atomics,
    raw::grid(raw::launches,
              "An atomic addition is not interrupted by another (OpenCL C, atomic_add; CUDA's guide, atomicAdd).")
        .explains({"kernel/atomics", "language/atomic/*"})) {
  const Object counts = buffer(HostArray(int32, {7}));
  launch("count_by_remainder", {1024}, {}, {Argument::handle(counts)});
  expect_contents(counts, counts_by_remainder());
}

GPUASSAY_CASE_WITH(
    LaunchCase, driver, long_loop,
    raw::grid(raw::launches,
              "A loop runs until its condition is false (C99, 6.8.5, on which both kernel languages rest).")
        .quick({{"rounds", {60000, 200000}}})
        .explains({"scan/*", "reduce/*"})) {
  const Object state = buffer(HostArray::of(uint32, {1}));
  launch("iterate", {1}, {1}, {Argument::handle(state), Argument::value(static_cast<std::int32_t>(number("rounds")))});
  expect_contents(state, HostArray::of(uint32, {static_cast<long double>(iterated(1, number("rounds")))}));
}

GPUASSAY_CASE_WITH(LaunchCase, driver, binary_round_trip,
                   raw::grid(raw::launches,
                             "A program's binary can be loaded on the device that it was built for "
                             "(clCreateProgramWithBinary, cuModuleLoadDataEx).")
                       .explains({"program/*"})) {
  const Object item = buffer(HostArray::of(int32, {100}));
  const Object loaded = driver().load(driver().save(driver().build(embedded("addition.cl"))));
  driver().launch(loaded, "add", {1}, {1}, {Argument::handle(item)});
  expect_contents(item, HostArray::of(int32, {101}));
}

}  // namespace gpuassay::cases
