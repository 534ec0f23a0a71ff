#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "history/commands.hpp"
#include "history/repeats.hpp"

namespace gpuassay::history {

int compare(const CompareOptions& options) {
  const Run before = read_repeats(options.before);
  const Run after = read_repeats(options.after);
  const Comparison comparison = compare_runs(before, after, options.settings);
  cli::print(options.markdown ? format_markdown(comparison) : format_text(comparison, cli::wants_colour()));
  return comparison.has_regression() || comparison.is_incomplete ? cli::something_failed : cli::all_is_well;
}

}  // namespace gpuassay::history
