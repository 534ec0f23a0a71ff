// Draws programs. An assembler's bugs are mostly in the fusing of two or three instructions, so a program is made of a
// few kinds only, and most results are used once, by the next instruction.

#include <algorithm>
#include <climits>
#include <iterator>
#include <map>
#include <sstream>
#include <utility>

#include "ptx/dice.hpp"
#include "ptx/program.hpp"

namespace gpuassay::ptx {
namespace {

/// The chances of each choice. Those that `draw_policy` sets differ from one program to the next.
struct Policy {
  double constant = 0;          ///< That an operand is a constant.
  double fresh_input = 1;       ///< Otherwise, that it is loaded.
  double uniform = 0;           ///< That what is loaded is the same for all threads.
  double odd_input = 0;         ///< That it is narrow, or a special register.
  double guard = 0;             ///< That an instruction has a guard.
  double control = 0;           ///< That a statement is a branch, a loop or a way out.
  double stored_as_well = 0;    ///< That a result which is used is stored too.
  double latest = 0.55;         ///< That an operand is the latest value not yet passed over.
  double same_bank = 0.7;       ///< That only values are looked at which need no conversion.
  double overwrite = 0.5;       ///< That an instruction in a branch or loop writes a register from outside.
  double whole_float = 0.8;     ///< That an integer becomes a float by its value, and not by its bits.
  double same_operand = 0.15;   ///< That a register is kept which the instruction has already.
  double same_constant = 0.25;  ///< That a constant is next to the one before it.
};

Policy draw_policy(Dice& dice) {
  return {.constant = dice.pick(std::array{0.05, 0.2, 0.35}),
          .fresh_input = dice.pick(std::array{0.1, 0.3}),
          .uniform = dice.pick(std::array{0.0, 0.0, 0.3, 0.9}),
          .odd_input = dice.pick(std::array{0.0, 0.0, 0.3}),
          .guard = dice.pick(std::array{0.0, 0.0, 0.2}),
          .control = dice.pick(std::array{0.0, 0.0, 0.1, 0.2}),
          .stored_as_well = dice.pick(std::array{0.0, 0.1})};
}

/// Most of what an assembler fuses has one of these in it.
const std::vector<std::string> common_words{
    "add.32",  "sub.32", "neg.32",  "abs.32", "min.32", "max.32",     "and.32",      "or.32",     "xor.32",
    "not.32",  "shl.32", "shr.32",  "cvt.8",  "cvt.16", "cvt.64",     "setp.32",     "selp.32",   "mul.lo.32",
    "add.64",  "sub.64", "shl.64",  "shr.64", "and.64", "setp.64",    "mad.lo.32",   "addc.32",   "subc.32",
    "prmt.32", "bfe.32", "lop3.32", "bfi.32", "sad.32", "add.sat.32", "mul.wide.32", "mul.hi.32", "logic.pred"};

constexpr std::size_t most_depth = 2;
/// For a program that has nothing that is avoided.
constexpr int most_draws = 1000;

using Family = std::vector<const Form*>;
using Families = std::map<std::string, Family>;

const Families& families_for(int architecture) {
  static std::map<int, Families> known;
  const auto [place, is_new] = known.try_emplace(architecture);
  if (!is_new) return place->second;
  for (const Form& form : forms()) {
    const bool computes = form.effect == Effect::compute || form.effect == Effect::across_warp;
    if (computes && !form.word.empty() && form.architecture <= architecture) place->second[form.word].push_back(&form);
  }
  return place->second;
}

class Generator {
 public:
  Generator(Dice& dice, const Policy& policy, int architecture)
      : dice_(dice), policy_(policy), families_(families_for(architecture)) {}

  Program draw() && {
    const double common = dice_.pick(std::array{0.3, 0.6, 0.9});
    for (Word count = dice_.between(2, 9); count > 0; --count) {
      const auto any = std::next(families_.begin(), static_cast<std::ptrdiff_t>(dice_.below(families_.size())));
      chosen_.push_back(dice_.chance(common) ? &families_.at(dice_.pick(common_words)) : &any->second);
    }
    block(dice_.between(6, dice_.pick(std::array{16, 32, 32, 80})));
    return std::move(program_);
  }

  Program apply_each(const std::string& word) && {
    if (!families_.contains(word)) return {};
    for (const Form* form : families_.at(word)) {
      compute(*form);
      close_scope(0);
    }
    return std::move(program_);
  }

 private:
  /// A register that is written on every path to here.
  struct Value {
    Operand held;
    bool is_float = false;
    bool is_used = false;
    bool is_counter = false;
  };

