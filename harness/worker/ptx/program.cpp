#include "ptx/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gpuassay::ptx {

int architecture_of(const Program& program) {
  int least = 50;
  for (const Instruction& instruction : program) {
    least = std::max(least, instruction.form->architecture);
  }
  return least;
}

std::size_t output_bytes(const Program& program) {
  std::size_t bytes = 4;
  std::size_t alignment = 4;
  for (const Instruction& instruction : program) {
    if (instruction.form->effect != Effect::store) continue;
    const std::size_t width = bits_of(instruction.sources[1].bank) / 8;
    bytes = std::max(bytes, instruction.sources[0].value + width);
    alignment = std::max(alignment, width);
  }
  return (bytes + alignment - 1) / alignment * alignment;
}

std::size_t count_registers(const Program& program) {
  std::size_t count = 1;
  const auto note = [&](const Operand& operand) { count = std::max(count, operand.is_register ? operand.value + 1 : 0); };
  for (const Instruction& instruction : program) {
    std::ranges::for_each(instruction.results, note);
    std::ranges::for_each(instruction.sources, note);
    if (instruction.guard) note(instruction.guard->predicate);
  }
  return count;
}

std::string shape_of(const Program& program) {
  std::set<std::string> words;
  std::set<Word> labels;
  for (const Instruction& instruction : program) {
    const Effect effect = instruction.form->effect;
    words.insert(instruction.form->word);
    if (effect == Effect::label) labels.insert(instruction.sources[0].value);
    if (effect == Effect::branch) {
      words.insert(labels.contains(instruction.sources[0].value) ? "loop" : "branch");
    } else if (instruction.guard && effect != Effect::leave) {
      words.insert("guard");
    }
  }
  words.erase("");
  return words.empty() ? "moves" : fmt::format("{}", fmt::join(words, " "));
}

}  // namespace gpuassay::ptx
