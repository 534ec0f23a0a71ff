// The JSON that watch reads and writes.

#include <fstream>
#include <nlohmann/json.hpp>

#include "gpuassay/apis.hpp"
#include "watch/report.hpp"

namespace gpuassay::watch {
namespace {

using json = nlohmann::ordered_json;

constexpr int schema_version = 1;

template <class Value>
json or_null(const std::optional<Value>& value) {
  return value ? json(*value) : json();
}

json unless_zero(std::uint64_t value) {
  return value != 0 ? json(value) : json();
}

json describe(const Allocation& allocation, const Execution& run) {
  const auto mark = run.marks.find(allocation.mark);
  return {{"bytes", allocation.bytes},     {"kind", to_string(allocation.kind)},
          {"device", allocation.device},   {"number", allocation.number},
          {"seconds", allocation.seconds}, {"program", allocation.program.view()},
          {"pid", allocation.pid},         {"test", mark != run.marks.end() ? json(mark->second) : json()}};
}

template <class Groups>
json describe_groups(const Groups& groups, const Execution& run) {
  json list = json::array();
  for (const Group& group : groups) {
    list.push_back(describe(group.first, run));
    list.back()["count"] = group.count;
  }
  return list;
}

json describe_failures(const Execution& run) {
  constexpr std::array causes{"budget", "injected", "driver"};
  json list = json::array();
  for (const Failure& failure : run.totals().failures) {
    list.push_back(describe(failure.allocation, run));
    list.back().update({{"cause", causes.at(static_cast<std::size_t>(failure.cause))},
                        {"message", watch::describe(failure)},
                        {"attempts", failure.attempts},
                        {"live_bytes", failure.live_bytes},
                        {"allowed_bytes", unless_zero(failure.allowed_bytes)},
                        {"recovered", failure.recovered},
                        {"freed_bytes", failure.freed_bytes},
                        {"holders", describe_groups(failure.holders, run)}});
  }
  return list;
}

json describe_tests(const Execution& run) {
  json list = json::array();
  if (!run.is_measured) return list;
  for (const Test& test : run.tests) {
    list.push_back({{"name", test.name},
                    {"outcome", test.outcome},
                    {"peak_bytes", test.peak_bytes},
                    {"leftover_bytes", test.leftover_bytes},
                    {"collected_bytes", or_null(test.collected_bytes)},
                    {"allocations", test.allocations},
                    {"failed_allocations", test.failed_allocations}});
  }
  return list;
}

json describe_devices(const Totals& totals) {
  json list = json::array();
  for (const Device& device : totals.devices) {
    list.push_back(
        {{"name", device.name.view()}, {"memory_bytes", device.real_bytes}, {"peak_bytes", device.peak_bytes}});
  }
  return list;
}

json describe_timeline(const Timeline& timeline) {
  json highest = json::array();
  json last = json::array();
  for (const Timeline::Span& span : timeline.spans) {
    highest.push_back(span.highest_bytes);
    last.push_back(span.last_bytes);
  }
  return {{"step_seconds", timeline.span_seconds()}, {"highest_bytes", highest}, {"last_bytes", last}};
}

json describe_run(const Report& report) {
  const Execution& run = report.run;
  json hooks;
  for (std::size_t index = 0; index < apis.size(); ++index) {
    hooks[apis.at(index).name] = run.totals().hooked.at(index);
  }
  return {{"version", GPUASSAY_VERSION},
          {"command", report.options.command},
          {"seconds", run.reading->seconds},
          {"exit_status", run.ending.signal == 0 ? json(run.ending.status) : json()},
          {"signal", unless_zero(run.ending.signal)},
          {"ending", run.ending.describe()},
          {"memory_budget", unless_zero(run.totals().settings.budget)},
          {"lazy", report.options.lazy},
          {"fail_allocation", or_null(report.options.fail_allocation)},
          {"max_peak", or_null(report.options.max_peak)},
          {"hooks", hooks}};
}

void read_test_record(const json& record, Execution& run) {
  const std::string name = record.at("name");
  if (record.contains("mark")) {
    run.marks[record.at("mark")] = name;
    return;
  }
  const json& collected = record.at("collected_bytes");
  run.tests.push_back({name, record.at("outcome"), record.at("peak_bytes"), record.at("leftover_bytes"),
                       collected.is_null() ? std::nullopt : std::optional(collected.get<std::uint64_t>()),
                       record.at("allocations"), record.at("failed_allocations")});
}

}  // namespace

void read_test_records(const std::string& file, Execution& run) {
  std::ifstream lines(file);
  std::uint64_t unread = 0;
  for (std::string line; std::getline(lines, line);) {
    try {
      read_test_record(json::parse(line), run);
    } catch (const json::exception&) {
      ++unread;
    }
  }
  if (unread > 0) run.warnings.push_back(counted(unread, "record") + " of the pytest plugin could not be read");
}

std::string format_json(const Report& report) {
  const Execution& run = report.run;
  const Totals& totals = run.totals();
  // What was not measured must not read as zero.
  const auto figure = [&](auto value) { return run.is_measured ? json(value) : json(); };
  json minimum;
  if (report.minimum) {
    minimum = {{"passes_at_bytes", or_null(report.minimum->passes_at)},
               {"fails_at_bytes", unless_zero(report.minimum->fails_at)}};
  }
  const json whole = {{"schema", schema_version},
                      {"run", describe_run(report)},
                      {"measured", run.is_measured},
                      {"peak_bytes", figure(totals.peak_bytes)},
                      {"peak_seconds", figure(totals.peak_seconds)},
                      {"driver_held_at_peak_bytes", figure(totals.driver_held_at_peak_bytes)},
                      {"allocations_at_peak", figure(run.reading->allocations_at_peak)},
                      {"leaked_bytes", figure(totals.leaked_bytes)},
                      {"leaked_allocations", figure(totals.leaked_allocations)},
                      {"allocations", figure(totals.allocations)},
                      {"allocated_bytes", figure(totals.allocated_bytes)},
                      {"failed_allocations", figure(totals.failed_allocations)},
                      {"minimum", minimum},
                      {"problems", run.problems},
                      {"broken_limits", report.broken_limits},
                      {"warnings", run.warnings},
                      {"findings", report.findings},
                      {"devices", describe_devices(totals)},
                      {"live_at_peak", describe_groups(run.reading->live_at_peak, run)},
                      {"largest", describe_groups(largest_first(totals), run)},
                      {"leaks", describe_groups(totals.leaks, run)},
                      {"failures", describe_failures(run)},
                      {"tests", describe_tests(run)},
                      {"timeline", describe_timeline(totals.timeline)}};
  return whole.dump(1, ' ', false, json::error_handler_t::replace) + "\n";
}

}  // namespace gpuassay::watch
