#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <sstream>

#include "gpuassay/byte_size.hpp"
#include "reports/matrix.hpp"
#include "reports/report.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

namespace gpuassay::reports {
namespace {

using protocol::Status;
using record::Result;
using record::Run;
using support::Cell;
using support::Row;
using support::Tone;

constexpr std::size_t findings_shown = 10;
constexpr std::size_t notes_shown = 3;
constexpr std::size_t log_lines = 8;
constexpr std::size_t kernel_lines = 24;
constexpr std::size_t line_bytes = 240;

/// How many results have each status.
class Counts {
 public:
  void add(Status status) { ++counts_.at(static_cast<std::size_t>(status)); }
  std::size_t of(Status status) const { return counts_.at(static_cast<std::size_t>(status)); }

  Cell cell() const {
    std::vector<std::string> parts;
    Tone tone = of(Status::pass) > 0 ? Tone::good : Tone::plain;
    for (std::size_t index = 0; index < counts_.size(); ++index) {
      const auto status = static_cast<Status>(index);
      if (of(status) == 0) continue;
      parts.push_back(fmt::format("{} {}", of(status), to_string(status)));
      if (status == Status::no_room || status == Status::fixed) tone = std::max(tone, Tone::notable);
      if (is_failure(status) || status == Status::not_run) tone = Tone::bad;
    }
    return {fmt::format("{}", fmt::join(parts, ", ")), tone};
  }

 private:
  std::array<std::size_t, protocol::status_count> counts_{};
};

std::string format_heading(const Run& run, bool colour) {
  std::vector<Row> devices;
  devices.reserve(run.devices.size());
  for (const protocol::DeviceRecord& device : run.devices) {
    devices.push_back({{device.id, Tone::heading},
                       {device.name},
                       {device.driver + (device.own_compiler().empty() ? "" : ", " + device.own_compiler())}});
  }
  return fmt::format("gpuassay {}, {} tier, seed {}{}\n{}", run.version, run.tier, run.seed,
                     run.memory_budget ? ", budget " + format_bytes(*run.memory_budget) : "",
                     format_table(devices, colour));
}

std::string format_results(const Run& run, bool colour) {
  Matrix<Counts> matrix;
  for (const Result& result : run.results) {
    matrix.at(protocol::group_of(result.name), place_of(result)).add(result.status);
  }
  return matrix.format("Results", colour, [](const Counts& counts) { return counts.cell(); });
}

std::string format_memory(const Run& run, bool colour) {
  Matrix<std::string> matrix;
  for (const record::Headroom& headroom : run.headroom) {
    matrix.at(headroom.name, place_of(headroom)) =
        fmt::format("{} of {} reported (up to {})", format_bytes(headroom.usable_bytes),
                    format_bytes(headroom.reported_bytes), headroom.limited_by);
  }
  std::map<std::string, const Result*> largest;
  for (const Result& result : run.results) {
    if (result.exclusive || result.peak_bytes == 0) continue;
    const Result*& most = largest[place_of(result)];
    if (most == nullptr || result.peak_bytes > most->peak_bytes) most = &result;
  }
  for (const auto& [place, result] : largest) {
    matrix.at("largest peak of a case", place) =
        fmt::format("{} in {}", format_bytes(result->peak_bytes), result->topic);
  }
  return matrix.format("Memory", colour, [](const std::string& text) { return Cell{text}; });
}

// The first few results that are no failure, but that a reader should know the reason for.
template <class Holds>
std::string format_notes(const Run& run, std::string_view label, bool colour, Holds holds) {
  std::string text;
  std::size_t count = 0;
  for (const Result& result : run.results) {
    if (!holds(result) || ++count > notes_shown) continue;
    text += fmt::format("{} {} on {}: {}\n", paint(std::string(label), Tone::notable, colour), result.name,
                        place_of(result),
                        support::first_line(result.note.empty() ? result.message : result.note, line_bytes));
  }
  if (count > notes_shown) text += fmt::format("and {} more\n", count - notes_shown);
  return text.empty() ? "" : "\n" + text;
}

std::string format_limits(const Run& run, bool colour) {
  std::string text;
  for (const record::ListedDefect& defect : run.wrong_results) {
    if (!defect.seen) continue;
    text += fmt::format("  {}: {}{}\n", place_of(defect), support::first_line(defect.reason, line_bytes),
                        defect.fixed_in.empty() ? "" : " (fixed in " + defect.fixed_in + ")");
  }
  if (!text.empty()) text = "\n" + paint("Listed defects that gave wrong results", Tone::notable, colour) + "\n" + text;
  std::vector<std::string> unchecked;
  if (run.left_out > 0)
    unchecked.push_back(support::counted(run.left_out, "case") + " that --tier, --filter or --shard left out");
  if (const auto count = std::ranges::count(run.wrong_results, false, &record::ListedDefect::seen); count > 0)
    unchecked.push_back(support::counted(count, "listed defect") + " with wrong results");
  return unchecked.empty() ? text : text + fmt::format("\nNot checked: {}\n", fmt::join(unchecked, ", and "));
}

// The first lines of a text under a label, or nothing if it is empty.
std::string format_field(std::string_view label, const std::string& text, std::size_t most_lines) {
  std::string shown;
  std::istringstream lines(text);
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || ++count > most_lines) continue;
    shown += fmt::format("\n  {:<10}{}", count == 1 ? label : "", support::shortened(line, line_bytes));
  }
  return count > most_lines ? shown + fmt::format("\n  {:<10}and {} more lines", "", count - most_lines) : shown;
}

