#include "replay/ptx.hpp"

#include <algorithm>
#include <sstream>

#include "gpuassay/scratch.hpp"
#include "recording/cuda_image.hpp"
#include "support/host.hpp"
#include "support/memory_file.hpp"
#include "support/patterns.hpp"
#include "support/process.hpp"

namespace gpuassay::replay {
namespace {

bool has_kernel(const std::string& ptx, const std::string& kernel) {
  return ptx.find(".entry " + kernel + "(") != std::string::npos;
}

// What it prints.
std::string run_tool(const support::Command& command) {
  constexpr double most_seconds = 20;
  const support::MemoryFile output = support::MemoryFile::create();
  const int to = output.descriptor();
  support::Process(command, {.descriptors = {to, to, to}}).wait(most_seconds);
  return output.contents();
}

std::vector<std::string> find_tools(const std::string& name) {
  std::istringstream folders(support::variable("PATH") + ":" + support::variable("CUDA_HOME") +
                             "/bin:/usr/local/cuda/bin");
  std::vector<std::string> found;
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code missing;
    const std::filesystem::path file = std::filesystem::canonical(std::filesystem::path(folder) / name, missing);
    if (folder.starts_with('/') && access(file.c_str(), X_OK) == 0 && std::ranges::count(found, file.string()) == 0)
      found.push_back(file);
  }
  return found;
}

std::vector<std::string> unpack_fatbin(const std::string& image) {
  const std::optional<std::string> tool = find_cuda_tool("cuobjdump");
  if (!tool) return {};
  const ScratchFolder folder;
  folder.write("code.fatbin", image);
  const std::string all = run_tool({*tool, "-ptx", folder.path() / "code.fatbin"});
  std::vector<std::string> texts;
  for (std::size_t start = all.find("\n.version"); start != std::string::npos;) {
    const std::size_t end = all.find("\nFatbin ", start);
    texts.push_back(all.substr(start, end - start));
    start = all.find("\n.version", end);
  }
  return texts;
}

}  // namespace

std::optional<std::string> find_ptx(const launch::Program& program, const std::string& kernel, int architecture) {
  std::vector<std::string> texts{program.is_text() ? program.text : recording::ptx_in_cubin(program.text)};
  if (recording::is_fatbin(program.text) && recording::has_ptx(program.text)) texts = unpack_fatbin(program.text);
  std::optional<std::string> best;
  int newest = 0;
  for (std::string& text : texts) {
    if (!has_kernel(text, kernel) || !recording::is_ptx(text)) continue;
    const int own = recording::parts_of(text).front().architecture;
    if (own > architecture || own <= newest) continue;
    newest = own;
    best = cut_ptx(text, kernel);
  }
  return best;
}

std::string cut_ptx(const std::string& ptx, const std::string& kernel) {
  std::string kept;
  std::istringstream lines(ptx);
  bool is_dropping = false;
  int depth = 0;
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find("//"));
    const std::size_t start = line.find_first_not_of(" \t\r");
    if (start == std::string::npos) continue;
    const std::string text = line.substr(start);
    if (support::matches_any({".loc[ \t]*", ".file[ \t]*"}, text)) continue;
    const bool is_other = text.find(".entry ") != std::string::npos && !has_kernel(text, kernel);
    is_dropping |= depth == 0 && (is_other || text.starts_with(".section"));
    const auto closed = std::ranges::count(line, '}');
    depth += static_cast<int>(std::ranges::count(line, '{') - closed);
    if (!is_dropping) kept += line + "\n";
    is_dropping &= depth != 0 || closed == 0;
  }
  // What is left has no data for debuggers.
  const std::size_t debug = kept.find(", debug");
  return debug < kept.find(".entry") ? kept.erase(debug, std::string_view(", debug").size()) : kept;
}

std::string backdated_ptx(std::string ptx, const std::string& driver_version) {
  const auto read = [](const std::string& text) {
    std::pair<int, int> version;
    char dot = 0;
    std::istringstream(text) >> version.first >> dot >> version.second;
    return version;
  };
  // CUDA 13.0 brought PTX 9.0. Those of CUDA 12 are at most one behind their own minor numbers.
  const auto [major, minor] = read(driver_version);
  const std::pair newest(major - 4, major < 13 ? std::max(minor - 1, 0) : minor);
  const std::size_t start = ptx.find_first_of("0123456789", ptx.find(".version"));
  if (start == std::string::npos || read(ptx.substr(start, 8)) <= newest) return ptx;
  return ptx.replace(start, ptx.find('\n', start) - start,
                     std::to_string(newest.first) + "." + std::to_string(newest.second));
}

std::string unfused_ptx(const std::string& ptx) {
  std::string text;
  std::istringstream lines(ptx);
  for (std::string line; std::getline(lines, line); text += line + "\n") {
    for (const std::string operation : {"add.", "sub.", "mul."}) {
      const std::size_t place = line.find(operation);
      if (place == std::string::npos || (place > 0 && line.find_last_of(" \t{;", place) != place - 1)) continue;
      const std::string rest =
          line.substr(place + operation.size(), line.find_first_of(" \t", place) - place - operation.size());
      if (support::matches_any({"*f16*", "*f32*", "*f64"}, rest) && !support::matches("r[nzmp].*", rest))
        line.insert(place + operation.size(), "rn.");
    }
  }
  return text;
}

std::map<std::string, std::string> assemble_with_each(const std::string& ptx, int architecture) {
  const ScratchFolder folder;
  folder.write("code.ptx", ptx);
  const std::filesystem::path cubin = folder.path() / "code.cubin";
  const std::string target = "sm_" + std::to_string(architecture);
  std::map<std::string, std::string> cubins;
  for (const std::string& tool : find_tools("ptxas")) {
    std::filesystem::remove(cubin);
    run_tool({tool, "-arch=" + target + (ptx.find(target + "a") != std::string::npos ? "a" : ""),
              folder.path() / "code.ptx", "-o", cubin});
    if (const auto bytes = support::read_file(cubin))
      cubins.emplace(recording::assembler_version(run_tool({tool, "--version"})), *bytes);
  }
  return cubins;
}

std::optional<std::string> find_cuda_tool(const std::string& name) {
  const std::vector<std::string> found = find_tools(name);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

}  // namespace gpuassay::replay
