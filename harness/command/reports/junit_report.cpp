#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "reports/report.hpp"
#include "support/text.hpp"

namespace gpuassay::reports {
namespace {

using protocol::Status;

constexpr std::size_t message_bytes = 300;

std::string escaped(std::string_view text) {
  std::string result;
  for (const char character : support::clean_text(text)) {
    const bool special = std::string_view("<>&\"'").find(character) != std::string_view::npos;
    result += special ? fmt::format("&#{};", static_cast<int>(character)) : std::string(1, character);
  }
  return result;
}

// A case that was never run is an error, so that a run that was cut short cannot look green.
std::string_view element_for(Status status) {
  if (status == Status::fail || status == Status::flaky) return "failure";
  if (status == Status::crash || status == Status::timeout || status == Status::not_run) return "error";
  return is_success(status) ? "" : "skipped";
}

struct TestSuite {
  std::map<std::string_view, std::size_t> counts;
  std::size_t tests = 0;
  double seconds = 0;
  std::string cases;

  void add(const std::string& suite_name, const record::Result& result) {
    const std::string_view element = element_for(result.status);
    ++tests;
    ++counts[element];
    seconds += result.seconds;
    cases +=
        fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)",
                    escaped(suite_name + "." + protocol::group_of(result.name)), escaped(result.name), result.seconds);
    if (!element.empty()) {
      const std::string type = element == "skipped" ? "" : fmt::format(R"( type="{}")", to_string(result.status));
      cases += fmt::format(R"(<{0}{1} message="{2}: {3}">{4}</{0}>)", element, type, to_string(result.status),
                           escaped(support::first_line(result.message, message_bytes)), escaped(result.message));
    }
    if (is_failure(result.status) && !result.output.empty())
      cases += "<system-err>" + escaped(result.output) + "</system-err>";
    cases += "</testcase>\n";
  }
};

// Readers of JUnit see only cases, so a run that is cut short or fails gets an error of its own if no case has one.
std::optional<protocol::Result> find_error_of_run(const record::Run& run) {
  const auto has = [&](auto holds) { return std::ranges::any_of(run.results, holds, &record::Result::status); };
  if (has([](Status status) { return status == Status::not_run; })) return std::nullopt;
  if (!run.complete && run.results.empty())
    return protocol::Result{.name = "run/start", .message = "the run ended before its first case"};
  if (!run.complete) return protocol::Result{.name = "run/end", .message = "the run did not reach its end"};
  const auto finding = std::ranges::find(run.findings, false, &record::Finding::is_warning);
  if (finding == run.findings.end() || has(protocol::is_failure)) return std::nullopt;
  return protocol::Result{.name = "run/finding", .status = Status::fail, .message = finding->cause};
}

}  // namespace

std::string format_junit(const record::Run& run) {
  std::map<std::string, TestSuite> suites;
  for (const record::Result& result : run.results) {
    const std::string name = result.device + "." + result.binding;
    suites[name].add(name, result);
  }
  if (const auto error = find_error_of_run(run)) suites["gpuassay"].add("gpuassay", {{}, *error});
  std::string text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"gpuassay\">\n";
  for (auto& [name, suite] : suites) {
    text += fmt::format(
        R"(  <testsuite name="{}" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}" timestamp="{}" hostname="{}">)",
        escaped(name), suite.tests, suite.counts["failure"], suite.counts["error"], suite.counts["skipped"],
        suite.seconds, run.started.substr(0, run.started.find('Z')), escaped(run.host));
    text += "\n" + suite.cases + "  </testsuite>\n";
  }
  return text + "</testsuites>\n";
}

}  // namespace gpuassay::reports
