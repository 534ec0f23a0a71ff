// An OpenCL context, with its buffers, images and page-locked memory.

#include <algorithm>

#include "gpuassay/byte_size.hpp"
#include "gpuassay/error.hpp"
#include "session.hpp"

namespace gpuassay::opencl {
namespace {

/// OpenCL has page-locked memory only as a mapped buffer.
class PinnedMemory final : public backend::Memory {
 public:
  PinnedMemory(std::shared_ptr<Session> session, std::size_t bytes)
      : session_(std::move(session)),
        buffer_(create<MemoryHandle>("clCreateBuffer", clCreateBuffer, session_->context(),
                                     CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, nullptr)),
        data_(create<void*>("clEnqueueMapBuffer", clEnqueueMapBuffer, session_->service_queue(), buffer_.get(), CL_TRUE,
                            CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr)) {}

  ~PinnedMemory() override {
    if (!detail::may_call_driver()) return;
    clEnqueueUnmapMemObject(session_->service_queue(), buffer_.get(), data_, 0, nullptr, nullptr);
    session_->finish(session_->service_queue());
  }

  std::uintptr_t handle() const noexcept override { return reinterpret_cast<std::uintptr_t>(data_); }

 private:
  std::shared_ptr<Session> session_;
  MemoryHandle buffer_;
  void* data_;
};

cl_channel_type channel_type(const Dtype& channel, bool normalized) {
  using BySize = std::array<cl_channel_type, 3>;
  const std::size_t size = channel.size() / 2;
  if (channel.kind() == Dtype::Kind::floating) return channel.size() == 2 ? CL_HALF_FLOAT : CL_FLOAT;
  if (channel.kind() == Dtype::Kind::signed_integer) {
    return (normalized ? BySize{CL_SNORM_INT8, CL_SNORM_INT16}
                       : BySize{CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32})[size];
  }
  return (normalized ? BySize{CL_UNORM_INT8, CL_UNORM_INT16}
                     : BySize{CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32})[size];
}

cl_image_format format_of(const backend::ImageDescription& image) {
  constexpr std::array<cl_channel_order, 3> orders{CL_R, CL_RG, CL_RGBA};
  return {orders.at(image.options.channels / 2), channel_type(image.channel, image.options.normalized_values)};
}

cl_mem_object_type type_of(const backend::ImageDescription& image) {
  constexpr std::array<cl_mem_object_type, 3> types{CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE2D,
                                                    CL_MEM_OBJECT_IMAGE3D};
  return types.at(image.dimensions - 1);
}

SamplerHandle make_sampler(cl_context context, const TextureOptions& options) {
  constexpr std::array<cl_addressing_mode, 4> modes{CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT,
                                                    CL_ADDRESS_MIRRORED_REPEAT};
  return create<SamplerHandle>("clCreateSampler", clCreateSampler, context, options.normalized_coordinates,
                               modes.at(static_cast<std::size_t>(options.address)),
                               options.filter == Filter::linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST);
}

// Drivers disagree on which of two statuses means that memory is out.
void check_commit(cl_int status, std::string_view call) {
  if (status == CL_OUT_OF_RESOURCES) failed_call(call, status).raise<OutOfMemory>();
  check(status, call);
}

}  // namespace

Session::Session(cl_device_id device, DeviceInfo info, Quirks quirks)
    : device_(device), info_(std::move(info)), quirks_(quirks) {
  auto* platform = query_value<cl_platform_id>("clGetDeviceInfo", clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  compiler_ = query_text("clGetPlatformInfo", clGetPlatformInfo, platform, CL_PLATFORM_VERSION);
  const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                        reinterpret_cast<cl_context_properties>(platform), 0};
  context_ = create<ContextHandle>("clCreateContext", clCreateContext, properties.data(), 1, &device, nullptr, nullptr);
  service_queue_ = create<QueueHandle>("clCreateCommandQueue", clCreateCommandQueue, context(), device, 0);
}

cl_int Session::finish(cl_command_queue queue) const {
  if (!quirks_.finish_skips_flushed) return clFinish(queue);
  cl_event event = nullptr;
  const cl_int status = clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event);
  if (status != CL_SUCCESS) return status;
  const EventHandle marker(event);
  return clWaitForEvents(1, &event);
}

