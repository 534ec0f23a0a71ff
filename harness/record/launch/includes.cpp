#include "launch/includes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <set>
#include <sstream>

#include "launch/c_text.hpp"
#include "support/files.hpp"

namespace gpuassay::launch {
namespace {

namespace fs = std::filesystem;

// What follows the word of a directive, if the line is one of that kind.
std::optional<std::string> after_directive(const std::string& line, const std::string& word) {
  std::istringstream words(line);
  std::string rest;
  if ((words >> std::ws).get() != '#' || !std::getline(words >> std::ws, rest) || !rest.starts_with(word))
    return std::nullopt;
  return rest.substr(std::min(rest.find_first_not_of(" \t", word.size()), rest.size()));
}

class Includer {
 public:
  Includer(std::vector<fs::path> folders, std::size_t most_bytes, const std::map<std::string, std::string>& given)
      : folders_(std::move(folders)), room_(most_bytes), given_(given) {}

  std::string expand(const std::string& source, const std::string& name, const fs::path& file) {
    if (source.size() > room_) throw std::length_error("its headers are too large");
    room_ -= source.size();
    if (!closed_.insert(file).second) return "";
    bool stays_closed = false;
    std::string text;
    std::istringstream lines(source.starts_with("\xEF\xBB\xBF") ? source.substr(3) : source);
    std::size_t number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
      const std::string included = name_in(line);
      const fs::path header = given_.contains(included) ? fs::path(included) : find(included, file.parent_path());
      if (const std::optional<std::string> contents = given_.contains(included) ? given_.at(included) : read(header)) {
        const std::string inner = expand(*contents, included, header);
        line = fmt::format("#line 1 {}\n{}#line {} {}", c_string(included), inner, number + 1, c_string(name));
      } else if (after_directive(line, "pragma").value_or("").starts_with("once")) {
        stays_closed = true;
        line.clear();
      }
      text += line + "\n";
    }
    if (!stays_closed) closed_.erase(file);
    return text;
  }

 private:
  // One that cannot be read is left to the compiler, which then names it.
  std::optional<std::string> read(const fs::path& header) const {
    if (header.empty()) return std::nullopt;
    std::optional<std::string> contents = support::read_file(header, room_);
    if (!contents && errno == EFBIG) throw std::length_error("a header is too large");
    return contents;
  }

  static std::string name_in(const std::string& line) {
    const std::string rest = after_directive(line, "include").value_or("");
    const std::size_t end = rest.find_first_of("\">", 1);
    return end != std::string::npos && (rest[0] == '"' || rest[0] == '<') ? rest.substr(1, end - 1) : "";
  }

  fs::path find(const std::string& name, const fs::path& beside) const {
    if (name.empty()) return {};
    std::vector<fs::path> places = folders_;
    if (!beside.empty()) places.insert(places.begin(), beside);
    for (const fs::path& place : places) {
      if (std::error_code error; fs::is_regular_file(place / name, error)) return fs::canonical(place / name, error);
    }
    return {};
  }

  std::vector<fs::path> folders_;
  std::size_t room_;
  const std::map<std::string, std::string>& given_;
  std::set<fs::path> closed_;  ///< Those that are being read, or that say `#pragma once`.
};

}  // namespace

std::string with_includes(const std::string& source, const std::vector<fs::path>& folders, std::size_t most_bytes,
                          const std::map<std::string, std::string>& given) {
  return source.find("include") == std::string::npos
             ? source
             : Includer(folders, most_bytes, given).expand(source, source_name, {});
}

}  // namespace gpuassay::launch
