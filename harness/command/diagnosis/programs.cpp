#include "diagnosis/programs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "diagnosis/blame.hpp"
#include "diagnosis/similarity.hpp"
#include "diagnosis/simulator_report.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Status;
using protocol::Symptom;
using supervisor::Outcome;
using Failures = std::vector<Outcome*>;

// The runtime and PyOpenCL's adapter put this before a user's source.
constexpr std::string_view users_file = "program";
constexpr std::string_view users_mark = "#line 1 \"program\"\n";
constexpr std::string_view runtimes_prefix = "ga_";
constexpr std::size_t quoted_bytes = 80;

// A file of twins is one suite for each binding.
bool has_same_source(const Outcome& one, const Outcome& other) {
  return one.task.suite == other.task.suite || (one.task.suite->is_python && other.task.suite->is_python);
}

bool is_same_case(const Outcome& one, const Outcome& other) {
  return one.result.name == other.result.name && has_same_source(one, other);
}

// A program is built once for a worker's cases, so another instance may be the one that has its source.
std::string find_source(const Outcome& failure, const std::string& kernel, const Failures& failures) {
  const auto has_kernel = [&](const Outcome* one) {
    return one->task.suite == failure.task.suite && one->build.source.find(kernel) != std::string::npos &&
           topic_of(*one) == topic_of(failure);
  };
  const auto other = std::ranges::find_if(failures, has_kernel);
  if (other == failures.end()) return "";
  const std::string& source = (has_kernel(&failure) ? failure : **other).build.source;
  const std::size_t mark = source.rfind(users_mark);
  // For another binding, a twin notes its source as it was written.
  if (mark == std::string::npos && uses_own_runtime(*failure.task.suite)) return "";
  const std::string own = mark == std::string::npos ? source : source.substr(mark + users_mark.size());
  return own.find("#line") == std::string::npos ? own : "";
}

std::string describe(const SimulatorReport::Place& place, const std::string& source) {
  if (place.file != users_file) return fmt::format("line {} of {}", place.line, place.file);
  std::istringstream lines(source);
  std::string text;
  std::size_t number = 0;
  while (number < place.line && std::getline(lines, text)) {
    ++number;
  }
  const std::size_t start = text.find_first_not_of(" \t\r");
  if (number < place.line || start == std::string::npos) return fmt::format("line {}", place.line);
  return fmt::format("line {} (`{}`)", place.line, support::shortened(text.substr(start), quoted_bytes));
}

// The kernels of the runtime and of other bindings are not the user's.
std::string read_simulator(const Outcome& failure, const Failures& failures) {
  const SimulatorReport report = SimulatorReport::first_in(failure.log);
  const bool is_marked = std::ranges::count(report.places, users_file, &SimulatorReport::Place::file) > 0;
  const bool is_not_ours = !report.kernel.empty() && !report.kernel.starts_with(runtimes_prefix);
  if (!is_marked && !(is_not_ours && uses_own_runtime(*failure.task.suite))) return "";
  const std::string source = find_source(failure, report.kernel, failures);
  std::vector<std::string> places;
  places.reserve(report.places.size());
  for (const SimulatorReport::Place& place : report.places) {
    places.push_back(describe(place, source));
  }
  return support::printable_name(fmt::format("Oclgrind finds the fault in the kernel {}{}{}", report.kernel,
                                             places.empty() ? "" : ", at ", fmt::join(places, " and ")));
}

// The runtime's ledger counts only what the case itself holds.
std::string read_ledger(const Outcome& failure) {
  const protocol::Result& result = failure.result;
  if (result.symptom != Symptom::leak || result.leaked_bytes == 0 || !uses_own_runtime(*failure.task.suite)) return "";
  return topic_of(failure) + " still owns memory of its context when it ends";
}

// Then the kernel may be sound, and miscompiled here. A simulator may have run a smaller size.
bool stays_inside_elsewhere(const Outcome& overrun, const std::vector<Outcome>& outcomes) {
  return std::ranges::any_of(outcomes, [&](const Outcome& other) {
    const bool is_scaled = other.task.target->device.is_simulator() && other.task.info->parameters.contains("n");
    return has_passed(other) && is_same_case(overrun, other) && !is_scaled;
  });
}

// What a kernel whose behaviour is not defined can come to.
bool may_be_undefined(const protocol::Result& result) {
  const protocol::Fault& fault = result.fault;
  if (fault.obstacle != protocol::Obstacle::none || fault.signal == "SIGKILL" || !fault.hardware.empty()) return false;
  if (is_compiler_crash(result.symptom, fault)) return false;
  if (result.symptom == Symptom::error) return !fault.driver_status.empty() && fault.call != "clBuildProgram";
  return result.symptom == Symptom::wrong_data || result.symptom == Symptom::crash || result.symptom == Symptom::hang;
}

// A kernel that races or overruns on one device does so on all, whatever comes of it there.
void spread(Symptom symptom, const Failures& failures) {
  for (const Outcome* shown : failures) {
    if (shown->result.symptom != symptom || shown->result.fault.program.empty()) continue;
    for (Outcome* other : failures) {
      if (is_same_case(*shown, *other) && may_be_undefined(other->result))
        other->result.fault.program = shown->result.fault.program;
    }
  }
}

}  // namespace

void find_faulty_programs(std::vector<Outcome>& outcomes) {
  Failures failures;
  for (Outcome& outcome : outcomes) {
    if (outcome.task.suite->is_users && is_failure(outcome.result.status)) failures.push_back(&outcome);
  }
  for (Outcome* failure : failures) {
    protocol::Result& result = failure->result;
    if (result.symptom == Symptom::bad_access) {
      result.fault.program = read_simulator(*failure, failures);
      result.message = without_quotations(result.message);
    } else if (result.fault.program.empty()) {
      result.fault.program = read_ledger(*failure);
    } else if (is_overrun(result) && (result.status == Status::flaky || stays_inside_elsewhere(*failure, outcomes))) {
      result.fault.program.clear();
    }
  }
  // A simulator's word comes last, and so stands, since it has the line.
  spread(Symptom::wrong_data, failures);
  spread(Symptom::bad_access, failures);
}

}  // namespace gpuassay::diagnosis