bool is_of_arrays(const Result& lead, const record::Finding& finding) {
  return lead.layer == Layer::binding || finding.reproducer.ends_with(".py");
}

// What a reduction left of a generated program, or of a binding's operands.
std::string format_smallest(const Result& lead, const record::Finding& finding) {
  if (is_of_arrays(lead, finding)) return format_field("smallest:", finding.source, kernel_lines);
  if (lead.shape.empty()) return "";
  return format_field(lead.layer == Layer::driver ? "calls:" : "kernel:", finding.source, kernel_lines);
}

std::string format_finding(const Run& run, std::size_t number, bool colour,
                           const std::optional<std::string>& folder = {}) {
  const record::Finding& finding = run.findings[number - 1];
  std::set<std::string> places;
  for (const std::size_t index : finding.results) {
    places.insert(place_of(run.results[index]));
  }
  std::string text = fmt::format("\n{} {}\n  blame:    {}",
                                 paint(fmt::format("Finding {}{}:", number, finding.is_warning ? ", a warning" : ""),
                                       finding.is_warning ? Tone::notable : Tone::bad, colour),
                                 finding.cause, paint(std::string(to_string(finding.blame)), Tone::heading, colour));
  const bool is_diagnosis = !run.command.empty();
  if (!is_diagnosis) {
    text += fmt::format(" ({} on {})", support::counted(finding.results.size(), "case"), fmt::join(places, ", "));
  } else if (finding.blame == record::Blame::driver) {
    text += fmt::format(" ({})", finding.culprit.empty() ? run.device(finding.devices.at(0)).driver : finding.culprit);
  }
  text += format_field("rule:", finding.rule, 1) + format_field("call:", finding.call, 1);
  for (const std::string& line : finding.evidence) {
    text += (&line == finding.evidence.data() ? "\n  evidence: " : "\n            ") +
            support::first_line(line, line_bytes);
  }
  text += format_field("like:", finding.like, 1) + format_field("log:", finding.build_log, log_lines);
  // An exception has its message in the cause, but a crash has nothing else to say where it was.
  if (finding.traceback.starts_with("Fatal")) text += format_field("python:", finding.traceback, log_lines);
  text += format_smallest(run.results[finding.results.front()], finding);
  const char* form = finding.reproducer.ends_with(".py") ? "\n  script:   " : "\n  in C:     ";
  if (!finding.reproducer.empty() && folder) {
    text += form + support::printable_name((std::filesystem::path(*folder) / finding.reproducer).string());
  } else if (!finding.reproducer.empty()) {
    text += form + finding.reproducer + ", in the folder that --out DIR writes";
  } else if (!finding.source.empty() && !is_diagnosis && !is_of_arrays(run.results[finding.results.front()], finding)) {
    text += "\n  source:   in the report that --out DIR writes";
  }
  return text + "\n  advice:   " + finding.advice + (is_diagnosis ? "" : "\n  rerun:    " + finding.rerun) + "\n";
}

