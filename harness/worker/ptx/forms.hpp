#pragma once

// The forms of PTX's instructions, each with what the manual says that it computes.

#include <array>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "launch/numbers.hpp"

namespace gpuassay::ptx {

using namespace numbers;

inline constexpr std::size_t warp_size = 32;
inline constexpr std::size_t block_size = 64;
inline constexpr std::size_t all_threads = 256;
/// Of each thread's input, and of the parameter that all share.
inline constexpr std::size_t input_bytes = 64;

/// A kind of register. Floats are held in those of their width.
enum class Bank : std::uint8_t { predicate, b16, b32, b64 };

inline constexpr std::array banks{Bank::predicate, Bank::b16, Bank::b32, Bank::b64};

constexpr int bits_of(Bank bank) {
  return bank == Bank::predicate ? 1 : 8 << static_cast<int>(bank);
}

constexpr Word low_bits(Word count) {
  return count >= 64 ? ~Word{0} : (Word{1} << count) - 1;
}

/// What an operand may be.
enum class Role : std::uint8_t {
  any,
  held,      ///< A register.
  real,      ///< A float.
  amount,    ///< Any number, but mostly one of bits.
  field,     ///< Up to 255.
  position,  ///< Up to 31.
  unsigned_24,
  signed_24,
  table,    ///< A constant up to 255. The rest are constants too.
  segment,  ///< How a shuffle divides its warp.
  offset,
  label
};

struct Slot {
  Bank bank;
  Role role = Role::any;

  /// PTX has no way to write a half.
  bool takes_constant() const { return role != Role::held && (role != Role::real || bank != Bank::b16); }
};

inline constexpr Slot truth{Bank::predicate, Role::held};
inline constexpr Slot b32{Bank::b32};
inline constexpr Slot b64{Bank::b64};
inline constexpr Slot held32{Bank::b32, Role::held};
inline constexpr Slot amount{Bank::b32, Role::amount};

/// One thread's operands.
struct In {
  Word a = 0;
  Word b = 0;
  Word c = 0;
  Word d = 0;
  bool carry = false;
  std::size_t thread = 0;

  std::size_t lane() const { return thread % warp_size; }
  /// The operands of a warp lie side by side.
  const In& of_lane(std::size_t other) const { return (this - lane())[other]; }
};

/// How much the manual says of a result. Where it is undefined, so is the whole kernel.
enum class Promise : std::uint8_t { exact, unspecified, undefined };

/// One thread's results, which may have more bits than their registers.
struct Out {
  Out(Integer value, Word other = 0) : first(static_cast<Word>(value)), second(other) {}
  Out(Promise said) : promise(said) {}

  Word first = 0;
  Word second = 0;  ///< A second register's, or the carry.
  Promise promise = Promise::exact;
};

/// What the carry flag holds. The manual does not say how a borrow reads as a carry, so the two are never mixed.
enum class Flag : std::uint8_t { none, carry, borrow };

enum class Effect : std::uint8_t { compute, across_warp, load, store, branch, label, leave };

struct Form {
  std::string name;  ///< As in "add.sat.s32".
  /// What it is called in a shape, as in "add.sat.32". Forms with one word are drawn together.
  std::string word;
  std::vector<Slot> results;
  std::vector<Slot> sources;
  std::function<Out(const In&)> compute = {};
  /// The text of its operands, with a `$` for each result and then each source. By default they are listed.
  std::string pattern = {};
  Effect effect = Effect::compute;
  int architecture = 50;
  Flag takes = Flag::none;
  Flag gives = Flag::none;
  /// The manual lets 16-bit arithmetic leave more bits in its register, until a conversion cuts them off.
  bool may_leave_bits = false;
  bool cuts_bits = false;
};

/// Every form, in a fixed order.
const std::deque<Form>& forms();

/// The first form of this name. Throws std::logic_error if there is none.
const Form& form_named(const std::string& name);

/// Where the files of forms put their rows.
struct Table {
  std::deque<Form> rows;

  /// The name is `stem.suffixes`, and the word is `stem.bits`.
  Form& add(const std::string& stem, const std::string& suffixes, int bits, std::vector<Slot> results,
            std::vector<Slot> sources, std::function<Out(const In&)> compute);
  /// One whose name ends in this type, and whose result and so many sources have it.
  Form& add(const std::string& stem, const Type& type, std::size_t sources, std::function<Out(const In&)> compute);
};

void add_arithmetic(Table& table);
void add_bit_forms(Table& table);
void add_packed_forms(Table& table);
void add_conversions(Table& table);
void add_float_forms(Table& table);
void add_predicate_forms(Table& table);
void add_warp_forms(Table& table);
void add_moves(Table& table);

inline constexpr std::array register_types{&int32, &uint32, &int64, &uint64, &int16, &uint16};
inline constexpr std::array bit_types{&uint32, &uint64, &uint16};

/// As in "s32".
std::string suffix_of(const Type& type);
/// As in "b32".
std::string bits_suffix(const Type& type);
/// A byte is held in 32 bits.
Slot slot_of(const Type& type);
Integer saturated(const Type& type, Integer value);
/// Part `index` of a word that is cut into parts of this type.
Integer part_of(const Type& type, Word word, int index);

/// A float's bits. Those of a NaN are unspecified.
Out float_result(const Type& type, Real value, Rounding rounding = Rounding::nearest);
/// As in "rz".
std::string suffix_of(Rounding rounding);

/// The inputs of all threads, one after another, and then the parameter. They are the same for every program.
const std::string& inputs();

}  // namespace gpuassay::ptx
