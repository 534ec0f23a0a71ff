#pragma once

#include <memory>
#include <string_view>

#include "backend.hpp"
#include "builtin_kernel.hpp"
#include "ledger.hpp"
#include "program_cache.hpp"

namespace gpuassay::detail {

/// What the copies of a Context share.
struct ContextState {
  ContextState(Device chosen, const ContextOptions& options);

  /// A stream whose work is finished before the process exits.
  std::shared_ptr<backend::Stream> make_stream() const;

  Device device;
  std::shared_ptr<backend::Session> session;
  std::shared_ptr<backend::Stream> default_stream;
  std::shared_ptr<Ledger> ledger;
  ProgramCache cache;
  BuiltinKernels builtins;
};

/// An ArgumentError about `what`, unless both queues are of one context.
void require_same_context(const Queue& expected, const Queue& given, std::string_view what);

/// Unsupported, if the device cannot compute in the dtype.
void require_dtype_support(const DeviceInfo& device, const Dtype& dtype);

/// An uninitialised array, bound to `queue`. `purpose` names it in out-of-memory messages.
Array allocate_array(const Queue& queue, Layout layout, const char* purpose = "array");

/// A buffer's bytes, for work on `queue`.
backend::Region region_on(const Queue& queue, const Buffer& buffer);

}  // namespace gpuassay::detail
