// Programs as text, both ways.

#include "ptx/text.hpp"

#include <fmt/core.h>

#include <charconv>
#include <sstream>

#include "launch/c_text.hpp"
#include "ptx/program.hpp"

namespace gpuassay::ptx {
namespace {

constexpr std::string_view bank_letters = "phrd";

std::string format_operand(const Operand& operand, Role role = Role::any) {
  if (operand.is_register) return fmt::format("%{}{}", bank_letters[static_cast<int>(operand.bank)], operand.value);
  if (role == Role::real)
    return operand.bank == Bank::b64 ? fmt::format("0d{:016X}", operand.value) : fmt::format("0f{:08X}", operand.value);
  const bool is_decimal = operand.value < 256 || role == Role::offset || role == Role::label;
  return is_decimal ? std::to_string(operand.value) : fmt::format("{:#x}", operand.value);
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

Operand take_operand(std::string_view& text, Bank bank) {
  Operand operand{bank, take(text, std::string{'%', bank_letters[static_cast<int>(bank)]})};
  const int base = take(text, "0x") || take(text, "0f") || take(text, "0d") ? 16 : 10;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), operand.value, base).ptr - text.begin());
  return operand;
}

// It reads loosely, since only what is printed as the same line counts.
Instruction read_as(const Form& form, std::string_view line) {
  Instruction instruction{&form};
  if (take(line, "@")) {
    const bool is_negated = take(line, "!");
    instruction.guard = {take_operand(line, Bank::predicate), is_negated};
    take(line, " ");
  }
  take(line, form.name + " ");
  for (const char letter : form.pattern) {
    if (letter != '$') {
      take(line, {&letter, 1});
    } else if (instruction.results.size() < form.results.size()) {
      instruction.results.push_back(take_operand(line, form.results[instruction.results.size()].bank));
    } else {
      instruction.sources.push_back(take_operand(line, form.sources[instruction.sources.size()].bank));
    }
  }
  return instruction;
}

Instruction parse_line(const std::string& line) {
  for (const Form& form : forms()) {
    if (line.find(form.name) == std::string::npos) continue;
    Instruction instruction = read_as(form, line);
    if (format_instruction(instruction) == line) return instruction;
  }
  throw std::logic_error("this is not an instruction as the generator writes one: " + line);
}

}  // namespace

std::string format_instruction(const Instruction& instruction) {
  const Form& form = *instruction.form;
  std::string text;
  if (const std::optional<Guard>& guard = instruction.guard)
    text = fmt::format("@{}{} ", guard->is_negated ? "!" : "", format_operand(guard->predicate));
  text += form.name + (form.name.empty() || form.pattern.empty() ? "" : " ");
  std::size_t results = 0;
  std::size_t sources = 0;
  for (const char letter : form.pattern) {
    if (letter != '$') {
      text += letter;
    } else if (results < form.results.size()) {
      text += format_operand(instruction.results[results++]);
    } else {
      text += format_operand(instruction.sources[sources], form.sources[sources].role);
      ++sources;
    }
  }
  return form.effect == Effect::label ? text : text + ";";
}

std::string format_body(const Program& program) {
  std::string text;
  for (const Instruction& instruction : program) {
    text += (instruction.form->effect == Effect::label ? "" : "  ") + format_instruction(instruction) + "\n";
  }
  return text;
}

Program parse_body(std::string_view text) {
  Program program;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (!line.starts_with("//")) program.push_back(parse_line(line));
  }
  return program;
}

std::string write_module(const Program& program) {
  const int architecture = architecture_of(program);
  return launch::fill(std::string(embedded("module.ptx.in")), {},
                      {{"version", architecture >= 90 ? "8.0" : "7.6"},
                       {"architecture", std::to_string(architecture)},
                       {"registers", std::to_string(count_registers(program))},
                       {"block_size", std::to_string(block_size)},
                       {"input_bytes", std::to_string(input_bytes)},
                       {"output_bytes", std::to_string(output_bytes(program))},
                       {"body", format_body(program)}});
}

}  // namespace gpuassay::ptx
