#pragma once

#include <cuda.h>

#include <map>

#include "cuda/nvrtc.hpp"
#include "raw/driver.hpp"

namespace gpuassay::raw {

template <>
FailedCall failed_call(const char* name, CUresult status);

Handle<CUstream> make_stream(unsigned flags = CU_STREAM_NON_BLOCKING);
Handle<CUevent> record(CUstream stream, unsigned flags = CU_EVENT_DEFAULT);
/// Holds a stream back until work that fails to wait for it has had time to go first.
void delay(CUstream stream);

/// The device's primary context is current for as long as this lives.
class Cuda final : public Driver {
 public:
  explicit Cuda(const Device& device);

  Object allocate(std::size_t bytes) override;
  void write(const Object& to, std::size_t offset, std::span<const std::byte> data) override;
  void read(const Object& from, std::size_t offset, std::span<std::byte> data) override;
  void copy(const Object& to, std::size_t to_offset, const Object& from, std::size_t from_offset,
            std::size_t bytes) override;
  void fill(const Object& to, std::size_t offset, std::size_t bytes, std::byte value) override;
  Object build(std::string_view source) override;
  Object compile(const std::string& source, const std::string& options) override;
  Compiler compiler() override;
  std::string save(const Object& program) override;
  Object load(const std::string& binary) override;
  Object assemble(const std::string& code, const std::string& options) override;
  std::optional<std::vector<Parameter>> parameters(const Object& program, const std::string& kernel) override;
  Object part(const Object& whole, std::size_t offset, std::size_t bytes) override;
  Arguments sampler(const TextureOptions& /*options*/) override { return {}; }
  Object global(const Object& program, const std::string& name, std::size_t bytes) override;
  Object pin(std::size_t bytes) override;
  Prepared prepare_at(const Shape& offset, const Object& program, const std::string& kernel, const Shape& global,
                      const Shape& wanted, const Arguments& arguments) override;
  Arguments texture(const HostArray& texels, const TextureOptions& options, bool through_buffer) override;
  Surface surface(const HostArray& texels, const TextureOptions& options) override;
  std::optional<std::size_t> used_bytes() override;
  Object mark() override;
  double seconds_between(const Object& first, const Object& second) override;
  /// The documented resolution of cuEventElapsedTime.
  double timer_seconds() override { return 0.5e-6; }

  CUstream stream() const { return stream_; }
  void finish() const;
  /// Compiles for the device, and loads nothing.
  cuda::Compilation translate(const std::string& source, const std::string& options) const;

 private:
  /// Filled from `source` if there is one, and else from the host.
  Object make_array(const HostArray& texels, const TextureOptions& options, const Object& source,
                    unsigned flags = 0) const;

  DeviceInfo info_;
  Object current_;
  Handle<CUstream> stream_;
  std::map<const void*, std::string> binaries_;
};

/// The fixture of a driver/* case that is about CUDA alone.
class CudaCase : public RawCase {
 public:
  using RawCase::RawCase;

  Cuda& cuda() const { return dynamic_cast<Cuda&>(driver()); }
  CUdevice id() const { return static_cast<CUdevice>(device().native_handle()); }
  CUstream stream() const { return cuda().stream(); }
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): they give the API's own types.
  Handle<CUdeviceptr> buffer(const HostArray& host) const { return RawCase::buffer(host); }
  Handle<CUdeviceptr> poisoned(std::size_t bytes) const { return RawCase::poisoned(bytes); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  /// What the device says of itself.
  int ask(CUdevice_attribute question) const { return RAW(cuDeviceGetAttribute).get(question, id()); }
  /// Memory that no handle owns must start with `expected`, once the case's stream has run.
  void expect_at(CUdeviceptr address, const HostArray& expected) const {
    expect_contents(Object(Object(), std::bit_cast<void*>(address)), expected);
  }
};

}  // namespace gpuassay::raw
