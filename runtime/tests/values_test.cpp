// Dtypes, scalars and layouts, which need no device.

#include <gtest/gtest.h>

#include <cmath>
#include <iterator>
#include <limits>
#include <sstream>

#include "gpuassay/gpuassay.hpp"

namespace gpuassay {
namespace {

Dtype from_code(const std::string& code) {
  using Kind = Dtype::Kind;
  constexpr std::array kinds{Kind::boolean, Kind::signed_integer, Kind::unsigned_integer, Kind::floating};
  return Dtype::number(kinds.at(std::string_view("biuf").find(code[0])), code[1] - '0');
}

TEST(Dtype, PromotesAsNumPyDoes) {
  // numpy.result_type of each pair. The first row is also the order of the rows and columns.
  std::istringstream table(
      "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 "
      "i1 i1 i2 i4 i8 i2 i4 i8 f8 f2 f4 f8 "
      "i2 i2 i2 i4 i8 i2 i4 i8 f8 f4 f4 f8 "
      "i4 i4 i4 i4 i8 i4 i4 i8 f8 f8 f8 f8 "
      "i8 i8 i8 i8 i8 i8 i8 i8 f8 f8 f8 f8 "
      "u1 i2 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 "
      "u2 i4 i4 i4 i8 u2 u2 u4 u8 f4 f4 f8 "
      "u4 i8 i8 i8 i8 u4 u4 u4 u8 f8 f8 f8 "
      "u8 f8 f8 f8 f8 u8 u8 u8 u8 f8 f8 f8 "
      "f2 f2 f4 f8 f8 f2 f4 f8 f8 f2 f4 f8 "
      "f4 f4 f4 f8 f8 f4 f4 f8 f8 f4 f4 f8 "
      "f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8");
  const std::vector<std::string> codes{std::istream_iterator<std::string>(table), {}};
  for (std::size_t index = 0; index < codes.size(); ++index) {
    EXPECT_EQ(promote(from_code(codes[index / 12]), from_code(codes[index % 12])).name(),
              from_code(codes[index]).name())
        << index;
  }
}

TEST(Dtype, StructsHaveTheLayoutOfC) {
  const Dtype inner =
      Dtype::structure("Inner", {{"a", Dtype::of<char>()}, {"b", Dtype::of<double>()}, {"c", Dtype::of<short>(), 3}});
  EXPECT_EQ(inner.size(), 24);
  EXPECT_EQ(inner.alignment(), 8);
  const Dtype outer = Dtype::structure("Outer", {{"flag", Dtype::of<bool>()}, {"pair", inner, 2}});
  EXPECT_EQ(outer.size(), 56);
  EXPECT_TRUE(outer.holds_float64());
  EXPECT_NE(Dtype::structure("S", {{"a", Dtype::of<int>()}}), Dtype::structure("S", {{"a", Dtype::of<float>()}}));
}

TEST(Dtype, PaddingOrAFirstByteMakesAStructIrregular) {
  const Field byte{"byte", Dtype::of<char>()};
  const Field bytes{"bytes", Dtype::of<char>(), 4};
  const Field word{"word", Dtype::of<int>()};
  const Dtype after = Dtype::structure("After", {word, byte});
  EXPECT_TRUE(after.is_irregular());
  EXPECT_TRUE(Dtype::structure("Between", {{"half", Dtype::of<short>()}, word}).is_irregular());
  EXPECT_TRUE(Dtype::structure("Inside", {word, {"after", after}}).is_irregular());
  EXPECT_TRUE(Dtype::structure("BytesFirst", {bytes, word}).is_irregular());
  EXPECT_FALSE(Dtype::structure("BytesLast", {word, bytes}).is_irregular());
  EXPECT_FALSE(byte.dtype.is_irregular());
}

TEST(Dtype, RefusesBadStructs) {
  const Dtype word = Dtype::of<int>();
  EXPECT_THROW(Dtype::structure("S", {}), ArgumentError);
  EXPECT_THROW(Dtype::structure("S; int", {{"a", word}}), ArgumentError);
  EXPECT_THROW(Dtype::structure("S", {{"a", word}, {"a", word}}), ArgumentError);
  EXPECT_THROW(Dtype::structure("S", {{"a", word, std::size_t{1} << 62}}), ArgumentError);
}

TEST(Float16, EveryValueSurvivesAndTiesGoToEven) {
  for (std::uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    ASSERT_EQ(to_float16(from_float16(bits)), bits);
    ASSERT_EQ(to_float16(-(from_float16(bits) + from_float16(bits + 1)) / 2), 0x8000 | (bits + bits % 2));
  }
  EXPECT_EQ(from_float16(0x3555), 0.333251953125);
  EXPECT_EQ(from_float16(1), 0x1p-24);
  EXPECT_EQ(to_float16(65520), 0x7C00);
  EXPECT_TRUE(std::isnan(from_float16(to_float16(NAN))));
}

TEST(Scalar, FitsExactlyOnlyWhatATypeHolds) {
  EXPECT_TRUE(Scalar(std::numeric_limits<std::uint64_t>::max()).fits_exactly(Dtype::of<std::uint64_t>()));
  EXPECT_FALSE(Scalar(std::numeric_limits<std::uint64_t>::max()).fits_exactly(Dtype::of<double>()));
  EXPECT_TRUE(Scalar(-0x1p63).fits_exactly(Dtype::of<std::int64_t>()));
  EXPECT_FALSE(Scalar(0x1p63).fits_exactly(Dtype::of<std::int64_t>()));
  EXPECT_FALSE(Scalar(0.1).fits_exactly(Dtype::of<float>()));
  EXPECT_FALSE(Scalar(NAN).fits_exactly(Dtype::of<int>()));
  EXPECT_TRUE(Scalar(HUGE_VAL).fits_exactly(Dtype::of<float>()));
}

TEST(Scalar, BytesRoundTrip) {
  for (const char* name : {"int8", "int16", "int64", "float16", "float32", "float64"}) {
    const Scalar number = Scalar(-3).as(Dtype::named(name));
    EXPECT_EQ(Scalar::from_bytes(number.dtype(), number.bytes()).describe(), std::string(name) + " -3");
  }
}

TEST(Layout, RefusesWhatCannotBeCounted) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const Dtype word = Dtype::of<int>();
  EXPECT_THROW(Layout(word, {0, most}), ArgumentError);
  EXPECT_THROW(Layout(word, Shape(max_rank + 1, 1)), ArgumentError);
  EXPECT_THROW(Layout(word, {3}, Strides{-most - 1}), ArgumentError);
  EXPECT_THROW(Layout(word, {3, 3}, Strides{4}), ArgumentError);
  EXPECT_TRUE(Layout(word, {1, 3}, Strides{999, 4}).is_contiguous());
}

}  // namespace
}  // namespace gpuassay
