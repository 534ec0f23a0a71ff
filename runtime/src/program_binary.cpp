#include "program_binary.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <nlohmann/json.hpp>

namespace gpuassay {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, passing, name, declaration, type, size, read_only, texture_dimensions,
                                   has_sampler)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Signature, name, symbol, parameters)

namespace detail {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildTarget, device, architecture, driver, compiler)

namespace {

constexpr std::string_view header = "gpuassay program 1\n";
constexpr std::size_t digest_size = 32;

}  // namespace

std::string BuildTarget::describe() const {
  return fmt::format("{} ({}; driver {}; compiler {})", architecture, device, driver, compiler);
}

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string encode(const ProgramBinary& binary) {
  nlohmann::json fields{{"target", binary.target},
                        {"flags", binary.flags},
                        {"signatures", binary.signatures},
                        {"image", nlohmann::json::binary({binary.image.begin(), binary.image.end()})}};
  if (binary.log) fields["log"] = *binary.log;
  std::string payload;
  nlohmann::json::to_msgpack(fields, payload);
  return std::string(header) + digest(payload) + payload;
}

std::optional<ProgramBinary> decode(std::string_view bytes) {
  if (!bytes.starts_with(header) || bytes.size() < header.size() + digest_size) return std::nullopt;
  const std::string_view payload = bytes.substr(header.size() + digest_size);
  if (digest(payload) != bytes.substr(header.size(), digest_size)) return std::nullopt;
  try {
    const auto fields = nlohmann::json::from_msgpack(payload);
    const auto& image = fields.at("image").get_binary();
    ProgramBinary binary;
    fields.at("target").get_to(binary.target);
    fields.at("flags").get_to(binary.flags);
    fields.at("signatures").get_to(binary.signatures);
    if (fields.contains("log")) binary.log = fields.at("log").get<std::string>();
    binary.image.assign(image.begin(), image.end());
    return binary;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace detail
}  // namespace gpuassay
