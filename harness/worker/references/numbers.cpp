#include <cmath>

#include "gpuassay/references.hpp"

namespace gpuassay::reference {
namespace {

template <class Number>
Number apply(Arithmetic operation, Number left, Number right) {
  if (operation == Arithmetic::add) return left + right;
  if (operation == Arithmetic::subtract) return left - right;
  return operation == Arithmetic::multiply ? left * right : left / right;
}

std::uint64_t as_bits(long double integer) {
  return integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(integer))
                     : static_cast<std::uint64_t>(integer);
}

}  // namespace

HostArray sums(HostArray items, Scan kind, std::span<const std::uint8_t> heads) {
  with_type(items.dtype(), [&]<class T>(T) {
    // Unsigned integers have the same bits, and wrap.
    using Word = std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
    scan(
        items.as<Word>(), kind, Word{}, [](Word a, Word b) { return static_cast<Word>(a + b); }, heads);
  });
  return items;
}

long double summation_bound(const Dtype& dtype, std::int64_t count) {
  const int digits = dtype.size() == 2 ? 11 : dtype.size() == 4 ? 24 : 53;
  const long double errors = std::ldexp(static_cast<long double>(count), -digits);
  if (errors >= 1) throw std::logic_error("a sum of so many terms has no bound");
  return errors / (1 - errors);
}

HostArray converted(const HostArray& items, const Dtype& dtype) {
  HostArray result(dtype, items.shape());
  for (std::int64_t index = 0; index < items.size(); ++index) {
    result.set(index, items.get(index));
  }
  return result;
}

HostArray calculate(Arithmetic operation, const HostArray& left, const HostArray& right, const Dtype& dtype) {
  const HostArray first = converted(left, dtype);
  const HostArray second = converted(right, dtype);
  HostArray result(dtype, left.size() == 1 && right.size() != 1 ? right.shape() : left.shape());
  for (std::int64_t index = 0; index < result.size(); ++index) {
    const long double a = first.get(index % first.size());
    const long double b = second.get(index % second.size());
    if (dtype.kind() == Dtype::Kind::floating) {
      // A double has over twice the bits of a float, so rounding a second time changes nothing.
      result.set(index, apply(operation, static_cast<double>(a), static_cast<double>(b)));
    } else {
      result.set(index, static_cast<long double>(apply(operation, as_bits(a), as_bits(b))));
    }
  }
  return result;
}

}  // namespace gpuassay::reference
