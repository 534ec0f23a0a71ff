#include "support/calendar.hpp"

#include <array>
#include <cstring>

#include "support/errors.hpp"

namespace gpuassay::support {
namespace {

constexpr int earliest_year = 1970;

// How far ahead of UTC the end of a time says that it is: ".25+01:00", "Z", or nothing.
std::optional<long> offset_seconds(const char* rest) {
  if (*rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
  if (*rest == '\0') return 0;
  std::tm zone{};
  const char* end = strptime(rest, "%z", &zone);
  return end != nullptr && *end == '\0' ? std::optional(zone.tm_gmtoff) : std::nullopt;
}

}  // namespace

std::string format_time(std::time_t time) {
  std::tm parts{};
  gmtime_r(&time, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::optional<std::time_t> parse_time(const std::string& text) {
  for (const char* form : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y/%m/%d-%H:%M:%S", "%m/%d/%y %H:%M:%S"}) {
    std::tm parts{};
    const char* rest = strptime(text.c_str(), form, &parts);
    if (rest == nullptr || parts.tm_year + 1900 < earliest_year) continue;
    const std::optional<long> offset = offset_seconds(rest);
    const int day = parts.tm_mday;
    const std::time_t time = timegm(&parts);
    // timegm would take 30 February for a day of March.
    if (offset && parts.tm_mday == day) return time - *offset;
  }
  return std::nullopt;
}

std::string parse_date(const std::string& text) {
  const std::optional<std::time_t> time = parse_time(text + "T00:00:00Z");
  if (!time) throw UsageError("\"" + text + "\" is not a date such as 2026-03-01");
  return date_of(format_time(*time));
}

}  // namespace gpuassay::support
