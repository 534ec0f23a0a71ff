#pragma once

// A libcuda for generated sequences of calls. It does work as late, and in as backward an order, as CUDA's rules allow,
// so a sequence that passes has waited for all that it must. It aborts at a use of memory that is not allocated. Its
// one kernel is that of calls.ptx. GPUASSAY_TEST_DEFECT plants a defect. The runtime's stand-in has the calls that it
// lacks.

#include <bit>
#include <cstdlib>
#include <functional>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

namespace lazy {

using Work = std::function<void()>;

inline bool has(std::string_view defect) {
  static const char* const planted = std::getenv("GPUASSAY_TEST_DEFECT");
  return planted != nullptr && defect == planted;
}

template <class Value>
CUresult give(Value* place, std::type_identity_t<Value> value) {
  *place = std::move(value);
  return CUDA_SUCCESS;
}

/// Puts it into the stream, or into its capture.
CUresult submit(CUstream stream, Work work);
/// Does it now, after all that the legacy stream waits for.
CUresult run_now(const Work& work);
bool is_captured(CUstream stream);

CUdeviceptr allocate(std::size_t bytes, CUmemorytype type = CU_MEMORYTYPE_DEVICE);
CUresult release(CUdeviceptr address);
bool is_pinned(const void* host);
/// Aborts unless all of these bytes are in one allocation.
unsigned char* checked(CUdeviceptr address, std::size_t bytes);

Work copying(const CUDA_MEMCPY3D& copy);
Work filling(const CUDA_MEMSET_NODE_PARAMS& fill);
Work launching(CUfunction function, void** parameters, void** extra);
Work running(CUgraphExec executable);

struct Node {
  Work work;
  std::set<std::size_t> after = {};
  bool is_enabled = true;
};

}  // namespace lazy

struct CUgraph_st {
  std::vector<lazy::Node> nodes;
};
