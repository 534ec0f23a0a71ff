#pragma once

// How two results of one launch differ, and whether the specification allows that.

#include "replay/freedoms.hpp"
#include "replay/replayer.hpp"

namespace gpuassay::replay {

/// A launch of a user's, with what its kernel's parameters tell of its memories.
struct Subject {
  enum class Layout : std::uint8_t {
    numbers,
    triples,  ///< Vectors of three, whose fourth element is undefined.
    unknown   ///< Structs, say. They are taken for words of 32 bits.
  };

  /// Gives the launch's memories and values their names and types.
  Subject(launch::Launch recorded, const std::vector<launch::Parameter>& parameters);

  /// Learns what it can of a CUDA kernel, whose parameters tell only their sizes.
  void read_ptx(const std::string& ptx);
  /// The same with another form of the launch.
  Subject with(launch::Launch other) const;
  /// Whether an element has a value that is defined.
  bool is_defined(std::size_t memory, std::size_t index) const;
  bool holds_floats(std::size_t memory) const;

  launch::Launch launch;
  Freedoms freedoms;
  std::vector<Layout> layouts;
};

struct Element {
  std::size_t memory;
  std::size_t index;
  launch::Real margin = 0;  ///< By which sound drivers may differ there.
};

launch::Word word_of(const Subject& subject, const launch::Outputs& outputs, const Element& element);
/// Infinite if only one is a NaN or an infinity.
launch::Real distance(const launch::Type& type, launch::Word one, launch::Word other);

struct Difference {
  std::vector<Element> elements = {};
  bool is_in_print = false;
  bool is_in_guards = false;

  explicit operator bool() const { return !elements.empty() || is_in_print || is_in_guards; }
};

/// All NaNs are alike, and lines may be printed in any order.
Difference compare(const Subject& subject, const launch::Outputs& one, const launch::Outputs& other);

/// A way to run a launch: a replayer, and what is added to the program's options.
struct Witness {
  enum class Kind : std::uint8_t { own, without_layers, unoptimised, simulator, other };

  Kind kind;
  Replayer* replayer;
  std::string options = {};
  double seconds = Replayer::usual_seconds;

  std::optional<launch::Program> program = {};  ///< In the place of the launch's own.

  Trial run(launch::Launch launch) const {
    if (program) launch.program = *program;
    return replayer->run(with_options(std::move(launch), options), seconds);
  }
  bool is_same_driver() const { return kind <= Kind::unoptimised; }
  /// Such as "on rusticl 22.3" or "with -cl-opt-disable".
  std::string describe() const;
};

/// A difference that no freedom of the drivers accounts for.
struct Dissent {
  Subject subject;  ///< In the form that shows it.
  launch::Outputs own;
  launch::Outputs other;
  Difference difference;
};

/// For a launch whose results from the two differ. Nothing if both may be right, or if that cannot be told.
std::optional<Dissent> find_dissent(const Subject& subject, const Witness& own, const Witness& other,
                                    const launch::Outputs& own_result, const launch::Outputs& other_result);

}  // namespace gpuassay::replay
