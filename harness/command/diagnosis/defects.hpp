#pragma once

// Files of known defects. docs/known-defects.md describes the format.

#include <filesystem>
#include <string>
#include <vector>

#include "diagnosis/clauses.hpp"
#include "diagnosis/experiments.hpp"
#include "diagnosis/version_range.hpp"

namespace gpuassay::diagnosis {

inline constexpr std::int64_t defects_format = 2;

/// Where a defect is. Empty text matches anything.
struct Stack {
  std::string driver = {};
  std::string binding = {};
  std::string device = {};
  std::string architecture = {};
  VersionRange versions = {};  ///< The driver's, or the binding's if no driver is named.
  VersionRange compiler = {};
  VersionRange assembler = {};  ///< What assembles PTX.
  VersionRange fixed = {};      ///< The version that fixed it, and all after it. That of `deciding`.

  /// The assembler's or the compiler's range if there is one, or else `versions`.
  const VersionRange& deciding() const {
    return !assembler.text().empty() ? assembler : !compiler.text().empty() ? compiler : versions;
  }

  /// The lowest of `fixed`, or nothing.
  std::string fixed_version() const { return fixed.text().empty() ? "" : fixed.text().substr(2); }
};

/// Shell patterns, of which one must match. With none, anything does.
using Patterns = std::vector<std::string>;

struct Defect {
  std::vector<Stack> stacks = {};
  Patterns cases = {};
  Patterns shapes = {};                   ///< Of the generated programs that show it too.
  std::vector<std::string> avoided = {};  ///< The words of each move that a generated sequence is to leave out.

  // How it fails. Each holds of the symptoms that have such a thing.
  std::vector<protocol::Symptom> symptoms = {};  ///< With none, any.
  std::vector<Clause> wrong = {};                ///< With none, any wrong elements.
  Patterns calls = {};
  Patterns statuses = {};
  Patterns signals = {};
  Patterns exceptions = {};
  Patterns messages = {};
  std::vector<Experiment> right_with = {};
  bool is_occasional = false;  ///< A pass does not show that it is fixed.

  std::string rule = {};  ///< What it breaks, for the reader.
  std::string reason = {};

  std::size_t line = 0;   ///< Where it starts in its file.
  std::string text = {};  ///< The entry alone, as TOML.
};

/// The text of a file. Throws UsageError.
std::string read_defects_text(const std::filesystem::path& file);

/// A mistake is a UsageError that names `file` and the line.
std::vector<Defect> parse_defects(const std::string& text, const std::filesystem::path& file);

inline std::vector<Defect> read_defects(const std::filesystem::path& file) {
  return parse_defects(read_defects_text(file), file);
}

/// An entry with one stack, as TOML.
std::string format_defect(const Defect& defect);

}  // namespace gpuassay::diagnosis
