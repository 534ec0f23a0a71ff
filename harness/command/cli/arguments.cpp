#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "support/text.hpp"

namespace gpuassay::cli {
namespace {

using support::UsageError;

constexpr double longest_timeout = 1e7;

// The number that `text` starts with, or 0, and the rest in lower case without blanks.
std::pair<double, std::string> split_number(const std::string& text) {
  double number = 0;
  const char* start = text.data() + std::min(text.find_first_not_of(' '), text.size());
  const char* end = text.data() + text.size();
  std::string rest(std::from_chars(start, end, number).ptr, end);
  std::erase(rest, ' ');
  std::transform(rest.begin(), rest.end(), rest.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return {number, rest};
}

double bytes_in(const std::string& unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit[0]) + 1;
  const std::string ending = unit.substr(1);
  if (power == 0 || !(ending.empty() || ending == "i" || ending == "ib" || ending == "b")) return 0;
  return std::pow(ending == "b" ? 1000 : 1024, power);
}

}  // namespace

std::size_t parse_size(const std::string& text) {
  const auto [number, unit] = split_number(text);
  const double bytes = std::round(number * bytes_in(unit));
  if (bytes >= 1 && bytes < 0x1p62) return static_cast<std::size_t>(bytes);
  throw UsageError(fmt::format("\"{}\" is not a size such as 256MiB, 1.5 GB or 512m", text));
}

supervisor::Shard parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  try {
    const std::size_t count = parse_count(slash == std::string::npos ? "" : text.substr(slash + 1), 1, 1'000'000);
    return {parse_count(text.substr(0, slash), 1, count), count};
  } catch (const UsageError&) {
    throw UsageError(fmt::format("\"{}\" is not a shard such as 2/4; shards count from 1", text));
  }
}

double parse_percentage(const std::string& text) {
  double percent = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), percent).ptr;
  const std::string_view unit = end;
  if (percent > 0 && percent < 1 && unit.empty()) {
    throw UsageError("\"" + text + "\" could be a share or a percentage; write a percentage with its sign, as in 5%");
  }
  if (percent >= 0 && percent <= 1000 && (unit.empty() || unit == "%" || unit == " %")) return percent / 100;
  throw UsageError("\"" + text + "\" is not a percentage from 0% to 1000%, such as 5%");
}

double parse_threshold(const std::string& text) {
  const double share = parse_percentage(text);
  if (share < 1e-4) throw UsageError("the threshold must be at least 0.01%");
  return share;
}

std::uint64_t parse_count(const std::string& text, std::uint64_t lowest, std::uint64_t highest) {
  const std::optional<std::uint64_t> count = support::whole_number(text);
  if (count && *count >= lowest && *count <= highest) return *count;
  throw UsageError(fmt::format("\"{}\" is not a whole number from {} to {}", text, lowest, highest));
}

double parse_seconds(const std::string& text) {
  const auto [seconds, unit] = split_number(text);
  if (seconds > 0 && seconds <= longest_timeout && (unit.empty() || unit == "s")) return seconds;
  throw UsageError(fmt::format("\"{}\" is not a number of seconds above 0 and up to {:.0f}", text, longest_timeout));
}

double parse_time(const std::string& text) {
  const auto [count, unit] = split_number(text);
  const double seconds = count * (unit == "s" ? 1 : unit == "m" || unit == "min" ? 60 : unit == "h" ? 3600 : -1);
  const bool has_number = text.find_first_of("0123456789") != std::string::npos;
  if (has_number && !std::signbit(seconds) && count >= 0 && seconds <= longest_timeout) return seconds;
  throw UsageError("\"" + text + "\" is not a time with its unit, such as 45s, 90m or 6h");
}

double parse_duration(const std::string& text) {
  if (const double seconds = parse_time(text); seconds > 0) return seconds;
  throw UsageError("\"" + text + "\" is not a time above zero, such as 45s, 90m or 6h");
}

void parse_axis(const std::string& text, protocol::Axes& axes) {
  const std::size_t sign = text.find('=');
  const auto refuse = [&] {
    throw UsageError(fmt::format("--axis: \"{}\" is not of the form 'group=32,64,128'", text));
  };
  if (sign == std::string::npos || text != support::printable_name(text)) refuse();
  const auto word = [&](std::size_t start, std::size_t end) {
    std::string trimmed = text.substr(start, end - start);
    trimmed.erase(trimmed.find_last_not_of(' ') + 1).erase(0, trimmed.find_first_not_of(' '));
    if (trimmed.empty() || trimmed.find('/') != std::string::npos) refuse();
    return trimmed;
  };
  const std::string name = word(0, sign);
  for (std::size_t start = sign + 1, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find(',', start);
    const std::string& value = axes[name].emplace_back(word(start, end));
    if (name == "n" && !support::whole_number(value))
      throw UsageError(fmt::format("--axis: n is a size, and \"{}\" is not a whole number", value));
  }
}

diagnosis::Floor parse_floor(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  diagnosis::Floor floor{text.substr(0, sign)};
  const bool is_percent = text.ends_with('%');
  const char* const end = text.data() + text.size() - (is_percent ? 1 : 0);
  double& least = is_percent ? floor.percent_of_peak : floor.fraction_of_copy;
  if (sign == std::string::npos || sign == 0 || std::from_chars(text.data() + sign + 1, end, least).ptr != end ||
      !std::isfinite(least) || least <= 0) {
    throw UsageError(fmt::format("--floor: \"{}\" is not of the form 'scan/*=0.5' or 'health/*=80%'", text));
  }
  return floor;
}

}  // namespace gpuassay::cli
