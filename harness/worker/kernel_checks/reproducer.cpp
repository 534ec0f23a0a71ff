#include "kernel_checks/reproducer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "kernel_checks/executor.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

using Pieces = std::vector<std::string>;

// With the longer template and the remarks, these come to under 150.
constexpr std::size_t source_lines = 44;
constexpr std::size_t data_lines = 6;
constexpr std::size_t most_expected = 12;

// A C string. Octal escapes keep a driver's text from ending it, or from making a trigraph.
std::string quoted(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= ' ' && byte <= '~' && (byte != '?' || !literal.ends_with('?'));
    if (byte == '"' || byte == '\\') literal += '\\';
    literal += byte == '\n' ? "\\n"
               : is_plain   ? std::string(1, static_cast<char>(byte))
                            : fmt::format("\\{:03o}", byte);
  }
  return literal + "\"";
}

// On as many lines as it takes to have `usual` pieces on each, but on no more than `most_lines`.
std::string lay_out(const Pieces& pieces, std::size_t usual, std::size_t most_lines) {
  const std::size_t per_line = std::max(usual, (pieces.size() + most_lines - 1) / most_lines);
  std::string text;
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    text += (index % per_line == 0 ? "\n    " : " ") + pieces[index];
  }
  return text;
}

std::string write_lines(const std::string& source) {
  Pieces pieces;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    pieces.push_back(quoted(line + "\n"));
  }
  return lay_out(pieces, 1, source_lines);
}

std::string write_input(const Workload& workload) {
  Pieces pieces;
  for (const Word word : workload.in) {
    pieces.push_back(fmt::format("{:#x},", word));
  }
  return lay_out(pieces, 8, data_lines);
}

std::string write_expected(const Workload& workload) {
  Pieces pieces;
  const auto add = [&](const Expected& expected) {
    std::string ranges;
    for (const auto& [low, high] : expected.ranges) {
      ranges += fmt::format("{}{{{:#x}, {:#x}}}", ranges.empty() ? "" : ", ", low, high);
    }
    pieces.push_back(fmt::format("{{{}, {}, {}, {}, {{{}}}}},", expected.index, expected.words, expected.type->bits,
                                 expected.ranges.size(), ranges));
  };
  for (const Expected& expected : workload.expected) {
    if (expected.is_promised && pieces.size() < most_expected) add(expected);
  }
  if (pieces.empty()) add(exactly(uint64, poison, workload.out_words));
  return lay_out(pieces, 1, data_lines);
}

std::string format_of(const Image& image, const Target& target) {
  const Type& type = *image.channel;
  if (type.is_float() && target.is_cuda()) return type.bits == 16 ? "CU_AD_FORMAT_HALF" : "CU_AD_FORMAT_FLOAT";
  if (type.is_float()) return type.bits == 16 ? "CL_HALF_FLOAT" : "CL_FLOAT";
  if (image.is_normalized) return fmt::format("CL_{}NORM_INT{}", type.is_signed ? 'S' : 'U', type.bits);
  return fmt::format("{}_{}SIGNED_INT{}", target.is_cuda() ? "CU_AD_FORMAT" : "CL", type.is_signed ? "" : "UN",
                     type.bits);
}

std::string write_options(const std::string& options, const Target& target) {
  if (!target.is_cuda()) return quoted(options);
  std::string list;
  for (const std::string& word : raw::split_options(options)) {
    list += ", " + quoted(word);
  }
  return list;
}

// A line that starts with "[tag]" is kept only if the tag is used. Each "@name@" is replaced, in one pass.
std::string fill(const std::string& pattern, const std::map<std::string, bool>& tags,
                 const std::map<std::string, std::string>& values) {
  std::string text;
  std::istringstream lines(pattern);
  for (std::string line; std::getline(lines, line); text += "\n") {
    while (line.starts_with('[') && !tags.at(line.substr(1, line.find(']') - 1))) {
      std::getline(lines, line);
    }
    std::istringstream parts(line.starts_with('[') ? line.substr(line.find(']') + 1) : line);
    bool is_name = false;
    for (std::string part; std::getline(parts, part, '@'); is_name = !is_name) {
      text += is_name ? values.at(part) : part;
    }
  }
  return text;
}

}  // namespace

std::string write_reproducer(const Target& target, const Source& source, const Check& check, const Workload& workload,
                             const std::vector<std::string>& remarks) {
  std::string header;
  for (const std::string& remark : remarks) {
    // Nothing in a comment of this kind counts, unless a backslash is last on its line.
    header += "// " + support::first_line(support::clean_text(remark), KiB) + (remark.ends_with('.') ? "\n" : ".\n");
  }
  const auto padded = [](Shape shape) {
    shape.resize(3, 1);
    return fmt::format("{}", fmt::join(shape, ", "));
  };
  const Source::Entry& entry = source.entries.front();
  const Image image = check.image.value_or(Image{&uint8, false, {1, 1, 1}});
  const std::string pattern = support::replaced(embedded("reproducer.c.in"), "@launch@\n",
                                                embedded(target.is_cuda() ? "launch_cuda.c.in" : "launch_opencl.c.in"));
  const Shape local = raw::choose_group(target.device, SIZE_MAX, workload.global, workload.local);
  return header + fill(pattern,
                       {{"cuda", target.is_cuda()},
                        {"opencl", !target.is_cuda()},
                        {"listed", workload.recipe.empty()},
                        {"recipe", !workload.recipe.empty()},
                        {"image", check.image.has_value()},
                        {"choice", entry.choice.has_value()},
                        {"printf", workload.printed.has_value()}},
                       {{"source", write_lines(source.text)},
                        {"in", write_input(workload)},
                        {"in_words", std::to_string(workload.in.size())},
                        {"recipe", workload.recipe},
                        {"expected", write_expected(workload)},
                        {"out_words", std::to_string(workload.out_words + guard_words)},
                        {"device", quoted(target.device.name)},
                        {"options", write_options(source.options, target)},
                        {"kernel", quoted(entry.kernel)},
                        {"choice", std::to_string(entry.choice.value_or(0))},
                        {"choice_place", check.image ? "3" : "2"},
                        {"dimensions", std::to_string(workload.global.size())},
                        {"global", padded(workload.global)},
                        {"local", padded(local)},
                        {"extent", padded(image.extent)},
                        {"format", format_of(image, target)},
                        {"channel_bytes", std::to_string(image.channel->bits / 8)},
                        {"values", std::to_string(image.values())},
                        {"printed", quoted(workload.printed.value_or(""))}});
}

}  // namespace gpuassay::kernel_checks
