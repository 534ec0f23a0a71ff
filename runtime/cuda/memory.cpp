// CUDA's linear memory, page-locked memory and textures.

#include "session.hpp"

namespace gpuassay::cuda {
namespace {

class DeviceMemory final : public backend::Memory {
 public:
  DeviceMemory(std::shared_ptr<Session> session, std::size_t bytes) : address_(std::move(session)) {
    GPUASSAY_CUDA_CALL(address_.session(), cuMemAlloc, address_.place(), bytes);
  }

  std::uintptr_t handle() const noexcept override { return address_.get(); }

 private:
  Handle<CUdeviceptr, &DriverApi::cuMemFree> address_;
};

/// Page-locked memory. Its handle is the address for the device if it is `mapped`, and else for the host.
class HostMemory final : public backend::Memory {
 public:
  HostMemory(std::shared_ptr<Session> session, std::size_t bytes, bool mapped) : data_(std::move(session)) {
    GPUASSAY_CUDA_CALL(data_.session(), cuMemHostAlloc, data_.place(), bytes, mapped ? CU_MEMHOSTALLOC_DEVICEMAP : 0);
    address_ = reinterpret_cast<CUdeviceptr>(data_.get());
    if (mapped) GPUASSAY_CUDA_CALL(data_.session(), cuMemHostGetDevicePointer, &address_, data_.get(), 0);
  }

  std::uintptr_t handle() const noexcept override { return address_; }

 private:
  Handle<void*, &DriverApi::cuMemFreeHost> data_;
  CUdeviceptr address_ = 0;
};

CUarray_format format_of(const Dtype& channel) {
  constexpr std::array signed_formats{CU_AD_FORMAT_SIGNED_INT8, CU_AD_FORMAT_SIGNED_INT16, CU_AD_FORMAT_SIGNED_INT32};
  constexpr std::array unsigned_formats{CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16,
                                        CU_AD_FORMAT_UNSIGNED_INT32};
  if (channel.kind() == Dtype::Kind::floating) return channel.size() == 2 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
  return (channel.kind() == Dtype::Kind::signed_integer ? signed_formats : unsigned_formats).at(channel.size() / 2);
}

CUDA_TEXTURE_DESC describe_sampler(const backend::ImageDescription& image) {
  constexpr std::array modes{CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_BORDER, CU_TR_ADDRESS_MODE_WRAP,
                             CU_TR_ADDRESS_MODE_MIRROR};
  const TextureOptions& options = image.options;
  CUDA_TEXTURE_DESC sampler{};
  for (CUaddress_mode& mode : sampler.addressMode) {
    mode = modes.at(static_cast<std::size_t>(options.address));
  }
  sampler.filterMode = options.filter == Filter::linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  if (options.normalized_coordinates) sampler.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (image.channel.is_integer() && !options.normalized_values) sampler.flags |= CU_TRSF_READ_AS_INTEGER;
  return sampler;
}

}  // namespace

std::unique_ptr<backend::Memory> Session::allocate(std::size_t bytes, Placement placement) {
  if (placement == Placement::host) return std::make_unique<HostMemory>(shared(), bytes, true);
  return std::make_unique<DeviceMemory>(shared(), bytes);
}

std::unique_ptr<backend::Memory> Session::allocate_pinned(std::size_t bytes) {
  return std::make_unique<HostMemory>(shared(), bytes, false);
}

std::unique_ptr<backend::Memory> Session::make_image(const backend::ImageDescription& description,
                                                     backend::Region storage) {
  auto image = std::make_unique<Image>(shared());
  const CUarray_format format = format_of(description.channel);
  const auto channels = static_cast<unsigned>(description.options.channels);
  CUDA_RESOURCE_DESC resource{};
  if (storage.memory != nullptr) {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {address_of(storage), format, channels, storage.size};
  } else {
    const auto [width, height, depth] = description.extent;
    const CUDA_ARRAY3D_DESCRIPTOR array{width, height, description.dimensions == 3 ? depth : 0, format, channels, 0};
    GPUASSAY_CUDA_CALL(*this, cuArray3DCreate, image->array.place(), &array);
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array.hArray = image->array.get();
  }
  const CUDA_TEXTURE_DESC sampler = describe_sampler(description);
  GPUASSAY_CUDA_CALL(*this, cuTexObjectCreate, image->texture.place(), &resource, &sampler, nullptr);
  return image;
}

}  // namespace gpuassay::cuda
