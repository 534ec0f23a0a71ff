#include "raw/opencl.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <map>
#include <numeric>
#include <thread>

#include "opencl/status_names.hpp"
#include "raw/opencl_formats.hpp"
#include "raw/texel_shape.hpp"
#include "support/host.hpp"

namespace gpuassay::raw {
namespace {

using namespace std::chrono_literals;

constexpr const char* usual_options = "-cl-kernel-arg-info";

cl_mem memory(const Object& object) {
  return Handle<cl_mem>(object);
}

Object make_context(cl_device_id device) {
  return RAW(clCreateContext).make(nullptr, 1, &device);
}

// On a GPU a context takes far longer than a case, so a worker's cases share one, which is left to its exit.
Object shared_context(cl_device_id device) {
  static auto* const contexts = new std::map<cl_device_id, Object>;
  Object& context = (*contexts)[device];
  if (!context) context = make_context(device);
  return context;
}

// From a moment of one command to the end of another.
double seconds_from(cl_event first, cl_profiling_info moment, cl_event last) {
  const auto query = RAW(clGetEventProfilingInfo);
  const cl_ulong passed = query.ask<cl_ulong>(last, CL_PROFILING_COMMAND_END) - query.ask<cl_ulong>(first, moment);
  return 1e-9 * static_cast<double>(static_cast<cl_long>(passed));
}

cl_image_format format_of(const Dtype& channel, const TextureOptions& options) {
  const std::map<std::string, cl_channel_type> plain{{"int8", CL_SIGNED_INT8},      {"int16", CL_SIGNED_INT16},
                                                     {"int32", CL_SIGNED_INT32},    {"float16", CL_HALF_FLOAT},
                                                     {"uint8", CL_UNSIGNED_INT8},   {"uint16", CL_UNSIGNED_INT16},
                                                     {"uint32", CL_UNSIGNED_INT32}, {"float32", CL_FLOAT}};
  const std::map<std::string, cl_channel_type> normalized{
      {"int8", CL_SNORM_INT8}, {"int16", CL_SNORM_INT16}, {"uint8", CL_UNORM_INT8}, {"uint16", CL_UNORM_INT16}};
  const std::map<int, cl_channel_order> orders{{1, CL_R}, {2, CL_RG}, {4, CL_RGBA}};
  return {orders.at(options.channels), (options.normalized_values ? normalized : plain).at(channel.name())};
}

}  // namespace

template <>
FailedCall failed_call(const char* name, cl_int status) {
  return opencl::failed_call(name, status);
}

std::jthread open_soon(const Handle<cl_event>& user_event, cl_int status) {
  return std::jthread([user_event, status] {
    std::this_thread::sleep_for(30ms);
    RAW(clSetUserEventStatus).status(user_event, status);
  });
}

void set_arguments(cl_kernel kernel, const Arguments& arguments) {
  for (cl_uint index = 0; index < arguments.size(); ++index) {
    const Argument& argument = arguments[index];
    const bool is_local = argument.local_bytes > 0;
    const std::size_t bytes = is_local ? argument.local_bytes : argument.bytes.size();
    RAW(clSetKernelArg)(kernel, index, bytes, is_local ? nullptr : argument.bytes.data());
  }
}

bool OpenClCase::has_version(const std::string& version) const {
  return RAW(clGetDeviceInfo).ask_text(id(), CL_DEVICE_VERSION) >= "OpenCL " + version;
}

void OpenClCase::run(cl_kernel kernel, std::size_t count, const Arguments& arguments, cl_command_queue on) const {
  set_arguments(kernel, arguments);
  RAW(clEnqueueNDRangeKernel)(on != nullptr ? on : queue(), kernel, 1, nullptr, &count);
  RAW(clFinish)(on != nullptr ? on : queue());
}

OpenCl::OpenCl(const Device& device, bool own_context)
    : device_(std::bit_cast<cl_device_id>(device.native_handle())),
      info_(device.info()),
      context_(own_context ? make_context(device_) : shared_context(device_)),
      queue_(make_queue()) {}

void OpenCl::finish() const {
  RAW(clFinish)(queue_);
}

Handle<cl_command_queue> OpenCl::make_queue(cl_command_queue_properties properties) const {
  return RAW(clCreateCommandQueue).make(context_, device_, properties);
}

Handle<cl_mem> OpenCl::allocate(std::size_t bytes, cl_mem_flags flags, void* host) const {
  return RAW(clCreateBuffer).make(context_, CL_MEM_READ_WRITE | flags, bytes, host);
}

Handle<cl_mem> OpenCl::sub_buffer(const Handle<cl_mem>& parent, std::size_t origin, std::size_t bytes) const {
  const cl_buffer_region region{origin, bytes};
  return RAW(clCreateSubBuffer).make(parent, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

void OpenCl::write(const Object& to, std::size_t offset, std::span<const std::byte> data) {
  RAW(clEnqueueWriteBuffer)(queue_, memory(to), CL_TRUE, offset, data.size(), data);
  finish();
}

void OpenCl::read(const Object& from, std::size_t offset, std::span<std::byte> data) {
  RAW(clEnqueueReadBuffer)(queue_, memory(from), CL_TRUE, offset, data.size(), data);
}

void OpenCl::copy(const Object& to, std::size_t to_offset, const Object& from, std::size_t from_offset,
                  std::size_t bytes) {
  RAW(clEnqueueCopyBuffer)(queue_, memory(from), memory(to), from_offset, to_offset, bytes);
  finish();
}

void OpenCl::fill(const Object& to, std::size_t offset, std::size_t bytes, std::byte value) {
  const std::vector pattern(std::gcd(std::gcd(offset, bytes), 16), value);
  RAW(clEnqueueFillBuffer)(queue_, memory(to), pattern, pattern.size(), offset, bytes);
  finish();
}

Handle<cl_program> OpenCl::program(const std::string& source) const {
  const char* characters = source.c_str();
  return RAW(clCreateProgramWithSource).make(context_, 1, &characters);
}

void OpenCl::build(cl_program program, std::string_view source, const std::string& options) const {
  RunningCall::note_build(source);
  const cl_int status = RAW(clBuildProgram).status(program, 1, &device_, options);
  std::size_t size = 0;
  RAW(clGetProgramBuildInfo).status(program, device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  RAW(clGetProgramBuildInfo).status(program, device_, CL_PROGRAM_BUILD_LOG, size, log);
  RunningCall::note_build(source, log);
  check(status, "clBuildProgram");
}

Object OpenCl::build(std::string_view source) {
  return compile(std::string(embedded("prelude.cl")).append(source), usual_options);
}

Object OpenCl::compile(const std::string& source, const std::string& options) {
  Handle<cl_program> made = program(source);
  build(made, source, options);
  return made;
}

std::string OpenCl::save(const Object& program) {
  const Handle<cl_program> saved(program);
  const auto size = RAW(clGetProgramInfo).ask<std::size_t>(saved, CL_PROGRAM_BINARY_SIZES);
  if (size == 0) throw Unsupported("the driver gives no binary of a program");
  std::string binary(size, '\0');
  char* place = binary.data();
  RAW(clGetProgramInfo)(saved, CL_PROGRAM_BINARIES, sizeof(place), static_cast<void*>(&place));
  return binary;
}

Object OpenCl::load(const std::string& binary) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  auto loaded = RAW(clCreateProgramWithBinary).make(context_, 1, &device_, &size, &bytes);
  build(loaded, "", usual_options);
  return loaded;
}

Handle<cl_kernel> OpenCl::kernel(const Handle<cl_program>& program, const std::string& name) const {
  return RAW(clCreateKernel).make(program, name);
}

Prepared OpenCl::prepare_at(const Shape& offset, const Object& program, const std::string& name, const Shape& global,
                            const Shape& local, const Arguments& arguments) {
  const Handle<cl_kernel> launched = kernel(program, name);
  set_arguments(launched, arguments);
  const auto ask = [&](cl_kernel_work_group_info question) {
    return RAW(clGetKernelWorkGroupInfo).ask<std::size_t>(launched, device_, question);
  };
  if (ask(CL_KERNEL_LOCAL_MEM_SIZE) > info_.local_memory_bytes)
    throw Unsupported(info_.id + " has too little local memory for this kernel");
  const std::size_t most = ask(CL_KERNEL_WORK_GROUP_SIZE);
  const Shape group = choose_group(info_, tries_large_groups && !local.empty() ? SIZE_MAX : most, global, local);
  const bool is_large =
      std::cmp_greater(std::reduce(group.begin(), group.end(), std::int64_t{1}, std::multiplies()), most);
  const std::vector<std::size_t> global_size(global.begin(), global.end());
  const std::vector<std::size_t> local_size(group.begin(), group.end());
  const std::vector<std::size_t> start(offset.begin(), offset.end());
  return [this, launched, start, global_size, local_size, arguments, is_large](bool is_timed) {
    cl_event made = nullptr;
    const cl_int status =
        RAW(clEnqueueNDRangeKernel)
            .status(queue_, launched, global_size.size(), start.empty() ? nullptr : start.data(), global_size,
                    local_size[0] == 0 ? nullptr : local_size.data(), 0, nullptr, is_timed ? &made : nullptr);
    if (status != CL_SUCCESS && is_large)
      throw Unsupported(info_.id + " cannot run this kernel in work-groups as large as the case's");
    check(status, "clEnqueueNDRangeKernel");
    const auto event = own(made);
    finish();
    return is_timed ? seconds_from(event, CL_PROFILING_COMMAND_START, event) : 0;
  };
}

Object OpenCl::pin(std::size_t bytes) {
  const auto storage = allocate(bytes, CL_MEM_ALLOC_HOST_PTR, nullptr);
  return {RAW(clEnqueueMapBuffer).pointer(queue_, storage, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes),
          [storage, queue = queue_](void* mapped) {
            RAW(clEnqueueUnmapMemObject).status(queue, storage, mapped);
            RAW(clFinish).status(queue);
          }};
}

Handle<cl_mem> OpenCl::image(const HostArray& texels, const TextureOptions& options, const Object& storage,
                             cl_mem_flags access) const {
  const TexelShape shape(texels, options);
  if (shape.dimensions == 3 && info_.max_texture_3d == 0) throw Unsupported(info_.id + " has no 3D images");
  const cl_image_format format = format_of(texels.dtype(), options);
  cl_image_desc description{};
  description.image_type =
      std::array<cl_mem_object_type, 3>{CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D}.at(
          shape.dimensions - 1);
  description.image_width = shape.extent[0];
  description.image_height = shape.extent[1];
  description.image_depth = shape.extent[2];
  description.buffer = memory(storage);
  return image(format, description, access);
}

Handle<cl_mem> OpenCl::image(const cl_image_format& format, const cl_image_desc& description,
                             cl_mem_flags access) const {
  const auto is_wanted = [&](const auto& named) { return is_same(named.second, format); };
  if (!contains(listed_formats(context_, description.image_type, access), format) &&
      std::ranges::none_of(required_formats(device_, description.image_type, access), is_wanted))
    throw Unsupported("the driver does not list this image format");
  return RAW(clCreateImage).make(context_, access, &format, &description);
}

Handle<cl_sampler> OpenCl::sampler(bool normalized, cl_addressing_mode address, Filter filter) const {
  const cl_filter_mode mode = filter == Filter::linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST;
  return RAW(clCreateSampler).make(context_, normalized, address, mode);
}

Arguments OpenCl::texture(const HostArray& texels, const TextureOptions& options, bool through_buffer) {
  const TexelShape shape(texels, options);
  Object storage;
  if (shape.dimensions == 1 || through_buffer) {
    storage = allocate(texels.bytes().size());
    write(storage, 0, texels.bytes());
  }
  if (shape.dimensions == 1) {
    // The buffer is kept until after its image.
    const auto both = std::make_shared<std::pair<Object, Object>>(storage, image(texels, options, storage));
    return {Argument::handle(Object(both, both->second.get()))};
  }
  const Object made = image(texels, options);
  const std::array<std::size_t, 3> origin{};
  if (through_buffer) {
    RAW(clEnqueueCopyBufferToImage)(queue_, memory(storage), memory(made), 0, origin, shape.extent);
  } else {
    RAW(clEnqueueWriteImage)(queue_, memory(made), CL_TRUE, origin, shape.extent, 0, 0, texels);
  }
  finish();
  return {Argument::handle(made), sampler(options).front()};
}

Arguments OpenCl::sampler(const TextureOptions& options) {
  const std::map<Address, cl_addressing_mode> modes{{Address::clamp, CL_ADDRESS_CLAMP_TO_EDGE},
                                                    {Address::border, CL_ADDRESS_CLAMP},
                                                    {Address::wrap, CL_ADDRESS_REPEAT},
                                                    {Address::mirror, CL_ADDRESS_MIRRORED_REPEAT}};
  return {Argument::handle(sampler(options.normalized_coordinates, modes.at(options.address), options.filter))};
}

Surface OpenCl::surface(const HostArray& texels, const TextureOptions& options) {
  return filled(image(texels, options, {}, CL_MEM_WRITE_ONLY), texels, options);
}

Surface OpenCl::image_array(const HostArray& texels, const TextureOptions& options, bool is_written) {
  const TexelShape shape(texels, options);
  cl_image_desc description{};
  description.image_type = shape.dimensions == 2 ? CL_MEM_OBJECT_IMAGE1D_ARRAY : CL_MEM_OBJECT_IMAGE2D_ARRAY;
  description.image_width = shape.extent[0];
  description.image_height = shape.dimensions == 2 ? 0 : shape.extent[1];
  description.image_array_size = shape.extent.at(shape.dimensions - 1);
  const cl_mem_flags access = is_written ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY;
  return filled(image(format_of(texels.dtype(), options), description, access), texels, options);
}

Surface OpenCl::filled(const Object& made, const HostArray& texels, const TextureOptions& options) {
  static constexpr std::array<std::size_t, 3> origin{};
  const auto extent = TexelShape(texels, options).extent;
  RAW(clEnqueueWriteImage)(queue_, memory(made), CL_TRUE, origin, extent, 0, 0, texels);
  return {Argument::handle(made), [this, made, extent](std::span<std::byte> to) {
            RAW(clEnqueueReadImage)(queue_, memory(made), CL_TRUE, origin, extent, 0, 0, to);
          }};
}

std::optional<std::size_t> OpenCl::used_bytes() {
  if (!info_.shares_host_memory) return std::nullopt;
  // Such a GPU's buffers are no part of the process, and only what the host has left shows them.
  if (info_.kind == DeviceKind::gpu) return SIZE_MAX / 2 - support::available_host_bytes();
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

Object OpenCl::mark() {
  auto marker = RAW(clEnqueueMarkerWithWaitList).event(queue_);
  RAW(clWaitForEvents)(1, marker.list());
  return marker;
}

double OpenCl::seconds_between(const Object& first, const Object& second) {
  return seconds_from(Handle<cl_event>(first), CL_PROFILING_COMMAND_END, Handle<cl_event>(second));
}

double OpenCl::timer_seconds() {
  const auto nanoseconds = RAW(clGetDeviceInfo).ask<std::size_t>(device_, CL_DEVICE_PROFILING_TIMER_RESOLUTION);
  return 1e-9 * static_cast<double>(nanoseconds);
}

}  // namespace gpuassay::raw
