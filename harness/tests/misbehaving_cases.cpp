// A user's cases that check too little or have faulty kernels, and sound ones that could be taken for them.
// misbehaving_twins.py has their twins.

#include "gpuassay/case.hpp"

namespace gpuassay {

namespace {

const Dtype float32 = Dtype::of<float>();
const HostArray ones = HostArray::of(float32, {1, 1, 1, 1});

constexpr const char* source = R"(GA_KERNEL void fill(GA_GLOBAL float* out, float value, int shift) {
  out[ga_global_id(0) + shift] = value;
}
GA_KERNEL void smooth(GA_GLOBAL float* out) {
  GA_SHARED float tile[4];
  const int own = ga_local_id(0);
  tile[own] = 1;
  out[own] = tile[(own + 1) % 4];
}
GA_KERNEL void count(GA_GLOBAL int* out) {
  const long at = ga_global_id(0) + ga_global_size(0) * (ga_global_id(1) + ga_global_size(1) * ga_global_id(2));
  out[at] = ga_local_size(0) * 100 + ga_local_size(1) * 10 + ga_local_size(2);
})";

struct Filling : Fixture {
  using Fixture::Fixture;

  Output filled(int shift = 0) const {
    Output out = output(float32, {4});
    kernel(source, "fill")(4, out, 1, shift);
    return out;
  }
};

}  // namespace

GPUASSAY_CASE(idle, empty, Grid()) {}

GPUASSAY_CASE_WITH(Filling, idle, only_downloads, Grid()) {
  download(filled());
}

GPUASSAY_CASE_WITH(Filling, idle, second_output, Grid()) {
  expect_equal(filled(), ones);
  filled();
}

GPUASSAY_CASE_WITH(Filling, idle, asserts_something_else, Grid()) {
  EXPECT_EQ(filled().size(), 4);
}

GPUASSAY_CASE(idle, loop_of_no_rounds, Grid().quick({{"rounds", {0}}})) {
  for (int round = 0; round < number("rounds"); ++round) {
    EXPECT_EQ(round, 0);
  }
}

GPUASSAY_CASE_WITH(Filling, sound, says_so, Grid()) {
  forgo_checks();
  filled();
}

GPUASSAY_CASE_WITH(Filling, sound, has_scratch, Grid()) {
  forgo_comparison(filled());
  expect_equal(filled(), ones);
}

GPUASSAY_CASE_WITH(Filling, sound, asserts, Grid()) {
  ASSERT_TRUE(filled().get<float>()[3] == 1);
}

GPUASSAY_CASE(sound, near, Grid()) {
  expect_near(ones, {1, 1, 1, 1}, {.ulps = 1});
}

GPUASSAY_CASE(sound, expects_error, Grid()) {
  expect_error<ArgumentError>([&] { kernel(source, "fill")(4); });
}

GPUASSAY_CASE_WITH(Filling, sound, fails_by_hand, Grid()) {
  if (filled().get<float>()[3] != 1) FAIL() << "not one";
}

GPUASSAY_CASE(sound, fills_odd_bytes, Grid()) {
  const Output out = output(Dtype::of<std::uint8_t>(), {3});
  out.buffer().fill(std::byte{1});
  expect_equal(out, HostArray::of(out.dtype(), {1, 1, 1}));
}

GPUASSAY_CASE(early, skips, Grid()) {
  const Output out = output(float32, {4});
  GTEST_SKIP() << "not today";
}

GPUASSAY_CASE(early, fails, Grid()) {
  const Output out = output(float32, {4});
  ASSERT_EQ(out.size(), 5);
}

GPUASSAY_CASE(launch, sizes, Grid()) {
  const std::int64_t n = 4;
  const Kernel count = kernel(source, "count");
  const auto all = [](std::size_t items, int value) {
    return HostArray::of(Dtype::of<int>(), std::vector<long double>(items, value));
  };
  const Output out = output(Dtype::of<int>(), {n * n * n});
  count({{n * n * n}, {2}}, out);
  expect_equal(out, all(64, 211));
  count({{n * n, n}, {4, 2}}, out);
  expect_equal(out, all(64, 421));
  count({{n, n, n}, {1, 2, 4}}, out);
  expect_equal(out, all(64, 124));
  count.prepare({.global = {n * n, n}, .local = {2, 4}}, {out})();
  expect_equal(out, all(64, 241));
  count({{n * n, n}, {{2, 2}}}, out);
  expect_equal(out, all(64, 221));
  const std::size_t unsigned_size = 8;
  count({{n * n * n}, {unsigned_size}}, out);
  expect_equal(out, all(64, 811));
  count({{n * n * n}, {{4}}}, out);
  expect_equal(out, all(64, 411));
  count({{n * n, n}, std::optional(Range{8, 1})}, out);
  expect_equal(out, all(64, 811));
  EXPECT_FALSE((Launch{{n, n}, {}}.local || Launch{n, std::nullopt}.local));
}

GPUASSAY_CASE_WITH(Filling, faulty, overruns, Grid()) {
  expect_equal(filled(1), ones);
}

GPUASSAY_CASE(faulty, passes_float64, Grid()) {
  const Output out = output(Dtype::of<double>(), {4});
  kernel(source, "fill")(4, out, 1, 0);
  expect_near(out, {1, 1, 1, 1}, {.ulps = 1});
}

GPUASSAY_CASE(faulty, misnames_axis, Grid()) {
  EXPECT_EQ(number("absent"), 1);
}

GPUASSAY_CASE(faulty, exceeds_need, Grid().needs(KiB)) {
  expect_equal(upload(HostArray(float32, {512})), HostArray(float32, {512}));
}

GPUASSAY_CASE(faulty, leaks, Grid()) {
  static const Array kept = upload(ones);
  expect_equal(kept, ones);
}

GPUASSAY_CASE(race, without_barrier, Grid().quick({{"turn", {1, 2}}})) {
  const Output out = output(float32, {4});
  kernel(source, "smooth")({4, 4}, out);
  expect_equal(out, ones);
}

GPUASSAY_CASE(stray, write, Grid()) {
  const Array items = upload(ones);
  kernel(source, "fill")(4, items, 1, 1);
  expect_equal(items, ones);
}

GPUASSAY_CASE_WITH(Filling, one_driver, overruns, Grid()) {
  expect_equal(filled(info().driver_name == "pocl" ? 1 : 0), ones);
}

}  // namespace gpuassay
