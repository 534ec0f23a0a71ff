#pragma once

// The entry points of an OpenCL loader layer, for the one source file of a test's layer, which defines `install`.

#include <CL/cl_layer.h>

#include <algorithm>
#include <cstring>

namespace layer {

/// The layers and driver below.
inline cl_icd_dispatch below;

/// Puts the layer's own functions in `table`, which starts as a copy of `below`.
void install(cl_icd_dispatch& table);

}  // namespace layer

#pragma GCC visibility push(default)
// NOLINTBEGIN(misc-definitions-in-headers): the loader looks for these names.
extern "C" cl_int clGetLayerInfo(cl_layer_info question, size_t room, void* answer, size_t* size) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (question != CL_LAYER_API_VERSION || (answer != nullptr && room < sizeof(version))) return CL_INVALID_VALUE;
  if (answer != nullptr) std::memcpy(answer, &version, sizeof(version));
  if (size != nullptr) *size = sizeof(version);
  return CL_SUCCESS;
}

extern "C" cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                              const cl_icd_dispatch** own) {
  static cl_icd_dispatch table;
  *own_entries = std::min<cl_uint>(entries, sizeof(table) / sizeof(void*));
  std::memcpy(&layer::below, target, *own_entries * sizeof(void*));
  table = layer::below;
  layer::install(table);
  *own = &table;
  return CL_SUCCESS;
}
// NOLINTEND(misc-definitions-in-headers)
#pragma GCC visibility pop
