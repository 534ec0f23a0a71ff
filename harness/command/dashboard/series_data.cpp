// The data behind the trends of one device.

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "dashboard/data.hpp"

namespace gpuassay::dashboard {
namespace {

using history::Fit;
using history::Points;
using history::Series;
using nlohmann::json;

constexpr std::size_t points_per_file = 20000;
constexpr std::size_t points_per_sparkline = 30;

// Four digits are all that a chart can show, and take a third of the room.
double rounded(double value) {
  if (!(value > 1e-30)) return 0;
  const double exponent = 3 - std::floor(std::log10(value));
  const double scale = std::pow(10, std::abs(exponent));
  return exponent > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

json describe_fit(const Points& points, const Fit& fit) {
  json steps = json::array();
  for (const history::Step& step : fit.steps) {
    steps.push_back({{"deviceRun", points.device_runs[step.first]}, {"before", step.before}, {"after", step.after}});
  }
  return {{"steps", std::move(steps)}, {"level", fit.level}, {"noise", rounded(fit.noise)}};
}

json describe_times(const Series& series, const Fit& fit) {
  json trend = describe_fit(series.times, fit);
  trend["deviceRuns"] = series.times.device_runs;
  if (series.times.restart > 0) trend["restart"] = series.times.device_runs[series.times.restart];
  json& values = trend["values"];
  json& intervals = trend["intervals"];
  for (std::size_t place = 0; place < series.times.values.size(); ++place) {
    values.push_back(rounded(series.times.values[place]));
    // In thousandths of the time, below it and then above it.
    intervals.push_back(std::lround(1000 * (1 - series.intervals[place][0])));
    intervals.push_back(std::lround(1000 * (series.intervals[place][1] - 1)));
  }
  return trend;
}

// Most peaks never change, so only the ends of each level stretch are kept.
json describe_peaks(const Points& peaks, const Fit& fit) {
  json trend = describe_fit(peaks, fit);
  const std::vector<double>& values = peaks.values;
  for (std::size_t place = 0; place < values.size(); ++place) {
    const bool is_inner = place > 0 && place + 1 < values.size();
    if (is_inner && values[place - 1] == values[place] && values[place] == values[place + 1]) continue;
    trend["deviceRuns"].push_back(peaks.device_runs[place]);
    trend["values"].push_back(std::llround(values[place]));
  }
  return trend;
}

json describe_entry(const Series& series, const Points& points, const Fit& fit, std::size_t file) {
  json recent = json::array();
  const std::size_t count = points.values.size();
  for (std::size_t place = count - std::min(count, points_per_sparkline);
       place < count && fit.noise + fit.steps.size() > 0; ++place) {
    recent.push_back(rounded(points.values[place]));
  }
  return {{"name", series.item->name},
          {"binding", series.item->binding},
          {"item", series.item->id},
          {"file", file},
          {"latest", points.values.back()},
          {"recent", std::move(recent)},
          {"step", fit.steps.empty() ? 1 : rounded(fit.steps.back().after / fit.steps.back().before)}};
}

json describe_device_runs(const history::StoredDevice& device) {
  json device_runs = json::array();
  for (const history::DeviceRun& device_run : device.device_runs) {
    const auto commit = device_run.run->facts.find("commit");
    device_runs.push_back({{"run", device_run.run->id},
                           {"night", device_run.run->night},
                           {"driver", device_run.driver},
                           {"commit", commit == device_run.run->facts.end() ? "" : commit->second}});
  }
  return device_runs;
}

}  // namespace

json write_device(const history::Timeline& timeline, const std::vector<history::SeriesFits>& fits,
                  const Writer& write) {
  const history::StoredDevice& device = *timeline.device;
  json list{{"deviceRuns", describe_device_runs(device)}, {"time", json::array()}, {"memory", json::array()}};
  json latest = json::array();
  json trends;
  std::size_t file = 0;
  std::size_t points = 0;
  for (std::size_t place = 0; place < timeline.series.size(); ++place) {
    const Series& series = timeline.series[place];
    const auto add = [&](const char* metric, const Points& values, const Fit& fit, json trend) {
      list[metric].push_back(describe_entry(series, values, fit, file));
      points += trend["values"].size() + points_per_sparkline;
      trends[metric][std::to_string(series.item->id)] = std::move(trend);
    };
    if (!series.times.values.empty()) {
      add("time", series.times, fits[place].time, describe_times(series, fits[place].time));
      latest.push_back({{"name", series.item->name},
                        {"binding", series.item->binding},
                        {"night", device.device_runs[series.times.device_runs.back()].run->night},
                        {"seconds", rounded(series.times.values.back())},
                        {"rate", rounded(series.bytes_per_second)},
                        {"ofCopy", rounded(series.fraction_of_copy)},
                        {"ofPeak", rounded(series.fraction_of_peak)}});
      if (series.fraction_of_link > 0) latest.back()["ofLink"] = rounded(series.fraction_of_link);
      if (json details = json::parse(series.details, nullptr, false); details.is_object())
        latest.back()["details"] = std::move(details);
    }
    if (!series.peaks.values.empty()) {
      add("memory", series.peaks, fits[place].memory, describe_peaks(series.peaks, fits[place].memory));
    }
    if (points >= points_per_file || (points > 0 && place + 1 == timeline.series.size())) {
      write(fmt::format("trends-{}-{}", device.id, file++), dump(trends));
      trends = json();
      points = 0;
    }
  }
  write(fmt::format("device-{}", device.id), dump(list));
  return latest;
}

}  // namespace gpuassay::dashboard
