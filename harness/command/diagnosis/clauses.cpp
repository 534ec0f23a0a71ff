#include "diagnosis/clauses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "diagnosis/similarity.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

constexpr auto figures = std::to_array<std::string_view>({"ulps", "place", "column", "width", "largest", "share"});
constexpr auto number_words =
    std::to_array<std::string_view>({"positive", "negative", "zero", "denormal", "normal", "inf", "nan", "limit"});
constexpr auto result_words =
    std::to_array<std::string_view>({"low", "high", "negated", "misplaced", "unwritten", "struct", "stray"});

/// Such as "<=64".
struct Bound {
  bool admits_less;
  bool admits_equal;
  bool admits_greater;
  double limit;

  bool admits(double figure) const {
    return figure < limit ? admits_less : figure > limit ? admits_greater : admits_equal;
  }
};

std::optional<Bound> bound_in(std::string_view word) {
  constexpr auto relations = std::to_array<std::string_view>({"", "=", "<", "<=", ">", ">="});
  const std::string_view relation = word.substr(0, word.find_first_not_of("<>="));
  double limit = 0;
  const auto [end, error] = std::from_chars(word.data() + relation.size(), word.data() + word.size(), limit);
  // "inf" and "nan" are words.
  const bool is_number = error == std::errc() && end == word.data() + word.size() && std::isfinite(limit);
  if (!is_number || std::ranges::count(relations, relation) == 0) return std::nullopt;
  return Bound{relation.starts_with('<'), relation.empty() || relation.ends_with('='), relation.starts_with('>'),
               limit};
}

// People type ">= 1, < 8" as they do for versions.
std::string tidied(const std::string& choice) {
  std::string text = support::replaced(choice, ",", " ");
  for (const char* relation : {"<", ">", "="}) {
    text = support::replaced(text, relation + std::string(" "), relation);
  }
  return text;
}

void require_valid(const std::string& name, const std::string& choice) {
  const bool is_figure = std::ranges::count(figures, name) > 0;
  const std::set<std::string> words = words_of(choice);
  if (words.empty()) throw std::invalid_argument(name + " needs a word or a bound");
  for (const std::string& word : words) {
    const bool is_word =
        std::ranges::count(number_words, word) > 0 || (name == "got" && std::ranges::count(result_words, word) > 0);
    if (bound_in(word) || (is_word && !is_figure)) continue;
    if (is_figure) throw std::invalid_argument(fmt::format(R"({} takes bounds such as "<=64", not "{}")", name, word));
    throw std::invalid_argument(
        fmt::format(R"("{}" is neither a bound such as "<=64" nor one of {}{}{})", word, fmt::join(number_words, ", "),
                    name == "got" ? ", " : "",
                    fmt::join(std::span(result_words).first(name == "got" ? result_words.size() : 0), ", ")));
  }
}

bool holds(const std::string& name, const std::string& choice, const protocol::Miss& miss) {
  const auto trait = miss.traits.find(name);
  if (is_text_trait(name)) return trait != miss.traits.end() && support::matches(choice, trait->second);
  const std::set<std::string> own = trait == miss.traits.end() ? std::set<std::string>() : words_of(trait->second);
  return std::ranges::all_of(words_of(choice), [&](const std::string& word) {
    const std::optional<Bound> bound = bound_in(word);
    if (!bound) return own.contains(word);
    return miss.least.contains(name) && miss.most.contains(name) && bound->admits(miss.least.at(name)) &&
           bound->admits(miss.most.at(name));
  });
}

}  // namespace

bool is_text_trait(const std::string& name) {
  return name == "code" || name == "output" || name == "message";
}

void Clause::add(const std::string& name, const std::vector<std::string>& choices) {
  const bool is_operand = name.size() == 1 && name[0] >= 'a' && name[0] <= 'z';
  if (!is_operand && name != "expected" && name != "got" && !is_text_trait(name) &&
      std::ranges::count(figures, name) == 0) {
    throw std::invalid_argument(fmt::format(
        "a wrong element has no \"{}\"; it has expected, got, operands such as x, code, output, message, {}", name,
        fmt::join(figures, ", ")));
  }
  if (choices.empty()) throw std::invalid_argument(name + " is an empty list");
  for (const std::string& choice : choices) {
    terms_[name].push_back(is_text_trait(name) ? choice : tidied(choice));
    if (!is_text_trait(name)) require_valid(name, terms_[name].back());
  }
}

bool Clause::covers(const protocol::Miss& miss) const {
  return std::ranges::all_of(terms_, [&](const auto& term) {
    return std::ranges::any_of(term.second, [&](const std::string& choice) { return holds(term.first, choice, miss); });
  });
}

std::string describe_traits(const protocol::Miss& miss) {
  std::vector<std::string> terms;
  for (const auto& [name, words] : miss.traits) {
    if (name != "code" && name != "message") terms.push_back(fmt::format("{} = \"{}\"", name, words));
  }
  return fmt::format("{}", fmt::join(terms, ", "));
}

}  // namespace gpuassay::diagnosis
