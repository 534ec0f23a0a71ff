#pragma once

// Between the command and a worker that replays launches. The command sends a line with `build`, `inspect`, `run` or
// `repeat`, and the name of a launch's file. The worker writes its reply beside that file, and sends an empty line.

#include <filesystem>
#include <set>

#include "launch/signature.hpp"

namespace gpuassay::recording {

/// The worker's first argument. Its second is the device's id, and its third the folder of the files.
inline constexpr const char* replay_flag = "--replay";

/// Among a reply's features, if the compiler can be told to round divisions and square roots correctly.
inline constexpr const char* exact_division = "exact division";

struct Reply {
  /// A worker sends only the first three.
  enum class Ending : std::uint8_t { done, unsupported, failed, crashed, hung };

  Ending ending = Ending::done;
  std::string call = {};  ///< That failed, or was running.
  std::string message = {};
  double seconds = 0;  ///< Without the build.
  std::uint64_t runs = 0;
  std::uint64_t odd_runs = 0;  ///< Those that did not give the most common result.
  std::vector<launch::Parameter> parameters = {};
  std::set<std::string> features = {};  ///< Of the device's compiler.

  void save(const std::filesystem::path& launch) const;
  static Reply load(const std::filesystem::path& launch);
};

/// The file for what a launch leaves.
inline std::filesystem::path outputs_of(std::filesystem::path launch) {
  return launch.replace_extension("outputs");
}

}  // namespace gpuassay::recording
