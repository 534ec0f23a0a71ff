#include "launches/trials.hpp"

#include <fmt/core.h>

#include "launch/file.hpp"
#include "launch/reproducer.hpp"
#include "raw/driver.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuassay::launches {
namespace {

namespace fs = std::filesystem;
using protocol::Answer;

constexpr const char* no_result = "the launch gives no result: it is refused, crashes or hangs";
constexpr std::size_t longest_source = 128 * KiB;

}  // namespace

Trials::Trials(const worker::Steps& steps) : steps_(steps) {
  steps.ask({});
  target_ = Target::load(folder_.target());
}

void Trials::put(const launch::Launch& launch) const {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_.path)) {
    fs::remove(entry);
  }
  write_launch(folder_.launch(), launch);
}

bool Trials::still_fails(const launch::Launch& launch) const {
  put(launch);
  // The file names its side files by their contents.
  const std::string key = launch::side_file_name(support::read_file(folder_.launch()).value_or(""));
  return steps_.ask({key}) == Answer::same;
}

std::optional<Judgement> Trials::judge(const launch::Launch& launch, const Wording& wording) const {
  const std::optional<std::string> packed = support::read_file(folder_.outputs(), 2 * launch::most_memory);
  if (!packed) return std::nullopt;
  Judgement judgement(launch, launch::Outputs::unpack(launch, *packed), wording);
  if (!steps_.plan.focus.empty()) judgement.keep_only(steps_.plan.focus);
  return judgement;
}

std::optional<Showing> Trials::show(Showing showing) const {
  put(showing.launch);
  if (steps_.ask({}) != Answer::same) return std::nullopt;
  if (const std::optional<Judgement> judgement = judge(showing.launch, showing.wording)) {
    showing.has_results = true;
    showing.misses = judgement->misses();
    showing.message = judgement->message();
    if (showing.misses.empty() && !steps_.plan.focus.empty()) return std::nullopt;
  }
  return showing;
}

bool Trials::is_right_unoptimised(const Showing& showing) const {
  launch::Launch plain = showing.launch;
  plain.program.options += " " + target_.unoptimised;
  put(plain);
  steps_.ask({});
  const std::optional<Judgement> judgement = judge(plain, showing.wording);
  return judgement && judgement->misses().empty();
}

void Trials::write_reproducer(Showing smallest, protocol::Reduction& reduction) const {
  launch::Launch& launch = smallest.launch;
  const DeviceInfo& device = target_.device;
  const protocol::CaseInfo& info = steps_.instance.info;
  std::vector<std::string> remarks{fmt::format("{}, as gpuassay {} found it", info.name, GPUASSAY_VERSION)};
  if (!info.rule.empty()) remarks.push_back("Rule: " + info.rule);
  remarks.push_back(fmt::format("Device: {}, driver {} {}, compiler {}", device.name, device.driver_name,
                                device.driver_version, device.compiler_version));
  remarks.push_back("Seen: " + (smallest.message.empty() ? no_result : smallest.message));
  if (!reduction.evidence.empty()) remarks.push_back("Also: " + reduction.evidence.front());
  launch.local = raw::choose_group(device, SIZE_MAX, launch.global, launch.local);
  if (launch.program.language == launch::Language::ptx) {
    const std::string name = support::replaced(info.name, "/", ".") + ".ptx";
    support::write_file(folder_.path / reduction.data.emplace_back(name), launch.program.text);
    remarks.push_back(fmt::format("Its PTX is also in {}", name));
  }
  if (smallest.built) launch.program = *smallest.built;
  const launch::Reproducer reproducer = launch::write_reproducer(launch, smallest.misses, device.name, remarks);
  reduction.reproducer = "reproducer.c";
  support::write_file(folder_.path / reduction.reproducer, reproducer.text);
  for (const auto& [name, bytes] : reproducer.data) {
    support::write_file(folder_.path / reduction.data.emplace_back(name), bytes);
  }
}

// With its side files, beside the reproducer.
void Trials::keep_launch(protocol::Reduction& reduction) const {
  fs::copy_file(folder_.launch(), folder_.path / (support::replaced(steps_.instance.info.name, "/", ".") + ".toml"));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_.path)) {
    if (entry.path() != folder_.launch()) reduction.data.push_back(entry.path().filename());
  }
}

void Trials::conclude(Showing smallest, protocol::Reduction reduction) const {
  const launch::Program& program = smallest.launch.program;
  if (!smallest.misses.empty() && !program.is_binary()) {
    reduction.evidence.insert(reduction.evidence.begin(),
                              fmt::format("without optimisation ({}) it is {}", target_.unoptimised,
                                          is_right_unoptimised(smallest) ? "right" : "wrong too"));
  }
  put(smallest.launch);
  reduction.message = smallest.message;
  if (steps_.instance.info.is_numbered && program.is_source()) keep_launch(reduction);
  if (program.is_text()) reduction.source = support::shortened(program.text, longest_source);
  // No reproducer could tell by its results what only a simulator sees.
  if (!smallest.has_results || !smallest.misses.empty()) write_reproducer(std::move(smallest), reduction);
  steps_.tell(reduction);
}

}  // namespace gpuassay::launches
