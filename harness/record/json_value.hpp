#pragma once

// JSON as programs really write it, read so that each complaint says where.

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace gpuassay::record {

/// What is wrong with a file, as the rest of a sentence that starts with its name.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A place in a document, which may hold nothing. Null counts as nothing. Asking for the wrong type is BadInput.
class JsonValue {
 public:
  /// Also takes a BOM, bytes that are not UTF-8, and NaN and Infinity in any spelling, which become null.
  static JsonValue parse(std::string text);

  explicit operator bool() const { return value_ != nullptr; }
  bool is_object() const;
  bool is_list() const;

  JsonValue operator[](const std::string& key) const;
  /// This value, if there is one.
  const JsonValue& required() const;
  std::vector<std::string> keys() const;
  std::vector<JsonValue> items() const;

  /// Text that is safe to print.
  std::string text() const;
  /// As `text`, but on one line and not empty.
  std::string name() const;
  /// Any text, number or truth value, on one line. Empty for anything else.
  std::string spelled() const;
  bool flag(bool otherwise) const;
  /// Any number, or 0 for anything else.
  double number() const;
  /// A number that is not negative, or 0 for nothing.
  double amount() const;
  std::uint64_t bytes() const;
  /// The numbers of a list that are above 0.
  std::vector<double> positive_amounts() const;

  [[noreturn]] void refuse(const std::string& expected) const;

 private:
  JsonValue(std::shared_ptr<const nlohmann::json> document, const nlohmann::json* value, std::string path);

  std::shared_ptr<const nlohmann::json> document_;
  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace gpuassay::record
