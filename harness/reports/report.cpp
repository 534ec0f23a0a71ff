#include "reports/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace gpuassay::reports {
namespace {

constexpr std::size_t longest_file_name = 160;

// A name as one part of a path, with dots for its separators. Distinct names stay distinct, and none can leave its
// folder.
std::string file_name(const std::string& name, unsigned char separator = '/') {
  std::string safe;
  for (const unsigned char byte : name) {
    const bool plain = std::isalnum(byte) != 0 || byte == '_' || byte == '-';
    safe += plain ? std::string(1, static_cast<char>(byte)) : byte == separator ? "." : fmt::format("%{:02x}", byte);
  }
  if (safe.size() <= longest_file_name && !safe.starts_with('.') && !safe.empty()) return safe;
  return fmt::format("{:016x}{}", std::hash<std::string>()(name), safe.substr(0, longest_file_name));
}

}  // namespace

Verdict verdict_of(const Report& report) {
  const auto any = [&](auto holds) {
    return std::any_of(report.outcomes.begin(), report.outcomes.end(),
                       [&](const auto& one) { return holds(one.result.status); });
  };
  if (!report.findings.empty() || any(protocol::is_failure)) return Verdict::failed;
  if (!report.complete) return Verdict::incomplete;
  // A driver that broke while it was listed has a result, which may be `known`, though it gave no device.
  if (report.devices.empty()) return Verdict::nothing_checked;
  const bool exercised = any([](protocol::Status status) {
    return status != protocol::Status::unsupported && status != protocol::Status::no_room;
  });
  return exercised ? Verdict::passed : Verdict::nothing_checked;
}

std::string log_path(const supervisor::Outcome& outcome) {
  return fmt::format("logs/{}.{}/{}.log", file_name(outcome.task.target->device.id, ':'),
                     file_name(outcome.task.suite->binding), file_name(outcome.result.name));
}

}  // namespace gpuassay::reports
