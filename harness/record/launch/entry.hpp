#pragma once

// A place in a launch's file, read so that each complaint says where.

#include <toml++/toml.h>

#include <filesystem>
#include <span>

#include "launch/launch.hpp"

namespace gpuassay::launch {

/// It may hold nothing. Asking for what it is not throws a UsageError.
class Entry {
 public:
  Entry(const std::filesystem::path& file, const toml::table& document) : file_(&file), node_(&document) {}

  explicit operator bool() const { return node_ != nullptr; }
  bool is_table() const { return node_ != nullptr && node_->is_table(); }
  bool is_list() const { return node_ != nullptr && node_->is_array(); }
  bool is_text() const { return node_ != nullptr && node_->is_string(); }
  bool is_float() const { return node_ != nullptr && node_->is_floating_point(); }
  std::size_t line() const { return line_; }
  /// Of a list.
  std::size_t size() const { return node_->as_array()->size(); }
  /// Throws with the file, the line, the key, and then these words.
  [[noreturn]] void refuse(std::string_view reason) const;

  Entry operator[](std::string_view key) const;
  std::vector<std::string> keys() const;
  /// It must be a table that has no other keys.
  void allow(std::initializer_list<std::string_view> known) const;
  /// One value stands for a list of one, and nothing for an empty list.
  std::vector<Entry> items() const;

  std::string text() const;
  std::string text_or_none() const { return node_ != nullptr ? text() : ""; }
  /// The place of its text among these.
  std::size_t choice(std::span<const std::string_view> words) const;
  bool flag() const;
  std::size_t whole(std::size_t least, std::size_t most) const;
  /// A number that is not negative, or 0 for nothing.
  double amount() const;
  const Type& type() const;
  /// A number of that type. Text in hexadecimal gives its bits.
  Word word(const Type& type) const;
  /// Each number of a list.
  Bytes words(const Type& type) const;
  /// The file that it names, from the launch's folder.
  std::filesystem::path path() const { return folder() / text(); }
  std::filesystem::path folder() const { return file_->parent_path(); }

 private:
  const toml::node& required() const;
  Entry item(std::size_t index) const;

  const std::filesystem::path* file_;
  const toml::node* node_;
  std::string key_ = {};
  std::size_t line_ = 1;
};

/// The type of this name, if there is one.
const Type* type_named(std::string_view name);

}  // namespace gpuassay::launch
