// The summary's tables of times and rates.

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <set>

#include "reports/matrix.hpp"
#include "reports/report.hpp"

namespace gpuassay::reports {
namespace {

using record::Run;
using support::Cell;
using support::Tone;
using Sweep = std::vector<const record::Measurement*>;

// Three digits, with the prefix that goes with them.
template <std::size_t count>
std::string scaled(double value, const std::array<const char*, count>& prefixes) {
  std::size_t step = 0;
  for (; value >= 999.5 && step + 1 < count; ++step) {
    value /= 1000;
  }
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, prefixes.at(step));
}

std::string format_rate(double rate, const std::string& unit) {
  return scaled(rate, std::array{"", "k", "M", "G", "T", "P"}) + unit + "/s";
}

std::string format_figure(const record::Measurement& measured) {
  if (!measured.counts.empty()) {
    const std::string rate = format_rate(measured.rate(), measured.counts.begin()->first);
    return fmt::format("{:>6}{}", rate.substr(0, rate.find(' ')), rate.substr(rate.find(' ')));
  }
  if (measured.bytes == 0) {
    const bool is_long = measured.seconds >= 1e-3;
    return fmt::format("{:>6.2f} {}", measured.seconds * (is_long ? 1e3 : 1e6), is_long ? "ms" : "us");
  }
  const double speed = measured.bytes_per_second / 1e9;
  const bool crosses_link = is_transfer(measured.traffic);
  const double fraction = crosses_link ? measured.fraction_of_limit : measured.fraction_of_copy;
  return fmt::format("{:>6.{}f} GB/s", speed, speed < 10 ? 2 : 0) +
         (fraction > 0
              ? fmt::format(", {:.{}f} of {}", fraction, fraction < 0.1 ? 3 : 2, crosses_link ? "link" : "copy")
              : "");
}

bool is_limit(const record::Measurement& measured) {
  return measured.layer == Layer::device;
}

std::string format_health(const Run& run, bool colour) {
  Matrix<std::string> matrix;
  for (const record::Measurement& measured : run.measurements) {
    if (!is_limit(measured) || run.device(measured.device).is_simulator()) continue;
    record::Measurement shown = measured;
    shown.bytes_per_second = std::max(measured.bytes_per_second, measured.reached);
    std::string& cell = matrix.at(measured.name, place_of(measured)) = format_figure(shown);
    if (measured.reached > 0) cell += " by " + measured.reached_by;
    if (measured.rate() <= 0) continue;
    cell += measured.peak > 0 ? fmt::format(", {}{:.0f}% of peak", measured.reached > 0 ? "itself " : "",
                                            100 * measured.fraction_of_peak)
                              : ", peak unknown";
  }
  return matrix.format("Limits", colour, [](const std::string& text) { return Cell{text}; });
}

// Calls that follow each other and move next to nothing, so that their time is the host's.
bool is_cost_of_call(const protocol::Measurement& measured) {
  return measured.bytes == 0 && measured.mode == "hot";
}

std::string format_own(const Run& run, bool of_calls, bool colour) {
  Matrix<std::string> matrix;
  std::map<std::pair<std::string, std::string>, double> own_seconds;
  // Peers come second, so that each can stand beside our own time.
  for (const bool peers : {false, true}) {
    for (const record::Measurement& measured : run.measurements) {
      if (measured.peer.empty() == peers || run.device(measured.device).is_simulator()) continue;
      if (measured.is_users || is_limit(measured) || is_cost_of_call(measured) != of_calls) continue;
      const std::string place = place_of({measured.device, peers ? measured.beside : measured.binding});
      std::string& cell = matrix.at(measured.name, place);
      double& own = own_seconds[{measured.name, place}];
      if (!peers) own = measured.seconds;
      if (peers && own > 0) {
        cell += fmt::format(", {:.2f}x {}", measured.seconds / own, measured.peer);
        continue;
      }
      if (!cell.empty()) cell += "; ";
      cell += format_figure(measured) + (peers ? " by " + measured.peer : "");
    }
  }
  return matrix.format(of_calls ? "Cost per call" : "Throughput", colour,
                       [](const std::string& text) { return Cell{text}; });
}

// Whether no other setting does its work faster. The type and the size say what the work is, unless nothing else
// varies.
bool is_best(const record::Measurement& one, const Sweep& sweep) {
  const auto rivals = [&](bool of_same_work) {
    Sweep found;
    std::ranges::copy_if(sweep, std::back_inserter(found), [&](const record::Measurement* other) {
      return other != &one && place_of(*other) == place_of(one) &&
             (!of_same_work || (other->choice("n") == one.choice("n") && other->choice("type") == one.choice("type")));
    });
    return found;
  };
  Sweep others = rivals(true);
  if (others.empty() && one.rate() > 0) others = rivals(false);
  return !others.empty() && std::ranges::none_of(others, [&](const record::Measurement* other) {
    return one.rate() > 0 ? other->rate() > one.rate() : other->seconds < one.seconds;
  });
}

std::string format_sweep(const std::string& topic, const Sweep& sweep, bool colour) {
  Matrix<Cell> matrix;
  // A row is known by its place and name, of which it shows the place.
  const auto row_of = [](const record::Measurement* one) { return place_of(*one) + "\n" + one->name; };
  for (const record::Measurement* one : sweep) {
    for (const std::string& axis : one->axes) {
      matrix.at(row_of(one), axis) = {one->choice(axis)};
    }
    if (one->axes.empty() && one->name != topic) matrix.at(row_of(one), "Name") = {one->name};
  }
  for (const record::Measurement* one : sweep) {
    const auto put = [&](const std::string& column, const std::string& text) {
      matrix.at(row_of(one), column) = {text};
    };
    put("Time", scaled(1e9 * one->seconds, std::array{"n", "u", "m", ""}) + "s");
    if (one->bytes_per_second > 0) put("B/s", format_rate(one->bytes_per_second, "B"));
    for (const auto& [unit, count] : one->counts) {
      put(unit + "/s", format_rate(count / one->seconds, unit));
    }
    if (one->fraction_of_copy >= 0.005 && !is_transfer(one->traffic))
      put("Of copy", fmt::format("{:.2f}", one->fraction_of_copy));
    const double percent = 100 * one->fraction_of_limit;
    if (percent > 0) put("Of its limit", fmt::format("{:.{}f}% of {}", percent, percent < 10 ? 1 : 0, one->bound_by));
  }
  for (const record::Measurement* one : sweep) {
    if (is_best(*one, sweep)) matrix.at(row_of(one), "") = {"best", Tone::good};
  }
  return matrix.format(topic, colour, std::identity());
}

// A table for each of the user's benchmarks, with a row for each setting.
std::string format_sweeps(const Run& run, bool colour) {
  std::map<std::string, Sweep> sweeps;
  for (const record::Measurement& measured : run.measurements) {
    if (measured.is_users && measured.seconds > 0 && run.device(measured.device).kind != protocol::Kind::simulator)
      sweeps[protocol::usual_topic(measured.name)].push_back(&measured);
  }
  std::string text;
  for (const auto& [topic, sweep] : sweeps) {
    text += format_sweep(topic, sweep, colour);
  }
  return text;
}

}  // namespace

std::string format_speeds(const Run& run, bool colour) {
  return format_health(run, colour) + format_own(run, false, colour) + format_own(run, true, colour) +
         format_sweeps(run, colour);
}

}  // namespace gpuassay::reports
