#include "diagnose/endurance.hpp"

#include <fmt/core.h>

#include "diagnosis/blame.hpp"
#include "support/interruption.hpp"

namespace gpuassay::diagnose {
namespace {

constexpr std::uint64_t runs_for_each_odd_one = 200;

void note_oddity(const Subject& subject, const Trial& usual, const Trial& odd, Regular& regular) {
  constexpr launch::Word last_bits = 1 << 12;
  const replay::Difference difference = compare(subject, usual.outputs, odd.outputs);
  if (!difference) return;
  regular.odd_runs += odd.odd_runs;
  for (const replay::Element& element : difference.elements) {
    const launch::Word right = word_of(subject, usual.outputs, element);
    const launch::Word wrong = word_of(subject, odd.outputs, element);
    regular.is_rounding &= std::max(right, wrong) - std::min(right, wrong) < last_bits;
    const launch::Memory& memory = subject.launch.memories[element.memory];
    if (regular.oddity.empty())
      regular.oddity = fmt::format("{}[{}] was {}, and is otherwise {}", memory.name, element.index,
                                   memory.type->text(wrong), memory.type->text(right));
  }
}

}  // namespace

void endure(std::vector<Regular>& regulars, double seconds, const std::function<void(const std::string&)>& show) {
  const auto start = support::Clock::now();
  for (std::size_t turn = 0; !regulars.empty() && support::seconds_since(start) < seconds && !support::is_interrupted();
       ++turn) {
    Regular& regular = regulars[turn % regulars.size()];
    if (regular.court->panel.seconds_left() < 2) break;
    const Subject subject = regular.load();
    show(fmt::format("gpuassay: repeating, {:.0f} s left", seconds - support::seconds_since(start)));
    replay::Replayer& replayer = *regular.court->own.replayer;
    const Trial repeated = replayer.repeat(subject.launch);
    regular.runs += repeated.runs;
    if (repeated.odd_runs == 0) continue;
    // Of the two results that it gave, the one that a third run gives too is the usual one.
    const Trial usual = replayer.run(subject.launch);
    if (usual.is_done()) note_oddity(subject, usual, repeated, regular);
    // A kernel whose source is not known may add floats with atomics.
    regular.is_rounding &= subject.freedoms.has_atomics;
  }
}

std::optional<Charge> charge_hardware(const Regular& regular) {
  if (regular.oddity.empty() || regular.is_rounding || regular.odd_runs * runs_for_each_odd_one > regular.runs)
    return std::nullopt;
  return Charge{
      {.cause = "gives wrong data now and then: " + regular.oddity,
       .blame = record::Blame::hardware,
       .evidence = {fmt::format("{} of {} runs on the same input gave other bits", regular.odd_runs, regular.runs),
                    "no fault of the kernel's was found, though a very rare race would look the same"},
       .advice = std::string("repeat this on another card of its model; if that is right, ") + diagnosis::replace_card},
      protocol::Symptom::wrong_data};
}

}  // namespace gpuassay::diagnose
