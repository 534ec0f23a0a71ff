#include "launch/entry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace gpuassay::launch {
namespace {

constexpr std::size_t quoted_bytes = 60;

std::string in_quotes(std::string_view text) {
  return "\"" + support::shortened(text, quoted_bytes) + "\"";
}

// TOML has no integers above 2^63, and none of its floats are given by their bits.
std::optional<Word> word_in(std::string_view text, const Type& type) {
  const bool is_bits = text.starts_with("0x");
  if (is_bits) text.remove_prefix(2);
  Word word = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), word, is_bits ? 16 : 10);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return (is_bits ? word <= type.mask() : !type.is_float() && word <= type.highest()) ? std::optional(word)
                                                                                      : std::nullopt;
}

Real number_in(const toml::node& node) {
  return node.is_integer() ? Real(node.as_integer()->get()) : Real(node.as_floating_point()->get());
}

std::optional<Word> word_in(const toml::node& node, const Type& type) {
  if (node.is_string()) return word_in(std::string_view(node.as_string()->get()), type);
  return node.is_number() && type.holds(number_in(node)) ? std::optional(type.word(number_in(node))) : std::nullopt;
}

}  // namespace

const Type* type_named(std::string_view name) {
  const auto* const found = std::ranges::find(number_types, name, &Type::name);
  return found == number_types.end() ? nullptr : *found;
}

void Entry::refuse(std::string_view reason) const {
  throw support::UsageError(support::printable_name(
      fmt::format("{}:{}: {} {}", file_->string(), line_, key_.empty() ? "the launch" : key_, reason)));
}

const toml::node& Entry::required() const {
  if (node_ == nullptr) refuse("is missing");
  return *node_;
}

Entry Entry::operator[](std::string_view key) const {
  if (node_ != nullptr && !is_table()) refuse("must be a table");
  Entry inner = *this;
  inner.node_ = node_ != nullptr ? node_->as_table()->get(key) : nullptr;
  inner.key_ += (key_.empty() ? "" : ".") + support::shortened(key, quoted_bytes);
  if (inner) inner.line_ = inner.node_->source().begin.line;
  return inner;
}

std::vector<std::string> Entry::keys() const {
  if (node_ == nullptr) return {};
  if (!is_table()) refuse("must be a table");
  std::vector<std::string> found;
  for (const auto& [key, value] : *node_->as_table()) {
    found.emplace_back(key.str());
  }
  return found;
}

void Entry::allow(std::initializer_list<std::string_view> known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::count(known, key) == 0)
      (*this)[key].refuse(fmt::format("is none of the keys that belong here: {}", fmt::join(known, ", ")));
  }
}

std::vector<Entry> Entry::items() const {
  if (!is_list()) return node_ != nullptr ? std::vector{*this} : std::vector<Entry>();
  std::vector<Entry> all;
  all.reserve(size());
  while (all.size() < size()) {
    all.push_back(item(all.size()));
  }
  return all;
}

Entry Entry::item(std::size_t index) const {
  Entry inner = *this;
  inner.node_ = node_->as_array()->get(index);
  inner.key_ += fmt::format("[{}]", index);
  inner.line_ = inner.node_->source().begin.line;
  return inner;
}

std::string Entry::text() const {
  if (!required().is_string()) refuse("must be text in quotes");
  return node_->as_string()->get();
}

std::size_t Entry::choice(std::span<const std::string_view> words) const {
  const auto found = std::ranges::find(words, text());
  if (found == words.end())
    refuse(fmt::format("is {}, and must be one of {}", in_quotes(text()), fmt::join(words, ", ")));
  return found - words.begin();
}

bool Entry::flag() const {
  if (node_ != nullptr && !node_->is_boolean()) refuse("must be true or false, without quotes");
  return node_ != nullptr && node_->as_boolean()->get();
}

std::size_t Entry::whole(std::size_t least, std::size_t most) const {
  const std::int64_t number = required().value_exact<std::int64_t>().value_or(-1);
  if (std::cmp_less(number, least) || std::cmp_greater(number, most))
    refuse(fmt::format("must be a whole number from {} to {}", least, most));
  return number;
}

double Entry::amount() const {
  const double number = node_ == nullptr ? 0 : node_->is_number() ? node_->value_or(-1.0) : -1;
  if (!std::isfinite(number) || number < 0) refuse("must be a number that is not negative");
  return number;
}

const Type& Entry::type() const {
  std::array<std::string_view, number_types.size()> names;
  std::ranges::transform(number_types, names.begin(), &Type::name);
  return *number_types.at(choice(names));
}

Word Entry::word(const Type& type) const {
  if (const std::optional<Word> word = word_in(required(), type)) return *word;
  if (node_->is_number()) refuse(fmt::format("is {}, which {} cannot hold", number_in(*node_), type.name));
  refuse(fmt::format("must be a number without quotes, or the bits of a {} as in \"0x1f\"", type.name));
}

Bytes Entry::words(const Type& type) const {
  Bytes bytes;
  for (std::size_t index = 0; index < size(); ++index) {
    const std::optional<Word> known = word_in(*node_->as_array()->get(index), type);
    append_word(bytes, known ? *known : item(index).word(type), type.bits / 8);
  }
  return bytes;
}

}  // namespace gpuassay::launch
