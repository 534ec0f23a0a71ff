#include "recording/replay.hpp"

#include <nlohmann/json.hpp>

#include "support/files.hpp"

namespace gpuassay::launch {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, kind, bytes, type, name, is_read, is_written)

}  // namespace gpuassay::launch

namespace gpuassay::recording {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, ending, call, message, seconds, runs, odd_runs, parameters, features)

namespace {

std::filesystem::path reply_to(std::filesystem::path launch) {
  return launch.replace_extension("reply");
}

}  // namespace

void Reply::save(const std::filesystem::path& launch) const {
  std::string bytes;
  nlohmann::json::to_cbor(*this, bytes);
  support::write_file(reply_to(launch), bytes);
}

Reply Reply::load(const std::filesystem::path& launch) {
  return nlohmann::json::from_cbor(support::read_file(reply_to(launch)).value_or(""));
}

}  // namespace gpuassay::recording
