#include "launches/target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/files.hpp"

namespace gpuassay {

// All that kernels and reproducers are written from.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, id, name, api, driver_name, driver_version, compiler_version, kind,
                                   embedded_profile, max_group_size, max_group_extent, local_memory_bytes)

namespace launches {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, features, unoptimised, newest_language, include_option, vector_bytes, device,
                                   avoided)

std::string Target::spell(const launch::Type& type, int width) const {
  return std::string(is_cuda() ? type.cuda : type.opencl) + (width > 1 ? std::to_string(width) : "");
}

std::string Target::feature_for(const launch::Type& type) const {
  if (type.opencl == "half") return is_cuda() ? "cuda_fp16.h" : "cl_khr_fp16";
  if (type.opencl == "double" && !is_cuda()) return "cl_khr_fp64";
  return type.is_float() ? raw::ieee_floats : "";
}

bool Target::may_flush(const launch::Type& type) const {
  return type.is_float() && !features.contains(fmt::format("{} denormals", type.name));
}

std::string Target::first_missing(const std::vector<std::string>& needed) const {
  const auto missing =
      std::ranges::find_if(needed, [&](const std::string& one) { return !one.empty() && !features.contains(one); });
  return missing == needed.end() ? "" : *missing;
}

std::string Target::options_for(std::string options, const std::vector<std::string>& needed) const {
  const auto add = [&](const std::string& more) { options += (options.empty() || more.empty() ? "" : " ") + more; };
  const auto is_header = [](const std::string& feature) { return feature.ends_with(".h"); };
  const auto is_new = [](const std::string& feature) {
    return feature == raw::opencl_c_2 || feature.starts_with("__opencl_c_");
  };
  if (std::ranges::any_of(needed, is_header)) add(include_option);
  if (std::ranges::any_of(needed, is_new)) add(newest_language);
  if (is_unoptimised) add(unoptimised);
  return options;
}

// CBOR, since a driver's names need not be UTF-8.
void Target::save(const std::filesystem::path& file) const {
  std::string bytes;
  nlohmann::json::to_cbor(*this, bytes);
  support::write_file(file, bytes);
}

Target Target::load(const std::filesystem::path& file) {
  return nlohmann::json::from_cbor(support::read_file(file).value_or(""));
}

}  // namespace launches
}  // namespace gpuassay
