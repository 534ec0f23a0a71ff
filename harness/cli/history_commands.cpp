#include "cli/options.hpp"

namespace gpuassay::cli {

void add_history_commands(CLI::App& /*app*/, const std::string& /*program*/, Action& /*action*/) {}

}  // namespace gpuassay::cli
