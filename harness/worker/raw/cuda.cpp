#include <bit>
#include <filesystem>
#include <map>
#include <thread>

#include "cuda/driver_api.hpp"
#include "cuda/nvrtc.hpp"
#include "raw/driver.hpp"
#include "raw/texel_shape.hpp"

#define GPUASSAY_RAW_CALL(call, ...) check(api().call(__VA_ARGS__), #call)

namespace gpuassay::raw {
namespace {

using cuda::api;
using namespace std::chrono_literals;

void check(CUresult status, std::string_view call) {
  if (status != CUDA_SUCCESS) api().failed_call(call, status).raise<std::runtime_error>();
}

template <class Handle>
Handle handle(const Object& object) {
  return std::bit_cast<Handle>(object.get());
}

CUdeviceptr address(const Object& object, std::size_t offset = 0) {
  return handle<CUdeviceptr>(object) + offset;
}

// Owns a handle, and keeps `under` until that is released.
template <class Handle>
Object own(Handle made, Traced<CUresult(Handle)> release, const Object& under = {}) {
  return {std::bit_cast<void*>(made), [release, under](void* held) { release(std::bit_cast<Handle>(held)); }};
}

const cuda::Nvrtc& nvrtc() {
  int driver_version = 0;
  GPUASSAY_RAW_CALL(cuDriverGetVersion, &driver_version);
  return cuda::Nvrtc::open(driver_version);
}

Object make_stream() {
  CUstream stream = nullptr;
  GPUASSAY_RAW_CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return own(stream, api().cuStreamDestroy);
}

Object record(CUstream stream) {
  CUevent event = nullptr;
  GPUASSAY_RAW_CALL(cuEventCreate, &event, CU_EVENT_DEFAULT);
  Object owner = own(event, api().cuEventDestroy);
  GPUASSAY_RAW_CALL(cuEventRecord, event, stream);
  return owner;
}

CUarray_format format_of(const Dtype& channel) {
  const std::map<std::string, CUarray_format> formats{
      {"int8", CU_AD_FORMAT_SIGNED_INT8},      {"int16", CU_AD_FORMAT_SIGNED_INT16},
      {"int32", CU_AD_FORMAT_SIGNED_INT32},    {"uint8", CU_AD_FORMAT_UNSIGNED_INT8},
      {"uint16", CU_AD_FORMAT_UNSIGNED_INT16}, {"uint32", CU_AD_FORMAT_UNSIGNED_INT32},
      {"float16", CU_AD_FORMAT_HALF},          {"float32", CU_AD_FORMAT_FLOAT}};
  return formats.at(channel.name());
}

/// The device's primary context, current for as long as this lives.
class Current {
 public:
  explicit Current(CUdevice device) : device_(device) {
    CUcontext context = nullptr;
    GPUASSAY_RAW_CALL(cuDevicePrimaryCtxRetain, &context, device);
    GPUASSAY_RAW_CALL(cuCtxPushCurrent, context);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    CUcontext context = nullptr;
    driver_.cuCtxPopCurrent(&context);
    driver_.cuDevicePrimaryCtxRelease(device_);
  }

 private:
  const cuda::DriverApi& driver_ = api();
  CUdevice device_;
};

class Cuda final : public Driver {
 public:
  explicit Cuda(const Device& device)
      : info_(device.info()), current_(static_cast<CUdevice>(device.native_handle())), stream_(make_stream()) {
    // Making a primary context takes far longer than a case, so one reference is left to the process's exit.
    static CUcontext kept = nullptr;
    if (kept == nullptr)
      GPUASSAY_RAW_CALL(cuDevicePrimaryCtxRetain, &kept, static_cast<CUdevice>(device.native_handle()));
  }

  Object allocate(std::size_t bytes) override {
    CUdeviceptr made = 0;
    GPUASSAY_RAW_CALL(cuMemAlloc, &made, bytes);
    return own(made, api().cuMemFree);
  }

  void write(const Object& to, std::size_t offset, std::span<const std::byte> data) override {
    GPUASSAY_RAW_CALL(cuMemcpyHtoDAsync, address(to, offset), data.data(), data.size(), stream());
    finish();
  }

  void read(const Object& from, std::size_t offset, std::span<std::byte> data) override {
    GPUASSAY_RAW_CALL(cuMemcpyDtoHAsync, data.data(), address(from, offset), data.size(), stream());
    finish();
  }

  void copy(const Object& to, std::size_t to_offset, const Object& from, std::size_t from_offset,
            std::size_t bytes) override {
    GPUASSAY_RAW_CALL(cuMemcpyDtoDAsync, address(to, to_offset), address(from, from_offset), bytes, stream());
    finish();
  }

