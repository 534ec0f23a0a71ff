#include "launch/manifest.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "record/json_value.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace gpuassay::launch {
namespace {

constexpr const char* manifest_name = "recording.json";

}  // namespace

void write_manifest(const std::filesystem::path& folder, const Manifest& manifest) {
  const nlohmann::ordered_json document{{"format", recording_format},
                                        {"version", GPUASSAY_VERSION},
                                        {"devices", manifest.devices},
                                        {"notes", manifest.notes}};
  support::write_file(folder / manifest_name,
                      document.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

void remove_manifest(const std::filesystem::path& folder) {
  std::filesystem::remove(folder / manifest_name);
}

void require_known_format(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / manifest_name;
  if (std::error_code missing; !exists(file, missing)) return;
  try {
    const std::optional<std::string> text = support::read_file(file, MiB);
    if (!text) throw record::BadInput("cannot be read, or is over the limit of 1 MiB");
    const double format = record::JsonValue::parse(*text)["format"].required().amount();
    if (format > recording_format)
      throw record::BadInput(
          fmt::format("has format {}, which is newer than {}, which this gpuassay reads", format, recording_format));
  } catch (const record::BadInput& error) {
    throw support::UsageError(file.string() + " " + error.what());
  }
}

}  // namespace gpuassay::launch
