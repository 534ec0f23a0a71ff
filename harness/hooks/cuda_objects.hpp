#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <mutex>

#include "hooks/cuda_reserves.hpp"

namespace gpuassay::watch {

/// All that keeps CUDA memory alive in the program. Any thread may call it.
class CudaObjects {
 public:
  /// What a reference's key is. Virtual memory lives until both its handles and its mappings are gone.
  enum class Space : std::uint8_t { address, array, handle, mapping };
  using Key = std::pair<Space, std::uint64_t>;
  struct Reference {
    std::shared_ptr<client::Claim> claim;
    CUcontext context = nullptr;                      ///< The one with which the memory goes, if any.
    std::shared_ptr<CudaReserves::Share> share = {};  ///< If the memory is out of a reserve.
  };
  /// A handle is in it once for each time that it was retained.
  using References = std::multimap<Key, Reference>;

  void add(Key key, Reference reference);
  bool has(Key key);
  /// Takes references out, before the driver can give their keys to another thread: one with this key, or all in
  /// a range. Their memory is released when they are dropped, unless they are put back.
  References take(Key key);
  References take_mappings(std::uint64_t start, std::uint64_t bytes);
  void put_back(References references);
  /// Adds a mapping of a handle, or a handle to the memory that is mapped at an address.
  void map(std::uint64_t start, std::uint64_t handle);
  void retain(std::uint64_t handle, std::uint64_t address);
  /// The context is being destroyed, and takes with it what the program never released.
  void abandon(CUcontext context);

 private:
  std::mutex mutex_;
  References references_;
};

}  // namespace gpuassay::watch
