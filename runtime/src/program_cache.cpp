#include "program_cache.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "cache_folder.hpp"

namespace gpuassay::detail {
namespace {

namespace fs = std::filesystem;

// In the names of entries and of their temporary files, and of nothing else that eviction may meet.
constexpr std::string_view suffix = ".gpuassay-program";

struct Entry {
  fs::file_time_type used;
  std::uintmax_t size;
  fs::path file;
};

std::vector<Entry> list_entries(const fs::path& folder) {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end; file.increment(error)) {
    if (file->path().filename().string().find(suffix) == std::string::npos) continue;
    std::error_code vanished;
    Entry entry{file->last_write_time(vanished), file->file_size(vanished), file->path()};
    if (!vanished) entries.push_back(std::move(entry));
  }
  return entries;
}

fs::path entry_path(const CacheOptions& options, const std::string& key) {
  return fs::path(options.directory) / (key + std::string(suffix));
}

}  // namespace

bool ProgramCache::is_usable() {
  std::call_once(prepared_, [&] {
    if (!options_.enabled) return;
    std::optional<fs::path> folder = options_.directory;
    if (options_.directory.empty()) {
      folder = user_cache_folder();
      if (folder) *folder /= "gpuassay";
    }
    options_.enabled = folder && prepare_writable_folder(*folder);
    if (options_.enabled) {
      options_.directory = folder.value();
    } else {
      notice_no_cache(folder);
    }
  });
  return options_.enabled;
}

std::optional<std::string> ProgramCache::find(const std::string& key) const {
  const fs::path file = entry_path(options_, key);
  std::error_code missing;
  fs::last_write_time(file, fs::file_time_type::clock::now(), missing);
  return read_file(file);
}

void ProgramCache::store(const std::string& key, const std::string& contents) const {
  if (contents.size() > options_.max_bytes) return;
  const fs::path file = entry_path(options_, key);
  std::string temporary = file.string() + ".XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) return;
  close(descriptor);
  std::ofstream stream(temporary, std::ios::binary);
  stream << contents;
  stream.close();
  std::error_code error;
  if (stream) fs::rename(temporary, file, error);
  if (!stream || error) fs::remove(temporary, error);
  evict();
}

void ProgramCache::evict() const {
  std::vector<Entry> entries = list_entries(options_.directory);
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.used > b.used; });
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    std::error_code vanished;
    if (total > options_.max_bytes) fs::remove(entry.file, vanished);
  }
}

}  // namespace gpuassay::detail