  Operand fresh(Bank bank) { return {bank, true, registers_++}; }

  /// Adds an instruction whose one result goes to a new register.
  Operand emit(const std::string& name, std::vector<Operand> sources) {
    const Form& form = form_named(name);
    program_.push_back({&form, {fresh(form.results[0].bank)}, std::move(sources)});
    return program_.back().results[0];
  }

  Operand load(Bank bank) {
    const bool is_odd = bank != Bank::b64 && dice_.chance(policy_.odd_input);
    const std::string space = dice_.chance(policy_.uniform) ? "ld.param." : "ld.global.";
    if (is_odd && dice_.chance(0.4)) {
      Family specials;
      for (const Form& form : forms()) {
        if (form.word == "special") specials.push_back(&form);
      }
      program_.push_back({dice_.pick(specials), {fresh(Bank::b32)}});
      return program_.back().results[0];
    }
    const Type& type = is_odd              ? *dice_.pick(std::array{&int8, &uint8, &int16, &uint16})
                       : bank == Bank::b64 ? uint64
                                           : uint32;
    const Word step = std::max(type.bits / 8, 4);
    return emit(space + suffix_of(type), {constant(dice_.below(input_bytes / step) * step)});
  }

  Operand convert(const Operand& from, Bank to) {
    if (from.bank == to) return from;
    const std::string from_bits = std::to_string(bits_of(from.bank));
    const std::string to_bits = std::to_string(bits_of(to));
    if (from.bank == Bank::predicate)
      return emit("selp.b" + to_bits, {constant(dice_.chance(0.5) ? 1 : ~Word{0}, to), constant(0, to), from});
    const std::string sign = dice_.chance(0.5) ? ".s" : ".u";
    if (to != Bank::predicate) return emit("cvt" + sign + to_bits + sign + from_bits, {from});
    const std::string comparison = dice_.pick(std::array{"eq", "ne", "lt", "le", "gt", "ge"});
    return emit("setp." + comparison + sign + from_bits, {from, other_source({from.bank}, {from})});
  }

  Operand draw_constant(const Slot& slot) {
    const int bits = bits_of(slot.bank);
    constexpr std::array<Word, 8> segments{0x1f, 0x1f, 0, 0, 0x101f, 0x1000, 0x181f, 0x1c00};
    constexpr std::array<Word, 9> amounts{0, 1, 8, 16, 24, 31, 32, 63, 64};
    constexpr std::array<Real, 8> reals{0.0, -0.0, 1, -1, 0.5, 2, 255, -32768};
    const Word small = dice_.chance(0.5) ? dice_.pick(amounts) : dice_.below(dice_.chance(0.8) ? 32 : 72);
    switch (slot.role) {
      case Role::real:
        return constant((bits == 64 ? float64 : float32).word(dice_.pick(reals)), slot.bank);
      case Role::amount:
      case Role::field:
        return constant(small);
      case Role::position:
        return constant(small % 32);
      case Role::unsigned_24:
        return constant(dice_.number(24));
      case Role::signed_24:
        return constant(int32.integer(dice_.number(24) << 8) >> 8);
      case Role::table:
        return constant(dice_.below(256));
      case Role::segment:
        return constant(dice_.pick(segments));
      default:
        last_constant_ =
            dice_.chance(policy_.same_constant) ? last_constant_ + dice_.between(0, 2) - 1 : dice_.number(bits);
        return constant(last_constant_, slot.bank);
    }
  }

  Value take_value(Bank bank) {
    std::vector<Value*> choices;
    const bool must_fit = dice_.chance(policy_.same_bank);
    for (Value& value : values_) {
      if (!must_fit || value.held.bank == bank) choices.push_back(&value);
    }
    if (choices.empty() || dice_.chance(policy_.fresh_input)) {
      // It goes to the far end, so that the latest results stay the likeliest operands.
      const Value loaded{load(bank), false, true};
      return *values_.insert(values_.begin() + static_cast<std::ptrdiff_t>(scope_), loaded);
    }
    while (choices.size() > 1 && !dice_.chance(choices.back()->is_used ? policy_.latest / 3 : policy_.latest)) {
      choices.pop_back();
    }
    choices.back()->is_used = true;
    return *choices.back();
  }

