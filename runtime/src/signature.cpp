#include "signature.hpp"

#include <array>
#include <utility>

namespace gpuassay {

std::optional<NumberType> parse_number_type(std::string_view type) {
  using Spelling = std::pair<std::string_view, std::string_view>;
  static constexpr auto spellings = std::to_array<Spelling>({
      {"bool", "bool"},           {"char", "int8"},
      {"signed char", "int8"},    {"uchar", "uint8"},
      {"unsigned char", "uint8"}, {"short", "int16"},
      {"ushort", "uint16"},       {"unsigned short", "uint16"},
      {"int", "int32"},           {"uint", "uint32"},
      {"unsigned int", "uint32"}, {"long", "int64"},
      {"long long", "int64"},     {"longlong", "int64"},
      {"ulong", "uint64"},        {"unsigned long", "uint64"},
      {"ulonglong", "uint64"},    {"unsigned long long", "uint64"},
      {"half", "float16"},        {"__half", "float16"},
      {"float", "float32"},       {"double", "float64"},
  });
  static constexpr auto suffixes = std::to_array<std::pair<std::string_view, std::size_t>>(
      {{"", 1}, {"1", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {"8", 8}, {"16", 16}, {"4_16a", 4}, {"4_32a", 4}});

  for (const auto& [spelling, dtype] : spellings) {
    if (!type.starts_with(spelling)) continue;
    for (const auto& [suffix, lanes] : suffixes) {
      if (type.substr(spelling.size()) == suffix) return NumberType{Dtype::named(dtype), lanes};
    }
  }
  return std::nullopt;
}

}  // namespace gpuassay
