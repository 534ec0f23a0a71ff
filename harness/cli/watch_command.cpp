#include "cli/options.hpp"

namespace gpuassay::cli {

void add_watch_command(CLI::App& /*app*/, const std::string& /*program*/, Action& /*action*/) {}

}  // namespace gpuassay::cli
