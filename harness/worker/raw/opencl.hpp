#pragma once

#include <thread>

#include "opencl/traced_calls.hpp"
#include "raw/driver.hpp"

namespace gpuassay::raw {

/// Throws std::runtime_error unless the call succeeded.
void check(cl_int status, std::string_view call);

/// The driver must have answered with just this status.
void expect_status(cl_int status, cl_int expected, std::string_view call);

/// Owns what a `clCreate...` call makes. The call's last parameter, its status, is left out of `arguments`.
template <class Release, class Create, class... Parameters>
Object create(std::string_view call, Release release, Create function, Parameters... arguments) {
  cl_int status = CL_SUCCESS;
  auto* const made = function(arguments..., &status);
  check(status, call);
  return std::shared_ptr<std::remove_pointer_t<decltype(made)>>(made, release);
}

inline Object own(cl_event event) {
  return std::shared_ptr<_cl_event>(event, clReleaseEvent);
}

/// Completes a user event once work that fails to wait for it has had time to go first. Another thread does
/// that, since a driver may block in a flush.
std::jthread open_soon(const Object& user_event);

inline cl_mem memory(const Object& object) {
  return static_cast<cl_mem>(object.get());
}

class OpenCl final : public Driver {
 public:
  explicit OpenCl(const Device& device, bool own_context = false);

  Object allocate(std::size_t bytes) override { return allocate(bytes, 0, nullptr); }
  void write(const Object& to, std::size_t offset, std::span<const std::byte> data) override;
  void read(const Object& from, std::size_t offset, std::span<std::byte> data) override;
  void copy(const Object& to, std::size_t to_offset, const Object& from, std::size_t from_offset,
            std::size_t bytes) override;
  void fill(const Object& to, std::size_t offset, std::size_t bytes, std::byte value) override;
  void copy_across_queues(const Object& to, const Object& from, std::span<std::byte> data) override;
  Object build(std::string_view source) override;
  Object compile(const std::string& source, const std::string& options) override;
  Compiler compiler() override;
  std::string save(const Object& program) override;
  Object load(const std::string& binary) override;
  double launch(const Object& program, const std::string& kernel, const Shape& global, const Shape& local,
                const Arguments& arguments) override;
  Arguments texture(const HostArray& texels, const TextureOptions& options, bool through_buffer) override;
  Surface surface(const HostArray& texels, const TextureOptions& options) override;
  std::optional<std::size_t> used_bytes() override;
  double timer_seconds() override;

  cl_device_id device() const { return device_; }
  cl_context context() const { return static_cast<cl_context>(context_.get()); }
  cl_command_queue queue() const { return static_cast<cl_command_queue>(queue_.get()); }
  void finish() const { check(clFinish(queue()), "clFinish"); }
  Object allocate(std::size_t bytes, cl_mem_flags flags, void* host) const;
  Object sub_buffer(const Object& parent, std::size_t origin, std::size_t bytes) const;
  Object kernel(const Object& program, const std::string& name) const;
  /// An image for `texels`, not yet written; a linear one over `storage`. Unsupported without the format.
  Object image(const HostArray& texels, const TextureOptions& options, const Object& storage = {},
               cl_mem_flags access = CL_MEM_READ_ONLY) const;
  Object sampler(bool normalized, cl_addressing_mode address, Filter filter) const;

 private:
  Object make_queue() const;
  void build(const Object& program, std::string_view source, const std::string& options) const;

  cl_device_id device_;
  DeviceInfo info_;
  Object context_;
  Object queue_;
};

/// The fixture of a driver/* case that is about OpenCL alone.
class OpenClCase : public RawCase {
 public:
  using RawCase::RawCase;
  OpenCl& opencl() const { return dynamic_cast<OpenCl&>(driver()); }
};

}  // namespace gpuassay::raw
