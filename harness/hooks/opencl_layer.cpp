// The OpenCL loader layer.

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>

#include "hooks/opencl_commands.hpp"
#include "hooks/opencl_driver.hpp"
#include "hooks/opencl_extensions.hpp"
#include "hooks/opencl_objects.hpp"
#include "hooks/opencl_queues.hpp"
#include "hooks/recorder/opencl/layer.hpp"

namespace gpuassay::watch {
namespace {

using client::Claim;

bool lazy = false;
std::atomic_flag has_loader;

// Making and releasing memory.

template <class Create>
cl_mem create(cl_context context, Kind kind, std::uint64_t bytes, cl_int* error, Create call) {
  // The driver has its own errors for these.
  if (context == nullptr || bytes == 0) return call(error);
  std::optional<Claim> claim = Claim::make(device_of(context), kind, bytes, lazy);
  if (!claim) return give<cl_mem>(nullptr, out_of_memory, error);
  cl_int status = CL_SUCCESS;
  cl_mem object = call(&status);
  if (object != nullptr) {
    claim->grant(bytes);
    objects().add(object, std::move(*claim));
  } else if (is_shortage(status)) {
    claim->record_shortage();
  }
  return give(object, status, error);
}

template <class Create>
cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host, cl_int* error, Create call) {
  const bool is_view_of_svm = (flags & CL_MEM_USE_HOST_PTR) != 0 && objects().is_in_svm(host);
  return is_view_of_svm ? call(error) : create(context, Kind::buffer, bytes, error, call);
}

// Only the driver knows the size of every format's texel, so the ledger is asked second.
template <class Create>
cl_mem create_image(cl_context context, const cl_image_desc* shape, cl_int* error, Create call) {
  cl_int status = CL_SUCCESS;
  cl_mem image = call(&status);
  if (image == nullptr) {
    if (is_shortage(status) && context != nullptr) client::record_unspecified_shortage(device_of(context));
    return give(image, status, error);
  }
  if (shape->buffer != nullptr) {
    objects().add_view(image, shape->buffer);
    return give(image, status, error);
  }
  const auto made = [&](cl_int* outcome) { return give(image, status, outcome); };
  if (create(context, Kind::image, image_bytes(image, *shape), error, made) != nullptr) return image;
  below.clReleaseMemObject(image);
  return nullptr;
}

cl_image_desc shape_of(cl_mem_object_type type, size_t width, size_t height, size_t depth) {
  cl_image_desc shape{};
  shape.image_type = type;
  shape.image_width = width;
  shape.image_height = height;
  shape.image_depth = depth;
  return shape;
}

// The driver keeps the memory for as long as queued commands use it.
void leave_to_driver(OpenClObjects::Released released) {
  cl_context context = context_of(released.object);
  const auto claim = std::make_shared<Claim>(std::move(released.claim));
  void* const hold = queues().hold(context, claim);
  if (destroys_early(context)) {
    claim->leave_to_driver();
    const auto drop = [](cl_mem /*object*/, void* kept) { delete static_cast<std::shared_ptr<Claim>*>(kept); };
    auto* const kept = new std::shared_ptr(claim);
    if (below.clSetMemObjectDestructorCallback(released.object, drop, kept) != CL_SUCCESS) delete kept;
  } else if (hold != nullptr) {
    const auto end_hold = [](cl_mem /*object*/, void* ended) { queues().end_hold(ended); };
    below.clSetMemObjectDestructorCallback(released.object, end_hold, hold);
  }
}

void watch_buffers(cl_icd_dispatch& table) {
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t bytes, void* host, cl_int* error) {
    return create_buffer(context, flags, bytes, host, error,
                         [&](cl_int* status) { return below.clCreateBuffer(context, flags, bytes, host, status); });
  };
  table.clCreateBufferWithProperties = [](cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                                          size_t bytes, void* host, cl_int* error) {
    return create_buffer(context, flags, bytes, host, error, [&](cl_int* status) {
      return below.clCreateBufferWithProperties(context, properties, flags, bytes, host, status);
    });
  };
  table.clCreatePipe = [](cl_context context, cl_mem_flags flags, cl_uint packet_bytes, cl_uint packets,
                          const cl_pipe_properties* properties, cl_int* error) {
    return create(context, Kind::pipe, std::uint64_t{packet_bytes} * packets, error, [&](cl_int* status) {
      return below.clCreatePipe(context, flags, packet_bytes, packets, properties, status);
    });
  };
  table.clCreateSubBuffer = [](cl_mem parent, auto... rest) {
    cl_mem object = below.clCreateSubBuffer(parent, rest...);
    if (object != nullptr) objects().add_view(object, parent);
    return object;
  };
  table.clRetainMemObject = [](cl_mem object) {
    objects().retain(object);
    return below.clRetainMemObject(object);
  };
  table.clReleaseMemObject = [](cl_mem object) {
    // First, since the driver may then give the handle to another thread.
    if (auto released = objects().release(object)) leave_to_driver(std::move(*released));
    return below.clReleaseMemObject(object);
  };
}

