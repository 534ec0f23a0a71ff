#include "check/toolkits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <map>
#include <set>

#include "check/suites.hpp"
#include "gpuassay/apis.hpp"
#include "supervisor/conversation.hpp"
#include "support/table.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::check {
namespace {

constexpr std::size_t problem_bytes = 200;

struct Toolkit {
  std::string binding;
  std::vector<protocol::Library> libraries = {};
  std::optional<protocol::Problem> problem = {};
};

Toolkit ask(const supervisor::Suite& suite, const std::string& device, double timeout_seconds) {
  supervisor::Conversation worker(suite.command, {}, {.command = "libraries", .device = device}, timeout_seconds);
  Toolkit toolkit{suite.binding};
  while (const auto record = worker.next()) {
    if (const auto* library = std::get_if<protocol::Library>(&*record)) toolkit.libraries.push_back(*library);
    if (const auto* problem = std::get_if<protocol::Problem>(&*record)) toolkit.problem = *problem;
  }
  if (!worker.fault().empty())
    toolkit.problem = {suite.command[0] + " " + worker.fault(), "", worker.has_greeted() ? "broken" : "not-installed"};
  return toolkit;
}

}  // namespace

std::string format_toolkits(const CheckOptions& options, const supervisor::Inventory& inventory) {
  const auto cuda = std::ranges::find(inventory.targets, std::string(cuda_api.name),
                                      [](const supervisor::Target& target) { return target.device.api; });
  const std::string device = cuda == inventory.targets.end() ? "" : cuda->worker_id;
  std::vector<std::string> bindings = options.bindings;
  if (bindings.empty() && !device.empty()) bindings = {"python", "pycuda", "cupy", "torch", "jax", "cuda-core"};
  std::erase(bindings, record::own_binding);
  std::vector<std::future<Toolkit>> answers;
  answers.reserve(bindings.size());
  for (const std::string& binding : bindings) {
    answers.push_back(std::async(std::launch::async, ask, python_suite(options, binding), device,
                                 options.timeout_seconds.value_or(listing_seconds)));
  }
  std::vector<support::Row> rows;
  std::map<std::string, std::set<std::string>> users;
  for (std::future<Toolkit>& answer : answers) {
    const auto [binding, libraries, problem] = answer.get();
    if (problem && problem->kind == "not-installed" && options.bindings.empty()) continue;
    if (problem && problem->kind == "unknown-binding")
      throw support::UsageError(fmt::format("--binding: {}; {}", problem->cause, problem->advice));
    if (libraries.empty())
      rows.push_back({{binding}, {"neither"}, {problem ? support::first_line(problem->cause, problem_bytes) : ""}});
    for (const protocol::Library& library : libraries) {
      rows.push_back({{binding}, {library.name + " " + library.version}, {library.description}});
      users[library.version].insert(fmt::format("{}'s {}", binding, library.name));
    }
  }
  if (rows.empty()) return "";
  const bool colour = support::wants_colour();
  std::string text = "\n" +
                     paint("The NVRTC and CUDA runtime that each binding loads", support::Tone::heading, colour) +
                     "\n" + format_table(rows, colour);
  if (users.size() <= 1) return text;
  text += paint("MIXED", support::Tone::notable, colour) + ": they come from several versions of the CUDA toolkit\n";
  for (const auto& [version, names] : users) {
    text += fmt::format("  {}: {}\n", version, fmt::join(names, ", "));
  }
  return text +
         "  advice: install one version of the toolkit's packages. In a program with several of these bindings, the\n"
         "  first import may decide which library the others get, and headers may not match the compiler\n";
}

}  // namespace gpuassay::check
