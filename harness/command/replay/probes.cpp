#include "replay/probes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace gpuassay::replay {
namespace {

using launch::Launch;
using launch::Outputs;

// As any type this is a large finite number, so a kernel that multiplies it by zero does not depend on it.
constexpr char large_byte = 0x4B;
constexpr double seconds_if_misled = 5;

void fill(launch::Memory& memory, const Intervals& bytes, char value) {
  for (const auto& [start, end] : bytes.ends) {
    memory.data.replace(start, end - start, end - start, value);
  }
}

// Wrong inputs can make a loop very long.
Trial run_misled(Witness witness, const Launch& launch, const Trial& usual) {
  witness.seconds = seconds_if_misled + 4 * usual.seconds;
  return witness.run(launch);
}

// Bytes that were passed over, or only copied, are no result.
std::optional<Element> find_dependent(const Subject& subject, const Outputs& zeroed, const Outputs& filled) {
  for (const Element& element : compare(subject, zeroed, filled).elements) {
    const std::size_t step = subject.launch.memories[element.memory].step();
    for (std::size_t place = element.index * step; place < (element.index + 1) * step; ++place) {
      const char low = zeroed.contents(element.memory)[place];
      const char high = filled.contents(element.memory)[place];
      if (low != high && (low != 0 || high != large_byte)) return element;
    }
  }
  return std::nullopt;
}

// The order of atomics changes the last bits of a sum, and the places of results. Unwritten memory changes their total.
bool changes_total(const Subject& subject, std::size_t memory, const Outputs& zeroed, const Outputs& filled) {
  const launch::Memory& own = subject.launch.memories[memory];
  launch::Word large = 0;
  std::fill_n(reinterpret_cast<char*>(&large), own.step(), large_byte);
  launch::Real change = 0;
  for (std::size_t index = 0; index < own.count; ++index) {
    const launch::Word low = word_of(subject, zeroed, {memory, index});
    const launch::Word high = word_of(subject, filled, {memory, index});
    change += (high == large ? 0 : own.type->value(high)) - own.type->value(low);
  }
  return std::abs(change) > own.type->value(large) / 2;
}

}  // namespace

Blanks probe_unwritten(const Subject& subject, const Witness& witness, const std::vector<Intervals>& unwritten) {
  Launch zeroed = subject.launch;
  for (std::size_t memory = 0; memory < unwritten.size(); ++memory) {
    fill(zeroed.memories[memory], unwritten[memory], 0);
  }
  const Trial low = witness.run(zeroed);
  if (!low.is_done()) return {};
  Blanks blanks{.filled = std::vector<Intervals>(unwritten.size())};
  for (std::size_t memory = 0; memory < unwritten.size(); ++memory) {
    if (unwritten[memory].empty()) continue;
    Launch filled = zeroed;
    fill(filled.memories[memory], unwritten[memory], large_byte);
    const Trial high = run_misled(witness, filled, low);
    if (high.ending == Ending::unsupported) return {};
    const launch::Memory& own = subject.launch.memories[memory];
    std::string effect = "it " + high.describe();
    if (high.is_done()) {
      for (const auto& [start, end] : unwritten[memory].ends) {
        for (std::size_t first = start, place = start; place <= end; ++place) {
          if (place < end && low.outputs.contents(memory)[place] == high.outputs.contents(memory)[place]) continue;
          blanks.filled[memory].add({std::exchange(first, place + 1), place});
        }
      }
      const std::optional<Element> element = find_dependent(subject, low.outputs, high.outputs);
      if (!element ||
          (subject.freedoms.has_atomics && !changes_total(subject, element->memory, low.outputs, high.outputs)))
        continue;
      const Trial again = witness.run(zeroed);
      if (!subject.freedoms.has_atomics && (!again.is_done() || compare(subject, low.outputs, again.outputs)))
        return {};
      for (const Element& changed : compare(subject, low.outputs, high.outputs).elements) {
        if (changed.memory != memory || element->memory == memory) blanks.tainted.insert(changed.memory);
      }
      effect = fmt::format("{}[{}] changes", subject.launch.memories[element->memory].name, element->index);
    }
    blanks.fault = {
        fmt::format("reads `{}` where nothing has written it", own.name),
        {fmt::format("no command had written {} of its {} bytes, from {}[{}] on; with other values there, {}",
                     unwritten[memory].bytes(), own.bytes(), own.name,
                     unwritten[memory].ends.begin()->first / own.step(), effect)},
        "clear it first, as with clEnqueueFillBuffer or cudaMemset; new memory is often zero, and need not be"};
    break;
  }
  return blanks;
}

