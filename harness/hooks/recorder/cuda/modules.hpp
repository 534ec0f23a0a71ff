#pragma once

// The program's modules and libraries, and the code that each kernel comes from.

#include "hooks/recorder/cuda/calls.hpp"

namespace gpuassay::recorder {

struct CudaKernel {
  Key key;
  std::string name;
  bool has_code;
  bool has_ptx;
  std::optional<std::vector<Range>> parameters;  ///< Their places among the bytes of all.
  Code::Maker maker = Code::Maker::unknown;
  std::map<std::string, Range> globals = {};  ///< Of its module.
};

/// `handle` is a CUmodule or a CUlibrary, or null if the driver refused the image.
void add_image(const void* handle, const void* image);
void add_image_file(const void* handle, const char* file);
/// A module, kernel or function that comes from another handle.
void add_part(const void* part, const void* whole);
/// Handles may now be given out again.
void forget_image(const void* handle);

/// `function` may be a CUkernel too.
std::shared_ptr<const CudaKernel> find_kernel(CUfunction function, const char* name);
/// Notes the code behind a handle, or else the last that was loaded. 0 if there is none.
Key note_code_of(const void* handle);

}  // namespace gpuassay::recorder
