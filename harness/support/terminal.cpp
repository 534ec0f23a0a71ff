#include "support/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "support/host.hpp"

namespace gpuassay::support {
namespace {

constexpr std::size_t usual_columns = 80;

bool is_capable_terminal(int descriptor) {
  return isatty(descriptor) != 0 && variable("TERM") != "dumb";
}

}  // namespace

bool wants_colour(int descriptor) {
  return is_capable_terminal(descriptor) && variable("NO_COLOR").empty();
}

void print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

Progress::Progress() {
  if (!is_capable_terminal(STDERR_FILENO)) return;
  winsize size{};
  columns_ = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : usual_columns;
}

void Progress::show(const std::string& text) const noexcept {
  if (columns_ == 0) return;
  std::fprintf(stderr, "\r%.*s\x1b[K", static_cast<int>(std::min({text.size(), text.find('\n'), columns_ - 1})),
               text.c_str());
}

}  // namespace gpuassay::support
