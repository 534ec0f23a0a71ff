// A suite that does what a test's environment tells it to.

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "gpuassay/case.hpp"

namespace gpuassay {
namespace {

bool is(const char* variable, const std::string& value) {
  const char* setting = std::getenv(variable);
  return setting != nullptr && setting == value;
}

}  // namespace

GPUASSAY_CASE(scripted, obeys, Grid().quick({{"index", {1, 2, 3, 4}}})) {
  EXPECT_FALSE(is("GPUASSAY_TEST_FAIL", text("index")));
  const char* node = std::getenv("SLURMD_NODENAME");
  if (is("GPUASSAY_TEST_HANG", "all") || (node != nullptr && is("GPUASSAY_TEST_HANG", node))) {
    std::ofstream("hanging") << getpid();
    std::this_thread::sleep_for(std::chrono::minutes(5));
  }
}

}  // namespace gpuassay
