#include "diagnosis/compiled_arrays.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnosis/similarity.hpp"
#include "record/json_value.hpp"
#include "supervisor/surroundings.hpp"
#include "support/interruption.hpp"
#include "support/memory_file.hpp"
#include "support/patterns.hpp"

namespace gpuassay::diagnosis {
namespace {

namespace fs = std::filesystem;
using record::Blame;
using supervisor::Outcome;

// A library may take a minute over its first compilation, and the experiments stop by themselves after 100 s.
constexpr double most_seconds = 240;

std::optional<record::Run> diagnose_script(const Outcome& failure, const fs::path& out) {
  const fs::path script =
      absolute(failure.reduced.folder->path()) / fs::path(failure.reduced.smallest.reproducer).filename();
  const support::MemoryFile input = support::MemoryFile::create();
  const support::MemoryFile output = support::MemoryFile::create();
  support::Process process(
      {fs::read_symlink("/proc/self/exe"), "diagnose", "--out", out, "--", failure.task.suite->command.front(), script},
      {.group = support::Start::Group::own,
       .descriptors = {input.descriptor(), output.descriptor(), output.descriptor()},
       .environment = supervisor::with_cache(failure.task.target->environment)});
  const bool has_ended = process.wait(most_seconds, support::is_interrupted).has_value();
  const std::optional<std::string> report = support::read_file(out / "report.json");
  if (!has_ended || !report) return std::nullopt;
  return record::read_json(record::JsonValue::parse(*report));
}

// What the driver's makers need goes into a folder beside the script.
void blame_driver(const record::Finding& found, const fs::path& out, record::Finding& finding) {
  finding.blame = Blame::driver;
  finding.culprit = found.culprit;
  finding.like = found.like;
  finding.advice = found.advice;
  finding.evidence.push_back(fmt::format("`diagnose` on the script blames {}: {}",
                                         found.culprit.empty() ? "the driver" : found.culprit, found.cause));
  std::ranges::copy(found.evidence, std::back_inserter(finding.evidence));
  if (found.reproducer.empty()) return;
  const fs::path folder = fs::path(finding.reproducer).replace_extension();
  for (const fs::directory_entry& entry : fs::directory_iterator(out / fs::path(found.reproducer).parent_path())) {
    const fs::path& file = entry.path();
    if (const auto contents = support::read_file(file)) finding.reproducer_files[folder / file.filename()] = *contents;
  }
  finding.evidence.push_back("without the library, in C: " + (folder / fs::path(found.reproducer).filename()).string());
}

// What else is not ruled out, such as an overrun inside a pool, would be the library's fault too.
bool leaves_driver_open(const std::string& note) {
  const bool is_of_result =
      support::mentions(note, "a fault of the compiler") || support::mentions(note, "a wrong result");
  return note.starts_with("not recorded") || note.starts_with("not judged") ||
         (note.starts_with("not ruled out") && is_of_result);
}

void weigh(const record::Run& run, const fs::path& out, record::Finding& finding) {
  const auto blaming = [&](Blame blame) { return std::ranges::find(run.findings, blame, &record::Finding::blame); };
  if (const auto found = blaming(Blame::driver); found != run.findings.end()) return blame_driver(*found, out, finding);
  if (const auto found = blaming(Blame::program); found != run.findings.end()) {
    finding.blame = Blame::binding;
    return finding.evidence.push_back("`diagnose` on the script finds the library's kernel at fault: " + found->cause);
  }
  if (run.complete && std::ranges::none_of(run.notes, leaves_driver_open)) finding.blame = Blame::binding;
  finding.evidence.emplace_back("`diagnose` on the script finds no fault of the driver");
  std::ranges::copy(run.notes, std::back_inserter(finding.evidence));
}

}  // namespace

bool is_compiled_wrongly(const Outcome& failure, const record::Finding& finding) {
  const std::set<std::string> words = words_of(failure.result.shape);
  return is_array_program(failure.task) && (words.contains("compiled") || words.contains("at-once")) &&
         failure.result.symptom == protocol::Symptom::wrong_data && !failure.task.target->is_brought &&
         finding.blame == Blame::binding && !finding.reproducer.empty();
}

void question_compilers(const Outcome& failure, bool has_time, record::Finding& finding) {
  finding.blame = Blame::unknown;
  try {
    const ScratchFolder folder;
    const fs::path out = absolute(folder.path()) / "out";
    if (const auto run = has_time ? diagnose_script(failure, out) : std::nullopt) weigh(*run, out, finding);
  } catch (const std::runtime_error& error) {
    finding.evidence.push_back(std::string("`diagnose` could not be tried on the script: ") + error.what());
  }
  if (finding.blame == Blame::unknown)
    finding.advice = "run the script under `gpuassay diagnose`, which tells the library's compiler from the driver's";
}

}  // namespace gpuassay::diagnosis
