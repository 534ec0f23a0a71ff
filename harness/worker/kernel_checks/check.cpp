#include "kernel_checks/check.hpp"

#include <fmt/core.h>

namespace gpuassay::kernel_checks {

std::string Target::spell(const Type& type, int width) const {
  return std::string(is_cuda() ? type.cuda : type.opencl) + (width > 1 ? std::to_string(width) : "");
}

std::string Target::feature_for(const Type& type) const {
  if (type.opencl == "half") return is_cuda() ? "cuda_fp16.h" : "cl_khr_fp16";
  if (type.opencl == "double" && !is_cuda()) return "cl_khr_fp64";
  return type.is_float() ? raw::ieee_floats : "";
}

bool Target::may_flush(const Type& type) const {
  return type.is_float() && !features.contains(fmt::format("{} denormals", type.name));
}

void Workload::expect(const Type& type, Words words) {
  out_words = words.size();
  for (std::size_t index = 0; index < words.size(); ++index) {
    expected.push_back(exactly(type, words[index], index));
  }
}

std::string section(std::string_view file, std::string_view name) {
  const std::string heading = fmt::format("// == {}\n", name);
  const std::size_t start = file.find(heading);
  if (start == std::string_view::npos) throw std::logic_error("there is no kernel " + std::string(name));
  file.remove_prefix(start + heading.size());
  file = file.substr(0, file.find("// == "));
  return std::string(file.substr(0, file.find_last_not_of('\n') + 1));
}

}  // namespace gpuassay::kernel_checks
