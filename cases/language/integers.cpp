// Operators, built-ins and intrinsics on integers.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>

#include "kernel_checks/formula.hpp"

namespace gpuassay::kernel_checks {
namespace {

using Types = std::vector<const Type*>;
/// It is wrapped to the result's type. Nothing, if the result is undefined.
using Result = std::optional<Integer>;
__extension__ using Unsigned = unsigned __int128;

struct Call {
  Integer x, y, z;
  const Type& t;
  bool is_vector;
  bool cuda;
};

enum class Gives : std::uint8_t { same, size, truth, wider, sum };

struct Row {
  std::string name;
  std::string_view arguments;  ///< x, y and z have the type, and u is unsigned.
  Types opencl;
  Types cuda;
  Result (*reference)(const Call&);
  std::string code = {};  ///< By default a call of `name`.
  Gives gives = Gives::same;
  std::string feature = {};
  const Type* packed = nullptr;  ///< CUDA's SIMD intrinsics apply `reference` to each such part of a word.
};

// Selection only moves a float's bits.
constexpr Type float32_bits{"float32", "float", "float", 32, false};
constexpr Type float64_bits{"float64", "double", "double", 64, false};

Result only_if(bool is_defined, Integer value) {
  return is_defined ? Result(value) : std::nullopt;
}

Result wrapped(const Type& type, Integer value) {
  return only_if(!type.is_signed || (type.lowest() <= value && value <= type.highest()), value);
}

Integer saturated(const Type& type, Integer value) {
  return std::clamp(value, type.lowest(), type.highest());
}

Integer product(Integer x, Integer y) {
  return static_cast<Integer>(static_cast<Unsigned>(x) * static_cast<Unsigned>(y));
}

Result mad_sat(const Call& call) {
  Integer sum = 0;
  const bool overflows = __builtin_mul_overflow(call.x, call.y, &sum) || __builtin_add_overflow(sum, call.z, &sum);
  return overflows ? call.t.highest() : saturated(call.t, sum);
}

Word bits(const Type& type, Integer value) {
  return static_cast<Word>(value) & type.mask();
}

Word reversed(const Type& type, Integer value) {
  Word result = 0;
  for (int bit = 0; bit < type.bits; ++bit) {
    result = result << 1 | static_cast<Word>(value >> bit & 1);
  }
  return result;
}

Integer distance(Integer x, Integer y) {
  return x > y ? x - y : y - x;
}

bool fits_24_bits(const Call& call) {
  const Type narrow{"", "", "", 24, call.t.is_signed};
  return saturated(narrow, call.x) == call.x && saturated(narrow, call.y) == call.y;
}

// OpenCL takes the count modulo the bits of the shifted value, which for a scalar is at least an int.
Result shift_count(const Call& call) {
  if (call.cuda) return only_if(call.y >= 0 && call.y < call.t.bits, call.y);
  return call.y & (std::max(call.t.bits, call.is_vector ? 8 : 32) - 1);
}

Result shift_left(const Call& call) {
  const Result count = shift_count(call);
  if (!count || call.x < 0 || (call.t.bits < 32 && (call.x << *count) > int32.highest())) return std::nullopt;
  return wrapped(call.t, call.x << *count);
}

Result shift_right(const Call& call) {
  const Result count = shift_count(call);
  return count ? Result(call.x >> *count) : std::nullopt;
}

Result byte_perm(const Call& call) {
  Integer result = 0;
  for (int place = 0; place < 4; ++place) {
    result |= ((call.y << 32 | call.x) >> 8 * (call.z >> 4 * place & 7) & 0xFF) << 8 * place;
  }
  return result;
}

// z, and the products of the parts of x with as many bytes of y, from `first` on.
Result packed_dot(const Call& call, const Type& part, int first) {
  Integer sum = call.z;
  for (int place = 0; place < 32 / part.bits; ++place) {
    sum += part.as_integer(call.t.is_signed).integer(call.x >> part.bits * place) *
           int8.as_integer(call.t.is_signed).integer(call.y >> 8 * (first + place));
  }
  return wrapped(call.t, sum);
}

// clang-format off
#define R(...) +[](const Call& call) -> Result { [[maybe_unused]] const auto& [x, y, z, t, is_vector, cuda] = call; return __VA_ARGS__; }

const Types all(integer_types.begin(), integer_types.end());
const Types signed_types{&int8, &int16, &int32, &int64};
const Types words{&int32, &uint32};
const Types wide{&int32, &uint32, &int64, &uint64};
const Types selectable{&int8, &uint8, &int16, &uint16, &int32, &uint32, &int64, &uint64, &float32_bits, &float64_bits};

std::vector<Row> operators() {
  return {
      {"add", "xy", all, all, R(wrapped(t, x + y)), "x + y"},
      {"subtract", "xy", all, all, R(wrapped(t, x - y)), "x - y"},
      // Two ushorts are multiplied as ints.
      {"multiply", "xy", all, all, R(t.bits == 16 && x * y > int32.highest() ? std::nullopt : wrapped(t, product(x, y))), "x * y"},
      {"divide", "xy", all, all, R(y == 0 ? std::nullopt : wrapped(t, x / y)), "x / y"},
      {"modulo", "xy", all, all, R(y == 0 || !wrapped(t, x / y) ? std::nullopt : Result(x % y)), "x % y"},
      {"divide_by_constant", "x", all, all, R(x / 7 ^ x % 10 ^ x / 16 ^ x % 8), "x / ($t)7 ^ x % ($t)10 ^ x / ($t)16 ^ x % ($t)8"},
      {"negate", "x", all, all, R(wrapped(t, -x)), "-x"},
      {"shift_left", "xy", all, all, shift_left, "x << y"},
      {"shift_right", "xy", all, all, shift_right, "x >> y"},
      {"bitwise", "xyz", all, all, R((x & y) ^ (~x | z)), "(x & y) ^ (~x | z)"},
      {"less", "xy", all, all, R(x < y), "x < y", Gives::truth},
      {"logical", "xyz", all, all, R((x >= y && x != z) || !y), "(x >= y && x != z) || !y", Gives::truth},
      {"conditional", "xyz", all, all, R(x > y ? y : z), "x > y ? y : z"}};
}

std::vector<Row> built_ins() {
  return {
      {"abs", "x", all, {&int32, &int64}, R(only_if(!cuda || x != t.lowest(), distance(x, 0))), "", Gives::size},
      {"abs_diff", "xy", all, {}, R(distance(x, y)), "", Gives::size},
      {"add_sat", "xy", all, {}, R(saturated(t, x + y))},
      {"sub_sat", "xy", all, {}, R(saturated(t, x - y))},
      {"hadd", "xy", all, {}, R((x + y) >> 1)},
      {"rhadd", "xy", all, {}, R((x + y + 1) >> 1)},
      {"clamp", "xyz", all, {}, R(only_if(y <= z, std::min(std::max(x, y), z)))},
      {"clz", "x", all, {}, R(t.bits - std::bit_width(bits(t, x)))},
      {"ctz", "x", all, {}, R(std::min(std::countr_zero(bits(t, x)), t.bits)), "", {}, raw::opencl_c_2},
      {"popcount", "x", all, {}, R(std::popcount(bits(t, x)))},
      {"mul_hi", "xy", all, {}, R(product(x, y) >> t.bits)},
      {"mad_hi", "xyz", all, {}, R(wrapped(t, (product(x, y) >> t.bits) + z))},
      {"mad_sat", "xyz", all, {}, mad_sat},
      {"max", "xy", all, wide, R(std::max(x, y))},
      {"min", "xy", all, wide, R(std::min(x, y))},
      {"rotate", "xy", all, {}, R((Unsigned{bits(t, x)} << t.bits | bits(t, x)) >> (t.bits - (y & (t.bits - 1))))},
      {"upsample", "xu", {&int8, &uint8, &int16, &uint16, &int32, &uint32}, {}, R(x * (t.mask() + 1) + y), "", Gives::wider},
      {"mul24", "xy", words, {}, R(fits_24_bits(call) ? wrapped(t, x * y) : std::nullopt)},
      {"mad24", "xyz", words, {}, R(fits_24_bits(call) && wrapped(t, x * y) ? wrapped(t, x * y + z) : std::nullopt)},
      {"bitselect", "xyz", selectable, {}, R((x & ~z) | (y & z))},
      {"select", "xyu", selectable, {}, R((is_vector ? z >> (t.bits - 1) : z) != 0 ? y : x)},
      {"bit_reverse", "x", all, {}, R(reversed(t, x)), "", {}, "cl_khr_extended_bit_ops"},
      {"bitfield_insert", "xy", all, {}, R((x & ~0x7C) | (y << 2 & 0x7C)), "bitfield_insert(x, y, 2, 5)", {}, "cl_khr_extended_bit_ops"},
      {"bitfield_extract_unsigned", "x", all, {}, R(x >> 3 & 31), "bitfield_extract_unsigned(x, 3, 5)", Gives::size, "cl_khr_extended_bit_ops"},
      {"bitfield_extract_signed", "x", signed_types, {}, R(int8.integer(x) >> 3), "bitfield_extract_signed(x, 3, 5)", {}, "cl_khr_extended_bit_ops"}};
}

std::vector<Row> intrinsics() {
  const Types none;
  return {
      {"__brev", "x", none, {&uint32}, R(reversed(t, x))},
      {"__brevll", "x", none, {&uint64}, R(reversed(t, x))},
      {"__byte_perm", "xyz", none, {&uint32}, byte_perm},
      {"__clz", "x", none, {&int32}, R(32 - std::bit_width(bits(t, x)))},
      {"__clzll", "x", none, {&int64}, R(64 - std::bit_width(bits(t, x)))},
      {"__ffs", "x", none, {&int32}, R(x == 0 ? 0 : 1 + std::countr_zero(bits(t, x)))},
      {"__ffsll", "x", none, {&int64}, R(x == 0 ? 0 : 1 + std::countr_zero(bits(t, x)))},
      {"__fns", "x", none, {&uint32}, R(x >> 5 == 0 ? -1 : 5 + std::countr_zero(bits(t, x >> 5))), "__fns(x, 5, 1)"},
      {"__popc", "x", none, {&uint32}, R(std::popcount(bits(t, x)))},
      {"__popcll", "x", none, {&uint64}, R(std::popcount(bits(t, x)))},
      {"__funnelshift_l", "xyz", none, {&uint32}, R((y << 32 | x) << (z & 31) >> 32)},
      {"__funnelshift_lc", "xyz", none, {&uint32}, R((y << 32 | x) << std::min<Integer>(z, 32) >> 32)},
      {"__funnelshift_r", "xyz", none, {&uint32}, R((y << 32 | x) >> (z & 31))},
      {"__funnelshift_rc", "xyz", none, {&uint32}, R((y << 32 | x) >> std::min<Integer>(z, 32))},
      {"__hadd", "xy", none, {&int32}, R((x + y) >> 1)},
      {"__uhadd", "xy", none, {&uint32}, R((x + y) >> 1)},
      {"__rhadd", "xy", none, {&int32}, R((x + y + 1) >> 1)},
      {"__urhadd", "xy", none, {&uint32}, R((x + y + 1) >> 1)},
      {"__mul24", "xy", none, {&int32}, R(only_if(fits_24_bits(call), x * y))},
      {"__umul24", "xy", none, {&uint32}, R((x & 0xFFFFFF) * (y & 0xFFFFFF))},
      {"__mulhi", "xy", none, {&int32}, R(x * y >> 32)},
      {"__umulhi", "xy", none, {&uint32}, R(x * y >> 32)},
      {"__mul64hi", "xy", none, {&int64}, R(product(x, y) >> 64)},
      {"__umul64hi", "xy", none, {&uint64}, R(product(x, y) >> 64)},
      {"__sad", "xyu", none, {&int32}, R(distance(x, y) + z), "", Gives::size},
      {"__usad", "xyz", none, {&uint32}, R(distance(x, y) + z)},
      {"__dp4a", "xyz", none, words, R(packed_dot(call, int8, 0)), "", {}, "sm_61"},
      {"__dp2a_lo", "xyz", none, words, R(packed_dot(call, int16, 0)), "", {}, "sm_61"},
      {"__dp2a_hi", "xyz", none, words, R(packed_dot(call, int16, 2)), "", {}, "sm_61"}};
}

// In each name # is the count of parts, and ? is s or u.
std::vector<Row> simd_intrinsics() {
  struct Kind { const char* name; const char* arguments; Result (*reference)(const Call&); Gives gives = {}; };
  constexpr auto kinds = std::to_array<Kind>({
      {"abs#", "x", R(distance(x, 0))}, {"absss#", "x", R(saturated(t, distance(x, 0)))},
      {"neg#", "x", R(-x)}, {"negss#", "x", R(saturated(t, -x))},
      {"add#", "xy", R(x + y)}, {"add?s#", "xy", R(saturated(t, x + y))},
      {"sub#", "xy", R(x - y)}, {"sub?s#", "xy", R(saturated(t, x - y))},
      {"absdiff?#", "xy", R(distance(x, y))}, {"sad?#", "xy", R(distance(x, y)), Gives::sum},
      {"avg?#", "xy", R((x + y + (x + y < 0 ? 0 : 1)) >> 1)}, {"haddu#", "xy", R((bits(t, x) + bits(t, y)) >> 1)},
      {"max?#", "xy", R(std::max(x, y))}, {"min?#", "xy", R(std::min(x, y))},
      {"cmpeq#", "xy", R(-(x == y))}, {"cmpne#", "xy", R(-(x != y))}, {"cmplt?#", "xy", R(-(x < y))},
      {"cmple?#", "xy", R(-(x <= y))}, {"cmpgt?#", "xy", R(-(x > y))}, {"cmpge?#", "xy", R(-(x >= y))},
      {"seteq#", "xy", R(x == y)}, {"setne#", "xy", R(x != y)}, {"setlt?#", "xy", R(x < y)},
      {"setle?#", "xy", R(x <= y)}, {"setgt?#", "xy", R(x > y)}, {"setge?#", "xy", R(x >= y)}});
  std::vector<Row> rows;
  for (const auto& [pattern, arguments, reference, gives] : kinds) {
    for (const Type* part : {&int8, &uint8, &int16, &uint16}) {
      std::string name = std::string("__v") + pattern;
      if (!part->is_signed && name.find('?') == std::string::npos) continue;
      std::ranges::replace(name, '?', part->is_signed ? 's' : 'u');
      std::ranges::replace(name, '#', part->bits == 8 ? '4' : '2');
      rows.push_back({name, arguments, {}, {&uint32}, reference, "", gives, "", part});
    }
  }
  return rows;
}

// Each has the forms _s32, _u32, _s16x2 and _u16x2, and the signed ones also _relu.
std::vector<Row> dynamic_programming_intrinsics() {
  struct Kind { const char* name; Result (*plain)(const Call&); Result (*relu)(const Call&); const char* arguments = "xyz"; };
  constexpr auto kinds = std::to_array<Kind>({
      {"max", nullptr, R(std::max({x, y, Integer{0}})), "xy"},
      {"min", nullptr, R(std::max(std::min(x, y), Integer{0})), "xy"},
      {"max3", R(std::max({x, y, z})), R(std::max({x, y, z, Integer{0}}))},
      {"min3", R(std::min({x, y, z})), R(std::max(std::min({x, y, z}), Integer{0}))},
      {"addmax", R(only_if(saturated(t, x + y) == x + y, std::max(x + y, z))), R(only_if(saturated(t, x + y) == x + y, std::max({x + y, z, Integer{0}})))},
      {"addmin", R(only_if(saturated(t, x + y) == x + y, std::min(x + y, z))), R(only_if(saturated(t, x + y) == x + y, std::max(std::min(x + y, z), Integer{0})))}});
  std::vector<Row> rows;
  for (const auto& [name, plain, relu, arguments] : kinds) {
    for (const Type* part : {&int32, &uint32, &int16, &uint16}) {
      const std::string whole = fmt::format("__vi{}_{}{}", name, part->is_signed ? 's' : 'u', part->bits == 32 ? "32" : "16x2");
      const Types types{part == &int32 ? &int32 : &uint32};
      if (plain != nullptr) rows.push_back({whole, arguments, {}, types, plain, "", {}, "NVRTC 12.0", part});
      if (part->is_signed) rows.push_back({whole + "_relu", arguments, {}, types, relu, "", {}, "NVRTC 12.0", part});
    }
  }
  return rows;
}
// clang-format on

Result compute(const Row& row, const Formula& formula, const Target& target, Workload::Words in) {
  const int parts = row.packed != nullptr ? 32 / row.packed->bits : 1;
  Integer total = 0;
  for (int part = 0; part < parts; ++part) {
    const Type& type = row.packed != nullptr ? *row.packed : *formula.inputs[0].type;
    std::array<Integer, 3> values{};
    for (std::size_t place = 0; place < in.size(); ++place) {
      values.at(place) =
          (row.packed != nullptr ? type : *formula.inputs[place].type).integer(in[place] >> part * type.bits);
    }
    const Result result = row.reference({values[0], values[1], values[2], type, formula.lanes > 1, target.is_cuda()});
    if (!result || row.packed == nullptr) return result;
    total += row.gives == Gives::sum ? *result : Integer{bits(type, *result)} << part * type.bits;
  }
  return total;
}

const Type* result_type(const Row& row, const Type& type, int width) {
  if (row.gives == Gives::size) return &type.as_integer(false);
  if (row.gives == Gives::truth) return width > 1 ? &type.as_integer(true) : &int32;
  if (row.gives == Gives::wider) return &Type{"", "", "", 2 * type.bits, true}.as_integer(type.is_signed);
  return &type;
}

Formula make_formula(const Row& row, const Target& target, const Type& type, int width) {
  const Type& result = *result_type(row, type, width);
  Formula formula{{},
                  {{"r", &result}},
                  row.code.empty() ? fmt::format("{}({})", row.name, fmt::join(row.arguments, ", "))
                                   : instantiate(row.code, target, type, width),
                  {},
                  width};
  for (const char letter : row.arguments) {
    formula.inputs.push_back({{letter}, letter == 'u' ? &type.as_integer(false) : &type});
  }
  formula.reference = [formula, &row, &target, &result](Workload::Words in) -> std::vector<Expected> {
    const Result value = compute(row, formula, target, in);
    if (!value) return {};
    // A driver need not keep the bits of a NaN.
    const auto is_nan = [&](Word word) { return std::isnan((result.bits == 32 ? float32 : float64).value(word)); };
    if (result.name.starts_with("float") && (std::ranges::any_of(in, is_nan) || is_nan(static_cast<Word>(*value))))
      return {};
    return {exactly(result, static_cast<Word>(row.gives == Gives::truth && formula.lanes > 1 ? -*value : *value))};
  };
  return formula;
}

Check make_row_check(const Row& row, const Formula& formula, const Form& form, const Target& target) {
  Check check = make_check(formula, form, target);
  check.features.push_back(row.feature);
  return check;
}

std::string with_operand(const std::string& code, char letter, const std::string& operand) {
  const auto is_in_word = [&](std::size_t place) {
    return place < code.size() && (std::isalnum(code[place]) != 0 || code[place] == '_');
  };
  std::string text;
  for (std::size_t place = 0; place < code.size(); ++place) {
    const bool is_it = code[place] == letter && !is_in_word(place - 1) && !is_in_word(place + 1);
    text += is_it ? operand : code.substr(place, 1);
  }
  return text;
}

/// What a compiler knows of one operand: the bits of `mask` are the input's, and the others are those of `bits`.
struct Knowledge {
  std::size_t place;
  Word mask;
  Word bits;

