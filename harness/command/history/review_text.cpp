// A review for a terminal or a log.

#include <fmt/format.h>

#include <algorithm>

#include "gpuassay/byte_size.hpp"
#include "history/bisect_command.hpp"
#include "history/figures.hpp"
#include "history/judgement.hpp"
#include "history/other_load.hpp"
#include "history/review.hpp"
#include "support/table.hpp"

namespace gpuassay::history {
namespace {

using support::Row;
using support::Tone;

constexpr std::size_t most_failures_listed = 20;

std::string format_value(Metric metric, double value) {
  return metric == Metric::time ? format_seconds(value) : format_bytes(static_cast<std::size_t>(value));
}

std::string heading(const StoredDevice& device, const DeviceRun* last_good, const DeviceRun& first_bad, bool colour) {
  const std::string title =
      fmt::format("{} ({}), from the run of {}", device.title(), device.latest().name, first_bad.run->started);
  std::string text = paint(title, Tone::heading, colour) + "\n";
  if (last_good == nullptr) return text;
  const std::vector<Difference> changed = differences(*last_good, first_bad);
  if (changed.empty()) return text + "  nothing that is recorded changed there\n";
  for (const Difference& difference : changed) {
    text += "  " + format_difference(difference) + "\n";
  }
  return text;
}

/// Entries that began in one device run, after one other, under one heading.
template <class Entry, class MakeRow>
std::string format_groups(const std::vector<const Entry*>& entries, bool colour, MakeRow make_row) {
  std::string text;
  std::vector<Row> rows;
  std::vector<const Item*> worse;
  for (std::size_t place = 0; place < entries.size(); ++place) {
    const Entry& entry = *entries[place];
    rows.push_back(make_row(entry));
    if (entry.is_worse()) worse.push_back(entry.item);
    const Entry* next = place + 1 < entries.size() ? entries[place + 1] : nullptr;
    if (next != nullptr && next->first_bad == entry.first_bad && next->last_good == entry.last_good) continue;
    text += heading(*entry.device, entry.last_good, *entry.first_bad, colour) + format_table(rows, colour);
    const std::string command = bisect_command(*entry.device, entry.last_good, *entry.first_bad, worse);
    text += command.empty() ? "\n" : "  " + command + "\n\n";
    rows.clear();
    worse.clear();
  }
  return text;
}

template <class Entry, class Holds>
std::vector<const Entry*> those(const std::vector<Entry>& entries, Holds holds) {
  std::vector<const Entry*> chosen;
  for (const Entry& entry : entries) {
    if (holds(entry)) chosen.push_back(&entry);
  }
  return chosen;
}

Row change_row(const Change& change) {
  constexpr std::array tones{Tone::bad,   Tone::notable, Tone::notable, Tone::plain,
                             Tone::plain, Tone::good,    Tone::plain};
  return {{"  " + change.item->name},
          {change.item->binding},
          {change.metric == Metric::time ? "time" : "memory"},
          {format_value(change.metric, change.before) + " -> " + format_value(change.metric, change.after)},
          {format_change(change.before, change.after)},
          {std::string(to_string(change.state)), tones.at(static_cast<std::size_t>(change.state))},
          {change.note}};
}

Row failure_row(const Failure& failure) {
  return {{"  " + failure.item->name},
          {failure.item->binding},
          {std::string(describe_status(failure)), Tone::bad},
          {failure.passed_since ? "passed in a later run" : std::string(remark_on(failure))}};
}

std::string format_failures(std::vector<const Failure*> failures, bool colour) {
  const std::size_t count = failures.size();
  failures.resize(std::min(count, most_failures_listed));
  return format_groups(failures, colour, failure_row) +
         (failures.size() < count ? fmt::format("and {} more\n\n", count - failures.size()) : "");
}

std::string format_doubts(std::size_t count, bool colour) {
  return fmt::format("{}: {} may be slower, but {}\n", paint("Inconclusive", Tone::notable, colour),
                     support::counted(count, "time"), to_string(Doubt::other_load));
}

std::string joined(const std::vector<std::pair<std::size_t, std::string>>& counts) {
  std::vector<std::string> parts;
  for (const auto& [count, noun] : counts) {
    if (count > 0) parts.push_back(support::counted(count, noun));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::string describe(const BusyDevice& busy) {
  return fmt::format(
      "other work had {:.0f}% of the cores during {} of {} on {}, which can make a time {:.1f} times as long",
      100 * busy.load, busy.disturbed, support::counted(busy.timings, "timing"), busy.device->title(),
      slowdown_by(busy.load));
}

std::string format_changes(const Review& review, bool all, bool colour) {
  using State = Change::State;
  const auto is_listed = [&](const Change& change) { return all || change.needs_attention(); };
  std::string text = format_groups(those(review.changes, is_listed), colour, change_row);
  text += support::counted(review.count(State::open), "open regression");
  for (const State state :
       {State::suspected, State::acknowledged, State::recovered, State::improved, State::inconclusive}) {
    text += fmt::format(", {} {}", review.count(state), to_string(state));
  }
  const std::size_t doubts = review.count(State::inconclusive);
  return text + "\n" + (doubts > 0 && review.count(State::open) == 0 ? format_doubts(doubts, colour) : "");
}

std::string format_news(const Review& review, bool colour) {
  const auto is_new = [](const auto& entry) { return entry.is_new; };
  const std::vector<const Failure*> failures = those(review.failures, is_new);
  std::string text = format_failures(failures, colour) + format_failures(those(review.losses, is_new), colour);
  const std::vector<const Change*> changes = those(review.changes, is_new);
  text += format_groups(changes, colour, change_row);
  const std::vector<const Change*> doubts = those(review.changes, std::mem_fn(&Change::is_in_doubt));
  text += format_groups(doubts, colour, change_row);
  const auto is_suspected = [](const Change& change) { return change.state == Change::State::suspected; };
  text += format_groups(those(review.changes, is_suspected), colour, change_row);
  for (const BusyDevice& busy : review.busy_devices) {
    text += paint("Unreliable times", Tone::notable, colour) + ": " + describe(busy) + "\n";
  }
  for (const Absence& absence : review.absences) {
    text += fmt::format("{} {}: {}\n", paint("missing", Tone::bad, colour), absence.host, absence.reason);
  }
  const std::string old = joined({{review.failures.size() - failures.size(), "failing case"},
                                  {review.count(Change::State::open) - changes.size(), "open regression"}});
  if (!old.empty()) text += "Known before: " + old + "\n";
  const std::string suspected = joined({{review.count(Change::State::suspected), "rise"}});
  if (!suspected.empty()) text += paint("Not yet confirmed", Tone::notable, colour) + ": " + suspected + "\n";
  if (!review.has_news()) {
    if (!doubts.empty()) return text + format_doubts(doubts.size(), colour);
    return suspected.empty() ? text + paint("Nothing new", Tone::good, colour) + "\n" : text;
  }
  return text + paint("New", Tone::bad, colour) + ": " +
         joined({{failures.size(), "failing case"},
                 {review.losses.size(), "lost case"},
                 {changes.size(), "regression"},
                 {those(review.absences, is_new).size(), "missing result"}}) +
         "\n";
}

}  // namespace gpuassay::history
