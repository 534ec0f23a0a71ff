#include "launch/signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "support/text.hpp"

namespace gpuassay::launch {
namespace {

using Kind = Parameter::Kind;

const char* image_type(const Image& image) {
  if (image.is_array) return image.extent.size() == 2 ? "image1d_array_t" : "image2d_array_t";
  return std::array{"image1d_buffer_t", "image2d_t", "image3d_t"}.at(image.extent.size() - 1);
}

/// What an argument is, as the parameter that would take it.
Parameter describe(const Launch& launch, const Argument& argument) {
  if (const auto* value = std::get_if<Value>(&argument)) {
    const std::size_t count = 8 * value->bytes.size() / value->type->bits;
    return {Kind::value, value->bytes.size(),
            fmt::format("{} of {}", support::counted(count, "number"), value->type->name)};
  }
  if (std::holds_alternative<Local>(argument)) return {Kind::local, 0, "local memory"};
  if (std::holds_alternative<Sampler>(argument)) return {Kind::sampler, 0, "a sampler"};
  const Memory& memory = launch.memories[std::get<Reference>(argument).memory];
  if (!memory.image) return {Kind::buffer, sizeof(void*), "the buffer " + memory.name};
  return {Kind::image, sizeof(void*),
          fmt::format("the {} {}, which is {}", image_type(*memory.image), memory.name,
                      memory.image->is_written ? "written" : "read")};
}

// Bytes may stand for anything of their size, and an integer's sign changes no bit.
bool is_other_number(const Value& value, const std::string& type_name) {
  const std::optional<NumberType> wanted = NumberType::named(type_name);
  if (!wanted) return false;
  if (value.bytes.size() != wanted->bytes()) return true;
  return *value.type != uint8 &&
         (wanted->element->is_float() != value.type->is_float() || wanted->element->bits != value.type->bits);
}

bool is_null(const Argument& argument) {
  const auto* value = std::get_if<Value>(&argument);
  return value != nullptr && *value->type == uint64 && value->bytes == Bytes(sizeof(void*), '\0');
}

bool fits(const Launch& launch, const Argument& argument, const Parameter& wanted) {
  const Parameter given = describe(launch, argument);
  if (wanted.kind == Kind::unknown) return wanted.bytes == 0 || wanted.bytes == given.bytes;
  if (wanted.kind != given.kind) return wanted.kind == Kind::buffer && is_null(argument);
  if (given.kind == Kind::value) return !is_other_number(std::get<Value>(argument), wanted.type);
  const auto* reference = std::get_if<Reference>(&argument);
  const std::optional<Image> image = reference != nullptr ? launch.memories[reference->memory].image : std::nullopt;
  return !image || (wanted.type.ends_with(image_type(*image)) && wanted.is_read != image->is_written &&
                    wanted.is_written == image->is_written);
}

std::string describe(const Parameter& parameter) {
  if (parameter.type.empty()) return fmt::format("has {} bytes", parameter.bytes);
  const char* access = !parameter.is_read ? "write_only " : parameter.is_written ? "read_write " : "read_only ";
  return fmt::format("is {}{} {}", parameter.kind == Kind::image ? access : "", parameter.type, parameter.name);
}

}  // namespace

std::optional<NumberType> NumberType::named(const std::string& name) {
  const std::size_t end = name.find_last_not_of("0123456789") + 1;
  const auto* const found = std::ranges::find(number_types, name.substr(0, end), &Type::opencl);
  if (found == number_types.end()) return std::nullopt;
  return NumberType{*found, std::bit_ceil(support::whole_number(name.substr(end)).value_or(1))};
}

void require_fit(const Launch& launch, const std::vector<Parameter>& parameters) {
  std::vector<const Argument*> passed;
  for (const Argument& argument : launch.arguments) {
    const Kind kind = describe(launch, argument).kind;
    if (launch.program.api() != "cuda" || (kind != Kind::local && kind != Kind::sampler)) passed.push_back(&argument);
  }
  if (passed.size() != parameters.size()) {
    throw std::logic_error(fmt::format("the kernel {} has {}, and the launch gives it {}", launch.kernel,
                                       support::counted(parameters.size(), "parameter"), passed.size()));
  }
  for (std::size_t place = 0; place < passed.size(); ++place) {
    if (fits(launch, *passed[place], parameters[place])) continue;
    throw std::logic_error(fmt::format("parameter {} of the kernel {} {}, and the launch gives it {}", place + 1,
                                       launch.kernel, describe(parameters[place]),
                                       describe(launch, *passed[place]).type));
  }
}

}  // namespace gpuassay::launch
