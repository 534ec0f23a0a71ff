#include "support/interruption.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace gpuassay::support {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

void catch_interruptions() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup a hang-up is already ignored, and should stay so.
    if (std::signal(number, [](int) { interrupted = true; }) == SIG_IGN && number == SIGHUP)
      std::signal(number, SIG_IGN);
  }
  // A handler, since workers would inherit an ignored signal.
  std::signal(SIGPIPE, [](int) {});
  std::signal(SIGCHLD, SIG_DFL);
}

bool is_interrupted() {
  return interrupted;
}

}  // namespace gpuassay::support
