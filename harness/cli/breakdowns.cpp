#include "cli/breakdowns.hpp"

#include "cli/follow_up.hpp"
#include "protocol/text.hpp"

namespace gpuassay::cli {

void Breakdowns::add_to(reports::Report& report, const supervisor::Inventory& inventory, const CheckOptions& options,
                        const std::vector<diagnosis::Defect>& defects) {
  // Someone who named a device that is present is not asking about other drivers.
  if (!options.selection.devices.empty() && !inventory.targets.empty()) return;
  for (const supervisor::Search& search : inventory.searches) {
    if (!search.breakdown) continue;
    // The driver has not said its name, so known defects call it by its .icd file's.
    targets_.push_back({{.id = search.id, .driver_name = search.id.substr(search.id.find(':') + 1)}, "", {}});
    supervisor::Outcome& outcome = report.outcomes.emplace_back();
    outcome = {{&suite_, &targets_.back(), &info_}, *search.breakdown};
    apply_defects(defects, outcome);
    if (!is_failure(outcome.result.status)) continue;
    report.findings.push_back(
        {.cause = search.place + ": " + protocol::first_line(search.breakdown->message, diagnosis::cause_bytes),
         .blame = diagnosis::Blame::driver,
         .evidence = {"no other driver was loaded, and it was only asked for its devices"},
         .advice = search.problems.back().advice,
         .rerun = rerun_command(options, report.settings, outcome),
         .failures = {&outcome}});
  }
}

}  // namespace gpuassay::cli
