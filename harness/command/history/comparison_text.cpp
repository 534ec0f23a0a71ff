// A comparison for a terminal, and for a pull request.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "gpuassay/byte_size.hpp"
#include "history/comparison.hpp"
#include "history/figures.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

namespace gpuassay::history {
namespace {

using support::Row;
using support::Tone;

constexpr std::size_t longest_message = 100;
// GitHub takes 65,536 characters in a comment.
constexpr std::size_t markdown_bytes_per_section = 7000;

struct Section {
  std::string title;
  std::vector<std::string> headings;
  std::vector<Row> rows = {};
  bool is_folded = false;
};

Row row_of(const Label& label, const Row& figures) {
  Row row{{label.name}, {label.device}, {label.binding}};
  row.insert(row.end(), figures.begin(), figures.end());
  return row;
}

enum class Times : std::uint8_t { changed, doubtful, other, peers };

Times kind_of(const Judgement& judgement) {
  if (judgement.verdict == SpeedChange::slower || judgement.verdict == SpeedChange::faster) return Times::changed;
  return judgement.doubt == Doubt::none ? Times::other : Times::doubtful;
}

Section times_section(const Comparison& comparison, const std::string& title, Times kind) {
  const bool is_peers = kind == Times::peers;
  Section section{
      title,
      {"Measurement", "Device", "Binding", "Old", "New", "Change", "Noise", "Ratio", "Interval", "Pairs", "Verdict"}};
  section.is_folded = is_peers || kind == Times::other;
  for (const auto& [label, judgement] : is_peers ? comparison.peer_times : comparison.times) {
    if (!is_peers && kind_of(judgement) != kind) continue;
    const auto& [verdict, before, after, margin, doubt, ratio, pairs] = judgement;
    const bool shows_change = pairs == 0 && std::max(before, after) >= shortest_seconds;
    constexpr std::array tones{Tone::bad, Tone::good, Tone::notable, Tone::plain};
    section.rows.push_back(row_of(
        label, {{format_seconds(before)},
                {format_seconds(after)},
                {shows_change ? format_change(before, after) : ""},
                {margin > 0 ? fmt::format("{:.0f}%", 100 * margin) : ""},
                {ratio.value > 0 ? fmt::format("{:.3f}", ratio.value) : ""},
                {pairs > 0 ? format_bounds(ratio) : ""},
                {pairs > 0 ? std::to_string(pairs) : ""},
                {std::string(to_string(verdict)), is_peers ? Tone::plain : tones.at(static_cast<int>(verdict))}}));
  }
  return section;
}

Section cases_section(const std::string& title, const std::vector<CaseChange>& changes, Tone tone) {
  Section section{title, {"Case", "Device", "Binding", "Old", "New", "Message"}};
  for (const auto& [label, before, after, message] : changes) {
    section.rows.push_back(row_of(label, {{before}, {after, tone}, {support::first_line(message, longest_message)}}));
  }
  return section;
}

Section unpaired_section(const Comparison& comparison) {
  Section section{"Not compared", {"Measurement", "Device", "Binding", "Run"}, {}, true};
  for (const Label& label : comparison.only_old) {
    section.rows.push_back(row_of(label, {{"old"}}));
  }
  for (const Label& label : comparison.only_new) {
    section.rows.push_back(row_of(label, {{"new"}}));
  }
  for (const Label& label : comparison.by_other_method) {
    section.rows.push_back(row_of(label, {{"both, by different methods"}}));
  }
  return section;
}

void drop_empty_columns(Section& section) {
  for (std::size_t column = section.headings.size(); column-- > 0;) {
    const auto is_blank = [&](const Row& row) { return row[column].text.empty(); };
    if (!std::all_of(section.rows.begin(), section.rows.end(), is_blank)) continue;
    const auto offset = static_cast<std::ptrdiff_t>(column);
    section.headings.erase(section.headings.begin() + offset);
    for (Row& row : section.rows) {
      row.erase(row.begin() + offset);
    }
  }
}

std::vector<Section> sections_of(const Comparison& comparison) {
  Section environment{"Changes in the environment", {"What", "Old", "New"}};
  for (const auto& [what, before, after] : comparison.environment) {
    environment.rows.push_back({{what}, {or_none(before)}, {or_none(after)}});
  }
  Section peaks{"Peaks of memory that grew", {"Name", "Device", "Binding", "Old", "New", "Change"}};
  for (const auto& [label, before, after] : comparison.grown_peaks) {
    peaks.rows.push_back(
        row_of(label, {{format_bytes(before)}, {format_bytes(after)}, {format_change(before, after), Tone::bad}}));
  }
  std::vector sections{
      cases_section("Began to fail", comparison.began_failing, Tone::bad),
      times_section(comparison, "Times that changed", Times::changed),
      times_section(comparison, "Times that may be slower", Times::doubtful),
      peaks,
      cases_section("Failed in both runs", comparison.still_failing, Tone::notable),
      cases_section("Came to show a listed defect", comparison.became_known, Tone::notable),
      cases_section("Ceased to fail", comparison.ceased_failing, Tone::good),
      cases_section("Ceased to run", comparison.ceased_running, comparison.lost > 0 ? Tone::bad : Tone::notable),
      environment,
      times_section(comparison, "Other times", Times::other),
      times_section(comparison, "Peers' times, which do not count", Times::peers),
      unpaired_section(comparison)};
  std::erase_if(sections, [](const Section& section) { return section.rows.empty(); });
  std::for_each(sections.begin(), sections.end(), drop_empty_columns);
  return sections;
}

support::Cell headline(const Comparison& comparison) {
  constexpr std::array words{"Regression", "Incomplete", "Inconclusive", "No regression"};
  constexpr std::array tones{Tone::bad, Tone::bad, Tone::notable, Tone::good};
  const auto place = static_cast<std::size_t>(comparison.conclusion());
  return {words.at(place), tones.at(place)};
}

std::string reasons_for_doubt(const Comparison& comparison) {
  if (comparison.conclusion() != Conclusion::inconclusive) return "";
  std::string text;
  for (const auto& [doubt, count] : comparison.doubts()) {
    text += fmt::format("{} may be slower, but {}; ", support::counted(count, "time"), to_string(doubt));
  }
  return text;
}

std::string tally(const Comparison& comparison) {
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, const std::string& text) {
    if (count > 0) parts.push_back(text);
  };
  add(comparison.is_incomplete ? 1 : 0, "the new run ended early");
  add(comparison.began_failing.size(), support::counted(comparison.began_failing.size(), "case") + " began to fail");
  add(comparison.became_known.size(),
      support::counted(comparison.became_known.size(), "case") + " came to show a listed defect");
  add(comparison.ceased_failing.size(), support::counted(comparison.ceased_failing.size(), "case") + " ceased to fail");
  add(comparison.ceased_running.size(), support::counted(comparison.ceased_running.size(), "case") + " ceased to run");
  add(comparison.lost, fmt::format("{} of them lost coverage", comparison.lost));
  add(comparison.still_failing.size(),
      support::counted(comparison.still_failing.size(), "case") + " failed in both runs");
  add(comparison.grown_peaks.size(), support::counted(comparison.grown_peaks.size(), "peak") + " of memory grew");
  for (const SpeedChange verdict :
       {SpeedChange::slower, SpeedChange::faster, SpeedChange::undecided, SpeedChange::same}) {
    add(comparison.count(verdict), fmt::format("{} {}", comparison.count(verdict), to_string(verdict)));
  }
  if (parts.empty()) parts.emplace_back("no case changed");
  return fmt::format("{}{} (threshold {:g}%)", reasons_for_doubt(comparison), fmt::join(parts, ", "),
                     100 * comparison.threshold);
}

std::string caveat(const Comparison& comparison) {
  std::string hardware =
      comparison.hardware.empty()
          ? ""
          : "The runs are of different hardware, or of different clocks; see the changes in the environment.\n\n";
  if (comparison.disturbed == 0) return hardware;
  return hardware + fmt::format("Other work loaded the machine during {}; measure again when it is idle.\n\n",
                                support::counted(comparison.disturbed, "undecided measurement"));
}

// Inside a code span nothing is markup, a link or a mention. Only a table's bar still needs its backslash.
std::string as_code(const std::string& text) {
  if (text.empty()) return "";
  std::string fence = "`";
  while (text.find(fence) != std::string::npos) {
    fence += '`';
  }
  std::string inner;
  for (const char letter : text) {
    // A backslash before the bar's own would cancel it.
    if (letter == '|' && inner.ends_with('\\')) inner += ' ';
    inner += letter == '|' ? "\\|" : std::string(1, letter);
  }
  const std::string padding = fence.size() > 1 ? " " : "";
  return fence + padding + inner + padding + fence;
}

std::string markdown_cell(const support::Cell& cell) {
  const bool is_plain = std::all_of(cell.text.begin(), cell.text.end(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view(" .+-%").find(static_cast<char>(letter)) != std::string::npos;
  });
  if (!is_plain || cell.text.find("www.") != std::string::npos) return as_code(cell.text);
  return cell.tone == Tone::bad ? "**" + cell.text + "**" : cell.text;
}

std::string markdown_table(const Section& section) {
  std::string text = fmt::format("| {} |\n|", fmt::join(section.headings, " | "));
  for (std::size_t column = 0; column < section.headings.size(); ++column) {
    text += "---|";
  }
  std::size_t shown = 0;
  for (; shown < section.rows.size() && text.size() < markdown_bytes_per_section; ++shown) {
    text += "\n|";
    for (const support::Cell& cell : section.rows[shown]) {
      text += " " + markdown_cell(cell) + " |";
    }
  }
  if (shown < section.rows.size()) text += fmt::format("\n\nAnd {} more.", section.rows.size() - shown);
  return text + "\n";
}

}  // namespace

std::string format_text(const Comparison& comparison, bool colour) {
  std::string text;
  for (Section& section : sections_of(comparison)) {
    Row headings;
    for (const std::string& heading : section.headings) {
      headings.push_back({heading, Tone::heading});
    }
    section.rows.insert(section.rows.begin(), headings);
    text += paint(section.title, Tone::heading, colour) + "\n" + format_table(section.rows, colour) + "\n";
  }
  text += caveat(comparison);
  const support::Cell verdict = headline(comparison);
  return text + paint(verdict.text, verdict.tone, colour) + ": " + tally(comparison) + "\n";
}

std::string format_markdown(const Comparison& comparison) {
  std::string text =
      fmt::format("### gpuassay: {}\n\n{}{}\n", headline(comparison).text, caveat(comparison), tally(comparison));
  for (const Section& section : sections_of(comparison)) {
    text += section.is_folded ? fmt::format("\n<details><summary>{} ({})</summary>\n\n{}\n</details>\n", section.title,
                                            section.rows.size(), markdown_table(section))
                              : fmt::format("\n#### {}\n\n{}", section.title, markdown_table(section));
  }
  return text;
}

}  // namespace gpuassay::history
