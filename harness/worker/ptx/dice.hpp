#pragma once

#include <random>

#include "ptx/forms.hpp"

namespace gpuassay::ptx {

/// Draws that are the same with every standard library, whose own distributions are not.
class Dice {
 public:
  explicit Dice(Word seed) : engine_(seed) {}

  Word below(Word count) { return engine_() % count; }
  Word between(Word least, Word most) { return least + below(most - least + 1); }
  bool chance(double probability) { return static_cast<double>(below(1 << 20)) < probability * (1 << 20); }
  template <class Range>
  auto pick(const Range& range) {
    return range[below(std::size(range))];
  }

  /// A number of so many bits, of the kinds that an assembler treats specially: small ones, those at the ends of a
  /// range, single bits and runs of bits.
  Word number(int bits) {
    constexpr std::array<Word, 6> type_widths{7, 8, 15, 16, 31, 32};
    const Word place = below(bits);
    const Word nudge = between(0, 2) - 1;
    const Word random = engine_();
    const Word edge = Word{1} << pick(type_widths);
    const Word run = low_bits(between(1, bits));
    const std::array<Word, 12> kinds{nudge,
                                     nudge,
                                     random % 40,
                                     0 - random % 40,
                                     (Word{1} << (bits - 1)) + nudge,
                                     edge + nudge,
                                     0 - edge + nudge,
                                     (Word{1} << place) + nudge,
                                     run << place,
                                     random & run,
                                     random,
                                     random};
    return pick(kinds) & low_bits(bits);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace gpuassay::ptx
