#include "replay/sanitizer.hpp"

#include <sstream>

#include "replay/ptx.hpp"
#include "support/patterns.hpp"

namespace gpuassay::replay {
namespace {

constexpr std::string_view opening = "========= ";
constexpr std::size_t lines_quoted = 3;

std::optional<Fault> read_report(const std::string& log) {
  constexpr const char* keep_inside = "check the index against the array's size, and that each pointer is the device's";
  const std::vector<std::pair<const char*, Fault>> meanings{
      {"Invalid __*__ read*", {"reads out of bounds", {}, keep_inside}},
      {"Invalid __*__ *", {"writes out of bounds", {}, keep_inside}},
      {"Invalid *", {"makes an invalid access", {}, keep_inside}},
      {"Error: Race reported*", {"has a data race in shared memory", {}, "put __syncthreads() between the two"}},
      {"Barrier error*", {"has a barrier that only some threads reach", {}, "let every thread of a block reach it"}}};
  std::optional<Fault> fault;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line) && (!fault || fault->evidence.size() < lines_quoted);) {
    if (!line.starts_with(opening)) continue;
    const std::string text = line.substr(std::min(line.find_first_not_of(' ', opening.size()), line.size()));
    if (fault && !text.empty()) fault->evidence.push_back(text);
    for (const auto& [pattern, meaning] : meanings) {
      if (fault || !support::matches(pattern, text)) continue;
      fault = meaning;
      fault->evidence.push_back("compute-sanitizer reported: " + text);
    }
  }
  return fault;
}

}  // namespace

Sanitized sanitize(Panel& panel, const Target& target, const launch::Launch& launch, const std::string& tool) {
  const std::optional<std::string> program = find_cuda_tool("compute-sanitizer");
  if (!program) return {};
  Replayer& worker = panel.at(target, tool);
  worker.runner = {*program, "--tool", tool, "--print-limit", "2", "--show-backtrace", "no"};
  const Trial trial = worker.run(launch);
  // It may hold its report back until the end.
  const std::string log = trial.log + worker.finish();
  return {trial.is_done() && log.find("not supported") == std::string::npos, read_report(log)};
}

}  // namespace gpuassay::replay
