// Building: what is printed, and how the disk cache behaves.

#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "test_device.hpp"

namespace gpuassay {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

using Building = OnDevice;

std::string numbered_source(unsigned number) {
  return "GA_KERNEL void f(GA_GLOBAL uint* out) { *out = " + std::to_string(number) + "u; }";
}

std::uintmax_t bytes_in(const fs::path& folder) {
  std::uintmax_t total = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    total += entry.file_size();
  }
  return total;
}

TEST_F(Building, IsQuietAndKeepsItsLog) {
  const Context context = cached_context();
  testing::internal::CaptureStderr();
  // A new program each time, so that the driver's own cache cannot answer.
  const Program program = context.program("#warning heed this\n" + numbered_source(std::random_device()()));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(program.log(), HasSubstr("heed this"));
}

TEST_F(Building, AQuietBuildLeavesLaterOnesStrict) {
  if (device().info().api != "opencl") GTEST_SKIP() << "-Werror is OpenCL's";
  const Context context = cached_context();
  const std::string source = "#warning heed this\n" + numbered_source(std::random_device()());
  context.program(source);
  EXPECT_THAT(message_of<BuildError>([&] { context.program(source, {.flags = {"-Werror"}}); }), HasSubstr("heed this"));
}

TEST_F(Building, CountsLinesFromTheUsersSource) {
  EXPECT_THAT(message_of<BuildError>([&] { cached_context().program("\n\nnonsense"); }),
              HasSubstr(device().info().api == "cuda" ? "program(3)" : ":3:"));
}

TEST_F(Building, RefusesWhatIsNotSource) {
  const Context context = cached_context();
  EXPECT_THAT(message_of<ArgumentError>([&] { context.program(std::string_view("k\0e\0", 4)); }), HasSubstr("UTF-16"));
  EXPECT_THAT(message_of<ArgumentError>([&] { context.program("", {.include_dirs = {"/no/such"}}); }),
              HasSubstr("/no/such"));
}

TEST_F(Building, CacheDropsTheLeastRecentlyUsedAndNothingElse) {
  cached_context().program(numbered_source(0));
  const std::uintmax_t limit = bytes_in(folder) * 5 / 2;
  std::ofstream(folder / "notes.txt").flush();
  const Context context = cached_context(limit);
  context.program(numbered_source(1));
  EXPECT_TRUE(context.program(numbered_source(0)).from_cache());
  context.program(numbered_source(2));
  EXPECT_LE(bytes_in(folder), limit);
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
  EXPECT_TRUE(context.program(numbered_source(0)).from_cache());
  EXPECT_FALSE(context.program(numbered_source(1)).from_cache());
}

TEST_F(Building, CacheIsOptional) {
  Context(device(), {.cache = {.enabled = false, .directory = folder}}).program(numbered_source(0));
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_F(Building, IncludeNamedByAMacroIsNeverCached) {
  std::ofstream(folder / "empty.h").flush();
  const std::string source = "#define HEADER \"empty.h\"\n#include HEADER\n" + numbered_source(0);
  const Context context = cached_context();
  context.program(source, {.include_dirs = {folder}});
  EXPECT_FALSE(context.program(source, {.include_dirs = {folder}}).from_cache());
}

TEST_F(Building, AFlagThatNamesTheTimeIsNeverCached) {
  const Context context = cached_context();
  context.program(numbered_source(0), {.flags = {"-DSTAMP=__TIME__"}});
  EXPECT_FALSE(context.program(numbered_source(0), {.flags = {"-DSTAMP=__TIME__"}}).from_cache());
}

}  // namespace
}  // namespace gpuassay
