#include "ptx/assembler.hpp"

#include <fmt/core.h>

#include <cstring>

#include "gpuassay/driver_call.hpp"
#include "gpuassay/error.hpp"
#include "gpuassay/scratch.hpp"
#include "launch/options.hpp"
#include "support/host.hpp"
#include "support/memory_file.hpp"
#include "support/process.hpp"

namespace gpuassay::ptx {

std::string chosen_assembler() {
  return support::variable("GPUASSAY_PTXAS");
}

launch::Program assemble(const launch::Program& program, int architecture) {
  // The supervisor ends a worker that hangs long before this.
  constexpr double most_seconds = 3600;
  RunningCall::note_build(program.text);
  const ScratchFolder folder;
  folder.write("check.ptx", program.text);
  const std::filesystem::path cubin = folder.path() / "check.cubin";
  const support::MemoryFile log = support::MemoryFile::create();
  const int to = log.descriptor();
  support::Process process({chosen_assembler(), fmt::format("-arch=sm_{}", architecture),
                            fmt::format("-O{}", std::min(launch::optimisation_level(program.options), 3U)),
                            folder.path() / "check.ptx", "-o", cubin},
                           {.descriptors = {to, to, to}});
  if (process.start_error() != 0)
    throw std::logic_error(fmt::format("GPUASSAY_PTXAS names {}, which cannot be started: {}", chosen_assembler(),
                                       std::strerror(process.start_error())));
  const support::Exit exit = process.wait(most_seconds).value_or(support::Exit{.signal = SIGKILL});
  const std::optional<std::string> bytes = support::read_file(cubin);
  if (!exit.is_success() || !bytes)
    throw BuildError(fmt::format("{} {} and made no cubin: {}", chosen_assembler(), exit.describe(), log.contents()));
  return {launch::Language::cuda_binary, *bytes};
}

}  // namespace gpuassay::ptx
