#include "replay/source.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

#include "launch/includes.hpp"

namespace gpuassay::replay {
namespace {

using Kind = Token::Kind;

bool is_of_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

Token first_token(std::string_view rest) {
  const auto up_to = [&](std::string_view end, std::size_t with) {
    return rest.substr(0, std::min(rest.find(end, 2), rest.size()) + with);
  };
  if (rest.starts_with("//")) return {Kind::comment, up_to("\n", 0), 0};
  if (rest.starts_with("/*")) return {Kind::comment, up_to("*/", 2), 0};
  std::size_t end = 1;
  if (rest[0] == '"' || rest[0] == '\'') {
    while (end < rest.size() && rest[end] != rest[0] && rest[end] != '\n') {
      end += rest[end] == '\\' ? 2 : 1;
    }
    return {Kind::text, rest.substr(0, end < rest.size() && rest[end] == '\n' ? end : end + 1), 0};
  }
  if (!is_of_word(rest[0])) return {Kind::sign, rest.substr(0, 1), 0};
  const bool is_number = rest[0] >= '0' && rest[0] <= '9';
  while (end < rest.size() && (is_of_word(rest[end]) || (is_number && rest[end] == '.'))) {
    ++end;
  }
  return {is_number ? Kind::number : Kind::name, rest.substr(0, end), 0};
}

/// A function's definition, or anything else that stands outside all functions.
struct Part {
  std::string name = {};  ///< Of a function or a macro.
  std::set<std::string> uses = {};
  const char* start = nullptr;  ///< For a function, as is the next.
  const char* end = nullptr;
};

Part read_directive(const std::vector<Token>& tokens, std::size_t& place) {
  Part part;
  const std::size_t first = place;
  for (; place < tokens.size() && tokens[place].directive == tokens[first].directive; ++place) {
    if (tokens[place].kind == Kind::name) part.uses.emplace(tokens[place].spelling);
  }
  if (place > first + 2 && tokens[first + 1].spelling == "define") part.name = tokens[first + 2].spelling;
  --place;
  return part;
}

std::vector<Part> parts_of(const std::vector<Token>& tokens) {
  std::vector<Part> parts;
  Part part;
  int depth = 0;
  bool is_function = false;
  std::string_view last;
  for (std::size_t place = 0; place < tokens.size(); ++place) {
    const auto& [kind, spelling, directive] = tokens[place];
    if (kind == Kind::comment) continue;
    if (directive != 0) {
      parts.push_back(read_directive(tokens, place));
      continue;
    }
    if (part.start == nullptr) part.start = spelling.data();
    if (kind == Kind::name) part.uses.emplace(spelling);
    if (depth == 0 && spelling == "(" && last != "__attribute__") part.name = last;
    if (depth == 0 && spelling == "{") is_function = last == ")";
    depth += spelling == "(" || spelling == "{" ? 1 : spelling == ")" || spelling == "}" ? -1 : 0;
    last = spelling;
    if (depth != 0 || (spelling != ";" && !(is_function && spelling == "}"))) continue;
    if (is_function) part.end = spelling.data() + 1;
    // A prototype keeps nothing, and any other declaration all that it names.
    if (!is_function && part.uses.contains("typedef")) part.name.clear();
    parts.push_back(std::exchange(part, {}));
    is_function = false;
  }
  return parts;
}

// Where names are pasted together, any that is used may be the start of another.
std::set<std::string> reach(const std::vector<Part>& parts, const std::string& kernel, bool pastes) {
  std::multimap<std::string, const Part*> named;
  for (const Part& part : parts) {
    named.emplace(part.name, &part);
  }
  std::set<std::string> reached{kernel, ""};
  for (std::vector<std::string> left{kernel, ""}; !left.empty();) {
    const std::string name = std::move(left.back());
    left.pop_back();
    const auto is_meant = [&](const std::string& other) {
      return pastes && name.size() > 2 ? other.starts_with(name) : other == name;
    };
    for (auto part = named.lower_bound(name); part != named.end() && is_meant(part->first); ++part) {
      reached.insert(part->first);
      std::ranges::copy_if(part->second->uses, std::back_inserter(left),
                           [&](const std::string& use) { return reached.insert(use).second; });
    }
  }
  return reached;
}

std::string without_blank_lines(const std::string& text) {
  std::string kept;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.empty() || kept.ends_with("\\\n")) kept += line + "\n";
  }
  return kept;
}

}  // namespace

