#include <fmt/format.h>
#include <toml++/toml.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "launch/file.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/toml_text.hpp"

namespace gpuassay::launch {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_listed = 64;
constexpr std::size_t longest_source = 64 * KiB;

std::string in_quotes(const std::string& text, toml::format_flags flags = {}) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value(support::valid_utf8(text)), flags);
  return stream.str();
}

// The bits, where a number would not give them back.
std::string number_text(const Type& type, Word word) {
  const Real value = type.value(word);
  if (std::isnan(value) || (!type.is_float() && value > INT64_MAX)) return fmt::format("\"{:#x}\"", word);
  if (!type.is_float()) return type.text(word);
  const std::string text = fmt::format("{}", static_cast<double>(value));
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

std::string list_text(const Type& type, const Bytes& bytes) {
  const std::size_t step = type.bits / 8;
  std::vector<std::string> numbers;
  for (std::size_t place = 0; place < bytes.size(); place += step) {
    numbers.push_back(number_text(type, word_at(bytes, place, step)));
  }
  return fmt::format("[{}]", fmt::join(numbers, ", "));
}

std::string reference_text(const Reference& reference, const Launch& launch) {
  const auto& [place, offset, bytes] = reference;
  const Memory& memory = launch.memories.at(place);
  return fmt::format("{} = {}{}{}", memory.image ? "image" : "buffer", in_quotes(memory.name),
                     offset > 0 ? fmt::format(", offset = {}", offset) : "",
                     bytes > 0 ? fmt::format(", bytes = {}", bytes) : "");
}

std::string pointers_text(const Pointers& pointers, const Launch& launch) {
  std::vector<std::string> parts;
  for (const auto& [place, reference] : pointers) {
    parts.push_back(fmt::format("{{ at = {}, {} }}", place, reference_text(reference, launch)));
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string argument_text(const Argument& argument, const Launch& launch) {
  if (const auto* value = std::get_if<Value>(&argument)) {
    return fmt::format("{} = {}", value->type->name, list_text(*value->type, value->bytes)) +
           (value->pointers.empty() ? "" : ", pointers = " + pointers_text(value->pointers, launch));
  }
  if (const auto* local = std::get_if<Local>(&argument)) return fmt::format("local = {}", local->bytes);
  if (const auto* sampler = std::get_if<Sampler>(&argument)) {
    return fmt::format(R"(sampler = {{ address = "{}", filter = "{}", normalized = {} }})",
                       address_names.at(static_cast<std::size_t>(sampler->address)),
                       sampler->is_linear ? "linear" : "nearest", sampler->is_normalized);
  }
  return reference_text(std::get<Reference>(argument), launch);
}

std::string allowed_text(const Memory& memory) {
  std::string text;
  for (const Expected& expected : memory.allowed) {
    if (!expected.is_promised) continue;
    std::string ranges;
    for (const auto& [low, high] : expected.ranges) {
      ranges += fmt::format(R"({}["{:#x}", "{:#x}"])", ranges.empty() ? "" : ", ", low, high);
    }
    text += fmt::format("  {{ at = {}, type = \"{}\", {}bits = [{}] }},\n", expected.index, expected.type->name,
                        expected.words > 1 ? fmt::format("sum = {}, ", expected.words) : "", ranges);
  }
  return text.empty() ? "" : "allow = [\n" + text + "]\n";
}

class Writer {
 public:
  explicit Writer(fs::path folder) : folder_(std::move(folder)) {}

  std::string write(const Launch& launch) && {
    const Program& program = launch.program;
    add("format", std::to_string(file_format));
    add("language", fmt::format("\"{}\"", language_names.at(static_cast<std::size_t>(program.language))));
    for (const auto& [key, text] :
         {std::pair("kernel", launch.kernel), {"options", program.options}, {"rule", launch.rule}}) {
      if (!text.empty()) add(key, in_quotes(text));
    }
    add("source", source_text(program));
    for (const auto& [key, extent] : {std::pair("global", launch.global),
                                      {"local", launch.local},
                                      {"offset", launch.offset},
                                      {"cluster", launch.cluster}}) {
      const bool is_any = std::string_view(key) == "local" && extent == any_group;
      if (!extent.empty()) add(key, is_any ? "\"any\"" : fmt::format("[{}]", fmt::join(extent, ", ")));
    }
    if (launch.is_cooperative) add("cooperative", "true");
    add_list("needs", launch.features, [](const std::string& feature) { return in_quotes(feature); });
    add_list("arguments", launch.arguments,
             [&](const Argument& one) { return "{ " + argument_text(one, launch) + " }"; });
    if (launch.printed) add(launch.is_print_free ? "prints_like" : "prints", in_quotes(*launch.printed));
    const std::size_t end_of_keys = text_.size();
    std::ranges::for_each(launch.memories, [&](const Memory& memory) { add_memory(memory, launch); });
    if (!expects_ && !launch.printed) text_.insert(end_of_keys, "unchecked = true\n");
    return std::move(text_);
  }

 private:
  void add(std::string_view key, const std::string& value) { text_ += fmt::format("{} = {}\n", key, value); }

  void add_list(std::string_view key, const auto& items, const auto& spell) {
    std::string lines;
    for (const auto& item : items) {
      lines += "  " + spell(item) + ",\n";
    }
    if (!lines.empty()) add(key, "[\n" + lines + "]");
  }

  std::string beside(const Bytes& contents) const {
    const std::string name = side_file_name(contents);
    if (!fs::exists(folder_ / name)) support::write_file(folder_ / name, contents);
    return fmt::format("{{ file = \"{}\" }}", name);
  }

  std::string source_text(const Program& program) const {
    const Bytes& text = program.text;
    bool fits = program.is_text() && text.size() <= longest_source && text.find("'''") == std::string::npos &&
                text == support::clean_text(text);
    std::istringstream lines(fits ? text : "");
    for (std::string line; std::getline(lines, line);) {
      fits &= support::has_few_dots(line);
    }
    return fits ? "'''\n" + text + "'''" : beside(text);
  }

  void add_memory(const Memory& memory, const Launch& launch) {
    text_ += fmt::format("\n[{}.{}]\n", memory.image ? "images" : "buffers", in_quotes(memory.name));
    add("type", fmt::format("\"{}\"", memory.type->name));
    if (const std::optional<Image>& image = memory.image) {
      text_ += fmt::format("extent = [{}]\nchannels = {}\nnormalized = {}\naccess = \"{}\"\n",
                           fmt::join(image->extent, ", "), image->channels, image->is_normalized,
                           image->is_written ? "write" : "read");
      if (image->is_array) add("array", "true");
    } else {
      add("count", std::to_string(memory.count));
    }
    for (const auto& [key, bytes] : {std::pair("data", &memory.data), {"expect", &memory.result}}) {
      if (!bytes->empty()) add(key, memory.count <= most_listed ? list_text(*memory.type, *bytes) : beside(*bytes));
    }
    if (memory.is_global) add("global", "true");
    if (!memory.pointers.empty()) add("pointers", pointers_text(memory.pointers, launch));
    const auto& [ulps, absolute, relative] = memory.tolerance;
    for (const auto& [key, amount] : {std::pair("ulps", ulps), {"absolute", absolute}, {"relative", relative}}) {
      if (amount > 0) add(key, fmt::format("{:e}", amount));
    }
    const std::string allowed = allowed_text(memory);
    const bool expects = !memory.result.empty() || !allowed.empty();
    text_ += expects || !memory.data.empty() ? allowed : "scratch = true\n";
    expects_ |= expects;
  }

  fs::path folder_;
  std::string text_;
  bool expects_ = false;
};

}  // namespace

std::string side_file_name(std::string_view contents) {
  const XXH128_hash_t hash = XXH3_128bits(contents.data(), contents.size());
  return fmt::format("{:016x}{:016x}.bin", hash.high64, hash.low64);
}

void write_launch(const fs::path& file, const Launch& launch) {
  support::write_file(file, Writer(file.parent_path()).write(launch));
}

}  // namespace gpuassay::launch
