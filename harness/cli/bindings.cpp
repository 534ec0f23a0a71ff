#include "cli/bindings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "cli/follow_up.hpp"
#include "protocol/text.hpp"
#include "supervisor/conversation.hpp"
#include "supervisor/installation.hpp"
#include "supervisor/interruption.hpp"

namespace gpuassay::cli {
namespace {

namespace fs = std::filesystem;
using protocol::Status;
using supervisor::Conversation;
using supervisor::Suite;
using supervisor::UsageError;

constexpr std::string_view own_binding = "cpp";

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

bool is_twins_file(const std::string& suite) {
  return suite.ends_with(".py");
}

std::string launcher() {
  const fs::path built = supervisor::installed("python/gpuassay/launch.py");
  const fs::path command_folder = fs::read_symlink("/proc/self/exe").parent_path();
  return is_file(built) ? built : (command_folder / GPUASSAY_TO_PACKAGE / "launch.py").lexically_normal();
}

// The script that pip installs names its own interpreter in the variable.
std::string interpreter(const CheckOptions& options) {
  if (options.python) return *options.python;
  const char* chosen = std::getenv("GPUASSAY_PYTHON");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  return is_file(GPUASSAY_BUILT_FOR_PYTHON) ? GPUASSAY_BUILT_FOR_PYTHON : "python3";
}

// Listing needs no device, so a short --timeout, meant for cases, does not apply to it.
Suite load_program(const std::string& program) {
  Suite suite{{program.find('/') == std::string::npos && is_file(program) ? "./" + program : program}};
  list_cases(suite, listing_seconds);
  return suite;
}

Suite load_users_program(const std::string& program) {
  try {
    return load_program(program);
  } catch (const std::runtime_error& error) {
    throw UsageError(std::string("--suite: ") + error.what());
  }
}

// In the order given, once each, but with C++ first: the others are compared with it.
std::vector<std::string> chosen_bindings(const CheckOptions& options) {
  std::vector<std::string> names;
  for (const std::string& name : options.bindings) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    names.insert(name == own_binding ? names.begin() : names.end(), name);
  }
  const auto& suites = options.suites;
  const bool has_twins = std::any_of(suites.begin(), suites.end(), is_twins_file);
  const bool has_python = std::any_of(names.begin(), names.end(), [](const auto& name) { return name != own_binding; });
  if (has_twins && !has_python) names.emplace_back("python");
  if (!has_twins && has_python && !suites.empty())
    throw UsageError("--binding " + names.back() + " runs twins, and no --suite names a .py file of them");
  if (!has_twins && !has_python && options.python)
    throw UsageError("--python is for a Python binding; choose one, as with --binding pyopencl");
  if (names.empty()) names.emplace_back(own_binding);
  return names;
}

}  // namespace

Bindings::Bindings(const CheckOptions& options) : options_(options) {
  const std::vector<std::string> names = chosen_bindings(options);
  witnesses_.push_back(load_program(supervisor::cases_worker()));
  std::vector<std::string> twins_files;
  if (options.suites.empty()) {
    witnesses_.push_back(load_program(supervisor::benchmarks_worker()));
    if (names.front() == own_binding) suites_ = witnesses_;
    twins_files.emplace_back();
  }
  for (const std::string& suite : options.suites) {
    if (is_twins_file(suite)) {
      twins_files.push_back(suite);
    } else {
      suites_.push_back(load_users_program(suite));
    }
  }
  for (const std::string& name : names) {
    for (const std::string& twins : twins_files) {
      if (name != own_binding) add_python_suite(name, twins);
    }
  }
}

void Bindings::add_python_suite(const std::string& binding, const std::string& twins) {
  if (!broken_.empty() && broken_.back().suite.binding == binding) return;
  Suite suite{{interpreter(options_), launcher(), "--binding=" + binding}, protocol::clean_text(binding)};
  if (!twins.empty()) suite.command.push_back("--twins=" + twins);
  std::string listing_error;
  try {
    list_cases(suite, listing_seconds);
    suites_.push_back(std::move(suite));
    return;
  } catch (const std::runtime_error& error) {
    if (supervisor::is_interrupted()) throw;
    listing_error = error.what();
  }

  // This request greets first and imports afterwards, which tells a bad interpreter from a bad binding.
  Conversation worker(suite.command, {}, {.command = "import"}, listing_seconds);
  std::optional<protocol::Problem> problem;
  while (const auto record = worker.next()) {
    if (const auto* said = std::get_if<protocol::Problem>(&*record)) problem = *said;
  }
  const std::string log = worker.take_log();
  const std::string ending = worker.fault() + supervisor::quote_log(log);
  if (!worker.has_greeted()) throw UsageError(fmt::format("--python: {} {}", suite.command[0], ending));
  if (!problem && worker.ending() == Conversation::Ending::normal)
    throw UsageError((twins.empty() ? "--binding: " : "--suite: ") + listing_error);
  if (problem && problem->cause.starts_with("there is no binding"))
    throw UsageError(fmt::format("--binding: {}; {}", problem->cause, problem->advice));

  protocol::Result result{.name = start_.name, .status = Status::fail, .symptom = protocol::Symptom::error};
  if (!problem) {
    result = worker.breakdown(start_.name, "");
    problem = {fmt::format("{} does not import: the interpreter {}", suite.binding, ending), "rebuild or reinstall it"};
  }
  result.message = problem->cause;
  const bool is_absent = problem->cause.find(" is not installed") != std::string::npos;
  diagnosis::Finding finding{.cause = protocol::first_line(problem->cause, diagnosis::cause_bytes),
                             .blame = is_absent ? diagnosis::Blame::environment : diagnosis::Blame::binding,
                             .evidence = {protocol::clean_text(suite.command[0]) + " was only asked to import it"},
                             .advice = problem->advice};
  broken_.push_back({std::move(suite), std::move(result), std::move(finding)});
}

std::vector<std::string> Bindings::complaints() const {
  std::vector<std::string> lines;
  lines.reserve(broken_.size());
  for (const Broken& broken : broken_) {
    lines.push_back(broken.finding.cause + "; " + broken.finding.advice);
  }
  return lines;
}

void Bindings::add_to(reports::Report& report, const std::vector<supervisor::Task>& cases,
                      const std::vector<diagnosis::Defect>& defects) const {
  std::set<std::string> accounted_for{std::string(own_binding)};
  for (const supervisor::Outcome& outcome : report.outcomes) {
    accounted_for.insert(outcome.task.suite->binding);
  }
  for (const supervisor::Task& task : cases) {
    if (report.devices.empty() || !accounted_for.insert(task.suite->binding).second) continue;
    const std::string reason = fmt::format("it takes only {} devices, and none was chosen", task.info->api);
    report.outcomes.push_back(
        {{task.suite, &host_, &start_}, {.name = start_.name, .status = Status::unsupported, .message = reason}});
  }
  for (const Broken& broken : broken_) {
    supervisor::Outcome& outcome = report.outcomes.emplace_back();
    outcome = {{&broken.suite, &host_, &start_}, broken.result};
    apply_defects(defects, outcome);
    if (!is_failure(outcome.result.status)) continue;
    diagnosis::Finding& finding = report.findings.emplace_back(broken.finding);
    finding.rerun = listing_command(options_, broken.suite);
    finding.failures = {&outcome};
  }
}

}  // namespace gpuassay::cli
