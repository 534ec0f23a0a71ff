#include "record/json_value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "support/text.hpp"

namespace gpuassay::record {
namespace {

using nlohmann::json;

constexpr int deepest_nesting = 64;
constexpr std::size_t longest_name = 4096;
constexpr std::size_t longest_quotation = 40;

// The length of the NaN or Infinity that `text` starts with, or 0.
std::size_t non_finite_length(std::string_view text) {
  const std::size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  text.remove_prefix(sign);
  if (text.empty() || (std::isalpha(static_cast<unsigned char>(text[0])) == 0 && !text.starts_with("1.#"))) return 0;
  for (const std::string_view word :
       {"nan(ind)", "nan(snan)", "nan", "infinity", "inf", "1.#inf", "1.#ind", "1.#qnan"}) {
    const auto is_letter = [](char lower, unsigned char any) { return lower == std::tolower(any); };
    if (std::ranges::equal(word, text.substr(0, word.size()), is_letter)) return sign + word.size();
  }
  return 0;
}

// Copies the string that starts at `from`, and gives the place after it. Google Benchmark leaves most control
// characters unescaped.
std::size_t copy_string(std::string_view text, std::size_t from, std::string& strict) {
  strict += '"';
  for (std::size_t at = from + 1; at < text.size(); ++at) {
    const char letter = text[at];
    if (static_cast<unsigned char>(letter) < ' ' && letter != '\n') {
      strict += fmt::format("\\u{:04x}", static_cast<int>(letter));
      continue;
    }
    strict += letter;
    if (letter == '"') return at + 1;
    if (letter == '\\' && at + 1 < text.size()) strict += text[++at];
  }
  return text.size();
}

std::string to_strict_json(std::string_view text) {
  std::string strict;
  strict.reserve(text.size());
  int depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (letter == '"') {
      at = copy_string(text, at, strict);
    } else if (const std::size_t length = non_finite_length(text.substr(at)); length > 0) {
      strict += "null";
      at += length;
    } else {
      depth += letter == '{' || letter == '[' ? 1 : letter == '}' || letter == ']' ? -1 : 0;
      if (depth > deepest_nesting) throw BadInput(fmt::format("is nested more than {} deep", deepest_nesting));
      strict += text[at++];
    }
  }
  return support::valid_utf8(strict);
}

void require_json_start(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      (text.size() > 1 && (text[0] == '\0') != (text[1] == '\0'))) {
    throw BadInput("is UTF-16, as PowerShell's > writes; save it as UTF-8");
  }
  if (text.starts_with("SQLite format 3")) throw BadInput("is an SQLite database, not a report");
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) throw BadInput("is empty");
  if (text[start] == '{' || text[start] == '[') return;
  const std::string shown = support::clean_text(text.substr(start, 2 * longest_quotation));
  throw BadInput(fmt::format("is not JSON: it starts with \"{}\"", support::first_line(shown, longest_quotation)));
}

}  // namespace

JsonValue::JsonValue(std::shared_ptr<const json> document, const json* value, std::string path)
    : document_(std::move(document)),
      value_(value != nullptr && value->is_null() ? nullptr : value),
      path_(std::move(path)) {}

JsonValue JsonValue::parse(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  require_json_start(text);
  text = to_strict_json(text);
  // A crash can leave a file's last blocks as zeros, and DOS tools end a file with Ctrl-Z.
  text.erase(text.find_last_not_of(std::string_view(" \t\r\n\x1a\0", 6)) + 1);
  try {
    const auto document = std::make_shared<const json>(json::parse(text));
    return {document, document.get(), ""};
  } catch (const json::exception& error) {
    const auto* syntax = dynamic_cast<const json::parse_error*>(&error);
    if (syntax != nullptr && syntax->byte > text.size()) {
      throw BadInput(fmt::format("is cut off: its JSON stops unfinished at line {}",
                                 std::count(text.begin(), text.end(), '\n') + 1));
    }
    const std::string_view cause = error.what();
    throw BadInput("is not valid JSON: " + support::first_line(cause.substr(cause.find("] ") + 2), 200));
  }
}

bool JsonValue::is_object() const {
  return value_ != nullptr && value_->is_object();
}

bool JsonValue::is_list() const {
  return value_ != nullptr && value_->is_array();
}

JsonValue JsonValue::operator[](const std::string& key) const {
  const json* member = nullptr;
  if (value_ != nullptr) {
    if (!is_object()) refuse("an object");
    const auto found = value_->find(key);
    if (found != value_->end()) member = &*found;
  }
  return {document_, member, path_.empty() ? key : path_ + "." + key};
}

const JsonValue& JsonValue::required() const {
  if (value_ == nullptr) throw BadInput("lacks " + path_);
  return *this;
}

std::vector<std::string> JsonValue::keys() const {
  std::vector<std::string> names;
  if (value_ == nullptr) return names;
  if (!is_object()) refuse("an object");
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    names.push_back(member.key());
  }
  return names;
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> values;
  if (value_ == nullptr) return values;
  if (!is_list()) refuse("a list");
  for (const json& item : *value_) {
    values.push_back({document_, &item, fmt::format("{}[{}]", path_, values.size())});
  }
  return values;
}

std::string JsonValue::text() const {
  if (value_ == nullptr) return "";
  if (!value_->is_string()) refuse("text");
  return support::clean_text(value_->get_ref<const std::string&>());
}

std::string JsonValue::name() const {
  std::string name = support::printable_name(required().text());
  if (name.empty() || name.size() > longest_name) refuse(fmt::format("a name of 1 to {} bytes", longest_name));
  return name;
}

std::string JsonValue::spelled() const {
  if (value_ == nullptr || value_->is_structured()) return "";
  return value_->is_string() ? support::printable_name(text()) : value_->dump();
}

bool JsonValue::flag(bool otherwise) const {
  if (value_ == nullptr) return otherwise;
  if (!value_->is_boolean()) refuse("true or false");
  return value_->get<bool>();
}

double JsonValue::number() const {
  return value_ != nullptr && value_->is_number() ? value_->get<double>() : 0;
}

double JsonValue::amount() const {
  if (value_ == nullptr) return 0;
  if (value_->is_string()) {
    const auto& word = value_->get_ref<const std::string&>();
    if (!word.empty() && non_finite_length(word) == word.size()) return 0;
  }
  if (!value_->is_number() || value_->get<double>() < 0) refuse("a number that is not negative");
  return value_->get<double>();
}

std::uint64_t JsonValue::bytes() const {
  const double count = amount();
  if (count >= 0x1p63) refuse("a number of bytes");
  return static_cast<std::uint64_t>(count);
}

std::vector<double> JsonValue::positive_amounts() const {
  std::vector<double> numbers;
  if (value_ == nullptr) return numbers;
  if (!is_list()) refuse("a list");
  for (const json& item : *value_) {
    const bool is_plain = item.is_number() && item.get<double>() >= 0;
    const double number = is_plain ? item.get<double>() : JsonValue(document_, &item, path_).amount();
    if (number > 0) numbers.push_back(number);
  }
  return numbers;
}

void JsonValue::refuse(const std::string& expected) const {
  const std::string found = value_ == nullptr ? "nothing" : support::first_line(value_->dump(), longest_quotation);
  throw BadInput(fmt::format("has {} at {}, where {} belongs", found, path_, expected));
}

}  // namespace gpuassay::record
