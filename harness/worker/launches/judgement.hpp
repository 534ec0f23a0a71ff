#pragma once

// What a launch got wrong, in words and in the traits that listed defects are held against.

#include "fixture/wrong_elements.hpp"
#include "launch/outputs.hpp"

namespace gpuassay::launches {

inline TypedNumber typed(const launch::Type& type, launch::Word word) {
  return {type.value(word), type.bits, type.is_float(), type.is_signed};
}

/// What the maker of a launch knows of its results, beyond their places.
struct Wording {
  /// Says what gave the element of this index, such as "sqrt(x) for x = 2".
  std::function<std::string(std::size_t index)> subject = {};
  std::function<void(std::size_t index, WrongElement&)> add_traits = {};
  std::string printer = "the kernel";
};

/// The misses of a launch, which must outlive this.
class Judgement {
 public:
  Judgement(const launch::Launch& launch, const launch::Outputs& outputs, Wording wording = {})
      : launch_(launch), wording_(std::move(wording)), misses_(find_misses(launch, outputs)) {}

  const launch::Misses& misses() const { return misses_; }
  /// Empty if it broke no promise.
  std::string message() const;
  /// How it fell short of what is not promised.
  std::string note() const { return misses_.unpromised ? describe(*misses_.unpromised) : ""; }
  void add_to(MissTally& tally) const;
  /// Forgets all but the miss that has this example in a tally.
  void keep_only(const std::string& example);

 private:
  std::string describe(const launch::Wrong& wrong) const;
  std::string describe(const launch::Stray& stray) const;
  std::string describe_printed() const;
  WrongElement traits_of(const launch::Wrong& wrong, const Comparison& comparison) const;

  const launch::Launch& launch_;
  Wording wording_;
  launch::Misses misses_;
};

}  // namespace gpuassay::launches
