#include "raw/cuda.hpp"

#include <filesystem>
#include <iomanip>
#include <sstream>
#include <thread>
#include <utility>

#include "cuda/driver_api.hpp"
#include "cuda/headers.hpp"
#include "launch/options.hpp"
#include "raw/texel_shape.hpp"

namespace gpuassay::raw {
namespace {

using namespace std::chrono_literals;

// A kernel must ask for more, if its static and dynamic parts come to that.
constexpr unsigned usual_shared_bytes = 48 * KiB;

CUdeviceptr address(const Object& object, std::size_t offset = 0) {
  return Handle<CUdeviceptr>(object) + offset;
}

const cuda::Nvrtc& nvrtc() {
  return cuda::Nvrtc::open(RAW(cuDriverGetVersion).get());
}

std::string include_option(const cuda::Headers& headers) {
  std::ostringstream option;
  option << std::quoted("-I" + headers.folder.string());
  return option.str();
}

// NVRTC must build with the headers of its own version. With those of another it need not, so they are tried first.
std::optional<cuda::Headers> choose_headers(const Cuda& driver) {
  const std::string trial =
      "#include <cuda_fp16.h>\n__global__ void f(__half* x) { *x = __float2half(__half2float(*x) + 1); }";
  for (const cuda::Headers& headers : cuda::find_headers(nvrtc().path(), nvrtc().version())) {
    try {
      if (headers.version != nvrtc().version()) driver.translate(trial, include_option(headers));
      return headers;
    } catch (const BuildError&) {
      continue;
    }
  }
  return std::nullopt;
}

// The device's primary context, current for as long as the handle lives.
Object make_current(CUdevice device) {
  // Making a primary context takes far longer than a case, so one reference is left to the process's exit.
  [[maybe_unused]] static auto* const kept = RAW(cuDevicePrimaryCtxRetain).get(device);
  CUcontext context = RAW(cuDevicePrimaryCtxRetain).get(device);
  RAW(cuCtxPushCurrent)(context);
  return {context, [device](void*) {
            RAW(cuCtxPopCurrent).status();
            RAW(cuDevicePrimaryCtxRelease).status(device);
          }};
}

CUarray_format format_of(const Dtype& channel) {
  const std::map<std::string, CUarray_format> formats{
      {"int8", CU_AD_FORMAT_SIGNED_INT8},      {"int16", CU_AD_FORMAT_SIGNED_INT16},
      {"int32", CU_AD_FORMAT_SIGNED_INT32},    {"uint8", CU_AD_FORMAT_UNSIGNED_INT8},
      {"uint16", CU_AD_FORMAT_UNSIGNED_INT16}, {"uint32", CU_AD_FORMAT_UNSIGNED_INT32},
      {"float16", CU_AD_FORMAT_HALF},          {"float32", CU_AD_FORMAT_FLOAT}};
  return formats.at(channel.name());
}

void launch_configured([[maybe_unused]] CUfunction function, [[maybe_unused]] const std::array<unsigned, 3>& grid,
                       [[maybe_unused]] const std::array<unsigned, 3>& block, [[maybe_unused]] unsigned shared_bytes,
                       [[maybe_unused]] const Cuda& driver, [[maybe_unused]] std::vector<void*>& values) {
#if CUDA_VERSION >= 12000
  Shape cluster = driver.cluster;
  cluster.resize(3, 1);
  std::array<CUlaunchAttribute, 2> attributes{};
  attributes[0].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  attributes[0].value.cooperative = driver.is_cooperative ? 1 : 0;
  attributes[1].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  attributes[1].value.clusterDim = {static_cast<unsigned>(cluster[0]), static_cast<unsigned>(cluster[1]),
                                    static_cast<unsigned>(cluster[2])};
  const CUlaunchConfig config{
      grid[0],  grid[1],      grid[2],         block[0],          block[1],
      block[2], shared_bytes, driver.stream(), attributes.data(), driver.cluster.empty() ? 1U : 2U};
  RAW(cuLaunchKernelEx)(&config, function, values);
#else
  throw Unsupported("a cooperative launch, or one in clusters, needs a build with CUDA 12");
#endif
}

}  // namespace

template <>
FailedCall failed_call(const char* name, CUresult status) {
  return cuda::api().failed_call(name, status);
}

Handle<CUstream> make_stream(unsigned flags) {
  return own(RAW(cuStreamCreate).get(flags), RAW(cuStreamDestroy));
}

Handle<CUevent> record(CUstream stream, unsigned flags) {
  auto event = own(RAW(cuEventCreate).get(flags), RAW(cuEventDestroy));
  RAW(cuEventRecord)(event, stream);
  return event;
}

void delay(CUstream stream) {
  RAW(cuLaunchHostFunc)(stream, [](void*) { std::this_thread::sleep_for(30ms); });
}

Cuda::Cuda(const Device& device)
    : info_(device.info()),
      current_(make_current(static_cast<CUdevice>(device.native_handle()))),
      stream_(make_stream()) {}

void Cuda::finish() const {
  RAW(cuStreamSynchronize)(stream_);
}

cuda::Compilation Cuda::translate(const std::string& source, const std::string& options) const {
  const std::string target =
      launch::chooses_architecture(options) ? "" : nvrtc().target_option(info_.nvidia_architecture) + " ";
  return nvrtc().compile(source, launch::split_options(target + options));
}

Object Cuda::allocate(std::size_t bytes) {
  CUdeviceptr made = 0;
  RAW(cuMemAlloc)(&made, bytes);
  return own(made, RAW(cuMemFree));
}

Object Cuda::part(const Object& whole, std::size_t offset, std::size_t /*bytes*/) {
  return {whole, std::bit_cast<void*>(address(whole, offset))};
}

void Cuda::write(const Object& to, std::size_t offset, std::span<const std::byte> data) {
  RAW(cuMemcpyHtoDAsync)(address(to, offset), data.data(), data.size(), stream());
  finish();
}

void Cuda::read(const Object& from, std::size_t offset, std::span<std::byte> data) {
  RAW(cuMemcpyDtoHAsync)(data.data(), address(from, offset), data.size(), stream());
  finish();
}

void Cuda::copy(const Object& to, std::size_t to_offset, const Object& from, std::size_t from_offset,
                std::size_t bytes) {
  RAW(cuMemcpyDtoDAsync)(address(to, to_offset), address(from, from_offset), bytes, stream());
  finish();
}

void Cuda::fill(const Object& to, std::size_t offset, std::size_t bytes, std::byte value) {
  RAW(cuMemsetD8Async)(address(to, offset), static_cast<unsigned char>(value), bytes, stream());
  finish();
}

Object Cuda::build(std::string_view source) {
  return compile(std::string(embedded("prelude.cuh")).append(source), "");
}

Object Cuda::compile(const std::string& source, const std::string& options) {
  const cuda::Compilation compiled = translate(source, options);
  return load(compiled.cubin.empty() ? compiled.ptx : compiled.cubin);
}

Compiler Cuda::compiler() {
  static const std::optional<cuda::Headers> headers = choose_headers(*this);
  Compiler offered{.features = {ieee_floats, "images", "float16 denormals", "float32 denormals", "float64 denormals"},
                   .unoptimised = "-Xptxas=-O0"};
  if (headers) {
    offered.include_option = include_option(*headers);
    for (const char* header : {"cuda_fp16.h", "cuda_pipeline_primitives.h"}) {
      if (std::error_code absent; exists(headers->folder / header, absent)) offered.features.insert(header);
    }
    if (std::min(headers->version, nvrtc().version()) >= 12080) offered.features.insert(halves_of_12_8);
  }
  for (int architecture = 50; architecture <= info_.nvidia_architecture; ++architecture) {
    offered.features.insert("sm_" + std::to_string(architecture));
  }
  if (info_.nvidia_architecture == 90) offered.features.insert("sm_90a");
  for (const int version : {12000, 12040, 12080}) {
    if (nvrtc().version() >= version) offered.features.insert("NVRTC " + cuda::version_text(version));
  }
  return offered;
}

std::string Cuda::save(const Object& program) {
  return binaries_.at(program.get());
}

Object Cuda::load(const std::string& binary) {
  CUmodule module = nullptr;
  RAW(cuModuleLoadDataEx)(&module, binary.c_str(), 0, nullptr, nullptr);
  binaries_[module] = binary;
  return own(module, RAW(cuModuleUnload));
}

Object Cuda::assemble(const std::string& code, const std::string& options) {
  std::string log(16 * KiB, '\0');
  std::array keys{CU_JIT_OPTIMIZATION_LEVEL, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array values{std::bit_cast<void*>(std::size_t{launch::optimisation_level(options)}),
                    static_cast<void*>(log.data()), std::bit_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  RunningCall::note_build(code);
  const CUresult status = RAW(cuModuleLoadDataEx).status(&module, code, keys.size(), keys, values);
  RunningCall::note_build(code, log.substr(0, log.find('\0')));
  check(status, "cuModuleLoadDataEx");
  return own(module, RAW(cuModuleUnload));
}

std::optional<std::vector<Parameter>> Cuda::parameters(const Object& program, const std::string& kernel) {
  CUfunction function = nullptr;
  const CUresult status = RAW(cuModuleGetFunction).status(&function, Handle<CUmodule>(program), kernel);
  if (status == CUDA_ERROR_NOT_FOUND)
    throw std::logic_error("the program has no kernel " + kernel +
                           "; one in CUDA C++ keeps its name with extern \"C\"");
  check(status, "cuModuleGetFunction");
#if CUDA_VERSION >= 12040
  try {
    std::vector<Parameter> all;
    for (;;) {
      std::size_t offset = 0;
      std::size_t bytes = 0;
      const CUresult asked = RAW(cuFuncGetParamInfo).status(function, all.size(), &offset, &bytes);
      // That status is the only sign of the list's end.
      if (asked != CUDA_SUCCESS) return asked == CUDA_ERROR_INVALID_VALUE ? std::optional(all) : std::nullopt;
      all.push_back({.bytes = bytes});
    }
  } catch (const Unsupported&) {
    return std::nullopt;
  }
#else
  return std::nullopt;
#endif
}

Prepared Cuda::prepare_at(const Shape& /*offset*/, const Object& program, const std::string& kernel,
                          const Shape& global, const Shape& wanted, const Arguments& arguments) {
  CUfunction function = nullptr;
  RAW(cuModuleGetFunction)(&function, Handle<CUmodule>(program), kernel.c_str());
  int most = 0;
  RAW(cuFuncGetAttribute)(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
  const Shape local = choose_group(info_, most, global, wanted);
  Arguments passed = arguments;
  unsigned shared_bytes = 0;
  for (Argument& argument : passed) {
    if (argument.local_bytes > 0) argument.bytes = StructValue::of(shared_bytes).bytes;
    shared_bytes += argument.local_bytes;
  }
  if (shared_bytes > 0 &&
      shared_bytes + RAW(cuFuncGetAttribute).get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function) > usual_shared_bytes) {
    if (RAW(cuFuncSetAttribute).status(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes) !=
        CUDA_SUCCESS)
      throw Unsupported(info_.id + " has too little shared memory for this kernel");
  }
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  for (std::size_t axis = 0; axis < global.size(); ++axis) {
    if (std::cmp_greater(global[axis] / local[axis], info_.max_group_count.at(axis)))
      throw Unsupported(info_.id + " cannot launch so many blocks along one axis");
    block.at(axis) = local[axis];
    grid.at(axis) = global[axis] / local[axis];
  }
  const auto make_event = [] { return own(RAW(cuEventCreate).get(), RAW(cuEventDestroy)); };
  return [=, this, start = make_event(), stop = make_event(), kept = program](bool is_timed) mutable {
    std::vector<void*> values;
    for (Argument& argument : passed) {
      values.push_back(argument.bytes.data());
    }
    if (is_timed) RAW(cuEventRecord)(start, stream_);
    if (is_cooperative || !cluster.empty()) {
      launch_configured(function, grid, block, shared_bytes, *this, values);
    } else {
      RAW(cuLaunchKernel)
      (function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes, stream_, values);
    }
    if (is_timed) RAW(cuEventRecord)(stop, stream_);
    finish();
    return is_timed ? seconds_between(start, stop) : 0;
  };
}

Object Cuda::global(const Object& program, const std::string& name, std::size_t bytes) {
  CUdeviceptr start = 0;
  std::size_t size = 0;
  RAW(cuModuleGetGlobal).status(&start, &size, Handle<CUmodule>(program), name);
  return size == bytes ? Object(program, std::bit_cast<void*>(start)) : Object();
}

Object Cuda::pin(std::size_t bytes) {
  return own(RAW(cuMemHostAlloc).get(bytes), RAW(cuMemFreeHost));
}

Arguments Cuda::texture(const HostArray& texels, const TextureOptions& options, bool through_buffer) {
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
    resource.res.array.hArray = Handle<CUarray>(storage);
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
  RAW(cuTexObjectCreate)(&made, &resource, &sampler, nullptr);
  return {Argument::handle(own(made, RAW(cuTexObjectDestroy), storage))};
}

Surface Cuda::surface(const HostArray& texels, const TextureOptions& options) {
  const Object array = make_array(texels, options, {}, CUDA_ARRAY3D_SURFACE_LDST);
  CUDA_RESOURCE_DESC resource{};
  resource.res.array.hArray = Handle<CUarray>(array);
  CUsurfObject made = 0;
  RAW(cuSurfObjectCreate)(&made, &resource);
  const auto read = [array, extent = TexelShape(texels, options).extent](std::span<std::byte> to) {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = Handle<CUarray>(array);
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = to.data();
    copy.WidthInBytes = to.size() / extent[1] / extent[2];
    copy.Height = extent[1];
    copy.Depth = extent[2];
    RAW(cuMemcpy3DAsync)(&copy, nullptr);
    RAW(cuStreamSynchronize)(nullptr);
  };
  return {Argument::handle(own(made, RAW(cuSurfObjectDestroy), array)), read};
}

std::optional<std::size_t> Cuda::used_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  RAW(cuMemGetInfo)(&free, &total);
  return total - free;
}

Object Cuda::mark() {
  auto marker = record(stream_);
  finish();
  return marker;
}

double Cuda::seconds_between(const Object& first, const Object& second) {
  float milliseconds = 0;
  check(cuda::api().event_elapsed_time(&milliseconds, Handle<CUevent>(first), Handle<CUevent>(second)),
        "cuEventElapsedTime");
  return 1e-3 * milliseconds;
}

Object Cuda::make_array(const HostArray& texels, const TextureOptions& options, const Object& source,
                        unsigned flags) const {
  const TexelShape shape(texels, options);
  const CUDA_ARRAY3D_DESCRIPTOR description{shape.extent[0],
                                            shape.extent[1],
                                            shape.dimensions == 3 ? shape.extent[2] : 0,
                                            format_of(texels.dtype()),
                                            static_cast<unsigned>(options.channels),
                                            flags};
  CUDA_MEMCPY3D copy{};
  RAW(cuArray3DCreate)(&copy.dstArray, &description);
  Object array = own(copy.dstArray, RAW(cuArrayDestroy));
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcMemoryType = source ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  copy.srcDevice = address(source);
  copy.srcHost = texels.bytes().data();
  copy.srcPitch = copy.WidthInBytes = texels.bytes().size() / shape.extent[1] / shape.extent[2];
  copy.srcHeight = copy.Height = shape.extent[1];
  copy.Depth = shape.extent[2];
  RAW(cuMemcpy3DAsync)(&copy, stream());
  finish();
  return array;
}

}  // namespace gpuassay::raw
