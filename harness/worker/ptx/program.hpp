#pragma once

// A kernel in PTX as a list of instructions, and all that can be done with one.

#include <optional>
#include <set>
#include <string_view>

#include "ptx/forms.hpp"

namespace gpuassay::ptx {

struct Operand {
  Bank bank = Bank::b32;
  bool is_register = false;
  Word value = 0;  ///< The register's number, or the constant.

  auto operator<=>(const Operand&) const = default;
};

inline Operand constant(Word value, Bank bank = Bank::b32) {
  return {bank, false, value & low_bits(bits_of(bank))};
}

struct Guard {
  Operand predicate;
  bool is_negated = false;

  bool operator==(const Guard&) const = default;
};

struct Instruction {
  const Form* form;
  std::vector<Operand> results = {};
  std::vector<Operand> sources = {};
  std::optional<Guard> guard = {};

  bool operator==(const Instruction&) const = default;
};

/// Each thread has its own input at %in and its own output at %out.
using Program = std::vector<Instruction>;

/// The program of this number, from the forms that an architecture has. Its behaviour is defined. No instruction
/// has all the words of one of the `avoided` texts, where its name counts as a word too.
Program generate(Word number, int architecture, const std::vector<std::string>& avoided = {});

/// A program that applies each form of this word that the architecture has to the inputs, and stores the results.
Program apply_each(const std::string& word, int architecture);
/// The words that it takes.
std::vector<std::string> computing_words();

/// The least architecture that has all of its forms.
int architecture_of(const Program& program);
/// The bytes of each thread's output.
std::size_t output_bytes(const Program& program);
/// One more than the highest number of a register, of any bank.
std::size_t count_registers(const Program& program);
/// Its form's word, with `guard` if it computes under one, and `past-end` if a constant counts more bits than it has.
std::set<std::string> words_of(const Instruction& instruction);
/// The words of its instructions in alphabetical order, with `branch` and `loop` if it has such.
std::string shape_of(const Program& program);

/// The output of the first so many threads, in words of 32 bits. A word is empty if the manual does not say what it is.
using Outputs = std::vector<std::optional<std::uint32_t>>;

/// Nothing if its behaviour is undefined, or it runs too long.
std::optional<Outputs> interpret(const Program& program, std::size_t threads = all_threads);

/// Makes it smaller in place, for as long as `still_fails` accepts some change. Each program that it is asked about has
/// defined behaviour.
void reduce(Program& program, const std::function<bool(const Program&)>& still_fails);

std::string format_instruction(const Instruction& instruction);
/// One instruction to a line.
std::string format_body(const Program& program);
/// Reads that, and passes over blank lines and comments. Throws std::logic_error for any other line.
Program parse_body(std::string_view text);
/// A whole module, whose kernel is `check`.
std::string write_module(const Program& program);

}  // namespace gpuassay::ptx
