#include "gpuassay/dtype.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "declarations.hpp"
#include "gpuassay/byte_size.hpp"
#include "identifier.hpp"
#include "rounding.hpp"

namespace gpuassay {

struct Dtype::Description {
  Kind kind;
  std::size_t size;
  std::size_t alignment;
  std::string name;
  std::string device_name;
  std::string declaration = {};
  bool holds_float64 = false;
  bool is_irregular = false;
  std::vector<Field> fields = {};
};

namespace {

constexpr std::size_t max_struct_bytes = 64 * KiB;

}  // namespace

const std::vector<Dtype::Description>& Dtype::numbers() {
  // Never destroyed, since static arrays may outlive any other static object.
  static const auto* const table = new std::vector<Description>{
      {Kind::boolean, 1, 1, "bool", "uchar"},
      {Kind::signed_integer, 1, 1, "int8", "signed char"},
      {Kind::signed_integer, 2, 2, "int16", "short"},
      {Kind::signed_integer, 4, 4, "int32", "int"},
      {Kind::signed_integer, 8, 8, "int64", "long"},
      {Kind::unsigned_integer, 1, 1, "uint8", "uchar"},
      {Kind::unsigned_integer, 2, 2, "uint16", "ushort"},
      {Kind::unsigned_integer, 4, 4, "uint32", "uint"},
      {Kind::unsigned_integer, 8, 8, "uint64", "ulong"},
      {Kind::floating, 2, 2, "float16", "ushort"},
      {Kind::floating, 4, 4, "float32", "float"},
      {Kind::floating, 8, 8, "float64", "double", "", true},
  };
  return *table;
}

// With no owner, copying a number type touches no reference count.
Dtype::Dtype(const Description& permanent) : description_(std::shared_ptr<void>(), &permanent) {}

Dtype::Dtype(std::shared_ptr<const Description> description) : description_(std::move(description)) {}

Dtype Dtype::named(std::string_view name) {
  for (const Description& candidate : numbers()) {
    if (candidate.name == name) return Dtype(candidate);
  }
  throw ArgumentError(fmt::format(
      "there is no dtype \"{}\"; there are bool, int8 to int64, uint8 to uint64 and float16 to float64", name));
}

Dtype Dtype::number(Kind kind, std::size_t size) {
  for (const Description& candidate : numbers()) {
    if (candidate.kind == kind && candidate.size == size) return Dtype(candidate);
  }
  throw ArgumentError(fmt::format("there is no number type of that kind with {} bytes", size));
}

Dtype Dtype::structure(const std::string& name, const std::vector<Field>& fields) {
  detail::require_identifier(name, "a struct");
  if (fields.empty()) throw ArgumentError(fmt::format("struct {} needs at least one field", name));
  Description made{Kind::structure, 0, 1, name, name};
  made.fields = fields;
  std::set<std::string> names;
  std::string members;
  std::size_t field_bytes = 0;
  for (const Field& field : fields) {
    detail::require_identifier(field.name, "a field");
    if (!names.insert(field.name).second) {
      throw ArgumentError(fmt::format("struct {} has two fields named {}", name, field.name));
    }
    made.size = detail::round_up(made.size, field.dtype.alignment());
    if (field.count == 0 || field.count > (max_struct_bytes - made.size) / field.dtype.size()) {
      throw ArgumentError(fmt::format("struct {}, field {}: the count must be at least 1, and a struct at most {}",
                                      name, field.name, format_bytes(max_struct_bytes)));
    }
    made.size += field.count * field.dtype.size();
    field_bytes += field.count * field.dtype.size();
    made.alignment = std::max(made.alignment, field.dtype.alignment());
    made.holds_float64 |= field.dtype.holds_float64();
    made.is_irregular |= field.dtype.is_irregular();
    detail::append_declarations(made.declaration, field.dtype.declaration());
    const std::string extent = field.count > 1 ? fmt::format("[{}]", field.count) : "";
    members += fmt::format(" {} {}{};", field.dtype.device_name(), field.name, extent);
  }
  made.size = detail::round_up(made.size, made.alignment);
  made.is_irregular |= made.size > field_bytes || fields.front().dtype.size() == 1;
  detail::append_declarations(
      made.declaration, fmt::format("{2}{0}\n#define GA_DECLARED_{0}\ntypedef struct {{{1} }} {0};\n{3}", name, members,
                                    detail::declaration_start, detail::declaration_end));
  return Dtype(std::make_shared<const Description>(std::move(made)));
}

Dtype::Kind Dtype::kind() const noexcept {
  return description_->kind;
}

std::size_t Dtype::size() const noexcept {
  return description_->size;
}

std::size_t Dtype::alignment() const noexcept {
  return description_->alignment;
}

const std::string& Dtype::name() const noexcept {
  return description_->name;
}

const std::vector<Field>& Dtype::fields() const noexcept {
  return description_->fields;
}

const std::string& Dtype::device_name() const noexcept {
  return description_->device_name;
}

const std::string& Dtype::declaration() const noexcept {
  return description_->declaration;
}

bool Dtype::holds_float64() const noexcept {
  return description_->holds_float64;
}

bool Dtype::is_irregular() const noexcept {
  return description_->is_irregular;
}

bool Dtype::operator==(const Dtype& other) const noexcept {
  if (description_ == other.description_) return true;
  return kind() == Kind::structure && declaration() == other.declaration();
}

Dtype promote(const Dtype& left, const Dtype& right) {
  using Kind = Dtype::Kind;
  if (left == right) return left;
  if (left.kind() == Kind::structure || right.kind() == Kind::structure) {
    throw ArgumentError(fmt::format("{} and {} have no common type", left.name(), right.name()));
  }
  if (left.kind() > right.kind()) return promote(right, left);
  if (left.kind() == Kind::boolean) return right;
  if (left.kind() == right.kind()) return left.size() > right.size() ? left : right;
  if (right.kind() == Kind::floating) {
    return Dtype::number(Kind::floating, std::clamp<std::size_t>(2 * left.size(), right.size(), 8));
  }
  if (left.size() > right.size()) return left;
  return right.size() == 8 ? Dtype::of<double>() : Dtype::number(Kind::signed_integer, 2 * right.size());
}

std::uint16_t to_float16(double value) noexcept {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::fabs(value);
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | 0x7E00);
  if (magnitude >= 65520) return static_cast<std::uint16_t>(sign | 0x7C00);
  // The leading bit of the 11 that are kept adds one to the exponent field, as does a carry from rounding.
  const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  const auto kept = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return static_cast<std::uint16_t>(sign | (((exponent + 14) << 10) + kept));
}

double from_float16(std::uint16_t bits) noexcept {
  const int exponent = bits >> 10 & 0x1F;
  const int fraction = bits & 0x3FF;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) magnitude = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace gpuassay
