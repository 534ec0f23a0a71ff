#include "matrix/forms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace gpuassay::matrix {
namespace {

constexpr Element float16{"float16", "f16", 16, 11, 5};
constexpr Element bfloat16{"bfloat16", "bf16", 16, 8, 8};
constexpr Element tf32{"tf32", "tf32", 32, 11, 8};
constexpr Element float32{"float32", "f32", 32, 24, 8};
constexpr Element float64{"float64", "f64", 64, 53, 11};
constexpr Element e4m3{"float8_e4m3", "e4m3", 8, 4, 4};
constexpr Element e5m2{"float8_e5m2", "e5m2", 8, 3, 5};
constexpr Element int8{"int8", "s8", 8, 7};
constexpr Element uint8{"uint8", "u8", 8, 8, 0, false};
constexpr Element int32{"int32", "s32", 32, 31};

bool is_float8(const Element& element) {
  return element.bits == 8 && element.exponent_bits > 0;
}

// Four threads share a row of A or a column of B. Each has one register of it, and then one of the next stretch.
int place_along_k(const Form& form, int lane, int stretch, int index) {
  const int in_register = std::max(32 / form.input->bits, 1);
  return (4 * stretch + lane % 4) * in_register + index % in_register;
}

int register_of(const Form& form, int index) {
  return index / std::max(32 / form.input->bits, 1);
}

// Each warp of a warpgroup has 16 rows.
int first_row(int lane) {
  return lane / 32 * 16 + lane % 32 / 4;
}

}  // namespace

std::uint64_t Element::encode(double value) const {
  if (exponent_bits == 0) return static_cast<std::uint64_t>(std::llround(value)) & (~0ULL >> (64 - bits));
  if (value == 0) return 0;
  const int fraction_bits = bits - 1 - exponent_bits;
  const int exponent = std::ilogb(value);
  const auto fraction =
      static_cast<std::uint64_t>(std::ldexp(std::scalbn(std::abs(value), -exponent) - 1, fraction_bits));
  const std::uint64_t sign = value < 0 ? 1 : 0;
  return sign << (bits - 1) | static_cast<std::uint64_t>(exponent + bias()) << fraction_bits | fraction;
}

const Element& Form::sum() const {
  return input->exponent_bits == 0 ? int32 : input->bits == 64 ? float64 : float32;
}

// The manual promises less than single precision for sums of 8-bit floats. Ada and Hopper are known to keep 14 bits.
int Form::sum_precision() const {
  return is_float8(*input) ? 13 : sum().precision;
}

std::string Form::name() const {
  return fmt::format("{}/m{}n{}k{}/{}", is_warpgroup() ? "wgmma" : "mma", m, n, k, input->name);
}

std::vector<std::string> Form::features() const {
  if (is_warpgroup()) return {"sm_90a", "NVRTC 12.0"};
  std::vector<std::string> needed{fmt::format("sm_{}", architecture)};
  if (architecture > 80) needed.emplace_back(is_float8(*input) ? "NVRTC 12.4" : "NVRTC 12.0");
  return needed;
}

const std::vector<Form>& forms() {
  static const std::vector<Form> all = [] {
    // clang-format off
    std::vector<Form> made{
        {&float16, 8, 8, 4, 70},   {&float16, 16, 8, 8, 75},   {&float16, 16, 8, 16, 80},
        {&bfloat16, 16, 8, 8, 80}, {&bfloat16, 16, 8, 16, 80},
        {&tf32, 16, 8, 4, 80},     {&tf32, 16, 8, 8, 80},
        {&float64, 8, 8, 4, 80},   {&float64, 16, 8, 4, 90},   {&float64, 16, 8, 8, 90}, {&float64, 16, 8, 16, 90},
        {&int8, 8, 8, 16, 75},     {&int8, 16, 8, 16, 80},     {&int8, 16, 8, 32, 80},
        {&uint8, 8, 8, 16, 75},    {&uint8, 16, 8, 16, 80},    {&uint8, 16, 8, 32, 80},
        {&e4m3, 16, 8, 32, 89},    {&e5m2, 16, 8, 32, 89}};
    // clang-format on
    for (const Element* input : {&float16, &bfloat16, &tf32, &int8, &uint8, &e4m3, &e5m2}) {
      for (const int n : {8, 24, 128}) {
        made.push_back({input, 64, n, 256 / input->bits, 90});
      }
    }
    return made;
  }();
  return all;
}

Place place_in_a(const Form& form, int lane, int index) {
  if (form.products() > 1) return {lane % 4 + lane / 16 * 4, index};
  const int bands = form.m == 8 ? 1 : 2;
  const int held_in = register_of(form, index);
  return {first_row(lane) + held_in % bands * 8, place_along_k(form, lane, held_in / bands, index)};
}

Place place_in_b(const Form& form, int lane, int index) {
  if (form.products() > 1) return {index, lane % 4 + lane / 16 * 4};
  if (!form.is_warpgroup()) return {place_along_k(form, lane, register_of(form, index), index), lane / 4};
  // A core matrix has 16 bytes of each of 8 columns. Two of them hold those columns whole.
  const int depth = form.k / 2;
  const int core = index / (8 * depth);
  return {core % 2 * depth + index % depth, core / 2 * 8 + index / depth % 8};
}

Place place_in_sum(const Form& form, int lane, int index) {
  if (form.products() > 1) return {(lane & 1) + (index & 2) + lane / 16 * 4, (index & 4) + (lane & 2) + (index & 1)};
  return {first_row(lane) + index / 2 % 2 * 8, index / 4 * 8 + lane % 4 * 2 + index % 2};
}

}  // namespace gpuassay::matrix
