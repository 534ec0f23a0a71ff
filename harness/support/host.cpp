#include "support/host.hpp"

#include <sys/utsname.h>

#include <cstdlib>

#include "support/text.hpp"

namespace gpuassay::support {

std::string host_name() {
  utsname system{};
  uname(&system);
  return clean_text(system.nodename);
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace gpuassay::support
