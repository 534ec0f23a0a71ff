// Code that is only built, from kernels/unreached.cl. It lies behind a branch that is never taken, since some drivers
// finish a kernel only when it is launched.

#include <sstream>

#include "embedded.hpp"
#include "kernel_checks/check.hpp"

namespace gpuassay::kernel_checks {
namespace {

Workload make_workload(Inputs& /*inputs*/) {
  Workload workload{.in = {0, 1}};
  workload.expect(uint64, std::array<Word, 1>{1});
  return workload;
}

const bool added = [] {
  constexpr std::string_view heading = "// == ";
  const std::string_view file = cases::embedded("unreached.cl");
  std::istringstream lines{std::string(file)};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(heading)) continue;
    const std::string name = line.substr(heading.size());
    const Check check{.frame = "const ulong x = in[1];\nif (in[0] != 0) {\n$BODY\n}\nout[0] = x;",
                      .body = section(file, name),
                      // It silences the warnings, and keeps these out of the program that other checks share.
                      .options = "-w",
                      .workload = make_workload};
    add({"language/unreached/" + name,
         {},
         "A valid program is built, and code that does not run has no effect (C99, 4 and 5.1.2.3).",
         [check](const Target& /*target*/) { return std::vector{check}; }});
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
