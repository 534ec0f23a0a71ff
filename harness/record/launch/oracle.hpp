#pragma once

// What a kernel may give. Every rule comes down to ranges of words, so that a reproducer can apply it too.

#include <vector>

#include "launch/numbers.hpp"

namespace gpuassay::numbers {

struct Expected {
  struct Range {
    Word low;
    Word high;
  };

  const Type* type;
  std::vector<Range> ranges = {};  ///< A right result is in one of them.
  Real exact = 0;                  ///< For messages, as is the next.
  Real tolerance = 0;
  std::size_t index = 0;    ///< Of the element of its memory at which it starts.
  std::size_t words = 1;    ///< Above 1, the result is the sum of so many elements.
  bool is_promised = true;  ///< Otherwise a result that misses it is a note.

  bool admits(Word word) const;
  /// Also allows all that `other` does.
  void merge(const Expected& other);
  /// No longer allows this word.
  void exclude(Word word);
  /// Such as "gives 3, expected 2". For a float it has the error and the limit in ULPs.
  std::string describe_miss(Word actual) const;
};

/// Just these bits.
Expected exactly(const Type& type, Word word, std::size_t index = 0);

/// `exact` when it is rounded so, and any float within `tolerance` of it. A NaN allows any NaN, and an infinity only
/// itself. Without a tolerance a zero keeps its sign. With `may_flush`, a denormal result may be a zero of any sign.
Expected near(const Type& type, Real exact, Real tolerance, Rounding rounding = Rounding::nearest,
              bool may_flush = false);

}  // namespace gpuassay::numbers