  void fill(const Object& to, std::size_t offset, std::size_t bytes, std::byte value) override {
    GPUASSAY_RAW_CALL(cuMemsetD8Async, address(to, offset), static_cast<unsigned char>(value), bytes, stream());
    finish();
  }

  void copy_across_queues(const Object& to, const Object& from, std::span<std::byte> data) override {
    const Object second = make_stream();
    GPUASSAY_RAW_CALL(
        cuLaunchHostFunc, stream(), [](void*) { std::this_thread::sleep_for(30ms); }, nullptr);
    GPUASSAY_RAW_CALL(cuMemcpyDtoDAsync, address(to), address(from), data.size(), stream());
    const Object copied = record(stream());
    GPUASSAY_RAW_CALL(cuStreamWaitEvent, handle<CUstream>(second), handle<CUevent>(copied), 0);
    GPUASSAY_RAW_CALL(cuMemcpyDtoHAsync, data.data(), address(to), data.size(), handle<CUstream>(second));
    GPUASSAY_RAW_CALL(cuStreamSynchronize, handle<CUstream>(second));
    finish();
  }

  Object build(std::string_view source) override {
    return compile(std::string(embedded("prelude.cuh")).append(source), "");
  }

  Object compile(const std::string& source, const std::string& options) override {
    const cuda::Compilation compiled =
        nvrtc().compile(source, split_options(nvrtc().target_option(info_.nvidia_architecture) + " " + options));
    return load(compiled.cubin.empty() ? compiled.ptx : compiled.cubin);
  }

  Compiler compiler() override {
    // The headers are beside NVRTC, in the toolkit and in Python's packages of it.
    const std::filesystem::path headers =
        std::filesystem::weakly_canonical(nvrtc().path()).parent_path().parent_path() / "include";
    Compiler offered{.features = {ieee_floats, "images", "float16 denormals", "float32 denormals", "float64 denormals"},
                     .unoptimised = "-Xptxas=-O0",
                     .include_option = "\"-I" + headers.string() + "\""};
    for (const char* header : {"cuda_fp16.h", "cuda_pipeline_primitives.h"}) {
      if (std::error_code absent; exists(headers / header, absent)) offered.features.insert(header);
    }
    for (int architecture = 50; architecture <= info_.nvidia_architecture; ++architecture) {
      offered.features.insert("sm_" + std::to_string(architecture));
    }
    for (const int version : {12000, 12080}) {
      if (nvrtc().version() >= version) offered.features.insert("NVRTC " + cuda::version_text(version));
    }
    return offered;
  }

  std::string save(const Object& program) override { return binaries_.at(program.get()); }

  Object load(const std::string& binary) override {
    CUmodule module = nullptr;
    GPUASSAY_RAW_CALL(cuModuleLoadDataEx, &module, binary.c_str(), 0, nullptr, nullptr);
    binaries_[module] = binary;
    return own(module, api().cuModuleUnload);
  }

