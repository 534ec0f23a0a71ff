#include "signatures.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "embedded.hpp"
#include "gpuassay/driver_call.hpp"
#include "identifier.hpp"

namespace gpuassay::cuda {
namespace {

constexpr std::size_t npos = std::string::npos;

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return text ? text.get() : symbol;
}

std::string squeeze(std::string_view text) {
  std::string result;
  for (const char character : text) {
    const bool blank = std::isspace(static_cast<unsigned char>(character)) != 0;
    if (!blank || (!result.empty() && result.back() != ' ')) result += blank ? ' ' : character;
  }
  return result.substr(0, result.find_last_not_of(' ') + 1);
}

// The items of the list whose opening bracket is at `open`.
std::vector<std::string> split_list(std::string_view text, std::size_t open) {
  std::vector<std::string> items;
  int depth = 0;
  for (std::size_t at = open, start = open + 1; at < text.size(); ++at) {
    if (text[at] == '(' || text[at] == '<') ++depth;
    if (text[at] == ')' || text[at] == '>') --depth;
    if (depth == 0 || (depth == 1 && text[at] == ',')) {
      if (std::string item = squeeze(text.substr(start, at - start)); !item.empty()) items.push_back(std::move(item));
      start = at + 1;
    }
    if (depth == 0) break;
  }
  return items;
}

std::vector<std::string> list_entries(const std::string& ptx) {
  constexpr std::string_view keyword = ".entry ";
  std::vector<std::string> symbols;
  for (std::size_t at = ptx.find(keyword); at != npos; at = ptx.find(keyword, at)) {
    at += keyword.size();
    symbols.push_back(ptx.substr(at, ptx.find_first_of("( \n", at) - at));
  }
  return symbols;
}

// Types are known from the compiler, but names only from the text, so they are a best effort.
std::vector<std::string> find_declarations(std::string source, const std::string& name, std::size_t count) {
  for (std::size_t at = source.find('/'); at != npos; at = source.find('/', at + 1)) {
    const bool line = source.compare(at, 2, "//") == 0;
    if (!line && source.compare(at, 2, "/*") != 0) continue;
    const std::size_t end = source.find(line ? "\n" : "*/", at + 2);
    source.replace(at, end == npos ? npos : end + (line ? 0 : 2) - at, " ");
  }
  for (std::size_t at = source.find(name); at != npos; at = source.find(name, at + 1)) {
    const std::size_t open = source.find_first_not_of(" \t\r\n", at + name.size());
    if (at == 0 || detail::is_word_character(source[at - 1]) || open == npos || source[open] != '(') continue;
    const std::size_t statement = source.find_last_of(";}", at) + 1;
    const std::string_view before = std::string_view(source).substr(statement, at - statement);
    if (before.find("__global__") == npos && before.find("GA_KERNEL") == npos) continue;
    if (auto declarations = split_list(source, open); declarations.size() == count) return declarations;
  }
  return {};
}

std::string last_word(const std::string& declaration) {
  const auto end = std::find_if(declaration.rbegin(), declaration.rend(), detail::is_word_character);
  return {std::find_if_not(end, declaration.rend(), detail::is_word_character).base(), end.base()};
}

// Reads "GaParameter<2, 4, float>".
Parameter read_parameter(const std::string& probed, const std::string& declaration) {
  constexpr std::array passings{Passing::value, Passing::global, Passing::global, Passing::local};
  constexpr std::array suffixes{"", " *", " const *", " in shared memory"};
  constexpr std::string_view texture = "GaTexture<";
  const std::vector<std::string> fields = split_list(probed, probed.find('<'));
  const std::size_t passing = std::stoul(fields.at(0));
  Parameter parameter{.passing = passings.at(passing),
                      .name = last_word(declaration),
                      .declaration = declaration.empty() ? fields.at(2) + suffixes.at(passing) : declaration,
                      .type = fields.at(2),
                      .size = std::stoul(fields.at(1)),
                      .read_only = passing == 2};
  // cudaTextureObject_t is only a typedef of an integer.
  const bool portable = parameter.type.starts_with(texture);
  const bool native = declaration.find("cudaTextureObject_t") != npos || declaration.find("CUtexObject") != npos;
  if (parameter.passing == Passing::value && (portable || native)) {
    parameter.passing = Passing::texture;
    parameter.texture_dimensions = portable ? parameter.type[texture.size()] - '0' : 0;
    parameter.read_only = true;
  }
  if (parameter.read_only && declaration.starts_with("GA_CONSTANT ")) parameter.passing = Passing::constant;
  return parameter;
}

}  // namespace

std::vector<Signature> read_signatures(const Nvrtc& nvrtc, const std::string& source,
                                       const std::vector<std::string>& options, const std::string& ptx) {
  std::vector<Signature> signatures;
  std::vector<std::string> probes;
  for (const std::string& symbol : list_entries(ptx)) {
    // A C++ name demangles to "name(types)", or for a template to "void name<types>(types)".
    const std::string full = demangle(symbol);
    const std::size_t start = full.starts_with("void ") ? 5 : 0;
    const std::size_t open = full.find('(');
    const std::string name = full.substr(start, open == npos ? npos : open - start);
    const std::string type = open == npos || start != 0 ? "decltype(" + name + ")" : "void" + full.substr(open);
    signatures.push_back({name, symbol});
    probes.push_back(fmt::format("ga_signature<GaProbe<{}>::type>", type));
  }
  if (signatures.empty()) return {};

  Compilation probed;
  try {
    probed = nvrtc.compile(fmt::format("{}\n{}", source, embedded("probe.cuh")), options, probes);
  } catch (const BuildError& error) {
    FailedCall::of(error).raise(
        BuildError(fmt::format("the program compiles, but its kernels' signatures cannot be read; keep extern \"C\" "
                               "kernels out of namespaces, and all kernels out of unnamed ones. {}",
                               error.what())));
  }
  for (std::size_t index = 0; index < signatures.size(); ++index) {
    const std::string text = demangle(probed.lowered_names[index]);
    const std::vector<std::string> types = split_list(text, text.find('<', text.find("GaList")));
    std::vector<std::string> declarations = find_declarations(source, last_word(signatures[index].name), types.size());
    declarations.resize(types.size());
    std::transform(types.begin(), types.end(), declarations.begin(), std::back_inserter(signatures[index].parameters),
                   read_parameter);
  }
  return signatures;
}

}  // namespace gpuassay::cuda