void Session::require_host_room(std::size_t bytes) const {
  if (quirks_.aborts_without_memory && !host_has_room(bytes)) throw OutOfMemory("the host has no room for it");
}

std::unique_ptr<backend::Memory> Session::allocate(std::size_t bytes, Placement placement) {
  require_host_room(bytes);
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (placement == Placement::host ? CL_MEM_ALLOC_HOST_PTR : 0);
  auto memory = std::make_unique<Memory>();
  memory->session = shared();
  memory->size = bytes;
  cl_int status = CL_SUCCESS;
  memory->object.reset(clCreateBuffer(context(), flags, bytes, nullptr, &status));
  check_commit(status, "clCreateBuffer");
  // A driver may put off allocating until the first use.
  const std::byte zero{};
  check_commit(clEnqueueWriteBuffer(service_queue(), memory->object.get(), CL_TRUE, 0, 1, &zero, 0, nullptr, nullptr),
               "clEnqueueWriteBuffer");
  // A blocking write may still be on its way, and would then land on what another queue has written since.
  check_commit(finish(service_queue()), "clFinish");
  return memory;
}

std::unique_ptr<backend::Memory> Session::allocate_pinned(std::size_t bytes) {
  if (bytes > info_.max_allocation_bytes) {
    throw OutOfMemory("page-locked memory on " + info_.id + " is limited to " +
                      format_bytes(info_.max_allocation_bytes));
  }
  require_host_room(bytes);
  return std::make_unique<PinnedMemory>(shared(), bytes);
}

MemoryHandle make_sub_buffer(const backend::Region& region) {
  if (region.size == static_cast<const Memory&>(*region.memory).size) return nullptr;
  const cl_buffer_region range{region.offset, region.size};
  return create<MemoryHandle>("clCreateSubBuffer", clCreateSubBuffer, object_of(*region.memory), CL_MEM_READ_WRITE,
                              CL_BUFFER_CREATE_TYPE_REGION, &range);
}

std::unique_ptr<backend::Memory> Session::make_image(const backend::ImageDescription& image, backend::Region storage) {
  auto memory = std::make_unique<Memory>();
  memory->session = shared();
  cl_image_desc description{};
  description.image_type = type_of(image);
  description.image_width = image.extent[0];
  description.image_height = image.extent[1];
  description.image_depth = image.extent[2];
  if (storage.memory != nullptr) {
    if (storage.offset != 0) memory->under = make_sub_buffer(storage);
    description.buffer = memory->under ? memory->under.get() : object_of(*storage.memory);
  } else {
    require_host_room(image.row_bytes() * image.extent[1] * image.extent[2]);
  }
  const cl_image_format format = format_of(image);
  memory->object =
      create<MemoryHandle>("clCreateImage", clCreateImage, context(), CL_MEM_READ_ONLY, &format, &description, nullptr);
  memory->sampler = make_sampler(context(), image.options);
  return memory;
}

bool Session::has_format(const backend::ImageDescription& image) {
  cl_uint count = 0;
  check(clGetSupportedImageFormats(context(), CL_MEM_READ_ONLY, type_of(image), 0, nullptr, &count),
        "clGetSupportedImageFormats");
  if (count == 0) return false;
  std::vector<cl_image_format> formats(count);
  check(clGetSupportedImageFormats(context(), CL_MEM_READ_ONLY, type_of(image), count, formats.data(), nullptr),
        "clGetSupportedImageFormats");
  const cl_image_format wanted = format_of(image);
  return std::any_of(formats.begin(), formats.end(), [&](const cl_image_format& format) {
    return format.image_channel_order == wanted.image_channel_order &&
           format.image_channel_data_type == wanted.image_channel_data_type;
  });
}

}  // namespace gpuassay::opencl
