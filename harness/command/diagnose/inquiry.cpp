// Rules out the program.

#include "diagnose/inquiry.hpp"

#include <fmt/core.h>

#include <future>

#include "support/host.hpp"

namespace gpuassay::diagnose {
namespace {

using protocol::Symptom;
using replay::Ending;
using replay::Simulation;

constexpr const char* mend_race =
    "put a barrier between work-items that share memory, or use atomics; with Oclgrind, this finding has the lines";

// A sound kernel that is compiled wrongly can leave its buffer too.
std::optional<Charge> find_overrun(Court& court, const Subject& subject, const Trial& trial,
                                   const Simulation& simulation) {
  const launch::Misses misses = find_strays(subject, trial);
  if (misses.strays.empty() || simulation.reach == Simulation::Reach::whole) return std::nullopt;
  if (const Trial plain = court.plainest().run(subject.launch); plain.is_done() && find_strays(subject, plain).empty())
    return std::nullopt;
  return describe_overrun(subject, misses.strays.front());
}

std::optional<Charge> find_forbidden_write(const Subject& subject, const Trial& trial, const History& history) {
  for (std::size_t place = 0; place < history.is_read_only.size(); ++place) {
    const launch::Memory& memory = subject.launch.memories[place];
    if (!history.is_read_only[place] || trial.outputs.contents(place) == memory.data) continue;
    return Charge::of_program({fmt::format("writes to `{}`, which was made with CL_MEM_READ_ONLY", memory.name),
                               {"a driver may drop such a write"},
                               "make that memory with CL_MEM_READ_WRITE"},
                              Symptom::bad_access);
  }
  return std::nullopt;
}

void note_reach(const Court& court, const Subject& subject, const Simulation& simulation, Hearing& hearing) {
  if (simulation.clears()) {
    hearing.cleared.emplace_back("Oclgrind finds no bad access, race or divergent barrier");
    return;
  }
  const std::string reason =
      !subject.launch.program.is_source()            ? "it has no source for Oclgrind or another driver"
      : court.panel.simulator() == nullptr           ? "Oclgrind is not installed, or is turned off"
      : simulation.reach == Simulation::Reach::none  ? "on Oclgrind it " + simulation.trial.describe()
      : simulation.has_compare_loop                  ? "Oclgrind takes its loop of atomic_cmpxchg for a race"
      : simulation.reach == Simulation::Reach::whole ? "its memory is too large for Oclgrind to seek races"
                                                     : "Oclgrind ran only its first and last work-group";
  hearing.open_questions.push_back(
      fmt::format("bad accesses and races that do not change its result, since {}", reason));
}

// Guards and another order of work-items stand in for the simulator.
std::optional<Charge> probe(Court& court, const Subject& subject, const Trial& trial, bool is_steady,
                            const Simulation& simulation, Hearing& hearing) {
  if (simulation.clears()) return std::nullopt;
  if (simulation.reach != Simulation::Reach::whole && is_steady &&
      !(subject.freedoms.has_atomics && subject.launch.program.is_source())) {
    if (const auto fault = probe_surroundings(subject, court.own, trial.outputs))
      return Charge::of_program(*fault, Symptom::bad_access);
    hearing.cleared.emplace_back("guards show no access just outside a buffer");
  }
  if (subject.freedoms.has_atomics) return std::nullopt;
  const std::optional<bool> depends = depends_on_order(subject, court.plainest());
  if (depends == false) hearing.cleared.emplace_back("another order of work-items gives the same result");
  if (depends != true) return std::nullopt;
  return Charge::of_program({"has a data race",
                             {"without optimisation, its result changes when its work-items run in another order, and "
                              "it has no atomics"},
                             mend_race},
                            Symptom::bad_access);
}

// Only one work-item has no order to depend on.
Subject alone(const Subject& subject) {
  launch::Launch single = subject.launch;
  single.global.assign(single.global.size(), 1);
  single.local = single.global;
  return subject.with(std::move(single));
}

void judge_run(Court& court, const Subject& subject, const History& history, const Trial& first,
               const Simulation& simulation, Hearing& hearing) {
  const Trial again = court.own.run(subject.launch);
  const bool is_steady = again.is_done() && !compare(subject, first.outputs, again.outputs);
  const bool is_as_recorded = !compare(subject, first.outputs, recorded_outputs(subject, first));
  if (hearing.takes(find_overrun(court, subject, first, simulation))) return;
  if (hearing.takes(find_forbidden_write(subject, first, history))) return;
  if (rule_out_unwritten(court, subject, history, hearing)) return;
  if (hearing.takes(probe(court, subject, first, is_steady, simulation, hearing))) return;
  note_reach(court, subject, simulation, hearing);
  if (subject.freedoms.has_atomics &&
      (!is_steady || !is_as_recorded || depends_on_order(subject, court.plainest()) != false)) {
    hearing.open_questions.emplace_back(
        "a wrong result of more than one work-item, since the order of atomics may change it");
    const Subject single = alone(subject);
    const Simulation simulated = court.simulator.run(single, 1);
    if (!simulated.clears()) return;
    if (const Trial trial = court.own.run(single.launch); trial.is_done())
      question_result(court, single, trial, simulated, history.has_program_passed, hearing);
    return;
  }
  if (const auto fault = is_steady && is_as_recorded ? std::nullopt : court.simulator.find_undefined_value(subject)) {
    hearing.charge = Charge::of_program(*fault, Symptom::wrong_data);
    return;
  }
  if (is_steady && !is_as_recorded) {
    hearing.unjudged =
        "its replay gives another result than the program got; other commands may have changed its memory";
    return;
  }
  hearing.is_regular = is_steady;
  if (is_steady) hearing.cleared.emplace_back("a replay gives the recorded result, twice");
  if (!is_steady)
    hearing.open_questions.emplace_back("a fault that comes and goes, since its result changes from run to run");
  question_result(court, subject, first, simulation, history.has_program_passed, hearing);
}

}  // namespace

launch::Outputs recorded_outputs(const Subject& subject, const Trial& replayed) {
  launch::Outputs outputs = replayed.outputs;
  for (std::size_t place = 0; place < outputs.memories.size(); ++place) {
    const launch::Bytes& result = subject.launch.memories[place].result;
    outputs.memories[place].replace(launch::guard_bytes, result.size(), result);
  }
  return outputs;
}

launch::Misses find_strays(const Subject& subject, const Trial& trial) {
  launch::Launch bare{};
  for (const launch::Memory& memory : subject.launch.memories) {
    bare.memories.push_back({memory.name, memory.type, memory.count});
  }
  return find_misses(bare, trial.outputs);
}

Charge describe_overrun(const Subject& subject, const launch::Stray& stray) {
  const auto& [memory, is_before, bytes] = stray;
  const launch::Memory& own = subject.launch.memories[memory];
  return Charge::of_program({fmt::format("writes out of bounds, {} `{}` (it has {} elements)",
                                         is_before ? "before" : "after", own.name, own.count),
                             {fmt::format("{} guard bytes on that side are overwritten in a replay", bytes)},
                             "check the index against the buffer's size, and that size against the grid"},
                            Symptom::bad_access);
}

bool rule_out_unwritten(Court& court, const Subject& subject, const History& history, Hearing& hearing) {
  if (std::ranges::all_of(history.unwritten, &Intervals::empty)) return false;
  replay::Blanks blanks = probe_unwritten(subject, court.own, history.unwritten);
  hearing.filled = std::move(blanks.filled);
  if (!blanks.fault) return false;
  const auto is_seen = [&](std::size_t memory) { return history.is_seen[memory]; };
  if (blanks.tainted.empty() || !history.has_ended || std::ranges::any_of(blanks.tainted, is_seen)) {
    hearing.charge = Charge::of_program(*blanks.fault, Symptom::wrong_data);
  } else {
    hearing.flaws.push_back(blanks.fault->cause + ", though nothing reads its result");
  }
  return hearing.charge.has_value();
}

Court::Court(replay::Panel& panel, const replay::Target& target)
    : panel(panel), target(target), own{Witness::Kind::own, &panel.at(target)} {
  // A CUDA launch that was recorded whole had ended within two seconds. One that lacks some memory may never end.
  if (target.device.api == "cuda") own.seconds = 4;
  if (!support::variable("OPENCL_LAYERS").empty())
    witnesses.push_back({Witness::Kind::without_layers, &panel.at(target, "bare", replay::without_layers)});
  witnesses.push_back(unoptimised());
  for (const replay::Target* other : panel.others(target)) {
    witnesses.push_back({Witness::Kind::other, &panel.at(*other, "other", replay::without_layers)});
  }
}

Subject Court::prepare(launch::Launch launch) const {
  const Trial built = own.replayer->inspect(launch.program, launch.kernel);
  if (!built.is_done() && panel.is_late()) throw std::runtime_error("--max-time was up");
  if (!built.is_done()) throw std::runtime_error("in a replay it " + built.describe());
  Subject subject(std::move(launch), built.parameters);
  for (std::size_t place = 0; place < std::min(built.parameters.size(), subject.launch.arguments.size()); ++place) {
    using enum launch::Parameter::Kind;
    const launch::Parameter::Kind kind = built.parameters[place].kind;
    launch::Argument& argument = subject.launch.arguments[place];
    const auto* given = std::get_if<launch::Value>(&argument);
    // A null pointer says both "no buffer" and "local memory".
    if (kind == buffer && std::holds_alternative<launch::Local>(argument))
      argument = launch::Value{&launch::uint64, launch::Bytes(sizeof(void*), '\0')};
    else if (given != nullptr && kind != value && kind != unknown && *given->type != launch::uint64)
      throw Unreplayable("it is given a pipe, a queue, another API's object or a bad pointer");
  }
  return subject;
}

Witness Court::plainest() const {
  if (witnesses.front().kind != Witness::Kind::without_layers) return unoptimised();
  return {Witness::Kind::unoptimised, &panel.at(target, "unoptimised", replay::without_layers), unoptimised().options};
}

// It has a worker of its own, since PoCL optimises all of a process's kernels as it did the first.
Witness Court::unoptimised() const {
  return {Witness::Kind::unoptimised, &panel.at(target, "unoptimised"), "-cl-opt-disable"};
}

std::vector<Opinion> ask_all(const std::vector<Witness>& witnesses, const std::function<Trial(const Witness&)>& ask) {
  std::vector<std::future<Trial>> asked;
  asked.reserve(witnesses.size());
  for (const Witness& witness : witnesses) {
    asked.push_back(std::async(std::launch::async, ask, std::cref(witness)));
  }
  std::vector<Opinion> opinions;
  opinions.reserve(witnesses.size());
  for (std::size_t place = 0; place < witnesses.size(); ++place) {
    opinions.push_back({witnesses[place], asked[place].get()});
  }
  return opinions;
}

Hearing hear(Court& court, const Subject& subject, const History& history, double simulator_seconds) {
  if (subject.launch.program.api() == "cuda") return hear_cuda(court, subject, history);
  auto simulating = std::async(std::launch::async, [&] { return court.simulator.run(subject, simulator_seconds); });
  Witness own = court.own;
  if (!history.has_ended) own.seconds = hang_seconds;
  const Trial first = own.run(subject.launch);
  const Simulation simulation = simulating.get();
  Hearing hearing;
  if (simulation.fault) {
    hearing.charge = Charge::of_program(*simulation.fault, Symptom::bad_access);
  } else if (first.is_done()) {
    judge_run(court, subject, history, first, simulation, hearing);
  } else if (history.has_ended || first.ending == Ending::unsupported ||
             (first.ending == Ending::hung && !history.was_program_stopped)) {
    hearing.unjudged = "in a replay it " + first.describe();
  } else {
    hearing.charge = question_breakdown(court, subject, first, simulation);
  }
  // A driver that orders only the memory that it is asked to is within its rights.
  if (const auto& weak = simulation.weak_fence;
      weak && hearing.charge && hearing.charge->blame != record::Blame::program) {
    hearing.charge = Charge::of_program(*weak, Symptom::bad_access);
  } else if (weak) {
    hearing.flaws.push_back(fmt::format("{}, since a barrier has a fence for only one kind of memory; {}", weak->cause,
                                        weak->evidence.front()));
  }
  if (!hearing.charge && court.panel.is_late()) return {.unjudged = "--max-time was up"};
  if (!hearing.charge || !hearing.charge->source.empty() || !subject.launch.program.is_source()) return hearing;
  hearing.charge->source = subject.launch.program.text;
  return hearing;
}

}  // namespace gpuassay::diagnose
