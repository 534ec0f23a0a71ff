#pragma once

// The runtime's own kernels: their source is put together from templates, built once, and launched unchecked.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "program_state.hpp"

namespace gpuassay::detail {

/// Source text, built up from definitions and embedded files.
class SourceBuilder {
 public:
  SourceBuilder();

  void define(std::string_view name, std::string_view value);
  void define(std::string_view name, std::size_t value) { define(name, std::to_string(value)); }
  /// Declares `dtype`, gives it a second name, and defines ga_read_<name> and ga_write_<name>.
  void define_type(std::string_view name, const Dtype& dtype);
  /// Has the user's text stand for GA_TEXT_<word> in later files, under the name `role` in compiler messages.
  void set_text(const std::string& word, std::string_view role, std::string_view text);
  void append_file(std::string_view name);

  const std::string& text() const noexcept { return text_; }

 private:
  std::string text_;
  std::map<std::string, std::string> user_texts_;
};

/// The built-in programs that a context has used.
class BuiltinKernels {
 public:
  /// A kernel of the program that `key` stands for. `write_source` is called only the first time.
  backend::Kernel& get(ContextState& context, const std::string& key, const std::string& name,
                       const std::function<std::string()>& write_source);

 private:
  struct Entry {
    std::shared_ptr<const ProgramState> program;
    std::map<std::string, std::unique_ptr<backend::Kernel>> kernels;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> programs_;
};

/// The arguments of one launch of a built-in kernel.
class BuiltinLaunch {
 public:
  explicit BuiltinLaunch(const Queue& queue);

  template <class T>
  BuiltinLaunch& value(const T& number) {
    return bytes(std::as_bytes(std::span(&number, 1)));
  }
  BuiltinLaunch& bytes(std::span<const std::byte> value);
  /// A pointer to the start of the allocation.
  BuiltinLaunch& allocation(Block& block);
  /// That pointer, then the byte offset of the array's first element.
  BuiltinLaunch& array(const Array& array);

  void run(backend::Kernel& kernel, std::size_t groups, std::size_t group_size);

 private:
  const Queue& queue_;
  std::vector<backend::Argument> arguments_;
  std::vector<std::byte> values_;
};

}  // namespace gpuassay::detail