std::vector<Token> tokens_of(std::string_view source) {
  std::vector<Token> tokens;
  std::size_t directives = 0;
  bool in_directive = false;
  bool starts_line = true;
  bool is_continued = false;
  while (!source.empty()) {
    if (std::isspace(static_cast<unsigned char>(source[0])) != 0) {
      if (source[0] == '\n' && !std::exchange(is_continued, false)) {
        in_directive = false;
        starts_line = true;
      }
      source.remove_prefix(1);
      continue;
    }
    Token token = first_token(source);
    source.remove_prefix(token.spelling.size());
    if (starts_line && token.spelling == "#") {
      in_directive = true;
      ++directives;
    }
    starts_line &= token.kind == Kind::comment;
    is_continued = token.spelling == "\\";
    token.directive = in_directive ? directives : 0;
    tokens.push_back(token);
  }
  return tokens;
}

std::set<std::string> names_in(std::string_view source) {
  std::set<std::string> names;
  for (const Token& token : tokens_of(source)) {
    if (token.kind == Kind::name) names.emplace(token.spelling);
  }
  return names;
}

std::string renamed(std::string_view source, const std::map<std::string, std::string>& names) {
  std::string text;
  const char* copied = source.data();
  for (const Token& token : tokens_of(source)) {
    const auto found = token.kind == Kind::name ? names.find(std::string(token.spelling)) : names.end();
    if (found == names.end()) continue;
    text.append(copied, token.spelling.data() - copied).append(found->second);
    copied = token.spelling.data() + token.spelling.size();
  }
  return text.append(copied, source.data() + source.size());
}

std::vector<std::string> kernels_in(std::string_view source) {
  std::vector<std::string> kernels;
  for (const Part& part : parts_of(tokens_of(source))) {
    if (part.end != nullptr && (part.uses.contains("kernel") || part.uses.contains("__kernel")))
      kernels.push_back(part.name);
  }
  return kernels;
}

// A function's directives stay, since one may close a condition that began outside it.
std::string cut_to(std::string_view source, const std::string& kernel) {
  const std::vector<Token> tokens = tokens_of(source);
  std::vector<Part> parts = parts_of(tokens);
  const bool is_found = std::ranges::any_of(parts, [&](const Part& one) { return one.end && one.name == kernel; });
  const std::set<std::string> reached = reach(parts, kernel, source.find("##") != std::string::npos);
  std::erase_if(parts, [&](const Part& one) { return !is_found || !one.end || reached.contains(one.name); });
  std::string text;
  const char* copied = source.data();
  auto dropped = parts.begin();
  for (const auto& [kind, spelling, directive] : tokens) {
    while (dropped != parts.end() && dropped->end <= spelling.data()) {
      ++dropped;
    }
    const bool is_dropped = directive == 0 && dropped != parts.end() && dropped->start <= spelling.data();
    if (!is_dropped && kind != Kind::comment) continue;
    text.append(copied, spelling.data() - copied).append(" ");
    copied = spelling.data() + spelling.size();
  }
  return without_blank_lines(text.append(copied, source.data() + source.size()));
}

std::string resolve_type(std::string_view source, std::string name) {
  constexpr int most_steps = 4;
  const std::vector<Token> tokens = tokens_of(source);
  for (int step = 0; step < most_steps; ++step) {
    std::set<std::string> meanings;
    for (std::size_t place = 0; place + 3 < tokens.size(); ++place) {
      const auto word = [&](std::size_t after) { return std::string(tokens[place + after].spelling); };
      if (tokens[place].spelling != "typedef") continue;
      if (word(2) == name) meanings.insert(word(1));
      if (word(1) == "unsigned" && word(3) == name) meanings.insert("u" + word(2));
    }
    if (meanings.size() != 1) break;
    name = *meanings.begin();
  }
  return name;
}

std::string line_of(const std::string& source, const std::string& file, std::size_t number) {
  std::istringstream lines(source);
  std::string name = launch::source_name;
  std::size_t count = 1;
  for (std::string line; std::getline(lines, line); ++count) {
    std::istringstream words(line);
    std::string directive;
    if (std::size_t next = 0; words >> directive >> next && directive == "#line") {
      words >> std::quoted(name);
      count = next - 1;
    } else if (count == number && name == file) {
      line.erase(line.find_last_not_of(" \t\r") + 1);
      return line.erase(0, line.find_first_not_of(" \t"));
    }
  }
  return "";
}

}  // namespace gpuassay::replay
