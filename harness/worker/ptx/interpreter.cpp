// Runs a program a warp at a time. The lanes that are furthest behind go first, so a warp comes together again
// wherever its paths meet.

#include <algorithm>
#include <map>

#include "launch/launch.hpp"
#include "ptx/program.hpp"

namespace gpuassay::ptx {
namespace {

constexpr std::size_t most_steps = 20000;

struct Undefined {};

struct Cell {
  enum class State : std::uint8_t { unwritten, exact, has_more_bits, unspecified };

  Word value = 0;
  State state = State::unwritten;
};

using State = Cell::State;

struct Lane {
  std::vector<Cell> registers;
  std::size_t next = 0;  ///< Its place in the program.
  Cell flag = {};
  Flag flag_holds = Flag::none;

  Cell& at(const Operand& operand) { return registers[operand.value * banks.size() + static_cast<int>(operand.bank)]; }

  Cell read(const Operand& operand) {
    if (!operand.is_register) return {operand.value, State::exact};
    if (at(operand).state == State::unwritten) throw Undefined();
    return at(operand);
  }
};

class Warp {
 public:
  Warp(const Program& program, std::size_t first_thread, Outputs& outputs)
      : program_(program),
        first_thread_(first_thread),
        outputs_(outputs),
        lanes_(warp_size, {std::vector<Cell>(count_registers(program) * banks.size())}) {
    for (std::size_t place = 0; place < program.size(); ++place) {
      if (program[place].form->effect == Effect::label) labels_[program[place].sources[0].value] = place;
    }
  }

  void run() {
    for (std::size_t step = 0; step < most_steps; ++step) {
      const std::size_t place = std::ranges::min_element(lanes_, {}, &Lane::next)->next;
      if (place == program_.size()) return;
      execute(place);
    }
    throw Undefined();
  }

 private:
  void execute(std::size_t place) {
    const Instruction& instruction = program_[place];
    const bool is_across = instruction.form->effect == Effect::across_warp;
    std::vector<std::size_t> active;
    for (std::size_t lane = 0; lane < warp_size; ++lane) {
      if (lanes_[lane].next != place) continue;
      ++lanes_[lane].next;
      if (!passes(instruction, lanes_[lane])) continue;
      active.push_back(lane);
      gather(instruction, lane);
    }
    if (is_across && !active.empty()) {
      if (active.size() < warp_size) throw Undefined();
      is_exact_.fill(std::ranges::count(is_exact_, false) == 0);
    }
    for (const std::size_t lane : active) {
      apply(instruction, lane);
    }
  }

  // The flag is read only in the straight line that set it.
  static bool passes(const Instruction& instruction, Lane& lane) {
    const Effect effect = instruction.form->effect;
    if (effect == Effect::label || effect == Effect::branch) lane.flag_holds = Flag::none;
    if (!instruction.guard) return true;
    const Cell guard = lane.read(instruction.guard->predicate);
    if (guard.state != State::exact) throw Undefined();
    return (guard.value != 0) != instruction.guard->is_negated;
  }

  void gather(const Instruction& instruction, std::size_t index) {
    const Form& form = *instruction.form;
    Lane& lane = lanes_[index];
    std::array<Word, 4> values{};
    bool is_exact = true;
    for (std::size_t place = 0; place < instruction.sources.size(); ++place) {
      const Cell cell = lane.read(instruction.sources[place]);
      const Role role = form.sources[place].role;
      const bool is_known = cell.state == State::exact || (cell.state == State::has_more_bits && form.cuts_bits);
      if (!is_known && (role == Role::field || role == Role::position)) throw Undefined();
      values.at(place) = cell.value;
      is_exact &= is_known;
    }
    const bool takes_flag = form.takes != Flag::none;
    if (takes_flag && form.takes != lane.flag_holds) throw Undefined();
    is_exact_.at(index) = is_exact && (!takes_flag || lane.flag.state == State::exact);
    const auto [a, b, c, d] = values;
    operands_.at(index) = {a, b, c, d, takes_flag && lane.flag.value != 0, first_thread_ + index};
  }

