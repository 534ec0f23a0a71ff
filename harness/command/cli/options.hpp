#pragma once

// What each command uses to declare itself.

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace gpuassay::cli {

/// The chosen command's work, which gives the exit status. It runs once the whole command line has been read.
using Action = std::function<int()>;

/// An option whose value one of our own parsers reads, so that its mistakes are explained in the same way.
template <class Value, class Parse>
void add_parsed(CLI::App& command, const std::string& flag, const char* form, const char* help, Value& value,
                Parse parse) {
  const auto read = [&value, flag, parse](const std::string& text) {
    try {
      value = parse(text);
    } catch (const support::UsageError& error) {
      throw support::UsageError(flag + ": " + error.what());
    }
  };
  command.add_option_function<std::string>(flag, read, help)->type_name(form)->take_last();
}

inline void add_repeatable(CLI::App& command, const char* flag, const char* form, const char* help,
                           std::vector<std::string>& values) {
  command.add_option(flag, values, std::string(help) + " (repeatable)")->type_name(form)->allow_extra_args(false);
}

inline auto count_from(std::uint64_t lowest, std::uint64_t highest) {
  return [=](const std::string& text) { return parse_count(text, lowest, highest); };
}

inline std::string parse_path(const std::string& text) {
  if (text.empty()) throw support::UsageError("the path is empty");
  return text;
}

inline void add_threshold(CLI::App& command, double& threshold) {
  add_parsed(command, "--threshold", "PERCENT", "The smallest change that matters (5%)", threshold, parse_threshold);
}

/// Declares check, bench, bisect, devices and doctor. `program` is how this command was called.
void add_check_commands(CLI::App& app, const std::string& program, Action& action);
/// Declares compare, history, dashboard and nightly.
void add_history_commands(CLI::App& app, Action& action);
/// Declares diagnose and record.
void add_diagnose_commands(CLI::App& app, const std::string& program, Action& action);
/// The words after a command's own options, as they were typed. CLI11 would split one such as "[1,2]", and drop a "--".
std::vector<std::string> users_command(const CLI::App& command);
/// Declares watch.
void add_watch_command(CLI::App& app, Action& action);

}  // namespace gpuassay::cli