void watch_images(cl_icd_dispatch& table) {
  table.clCreateImage = [](cl_context context, cl_mem_flags flags, const cl_image_format* format,
                           const cl_image_desc* shape, void* host, cl_int* error) {
    return create_image(context, shape, error, [&](cl_int* status) {
      return below.clCreateImage(context, flags, format, shape, host, status);
    });
  };
  table.clCreateImageWithProperties = [](cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                                         const cl_image_format* format, const cl_image_desc* shape, void* host,
                                         cl_int* error) {
    return create_image(context, shape, error, [&](cl_int* status) {
      return below.clCreateImageWithProperties(context, properties, flags, format, shape, host, status);
    });
  };
  table.clCreateImage2D = [](cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                             size_t height, size_t pitch, void* host, cl_int* error) {
    const cl_image_desc shape = shape_of(CL_MEM_OBJECT_IMAGE2D, width, height, 1);
    return create_image(context, &shape, error, [&](cl_int* status) {
      return below.clCreateImage2D(context, flags, format, width, height, pitch, host, status);
    });
  };
  table.clCreateImage3D = [](cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                             size_t height, size_t depth, size_t pitch, size_t slice, void* host, cl_int* error) {
    const cl_image_desc shape = shape_of(CL_MEM_OBJECT_IMAGE3D, width, height, depth);
    return create_image(context, &shape, error, [&](cl_int* status) {
      return below.clCreateImage3D(context, flags, format, width, height, depth, pitch, slice, host, status);
    });
  };
}

void* allocate_svm(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint alignment) {
  if (context == nullptr || bytes == 0) return below.clSVMAlloc(context, flags, bytes, alignment);
  std::optional<Claim> claim = Claim::make(device_of(context), Kind::svm, bytes);
  if (!claim) return nullptr;
  void* start = below.clSVMAlloc(context, flags, bytes, alignment);
  if (start == nullptr) {
    claim->record_shortage();
    return nullptr;
  }
  claim->grant(bytes);
  objects().add_svm(start, bytes, std::move(*claim));
  return start;
}

void watch_svm(cl_icd_dispatch& table) {
  table.clSVMAlloc = allocate_svm;
  table.clSVMFree = [](cl_context context, void* start) {
    objects().take_svm(start);
    below.clSVMFree(context, start);
  };
}

void watch_kernel_arguments(cl_icd_dispatch& table) {
  table.clSetKernelArg = [](cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
    const cl_int status = below.clSetKernelArg(kernel, index, bytes, value);
    if (status != CL_SUCCESS || bytes != sizeof(void*)) return status;
    cl_mem object = nullptr;
    if (value != nullptr) std::memcpy(static_cast<void*>(&object), value, bytes);
    objects().set_argument(kernel, index, object);
    return status;
  };
  table.clSetKernelArgSVMPointer = [](cl_kernel kernel, cl_uint index, const void* value) {
    const cl_int status = below.clSetKernelArgSVMPointer(kernel, index, value);
    if (status == CL_SUCCESS) objects().set_argument(kernel, index, nullptr);
    return status;
  };
  table.clCloneKernel = [](cl_kernel kernel, cl_int* error) {
    cl_kernel clone = below.clCloneKernel(kernel, error);
    if (clone != nullptr) objects().copy_arguments(kernel, clone);
    return clone;
  };
  table.clRetainKernel = [](cl_kernel kernel) {
    objects().retain(kernel);
    return below.clRetainKernel(kernel);
  };
  table.clReleaseKernel = [](cl_kernel kernel) {
    objects().release(kernel);
    return below.clReleaseKernel(kernel);
  };
}