  Operand source(const Slot& slot) {
    const bool is_bits = slot.role == Role::amount || slot.role == Role::field || slot.role == Role::position;
    const bool is_constant = dice_.chance(is_bits ? std::min(3 * policy_.constant, 0.8) : policy_.constant);
    if (slot.role >= Role::table || (is_constant && slot.takes_constant())) return draw_constant(slot);
    const Value value = take_value(slot.bank);
    const Operand held = convert(value.held, slot.bank);
    const std::string bits = std::to_string(bits_of(slot.bank));
    switch (slot.role) {
      case Role::real:
        if ((value.is_float && value.held == held) || !dice_.chance(policy_.whole_float)) return held;
        return emit("cvt.rn.f" + bits + ".s" + bits, {held});
      case Role::field:
        return emit("and.b32", {held, constant(dice_.pick(std::array{31, 63, 255}))});
      case Role::position:
        return emit("and.b32", {held, constant(31)});
      case Role::unsigned_24:
        return emit("and.b32", {held, constant(0xffffff)});
      case Role::signed_24:
        return emit("shr.s32", {held, constant(8)});
      default:
        return held;
    }
  }

  Operand other_source(const Slot& slot, const std::vector<Operand>& earlier) {
    const Operand drawn = source(slot);
    const bool is_same = drawn.is_register && std::ranges::count(earlier, drawn) > 0;
    return is_same && !dice_.chance(policy_.same_operand) ? other_source(slot, earlier) : drawn;
  }

  /// A register that may be written again, from among the first so many values.
  std::optional<Operand> take_old(Bank bank, std::size_t among) {
    std::vector<Value*> choices;
    for (std::size_t place = 0; place < among; ++place) {
      if (values_[place].held.bank == bank && !values_[place].is_counter) choices.push_back(&values_[place]);
    }
    if (choices.empty()) return std::nullopt;
    Value& old = *dice_.pick(choices);
    old.is_used = false;
    return old.held;
  }

  Guard draw_guard() { return {source(truth), dice_.chance(0.5)}; }

  const Form& draw_flag_setter(const Form& reader) {
    Family setters;
    for (const Form& form : forms()) {
      if (form.gives == reader.takes && form.takes == Flag::none) setters.push_back(&form);
    }
    const Form* setter = dice_.pick(setters);
    return setter->results[0].bank == reader.results[0].bank || dice_.chance(0.2) ? *setter : draw_flag_setter(reader);
  }

  void compute(const Form& form) {
    if (form.takes != Flag::none && (flag_ != form.takes || dice_.chance(0.3))) compute(draw_flag_setter(form));
    Instruction made{&form};
    for (const Slot& slot : form.sources) {
      made.sources.push_back(other_source(slot, made.sources));
    }
    const bool is_plain = form.results.size() == 1 && !form.may_leave_bits;
    const bool may_be_skipped = form.effect == Effect::compute && form.gives == Flag::none;
    if (is_plain && may_be_skipped && dice_.chance(policy_.guard)) made.guard = draw_guard();
    const bool overwrites = is_plain && (made.guard || dice_.chance(policy_.overwrite));
    const auto old = overwrites ? take_old(form.results[0].bank, made.guard ? values_.size() : scope_) : std::nullopt;
    if (!old) made.guard.reset();
    for (const Slot& slot : form.results) {
      made.results.push_back(old ? *old : fresh(slot.bank));
    }
    program_.push_back(made);
    if (form.gives != Flag::none) flag_ = form.gives;
    for (std::size_t place = 0; place < made.results.size() && !old; ++place) {
      const Operand& result = made.results[place];
      values_.push_back(
          {form.may_leave_bits ? convert(result, Bank::b32) : result, form.results[place].role == Role::real});
      values_.back().is_used = form.gives != Flag::none && dice_.chance(0.3);
    }
  }

  void store(const Operand& value) {
    const Operand held = value.bank == Bank::b64 ? value : convert(value, Bank::b32);
    const Word bytes = bits_of(held.bank) / 8;
    stored_bytes_ = (stored_bytes_ + bytes - 1) / bytes * bytes;
    program_.push_back(
        {&form_named(bytes == 8 ? "st.global.u64" : "st.global.u32"), {}, {constant(stored_bytes_), held}});
    stored_bytes_ += bytes;
  }

  // Nothing that was computed is lost.
  void close_scope(std::size_t start) {
    for (std::size_t place = start; place < values_.size(); ++place) {
      if (!values_[place].is_used || dice_.chance(policy_.stored_as_well)) store(values_[place].held);
    }
    values_.resize(start);
  }

  void add_control(const char* name, Word label, const std::optional<Guard>& guard = {}) {
    program_.push_back({&form_named(name), {}, {constant(label)}, guard});
    flag_ = Flag::none;
  }

