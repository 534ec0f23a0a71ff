#pragma once

#include <filesystem>

#include "gpuassay/device.hpp"
#include "launch/launch.hpp"
#include "raw/compiler.hpp"

namespace gpuassay::launches {

/// What a kernel is written for. A process that loads no driver can have one too.
struct Target : raw::Compiler {
  DeviceInfo device = {};
  bool is_unoptimised = false;            ///< Every kernel is built so.
  std::vector<std::string> avoided = {};  ///< No generated program has all the words of one of these.

  bool is_cuda() const { return device.api == "cuda"; }
  bool is_simulator() const { return device.kind == DeviceKind::simulator; }
  /// The spelling of a scalar or a vector.
  std::string spell(const launch::Type& type, int width = 1) const;
  /// The feature that a kernel needs to compute in this type. It is empty for an integer.
  std::string feature_for(const launch::Type& type) const;
  bool may_flush(const launch::Type& type) const;
  /// The first of these features that it lacks, or nothing.
  std::string first_missing(const std::vector<std::string>& needed) const;
  /// These options, and those that the features and `is_unoptimised` call for.
  std::string options_for(std::string options, const std::vector<std::string>& needed) const;

  void save(const std::filesystem::path& file) const;
  static Target load(const std::filesystem::path& file);
};

}  // namespace gpuassay::launches