  std::vector<Word> applied(Workload::Words in) const {
    std::vector<Word> words(in.begin(), in.end());
    words[place] = (words[place] & mask) | bits;
    return words;
  }
};

// One call for each operand as a small constant, as one of 16 bits, and cut to a byte.
Formula with_known_operands(const Formula& plain, const Target& target) {
  Formula formula{.inputs = plain.inputs, .outputs = {}, .code = {}, .reference = {}};
  std::vector<Knowledge> calls;
  for (std::size_t place = 0; place < plain.inputs.size(); ++place) {
    const Variable& operand = plain.inputs[place];
    for (const Knowledge known : {Knowledge{place, 0, 1}, {place, 0, 0x8235}, {place, 0xff, 0}}) {
      if (plain.reference(known.applied(std::vector<Word>(plain.inputs.size(), 1))).empty()) continue;
      const std::string value = known.mask == 0 ? std::to_string(known.bits) : "(" + operand.name + " & 255)";
      formula.outputs.push_back({fmt::format("r{}", calls.size()), plain.outputs[0].type});
      formula.variants.push_back(
          with_operand(plain.code, operand.name[0], "(" + target.spell(*operand.type) + ")" + value));
      formula.code += fmt::format("{} = {};\n", formula.outputs.back().name, formula.variants.back());
      calls.push_back(known);
    }
  }
  formula.reference = [calls, plain](Workload::Words in) {
    std::vector<Expected> results;
    for (const Knowledge& known : calls) {
      std::vector<Expected> one = plain.reference(known.applied(in));
      if (one.empty()) return one;
      results.push_back(one[0]);
      results.back().index = results.size() - 1;
    }
    return results;
  };
  return formula;
}

void add_row(const Row& row, const Type& type) {
  const bool opencl = std::ranges::count(row.opencl, &type) > 0;
  const bool cuda = std::ranges::count(row.cuda, &type) > 0;
  const bool is_float = type.name.starts_with("float");
  const std::string rule = fmt::format("{} gives just the result that is defined for it ({}{}{}).", row.name,
                                       opencl ? "OpenCL C, Operators, Integer Functions and Relational Functions" : "",
                                       opencl && cuda ? "; " : "", cuda ? "C++, and CUDA's Math API" : "");
  if (!opencl && !cuda) return;
  const Case base{(is_float ? "math/" : "language/integer/") + row.name,
                  {{"type", std::string(type.name)}},
                  rule,
                  {},
                  opencl && cuda ? ""
                  : opencl       ? "opencl"
                                 : "cuda"};
  for (const Form* form : {&scalar_form(), &vector_form(), &wide_form(), &thorough_form()}) {
    if (form == &vector_form() && type != int16 && type != uint32) continue;
    // A built-in has code of its own for each type. Of an operator, one type of each size is enough.
    const bool is_one_of_size = type.is_signed == (type.bits == 8 || type.bits == 32);
    if (form == &wide_form() && !row.code.empty() && !is_one_of_size) continue;
    add(base, *form, [&row, form, &type](const Target& target, int width) {
      return std::vector{make_row_check(row, make_formula(row, target, type, width), *form, target)};
    });
  }
  const bool is_call = row.arguments.size() > 1 && row.code.find(';') == std::string::npos;
  if (!is_call || is_float || type.bits < 32 || row.packed != nullptr) return;
  static const Form usual{"constant", {1}, true};
  static const Form rare{"constant", {1}, false};
  const Form& form = type.bits == 32 ? usual : rare;
  add(base, form, [&row, &form, &type](const Target& target, int width) {
    return std::vector{
        make_row_check(row, with_known_operands(make_formula(row, target, type, width), target), form, target)};
  });
}

// These two take a whole vector.
void add_sign_test(const std::string& name, const Type& type, const Form& form) {
  add({"language/integer/" + name,
       {{"type", std::string(type.name)}},
       name + " tests the highest bit of each part (OpenCL C, Relational Functions).",
       {},
       "opencl"},
      form, [name, &type, &form](const Target& target, int width) {
        const auto reference = [&type, wants_all = name == "all"](Workload::Words in) {
          const std::size_t set = std::ranges::count_if(in, [&](Word word) { return type.integer(word) < 0; });
          return std::vector{exactly(int32, wants_all ? set == in.size() : set > 0)};
        };
        return std::vector{make_check({{{"x", &type, width}}, {{"r", &int32}}, name + "(x)", reference}, form, target)};
      });
}

const bool added = [] {
  static const std::array tables{operators(), built_ins(), intrinsics(), simd_intrinsics(),
                                 dynamic_programming_intrinsics()};
  for (const std::vector<Row>& table : tables) {
    for (const Row& row : table) {
      std::ranges::for_each(selectable, [&](const Type* type) { add_row(row, *type); });
    }
  }
  for (const Type* type : signed_types) {
    for (const Form* form : {&scalar_form(), &vector_form(), &wide_form(), &thorough_form()}) {
      add_sign_test("any", *type, *form);
      add_sign_test("all", *type, *form);
    }
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
