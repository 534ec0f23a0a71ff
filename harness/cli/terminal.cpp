#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "diagnosis/doctor.hpp"

namespace gpuassay::cli {
namespace {

constexpr std::size_t usual_columns = 80;

bool is_capable_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return is_capable_terminal(STDOUT_FILENO) && (refusal == nullptr || *refusal == '\0');
}

void print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

std::string format_problems(const supervisor::Inventory& inventory) {
  std::string text;
  for (const protocol::Problem& problem : diagnosis::find_problems(inventory)) {
    text += "- " + problem.cause + "\n  advice: " + problem.advice + "\n";
  }
  return text;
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

}  // namespace gpuassay::cli
