#include "line_numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

namespace gpuassay::opencl {
namespace {

constexpr std::string_view unnamed = "<kernel>";

struct Place {
  std::string_view file;
  std::size_t line;
};

// Removes `prefix` and the number after it from the start of `text`, if both are there.
std::optional<std::size_t> take_number(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

std::vector<Place> places_of_lines(std::string_view source) {
  std::vector<Place> places;
  Place next{unnamed, 1};
  while (!source.empty()) {
    std::string_view line = source.substr(0, source.find('\n'));
    source.remove_prefix(std::min(line.size() + 1, source.size()));
    places.push_back(next);
    const std::optional<std::size_t> number = take_number(line, "#line ");
    next.line = number.value_or(next.line + 1);
    if (number && line.starts_with(" \"")) next.file = line.substr(2, line.find('"', 2) - 2);
  }
  return places;
}

}  // namespace

std::string with_named_lines(std::string_view log, std::string_view source) {
  const std::vector<Place> places = places_of_lines(source);
  std::string named;
  for (std::size_t at = log.find(unnamed); at != std::string_view::npos; at = log.find(unnamed)) {
    named += log.substr(0, at);
    log.remove_prefix(at + unnamed.size());
    std::string_view rest = log;
    const std::size_t line = take_number(rest, ":").value_or(0);
    if (line == 0 || line > places.size()) {
      named += unnamed;
    } else {
      named += fmt::format("{}:{}", places[line - 1].file, places[line - 1].line);
      log = rest;
    }
  }
  return named.append(log);
}

}  // namespace gpuassay::opencl
