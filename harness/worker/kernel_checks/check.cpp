#include "kernel_checks/check.hpp"

#include <fmt/core.h>

namespace gpuassay::kernel_checks {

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
