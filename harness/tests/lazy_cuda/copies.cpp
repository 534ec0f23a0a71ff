// Copies, fills and arrays.

#include <algorithm>
#include <cstring>

#include "lazy_cuda.hpp"

using namespace lazy;

struct CUarray_st {
  CUdeviceptr texels;
  std::size_t pitch;
  std::size_t height;
};

namespace {

/// One end of a copy of a box.
struct End {
  CUdeviceptr start;
  std::size_t pitch;
  std::size_t height;
  bool is_known;

  End(CUmemorytype type, const void* host, CUdeviceptr device, CUarray array, std::size_t own_pitch, std::size_t rows)
      : start(type == CU_MEMORYTYPE_ARRAY  ? array->texels
              : type == CU_MEMORYTYPE_HOST ? std::bit_cast<CUdeviceptr>(host)
                                           : device),
        pitch(type == CU_MEMORYTYPE_ARRAY ? array->pitch : own_pitch),
        height(type == CU_MEMORYTYPE_ARRAY ? array->height : rows),
        is_known(type != CU_MEMORYTYPE_HOST) {}

  unsigned char* row(std::size_t x, std::size_t y, std::size_t z, std::size_t bytes) const {
    const CUdeviceptr address = start + (z * height + y) * pitch + x;
    return is_known ? checked(address, bytes) : std::bit_cast<unsigned char*>(address);
  }
};

Work copying(const CUDA_MEMCPY2D& flat) {
  return lazy::copying({flat.srcXInBytes,
                        flat.srcY,
                        0,
                        0,
                        flat.srcMemoryType,
                        flat.srcHost,
                        flat.srcDevice,
                        flat.srcArray,
                        nullptr,
                        flat.srcPitch,
                        0,
                        flat.dstXInBytes,
                        flat.dstY,
                        0,
                        0,
                        flat.dstMemoryType,
                        flat.dstHost,
                        flat.dstDevice,
                        flat.dstArray,
                        nullptr,
                        flat.dstPitch,
                        0,
                        flat.WidthInBytes,
                        flat.Height,
                        1});
}

Work moving(auto to, auto from, std::size_t bytes) {
  if (has("long_copy_loses_last_byte") && bytes > (1 << 16) && bytes % 2 == 1) --bytes;
  return [=] { std::memcpy(std::bit_cast<void*>(to), std::bit_cast<const void*>(from), bytes); };
}

Work between(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return [=] { moving(checked(to, bytes), checked(from, bytes), bytes)(); };
}

// It takes the data now, and delivers it later.
CUresult upload(CUdeviceptr to, const void* from, std::size_t bytes) {
  if (has("upload_takes_its_data_late")) return submit(nullptr, moving(to, from, bytes));
  const auto* const start = static_cast<const char*>(from);
  return submit(nullptr,
                [=, taken = std::vector(start, start + bytes)] { moving(checked(to, bytes), taken.data(), bytes)(); });
}

CUresult set(CUdeviceptr to, std::size_t pitch, unsigned value, unsigned width, std::size_t count, std::size_t rows,
             CUstream stream = nullptr) {
  return submit(stream, filling({to, pitch, value, width, count, rows}));
}

}  // namespace

Work lazy::copying(const CUDA_MEMCPY3D& copy) {
  const End from(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray, copy.srcPitch, copy.srcHeight);
  const End to(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray, copy.dstPitch, copy.dstHeight);
  const std::size_t first_slice = has("copy_ignores_source_z") ? 0 : copy.srcZ;
  return [=, bytes = copy.WidthInBytes] {
    for (std::size_t z = 0; z < copy.Depth; ++z) {
      for (std::size_t y = 0; y < copy.Height; ++y) {
        std::memcpy(to.row(copy.dstXInBytes, copy.dstY + y, copy.dstZ + z, bytes),
                    from.row(copy.srcXInBytes, copy.srcY + y, first_slice + z, bytes), bytes);
      }
    }
  };
}

Work lazy::filling(const CUDA_MEMSET_NODE_PARAMS& fill) {
  const std::size_t bytes = fill.width * fill.elementSize;
  const std::size_t pitch = has("memset_ignores_pitch") ? bytes : fill.pitch;
  return [=] {
    for (std::size_t row = 0; row < fill.height; ++row) {
      unsigned char* const start = checked(fill.dst + row * pitch, bytes);
      for (std::size_t index = 0; index < bytes; ++index) {
        start[index] = fill.value >> 8 * (index % fill.elementSize);
      }
    }
  };
}

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  const std::size_t channel = shape->Format == CU_AD_FORMAT_FLOAT          ? 4
                              : shape->Format == CU_AD_FORMAT_SIGNED_INT16 ? 2
                                                                           : 1;
  const std::size_t pitch = shape->Width * shape->NumChannels * channel;
  const std::size_t height = std::max<std::size_t>(shape->Height, 1);
  return give(array, new CUarray_st{allocate(pitch * height * std::max<std::size_t>(shape->Depth, 1)), pitch, height});
}

// clang-format off
CUresult cuArrayDestroy(CUarray array) { return release(std::unique_ptr<CUarray_st>(array)->texels); }
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) { return run_now(moving(to, from, bytes)); }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) { return is_pinned(from) ? run_now(moving(to, from, bytes)) : upload(to, from, bytes); }
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) { return run_now(moving(to, from, bytes)); }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) { return submit(nullptr, between(to, from, bytes)); }
CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) { return run_now(copying(*copy)); }
CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) { return cuMemcpy2D(copy); }
CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) { return run_now(copying(*copy)); }
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) { return submit(stream, moving(to, from, bytes)); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) { return submit(stream, moving(to, from, bytes)); }
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) { return submit(stream, moving(to, from, bytes)); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) { return submit(stream, between(to, from, bytes)); }
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) { return submit(stream, copying(*copy)); }
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) { return submit(stream, copying(*copy)); }
CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr to, cuuint32_t value, unsigned) { return set(to, 0, value, 4, 1, 1, stream); }
CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) { return set(to, 0, value, 1, count, 1); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) { return set(to, 0, value, 1, count, 1, stream); }
CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t rows) { return set(to, pitch, value, 1, count, rows); }
CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t rows, CUstream stream) { return set(to, pitch, value, 1, count, rows, stream); }
CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) { return set(to, 0, value, 2, count, 1); }
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) { return set(to, 0, value, 2, count, 1, stream); }
CUresult cuMemsetD2D16(CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t rows) { return set(to, pitch, value, 2, count, rows); }
CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t rows, CUstream stream) { return set(to, pitch, value, 2, count, rows, stream); }
CUresult cuMemsetD32(CUdeviceptr to, unsigned int value, size_t count) { return set(to, 0, value, 4, count, 1); }
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned int value, size_t count, CUstream stream) { return set(to, 0, value, 4, count, 1, stream); }
CUresult cuMemsetD2D32(CUdeviceptr to, size_t pitch, unsigned int value, size_t count, size_t rows) { return set(to, pitch, value, 4, count, rows); }
CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned int value, size_t count, size_t rows, CUstream stream) { return set(to, pitch, value, 4, count, rows, stream); }
// clang-format on
