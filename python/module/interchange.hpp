#pragma once

// CUDA arrays that pass to and from other libraries without a copy.

#include "values.hpp"

namespace gpuassay::python {

/// An Array's `__dlpack__`, `__dlpack_device__` and `__cuda_array_interface__`.
object to_dlpack(const Array& array, const object& stream, const object& max_version, const object& dl_device,
                 const object& copy);
object dlpack_device(const Array& array);
object cuda_array_interface(const Array& array);

/// An Array that views the source's memory, and keeps it alive.
object from_dlpack(const Context& context, const object& source);
object from_cuda_array_interface(const Context& context, const object& source);

}  // namespace gpuassay::python