std::string format_repeats(const Run& run) {
  if (run.repeated_cases == 0) return "";
  const auto rate = [&](std::size_t count) {
    const double each_second = static_cast<double>(count) / run.repeat_seconds;
    return fmt::format("{:.{}f} a second", each_second, each_second < 10 ? 1 : 0);
  };
  std::string generated;
  const bool has_arrays = std::ranges::count(run.results, Layer::binding, &Result::layer) > 0;
  if (run.new_programs > 0)
    generated += fmt::format("{} generated {}, {}, ", run.new_programs, has_arrays ? "programs" : "kernels",
                             rate(run.new_programs));
  if (run.new_sequences > 0)
    generated += fmt::format("{} generated sequences of {} calls, {}, ", run.new_sequences, run.driver_calls,
                             rate(run.driver_calls));
  const std::size_t others = run.repeated_cases - run.new_programs - run.new_sequences;
  std::string text = fmt::format(
      "\nRepeated for {:.0f} s: {}\n", run.repeat_seconds,
      generated.empty() ? support::counted(others, "case") : fmt::format("{}and {} other cases", generated, others));
  for (const std::string& note : run.notes) {
    text += note + "\n";
  }
  return text;
}

std::string format_verdict(const Run& run, bool colour) {
  Counts counts;
  for (const Result& result : run.results) {
    counts.add(result.status);
  }
  constexpr std::array<std::pair<const char*, Tone>, 5> verdicts{{{"PASSED", Tone::good},
                                                                  {"FAILED", Tone::bad},
                                                                  {"INCOMPLETE", Tone::bad},
                                                                  {"NOTHING WAS CHECKED", Tone::notable},
                                                                  {"ONLY KNOWN DEFECTS", Tone::notable}}};
  const auto& [word, tone] = verdicts.at(static_cast<std::size_t>(verdict_of(run)));
  const std::string tally = run.results.empty() ? "no results" : counts.cell().text;
  std::string line = fmt::format("{}: {} in {:.0f} s", paint(word, tone, colour), tally, run.seconds);
  for (const std::string& caveat : caveats_of(run)) {
    line += "; " + caveat;
  }
  return "\n" + line + "\n";
}

}  // namespace

std::string format_summary(const Run& run, bool colour) {
  std::string text = format_heading(run, colour) + format_results(run, colour) + format_memory(run, colour) +
                     format_speeds(run, colour);
  for (const Status status : {Status::no_room, Status::fixed, Status::not_run}) {
    text += format_notes(run, to_string(status), colour, [&](const Result& one) { return one.status == status; });
  }
  // In a user's own case the reason may be a mistake, such as a feature's name that is misspelt.
  text += format_notes(run, to_string(Status::unsupported), colour,
                       [](const Result& one) { return one.is_users && one.status == Status::unsupported; });
  text += format_notes(run, "note", colour, [](const Result& one) { return !one.note.empty(); }) +
          format_limits(run, colour);
  for (std::size_t index = 0; index < std::min(run.findings.size(), findings_shown); ++index) {
    text += format_finding(run, index + 1, colour);
  }
  if (run.findings.size() > findings_shown) {
    text +=
        fmt::format("\nThere are {} more findings; --out DIR writes them all.\n", run.findings.size() - findings_shown);
  }
  return text + format_repeats(run) + format_verdict(run, colour);
}

std::string format_diagnosis(const Run& run, bool colour, const std::optional<std::string>& folder) {
  std::string text;
  for (const std::string& note : run.notes) {
    text += (text.empty() ? "\ngpuassay diagnose: " : "  ") + note + "\n";
  }
  for (std::size_t index = 0; index < run.findings.size(); ++index) {
    text += format_finding(run, index + 1, colour, folder);
  }
  if (folder) text += "\nReports are in " + support::printable_name(*folder);
  std::string verdict = paint("NOTHING WAS FOUND", caveats_of(run).empty() ? Tone::good : Tone::notable, colour);
  if (!run.findings.empty()) {
    verdict = paint("FAILED", Tone::bad, colour) + ": " + support::counted(run.findings.size(), "finding");
  } else if (!run.complete || run.results.empty()) {
    verdict =
        run.complete ? paint("NOTHING WAS CHECKED", Tone::notable, colour) : paint("INCOMPLETE", Tone::bad, colour);
  }
  text += fmt::format("\n{} in {:.0f} s", verdict, run.seconds);
  for (const std::string& caveat : run.findings.empty() ? caveats_of(run) : std::vector<std::string>()) {
    text += "; " + caveat;
  }
  return text + "\n";
}

}  // namespace gpuassay::reports