  void apply(const Instruction& instruction, std::size_t index) {
    const In& in = operands_.at(index);
    switch (instruction.form->effect) {
      case Effect::label:
        return;
      case Effect::leave:
        lanes_[index].next = program_.size();
        return;
      case Effect::branch:
        if (!labels_.contains(in.a)) throw Undefined();
        lanes_[index].next = labels_.at(in.a);
        return;
      case Effect::store:
        return store(in, bits_of(instruction.sources[1].bank) / 8, is_exact_.at(index));
      default:
        return compute(instruction, index);
    }
  }

  void store(const In& in, std::size_t bytes, bool is_exact) {
    if (in.a % bytes != 0) throw Undefined();
    for (std::size_t word = 0; word < bytes / 4; ++word) {
      const auto value = static_cast<std::uint32_t>(in.b >> (32 * word));
      outputs_[(in.thread * output_bytes_ + in.a) / 4 + word] = is_exact ? std::optional(value) : std::nullopt;
    }
  }

  void compute(const Instruction& instruction, std::size_t index) {
    const Form& form = *instruction.form;
    Lane& lane = lanes_[index];
    const Out out = form.compute(operands_.at(index));
    if (out.promise == Promise::undefined) throw Undefined();
    const State known = form.may_leave_bits ? State::has_more_bits : State::exact;
    const State state = is_exact_.at(index) && out.promise == Promise::exact ? known : State::unspecified;
    for (std::size_t place = 0; place < instruction.results.size(); ++place) {
      const Operand& result = instruction.results[place];
      lane.at(result) = {(place == 0 ? out.first : out.second) & low_bits(bits_of(result.bank)), state};
    }
    if (form.gives == Flag::none) return;
    lane.flag = {out.second, state};
    lane.flag_holds = form.gives;
  }

  const Program& program_;
  std::size_t first_thread_;
  Outputs& outputs_;
  std::vector<Lane> lanes_;
  std::size_t output_bytes_ = output_bytes(program_);
  std::map<Word, std::size_t> labels_;
  std::array<In, warp_size> operands_{};
  std::array<bool, warp_size> is_exact_{};
};

// An assembler refuses a branch to nowhere even if it is never taken, and may do anything with a register that some
// path leaves unwritten, even one that no thread takes. Two results in one register have no order.
bool is_well_formed(const Program& program) {
  using Written = std::vector<bool>;
  const auto index = [](const Operand& one) { return one.value * banks.size() + static_cast<int>(one.bank); };
  Written written(count_registers(program) * banks.size());
  std::map<Word, Written> at_branches;
  std::vector<Word> labels;
  const auto is_ready = [&](const Operand& one) { return !one.is_register || written[index(one)]; };
  const auto meet = [](Written& own, const Written& other) {
    std::transform(own.begin(), own.end(), other.begin(), own.begin(), std::logical_and());
  };
  for (const auto& [form, results, sources, guard] : program) {
    if (!std::ranges::all_of(sources, is_ready) || (guard && !is_ready(guard->predicate))) return false;
    if (results.size() == 2 && results[0] == results[1]) return false;
    for (const Operand& result : results) {
      if (!guard) written[index(result)] = true;
    }
    if (form->effect == Effect::branch) meet(at_branches.try_emplace(sources[0].value, written).first->second, written);
    if (form->effect != Effect::label) continue;
    labels.push_back(sources[0].value);
    if (at_branches.contains(labels.back())) meet(written, at_branches.at(labels.back()));
  }
  return std::ranges::all_of(at_branches, [&](const auto& one) { return std::ranges::count(labels, one.first) == 1; });
}

}  // namespace

std::optional<Outputs> interpret(const Program& program, std::size_t threads) {
  if (!is_well_formed(program)) return std::nullopt;
  Outputs outputs(threads * output_bytes(program) / 4, static_cast<std::uint32_t>(launch::poison));
  try {
    for (std::size_t first = 0; first < threads; first += warp_size) {
      Warp(program, first, outputs).run();
    }
  } catch (const Undefined&) {
    return std::nullopt;
  }
  return outputs;
}

}  // namespace gpuassay::ptx
