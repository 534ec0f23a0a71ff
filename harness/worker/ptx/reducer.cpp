// Makes a failing program smaller. Every change that is tried lowers a cost, so it ends.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ptx/program.hpp"

namespace gpuassay::ptx {
namespace {

/// Whole words of the input that are tried in place of a value.
constexpr Word inputs_tried = 3;

void for_each_read(Instruction& instruction, const std::function<void(Operand&)>& visit) {
  std::ranges::for_each(instruction.sources, visit);
  if (instruction.guard) visit(instruction.guard->predicate);
}

void substitute(Instruction& instruction, const Operand& old, const Operand& with) {
  for (std::size_t place = 0; place < instruction.sources.size(); ++place) {
    const bool fits = with.is_register || instruction.form->sources[place].takes_constant();
    if (fits && instruction.sources[place] == old) instruction.sources[place] = with;
  }
  if (instruction.guard && instruction.guard->predicate == old) instruction.guard->predicate = with;
}

/// Without what no store or branch depends on.
Program swept(Program program) {
  for (std::size_t before = SIZE_MAX; std::exchange(before, program.size()) != program.size();) {
    std::set<Operand> read;
    std::set<Operand> targets;
    for (Instruction& instruction : program) {
      for_each_read(instruction, [&](const Operand& operand) { read.insert(operand); });
      if (instruction.form->effect == Effect::branch) targets.insert(instruction.sources[0]);
    }
    bool is_flag_read = false;
    for (std::size_t place = program.size(); place-- > 0;) {
      const auto& [form, results, sources, guard] = program[place];
      const bool gives_flag = form->gives != Flag::none;
      const bool is_needed =
          form->effect == Effect::label
              ? targets.contains(sources[0])
              : results.empty() || (gives_flag && is_flag_read) ||
                    std::ranges::any_of(results, [&](const auto& one) { return read.contains(one); });
      if (is_needed) is_flag_read = form->takes != Flag::none || (is_flag_read && !gives_flag);
      if (!is_needed) program.erase(program.begin() + static_cast<std::ptrdiff_t>(place));
    }
  }
  return program;
}

// What has a word in the shape costs most.
std::size_t cost_of(const Program& program) {
  std::size_t cost = 0;
  for (const auto& [form, results, sources, guard] : program) {
    const bool is_load = form->effect == Effect::load;
    cost += form->word.empty() ? (is_load ? 2 : 3) : (is_load ? 4 : 12);
    cost += guard ? 3 : 0;
  }
  return cost;
}

/// Instructions that give this register a plain input. Others that they need are numbered from `spare`.
Program load_into(const Operand& held, Word input, Word spare) {
  const bool is_whole = held.bank == Bank::b32 || held.bank == Bank::b64;
  const Operand word = is_whole ? held : Operand{Bank::b32, true, spare};
  Program loads{
      {&form_named(held.bank == Bank::b64 ? "ld.global.u64" : "ld.global.u32"), {word}, {constant(8 * input)}}};
  if (held.bank == Bank::b16) loads.push_back({&form_named("cvt.u16.u32"), {held}, {word}});
  if (held.bank == Bank::predicate) loads.push_back({&form_named("setp.lt.s32"), {held}, {word, constant(0)}});
  return loads;
}

/// Instructions that store this register at the start of the output.
Program store_of(const Operand& held, Word spare) {
  const bool is_whole = held.bank == Bank::b32 || held.bank == Bank::b64;
  const Operand word = is_whole ? held : Operand{Bank::b32, true, spare};
  Program stores;
  if (held.bank == Bank::b16) stores.push_back({&form_named("cvt.u32.u16"), {word}, {held}});
  if (held.bank == Bank::predicate)
    stores.push_back({&form_named("selp.b32"), {word}, {constant(1), constant(0), held}});
  stores.push_back({&form_named(held.bank == Bank::b64 ? "st.global.u64" : "st.global.u32"), {}, {constant(0), word}});
  return stores;
}

/// With registers, labels and outputs numbered in the order that they come in.
Program renumbered(Program program) {
  std::map<Operand, Word> registers;
  std::map<Word, Word> labels;
  Word stored = 0;
  const auto rename = [&](Operand& one) {
    if (one.is_register) one.value = registers.try_emplace(one, registers.size()).first->second;
  };
  for (Instruction& instruction : program) {
    for_each_read(instruction, rename);
    std::ranges::for_each(instruction.results, rename);
    const Effect effect = instruction.form->effect;
    if (effect == Effect::store) instruction.sources[0].value = 8 * stored++;
    if (effect != Effect::label && effect != Effect::branch) continue;
    instruction.sources[0].value = labels.try_emplace(instruction.sources[0].value, labels.size()).first->second;
  }
  return program;
}

class Reducer {
 public:
  Reducer(Program& program, const std::function<bool(const Program&)>& still_fails)
      : program_(program), still_fails_(still_fails) {}