  double launch(const Object& program, const std::string& kernel, const Shape& global, const Shape& wanted,
                const Arguments& arguments) override {
    CUfunction function = nullptr;
    GPUASSAY_RAW_CALL(cuModuleGetFunction, &function, handle<CUmodule>(program), kernel.c_str());
    int most = 0;
    GPUASSAY_RAW_CALL(cuFuncGetAttribute, &most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
    const Shape local = choose_group(info_, most, global, wanted);
    Arguments passed = arguments;
    std::vector<void*> values;
    unsigned shared_bytes = 0;
    for (Argument& argument : passed) {
      if (argument.local_bytes > 0) argument.bytes = StructValue::of(shared_bytes).bytes;
      shared_bytes += argument.local_bytes;
      values.push_back(argument.bytes.data());
    }
    const auto block = [&](std::size_t axis) { return static_cast<unsigned>(axis < local.size() ? local[axis] : 1); };
    const auto grid = [&](std::size_t axis) {
      return static_cast<unsigned>(axis < global.size() ? global[axis] / local[axis] : 1);
    };
    const Object start = record(stream());
    GPUASSAY_RAW_CALL(cuLaunchKernel, function, grid(0), grid(1), grid(2), block(0), block(1), block(2), shared_bytes,
                      stream(), values.data(), nullptr);
    const Object stop = record(stream());
    finish();
    float milliseconds = 0;
    GPUASSAY_RAW_CALL(event_elapsed_time, &milliseconds, handle<CUevent>(start), handle<CUevent>(stop));
    return 1e-3 * milliseconds;
  }

  Arguments texture(const HostArray& texels, const TextureOptions& options, bool through_buffer) override {
    const TexelShape shape(texels, options);
    Object storage;
    if (shape.dimensions == 1 || through_buffer) {
      storage = allocate(texels.bytes().size());
      write(storage, 0, texels.bytes());
    }
    CUDA_RESOURCE_DESC resource{};
    if (shape.dimensions == 1) {
      resource.resType = CU_RESOURCE_TYPE_LINEAR;
      resource.res.linear = {address(storage), format_of(texels.dtype()), static_cast<unsigned>(options.channels),
                             texels.bytes().size()};
    } else {
      storage = make_array(texels, options, storage);
      resource.res.array.hArray = handle<CUarray>(storage);
    }
    const std::map<Address, CUaddress_mode> modes{{Address::clamp, CU_TR_ADDRESS_MODE_CLAMP},
                                                  {Address::border, CU_TR_ADDRESS_MODE_BORDER},
                                                  {Address::wrap, CU_TR_ADDRESS_MODE_WRAP},
                                                  {Address::mirror, CU_TR_ADDRESS_MODE_MIRROR}};
    CUDA_TEXTURE_DESC sampler{};
    std::fill_n(sampler.addressMode, 3, modes.at(options.address));
    sampler.filterMode = options.filter == Filter::linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
    sampler.flags = (options.normalized_coordinates ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                    (texels.dtype().is_integer() && !options.normalized_values ? CU_TRSF_READ_AS_INTEGER : 0);
    CUtexObject made = 0;
    GPUASSAY_RAW_CALL(cuTexObjectCreate, &made, &resource, &sampler, nullptr);
    return {Argument::handle(own(made, api().cuTexObjectDestroy, storage))};
  }

  Surface surface(const HostArray& texels, const TextureOptions& options) override {
    const Object array = make_array(texels, options, {}, CUDA_ARRAY3D_SURFACE_LDST);
    CUDA_RESOURCE_DESC resource{};
    resource.res.array.hArray = handle<CUarray>(array);
    CUsurfObject made = 0;
    GPUASSAY_RAW_CALL(cuSurfObjectCreate, &made, &resource);
    const auto read = [array, extent = TexelShape(texels, options).extent](std::span<std::byte> to) {
      CUDA_MEMCPY3D copy{};
      copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
      copy.srcArray = handle<CUarray>(array);
      copy.dstMemoryType = CU_MEMORYTYPE_HOST;
      copy.dstHost = to.data();
      copy.WidthInBytes = to.size() / extent[1] / extent[2];
      copy.Height = extent[1];
      copy.Depth = extent[2];
      GPUASSAY_RAW_CALL(cuMemcpy3DAsync, &copy, nullptr);
      GPUASSAY_RAW_CALL(cuStreamSynchronize, nullptr);
    };
    return {Argument::handle(own(made, api().cuSurfObjectDestroy, array)), read};
  }

  std::optional<std::size_t> used_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    GPUASSAY_RAW_CALL(cuMemGetInfo, &free, &total);
    return total - free;
  }

  // The documented resolution of cuEventElapsedTime.
  double timer_seconds() override { return 0.5e-6; }

 private:
  CUstream stream() const { return handle<CUstream>(stream_); }
  void finish() const { GPUASSAY_RAW_CALL(cuStreamSynchronize, stream()); }

  // Filled from `source` if there is one, and else from the host.
  Object make_array(const HostArray& texels, const TextureOptions& options, const Object& source,
                    unsigned flags = 0) const {
    const TexelShape shape(texels, options);
    const CUDA_ARRAY3D_DESCRIPTOR description{shape.extent[0],
                                              shape.extent[1],
                                              shape.dimensions == 3 ? shape.extent[2] : 0,
                                              format_of(texels.dtype()),
                                              static_cast<unsigned>(options.channels),
                                              flags};
    CUDA_MEMCPY3D copy{};
    GPUASSAY_RAW_CALL(cuArray3DCreate, &copy.dstArray, &description);
    Object array = own(copy.dstArray, api().cuArrayDestroy);
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcMemoryType = source ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    copy.srcDevice = address(source);
    copy.srcHost = texels.bytes().data();
    copy.srcPitch = copy.WidthInBytes = texels.bytes().size() / shape.extent[1] / shape.extent[2];
    copy.srcHeight = copy.Height = shape.extent[1];
    copy.Depth = shape.extent[2];
    GPUASSAY_RAW_CALL(cuMemcpy3DAsync, &copy, stream());
    finish();
    return array;
  }

  DeviceInfo info_;
  Current current_;
  Object stream_;
  std::map<const void*, std::string> binaries_;
};

}  // namespace

std::unique_ptr<Driver> open_cuda(const Device& device) {
  return std::make_unique<Cuda>(device);
}

}  // namespace gpuassay::raw
