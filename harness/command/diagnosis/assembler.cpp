#include "diagnosis/assembler.hpp"

#include "support/errors.hpp"
#include "support/host.hpp"
#include "support/memory_file.hpp"
#include "support/patterns.hpp"
#include "support/process.hpp"

namespace gpuassay::diagnosis {
namespace {

const std::optional<std::string>& chosen_version() {
  static const auto version = []() -> std::optional<std::string> {
    constexpr double most_seconds = 20;
    constexpr std::string_view opening = ", release ";
    const std::string program = support::variable("GPUASSAY_PTXAS");
    if (program.empty()) return std::nullopt;
    const support::MemoryFile output = support::MemoryFile::create();
    const int to = output.descriptor();
    support::Process({program, "--version"}, {.descriptors = {to, to, to}}).wait(most_seconds);
    const std::string text = output.contents();
    if (text.find(opening) == std::string::npos)
      throw support::UsageError("GPUASSAY_PTXAS names " + program +
                                ", which gives no release for --version; name the file of a ptxas, or unset it");
    const std::string rest = text.substr(text.find(opening) + opening.size());
    return rest.substr(0, rest.find_first_not_of("0123456789."));
  }();
  return version;
}

}  // namespace

void require_assembler() {
  chosen_version();
}

std::string assembler_version(const protocol::DeviceRecord& device) {
  return chosen_version().value_or(device.driver_version);
}

std::string own_assembler() {
  const std::optional<std::string>& version = chosen_version();
  return version ? "ptxas " + *version : "";
}

bool is_in_ptx(const supervisor::Outcome& failure) {
  return support::matches("*.version *.target sm_*.entry *", failure.build.source);
}

}  // namespace gpuassay::diagnosis
