// What a driver's makers need, and what its user can do meanwhile.

#include <fmt/format.h>

#include <span>

#include "diagnose/inquiry.hpp"
#include "diagnose/resemblance.hpp"
#include "launch/reproducer.hpp"
#include "replay/shrinking.hpp"

namespace gpuassay::diagnose {
namespace {

using diagnosis::Experiment;
using replay::Dissent;

constexpr double shrinking_seconds = 25;
constexpr std::size_t most_shown = 12;

using Check = std::function<bool(const Witness&)>;

// A change that is made to a launch can give it a fault of its own.
bool is_sound(Court& court, const Subject& subject, const Witness& reference) {
  const replay::Simulation simulation = court.simulator.run(subject, 1);
  if (simulation.fault) return false;
  if (simulation.clears()) return true;
  const Trial trial = reference.run(subject.launch);
  launch::Launch unpromising = subject.launch;
  unpromising.printed.reset();
  return trial.is_done() && find_misses(unpromising, trial.outputs).empty() &&
         !probe_surroundings(subject, reference, trial.outputs) && depends_on_order(subject, reference) != true;
}

void advise(Court& court, const Subject& subject, const Witness& reference, const Check& is_right, Charge& charge) {
  const protocol::DeviceRecord& device = court.target.device;
  if (device.api == "cuda") return;
  if (reference.kind == Witness::Kind::without_layers) {
    charge.advice =
        "take the layers out of OPENCL_LAYERS one by one, and report this to the makers of the one at fault";
    return;
  }
  Look look{subject.freedoms, charge.symptom};
  std::vector<std::string> workarounds;
  const Witness unoptimised = court.unoptimised();
  const auto helps = [&](Experiment experiment, const Witness& witness) {
    return look.is_right_with[experiment] = is_right(witness);
  };
  if (helps(Experiment::no_optimisation, unoptimised)) workarounds.push_back("build it with " + unoptimised.options);
  for (const Experiment experiment : {Experiment::no_vectoriser, Experiment::other_barriers}) {
    for (const auto& [name, value] : diagnosis::switches_for(experiment)) {
      if (name.starts_with("POCL_") ? device.driver_name != "pocl" : device.driver_name != "intel") continue;
      const Witness switched{Witness::Kind::own, &court.panel.at(court.target, "switched", {{name, value}})};
      if (helps(experiment, switched)) workarounds.push_back(fmt::format("set {}={}", name, value.value_or("")));
    }
  }
  charge.like = find_like(device, look);
  charge.advice = fmt::format("try a newer driver than {}, or send its makers the reproducer", device.driver);
  if (!workarounds.empty()) charge.advice += fmt::format("; until then, {}", fmt::join(workarounds, ", or "));
}

double time_to_shrink(const Court& court) {
  return std::min(shrinking_seconds, court.panel.seconds_left() / 2);
}

launch::Launch expecting(const Dissent& dissent) {
  launch::Launch launch = dissent.subject.launch;
  std::ranges::for_each(launch.memories, [](launch::Memory& memory) { memory.result.clear(); });
  launch.printed = dissent.difference.is_in_print ? std::optional(dissent.other.printed) : std::nullopt;
  const std::vector<replay::Element>& elements = dissent.difference.elements;
  for (const replay::Element& element : std::span(elements).first(std::min(elements.size(), most_shown))) {
    launch::Memory& memory = launch.memories[element.memory];
    launch::Memory single{memory.name, memory.type, 1, " "};
    launch::append_word(single.result, word_of(dissent.subject, dissent.other, element), memory.step());
    single.tolerance.absolute = static_cast<double>(element.margin);
    memory.allowed.push_back(single.promise(0));
    memory.allowed.back().index = element.index;
  }
  return launch;
}

}  // namespace

void add_reproducer(const Court& court, const launch::Launch& launch, const launch::Misses& shown,
                    const std::vector<std::string>& users_memories, Charge& charge) {
  const protocol::DeviceRecord& device = court.target.device;
  const std::string holding =
      users_memories.empty()
          ? fmt::format("the reproducer has the program's own code{}",
                        launch.memories.empty() ? "" : " and scalars, with made-up data")
          : fmt::format("the reproducer holds the program's own data in `{}`, since it did not fail with made-up data",
                        fmt::join(users_memories, "`, `"));
  launch::Reproducer reproducer = launch::write_reproducer(
      launch, shown, device.name,
      {fmt::format("A fault that gpuassay {} found in a program, made smaller", GPUASSAY_VERSION),
       fmt::format("Device: {}, driver {}", device.name, device.driver), "Note: " + holding});
  charge.evidence.push_back(holding);
  charge.reproducer = "reproducer.c";
  charge.reproducer_files = std::move(reproducer.data);
  charge.reproducer_files[charge.reproducer] = std::move(reproducer.text);
  if (launch.program.is_source()) charge.source = launch.program.text;
}

void hand_over(Court& court, const Dissent& dissent, const Witness& reference, Charge& charge) {
  const auto dissent_of = [&](const Subject& subject, const Witness& own) -> std::optional<std::optional<Dissent>> {
    const Trial first = own.run(subject.launch);
    const Trial second = reference.run(subject.launch);
    if (!first.is_done() || !second.is_done()) return std::nullopt;
    return find_dissent(subject, own, reference, first.outputs, second.outputs);
  };
  advise(
      court, dissent.subject, reference,
      [&](const Witness& own) {
        const auto found = dissent_of(dissent.subject, own);
        return found && !*found;
      },
      charge);
  Dissent smallest = dissent;
  const auto still_fails = [&](const Subject& candidate) {
    auto found = dissent_of(candidate, court.own).value_or(std::nullopt);
    if (!found || !is_sound(court, candidate, reference)) return false;
    smallest = std::move(*found);
    return true;
  };
  const replay::Shrunk shrunk = shrink(dissent.subject, still_fails, time_to_shrink(court));
  const launch::Launch launch = expecting(smallest);
  add_reproducer(court, launch, find_misses(launch, smallest.own), shrunk.users_memories, charge);
}

void hand_over(Court& court, const Subject& subject, const Trial& failure, const Witness& reference, Charge& charge) {
  const bool has_kernel = !subject.launch.kernel.empty();
  const auto attempt = [&](const Subject& candidate, Witness witness) {
    witness.seconds = hang_seconds;
    if (has_kernel) return witness.run(candidate.launch);
    return witness.replayer->build(replay::with_options(candidate.launch, witness.options).program, 2 * hang_seconds);
  };
  advise(
      court, subject, reference, [&](const Witness& own) { return attempt(subject, own).is_done(); }, charge);
  const auto still_fails = [&](const Subject& candidate) {
    const Trial trial = attempt(candidate, court.own);
    return trial.ending == failure.ending && trial.is_of_build() == failure.is_of_build() &&
           attempt(candidate, reference).is_done() && (!has_kernel || is_sound(court, candidate, reference));
  };
  replay::Shrunk shrunk{subject, {}};
  if (has_kernel) {
    shrunk = shrink(subject, still_fails, time_to_shrink(court));
  } else {
    shrunk.subject.launch.program = replay::shrink_program(subject, still_fails, time_to_shrink(court));
  }
  shrunk.subject.launch.printed.reset();
  add_reproducer(court, shrunk.subject.launch, {}, shrunk.users_memories, charge);
}

}  // namespace gpuassay::diagnose
