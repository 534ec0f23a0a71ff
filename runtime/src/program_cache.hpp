#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "gpuassay/context.hpp"

namespace gpuassay::detail {

/// Files by key, shared between processes. A cache that cannot be used is never an error.
class ProgramCache {
 public:
  explicit ProgramCache(CacheOptions options) : options_(std::move(options)) {}

  /// Whether it is enabled and has a writable folder. The first call makes the folder.
  bool is_usable();
  std::optional<std::string> find(const std::string& key) const;
  /// Replaces the entry atomically, then removes the least recently used beyond the size limit.
  void store(const std::string& key, const std::string& contents) const;

 private:
  void evict() const;

  CacheOptions options_;
  std::once_flag prepared_;
};

}  // namespace gpuassay::detail
