#pragma once

// Driver calls and what is expected of them, as a plain value. The executor runs it and the printer writes it as C, so
// a reproducer makes just the calls that failed. Neither knows any API.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sequences/contents.hpp"

namespace gpuassay::sequences {

/// The place of a variable in its script.
enum class Slot : std::uint32_t {};

struct Variable {
  std::string name;
  std::string type;  ///< In C.
  std::size_t bytes = sizeof(void*);
  std::optional<std::string> text = {};  ///< What it points at from the start.
};

/// A number plus multiples of variables, which is enough for any address in a map.
struct Value {
  Word number = 0;
  std::vector<std::pair<Slot, Word>> terms = {};
  std::string spelling = {};   ///< In C, if it has a better one than its parts give.
  std::string_view cast = {};  ///< A type that C needs it converted to. The text is static.

  Value(Word plain = 0, std::string name = {}) : number(plain), spelling(std::move(name)) {}
  Value(Slot slot, Word times = 1) : terms{{slot, times}} {}

  Value operator+(const Value& other) const {
    Value sum(number + other.number);
    sum.terms = terms;
    sum.terms.insert(sum.terms.end(), other.terms.begin(), other.terms.end());
    return sum;
  }
  Value as(std::string_view type) const {
    Value converted = *this;
    converted.cast = type;
    return converted;
  }
  /// For flags.
  Value operator|(const Value& other) const {
    if (number == 0 || other.number == 0) return number == 0 ? other : *this;
    return {number | other.number, spelling + " | " + other.spelling};
  }
};

/// An array or a struct that is passed by its address. Each field is aligned to its size.
struct Record {
  struct Field {
    Value value;
    std::size_t bytes;
  };
  std::string opening;  ///< Of a compound literal, such as "(size_t[])".
  std::vector<Field> fields = {};
  std::size_t bytes = 0;  ///< Of a struct that has more fields than these, which are 0.
};

inline Record array_of(const std::string& type, std::size_t bytes, const std::vector<Value>& items) {
  Record record{"(" + type + "[])"};
  for (const Value& item : items) {
    record.fields.push_back({item, bytes});
  }
  return record;
}

/// The address of a variable.
struct Out {
  Slot slot;
};

/// Where a function that gives something else puts its status.
struct StatusOut {};

/// Two arguments: a callback that runs a block, and its data.
struct Notify {
  std::size_t block;
  bool is_given_object = true;  ///< Else the data is all that it is given.
};

using Argument = std::variant<Value, Record, Out, StatusOut, Notify>;
using Arguments = std::vector<Argument>;

struct Call {
  std::string function;
  Arguments arguments;
  std::optional<Slot> result = {};  ///< Without one, the function gives its status or nothing.
  Value status = {};
  bool is_void = false;
};

enum class HostKind : std::uint8_t { heap, in_static, mapped, locked, page_end, read_only };

/// The most static memory that a script may take.
inline constexpr Word static_bytes = 1 << 20;
/// Host memory starts `skew` bytes after a multiple of this, unless it ends at the end of a page.
inline constexpr Word host_alignment = 128;

/// Host memory that lasts as long as the script.
struct Allocate {
  Slot slot;
  Value bytes;
  HostKind kind = HostKind::heap;
  Word skew = 0;
};

struct Paint {
  Value address;
  Piece piece;
};

/// Takes the right to write from memory of the kind `read_only`.
struct Protect {
  Value address;
  Word bytes;
};

struct Assign {
  Slot slot;
  Value value;
};

/// Points a variable at a record, which lasts at least as long as its block runs.
struct Keep {
  Slot slot;
  Record record;
};

enum class Relation : std::uint8_t { equal, unequal, at_least, at_most, has_bits };

struct Expect {
  std::string what;
  Value actual;
  Relation relation;
  Value expected;
};

struct ExpectBytes {
  std::string what;
  Value address;
  Piece piece;
};

struct ExpectText {
  std::string what;
  Value address;
  Slot text;
};

/// Runs a block on a new thread.
struct Start {
  std::size_t block;
};

/// Waits until a block has run, which it must do just once.
struct Await {
  std::size_t block;
  std::string what;
  bool shows_leak = false;
};

struct Pause {
  int milliseconds;
};

using Action =
    std::variant<Call, Allocate, Paint, Protect, Assign, Keep, Expect, ExpectBytes, ExpectText, Start, Await, Pause>;

struct Step {
  Action action;
  std::uint32_t move = 0;
  std::string_view rule = {};  ///< What a specification promises of it. The text is static.
};

struct Block {
  std::vector<Step> steps = {};
  std::optional<Slot> status = {};  ///< For a callback that is given a status between its two other arguments.
};

struct Script {
  std::vector<Variable> variables;
  std::vector<Block> blocks{1};  ///< The first is the main thread's.

  const Variable& operator[](Slot slot) const { return variables.at(static_cast<std::size_t>(slot)); }
};

}  // namespace gpuassay::sequences
