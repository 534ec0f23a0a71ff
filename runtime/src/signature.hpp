#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpuassay/dtype.hpp"

namespace gpuassay {

/// How a kernel takes a parameter.
enum class Passing : std::uint8_t { value, global, constant, local, texture };

/// A kernel's parameter, as far as its compiler tells.
struct Parameter {
  Passing passing = Passing::value;
  std::string name = {};
  std::string declaration = {};  ///< For messages: "global const uchar *a".
  std::string type = {};         ///< Of the value or what is pointed to, with typedefs resolved where known.
  std::size_t size = 0;          ///< Of that type, or 0 if unknown.
  bool read_only = false;
  int texture_dimensions = 0;  ///< 0 if any will do.
  bool has_sampler = false;    ///< OpenCL's next parameter is this texture's sampler.
};

struct Signature {
  std::string name;
  std::string symbol;  ///< The name in the binary.
  std::vector<Parameter> parameters = {};
};

/// A number type or a vector of one.
struct NumberType {
  Dtype lane;
  std::size_t lanes;
};

/// Reads a type as either language spells it: "unsigned int", "float3", "ulonglong2".
std::optional<NumberType> parse_number_type(std::string_view type);

}  // namespace gpuassay
