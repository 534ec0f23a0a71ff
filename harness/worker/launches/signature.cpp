#include "launches/signature.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"

namespace gpuassay::launches {
namespace {

using Kind = raw::Parameter::Kind;

/// What an argument is, as the parameter that would take it.
raw::Parameter describe(const launch::Launch& launch, const launch::Argument& argument) {
  if (const auto* value = std::get_if<launch::Value>(&argument)) {
    const std::size_t count = 8 * value->bytes.size() / value->type->bits;
    return {Kind::value, value->bytes.size(),
            fmt::format("{} of {}", support::counted(count, "number"), value->type->name)};
  }
  if (std::holds_alternative<launch::Local>(argument)) return {Kind::local, 0, "local memory"};
  if (std::holds_alternative<launch::Sampler>(argument)) return {Kind::sampler, 0, "a sampler"};
  const launch::Memory& memory = launch.memories[std::get<launch::Reference>(argument).memory];
  return {memory.image ? Kind::image : Kind::buffer, sizeof(void*),
          fmt::format("the {} {}", memory.image ? "image" : "buffer", memory.name)};
}

// Bytes may stand for anything, and an integer's sign changes no bit.
bool is_other_number(const launch::Argument& argument, const std::string& type_name) {
  const auto* value = std::get_if<launch::Value>(&argument);
  const std::string scalar = type_name.substr(0, type_name.find_last_not_of("0123456789") + 1);
  const auto* const wanted = std::ranges::find(launch::number_types, scalar, &launch::Type::opencl);
  return value != nullptr && *value->type != launch::uint8 && wanted != launch::number_types.end() &&
         ((*wanted)->is_float() != value->type->is_float() || (*wanted)->bits != value->type->bits);
}

}  // namespace

void require_fit(const launch::Launch& launch, const std::vector<raw::Parameter>& parameters) {
  std::vector<const launch::Argument*> passed;
  for (const launch::Argument& argument : launch.arguments) {
    const Kind kind = describe(launch, argument).kind;
    if (launch.program.api() != "cuda" || (kind != Kind::local && kind != Kind::sampler)) passed.push_back(&argument);
  }
  if (passed.size() != parameters.size()) {
    throw std::logic_error(fmt::format("the kernel {} has {}, and the launch gives it {}", launch.kernel,
                                       support::counted(parameters.size(), "parameter"), passed.size()));
  }
  for (std::size_t place = 0; place < passed.size(); ++place) {
    const raw::Parameter& wanted = parameters[place];
    const raw::Parameter given = describe(launch, *passed[place]);
    const bool fits = (wanted.kind == Kind::unknown || wanted.kind == given.kind) &&
                      (wanted.bytes == 0 || wanted.bytes == given.bytes) &&
                      !is_other_number(*passed[place], wanted.type);
    if (fits) continue;
    throw std::logic_error(fmt::format(
        "parameter {} of the kernel {} {}, and the launch gives it {}", place + 1, launch.kernel,
        wanted.type.empty() ? fmt::format("has {} bytes", wanted.bytes) : "is " + wanted.type + " " + wanted.name,
        given.type));
  }
}

}  // namespace gpuassay::launches
