#include "replay/ptx.hpp"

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

std::vector<std::string> unpack_fatbin(const std::string& image) {
  constexpr double most_seconds = 20;
  const std::optional<std::string> tool = find_cuda_tool("cuobjdump");
  if (!tool) return {};
  const ScratchFolder folder;
  folder.write("code.fatbin", image);
  const support::MemoryFile output = support::MemoryFile::create();
  const int to = output.descriptor();
  support::Process({*tool, "-ptx", folder.path() / "code.fatbin"}, {.descriptors = {to, to, to}}).wait(most_seconds);
  const std::string all = output.contents();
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

std::string unfused_ptx(const std::string& ptx) {
  std::string text;
  std::istringstream lines(ptx);
  for (std::string line; std::getline(lines, line); text += line + "\n") {
    for (const std::string operation : {"add.", "sub.", "mul."}) {
      const std::size_t place = line.find(operation);
      if (place == std::string::npos || (place > 0 && line.find_last_of(" \t{;", place) != place - 1)) continue;
      const std::string rest = line.substr(place + operation.size(), line.find_first_of(" \t", place) - place - operation.size());
      if (support::matches_any({"*f16*", "*f32*", "*f64"}, rest) && !support::matches("r[nzmp].*", rest))
        line.insert(place + operation.size(), "rn.");
    }
  }
  return text;
}

std::optional<std::string> find_cuda_tool(const std::string& name) {
  std::istringstream folders(support::variable("PATH") + ":" + support::variable("CUDA_HOME") + "/bin:/usr/local/cuda/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path file = std::filesystem::path(folder) / name;
    if (file.is_absolute() && access(file.c_str(), X_OK) == 0) return file;
  }
  return std::nullopt;
}

}  // namespace gpuassay::replay
