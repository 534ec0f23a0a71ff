#include "recording/entries.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <nlohmann/json.hpp>

namespace gpuassay::launch {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, language, text, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sampler, address, is_linear, is_normalized)

}  // namespace gpuassay::launch

namespace gpuassay::recording {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, start, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Intervals, ends)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Surroundings, variables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceName, name, driver_version, architecture)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Code, key, program, device, maker, compiler)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Origin, binary, code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, key, code, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Argument, kind, bytes, value, sampler, memory, offset, pointers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setting, kernel, index, argument)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Region, allocation, range, is_read_only, is_window, symbol, pointers, extent,
                                   channels, type, is_normalized, is_array, written, uses, before, after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capture, kernel, number, shape, device, global, local, offset, cluster,
                                   is_cooperative, arguments, regions, shared, block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Omission, key, kernel, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, kind, call, status, device, code, kernel, index, argument, mistake, remedy,
                                   is_programs, log, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Use, argument, access, range, call, kernel, number, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Conflict, allocation, first, second, has_one_queue)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Download, allocation, uses, unwritten)

namespace {

template <std::size_t Index = 0>
Entry entry_from(std::size_t index, const nlohmann::json& fields) {
  if constexpr (Index + 1 < std::variant_size_v<Entry>) {
    if (index != Index) return entry_from<Index + 1>(index, fields);
  }
  return fields.get<std::variant_alternative_t<Index, Entry>>();
}

}  // namespace

Key key_of(std::string_view bytes, Key seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed) | 1;
}

bool is_small_integer(std::string_view bytes) {
  constexpr std::int64_t lowest = -(1 << 20);
  std::int64_t wide = 0;
  std::int32_t narrow = 0;
  if (bytes.size() == sizeof(wide)) std::memcpy(&wide, bytes.data(), sizeof(wide));
  if (bytes.size() == sizeof(narrow)) std::memcpy(&narrow, bytes.data(), sizeof(narrow));
  return (wide != 0 && wide > lowest && wide < (std::int64_t{1} << 52)) ||
         (narrow != 0 && narrow > lowest && narrow < (1 << 23));
}

// CBOR, since programs and their logs need not be UTF-8.
std::string encode(const Entry& entry) {
  std::string bytes(1, static_cast<char>(entry.index()));
  std::visit([&](const auto& fields) { nlohmann::json::to_cbor(fields, bytes); }, entry);
  return bytes;
}

Entry decode(std::string_view bytes) {
  return entry_from(static_cast<std::size_t>(bytes.at(0)), nlohmann::json::from_cbor(bytes.substr(1)));
}

}  // namespace gpuassay::recording
