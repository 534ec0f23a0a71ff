#include "launch/outputs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace gpuassay::launch {
namespace {

void add(const Wrong& wrong, Misses& misses) {
  if (++misses.count <= Misses::most_kept) misses.wrong.push_back(wrong);
}

Real value_of(const Type& type, Word word) {
  if (type.bits == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  return type.bits == 64 ? std::bit_cast<double>(word) : type.value(word);
}

// The same as its promise says. That takes far longer to make, and the time counts against the case's limit.
bool is_right(const Memory& memory, std::size_t number, Word actual) {
  const Word word = word_at(memory.result, number * memory.step(), memory.step());
  if (actual == word) return true;
  if (memory.is_unwritten(actual)) return false;
  if (!memory.type->is_float()) return memory.tolerance.absolute >= 1 && memory.promise(number).admits(actual);
  const Real exact = value_of(*memory.type, word);
  const Real got = value_of(*memory.type, actual);
  if (!std::isfinite(exact) || !std::isfinite(got)) return memory.promise(number).admits(actual);
  const Real margin = memory.margin(exact);
  return margin > 0 && std::abs(got - exact) <= margin;
}

void judge(const Memory& memory, std::string_view contents, const Expected& expected, Wrong wrong, Misses& misses) {
  for (std::size_t word = 0; word < expected.words; ++word) {
    wrong.actual += word_at(contents, (expected.index + word) * memory.step(), expected.type->bits / 8);
  }
  if (expected.admits(wrong.actual)) return;
  if (expected.is_promised) return add(wrong, misses);
  misses.unpromised = misses.unpromised.value_or(wrong);
}

}  // namespace

std::string_view Outputs::contents(std::size_t memory) const {
  const std::string_view whole = memories.at(memory);
  return whole.substr(guard_bytes, whole.size() - 2 * guard_bytes);
}

Bytes Outputs::pack() const {
  Bytes packed;
  for (const Bytes& memory : memories) {
    packed += memory;
  }
  return packed + printed;
}

Outputs Outputs::unpack(const Launch& launch, std::string_view packed) {
  Outputs outputs{.printed = std::string(packed.substr(launch.bytes()))};
  for (const Memory& memory : launch.memories) {
    packed.remove_prefix(outputs.memories.emplace_back(packed.substr(0, memory.bytes() + 2 * guard_bytes)).size());
  }
  return outputs;
}

Misses find_misses(const Launch& launch, const Outputs& outputs) {
  Misses misses;
  if (!launch.may_print(outputs.printed)) misses.printed = outputs.printed;
  for (std::size_t place = 0; place < launch.memories.size(); ++place) {
    const Memory& memory = launch.memories[place];
    const std::string_view contents = outputs.contents(place);
    const std::size_t step = memory.step();
    const std::size_t listed = memory.result.size() / step;
    for (std::size_t number = contents.starts_with(memory.result) ? listed : 0; number < listed; ++number) {
      const Word actual = word_at(contents, number * step, step);
      if (!is_right(memory, number, actual)) add({place, number, actual}, misses);
    }
    for (std::size_t number = 0; number < memory.allowed.size(); ++number) {
      judge(memory, contents, memory.allowed[number], {place, listed + number, 0}, misses);
    }
    for (const bool is_before : {true, false}) {
      const auto guard =
          std::string_view(outputs.memories[place]).substr(is_before ? 0 : guard_bytes + contents.size(), guard_bytes);
      const std::size_t damaged = guard_bytes - std::ranges::count(guard, poison_byte);
      if (damaged > 0) misses.strays.push_back({place, is_before, damaged});
    }
  }
  return misses;
}

}  // namespace gpuassay::launch
