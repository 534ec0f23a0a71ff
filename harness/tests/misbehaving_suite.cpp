// A user's suite in which cases go wrong in every way. Each group has sound cases around its bad one.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "gpuassay/case.hpp"

namespace gpuassay {
namespace {

const Dtype int32 = Dtype::of<std::int32_t>();

Grid five() {
  return Grid().quick({{"index", {1, 2, 3, 4, 5}}});
}

Grid on_chosen_api() {
  const char* api = std::getenv("GPUASSAY_TEST_API");
  return Grid().only_on(api != nullptr ? api : "opencl");
}

// LLVM's handler, which drivers install, would swallow a signal that was only raised.
void crash() {
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(SIGSEGV);
}

// Where the test that runs this suite keeps notes between workers.
std::filesystem::path note(const char* name) {
  return std::filesystem::path(std::getenv("GPUASSAY_TEST_NOTES")) / name;
}

}  // namespace

GPUASSAY_CASE(crash, third, five()) {
  forgo_checks();
  std::fprintf(stderr, "noise from %s\n", text("index").c_str());
  if (number("index") == 3) crash();
}

GPUASSAY_CASE(quit, third, five()) {
  forgo_checks();
  if (number("index") == 3) std::exit(0);
}

GPUASSAY_CASE(hang, third, five()) {
  forgo_checks();
  if (number("index") != 3) return;
  const pid_t child = fork();
  if (child != 0) std::ofstream(note("pids")) << getpid() << ' ' << child << '\n';
  pause();
}

GPUASSAY_CASE(hangs, all, five()) {
  pause();
}

GPUASSAY_CASE(at_exit, third, five()) {
  forgo_checks();
  if (number("index") == 3) std::atexit([] { std::abort(); });
}

GPUASSAY_CASE(at_exits, even, five()) {
  forgo_checks();
  if (number("index") % 2 == 0) std::atexit([] { std::abort(); });
}

GPUASSAY_CASE(victim, fifth_of_second, five()) {
  static bool damaged = false;
  damaged = damaged || number("index") == 2;
  EXPECT_FALSE(damaged && number("index") == 5);
}

GPUASSAY_CASE(flaky, first_time, Grid()) {
  const bool ran_before = std::filesystem::exists(note("ran"));
  std::ofstream(note("ran")).flush();
  EXPECT_TRUE(ran_before);
}

GPUASSAY_CASE(wrong, from_777, Grid().quick({sizes({10, 5000, 100000})})) {
  const HostArray host = inputs().integers(int32, {size()}, 0, 9);
  const Array array = upload(host);
  array.slice({776, 779}).fill(-1);
  expect_equal(array, host);
}

GPUASSAY_CASE(unrelated, one, Grid()) {
  expect_equal(HostArray::of(int32, {1}), HostArray::of(int32, {2}));
}

GPUASSAY_CASE(unrelated, other, Grid()) {
  expect_equal(HostArray::of(int32, {3}), HostArray::of(int32, {4}));
}

GPUASSAY_CASE(strict, passes_on_one_driver, Grid()) {
  EXPECT_EQ(info().driver_name, "oclgrind");
}

GPUASSAY_CASE(source, does_not_build, Grid()) {
  kernel("GA_KERNEL void f() { misspelt; }", "f");
}

GPUASSAY_CASE(
    many, alike,
    Grid().quick({{"a", {0, 1, 2, 3, 4, 5, 6}}, {"b", {0, 1, 2, 3, 4, 5, 6}}, {"c", {0, 1, 2, 3, 4, 5, 6}}})) {
  throw std::runtime_error("cannot read buffer " + text("a") + " of \"array " + text("b") + "\"");
}

GPUASSAY_CASE(memory, leaked, Grid()) {
  forgo_checks();
  static const Buffer kept = context().buffer(1234);
}

GPUASSAY_CASE(memory, beyond_its_need, Grid().needs(KiB)) {
  context().buffer(2 * KiB);
}

GPUASSAY_CASE(memory, overrun, Grid()) {
  const Output out = output(int32, {4});
  kernel("GA_KERNEL void f(GA_GLOBAL int* out) { out[ga_global_id(0)] = 0; }", "f")(5, out);
  expect_equal(out, HostArray(int32, {4}));
}

GPUASSAY_CASE(memory, unwritten, Grid()) {
  expect_equal(output(int32, {4}), HostArray(int32, {4}));
}

GPUASSAY_CASE(simulator, third_reads_too_far, five()) {
  forgo_checks();
  const Array items = upload(HostArray(int32, {4}));
  kernel("GA_KERNEL void f(GA_GLOBAL int* items, int i) { items[0] = items[i]; }", "f")(1, items,
                                                                                        number("index") == 3 ? 4 : 1);
}

GPUASSAY_CASE(simulator, race, Grid()) {
  forgo_checks();
  kernel("GA_KERNEL void f(GA_GLOBAL int* item) { *item = ga_global_id(0); }", "f")(4, context().empty(int32, {1}));
}

GPUASSAY_CASE(skipped, unsupported, on_chosen_api()) {
  require(false, "a warp drive");
}

GPUASSAY_CASE(thrown, number, Grid()) {
  throw 7;
}

GPUASSAY_CASE(text, hostile, Grid()) {
  const std::string text =
      "</script><img src=x onerror=alert(1)>]]>&\"' \xFF\xC0\x80 \x1b[31m\x01 \xEF\xBF\xBF caf\xC3\xA9";
  std::fputs(text.c_str(), stderr);
  throw std::runtime_error(text);
}

}  // namespace gpuassay
