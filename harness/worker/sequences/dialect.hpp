#pragma once

// What an API brings to sequences.

#include <nlohmann/json_fwd.hpp>

#include "sequences/executor.hpp"
#include "sequences/moves.hpp"
#include "sequences/printer.hpp"

/// A constant of an API, with its name for reproducers.
#define NAMED(constant) ::gpuassay::sequences::Value(::gpuassay::sequences::to_word(constant), #constant)

namespace gpuassay::sequences {

struct Setting {
  Word largest_bytes = 0;  ///< Of one buffer that is larger than the usual ones.
  /// A move that has all the words of one of these is left out.
  std::vector<Words> avoided = {};
};

struct Lowered {
  Sequence sequence;  ///< The moves that were made, with the choices that they came to.
  Script script;
  Words shape;  ///< What is special about them.
};

/// One API's calls, as far as one device has them. Only running a script needs the driver.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual Lowered generate(Word number, const Setting& setting) const = 0;
  virtual Lowered lower(const Sequence& sequence, const Setting& setting) const = 0;

  /// The functions that scripts call.
  virtual const Api& api() const = 0;
  virtual Frame frame() const = 0;
  /// The words that nearly every sequence has.
  virtual Words usual_words() const = 0;
  /// What it knows of the device, with the keys "api", "name" and "driver" among others.
  virtual nlohmann::json describe() const = 0;
};

}  // namespace gpuassay::sequences
