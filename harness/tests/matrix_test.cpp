// The products that matrix units are held to. No GPU is needed.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "launch/launch.hpp"
#include "matrix/product.hpp"

namespace gpuassay::matrix {
namespace {

const Form& form_named(const std::string& name) {
  return *std::ranges::find(forms(), name, &Form::name);
}

template <class Check>
void for_products(const Form& form, Check check) {
  Inputs inputs(0, form.name());
  const Tiling tiling{form, 2, form.is_warpgroup() ? 1 : 4};
  for (int number = 0; number < 8; ++number) {
    check(tiling, Product(tiling, number < 4 ? Terms::dense : Terms::single, inputs));
  }
}

// The value of a number's lowest set bit.
double grain(double value) {
  if (value == 0) return INFINITY;
  const int exponent = std::ilogb(value) - 52;
  return std::ldexp(1.0,
                    exponent + std::countr_zero(static_cast<std::uint64_t>(std::scalbn(std::abs(value), -exponent))));
}

bool holds(const Element& type, double value) {
  if (value == 0) return true;
  const bool fits = std::abs(value) < std::ldexp(type.exponent_bits == 0 ? 1 : grain(value), type.precision);
  if (type.exponent_bits == 0) return fits && grain(value) >= 1;
  return fits && std::ilogb(value) > -type.bias() && std::ilogb(value) <= type.bias();
}

TEST(Matrices, ElementsHaveTheirFormatsBits) {
  EXPECT_EQ(form_named("mma/m16n8k8/float16").input->encode(-65504), 0xFBFF);
  EXPECT_EQ(form_named("mma/m16n8k8/bfloat16").input->encode(1.5), 0x3FC0);
  EXPECT_EQ(form_named("mma/m16n8k8/tf32").input->encode(-2047), std::bit_cast<std::uint32_t>(-2047.0F));
  EXPECT_EQ(form_named("mma/m16n8k8/float64").input->encode(0.1), std::bit_cast<std::uint64_t>(0.1));
  EXPECT_EQ(form_named("mma/m16n8k32/float8_e4m3").input->encode(448), 0x7E);
  EXPECT_EQ(form_named("mma/m16n8k32/float8_e5m2").input->encode(-57344), 0xFB);
  EXPECT_EQ(form_named("mma/m16n8k32/int8").input->encode(-2), 0xFE);
}

TEST(Matrices, FragmentsHoldEachElementOnceForEachProduct) {
  for (const Form& form : forms()) {
    const auto expect_whole = [&](auto place_of, int rows, int columns, int lanes) {
      Matrix counts(rows, columns);
      for (int lane = 0; lane < lanes; ++lane) {
        for (int index = 0; index < rows * columns * form.products() / lanes; ++index) {
          const Place place = place_of(form, lane, index);
          ASSERT_LT(place.column, columns) << form.name();
          ++counts.at(place.row, place.column);
        }
      }
      EXPECT_EQ(std::ranges::count(counts.elements, form.products()), rows * columns) << form.name();
    };
    expect_whole(place_in_a, form.m, form.k, form.lanes());
    expect_whole(place_in_b, form.k, form.n, form.is_warpgroup() ? 1 : form.lanes());
    expect_whole(place_in_sum, form.m, form.n, form.lanes());
  }
}

// Then no partial sum needs rounding, in any order and with any signs.
TEST(Matrices, TheMagnitudesOfASumFitTheBitsThatAUnitKeeps) {
  for (const Form& form : forms()) {
    for_products(form, [&](const Tiling& /*tiling*/, const Product& product) {
      for (const Matrix* factor : {&product.a, &product.b}) {
        ASSERT_TRUE(std::ranges::all_of(factor->elements, std::bind_front(holds, *form.input))) << form.name();
      }
      for (int row = 0; row < product.d.rows; ++row) {
        for (int column = 0; column < product.d.columns; ++column) {
          long double sum = product.c.at(row, column);
          long double magnitude = std::abs(sum);
          double finest = grain(product.c.at(row, column));
          for (int term = 0; term < product.a.columns; ++term) {
            const long double value = static_cast<long double>(product.a.at(row, term)) * product.b.at(term, column);
            sum += value;
            magnitude += std::abs(value);
            finest = std::min(finest, grain(product.a.at(row, term)) * grain(product.b.at(term, column)));
          }
          ASSERT_LT(magnitude, std::ldexp(finest, form.sum_precision())) << form.name();
          ASSERT_EQ(product.d.at(row, column), sum) << form.name();
          ASSERT_TRUE(sum != 0 && holds(form.sum(), finest) && holds(form.sum(), magnitude)) << form.name();
        }
      }
    });
  }
}

TEST(Matrices, EveryBitOfBothFactorsIsSetAndClear) {
  for (const Form& form : forms()) {
    const Element& type = *form.input;
    std::array<std::uint64_t, 4> seen{};
    for_products(form, [&](const Tiling& tiling, const Product& product) {
      const std::array packed{pack_a(tiling, product.a), pack_b(tiling, product.b)};
      for (std::size_t factor = 0; factor < packed.size(); ++factor) {
        for (std::size_t place = 0; place < packed.at(factor).size(); place += type.bits / 8) {
          const std::uint64_t bits = launch::word_at(packed.at(factor), place, type.bits / 8);
          seen.at(2 * factor) |= bits;
          if (bits != 0) seen.at(2 * factor + 1) |= ~bits;
        }
      }
    });
    const int ignored = type.exponent_bits == 0 ? 0 : type.bits - type.exponent_bits - type.precision;
    const std::uint64_t all = ~0ULL >> (64 - type.bits) >> ignored << ignored;
    for (const std::uint64_t bits : seen) {
      EXPECT_EQ(bits & all, all) << form.name();
    }
  }
}

}  // namespace
}  // namespace gpuassay::matrix
