// A user's suite with real numerics, careless cases and plain tests. users_twins.py has its twins.

#include <cmath>

#include "gpuassay/case.hpp"

namespace gpuassay {
namespace {

const Dtype float32 = Dtype::of<float>();
constexpr const char* fill = "GA_KERNEL void fill(GA_GLOBAL float* out) { out[ga_global_id(0)] = 1; }";

}  // namespace

GPUASSAY_CASE(near, specials, Grid().quick({types({"float16", "float32", "float64", "int8", "uint64", "bool"})})) {
  const HostArray host = inputs().with_specials(dtype(), {4096});
  std::vector<long double> exact(host.size());
  for (std::int64_t index = 0; index < host.size(); ++index) {
    exact[index] = host.get(index);
  }
  expect_near(host, exact, [](std::int64_t) { return 0; });
  expect_equal(host, host);
}

GPUASSAY_CASE(near, ulps, Grid().quick({{"allowed", {2.5, 3.0}}})) {
  expect_near(HostArray::of(float32, {1.5L + 0x3p-23L}), {1.5}, {.ulps = real_number("allowed")});
}

GPUASSAY_CASE(near, relative, Grid().quick({{"allowed", {1e-6, 0.1F}}})) {
  expect_near(HostArray::of(float32, {1001}), {1000}, {.relative = real_number("allowed")});
}

GPUASSAY_CASE(near, infinity, Grid().quick({{"exact", {"-inf", "nan", "1", "1e39"}}})) {
  expect_near(HostArray::of(float32, {INFINITY}), {real_number("exact")}, {.ulps = 4, .relative = 0.5});
}

GPUASSAY_CASE(near, padded, Grid().quick({{"byte", {1, 4}}})) {
  const HostArray expected(Dtype::structure("Pair", {{"flag", Dtype::of<std::int8_t>()}, {"value", float32}}), {2});
  HostArray actual = expected;
  actual.bytes()[8 + number("byte")] = std::byte{7};
  expect_equal(actual, expected);
}

GPUASSAY_CASE(guards, unread, Grid().quick({{"written", {8, 12}}})) {
  forgo_checks();
  kernel(fill, "fill")(number("written"), output(float32, {8}));
}

GPUASSAY_CASE(guards, as_array, Grid().quick({{"written", {8, 12}}})) {
  const Array out = output(float32, {8});
  kernel(fill, "fill")(number("written"), out);
  expect_equal(out, HostArray::of(float32, std::vector<long double>(8, 1)));
}

GPUASSAY_CASE(guards, in_turn, Grid()) {
  for (int round = 0; round < 4; ++round) {
    const Array out = output(float32, {150000});
    kernel(fill, "fill")(8, out);
    EXPECT_EQ(download(out).get(7), 1);
  }
}

GPUASSAY_CASE(guards, after_reading, Grid().quick({{"written", {8, 12}}})) {
  const Output out = output(float32, {8});
  kernel(fill, "fill")(8, out);
  EXPECT_EQ(out.get<float>()[7], 1);
  kernel(fill, "fill")(number("written"), out);
}

TEST(Plain, Passes) {
  EXPECT_EQ(std::sqrt(4), 2);
}

TEST(Plain, Fails) {
  EXPECT_EQ(std::sqrt(4), 3);
}

TEST(PlainDeathTest, Dies) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_DEATH(std::_Exit(std::fputs("bye", stderr) >= 0 ? 1 : 0), "bye");
}

TEST(Plain, Skips) {
  GTEST_SKIP() << "not today";
}

TEST(Plain, DISABLED_Never) {
  FAIL();
}

struct Unready : testing::Test {
  static void SetUpTestSuite() { FAIL() << "no data"; }
};

TEST_F(Unready, Fails) {
  SUCCEED();
}

}  // namespace gpuassay
