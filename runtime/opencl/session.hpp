#pragma once

#include <mutex>
#include <vector>

#include "backend.hpp"
#include "quirks.hpp"
#include "status.hpp"

namespace gpuassay::opencl {

class Session final : public backend::Session {
 public:
  Session(cl_device_id device, DeviceInfo info, Quirks quirks);

  std::unique_ptr<backend::Memory> allocate(std::size_t bytes, Placement placement) override;
  std::unique_ptr<backend::Memory> allocate_pinned(std::size_t bytes) override;
  std::unique_ptr<backend::Memory> make_image(const backend::ImageDescription& description,
                                              backend::Region storage) override;
  bool has_format(const backend::ImageDescription& description) override;
  std::unique_ptr<backend::Stream> make_stream() override;
  backend::Build build(const backend::Source& source) override;
  std::unique_ptr<backend::Module> load(const std::string& image, const backend::Source& source) override;
  std::string compiler() const override { return compiler_; }
  std::string build_inputs() const override;

  cl_device_id device() const { return device_; }
  cl_context context() const { return context_.get(); }
  const DeviceInfo& info() const { return info_; }
  const Quirks& quirks() const { return quirks_; }
  /// A queue for committing and mapping memory, which no user's work can hold up.
  cl_command_queue service_queue() const { return service_queue_.get(); }
  /// Does what clFinish should, whatever the driver.
  cl_int finish(cl_command_queue queue) const;
  std::shared_ptr<Session> shared() { return std::static_pointer_cast<Session>(shared_from_this()); }

 private:
  void require_host_room(std::size_t bytes) const;

  cl_device_id device_;
  DeviceInfo info_;
  Quirks quirks_;
  std::string compiler_;
  ContextHandle context_;
  QueueHandle service_queue_;
};

/// A buffer, or an image with its sampler.
struct Memory final : backend::Memory {
  std::uintptr_t handle() const noexcept override { return reinterpret_cast<std::uintptr_t>(object.get()); }

  std::shared_ptr<Session> session;
  std::size_t size = 0;
  MemoryHandle under;  ///< The sub-buffer that a linear texture reads.
  MemoryHandle object;
  SamplerHandle sampler;
};

inline cl_mem object_of(const backend::Memory& memory) {
  return static_cast<const Memory&>(memory).object.get();
}

/// A sub-buffer for a region at an aligned offset, or none if the region is its whole buffer.
MemoryHandle make_sub_buffer(const backend::Region& region);

struct Kernel final : backend::Kernel {
  backend::KernelLimits limits() const override { return known_limits; }

  std::shared_ptr<Session> session;
  KernelHandle object;
  backend::KernelLimits known_limits;
  std::vector<Parameter> parameters;  ///< None for a built-in kernel.
  std::mutex mutex;                   ///< Arguments are set on the kernel itself, so one launch at a time.
};

}  // namespace gpuassay::opencl
