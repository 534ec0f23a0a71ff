#include "replay/aliasing.hpp"

#include <fmt/core.h>

namespace gpuassay::replay {
namespace {

constexpr const char* evidence =
    "optimising changes its result, and the optimiser may assume that this does not happen";

// The element's type in a cast such as `(global float4*)name`.
const launch::Type* find_cast(const std::vector<Token>& tokens, std::size_t name) {
  std::size_t place = name;
  while (place > 0 && (tokens[place - 1].spelling == "(" || tokens[place - 1].spelling == "&")) {
    --place;
  }
  if (place < 3 || tokens[place - 1].spelling != ")" || tokens[place - 2].spelling != "*") return nullptr;
  const auto type = launch::NumberType::named(std::string(tokens[place - 3].spelling));
  return type ? type->element : nullptr;
}

std::optional<Fault> find_pun(const std::vector<Token>& tokens, const launch::Memory& memory) {
  const launch::Type* other = nullptr;
  bool is_indexed = false;
  for (std::size_t place = 0; place + 1 < tokens.size(); ++place) {
    if (tokens[place].spelling != memory.name) continue;
    const launch::Type* cast = find_cast(tokens, place);
    is_indexed |= cast == nullptr && tokens[place + 1].spelling == "[";
    // Bytes may stand for anything, and a sign makes no other type.
    const bool is_other = cast != nullptr && cast->bits > 8 && memory.type->bits > 8 &&
                          (cast->bits != memory.type->bits || cast->is_float() != memory.type->is_float());
    if (is_other) other = cast;
  }
  if (other == nullptr || !is_indexed) return std::nullopt;
  return Fault{fmt::format("accesses `{}` both as {} and as {}", memory.name, memory.type->opencl, other->opencl),
               {evidence},
               "use as_TYPE or a union"};
}

}  // namespace

std::optional<Fault> find_aliasing(const Subject& subject) {
  launch::Launch launch{.arguments = subject.launch.arguments};
  const std::string source = cut_to(subject.launch.program.text, subject.launch.kernel);
  const std::vector<Token> tokens = tokens_of(source);
  const bool restricts = subject.freedoms.has("restrict") || subject.freedoms.has_start("__restrict");
  for (std::size_t place = 0; place < subject.launch.memories.size(); ++place) {
    const launch::Memory& memory = subject.launch.memories[place];
    if (memory.result.empty() || memory.result == memory.data) continue;
    if (restricts && std::ranges::count(launch.references(), place, &launch::Reference::memory) > 1)
      return Fault{
          fmt::format("is given the memory of `{}` twice, writes it, and has `restrict` parameters", memory.name),
          {evidence},
          "take `restrict` away, or give it separate buffers"};
    if (auto fault = find_pun(tokens, memory)) return fault;
  }
  return std::nullopt;
}

}  // namespace gpuassay::replay
