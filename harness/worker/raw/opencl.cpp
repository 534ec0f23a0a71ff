#include "raw/opencl.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <map>
#include <numeric>
#include <thread>

#include "opencl/status_names.hpp"
#include "raw/texel_shape.hpp"
#include "support/host.hpp"

namespace gpuassay::raw {
namespace {

using namespace std::chrono_literals;

constexpr const char* usual_options = "-cl-kernel-arg-info";

cl_program program_of(const Object& object) {
  return static_cast<cl_program>(object.get());
}

Object make_context(cl_device_id device) {
  return create("clCreateContext", clReleaseContext, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
}

// On a GPU a context takes far longer than a case, so a worker's cases share one, which is left to its exit.
Object shared_context(cl_device_id device) {
  static auto* const contexts = new std::map<cl_device_id, Object>;
  Object& context = (*contexts)[device];
  if (!context) context = make_context(device);
  return context;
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

void check(cl_int status, std::string_view call) {
  if (status != CL_SUCCESS) opencl::failed_call(call, status).raise<std::runtime_error>();
}

std::jthread open_soon(const Object& user_event) {
  return std::jthread([user_event] {
    std::this_thread::sleep_for(30ms);
    clSetUserEventStatus(static_cast<cl_event>(user_event.get()), CL_COMPLETE);
  });
}

void expect_status(cl_int status, cl_int expected, std::string_view call) {
  if (status == expected) return;
  throw std::runtime_error(std::string(call) + " gave " + opencl::failed_call(call, status).describe_status() +
                           ", and the specification asks for " + opencl::failed_call(call, expected).describe_status());
}

OpenCl::OpenCl(const Device& device, bool own_context)
    : device_(std::bit_cast<cl_device_id>(device.native_handle())),
      info_(device.info()),
      context_(own_context ? make_context(device_) : shared_context(device_)),
      queue_(make_queue()) {}

Object OpenCl::make_queue() const {
  return create("clCreateCommandQueue", clReleaseCommandQueue, clCreateCommandQueue, context(), device_,
                CL_QUEUE_PROFILING_ENABLE);
}

Object OpenCl::allocate(std::size_t bytes, cl_mem_flags flags, void* host) const {
  return create("clCreateBuffer", clReleaseMemObject, clCreateBuffer, context(), CL_MEM_READ_WRITE | flags, bytes,
                host);
}

Object OpenCl::sub_buffer(const Object& parent, std::size_t origin, std::size_t bytes) const {
  const cl_buffer_region region{origin, bytes};
  return create("clCreateSubBuffer", clReleaseMemObject, clCreateSubBuffer, memory(parent), CL_MEM_READ_WRITE,
                CL_BUFFER_CREATE_TYPE_REGION, &region);
}

void OpenCl::write(const Object& to, std::size_t offset, std::span<const std::byte> data) {
  check(clEnqueueWriteBuffer(queue(), memory(to), CL_TRUE, offset, data.size(), data.data(), 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
  finish();
}

void OpenCl::read(const Object& from, std::size_t offset, std::span<std::byte> data) {
  check(clEnqueueReadBuffer(queue(), memory(from), CL_TRUE, offset, data.size(), data.data(), 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
}

void OpenCl::copy(const Object& to, std::size_t to_offset, const Object& from, std::size_t from_offset,
                  std::size_t bytes) {
  check(clEnqueueCopyBuffer(queue(), memory(from), memory(to), from_offset, to_offset, bytes, 0, nullptr, nullptr),
        "clEnqueueCopyBuffer");
  finish();
}

void OpenCl::fill(const Object& to, std::size_t offset, std::size_t bytes, std::byte value) {
  const std::vector pattern(std::gcd(std::gcd(offset, bytes), 16), value);
  check(clEnqueueFillBuffer(queue(), memory(to), pattern.data(), pattern.size(), offset, bytes, 0, nullptr, nullptr),
        "clEnqueueFillBuffer");
  finish();
}

void OpenCl::copy_across_queues(const Object& to, const Object& from, std::span<std::byte> data) {
  const Object second_owner = make_queue();
  auto* const second = static_cast<cl_command_queue>(second_owner.get());
  const Object gate_owner = create("clCreateUserEvent", clReleaseEvent, clCreateUserEvent, context());
  auto* gate = static_cast<cl_event>(gate_owner.get());
  cl_event copied = nullptr;
  cl_event fetched = nullptr;
  check(clEnqueueBarrierWithWaitList(queue(), 1, &gate, nullptr), "clEnqueueBarrierWithWaitList");
  check(clEnqueueCopyBuffer(queue(), memory(from), memory(to), 0, 0, data.size(), 0, nullptr, nullptr),
        "clEnqueueCopyBuffer");
  check(clEnqueueMarkerWithWaitList(queue(), 0, nullptr, &copied), "clEnqueueMarkerWithWaitList");
  const Object copied_owner = own(copied);
  check(clEnqueueBarrierWithWaitList(second, 1, &copied, nullptr), "clEnqueueBarrierWithWaitList");
  check(clEnqueueReadBuffer(second, memory(to), CL_FALSE, 0, data.size(), data.data(), 0, nullptr, &fetched),
        "clEnqueueReadBuffer");
  const Object fetched_owner = own(fetched);
  const std::jthread opener = open_soon(gate_owner);
  check(clFlush(queue()), "clFlush");
  check(clFlush(second), "clFlush");
  check(clWaitForEvents(1, &fetched), "clWaitForEvents");
}

void OpenCl::build(const Object& program, std::string_view source, const std::string& options) const {
  RunningCall::note_build(source);
  const cl_int status = clBuildProgram(program_of(program), 1, &device_, options.c_str(), nullptr, nullptr);
  std::size_t size = 0;
  clGetProgramBuildInfo(program_of(program), device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  clGetProgramBuildInfo(program_of(program), device_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  RunningCall::note_build(source, log);
  check(status, "clBuildProgram");
}

Object OpenCl::build(std::string_view source) {
  return compile(std::string(embedded("prelude.cl")).append(source), usual_options);
}

Object OpenCl::compile(const std::string& source, const std::string& options) {
  const char* characters = source.c_str();
  Object program = create("clCreateProgramWithSource", clReleaseProgram, clCreateProgramWithSource, context(), 1,
                          &characters, nullptr);
  build(program, source, options);
  return program;
}

std::string OpenCl::save(const Object& program) {
  std::size_t size = 0;
  check(clGetProgramInfo(program_of(program), CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr),
        "clGetProgramInfo");
  if (size == 0) throw Unsupported("the driver gives no binary of a program");
  std::string binary(size, '\0');
  char* place = binary.data();
  check(clGetProgramInfo(program_of(program), CL_PROGRAM_BINARIES, sizeof(place), static_cast<void*>(&place), nullptr),
        "clGetProgramInfo");
  return binary;
}

Object OpenCl::load(const std::string& binary) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Object program = create("clCreateProgramWithBinary", clReleaseProgram, clCreateProgramWithBinary, context(), 1,
                          &device_, &size, &bytes, nullptr);
  build(program, "", usual_options);
  return program;
}

Object OpenCl::kernel(const Object& program, const std::string& name) const {
  return create("clCreateKernel", clReleaseKernel, clCreateKernel, program_of(program), name.c_str());
}

double OpenCl::launch(const Object& program, const std::string& name, const Shape& global, const Shape& local,
                      const Arguments& arguments) {
  const Object owner = kernel(program, name);
  auto* const launched = static_cast<cl_kernel>(owner.get());
  for (cl_uint index = 0; index < arguments.size(); ++index) {
    const Argument& argument = arguments[index];
    const bool is_local = argument.local_bytes > 0;
    check(clSetKernelArg(launched, index, is_local ? argument.local_bytes : argument.bytes.size(),
                         is_local ? nullptr : argument.bytes.data()),
          "clSetKernelArg");
  }
  const std::vector<std::size_t> global_size(global.begin(), global.end());
  const auto ask = [&](cl_kernel_work_group_info question) {
    std::size_t answer = 0;
    check(clGetKernelWorkGroupInfo(launched, device_, question, sizeof(answer), &answer, nullptr),
          "clGetKernelWorkGroupInfo");
    return answer;
  };
  if (ask(CL_KERNEL_LOCAL_MEM_SIZE) > info_.local_memory_bytes)
    throw Unsupported(info_.id + " has too little local memory for this kernel");
  const Shape group = choose_group(info_, ask(CL_KERNEL_WORK_GROUP_SIZE), global, local);
  const std::vector<std::size_t> local_size(group.begin(), group.end());
  cl_event event = nullptr;
  check(clEnqueueNDRangeKernel(queue(), launched, global.size(), nullptr, global_size.data(), local_size.data(), 0,
                               nullptr, &event),
        "clEnqueueNDRangeKernel");
  const Object event_owner = own(event);
  finish();
  const auto time_of = [&](cl_profiling_info moment) {
    cl_long nanoseconds = 0;
    check(clGetEventProfilingInfo(event, moment, sizeof(nanoseconds), &nanoseconds, nullptr),
          "clGetEventProfilingInfo");
    return nanoseconds;
  };
  return 1e-9 * static_cast<double>(time_of(CL_PROFILING_COMMAND_END) - time_of(CL_PROFILING_COMMAND_START));
}

Object OpenCl::image(const HostArray& texels, const TextureOptions& options, const Object& storage,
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

  std::vector<cl_image_format> offered(1024);
  check(clGetSupportedImageFormats(context(), access, description.image_type, offered.size(), offered.data(), nullptr),
        "clGetSupportedImageFormats");
  const auto is_wanted = [&](const cl_image_format& other) {
    return std::bit_cast<cl_ulong>(other) == std::bit_cast<cl_ulong>(format);
  };
  if (std::none_of(offered.begin(), offered.end(), is_wanted))
    throw Unsupported("the driver does not list this image format");
  return create("clCreateImage", clReleaseMemObject, clCreateImage, context(), access, &format, &description, nullptr);
}

Object OpenCl::sampler(bool normalized, cl_addressing_mode address, Filter filter) const {
  return create("clCreateSampler", clReleaseSampler, clCreateSampler, context(), normalized, address,
                filter == Filter::linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST);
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
    check(clEnqueueCopyBufferToImage(queue(), memory(storage), memory(made), 0, origin.data(), shape.extent.data(), 0,
                                     nullptr, nullptr),
          "clEnqueueCopyBufferToImage");
  } else {
    check(clEnqueueWriteImage(queue(), memory(made), CL_TRUE, origin.data(), shape.extent.data(), 0, 0,
                              texels.bytes().data(), 0, nullptr, nullptr),
          "clEnqueueWriteImage");
  }
  finish();
  const std::map<Address, cl_addressing_mode> modes{{Address::clamp, CL_ADDRESS_CLAMP_TO_EDGE},
                                                    {Address::border, CL_ADDRESS_CLAMP},
                                                    {Address::wrap, CL_ADDRESS_REPEAT},
                                                    {Address::mirror, CL_ADDRESS_MIRRORED_REPEAT}};
  return {Argument::handle(made),
          Argument::handle(sampler(options.normalized_coordinates, modes.at(options.address), options.filter))};
}

Surface OpenCl::surface(const HostArray& texels, const TextureOptions& options) {
  const Object made = image(texels, options, {}, CL_MEM_WRITE_ONLY);
  static constexpr std::array<std::size_t, 3> origin{};
  const auto extent = TexelShape(texels, options).extent;
  check(clEnqueueWriteImage(queue(), memory(made), CL_TRUE, origin.data(), extent.data(), 0, 0, texels.bytes().data(),
                            0, nullptr, nullptr),
        "clEnqueueWriteImage");
  return {Argument::handle(made), [this, made, extent](std::span<std::byte> to) {
            check(clEnqueueReadImage(queue(), memory(made), CL_TRUE, origin.data(), extent.data(), 0, 0, to.data(), 0,
                                     nullptr, nullptr),
                  "clEnqueueReadImage");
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

double OpenCl::timer_seconds() {
  std::size_t nanoseconds = 0;
  check(clGetDeviceInfo(device_, CL_DEVICE_PROFILING_TIMER_RESOLUTION, sizeof(nanoseconds), &nanoseconds, nullptr),
        "clGetDeviceInfo");
  return 1e-9 * static_cast<double>(nanoseconds);
}

}  // namespace gpuassay::raw
