// Instructions on the halves or bytes of a word, and the manual's "Video Instructions".

#include <fmt/core.h>

#include <algorithm>

#include "ptx/forms.hpp"

namespace gpuassay::ptx {
namespace {

using Operation = Integer (*)(Integer a, Integer b);

constexpr std::array word_types{&uint32, &int32};

const std::array<std::pair<std::string, Operation>, 6> video_operations{
    {{"vadd", [](Integer a, Integer b) { return a + b; }},
     {"vsub", [](Integer a, Integer b) { return a - b; }},
     {"vabsdiff", [](Integer a, Integer b) { return a < b ? b - a : a - b; }},
     {"vmin", [](Integer a, Integer b) { return std::min(a, b); }},
     {"vmax", [](Integer a, Integer b) { return std::max(a, b); }},
     {"vavrg", [](Integer a, Integer b) { return (a + b + (a + b >= 0 ? 1 : 0)) >> 1; }}}};

/// The type of each of so many parts of a word.
const Type& part_type(const Type& whole, int parts) {
  return (parts == 4 ? int8 : parts == 2 ? int16 : int32).as_integer(whole.is_signed);
}

/// An operation on each part of two words.
struct Lanewise {
  enum class End : std::uint8_t { wrap, saturate, accumulate };

  Operation operation;
  const Type* result;
  const Type* left;
  const Type* right;
  End end = End::wrap;

  Out operator()(const In& x) const {
    Integer total = end == End::accumulate ? x.c : 0;
    for (int index = 0; index * result->bits < 32; ++index) {
      const Integer exact = operation(part_of(*left, x.a, index), part_of(*right, x.b, index));
      const Integer kept = (end == End::saturate ? saturated(*result, exact) : exact) & result->mask();
      total += end == End::accumulate ? exact : kept << (index * result->bits);
    }
    return total;
  }
};

void add_pairs(Table& table) {
  const auto add = [&](const std::string& stem, const Type& type, Operation operation) {
    Form& form =
        table.add(stem, suffix_of(type) + "x2", 16, {b32}, {held32, held32}, Lanewise{operation, &type, &type, &type});
    form.word += "x2";
    form.architecture = 90;
  };
  for (const Type* type : {&int16, &uint16}) {
    add("add", *type, [](Integer a, Integer b) { return a + b; });
    add("min", *type, [](Integer a, Integer b) { return std::min(a, b); });
    add("max", *type, [](Integer a, Integer b) { return std::max(a, b); });
  }
  add("min.relu", int16, [](Integer a, Integer b) { return std::max<Integer>(std::min(a, b), 0); });
  add("max.relu", int16, [](Integer a, Integer b) { return std::max<Integer>(std::max(a, b), 0); });
}

void add_dot_products(Table& table, const Type& left, const Type& right) {
  const auto add = [&](const char* stem, const std::string& half, int parts, int first_byte) {
    const auto compute = [&left, &right, parts, first_byte](const In& x) {
      Integer total = x.c;
      for (int index = 0; index < parts; ++index) {
        total += part_of(part_type(left, parts), x.a, index) * part_of(part_type(right, 4), x.b, first_byte + index);
      }
      return total;
    };
    const std::string suffixes = half + suffix_of(left) + "." + suffix_of(right);
    table.add(stem, suffixes, 32, {b32}, {b32, b32, b32}, compute).architecture = 61;
  };
  add("dp4a", "", 4, 0);
  add("dp2a", "lo.", 2, 0);
  add("dp2a", "hi.", 2, 2);
}

void add_video(Table& table, const Type& result, const Type& left, const Type& right, int parts) {
  using End = Lanewise::End;
  const std::string types = fmt::format("{}.{}.{}", suffix_of(result), suffix_of(left), suffix_of(right));
  for (const auto& [stem, operation] : video_operations) {
    for (const auto& [suffix, end] : {std::pair{"", End::wrap}, {".sat", End::saturate}, {".add", End::accumulate}}) {
      if (parts == 1 && stem == "vavrg") continue;
      const std::size_t sources = parts == 1 && end != End::accumulate ? 2 : 3;
      Form& form = table.add(
          parts == 1 ? stem : stem + std::to_string(parts), types + suffix, 32, {b32}, std::vector(sources, held32),
          Lanewise{operation, &part_type(result, parts), &part_type(left, parts), &part_type(right, parts), end});
      form.word = fmt::format("{}{}.{}", stem, end == End::saturate ? ".sat" : "",
                              parts == 1 ? "32" : fmt::format("{}x{}", 32 / parts, parts));
    }
  }
}

void add_saturating_packs(Table& table, int bits, bool is_signed) {
  const Type part{"", "", "", bits, is_signed};
  const auto compute = [part](const In& x) {
    const auto cut = [&](Word word) { return saturated(part, int32.integer(word)) & part.mask(); };
    return (Integer{x.c} << part.bits | cut(x.a)) << part.bits | cut(x.b);
  };
  const std::string suffixes = "sat." + suffix_of(part) + (bits == 16 ? ".s32" : ".s32.b32");
  table.add("cvt.pack", suffixes, 32, {b32}, std::vector(bits == 16 ? 2 : 3, b32), compute).architecture = 75;
}

}  // namespace

void add_packed_forms(Table& table) {
  add_pairs(table);
  for (const Type* left : word_types) {
    for (const Type* right : word_types) {
      add_dot_products(table, *left, *right);
      for (const int parts : {1, 2, 4}) {
        add_video(table, int32, *left, *right, parts);
        add_video(table, uint32, *left, *right, parts);
      }
    }
  }
  for (const int bits : {16, 8, 4, 2}) {
    add_saturating_packs(table, bits, true);
    add_saturating_packs(table, bits, false);
  }
}

}  // namespace gpuassay::ptx
