#include "builtin_kernel.hpp"

#include <fmt/core.h>

#include "array_access.hpp"
#include "context_state.hpp"
#include "declarations.hpp"
#include "embedded.hpp"

namespace gpuassay::detail {

SourceBuilder::SourceBuilder() {
  append_file("elements.cl");
}

void SourceBuilder::define(std::string_view name, std::string_view value) {
  text_ += fmt::format("#define {} {}\n", name, value);
}

void SourceBuilder::define_type(std::string_view name, const Dtype& dtype) {
  const Dtype word = dtype.kind() == Dtype::Kind::structure ? word_of(dtype) : dtype;
  append_declarations(text_, dtype.declaration());
  text_ += fmt::format("typedef {0} {1};\nGA_DEFINE_ACCESS({1}, {2})\n", dtype.device_name(), name, word.device_name());
}

void SourceBuilder::set_text(const std::string& word, std::string_view role, std::string_view text) {
  user_texts_["GA_TEXT_" + word] = fmt::format("\n#line 1 \"{}\"\n{}\n", role, text);
}

void SourceBuilder::append_file(std::string_view name) {
  text_ += fmt::format("#line 1 \"{}\"\n", name);
  std::string_view rest = embedded(name);
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    for (const auto& [word, user_text] : user_texts_) {
      const std::size_t at = line.find(word);
      if (at == std::string_view::npos) continue;
      text_ += fmt::format("{}{}#line {} \"{}\"\n", line.substr(0, at), user_text, number, name);
      line.remove_prefix(at + word.size());
    }
    text_ += line;
  }
}

backend::Kernel& BuiltinKernels::get(ContextState& context, const std::string& key, const std::string& name,
                                     const std::function<std::string()>& write_source) {
  context.session->require_usable();
  const std::scoped_lock lock(mutex_);
  auto entry = programs_.find(key);
  if (entry == programs_.end()) {
    auto program = build_program(context, {.text = write_source(), .is_builtin = true});
    entry = programs_.emplace(key, Entry{std::move(program), {}}).first;
  }
  auto& kernel = entry->second.kernels[name];
  if (!kernel) kernel = entry->second.program->module->kernel({.name = name, .symbol = name});
  return *kernel;
}

BuiltinLaunch::BuiltinLaunch(const Queue& queue) : queue_(queue) {
  arguments_.reserve(16);
  values_.reserve(128);
}

BuiltinLaunch& BuiltinLaunch::bytes(std::span<const std::byte> value) {
  // The storage may still move, so the region says where the value is until the launch.
  arguments_.push_back({.region = {nullptr, values_.size(), value.size()}});
  values_.insert(values_.end(), value.begin(), value.end());
  return *this;
}

BuiltinLaunch& BuiltinLaunch::allocation(Block& block) {
  arguments_.push_back({.passing = Passing::global, .region = {block.use_on(queue_.stream()), 0, block.size()}});
  return *this;
}

BuiltinLaunch& BuiltinLaunch::array(const Array& array) {
  return allocation(array.buffer().block()).value(static_cast<std::int64_t>(start_of(array)));
}

void BuiltinLaunch::run(backend::Kernel& kernel, std::size_t groups, std::size_t group_size) {
  for (backend::Argument& argument : arguments_) {
    if (argument.passing != Passing::value) continue;
    argument.value = std::span(values_).subspan(argument.region.offset, argument.region.size);
  }
  queue_.stream()->launch(kernel, {.global = {groups * group_size, 1, 1}, .local = {group_size, 1, 1}}, arguments_);
}

}  // namespace gpuassay::detail
