#include "supervisor/surroundings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <set>

#include "support/host.hpp"

namespace gpuassay::supervisor {
namespace {

namespace fs = std::filesystem;
using support::variable;

bool prepare_writable(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return fs::is_directory(folder, error) && access(folder.c_str(), W_OK | X_OK) == 0;
}

// A folder that all workers share, and that goes when this process ends. None if it cannot be made.
std::optional<std::string> scratch_folder(const char* name) {
  static const auto parent = []() -> std::unique_ptr<ScratchFolder> {
    try {
      return std::make_unique<ScratchFolder>();
    } catch (const std::system_error&) {
      return nullptr;
    }
  }();
  if (parent == nullptr || !prepare_writable(parent->path() / name)) return std::nullopt;
  return fs::absolute(parent->path() / name);
}

Environment choose_caches() {
  Environment changes;
  const auto replace = [&](const char* name) {
    if (const auto folder = scratch_folder(name)) changes[name] = folder;
  };
  std::error_code error;
  const fs::path home = variable("HOME");
  const bool has_home = fs::is_directory(home, error);
  fs::path cache = variable("XDG_CACHE_HOME");
  // The XDG specification says to ignore a relative path, and PoCL does not.
  if (!cache.is_absolute()) {
    changes["XDG_CACHE_HOME"] = std::nullopt;
    cache = has_home ? home / ".cache" : "";
  }
  const auto is_barred = [&](const fs::path& folder) { return fs::exists(folder, error) && !prepare_writable(folder); };
  if (cache.empty() || !prepare_writable(cache)) {
    replace("XDG_CACHE_HOME");
  } else if (is_barred(cache / "pocl") && variable("POCL_CACHE_DIR").empty()) {
    replace("POCL_CACHE_DIR");
  }
  // CuPy's is not under the cache folder.
  const fs::path cupy = fs::exists(home / ".cupy", error) ? home / ".cupy" : home;
  if ((!has_home || is_barred(cupy)) && variable("CUPY_CACHE_DIR").empty()) replace("CUPY_CACHE_DIR");
  return changes;
}

// Drivers, loaders and tools have too many variables to list, so those that hold only paths are known by their endings.
bool holds_paths(std::string_view name) {
  constexpr std::array endings{"PATH", "_DIR", "HOME", "_ROOT", "PREFIX", "_FILE", "USERBASE", "_CALLS_MADE"};
  // This one may hold a library's bare name.
  if (name == "CUDA_INJECTION64_PATH") return false;
  return std::ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); });
}

bool is_relative_path(std::string_view name, const fs::path& entry) {
  // The dynamic loader expands $ORIGIN, and some programs a tilde.
  if (entry.is_absolute() || entry.native().starts_with('$') || entry.native().starts_with('~')) return false;
  const bool is_switch = entry == "0" || entry == "1";
  std::error_code error;
  return (holds_paths(name) && !is_switch) || fs::is_directory(entry.parent_path(), error);
}

// An empty entry of a list means the current folder.
std::string anchored(std::string_view name, const std::string& value, const fs::path& folder) {
  if (value.empty() || value.find("://") != std::string::npos) return value;
  const char* separators = name == "LD_PRELOAD" ? ": " : ":";
  std::string result;
  for (std::size_t start = 0; start <= value.size();) {
    const std::size_t end = std::min(value.find_first_of(separators, start), value.size());
    const std::string entry = value.substr(start, end - start);
    result += is_relative_path(name, entry) ? (folder / entry).string() : entry;
    result += value.substr(end, 1);
    start = end + 1;
  }
  return result;
}

// `announcement` is the variable that gets the scratch folder. Nothing changes if a path would not survive the move.
Environment move_to_scratch(const Environment& changes, const char* announcement) {
  std::error_code error;
  const fs::path current = fs::current_path(error);
  const std::optional<std::string> scratch = scratch_folder("work");
  if (error || !scratch) return changes;
  Environment moved = changes;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    const std::string value = variable(name.c_str());
    if (name != "XDG_CACHE_HOME" && anchored(name, value, current) != value) moved.try_emplace(name, value);
  }
  for (auto& [name, value] : moved) {
    if (!value) continue;
    const std::string absolute = anchored(name, *value, current);
    const bool would_split = current.native().find_first_of(name == "LD_PRELOAD" ? ": " : ":") != std::string::npos;
    if (absolute != *value && would_split) return changes;
    value = absolute;
  }
  moved[announcement] = scratch;
  return moved;
}

// Before PoCL's compiler aborts, it writes the kernel's graph to broken.dot or to a file with the kernel's name. If
// that exists, it adds a number.
bool is_drivers_dump(const fs::path& file) {
  const bool is_numbered = file.extension().native().find_first_not_of(".0123456789") == std::string::npos;
  const fs::path name = is_numbered ? file.stem() : file.filename();
  std::error_code error;
  if (name.extension() != ".dot" || !fs::is_regular_file(fs::symlink_status(file, error))) return false;
  const std::string graph = support::read_file(file).value_or("");
  return graph.find("\nBB0x") != std::string::npos && graph.find("[shape=rect,style=") != std::string::npos;
}

/// Removes the drivers' dumps that come while it lives into the folder in which it was made.
class Sweeper {
 public:
  Sweeper() = default;
  Sweeper(const Sweeper&) = delete;
  Sweeper& operator=(const Sweeper&) = delete;
  ~Sweeper() {
    for (const fs::path& dump : find_dumps()) {
      std::error_code error;
      if (!earlier_.contains(dump)) fs::remove(dump, error);
    }
  }

 private:
  std::set<fs::path> find_dumps() const {
    std::set<fs::path> dumps;
    std::error_code error;
    for (fs::directory_iterator file(folder_, error), end; !error && file != end; file.increment(error)) {
      if (is_drivers_dump(file->path())) dumps.insert(file->path());
    }
    return dumps;
  }

  std::error_code no_folder_;
  fs::path folder_ = fs::current_path(no_folder_);
  std::set<fs::path> earlier_ = find_dumps();
};

}  // namespace

Environment with_cache(Environment changes) {
  static const Environment caches = choose_caches();
  changes.insert(caches.begin(), caches.end());
  return changes;
}

Environment in_scratch_folder(const Environment& changes) {
  return move_to_scratch(changes, "PWD");
}

Environment surroundings_of(const Suite& suite, const Environment& changes) {
  if (!suite.is_users && !suite.is_python) return in_scratch_folder(changes);
  static const Sweeper sweeper;
  // A shim may choose the interpreter by the current folder, so a Python worker moves once it has started.
  return suite.is_users ? changes : move_to_scratch(changes, "GPUASSAY_WORK_FOLDER");
}

}  // namespace gpuassay::supervisor
