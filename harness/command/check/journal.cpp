#include "check/journal.hpp"

#include "diagnosis/findings.hpp"
#include "support/text.hpp"

namespace gpuassay::check {
namespace {

using supervisor::Outcome;

// Workers wait while the reports are written, so beyond these seconds that may take only a share of the run.
constexpr double free_seconds = 2;
constexpr double share_of_run = 0.02;
constexpr double seconds_between_routine_writes = 10;

// Blame needs controls and repeats, which have not run. So there is one finding for each topic, and it accuses nobody.
void add_unexamined_findings(record::Run& run, const std::map<std::size_t, std::string>& reruns) {
  std::map<std::tuple<std::string, std::string, std::string>, record::Finding> findings;
  for (const auto& [index, rerun] : reruns) {
    const record::Result& result = run.results[index];
    record::Finding& finding = findings[{result.device, result.binding, result.topic}];
    finding.results.push_back(index);
    if (finding.results.size() > 1) continue;
    finding.cause = result.name + " fails: " + support::first_line(result.message, diagnosis::cause_bytes);
    finding.evidence = {"the run had not yet looked into its failures"};
    finding.advice = "run it again, to learn whose fault it is";
    finding.rerun = rerun;
  }
  for (auto& [topic, finding] : findings) {
    run.add(std::move(finding));
  }
}

}  // namespace

Journal::Journal(reports::ReportFolder& folder, record::Run run, const std::vector<supervisor::Task>& tasks,
                 RerunCommand rerun_command)
    : folder_(folder), run_(std::move(run)), rerun_command_(std::move(rerun_command)) {
  for (const supervisor::Task& task : tasks) {
    run_.bindings[task.suite->binding] = task.suite->version;
    replace({task, {.name = task.info->name, .message = "the run has not ended; see results.jsonl"}});
  }
  folder_.begin(run_);
}

void Journal::add(const Outcome& outcome) {
  replace(outcome);
  if (is_due()) flush();
  folder_.add(result_of(outcome));
}

void Journal::replace(const Outcome& outcome) {
  const Key key{outcome.task.target, outcome.task.suite, outcome.result.name};
  const auto [place, is_new] = places_.try_emplace(key, run_.results.size());
  const std::size_t index = place->second;
  if (is_new) run_.results.emplace_back();
  if (reruns_.contains(index)) return;
  run_.results[index] = result_of(outcome);
  if (!is_failure(outcome.result.status)) return;
  reruns_[index] = rerun_command_(outcome);
  has_unwritten_failure_ = true;
}

void Journal::flush() {
  const auto before = support::Clock::now();
  record::Run run = run_;
  run.seconds = support::seconds_since(start_);
  add_unexamined_findings(run, reruns_);
  folder_.update(run);
  has_unwritten_failure_ = false;
  written_ = support::Clock::now();
  seconds_writing_ += support::seconds_since(before);
}

bool Journal::is_due() const {
  const double allowed = share_of_run * support::seconds_since(start_);
  if (has_unwritten_failure_) return seconds_writing_ < allowed + free_seconds;
  return seconds_writing_ < allowed && support::seconds_since(written_) >= seconds_between_routine_writes;
}

}  // namespace gpuassay::check
