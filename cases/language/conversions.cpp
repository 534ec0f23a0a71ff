// Conversions between number types, and half loads and stores.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "math/real_function.hpp"

namespace gpuassay::kernel_checks {
namespace {

// A half that needs no arithmetic on halves.
constexpr Type half_bits{"float16", "ushort", "ushort", 16, true, 11};

/// What becomes of a value that an integer type cannot hold.
enum class Overflow : std::uint8_t { undefined, wraps, saturates };

struct Conversion {
  const Type* from;
  const Type* to;
  std::string code;  ///< $T is the type that it goes to.
  Rounding rounding;
  Overflow overflow = Overflow::undefined;
};

Real whole(Real value, Rounding rounding) {
  return std::array{rintl, truncl, ceill, floorl}.at(static_cast<std::size_t>(rounding))(value);
}

// With flushed denormals as one of a set.
std::vector<Expected> expect_integer(const Conversion& conversion, const Target& target, Word word) {
  const Type& from = *conversion.from;
  const Type& to = *conversion.to;
  const Real value = whole(from.value(word), conversion.rounding);
  const Real held = std::isnan(value) ? 0 : std::clamp(value, Real(to.lowest()), Real(to.highest()));
  if (held != value && conversion.overflow == Overflow::undefined) return {};
  Expected expected =
      exactly(to, conversion.overflow == Overflow::wraps ? static_cast<Word>(from.integer(word)) : to.word(held));
  if (target.may_flush(from) && from.is_denormal(from.value(word))) expected.merge(exactly(to, 0));
  // The specification says only that a NaN "should" give 0.
  expected.is_promised = !std::isnan(value);
  return {expected};
}

Check make_conversion(const Conversion& conversion, const Form& form, const Target& target, int width) {
  Formula formula{{{"x", conversion.from}},
                  {{"r", conversion.to}},
                  instantiate(conversion.code, target, *conversion.to, width),
                  {},
                  width};
  formula.has_common_types = false;
  formula.reference = [conversion, &target](Workload::Words in) { return expect_integer(conversion, target, in[0]); };
  if (conversion.to->is_float())
    formula.reference = real_oracle(formula, target, GPUASSAY_REFERENCE(x), {.rounding = conversion.rounding});
  return make_check(formula, form, target);
}

Rounding usual_rounding(const Type& to) {
  return to.is_float() ? Rounding::nearest : Rounding::zero;
}

/// The first of `conversions` alone is in the quick tier if no rounding can matter.
void add_conversions(const std::string& name, const std::vector<Conversion>& conversions, const std::string& rule,
                     const std::string& api) {
  const Type& from = *conversions[0].from;
  const Type& to = *conversions[0].to;
  const bool rounds = to.is_float() ? (from.is_float() ? from.digits : from.bits) > to.digits : from.is_float();
  for (const Form* form : {&scalar_form(), &vector_form(), &wide_form(), &thorough_form()}) {
    if (form == &vector_form() && from.name != "float32" && from.name != "int32" && from != half_bits) continue;
    if (form == &wide_form() && !from.is_float() && !to.is_float() && !name.ends_with("char_sat")) continue;
    if (form != &scalar_form() && name.starts_with("cast")) continue;
    add({"language/convert/" + name, {{"type", std::string(from.name)}}, rule, {}, api}, *form,
        [=](const Target& target, int width) {
          std::vector<Check> checks;
          for (const Conversion& conversion : conversions) {
            if (checks.empty() || !form->is_quick || (rounds && width == 1))
              checks.push_back(make_conversion(conversion, *form, target, width));
          }
          return checks;
        });
  }
}

/// `code` without a suffix in place of its {}, and with each of OpenCL's.
std::vector<Conversion> with_roundings(const Conversion& plain) {
  std::vector<Conversion> conversions(1 + roundings.size(), plain);
  conversions[0].code = fmt::format(fmt::runtime(plain.code), "");
  for (std::size_t index = 0; index < roundings.size(); ++index) {
    conversions[index + 1].rounding = roundings[index];
    conversions[index + 1].code =
        fmt::format(fmt::runtime(plain.code), fmt::format("_rt{}", opencl_letter(roundings[index])));
  }
  return conversions;
}

void add_opencl_conversions(const Type& from, const Type& to) {
  const std::string rule = "A conversion rounds and saturates as its name says (OpenCL C, Explicit Conversions).";
  const std::string name = fmt::format("convert_{}", to.opencl);
  const Overflow plain = from.is_float() ? Overflow::undefined : Overflow::wraps;
  add_conversions(name, with_roundings({&from, &to, "convert_$T{}(x)", usual_rounding(to), plain}), rule, "opencl");
  if (to.is_float()) return;
  add_conversions(name + "_sat",
                  with_roundings({&from, &to, "convert_$T_sat{}(x)", Rounding::zero, Overflow::saturates}), rule,
                  "opencl");
}

void add_cast(const Type& from, const Type& to) {
  const Overflow overflow = from.is_float() || to.is_signed ? Overflow::undefined : Overflow::wraps;
  const bool has_half = from == float16 || to == float16;
  add_conversions(fmt::format("cast_to_{}", to.name), {{&from, &to, "($T)x", usual_rounding(to), overflow}},
                  "A cast keeps a value, or rounds it to a float's nearest or an integer's whole part (C99, 6.3.1; "
                  "OpenCL C, Explicit Casts).",
                  has_half ? "opencl" : "");
}

// Such as __float2int_rn. Those that cannot round have only that suffix, or none.
void add_cuda_conversions(const Type& from, const Type& to) {
  const auto word_for = [](const Type& type) { return type == int64 ? "ll" : type == uint64 ? "ull" : type.opencl; };
  const bool has_half = from == float16 || to == float16;
  const bool widens = from.is_float() && to.is_float() && from.bits <= to.bits;
  if ((!from.is_float() && !to.is_float()) || std::min(from.bits, to.bits) < (has_half ? 16 : 32)) return;
  if (widens && (from != float16 || to != float32)) return;
  const std::string name = fmt::format("__{}2{}", word_for(from), word_for(to));
  const bool has_no_suffix = widens || (from == float64 && to == float16);
  std::vector<Conversion> conversions;
  for (const Rounding rounding : roundings) {
    conversions.push_back(
        {&from, &to, has_no_suffix ? name + "(x)" : fmt::format("{}_r{}(x)", name, cuda_letter(rounding)), rounding});
    if (has_no_suffix || (to == float64 && from.bits == 32)) break;
  }
  add_conversions(name, conversions, "A conversion rounds as its name says (CUDA's Math API, Type Casting Intrinsics).",
                  "cuda");
}

void add_reinterpretation(const std::string& name, const Type& from, const Type& to, const std::string& api) {
  add({"language/convert/" + name,
       {{"type", std::string(from.name)}},
       "A reinterpretation keeps every bit (OpenCL C, Reinterpreting Data As Another Type; CUDA's Math API).",
       {},
       api},
      scalar_form(), [name, &from, &to](const Target& target, int /*width*/) {
        const auto reference = [&from, &to](Workload::Words in) {
          const bool is_nan = std::isnan(from.value(in[0])) || std::isnan(to.value(in[0]));
          return is_nan ? std::vector<Expected>() : std::vector{exactly(to, in[0])};
        };
        return std::vector{make_check({{{"x", &from}}, {{"r", &to}}, name + "(x)", reference}, scalar_form(), target)};
      });
}

void add_half_storage() {
  const std::string rule =
      "A half is loaded exactly, and stored with the rounding that is named (OpenCL C, Vector Data Load and Store "
      "Functions).";
  add_conversions("vload_half", {{&half_bits, &float32, "vload_half$N(0, (const half*)&x)", Rounding::nearest}}, rule,
                  "opencl");
  for (const Type* from : {&float32, &float64}) {
    add_conversions("vstore_half",
                    with_roundings({from, &half_bits, "vstore_half$N{}(x, 0, (half*)&r);", Rounding::nearest}), rule,
                    "opencl");
  }
}

const bool added = [] {
  for (const Type* from : number_types) {
    for (const Type* to : number_types) {
      add_opencl_conversions(*from, *to);
      add_cuda_conversions(*from, *to);
      if (from == to) continue;
      add_cast(*from, *to);
      if (from->bits == to->bits) add_reinterpretation(fmt::format("as_{}", to->opencl), *from, *to, "opencl");
    }
  }
  add_reinterpretation("__float_as_int", float32, int32, "cuda");
  add_reinterpretation("__float_as_uint", float32, uint32, "cuda");
  add_reinterpretation("__int_as_float", int32, float32, "cuda");
  add_reinterpretation("__uint_as_float", uint32, float32, "cuda");
  add_reinterpretation("__double_as_longlong", float64, int64, "cuda");
  add_reinterpretation("__longlong_as_double", int64, float64, "cuda");
  add_half_storage();
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
