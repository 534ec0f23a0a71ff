// The specifications' rules for errors, special values and flushed denormals.

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "math/real_function.hpp"

namespace gpuassay::kernel_checks {
namespace {

class Oracle {
 public:
  Oracle(const Formula& formula, const Target& target, Want (*reference)(const Call&), const Precision& precision,
         int scale)
      : inputs_(formula.inputs),
        result_(formula.outputs[0].type),
        target_(&target),
        reference_(reference),
        precision_(precision),
        scale_(scale),
        flushes_inputs_(precision.may_flush || target.may_flush(*inputs_[0].type)),
        flushes_result_(precision.may_flush || target.may_flush(*result_)) {}

  std::vector<Expected> operator()(Workload::Words words) const {
    std::array<Real, 3> values{};
    std::vector<std::size_t> denormals;
    for (std::size_t place = 0; place < words.size(); ++place) {
      values.at(place) = inputs_[place].type->value(words[place]);
      if (flushes_inputs_ && inputs_[place].type->is_denormal(values[place])) denormals.push_back(place);
    }
    // Each denormal is taken as itself, or as a zero of either sign.
    std::vector<Expected> allowed;
    for (int choices = 0; choices < std::array{1, 3, 9, 27}.at(denormals.size()); ++choices) {
      std::array<Real, 3> taken = values;
      for (int rest = choices; const std::size_t place : denormals) {
        if (rest % 3 > 0) taken[place] = rest % 3 == 1 ? 0.0 : -0.0;
        rest /= 3;
      }
      std::vector<Expected> more = expect(taken);
      if (more.empty()) return {};
      if (choices == 0) allowed = more;
      for (std::size_t index = 0; choices > 0 && index < allowed.size(); ++index) {
        allowed[index].merge(more[index]);
        allowed[index].is_promised &= more[index].is_promised;
      }
    }
    // Where an operand may be flushed, the sign of a zero is undefined.
    const Word sign = result_->sign_bit();
    for (Expected& one : allowed) {
      if (!denormals.empty() && result_->is_float() && (one.admits(0) || one.admits(sign)))
        one.merge({result_, {{0, 0}, {sign, sign}}});
    }
    return allowed;
  }

 private:
  // C's Annex F gives the exact result where that is zero or an argument is not finite, and for the likes of cos(0).
  bool is_prescribed(const std::array<Real, 3>& arguments, const Want& want, bool has_underflowed) const {
    if (!std::isfinite(want.value)) return true;
    if (want.absolute > 0 || has_underflowed) return false;
    const auto given = std::span(arguments).first(inputs_.size());
    const bool has_zero = std::ranges::count(given, 0) > 0;
    const bool is_finite = std::ranges::all_of(given, [](Real value) { return std::isfinite(value); });
    return want.value == 0 || (has_zero && want.value == 1) ||
           (!is_finite && result_->rounded(want.value) == want.value);
  }

  std::vector<Expected> expect(const std::array<Real, 3>& arguments) const {
    errno = 0;
    const Want want = reference_({arguments[0], arguments[1], arguments[2], *inputs_[0].type, target_->is_cuda(),
                                  flushes_inputs_, precision_.rounding});
    const bool has_underflowed = errno == ERANGE;
    if (!want.is_defined) return {};
    if (!result_->is_float()) return {near(*result_, scale_ * want.value, 0)};
    const bool is_exact = is_prescribed(arguments, want, has_underflowed);
    const auto within = [&](Real ulps, Real absolute, bool is_promised) {
      const auto around = [&](Real value) {
        const Real error =
            is_exact || ulps == 0 ? 0 : ulps * result_->ulp(value) + reference_error * float64.ulp(value);
        return near(*result_, value, std::max(error, absolute), precision_.rounding, flushes_result_);
      };
      Expected expected = around(want.value);
      if (want.other) expected.merge(around(*want.other));
      expected.is_promised = is_promised;
      return expected;
    };
    const auto half_of_digits = static_cast<Real>(Word{1} << (result_->digits / 2));
    if (precision_.ulps < 0) {
      const Real absolute = is_exact ? 0 : std::max(want.absolute, 1 / half_of_digits);
      return {within(2 * half_of_digits, absolute, is_exact && precision_.ulps == Limits::unbounded)};
    }
    if (!precision_.is_observed) return {within(precision_.ulps, want.absolute, true)};
    // NVIDIA measures from the correctly rounded result.
    return {within(half_of_digits, half_of_digits * want.absolute, true),
            within(precision_.ulps + 0.5, want.absolute, false)};
  }

  std::vector<Variable> inputs_;
  const Type* result_;
  const Target* target_;
  Want (*reference_)(const Call&);
  Precision precision_;
  int scale_;
  bool flushes_inputs_;
  bool flushes_result_;
};

}  // namespace

Formula::Reference real_oracle(const Formula& formula, const Target& target, Want (*reference)(const Call&),
                               const Precision& precision, int scale) {
  return Oracle(formula, target, reference, precision, scale);
}

}  // namespace gpuassay::kernel_checks