cl_int describe_device(cl_device_id device, cl_device_info question, size_t room, void* answer, size_t* size) {
  const cl_int status = below.clGetDeviceInfo(device, question, room, answer, size);
  const bool is_memory_size = question == CL_DEVICE_GLOBAL_MEM_SIZE || question == CL_DEVICE_MAX_MEM_ALLOC_SIZE ||
                              question == CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE;
  if (status != CL_SUCCESS || !is_memory_size || answer == nullptr || room < sizeof(cl_ulong)) return status;
  cl_ulong bytes = 0;
  std::memcpy(&bytes, answer, sizeof(bytes));
  bytes = client::room(std::nullopt, {bytes, 0}).total_bytes;
  std::memcpy(answer, &bytes, sizeof(bytes));
  return status;
}

void install(cl_icd_dispatch& table) {
  lazy = client::is_lazy();
  table.clGetDeviceInfo = describe_device;
  watch_buffers(table);
  watch_images(table);
  watch_svm(table);
  watch_extensions(table);
  watch_commands(table);
  if (lazy) watch_kernel_arguments(table);
  static std::once_flag once;
  std::call_once(once, [] {
    const auto unlock = [] {
      objects().mutex().unlock();
      queues().mutex().unlock();
    };
    pthread_atfork([] { std::lock(objects().mutex(), queues().mutex()); }, unlock, unlock);
  });
  client::announce(Api::opencl);
}

// ocl-icd splits the list in the environment itself, so child processes would get only its first layer.
void mend_list_of_layers() {
  const char* listed = std::getenv("OPENCL_LAYERS");
  const char* whole = std::getenv("GPUASSAY_WATCH_LAYERS");
  if (listed == nullptr || whole == nullptr) return;
  if (std::string_view(whole).starts_with(std::string(listed) + ":")) setenv("OPENCL_LAYERS", whole, 1);
}

}  // namespace
}  // namespace gpuassay::watch

#pragma GCC visibility push(default)
extern "C" cl_int clGetLayerInfo(cl_layer_info question, size_t room, void* answer, size_t* size) {
  static constexpr cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  static constexpr auto name = std::to_array("gpuassay watch");
  if (question != CL_LAYER_API_VERSION && question != CL_LAYER_NAME) return CL_INVALID_VALUE;
  const auto value = question == CL_LAYER_NAME ? std::as_bytes(std::span(name.begin(), name.end()))
                                               : std::as_bytes(std::span(&version, 1));
  if (size != nullptr) *size = value.size();
  if (answer == nullptr) return CL_SUCCESS;
  if (room < value.size()) return CL_INVALID_VALUE;
  std::memcpy(answer, value.data(), value.size());
  return CL_SUCCESS;
}

extern "C" cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                              const cl_icd_dispatch** own) {
  using namespace gpuassay::watch;
  static cl_icd_dispatch table;
  if (!client::connect()) return CL_INVALID_OPERATION;
  mend_list_of_layers();
  if (has_loader.test_and_set()) {
    // The layer has one table of what is below it, and that leads into the first loader.
    client::announce(Api::opencl, "the program has two OpenCL loaders, and only the first to start is watched");
    return CL_INVALID_OPERATION;
  }
  *own_entries = std::min<cl_uint>(entries, sizeof(table) / sizeof(void*));
  std::copy_n(reinterpret_cast<const std::byte*>(target), *own_entries * sizeof(void*),
              reinterpret_cast<std::byte*>(&below));
  table = below;
  install(table);
  gpuassay::recorder::install(table);
  *own = &table;
  return CL_SUCCESS;
}

// The entry points of version 1.0.1 of the layer API. ocl-icd 2.3.5 rejects a layer that lacks them.

extern "C" cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                                            const cl_icd_dispatch** own, const cl_properties* /*properties*/) {
  return clInitLayer(entries, target, own_entries, own);
}

extern "C" cl_int clDeinitLayer() {
  gpuassay::watch::has_loader.clear();
  return CL_SUCCESS;
}
#pragma GCC visibility pop