  void block(Word statements) {
    const std::size_t outer = std::exchange(scope_, values_.size());
    ++depth_;
    for (; statements > 0; --statements) {
      const Form& form = *dice_.pick(*dice_.pick(chosen_));
      if (values_.size() > 1 && dice_.chance(policy_.control)) {
        control();
      } else if (form.effect != Effect::across_warp || (!is_divergent_ && !has_left_)) {
        compute(form);
      }
    }
    --depth_;
    close_scope(std::exchange(scope_, outer));
  }

  void control() {
    const Word kind = dice_.below(10);
    if (kind == 0) {
      const Guard guard = draw_guard();
      program_.push_back({&form_named("ret"), {}, {}, guard});
      has_left_ = true;
    } else if (kind <= 2 && !loop_ends_.empty()) {
      const Guard guard = draw_guard();
      add_control("bra", dice_.pick(loop_ends_), guard);
      is_divergent_ = true;
    } else if (depth_ <= most_depth) {
      const bool was_divergent = is_divergent_;
      kind <= 5 ? branch() : loop();
      is_divergent_ = was_divergent || !loop_ends_.empty();
    }
  }

  void branch() {
    Word end = labels_++;
    add_control("bra", end, draw_guard());
    is_divergent_ = true;
    block(dice_.between(1, 4));
    if (dice_.chance(0.5)) {
      const Word otherwise = std::exchange(end, labels_++);
      add_control("bra", end);
      add_control("", otherwise);
      block(dice_.between(1, 4));
    }
    add_control("", end);
  }

  // The counter may start anywhere and wrap, but meets its limit within 9 rounds.
  void loop() {
    const bool is_plain = dice_.chance(0.6);
    const Word start = is_plain ? 0 : dice_.number(32);
    const Word step = is_plain ? 1 : dice_.pick(std::array{1, 2, 3, 8, -1, -4});
    Operand limit = constant(start + step * dice_.between(2, 9));
    if (is_plain && dice_.chance(0.5)) {
      limit = emit("and.b32", {source(held32), constant(7)});
      is_divergent_ = true;
    }
    const Operand counter = emit("mov.b32", {constant(start)});
    values_.push_back({counter, false, true, true});
    const Word head = labels_++;
    loop_ends_.push_back(labels_++);
    add_control("", head);
    block(dice_.between(1, 6));
    program_.push_back({&form_named("add.s32"), {counter}, {counter, constant(step)}});
    const char* comparison = !is_plain ? "setp.ne.s32" : dice_.chance(0.5) ? "setp.lt.u32" : "setp.lt.s32";
    add_control("bra", head, Guard{emit(comparison, {counter, limit})});
    add_control("", loop_ends_.back());
    loop_ends_.pop_back();
  }

  Dice& dice_;
  Policy policy_;
  const Families& families_;
  std::vector<const Family*> chosen_;
  Program program_;
  std::vector<Value> values_;
  std::size_t scope_ = 0;  ///< Where the values of the innermost block start.
  std::size_t depth_ = 0;
  std::vector<Word> loop_ends_;
  Flag flag_ = Flag::none;
  bool is_divergent_ = false;
  bool has_left_ = false;
  Word registers_ = 0;
  Word labels_ = 0;
  Word stored_bytes_ = 0;
  Word last_constant_ = 0;
};

bool has_any(const Program& program, const std::vector<std::string>& avoided) {
  for (const std::string& text : avoided) {
    std::istringstream stream(text);
    const std::set<std::string> all(std::istream_iterator<std::string>(stream), {});
    const auto has_all = [&](const Instruction& instruction) {
      std::set<std::string> own = words_of(instruction);
      own.insert(instruction.form->name);
      return std::ranges::includes(own, all);
    };
    if (std::ranges::any_of(program, has_all)) return true;
  }
  return false;
}

}  // namespace

// It is undefined only where a path or a bit field depends on an unspecified value, which is rare.
Program generate(Word number, int architecture, const std::vector<std::string>& avoided) {
  Dice dice(number);
  for (int draws = 0; draws < most_draws; ++draws) {
    const Policy policy = draw_policy(dice);
    Program program = Generator(dice, policy, architecture).draw();
    if (!program.empty() && !has_any(program, avoided) && interpret(program)) return program;
  }
  return {};
}

Program apply_each(const std::string& word, int architecture) {
  Dice dice(0);
  return Generator(dice, {.overwrite = 0, .whole_float = 0.5}, architecture).apply_each(word);
}

std::vector<std::string> computing_words() {
  std::vector<std::string> words;
  for (const auto& [word, family] : families_for(INT_MAX)) {
    words.push_back(word);
  }
  return words;
}

}  // namespace gpuassay::ptx
