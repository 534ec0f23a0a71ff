// A handle is a small number, so a scalar may be taken for one. The replay then does not give the recorded result.

#include "hooks/recorder/cuda/textures.hpp"

#include <cstring>

namespace gpuassay::recorder {
namespace {

struct Texture {
  CUDA_RESOURCE_DESC resource;
  std::optional<CUDA_TEXTURE_DESC> sampling;  ///< A surface has none.
};

using Textures = std::map<std::uint64_t, Texture>;

void create_texture(const CUpti_CallbackData& data) {
  const auto& given = arguments_of<cuTexObjectCreate_params>(data);
  const std::lock_guard lock(mutex());
  if (has_succeeded(data)) the<Textures>()[*given.pTexObject] = {*given.pResDesc, *given.pTexDesc};
}

void create_surface(const CUpti_CallbackData& data) {
  const auto& given = arguments_of<cuSurfObjectCreate_params>(data);
  const std::lock_guard lock(mutex());
  if (has_succeeded(data)) the<Textures>()[*given.pSurfObject] = {*given.pResDesc, std::nullopt};
}

template <class Arguments, auto Object>
void destroy(const CUpti_CallbackData& data) {
  const std::lock_guard lock(mutex());
  if (data.callbackSite == CUPTI_API_ENTER) the<Textures>().erase(arguments_of<Arguments>(data).*Object);
}

std::optional<Texture> find_texture(std::uint64_t handle) {
  const std::lock_guard lock(mutex());
  const auto found = the<Textures>().find(handle);
  return found != the<Textures>().end() ? std::optional(found->second) : std::nullopt;
}

CUDA_ARRAY3D_DESCRIPTOR shape_of(const CUDA_RESOURCE_DESC& resource) {
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  const auto& [array, linear, pitched] = std::tie(resource.res.array, resource.res.linear, resource.res.pitch2D);
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR)
    return {linear.sizeInBytes, 0, 0, linear.format, linear.numChannels, 0};
  if (resource.resType == CU_RESOURCE_TYPE_PITCH2D)
    return {pitched.width, pitched.height, 0, pitched.format, pitched.numChannels, 0};
  if (resource.resType != CU_RESOURCE_TYPE_ARRAY || !call_driver("cuArray3DGetDescriptor_v2", &shape, array.hArray) ||
      (shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0 || shape.Height == 0)
    throw std::runtime_error("it takes a texture of layers, mipmaps, a cube or an array of one axis");
  return shape;
}

Region describe(std::uint64_t handle, const Texture& texture) {
  const std::map<CUarray_format, std::pair<const char*, std::size_t>> types{
      {CU_AD_FORMAT_UNSIGNED_INT8, {"uint8", 1}},   {CU_AD_FORMAT_SIGNED_INT8, {"int8", 1}},
      {CU_AD_FORMAT_UNSIGNED_INT16, {"uint16", 2}}, {CU_AD_FORMAT_SIGNED_INT16, {"int16", 2}},
      {CU_AD_FORMAT_UNSIGNED_INT32, {"uint32", 4}}, {CU_AD_FORMAT_SIGNED_INT32, {"int32", 4}},
      {CU_AD_FORMAT_HALF, {"float16", 2}},          {CU_AD_FORMAT_FLOAT, {"float32", 4}}};
  CUDA_ARRAY3D_DESCRIPTOR shape = shape_of(texture.resource);
  if (!types.contains(shape.Format)) throw std::runtime_error("it takes a texture of a packed format");
  const auto& [type, step] = types.at(shape.Format);
  Region region{.allocation = handle,
                .is_read_only = texture.sampling.has_value(),
                .channels = static_cast<int>(shape.NumChannels),
                .type = type};
  region.is_normalized = texture.sampling && step < 4 && shape.Format != CU_AD_FORMAT_HALF &&
                         (texture.sampling->flags & CU_TRSF_READ_AS_INTEGER) == 0;
  region.range.end = step * shape.NumChannels;
  if (texture.resource.resType == CU_RESOURCE_TYPE_LINEAR) shape.Width /= region.range.end;
  for (const std::size_t length : {shape.Width, shape.Height, shape.Depth}) {
    if (length > 0) region.range.end *= region.extent.emplace_back(length);
  }
  region.written.add(region.range);
  return region;
}

}  // namespace

const std::map<CUpti_CallbackId, Handler>& texture_handlers() {
  static const auto& all = *new std::map<CUpti_CallbackId, Handler>{
      {CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate, create_texture},
      {CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate, create_surface},
      {CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy,
       destroy<cuTexObjectDestroy_params, &cuTexObjectDestroy_params::texObject>},
      {CUPTI_DRIVER_TRACE_CBID_cuSurfObjectDestroy,
       destroy<cuSurfObjectDestroy_params, &cuSurfObjectDestroy_params::surfObject>}};
  return all;
}

void find_textures(Capture& capture) {
  using enum launch::Sampler::Address;
  for (Argument& argument : capture.arguments) {
    std::uint64_t handle = 0;
    if (argument.value.size() == sizeof(handle)) std::memcpy(&handle, argument.value.data(), sizeof(handle));
    const std::optional<Texture> texture = find_texture(handle);
    if (!texture) continue;
    argument = {.kind = Argument::Kind::image, .memory = capture.regions.size()};
    capture.regions.push_back(describe(handle, *texture));
    if (!texture->sampling) continue;
    const CUDA_TEXTURE_DESC& how = *texture->sampling;
    const bool is_normalized = (how.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
    // Without normalised coordinates, the modes that repeat only clamp.
    const std::array modes{is_normalized ? wrap : clamp, clamp, is_normalized ? mirror : clamp, border};
    argument.sampler = {modes.at(how.addressMode[0]), how.filterMode == CU_TR_FILTER_MODE_LINEAR, is_normalized};
  }
}

bool read_texture(const Region& region, char* to, CUstream stream) {
  const std::optional<Texture> texture = find_texture(region.allocation);
  if (!texture) return false;
  const CUDA_RESOURCE_DESC& resource = texture->resource;
  CUDA_MEMCPY3D copy{};
  copy.Height = region.extent.size() > 1 ? region.extent[1] : 1;
  copy.Depth = region.extent.size() > 2 ? region.extent[2] : 1;
  copy.WidthInBytes = region.range.bytes() / copy.Height / copy.Depth;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = to;
  copy.srcMemoryType = resource.resType == CU_RESOURCE_TYPE_ARRAY ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE;
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) copy.srcArray = resource.res.array.hArray;
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) copy.srcDevice = resource.res.linear.devPtr;
  if (resource.resType == CU_RESOURCE_TYPE_PITCH2D)
    std::tie(copy.srcDevice, copy.srcPitch) = std::tie(resource.res.pitch2D.devPtr, resource.res.pitch2D.pitchInBytes);
  return call_driver("cuMemcpy3DAsync_v2", &std::as_const(copy), stream);
}

}  // namespace gpuassay::recorder