std::optional<Fault> probe_surroundings(const Subject& subject, const Witness& witness, const Outputs& usual) {
  const launch::Bytes margin(launch::guard_bytes, large_byte);
  for (std::size_t memory = 0; memory < subject.launch.memories.size(); ++memory) {
    Launch padded = subject.launch;
    launch::Memory& own = padded.memories[memory];
    if (own.image || own.is_global || !own.pointers.empty()) continue;
    for (launch::Reference* reference : padded.references()) {
      if (reference->memory != memory) continue;
      if (reference->bytes == 0) reference->bytes = own.bytes() - reference->offset;
      reference->offset += margin.size();
    }
    const std::size_t bytes = own.bytes();
    own.data = (margin + own.data).append(margin);
    own.count = own.data.size() / own.step();
    Trial trial = witness.run(padded);
    if (!trial.is_done()) continue;
    const launch::Bytes first = trial.outputs.pack();
    const launch::Bytes contents(trial.outputs.contents(memory).substr(margin.size(), bytes));
    trial.outputs.memories[memory] =
        launch::Bytes(usual.memories[memory]).replace(launch::guard_bytes, bytes, contents);
    const Difference difference = compare(subject, usual, trial.outputs);
    if (difference.elements.empty()) continue;
    const Trial again = witness.run(subject.launch);
    if (!again.is_done() || compare(subject, usual, again.outputs) || witness.run(padded).outputs.pack() != first)
      break;
    const Element& changed = difference.elements.front();
    return Fault{fmt::format("reads out of bounds of `{}`", own.name),
                 {fmt::format("{}[{}] changes with the bytes that lie around that buffer",
                              subject.launch.memories[changed.memory].name, changed.index)},
                 "check the index against the buffer's size, and that size against the grid"};
  }
  return std::nullopt;
}

std::optional<bool> depends_on_order(const Subject& subject, const Witness& witness) {
  if (!subject.launch.program.is_source()) return std::nullopt;
  const Launch forwards = subject.freedoms.has_floats ? strict(subject.launch, false) : subject.launch;
  const std::optional<Launch> backwards = mirrored(forwards, subject.freedoms);
  const Trial first = backwards ? witness.run(forwards) : Trial{{.ending = Ending::unsupported}};
  if (!backwards || !first.is_done()) return std::nullopt;
  const Trial second = run_misled(witness, *backwards, first);
  if (!second.is_done()) return std::nullopt;
  return static_cast<bool>(compare(subject, first.outputs, second.outputs));
}

std::optional<Footprint> probe_bytes(const Subject& subject, const Witness& witness, std::size_t memory,
                                     const Intervals& bytes) {
  const launch::Bytes& data = subject.launch.memories[memory].data;
  Launch changed = subject.launch;
  launch::Bytes& flipped = changed.memories[memory].data;
  for (const auto& [start, end] : bytes.ends) {
    std::ranges::for_each(std::span(flipped).subspan(start, end - start), [](char& byte) { byte ^= large_byte; });
  }
  const Trial usual = witness.run(subject.launch);
  if (!usual.is_done()) return std::nullopt;
  Trial other = run_misled(witness, changed, usual);
  if (other.ending == Ending::unsupported) return std::nullopt;
  Footprint footprint{{}, !other.is_done()};
  for (const auto& [start, end] : bytes.ends) {
    for (std::size_t first = start, place = start; place <= end; ++place) {
      if (place < end && (usual.outputs.contents(memory)[place] != data[place] ||
                          (other.is_done() && other.outputs.contents(memory)[place] != flipped[place])))
        continue;
      footprint.written.add({std::exchange(first, place + 1), place});
      if (place < end && other.is_done()) other.outputs.memories[memory][launch::guard_bytes + place] = data[place];
    }
  }
  if (!other.is_done() || !compare(subject, usual.outputs, other.outputs)) return footprint;
  const Trial again = witness.run(subject.launch);
  footprint.reads = again.is_done() && !compare(subject, usual.outputs, again.outputs);
  return footprint.reads || !footprint.written.empty() ? std::optional(footprint) : std::nullopt;
}

}  // namespace gpuassay::replay
