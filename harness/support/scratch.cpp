#include "gpuassay/scratch.hpp"

#include <cstdio>

#include "support/process.hpp"

namespace gpuassay {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() {
  std::string pattern = fs::temp_directory_path() / "gpuassay-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code error;
  fs::remove_all(path_, error);
}

void ScratchFolder::write(const fs::path& relative, const std::string& text) const {
  fs::create_directories((path_ / relative).parent_path());
  support::write_file(path_ / relative, text);
}

std::optional<int> run_forked(const std::function<int()>& action, double seconds) {
  const auto body = [&] {
    try {
      return action();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "in the forked child: %s\n", error.what());
      return 1;
    }
  };
  const std::optional<support::Exit> exit = support::Process(body, {}).wait(seconds);
  return exit ? std::optional(exit->shell_status()) : std::nullopt;
}

}  // namespace gpuassay
