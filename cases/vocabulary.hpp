#pragma once

// The words that the cases are written in.

#include "embedded.hpp"
#include "gpuassay/case.hpp"
#include "gpuassay/references.hpp"

namespace gpuassay::cases {

inline const Dtype boolean = Dtype::named("bool");
inline const Dtype uint8 = Dtype::named("uint8");
inline const Dtype int32 = Dtype::named("int32");
inline const Dtype uint32 = Dtype::named("uint32");
inline const Dtype int64 = Dtype::named("int64");
inline const Dtype float32 = Dtype::named("float32");
inline const Dtype float64 = Dtype::named("float64");

inline const std::vector<Choice> scannable_types{"int8",   "uint8", "int16",  "uint16",  "int32",
                                                 "uint32", "int64", "uint64", "float32", "float64"};
inline const std::vector<Choice> number_types{"bool",   "int8",  "uint8",  "int16",   "uint16",  "int32",
                                              "uint32", "int64", "uint64", "float16", "float32", "float64"};

/// An array of one axis whose element `index` is `value_at(index)`.
template <class ValueAt>
HostArray tabulate(const Dtype& dtype, std::int64_t count, ValueAt value_at) {
  HostArray array(dtype, {count});
  for (std::int64_t index = 0; index < count; ++index) {
    array.set(index, static_cast<long double>(value_at(index)));
  }
  return array;
}

/// `whole` with `part` written over it from a byte offset.
inline HostArray overwritten(HostArray whole, std::size_t offset, std::span<const std::byte> part) {
  std::copy(part.begin(), part.end(), whole.bytes().subspan(offset).begin());
  return whole;
}

}  // namespace gpuassay::cases
