#pragma once

#include "backend.hpp"
#include "driver_api.hpp"
#include "nvrtc.hpp"
#include "process_state.hpp"

/// Calls the driver with the session's context current, and throws unless it succeeds.
#define GPUASSAY_CUDA_CALL(session, call, ...) (session).check((session).run(api().call, __VA_ARGS__), #call)

namespace gpuassay::cuda {

/// A device's primary context, which is the one that CuPy, PyTorch and the CUDA runtime use too.
class Session final : public backend::Session {
 public:
  Session(CUdevice device, DeviceInfo info, const Nvrtc& nvrtc);
  ~Session() override;

  std::unique_ptr<backend::Memory> allocate(std::size_t bytes, Placement placement) override;
  std::unique_ptr<backend::Memory> allocate_pinned(std::size_t bytes) override;
  std::unique_ptr<backend::Memory> make_image(const backend::ImageDescription& description,
                                              backend::Region storage) override;
  bool has_format(const backend::ImageDescription& /*description*/) override { return true; }
  std::unique_ptr<backend::Stream> make_stream() override;
  backend::Build build(const backend::Source& source) override;
  std::unique_ptr<backend::Module> load(const std::string& image, const backend::Source& source) override;
  std::string compiler() const override { return "NVRTC " + version_text(nvrtc_.version()); }
  std::string build_inputs() const override;

  const DeviceInfo& info() const { return info_; }
  /// The same as api(), for code that must not throw.
  const DriverApi& driver() const noexcept { return driver_; }
  std::shared_ptr<Session> shared() { return std::static_pointer_cast<Session>(shared_from_this()); }

  /// Makes one call with this context current, and leaves the thread's own context as it was.
  template <class Function, class... Arguments>
  CUresult run(Function function, Arguments... arguments) const noexcept {
    if (const CUresult status = driver_.cuCtxPushCurrent(context_); status != CUDA_SUCCESS) return status;
    const CUresult status = function(arguments...);
    CUcontext popped = nullptr;
    driver_.cuCtxPopCurrent(&popped);
    return status;
  }

  /// Throws OutOfMemory, DeviceLost or DriverError unless the call succeeded.
  void check(CUresult status, std::string_view call) {
    if (status != CUDA_SUCCESS) fail(status, call);
  }

 private:
  [[noreturn]] void fail(CUresult status, std::string_view call);

  const DriverApi& driver_ = api();
  CUdevice device_;
  DeviceInfo info_;
  const Nvrtc& nvrtc_;
  CUcontext context_ = nullptr;
};

/// Owns a handle of the driver's, once a call has written it through `place`.
template <class Value, auto release>
class Handle {
 public:
  explicit Handle(std::shared_ptr<Session> session) : session_(std::move(session)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (value_ != Value{} && detail::may_call_driver()) session_->run(session_->driver().*release, value_);
  }

  Value get() const noexcept { return value_; }
  Value* place() noexcept { return &value_; }
  Session& session() const noexcept { return *session_; }

 private:
  std::shared_ptr<Session> session_;
  Value value_{};
};

using ModuleHandle = Handle<CUmodule, &DriverApi::cuModuleUnload>;

/// Where a region starts, or null for an empty argument.
inline CUdeviceptr address_of(const backend::Region& region) {
  return region.memory != nullptr ? region.memory->handle() + region.offset : 0;
}

/// A texture object, over a CUDA array unless it is linear.
struct Image final : backend::Memory {
  explicit Image(const std::shared_ptr<Session>& session) : array(session), texture(session) {}
  std::uintptr_t handle() const noexcept override { return texture.get(); }

  Handle<CUarray, &DriverApi::cuArrayDestroy> array;
  Handle<CUtexObject, &DriverApi::cuTexObjectDestroy> texture;
};

struct Kernel final : backend::Kernel {
  backend::KernelLimits limits() const override { return known_limits; }

  std::shared_ptr<const ModuleHandle> module;
  CUfunction function = nullptr;
  backend::KernelLimits known_limits;
};

}  // namespace gpuassay::cuda
