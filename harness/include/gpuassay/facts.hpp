#pragma once

// What a case declares of its part in a diagnosis. Nothing is inferred from its name.

#include <cstdint>

namespace gpuassay {

/// What a case tests.
enum class Layer : std::uint8_t {
  runtime,   ///< Work through a binding, which gpuassay's C++ runtime may do too.
  binding,   ///< A binding's own work, which has no counterpart in C++.
  host,      ///< A plain test of GoogleTest's.
  driver,    ///< A driver's calls. This and the next two are raw: no binding lies between.
  compiler,  ///< What a kernel computes.
  device     ///< The hardware.
};

constexpr bool is_raw(Layer layer) {
  return layer >= Layer::driver;
}

/// The question that a raw case is run to settle, beside those of the cases that it explains.
enum class Control : std::uint8_t {
  none,
  room,              ///< Whether much memory can be had.
  guards,            ///< Whether guard bytes are filled and read, and a launch stays in its place.
  memory_cells,      ///< Whether the device's memory is sound.
  memory_speed,      ///< How fast it is.
  arithmetic_speed,  ///< How fast the device computes in the case's type.
  link_speed         ///< How fast data goes between the host and the device.
};

/// Timed work that does nothing but move bytes.
enum class Traffic : std::uint8_t { none, read, write, copy, upload, download };

constexpr bool is_transfer(Traffic traffic) {
  return traffic == Traffic::upload || traffic == Traffic::download;
}

}  // namespace gpuassay
