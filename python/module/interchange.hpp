#pragma once

// CUDA arrays that pass to and from other libraries without a copy.

#include "values.hpp"

namespace gpuassay::python {

object to_dlpack(const Array& array, const object& stream, const object& max_version, const object& dl_device,
                 const object& copy);
object dlpack_device(const Array& array);
object cuda_array_interface(const Array& array);

object from_dlpack(const Context& context, const object& source);
object from_cuda_array_interface(const Context& context, const object& source);

}  // namespace gpuassay::python
