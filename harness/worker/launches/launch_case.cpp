#include "launches/launch_case.hpp"

#include <limits>

#include "fixture/fences.hpp"
#include "fixture/trial.hpp"
#include "launch/file.hpp"
#include "launches/trials.hpp"
#include "support/files.hpp"

namespace gpuassay::launches {

void LaunchCase::body() {
  constexpr int digits = std::numeric_limits<launch::Real>::digits;
  require(digits == 64 || digits == 113, "a host whose long double can serve as the reference");
  require_compiler();
  // The harness's own count of checks is for arrays of the runtime's.
  forgo_checks();
  const TrialFolder folder{trial().session.plan().candidate};
  if (folder.path.empty()) return run();
  if (!exists(folder.launch())) return describe_target().save(folder.target());
  const launch::Launch launch = launch::read_launch(folder.launch());
  const launch::Outputs outputs = execute_whole(launch, false);
  support::write_file(folder.outputs(), outputs.pack());
  const std::string message = Judgement(launch, outputs).message();
  if (!message.empty()) throw Mismatch(message);
}

Target LaunchCase::describe_target() const {
  const protocol::Request& plan = trial().session.plan();
  return {driver().compiler(), info(), plan.unoptimised, plan.avoid};
}

launch::Outputs LaunchCase::execute_whole(const launch::Launch& launch, bool checks_arguments,
                                          const Repeater& repeat) const {
  const Target target = describe_target();
  const std::string missing = target.first_missing(launch.features);
  require(missing.empty(), missing);
  launch::Program program = launch.program;
  program.options = target.options_for(program.options, {});
  const raw::Object built = build_program(program);
  const auto parameters = checks_arguments ? driver().parameters(built, launch.kernel) : std::nullopt;
  if (parameters) require_fit(launch, *parameters);
  return execute(driver(), info(), built, launch, repeat);
}

void LaunchCase::require_right(const Judgement& judgement) {
  if (judgement.misses().empty()) return;
  if (!judgement.misses().strays.empty()) fences::note_overrun();
  MissTally tally;
  judgement.add_to(tally);
  throw WrongElements(judgement.message(), tally.misses());
}

}  // namespace gpuassay::launches
