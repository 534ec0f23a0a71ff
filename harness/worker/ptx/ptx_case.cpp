#include "ptx/ptx_case.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "launches/trials.hpp"
#include "ptx/assembler.hpp"
#include "recording/cuda_image.hpp"

namespace gpuassay::ptx {
namespace {

int architecture_of(const launches::Target& target) {
  int architecture = 50;
  while (target.features.contains("sm_" + std::to_string(architecture + 1))) {
    ++architecture;
  }
  return architecture;
}

launch::Memory expect(const Outputs& outputs) {
  launch::Memory out{"out", &uint32, outputs.size()};
  // A block takes far less room than single elements, but has no gaps.
  const bool is_whole = std::ranges::count(outputs, std::optional<std::uint32_t>()) == 0;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::optional<std::uint32_t>& word = outputs[index];
    if (word && is_whole) launch::append_word(out.result, *word, 4);
    if (word && !is_whole) out.allowed.push_back(exactly(uint32, *word, index));
  }
  return out;
}

launches::Showing lower(const Program& program, std::size_t threads = all_threads) {
  const std::optional<Outputs> outputs = interpret(program, threads);
  if (!outputs) throw std::logic_error("the behaviour of this program is undefined:\n" + format_body(program));
  const launch::Bytes own = inputs().substr(0, threads * input_bytes);
  const launch::Value uniform{&uint64, inputs().substr(all_threads * input_bytes)};
  const auto subject = [words = outputs->size() / threads](std::size_t index) {
    return fmt::format("[%out+{}] of thread {}", 4 * (index % words), index / words);
  };
  return {{.program = {launch::Language::ptx, write_module(program)},
           .kernel = "check",
           .global = {static_cast<std::int64_t>(threads)},
           .local = {block_size},
           .memories = {{"in", &uint64, own.size() / 8, own}, expect(*outputs)},
           .arguments = {launch::Reference{0}, launch::Reference{1}, uniform}},
          {.subject = subject}};
}

std::optional<launches::Showing> show_fewest(const launches::Trials& trials, const Program& program) {
  for (std::size_t threads = block_size; threads <= all_threads; threads *= 2) {
    if (std::optional<launches::Showing> shown = trials.show(lower(program, threads))) return shown;
  }
  return std::nullopt;
}

}  // namespace

void PtxCase::run() {
  const int architecture = architecture_of(describe_target());
  const Program program = make_(architecture);
  require(!program.empty() && architecture_of(program) <= architecture, "these instructions");
  const std::string& driver = info().driver_version;
  const std::pair version(std::stoi(driver), std::stoi(driver.substr(driver.find('.') + 1)));
  require(version >= (architecture_of(program) >= 90 ? std::pair(12, 0) : std::pair(11, 6)),
          "a driver that reads this version of PTX");
  const launches::Showing lowered = lower(program);
  require_right({lowered.launch, execute_whole(lowered.launch, false), lowered.wording});
}

raw::Object PtxCase::build_program(const launch::Program& program) const {
  return LaunchCase::build_program(chosen_assembler().empty() ? program
                                                              : assemble(program, info().nvidia_architecture));
}

void reduce(const worker::Steps& steps, const Maker& make) {
  const launches::Trials trials(steps);
  const int architecture = architecture_of(trials.target());
  const auto still_fails = [&](const Program& candidate) { return trials.still_fails(lower(candidate).launch); };
  const Program whole = make(architecture);
  if (!still_fails(whole)) return;
  Program program = whole;
  reduce(program, still_fails);
  std::optional<launches::Showing> smallest = show_fewest(trials, program);
  if (!smallest) return;
  protocol::Reduction reduction{.shape = shape_of(program)};
  reduction.evidence.push_back(fmt::format("it was reduced from {} instructions to {}, and has the shape \"{}\"",
                                           whole.size(), program.size(), reduction.shape));
  std::string assembler = "the driver";
  if (!chosen_assembler().empty()) assembler = chosen_assembler();
  if (!chosen_assembler().empty() && smallest->has_results) {
    smallest->built = assemble(smallest->launch.program, architecture);
    assembler = "ptxas " + recording::assembler_version(smallest->built->text) + ", whose cubin the reproducer loads";
  }
  reduction.evidence.push_back("it was assembled by " + assembler);
  trials.conclude(std::move(*smallest), std::move(reduction));
}

}  // namespace gpuassay::ptx