  void run() {
    keep_one_store();
    for (std::size_t before = SIZE_MAX; std::exchange(before, cost_of(program_)) != cost_of(program_);) {
      remove_runs();
      for (const auto change : {&Reducer::end_at, &Reducer::bypass, &Reducer::replace, &Reducer::unguard}) {
        for (std::size_t place = 0; place < program_.size(); ++place) {
          (this->*change)(place);
        }
      }
    }
    if (const Program tidy = renumbered(program_); tidy != program_ && fails(tidy)) program_ = tidy;
  }

 private:
  bool fails(const Program& candidate) const { return interpret(candidate) && still_fails_(candidate); }

  bool attempt(Program candidate) {
    candidate = swept(std::move(candidate));
    if (cost_of(candidate) >= cost_of(program_) || !fails(candidate)) return false;
    program_ = std::move(candidate);
    return true;
  }

  Program spliced(std::size_t place, std::size_t count, const Program& with = {}) const {
    const auto at = [&](std::size_t index) {
      return program_.begin() + static_cast<std::ptrdiff_t>(std::min(index, program_.size()));
    };
    Program made(program_.begin(), at(place));
    made.insert(made.end(), with.begin(), with.end());
    made.insert(made.end(), at(place + count), program_.end());
    return made;
  }

  // Halves of the stores are dropped, and with them all that only they need.
  void keep_one_store() {
    const auto is_store = [](const Instruction& one) { return one.form->effect == Effect::store; };
    const auto without_half = [&](bool first) {
      Program candidate = program_;
      const auto half = std::ranges::count_if(program_, is_store) / 2;
      std::erase_if(candidate,
                    [&, seen = 0](const auto& one) mutable { return is_store(one) && (seen++ < half) == first; });
      return candidate;
    };
    while (std::ranges::count_if(program_, is_store) > 1) {
      if (!attempt(without_half(false)) && !attempt(without_half(true))) return;
    }
  }

  void remove_runs() {
    for (std::size_t count = program_.size() / 2; count > 0; count /= 2) {
      for (std::size_t place = 0; place < program_.size();) {
        if (!attempt(spliced(place, count))) place += count;
      }
    }
  }

  void end_at(std::size_t place) {
    if (program_[place].form->effect == Effect::load) return;
    for (const Operand& result : std::vector(program_[place].results)) {
      if (attempt(spliced(place + 1, program_.size(), store_of(result, count_registers(program_))))) return;
    }
  }

  // What read its result reads one of its operands.
  void bypass(std::size_t place) {
    const Instruction passed = program_[place];
    if (passed.results.empty() || passed.form->effect == Effect::load) return;
    for (const Operand& source : passed.sources) {
      if (source.bank != passed.results[0].bank) continue;
      const std::string move =
          source.bank == Bank::predicate ? "mov.pred" : "mov.b" + std::to_string(bits_of(source.bank));
      Program candidate = spliced(place, 1, {{&form_named(move), {passed.results[0]}, {source}, passed.guard}});
      for (std::size_t later = place + 1; later < candidate.size(); ++later) {
        substitute(candidate[later], passed.results[0], source);
      }
      if (attempt(std::move(candidate))) return;
    }
  }

  // Its results are inputs or constants.
  void replace(std::size_t place) {
    const std::vector<Operand> results = program_[place].results;
    if (results.empty()) return;
    for (Word input = 0; input < inputs_tried; ++input) {
      Program loads;
      for (const Operand& result : results) {
        const Word spare = count_registers(program_) + loads.size();
        std::ranges::copy(load_into(result, (place + input + loads.size()) % (input_bytes / 8), spare),
                          std::back_inserter(loads));
      }
      if (attempt(spliced(place, 1, loads))) return;
    }
    if (results.size() > 1 || results[0].bank == Bank::predicate) return;
    const Form& move = form_named("mov.b" + std::to_string(bits_of(results[0].bank)));
    for (const Word value : {Word{0}, Word{1}, ~Word{0}}) {
      if (attempt(spliced(place, 1, {{&move, results, {constant(value, results[0].bank)}}}))) return;
    }
  }

  void unguard(std::size_t place) {
    Program candidate = program_;
    candidate[place].guard.reset();
    attempt(std::move(candidate));
  }

  Program& program_;
  const std::function<bool(const Program&)>& still_fails_;
};

}  // namespace

void reduce(Program& program, const std::function<bool(const Program&)>& still_fails) {
  Reducer(program, still_fails).run();
}

}  // namespace gpuassay::ptx
