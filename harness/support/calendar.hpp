#pragma once

#include <ctime>
#include <optional>
#include <string>

namespace gpuassay::support {

/// "2026-03-01T02:00:00Z", which sorts as time does.
std::string format_time(std::time_t time);

/// Reads RFC 3339, and the forms that Google Benchmark has written. A time without a zone is taken as UTC.
std::optional<std::time_t> parse_time(const std::string& text);

/// The date of a time that `format_time` wrote.
inline std::string date_of(const std::string& time) {
  return time.substr(0, time.find('T'));
}

/// A date as "2026-03-01", or a UsageError.
std::string parse_date(const std::string& text);

}  // namespace gpuassay::support
