#include "check/suites.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "launch/file.hpp"
#include "supervisor/conversation.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/installation.hpp"
#include "support/interruption.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::check {
namespace {

namespace fs = std::filesystem;
using record::own_binding;
using supervisor::Conversation;
using supervisor::Suite;
using support::UsageError;

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

// A Python script that runs by itself, and takes nothing from gpuassay's package, is a worker like any other.
bool is_twins_file(const std::string& suite) {
  if (!suite.ends_with(".py")) return false;
  const std::string text =
      is_file(suite) && access(suite.c_str(), X_OK) == 0 ? support::read_file(suite).value_or("") : "";
  return !text.starts_with("#!") || text.find("\nfrom gpuassay") != std::string::npos ||
         text.find("\nimport gpuassay") != std::string::npos;
}

// The script that pip installs names its own interpreter in the variable.
std::string interpreter(const CheckOptions& options) {
  if (options.python) return *options.python;
  if (std::string chosen = support::variable("GPUASSAY_PYTHON"); !chosen.empty()) return chosen;
  return is_file(GPUASSAY_BUILT_FOR_PYTHON) ? GPUASSAY_BUILT_FOR_PYTHON : "python3";
}

// Listing needs no device, so a short --timeout, meant for cases, does not apply to it.
Suite load_program(const std::string& program, const protocol::Axes& axes = {}) {
  Suite suite{.command = {program.find('/') == std::string::npos && is_file(program) ? "./" + program : program},
              .axes = axes};
  list_cases(suite, listing_seconds);
  suite.choice = {"--binding", suite.binding};
  return suite;
}

Suite load_users_program(const std::string& program, const protocol::Axes& axes) {
  try {
    Suite suite = load_program(program, axes);
    suite.choice = {"--suite", located(suite.command[0])};
    suite.is_users = true;
    return suite;
  } catch (const std::runtime_error& error) {
    throw UsageError(std::string("--suite: ") + error.what());
  }
}

// Each file is read here first, so that a mistake in one gets a plain message.
Suite load_launches(const CheckOptions& options, const std::string& path, std::map<std::string, fs::path>& files) {
  for (const auto& [name, file] : launch::find_launches(path)) {
    read_launch(file, launch::Depth::outline);
    if (!files.emplace(name, file).second)
      throw UsageError(fmt::format("--suite: {} and {} are both {}; rename one, or give a folder that holds both",
                                   files.at(name).string(), file.string(), name));
  }
  const std::string whole = located(fs::absolute(path));
  Suite suite{.command = {support::launches_worker(), whole}, .choice = {"--suite", whole}, .is_users = true};
  list_cases(suite, listing_seconds);
  // Each launch is a benchmark too, which `check` runs only when it is named, as in a finding's rerun.
  std::erase_if(suite.cases, [&](const protocol::CaseInfo& info) {
    return !options.benchmarks_only && !info.measures.empty() &&
           std::ranges::count(options.selection.filters, support::literal_pattern(info.name)) == 0;
  });
  return suite;
}

// In the order given, once each, but with C++ first: the others are compared with it.
std::vector<std::string> chosen_bindings(const CheckOptions& options) {
  std::vector<std::string> names;
  for (const std::string& name : options.bindings) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    const auto is_namesake = [&](const fs::path& other) { return other.filename() == fs::path(name).filename(); };
    if (std::ranges::any_of(names, is_namesake) || (name != own_binding && is_namesake(own_binding)))
      throw UsageError("--binding " + name + ": results go by the file's name, and another binding has the same");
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

// This request greets first and imports afterwards, which tells a bad interpreter from a bad binding.
std::optional<supervisor::FailedImport> try_import(const Suite& suite) {
  Conversation worker(suite.command, {}, {.command = "import"}, listing_seconds);
  std::optional<protocol::Problem> problem;
  while (const auto record = worker.next()) {
    if (const auto* said = std::get_if<protocol::Problem>(&*record)) problem = *said;
  }
  const std::string printed = supervisor::quote_log(worker.take_log());
  const std::string ending = worker.fault() + printed;
  if (!worker.has_greeted()) throw UsageError(fmt::format("--python: {} {}", suite.command[0], ending));
  if (problem && problem->kind == "unknown-binding")
    throw UsageError(fmt::format("--binding: {}; {}{}", problem->cause, problem->advice, printed));
  if (problem) {
    return {
        {suite, {supervisor::start_case, protocol::Status::fail, protocol::Symptom::error, problem->cause}, *problem}};
  }
  if (worker.ending() == Conversation::Ending::normal) return std::nullopt;
  const std::string cause = fmt::format("{} does not import: the interpreter {}", suite.binding, ending);
  return {{suite, worker.failure(supervisor::start_case, cause), {cause, "rebuild or reinstall it"}}};
}

void add_python_suite(const CheckOptions& options, const std::string& binding, const std::string& twins,
                      Suites& suites) {
  Suite suite = python_suite(options, binding);
  if (!suites.failed_imports.empty() && suites.failed_imports.back().suite.binding == suite.binding) return;
  suite.is_users = !twins.empty();
  suite.axes = options.axes;
  if (!twins.empty()) {
    suite.command.push_back("--twins=" + twins);
    suite.choice.insert(suite.choice.end(), {"--suite", located(fs::absolute(twins))});
  }
  try {
    list_cases(suite, listing_seconds);
    suites.chosen.push_back(std::move(suite));
  } catch (const std::runtime_error& error) {
    if (support::is_interrupted()) throw;
    const std::optional<supervisor::FailedImport> failed = try_import(suite);
    if (!failed) throw UsageError(fmt::format("{}: {}", twins.empty() ? "--binding" : "--suite", error.what()));
    suites.failed_imports.push_back(*failed);
  }
}

}  // namespace

std::string located(const std::string& program) {
  return program.find('/') == std::string::npos ? program : fs::absolute(program).lexically_normal().string();
}

Suite python_suite(const CheckOptions& options, const std::string& binding) {
  const std::string chosen = located(binding.ends_with(".py") ? fs::absolute(binding).string() : binding);
  Suite suite{.command = {interpreter(options), support::installed("python/gpuassay/launch.py"), "--binding=" + chosen},
              .binding = support::clean_text(fs::path(binding).filename().string()),
              .is_python = true,
              .choice = {"--binding", chosen}};
  if (options.python || std::getenv("GPUASSAY_PYTHON") != nullptr)
    suite.choice.insert(suite.choice.end(), {"--python", located(suite.command[0])});
  return suite;
}

Suites load_suites(const CheckOptions& options) {
  const std::vector<std::string> names = chosen_bindings(options);
  Suites suites;
  // `bisect` comes here for every commit.
  static const Suite own_cases = load_program(support::cases_worker());
  suites.controls.push_back(own_cases);
  std::vector<std::string> twins_files;
  std::map<std::string, fs::path> launch_files;
  if (options.suites.empty()) {
    suites.controls.push_back(load_program(support::benchmarks_worker()));
    for (const Suite& own : suites.controls) {
      if (names.front() == own_binding)
        suites.chosen.push_back(options.axes.empty() ? own : load_program(own.command[0], options.axes));
    }
    twins_files.emplace_back();
  }
  for (const std::string& suite : options.suites) {
    if (launch::holds_launches(suite)) {
      suites.chosen.push_back(load_launches(options, suite, launch_files));
    } else if (is_twins_file(suite)) {
      twins_files.push_back(suite);
    } else {
      suites.chosen.push_back(load_users_program(suite, options.axes));
    }
  }
  if (std::ranges::count(options.bindings, own_binding) > 0 &&
      std::ranges::count(suites.chosen, own_binding, &Suite::binding) == 0) {
    throw UsageError(
        "--binding cpp runs C++ cases, and no --suite names a program of them; add one, or leave that binding out");
  }
  for (const std::string& name : names) {
    for (const std::string& twins : twins_files) {
      if (name != own_binding) add_python_suite(options, name, twins, suites);
    }
  }
  return suites;
}

}  // namespace gpuassay::check
