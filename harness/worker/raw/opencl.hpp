#pragma once

// Raw cases may call all of OpenCL 3.0, once they have made sure that the device has it.
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <thread>

#include "raw/driver.hpp"

namespace gpuassay::raw {

template <>
FailedCall failed_call(const char* name, cl_int status);

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a type.
#define RELEASED_BY(Native, call)          \
  template <>                              \
  inline Handle<Native> own(Native made) { \
    return own(made, RAW(call));           \
  }
// NOLINTEND(bugprone-macro-parentheses)
RELEASED_BY(cl_command_queue, clReleaseCommandQueue)
RELEASED_BY(cl_context, clReleaseContext)
RELEASED_BY(cl_device_id, clReleaseDevice)
RELEASED_BY(cl_event, clReleaseEvent)
RELEASED_BY(cl_kernel, clReleaseKernel)
RELEASED_BY(cl_mem, clReleaseMemObject)
RELEASED_BY(cl_program, clReleaseProgram)
RELEASED_BY(cl_sampler, clReleaseSampler)
#undef RELEASED_BY

/// Completes a user event once work that fails to wait for it has had time to go first. Another thread does
/// that, since a driver may block in a flush.
std::jthread open_soon(const Handle<cl_event>& user_event, cl_int status = CL_COMPLETE);

class OpenCl final : public Driver {
 public:
  explicit OpenCl(const Device& device, bool own_context = false);

  Object allocate(std::size_t bytes) override { return allocate(bytes, 0, nullptr); }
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
  Object part(const Object& whole, std::size_t offset, std::size_t bytes) override {
    return sub_buffer(whole, offset, bytes);
  }
  Arguments sampler(const TextureOptions& options) override;
  Object pin(std::size_t bytes) override;
  Prepared prepare_at(const Shape& offset, const Object& program, const std::string& kernel, const Shape& global,
                      const Shape& local, const Arguments& arguments) override;
  Arguments texture(const HostArray& texels, const TextureOptions& options, bool through_buffer) override;
  Surface surface(const HostArray& texels, const TextureOptions& options) override;
  Surface image_array(const HostArray& texels, const TextureOptions& options, bool is_written) override;
  std::optional<std::size_t> used_bytes() override;
  Object mark() override;
  double seconds_between(const Object& first, const Object& second) override;
  double timer_seconds() override;

  cl_device_id device() const { return device_; }
  cl_context context() const { return context_; }
  cl_command_queue queue() const { return queue_; }
  void finish() const;
  Handle<cl_command_queue> make_queue(cl_command_queue_properties properties = CL_QUEUE_PROFILING_ENABLE) const;
  Handle<cl_mem> allocate(std::size_t bytes, cl_mem_flags flags, void* host) const;
  Handle<cl_mem> sub_buffer(const Handle<cl_mem>& parent, std::size_t origin, std::size_t bytes) const;
  /// A program that has not been built.
  Handle<cl_program> program(const std::string& source) const;
  void build(cl_program program, std::string_view source, const std::string& options) const;
  Handle<cl_kernel> kernel(const Handle<cl_program>& program, const std::string& name) const;
  /// An image for `texels`, not yet written; a linear one over `storage`. Unsupported without an optional format.
  Handle<cl_mem> image(const HostArray& texels, const TextureOptions& options, const Object& storage = {},
                       cl_mem_flags access = CL_MEM_READ_ONLY) const;
  /// The same for any description.
  Handle<cl_mem> image(const cl_image_format& format, const cl_image_desc& description, cl_mem_flags access) const;
  Handle<cl_sampler> sampler(bool normalized, cl_addressing_mode address, Filter filter) const;

 private:
  Surface filled(const Object& made, const HostArray& texels, const TextureOptions& options);

  cl_device_id device_;
  DeviceInfo info_;
  Handle<cl_context> context_;
  Handle<cl_command_queue> queue_;
};

/// Sets a kernel's arguments, from the first on.
void set_arguments(cl_kernel kernel, const Arguments& arguments);

/// The fixture of a driver/* case that is about OpenCL alone.
class OpenClCase : public RawCase {
 public:
  using RawCase::RawCase;

  OpenCl& opencl() const { return dynamic_cast<OpenCl&>(driver()); }
  cl_device_id id() const { return opencl().device(); }
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): they give the API's own types.
  cl_context context() const { return opencl().context(); }
  cl_command_queue queue() const { return opencl().queue(); }
  Handle<cl_mem> buffer(const HostArray& host) const { return RawCase::buffer(host); }
  Handle<cl_mem> poisoned(std::size_t bytes) const { return RawCase::poisoned(bytes); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  /// What the device says of itself.
  template <class Value>
  Value ask(cl_device_info question) const {
    return RAW(clGetDeviceInfo).ask<Value>(id(), question);
  }
  /// Whether the device has at least this version of OpenCL, such as "2.1".
  bool has_version(const std::string& version) const;
  void require_version(const std::string& version) const { require(has_version(version), "OpenCL " + version); }

  /// Runs a kernel with these arguments over `count` work-items, on the case's queue or another, and waits.
  void run(cl_kernel kernel, std::size_t count, const Arguments& arguments = {}, cl_command_queue on = nullptr) const;
};

}  // namespace gpuassay::raw
