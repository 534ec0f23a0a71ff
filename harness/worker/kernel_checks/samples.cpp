#include "kernel_checks/samples.hpp"

#include <cmath>
#include <cstring>
#include <numbers>

namespace gpuassay::kernel_checks {
namespace {

constexpr std::size_t styles = 10;

std::vector<Word> special_words(const Type& type) {
  const HostArray values = special_values(Dtype::named(type.name));
  std::vector<Word> words(values.size());
  for (std::size_t index = 0; index < words.size(); ++index) {
    std::memcpy(&words[index], &values.bytes()[index * values.dtype().size()], values.dtype().size());
  }
  return words;
}

}  // namespace

Sampler::Sampler(std::vector<const Type*> types, std::size_t room, Inputs& inputs)
    : types_(std::move(types)), words_(types_.size()), inputs_(inputs) {
  for (const Type* type : types_) {
    combinations_ *= specials_.emplace_back(special_words(*type)).size();
    if (combinations_ > room) combinations_ = 0;
  }
}

const std::vector<Word>& Sampler::next() {
  // The arguments of half of the calls have one style, or a function of several would seldom have a tame result.
  const std::size_t shared_style = below(2 * styles);
  std::size_t rest = combinations_ - 1;
  for (std::size_t place = 0; place < types_.size(); ++place) {
    const std::vector<Word>& specials = specials_[place];
    const Type& type = *types_[place];
    Word word = combinations_ > 0 ? specials[rest % specials.size()]
                                  : draw(place, shared_style < styles ? shared_style : below(styles));
    if (type.is_float() && std::isnan(type.value(word))) word |= type.word(NAN);
    words_[place] = word & type.mask();
    rest /= specials.size();
  }
  if (combinations_ > 0) --combinations_;
  return words_;
}

Word Sampler::draw(std::size_t place, std::size_t style) {
  const Type& type = *types_[place];
  if (style == 0) return specials_[place][below(specials_[place].size())];
  // Near an earlier argument, or its negative, or the negative of the product of two: ties and cancellation.
  if (place > 0 && types_[place - 1] == &type && below(4) == 0) {
    const Word earlier = words_[below(place)];
    const Word nudge = below(2) == 0 ? 0 : below(5) - 2;
    if (!type.is_float()) return (below(4) == 0 ? -earlier : earlier) + nudge;
    if (place == 2 && below(2) == 0) return type.word(-type.value(words_[0]) * type.value(words_[1])) + nudge;
    return (earlier ^ (below(2) == 0 ? type.sign_bit() : 0)) + nudge;
  }
  return type.is_float() ? draw_float(type, style) : draw_integer(type);
}

Word Sampler::draw_integer(const Type& type) {
  const Word bits = inputs_.word();
  const Word power = Word{1} << below(type.bits);
  const Word sign = type.is_signed && below(2) == 0 ? ~Word{0} : 1;
  switch (below(6)) {
    case 0:
      return sign * below(40);
    case 1:
      return sign * (bits & (power - 1));
    case 2:
      return sign * (power + below(3) - 1);
    // At or beside a tie, when it is rounded to a float.
    case 3:
      return sign * (power + (power >> std::array{11, 24, 53}.at(below(3))) * (1 + 2 * below(2)) + below(3) - 1);
    default:
      return bits;
  }
}

Word Sampler::draw_float(const Type& type, std::size_t style) {
  const Word sign = below(2) == 0 ? type.sign_bit() : 0;
  const Real unit = Real(inputs_.word()) * 0x1p-64L;
  const Word nudge = below(2) == 0 ? 0 : below(5) - 2;
  const auto power = [&](std::size_t count) { return Real(Word{1} << below(count)); };
  switch (style) {
    case 1:
      return sign | type.word(unit);
    case 2:
      return sign | type.word(unit * 8);
    // Up to where the exponentials overflow.
    case 3:
      return sign | type.word(unit * 1.2L * type.max_exponent());
    case 4:
      return sign | (type.word(std::floor(unit * 4 * power(type.digits)) / 2) + nudge);
    case 5:
      return sign | (type.word(std::ceil(unit * power(24)) * std::numbers::pi_v<Real> / 2) + nudge);
    case 6:
      return sign | (type.word(below(2) == 0 ? 2 * power(64) : 1 + (unit - 0.5L) / power(type.digits)) + nudge);
    // At or beside a tie, when it is rounded to a narrower float.
    case 7: {
      const Type& narrow = type.bits == 64 && below(2) == 0 ? float32 : float16;
      const Word near = below(narrow.infinity());
      return sign | (type.word(narrow.value(near) + narrow.ulp(narrow.value(near + 1)) / 2) + nudge);
    }
    default:
      return inputs_.word();
  }
}

}  // namespace gpuassay::kernel_checks
