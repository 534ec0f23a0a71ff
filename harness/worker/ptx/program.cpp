#include "ptx/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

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
  const auto note = [&](const Operand& operand) {
    count = std::max(count, operand.is_register ? operand.value + 1 : 0);
  };
  for (const Instruction& instruction : program) {
    std::ranges::for_each(instruction.results, note);
    std::ranges::for_each(instruction.sources, note);
    if (instruction.guard) note(instruction.guard->predicate);
  }
  return count;
}

std::set<std::string> words_of(const Instruction& instruction) {
  const Form& form = *instruction.form;
  std::set<std::string> words;
  if (!form.word.empty()) words.insert(form.word);
  if (instruction.guard && !form.results.empty()) words.insert("guard");
  for (std::size_t place = 0; place < form.sources.size(); ++place) {
    const Operand& source = instruction.sources[place];
    const bool counts_bits = form.sources[place].role == Role::amount || form.sources[place].role == Role::field;
    if (counts_bits && !source.is_register && std::cmp_greater_equal(source.value, bits_of(form.results[0].bank)))
      words.insert("past-end");
  }
  return words;
}

std::string shape_of(const Program& program) {
  std::set<std::string> words;
  std::set<Word> labels;
  for (const Instruction& instruction : program) {
    const Effect effect = instruction.form->effect;
    words.merge(words_of(instruction));
    if (effect == Effect::label) labels.insert(instruction.sources[0].value);
    if (effect == Effect::branch) words.insert(labels.contains(instruction.sources[0].value) ? "loop" : "branch");
  }
  return words.empty() ? "moves" : fmt::format("{}", fmt::join(words, " "));
}

}  // namespace gpuassay::ptx
