// CUDA's layered and mipmapped arrays, as textures and surfaces.

#include "driver/box.hpp"
#include "driver/cuda/cuda_case.hpp"

namespace gpuassay::cases {
namespace {

constexpr std::size_t width = 8;
constexpr std::size_t height = 4;
constexpr std::size_t layers = 3;

class ArrayCase : public CudaApiCase {
 public:
  using CudaApiCase::CudaApiCase;

  /// Copies floats of the shape (layers, rows, columns) to an array or from it, at an origin in texels.
  void transfer(CUarray array, HostArray& texels, bool to_array, const Triple& origin = {}) const {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = to_array ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_ARRAY;
    copy.dstMemoryType = to_array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_HOST;
    copy.srcArray = copy.dstArray = array;
    copy.srcHost = copy.dstHost = texels.bytes().data();
    copy.srcPitch = copy.dstPitch = copy.WidthInBytes = 4 * texels.shape()[2];
    copy.srcHeight = copy.dstHeight = copy.Height = texels.shape()[1];
    copy.Depth = texels.shape()[0];
    (to_array ? std::tie(copy.dstXInBytes, copy.dstY, copy.dstZ) : std::tie(copy.srcXInBytes, copy.srcY, copy.srcZ)) =
        std::tuple(4 * origin[0], origin[1], origin[2]);
    RAW(cuMemcpy3DAsync)(&copy, stream());
    cuda().finish();
  }

  /// It has the floats `all`, and `resource` names it.
  Handle<CUarray> make_layers() {
    const CUDA_ARRAY3D_DESCRIPTOR description{
        width, height, layers, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST};
    auto array = own(RAW(cuArray3DCreate).get(&description), RAW(cuArrayDestroy));
    transfer(array, all, true);
    resource.res.array.hArray = array;
    return array;
  }

  HostArray all = inputs().values(float32, {layers, height, width});
  CUDA_RESOURCE_DESC resource{};
};

}  // namespace

GPUASSAY_CASE_WITH(ArrayCase, driver, layered_texture,
                   on_cuda(raw::extras,
                           "A copy changes the given box of a layered array, and a texture reads each layer apart "
                           "(cuArray3DCreate, cuMemcpy3DAsync, cuTexObjectCreate).")) {
  const auto array = make_layers();
  HostArray part = inputs().values(float32, {2, 2, 5});
  transfer(array, part, true, {2, 1, 1});
  const CUDA_TEXTURE_DESC sampler{};
  const auto texture = own(RAW(cuTexObjectCreate).get(&resource, &sampler), RAW(cuTexObjectDestroy));
  const auto out = poisoned(all.bytes().size());
  RAW(cuLaunchKernel)
  (function("read_layers"), layers, 1, 1, width, height, 1, 0, stream(), addresses(*out.list(), *texture.list()));
  expect_contents(out,
                  with_box(all, {{8, 1, 1}, 4 * width, 4 * width * height}, part, Box::dense({20, 2, 2}), {20, 2, 2}));
}

GPUASSAY_CASE_WITH(
    ArrayCase, driver, layered_surface,
    on_cuda(raw::extras,
            "A surface reads and writes its array's texels, and says which array that is (cuSurfObjectCreate).")) {
  const auto array = make_layers();
  const auto surface = own(RAW(cuSurfObjectCreate).get(&resource), RAW(cuSurfObjectDestroy));
  RAW(cuLaunchKernel)
  (function("double_layers"), layers, 1, 1, width, height, 1, 0, stream(), addresses(*surface.list()));
  HostArray got(float32, all.shape());
  transfer(array, got, false);
  for (float& texel : all.as<float>()) {
    texel *= 2;
  }
  expect_equal(got, all);
  ANSWER_IS(RAW(cuSurfObjectGetResourceDesc).get(surface).res.array.hArray, array.get());
}

GPUASSAY_CASE_WITH(ArrayCase, driver, mipmapped_texture,
                   on_cuda(raw::extras,
                           "Each level of a mipmapped array is half as large as the one before, and a texture reads "
                           "the level that it is asked for (cuMipmappedArrayCreate, cuMipmappedArrayGetLevel).")) {
  constexpr unsigned levels = 3;
  const CUDA_ARRAY3D_DESCRIPTOR description{width, height, 0, CU_AD_FORMAT_FLOAT, 1, 0};
  const auto pyramid = own(RAW(cuMipmappedArrayCreate).get(&description, levels), RAW(cuMipmappedArrayDestroy));
  std::vector<HostArray> texels;
  for (unsigned level = 0; level < levels; ++level) {
    CUarray array = RAW(cuMipmappedArrayGetLevel).get(pyramid, level);
    ANSWER_IS(RAW(cuArray3DGetDescriptor).get(array).Width, width >> level);
    transfer(
        array,
        texels.emplace_back(inputs().values(float32, {1, std::int64_t{height} >> level, std::int64_t{width} >> level})),
        true);
  }
  resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
  resource.res.mipmap.hMipmappedArray = pyramid;
  CUDA_TEXTURE_DESC sampler{};
  sampler.flags = CU_TRSF_NORMALIZED_COORDINATES;
  sampler.maxMipmapLevelClamp = levels - 1;
  const auto texture = own(RAW(cuTexObjectCreate).get(&resource, &sampler), RAW(cuTexObjectDestroy));
  const auto out = poisoned(all.bytes().size());
  for (unsigned level = 0; level < levels; ++level) {
    RAW(cuLaunchKernel)
    (function("read_level"), 1, 1, 1, width >> level, height >> level, 1, 0, stream(),
     addresses(*out.list(), *texture.list(), static_cast<float>(level)));
    expect_contents(out, texels[level]);
  }
}

}  // namespace gpuassay::cases
