#include "history/commands.hpp"
#include "history/program_names.hpp"
#include "history/repeats.hpp"
#include "support/errors.hpp"
#include "support/terminal.hpp"

namespace gpuassay::history {

int print_comparison(const Comparison& comparison, bool markdown) {
  support::print(markdown ? format_markdown(comparison) : format_text(comparison, support::wants_colour()));
  const Conclusion conclusion = comparison.conclusion();
  if (conclusion == Conclusion::inconclusive) return inconclusive;
  return conclusion == Conclusion::no_regression ? support::all_is_well : support::something_failed;
}

int compare(const CompareOptions& options) {
  LoadedRun before = read_repeats(options.before);
  LoadedRun after = read_repeats(options.after);
  shorten_program_names(before, after);
  return print_comparison(compare_runs(before, after, options.settings), options.markdown);
}

}  // namespace gpuassay::history
