// Wrong calls of a kernel: each is refused before the launch, and says what to do.

#include "vocabulary.hpp"

namespace gpuassay::cases {

GPUASSAY_CASE(kernel, refuses_host_array, Grid()) {
  const Kernel four = kernel(embedded("basic.cl"), "four_pointers");
  const HostArray host = inputs().bytes(3);
  expect_error<ArgumentError>([&] { four(1, HostView(host), 1, 2, 3); },
                              {"\"four_pointers\", argument 1", "uchar", "a)", "host array of 3 uint8", "ctx.array"});
  expect_error<ArgumentError>([&] { four(1, upload(host), 1, 2, 3); }, {"argument 2", "b)", "int32 1", "device array"});
}

GPUASSAY_CASE(kernel, refuses_wrong_count, Grid()) {
  const Kernel multiply = kernel(embedded("basic.cl"), "multiply");
  const Array items = context().empty(float32, {4});
  expect_error<ArgumentError>([&] { multiply(4, items, items); }, {"takes 3", "got 2"});
  expect_error<ArgumentError>([&] { multiply(4, items, items, items, items); }, {"takes 3", "got 4"});
}

GPUASSAY_CASE(kernel, refuses_wrong_kind, Grid()) {
  const Kernel add_to = kernel(embedded("basic.cl"), "add_to");
  const HostArray host = inputs().values(int32, {1024});
  const Array items = upload(host);
  expect_error<ArgumentError>([&] { add_to(1024, std::int64_t{0x1000}, 1); }, {"argument 1", "int64 4096"});
  expect_error<ArgumentError>([&] { add_to(1024, items, items); }, {"argument 2", "pass a number"});
  expect_error<ArgumentError>([&] { add_to(1024, LocalMemory{64}, 1); }, {"argument 1"});
  expect_error<ArgumentError>([&] { add_to(1024, context().empty(float32, {1024}), 1); }, {"float32", "astype"});
  expect_error<ArgumentError>([&] { add_to(1024, items.index(0).broadcast_to({1024}), 1); }, {"repeats"});
  add_to(1024, items, 0);
  expect_equal(items, host);
}

GPUASSAY_CASE(kernel, refuses_inexact_number, Grid()) {
  const Kernel take = kernel(embedded("basic.cl"), "take_numbers");
  const Array out = context().empty(int64, {5});
  expect_error<ArgumentError>([&] { take(1, out, 128, 0, 0, 0, 0); }, {"argument 2", "int8 cannot hold"});
  expect_error<ArgumentError>([&] { take(1, out, 0, -1, 0, 0, 0); }, {"argument 3"});
  expect_error<ArgumentError>([&] { take(1, out, 0, 0, 2.5, 0, 0); }, {"argument 4"});
  expect_error<ArgumentError>([&] { take(1, out, 0, 0, 0, std::uint64_t{1} << 63, 0); }, {"argument 5"});
  expect_error<ArgumentError>([&] { take(1, out, 0, 0, 0, 0, (1 << 24) + 1); }, {"argument 6"});
}

GPUASSAY_CASE(kernel, sees_through_named_types, Grid()) {
  const Kernel scale = kernel(embedded("named_types.cl"), "scale");
  const Array items = upload(HostArray::of(float32, {1.5}));
  scale(1, items, 3);
  expect_equal(items, HostArray::of(float32, {4.5}));
  expect_error<ArgumentError>([&] { scale(1, context().empty(int32, {1}), 3); }, {"argument 1"});
  const Kernel take_record = kernel(embedded("named_types.cl"), "take_record");
  expect_error<ArgumentError>([&] { take_record(1, context().empty(int64, {3}), StructValue::of(0.0)); }, {"16 bytes"});
}

GPUASSAY_CASE(kernel, refuses_bad_sizes, Grid()) {
  const Kernel add_to = kernel(embedded("basic.cl"), "add_to");
  const Array items = context().empty(int32, {100});
  expect_error<ArgumentError>([&] { add_to({100, 64}, items, 1); }, {"does not divide"});
  expect_error<ArgumentError>([&] { add_to(-1, items, 1); }, {"global size"});
  expect_error<ArgumentError>([&] { add_to({100, 0}, items, 1); }, {"local size"});
  expect_error<ArgumentError>([&] { add_to({1 << 20, 1 << 20}, items, 1); }, {"too large"});
  expect_error<ArgumentError>([&] { add_to({Range{10, 10}, 5}, items, 1); }, {"dimensions"});
  const LocalMemory all{info().local_memory_bytes};
  expect_error<ArgumentError>([&] { kernel(embedded("basic.cl"), "reverse")(1, items, 1, all, all); },
                              {"local memory"});
}

}  // namespace gpuassay::cases
