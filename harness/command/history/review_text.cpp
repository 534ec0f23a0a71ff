// A review for a terminal or a log.

#include <fmt/format.h>

#include <algorithm>

#include "gpuassay/byte_size.hpp"
#include "history/figures.hpp"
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
  for (std::size_t place = 0; place < entries.size(); ++place) {
    const Entry& entry = *entries[place];
    rows.push_back(make_row(entry));
    const Entry* next = place + 1 < entries.size() ? entries[place + 1] : nullptr;
    if (next != nullptr && next->first_bad == entry.first_bad && next->last_good == entry.last_good) continue;
    text += heading(*entry.device, entry.last_good, *entry.first_bad, colour) + format_table(rows, colour) + "\n";
    rows.clear();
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
  constexpr std::array tones{Tone::bad, Tone::notable, Tone::plain, Tone::plain, Tone::good, Tone::plain};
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
          {failure.passed_since ? "passed in a later run" : ""}};
}

std::string format_failures(std::vector<const Failure*> failures, bool colour) {
  const std::size_t count = failures.size();
  failures.resize(std::min(count, most_failures_listed));
  return format_groups(failures, colour, failure_row) +
         (failures.size() < count ? fmt::format("and {} more\n\n", count - failures.size()) : "");
}

std::size_t count_in(const Review& review, Change::State state) {
  return those(review.changes, [&](const Change& change) { return change.state == state && !change.is_new; }).size();
}

std::string joined(const std::vector<std::pair<std::size_t, std::string>>& counts) {
  std::vector<std::string> parts;
  for (const auto& [count, noun] : counts) {
    if (count > 0) parts.push_back(support::counted(count, noun));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::string format_changes(const Review& review, bool all, bool colour) {
  const auto is_open = [](const Change& change) { return change.state == Change::State::open; };
  const auto is_listed = [&](const Change& change) {
    return all || is_open(change) || change.state == Change::State::suspected;
  };
  return format_groups(those(review.changes, is_listed), colour, change_row) +
         fmt::format("{}, {} suspected, {} acknowledged, {} recovered, {} improved\n",
                     support::counted(those(review.changes, is_open).size(), "open regression"),
                     count_in(review, Change::State::suspected), count_in(review, Change::State::acknowledged),
                     count_in(review, Change::State::recovered), count_in(review, Change::State::improved));
}

std::string format_news(const Review& review, bool colour) {
  const auto is_new = [](const auto& entry) { return entry.is_new; };
  const std::vector<const Failure*> failures = those(review.failures, is_new);
  std::string text = format_failures(failures, colour) + format_failures(those(review.losses, is_new), colour);
  const std::vector<const Change*> changes = those(review.changes, is_new);
  text += format_groups(changes, colour, change_row);
  for (const Absence& absence : review.absences) {
    text += fmt::format("{} {}: {}\n", paint("missing", Tone::bad, colour), absence.host, absence.reason);
  }
  const std::string old = joined({{review.failures.size() - failures.size(), "failing case"},
                                  {count_in(review, Change::State::open), "open regression"}});
  if (!old.empty()) text += "Known before: " + old + "\n";
  const std::string suspected = joined({{count_in(review, Change::State::suspected), "rise"}});
  if (!suspected.empty()) text += "Not yet confirmed: " + suspected + "\n";
  if (!review.has_news()) return text + paint("Nothing new", Tone::good, colour) + "\n";
  return text + paint("New", Tone::bad, colour) + ": " +
         joined({{failures.size(), "failing case"},
                 {review.losses.size(), "lost case"},
                 {changes.size(), "regression"},
                 {those(review.absences, is_new).size(), "missing result"}}) +
         "\n";
}

}  // namespace gpuassay::history
