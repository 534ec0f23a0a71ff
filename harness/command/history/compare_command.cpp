#include "history/commands.hpp"
#include "history/repeats.hpp"
#include "support/errors.hpp"
#include "support/terminal.hpp"

namespace gpuassay::history {

int compare(const CompareOptions& options) {
  const LoadedRun before = read_repeats(options.before);
  const LoadedRun after = read_repeats(options.after);
  const Comparison comparison = compare_runs(before, after, options.settings);
  support::print(options.markdown ? format_markdown(comparison) : format_text(comparison, support::wants_colour()));
  return comparison.has_regression() || comparison.is_incomplete ? support::something_failed : support::all_is_well;
}

}  // namespace gpuassay::history
