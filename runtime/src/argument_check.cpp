#include "argument_check.hpp"

#include <fmt/core.h>

#include "context_state.hpp"
#include "gpuassay/error.hpp"
#include "strides.hpp"
#include "texture_state.hpp"

namespace gpuassay::detail {
namespace {

using Kind = Dtype::Kind;

struct Describe {
  std::string operator()(const Scalar& scalar) const { return "the number " + scalar.describe(); }
  std::string operator()(const Lanes& lanes) const {
    return fmt::format("a vector of {} numbers", lanes.values.size());
  }
  std::string operator()(const StructValue& value) const {
    return fmt::format("a struct of {} bytes", value.bytes.size());
  }
  std::string operator()(const Buffer& buffer) const { return fmt::format("a buffer of {} bytes", buffer.nbytes()); }
  std::string operator()(const Array& array) const { return "a device " + array.describe(); }
  std::string operator()(const Texture& texture) const { return fmt::format("a {}D texture", texture.dimensions()); }
  std::string operator()(const LocalMemory& local) const {
    return fmt::format("{} bytes of local memory", local.bytes);
  }
  std::string operator()(const HostView& host) const {
    return fmt::format("a host array of {} {}", host.layout.size(), host.layout.dtype().name());
  }
};

bool can_point_to(const Parameter& parameter, const Dtype& element) {
  if (const auto number = parse_number_type(parameter.type)) {
    return number->lane == element || number->lane.device_name() == element.device_name();
  }
  return element.kind() != Kind::structure || parameter.size == 0 || parameter.size == element.size();
}

/// Binds one argument to one parameter.
class Binder {
 public:
  Binder(const Queue& queue, const Signature& signature, std::size_t position, const Argument& argument)
      : queue_(queue),
        signature_(signature),
        position_(position),
        parameter_(signature.parameters[position]),
        argument_(argument) {}

  BoundArgument bind() const {
    if (parameter_.passing == Passing::value) return {.value = value()};
    if (parameter_.passing == Passing::texture) return {.texture = texture()};
    if (parameter_.passing == Passing::local) return {.local_bytes = local_bytes()};
    return {.memory = memory()};
  }

 private:
  [[noreturn]] void refuse(std::string_view remedy) const {
    throw ArgumentError(fmt::format("kernel \"{}\", argument {} ({}): got {}; {}", signature_.name, position_ + 1,
                                    parameter_.declaration, std::visit(Describe(), argument_), remedy));
  }

  void require_context(const Queue& owner) const {
    if (&owner.state() != &queue_.state()) refuse("it belongs to another context, so copy it through the host");
  }

  std::vector<std::byte> value() const {
    const auto number = parse_number_type(parameter_.type);
    if (!number) {
      const auto* given = std::get_if<StructValue>(&argument_);
      const auto* scalar = std::get_if<Scalar>(&argument_);
      // An enum, or a typedef that the driver does not resolve, takes a number of just its width.
      std::vector<std::byte> bytes;
      if (given != nullptr) bytes = given->bytes;
      const bool is_record = parameter_.type.starts_with("struct ") || parameter_.type.starts_with("union ");
      if (scalar != nullptr && !scalar->is_weak() && !is_record) bytes = scalar->bytes();
      if (!bytes.empty() && (parameter_.size == 0 || bytes.size() == parameter_.size)) return bytes;
      refuse(parameter_.size == 0 ? "pass a struct, or a number with a dtype"
                                  : fmt::format("pass a struct or typed number of {} bytes", parameter_.size));
    }
    std::vector<std::byte> bytes;
    for (const Scalar& lane : lanes(*number)) {
      if (!lane.fits_exactly(number->lane)) {
        refuse(fmt::format("{} cannot hold {} exactly, so convert it first", number->lane.name(), lane.describe()));
      }
      const std::vector<std::byte> converted = lane.as(number->lane).bytes();
      bytes.insert(bytes.end(), converted.begin(), converted.end());
    }
    // OpenCL pads a vector of three to four.
    bytes.resize(std::max(bytes.size(), parameter_.size));
    return bytes;
  }

  std::vector<Scalar> lanes(const NumberType& number) const {
    if (const auto* scalar = std::get_if<Scalar>(&argument_); scalar != nullptr && number.lanes == 1) return {*scalar};
    const auto* given = std::get_if<Lanes>(&argument_);
    if (given != nullptr && given->values.size() == number.lanes) return given->values;
    refuse(number.lanes == 1 ? "pass a number" : fmt::format("pass a vector of {} numbers", number.lanes));
  }

  Texture texture() const {
    const auto* given = std::get_if<Texture>(&argument_);
    const int wanted = parameter_.texture_dimensions;
    if (given == nullptr || (wanted != 0 && given->dimensions() != wanted)) {
      refuse(wanted == 0 ? "pass a texture" : fmt::format("pass a {}D texture", wanted));
    }
    require_context(given->state().queue);
    if (!parameter_.read_only) refuse("textures can only be read");
    return *given;
  }

  std::size_t local_bytes() const {
    const auto* given = std::get_if<LocalMemory>(&argument_);
    const std::size_t most = queue_.device_info().local_memory_bytes;
    if (given == nullptr || given->bytes == 0 || given->bytes > most) {
      refuse(fmt::format("pass LocalMemory with a size from 1 to {} bytes", most));
    }
    return given->bytes;
  }

  Array memory() const {
    if (std::holds_alternative<HostView>(argument_)) refuse("upload it first with ctx.array(...)");
    const auto* buffer = std::get_if<Buffer>(&argument_);
    const auto* array = std::get_if<Array>(&argument_);
    if (buffer == nullptr && array == nullptr) refuse("pass a device array or buffer, or take the parameter by value");
    if (array != nullptr && !can_point_to(parameter_, array->dtype())) {
      refuse("convert it with astype, or pass its buffer to reinterpret the bytes");
    }
    Array given =
        array != nullptr
            ? *array
            : Array(*buffer, Layout(Dtype::of<std::uint8_t>(), {static_cast<std::int64_t>(buffer->nbytes())}));
    require_context(given.queue());
    if (!parameter_.read_only && !has_distinct_elements(given.layout())) {
      refuse("it repeats its elements, so copy it or make the parameter const");
    }
    const std::size_t most = queue_.device_info().constant_memory_bytes;
    if (parameter_.passing == Passing::constant && given.layout().nbytes() > most) {
      refuse(fmt::format("constant memory holds at most {} bytes, so use a global pointer", most));
    }
    return given;
  }

  const Queue& queue_;
  const Signature& signature_;
  std::size_t position_;
  const Parameter& parameter_;
  const Argument& argument_;
};

}  // namespace

void require_argument_count(const Signature& signature, std::size_t count) {
  if (count == signature.parameters.size()) return;
  std::string declarations;
  for (const Parameter& parameter : signature.parameters) {
    declarations += (declarations.empty() ? "" : ", ") + parameter.declaration;
  }
  throw ArgumentError(fmt::format("kernel \"{}\" takes {} arguments ({}), and got {}", signature.name,
                                  signature.parameters.size(), declarations, count));
}

BoundArgument bind_argument(const Queue& queue, const Signature& signature, std::size_t position,
                            const Argument& argument) {
  return Binder(queue, signature, position, argument).bind();
}

}  // namespace gpuassay::detail
