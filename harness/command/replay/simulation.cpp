#include "replay/simulation.hpp"

#include <fmt/format.h>

#include <numeric>

#include "diagnosis/simulator_report.hpp"
#include "launch/includes.hpp"
#include "support/text.hpp"

namespace gpuassay::replay {
namespace {

using diagnosis::SimulatorReport;
using launch::Launch;

// Its optimiser moves loads, loses lines, and makes instructions that it cannot run.
// So does the inlining of a function with restricted parameters.
constexpr const char* unoptimised = "-cl-opt-disable -Drestrict= -D__restrict= -D__restrict__=";
// It keeps about a hundred bytes for each of memory.
constexpr std::size_t most_bytes_for_races = 8 * MiB;
constexpr std::size_t most_bytes = 512 * MiB;
constexpr double seconds_for_ends = 4;
constexpr double seconds_to_explain = 10;
constexpr std::size_t quoted_bytes = 100;
constexpr const char* racing = "has a data race";

std::int64_t product(const launch::Extent& extent) {
  return std::reduce(extent.begin(), extent.end(), std::int64_t{1}, std::multiplies());
}

std::string describe(const SimulatorReport::Place& place, const Launch& launch) {
  const std::string text = line_of(launch.program.text, place.file, place.line);
  return fmt::format("line {}{}{}", place.line, place.file == launch::source_name ? "" : " of " + place.file,
                     text.empty() ? "" : " (`" + support::shortened(text, quoted_bytes) + "`)");
}

// An address has the allocation's number above its offset, but Oclgrind does not say which argument has which number.
std::string name_buffer(const SimulatorReport& report, const Launch& launch) {
  constexpr int offset_bits = 48;
  const std::size_t mark = report.heading.find("global memory address 0x");
  if (mark == std::string::npos || report.places.empty()) return "";
  const std::uint64_t address = std::strtoull(&report.heading[report.heading.find("0x", mark)], nullptr, 16);
  const auto offset = static_cast<std::int64_t>(address << (64 - offset_bits)) >> (64 - offset_bits);
  const std::set<std::string> names =
      names_in(line_of(launch.program.text, report.places[0].file, report.places[0].line));
  const bool is_race = report.heading.find("race") != std::string::npos;
  std::vector<std::string> places;
  for (const launch::Memory& memory : launch.memories) {
    const auto step = static_cast<std::int64_t>(memory.step());
    const bool is_inside = offset >= 0 && std::cmp_less_equal(offset + step, memory.bytes());
    const bool is_only_read = is_race && memory.result == memory.data;
    if (names.contains(memory.name) && is_inside == is_race && !is_only_read)
      places.push_back(fmt::format("{}[{}]{}", memory.name, offset / step,
                                   is_race ? "" : fmt::format(" (it has {} elements)", memory.count)));
  }
  return places.empty() ? "" : fmt::format(", at {}", fmt::join(places, " or "));
}

std::optional<Fault> read_report(const std::string& log, const Launch& launch) {
  struct Meaning {
    const char* opening;
    const char* cause;
    const char* advice;
  };
  constexpr const char* keep_inside = "check the index against the buffer's size, and that size against the grid";
  constexpr const char* order_items =
      "put a barrier with the right fence between the two, or use atomics; nothing orders two work-groups";
  constexpr const char* meet_all = "let every work-item of a group reach each barrier, the same number of times";
  constexpr const char* give_value = "give each variable, and local memory, a value before it is read";
  constexpr auto meanings = std::to_array<Meaning>(
      {{"Invalid read", "reads out of bounds", keep_inside},
       {"Invalid write", "writes out of bounds", keep_inside},
       {"Index (", "indexes an array out of bounds", keep_inside},
       {"Invalid memory", "accesses memory that is not aligned for its type",
        "use vload and vstore, or align the data"},
       {"Unaligned address", "uses an atomic that is not aligned", "align the data"},
       {"Read-write data race", racing, order_items},
       {"Write-write data race", racing, order_items},
       {"Work-group divergence", "has a barrier that only some work-items reach", meet_all},
       {"Work-item finished without", "does not wait for an asynchronous copy", "call wait_group_events"},
       {"Uninitialized value written to global", "uses a value that was never set", give_value},
       {"Controlflow depends on uninitialized", "uses a value that was never set", give_value}});
  // Kernels often move values that were never set through local memory, and then do not use them.
  const std::size_t start =
      !log.starts_with("\nUninitialized")
          ? 0
          : std::min({log.find("\nUninitialized value written to global"), log.find("\nControlflow"), log.size()});
  const SimulatorReport report = SimulatorReport::first_in(log.substr(start));
  const auto* const meaning =
      std::ranges::find_if(meanings, [&](const Meaning& one) { return report.heading.starts_with(one.opening); });
  if (meaning == meanings.end()) return std::nullopt;
  std::vector<std::string> places;
  places.reserve(report.places.size());
  for (const SimulatorReport::Place& place : report.places) {
    places.push_back(describe(place, launch));
  }
  Fault fault{meaning->cause + name_buffer(report, launch), {}, meaning->advice};
  if (!places.empty()) fault.evidence.push_back(fmt::format("Oclgrind finds it at {}", fmt::join(places, " and ")));
  fault.evidence.push_back("Oclgrind reported: " + report.heading);
  return fault;
}

// The usual way to add floats: a plain read gives a guess, which the exchange then checks.
bool is_compare_loop(const std::string& log) {
  const std::size_t start = log.find("Read-write data race");
  const std::string report = start == std::string::npos ? "" : log.substr(start, log.find("\n\n", start) - start);
  return report.find("xchg") != std::string::npos && report.find("= load ") != std::string::npos;
}

}  // namespace

Launch pinned(Launch launch) {
  constexpr std::int64_t usual = 64;
  if (launch.local != launch::any_group) return launch;
  launch.local.assign(launch.global.size(), 1);
  launch.local[0] = std::gcd(launch.global[0], usual);
  return launch;
}

Replayer& Simulator::replayer(support::Environment switches) {
  switches.insert(without_layers.begin(), without_layers.end());
  switches.insert({{"OCLGRIND_MAX_ERRORS", "4"},
                   {"OCLGRIND_DATA_RACES", "0"},
                   {"OCLGRIND_QUICK", "0"},
                   {"OCLGRIND_GLOBAL_MEM_SIZE", std::to_string(2 * most_bytes)},
                   {"OCLGRIND_CONSTANT_MEM_SIZE", std::to_string(most_bytes)},
                   {"OCLGRIND_LOCAL_MEM_SIZE", std::to_string(16 * MiB)},
                   {"OCLGRIND_MAX_WGSIZE", "8192"}});
  return panel_.at(*panel_.simulator(), "simulator", switches);
}

std::optional<Witness> Simulator::witness() {
  if (panel_.simulator() == nullptr) return std::nullopt;
  return Witness{Witness::Kind::simulator, &replayer({}), unoptimised, seconds_to_explain};
}

Simulation Simulator::attempt(const Subject& subject, const support::Environment& switches, double seconds) {
  Replayer& worker = replayer(switches);
  Simulation simulation{.trial = worker.run(with_options(pinned(subject.launch), unoptimised), seconds)};
  simulation.fault = read_report(simulation.trial.log, subject.launch);
  if (const std::size_t fatal = simulation.trial.log.find("OCLGRIND FATAL ERROR"); fatal != std::string::npos) {
    simulation.trial.ending = Ending::unsupported;
    simulation.trial.message = simulation.trial.log.substr(simulation.trial.log.find('\n', fatal) + 1);
  }
  // It stops reporting after a few, for the life of its process.
  if (!SimulatorReport::first_in(simulation.trial.log).heading.empty()) worker.restart();
  if (simulation.fault && is_compare_loop(simulation.trial.log) && switches.contains("OCLGRIND_DATA_RACES")) {
    support::Environment blind = switches;
    blind.erase("OCLGRIND_DATA_RACES");
    Simulation rest = attempt(subject, blind, seconds);
    rest.has_compare_loop = true;
    return rest;
  }
  const bool may_lack_fence = simulation.fault && simulation.fault->cause.starts_with(racing) &&
                              subject.freedoms.has("barrier") &&
                              !names_in(subject.launch.program.text).contains("ga_barrier");
  if (!may_lack_fence) return simulation;
  Simulation stronger = attempt(subject.with(fenced(subject.launch)), switches, seconds);
  if (stronger.fault || !stronger.trial.is_done()) return stronger.fault ? simulation : stronger;
  stronger.weak_fence = simulation.fault;
  stronger.weak_fence->advice = "give the barrier between the two CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";
  return stronger;
}

Simulation Simulator::run(const Subject& subject, double seconds) {
  const Launch& launch = subject.launch;
  if (panel_.simulator() == nullptr || !launch.program.is_source() || launch.bytes() > most_bytes) return {};
  const bool seeks_races = launch.bytes() <= most_bytes_for_races;
  support::Environment switches{{"OCLGRIND_DATA_RACES", seeks_races ? "1" : "0"}, {"OCLGRIND_QUICK", "1"}};
  Simulation found = attempt(subject, switches, std::max(seconds, seconds_for_ends));
  const std::int64_t groups = product(launch.global) / product(pinned(launch).local);
  if (found.trial.is_done()) found.reach = groups <= 2 ? Simulation::Reach::whole : Simulation::Reach::ends;
  found.sought_races = seeks_races && !found.has_compare_loop;
  if (found.fault || found.reach != Simulation::Reach::ends) return found;
  // Much of a short run's time is that of its buffers.
  const double likely_seconds = found.trial.seconds * static_cast<double>(groups) / 8;
  found.trial = {{.ending = Ending::unsupported}};
  if (likely_seconds > seconds) return found;
  switches.erase("OCLGRIND_QUICK");
  Simulation whole = attempt(subject, switches, seconds);
  whole.reach = Simulation::Reach::whole;
  whole.sought_races = seeks_races && !whole.has_compare_loop;
  return whole.fault || whole.trial.is_done() ? whole : found;
}

std::optional<Fault> Simulator::find_undefined_value(const Subject& subject) {
  if (panel_.simulator() == nullptr || !subject.launch.program.is_source()) return std::nullopt;
  std::optional<Fault> fault =
      attempt(subject, {{"OCLGRIND_UNINITIALIZED", "1"}, {"OCLGRIND_MAX_ERRORS", "1000"}}, seconds_to_explain).fault;
  if (!fault) fault = find_bad_arithmetic(subject);
  return fault ? fault : find_false_assumption(subject);
}

std::optional<Fault> Simulator::find_bad_arithmetic(const Subject& subject) {
  Launch checked = with_options(subject.launch,
                                "-fsanitize=float-cast-overflow,integer-divide-by-zero -fsanitize-minimal-runtime "
                                "-fsanitize-recover=float-cast-overflow,integer-divide-by-zero");
  checked.program.text.append("\n").append(embedded("arithmetic.cl"));
  const std::string heading =
      SimulatorReport::first_in(attempt(subject.with(checked), {}, seconds_to_explain).trial.log).heading;
  const std::string evidence = "Oclgrind meets that with these inputs, and each driver may give another value for it";
  if (heading.ends_with("address 0x1"))
    return Fault{"converts a float to an integer that cannot hold it", {evidence}, "use convert_TYPE_sat"};
  if (heading.ends_with("address 0x2")) return Fault{"divides an integer by zero", {evidence}, "check the divisor"};
  return std::nullopt;
}

// Oclgrind's compiler takes Clang's own options, which say what an optimiser may not assume.
std::optional<Fault> Simulator::find_false_assumption(const Subject& subject) {
  const Launch launch = pinned(strict(subject.launch, false));
  const auto run = [&](const char* options) {
    return replayer({}).run(with_options(launch, options), seconds_to_explain);
  };
  const Trial plain = run(unoptimised);
  const auto is_same = [&](const Trial& other) {
    return other.is_done() && !compare(subject, plain.outputs, other.outputs);
  };
  if (!plain.is_done()) return std::nullopt;
  if (const Trial optimised = run("-O2"); !optimised.is_done() || is_same(optimised)) return std::nullopt;
  const auto evidence = [](const char* option) {
    return std::vector{fmt::format("optimising changes its result on Oclgrind too, unless {} is given", option)};
  };
  if (is_same(run("-O2 -fwrapv")))
    return Fault{"overflows a signed integer", evidence("-fwrapv"), "compute in an unsigned or a wider type"};
  if (is_same(run("-O2 -fno-strict-aliasing")))
    return Fault{"reads memory as another type than it was written as", evidence("-fno-strict-aliasing"),
                 "use as_TYPE or a union"};
  return std::nullopt;
}

}  // namespace gpuassay::replay
