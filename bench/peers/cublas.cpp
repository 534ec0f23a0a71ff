// A large product of bfloat16 matrices by cuBLAS, to hold beside the limit health/matrix/bfloat16.

#include <cublas_v2.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "cuda/shared_library.hpp"
#include "gpuassay/benchmark.hpp"
#include "gpuassay/case.hpp"
#include "peers/cuda_context.hpp"

namespace gpuassay::bench {
namespace {

// Sums of up to 2^14 products of such numbers are exact in a float.
constexpr std::int64_t largest_element = 31;
constexpr std::int64_t most_terms = 1 << 14;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(fmt::format("cuBLAS failed with status {}", static_cast<int>(status)));
}

cuda::SharedLibrary open_library() {
  try {
    return cuda::SharedLibrary(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR));
  } catch (const DriverError& error) {
    throw Unsupported(fmt::format("cuBLAS cannot be loaded: {}", error.what()));
  }
}

/// It is opened at run time, so that the other benchmarks run without it.
class Cublas {
 public:
  explicit Cublas(const Queue& queue) {
    const cuda::SharedLibrary library = open_library();
    decltype(&cublasCreate_v2) create = nullptr;
    decltype(&cublasDestroy_v2) destroy = nullptr;
    decltype(&cublasSetStream_v2) set_stream = nullptr;
    library.find(create, "cublasCreate_v2");
    library.find(destroy, "cublasDestroy_v2");
    library.find(set_stream, "cublasSetStream_v2");
    library.find(gemm_, "cublasGemmEx");
    cublasHandle_t made = nullptr;
    check(create(&made));
    handle_ = {made, destroy};
    check(set_stream(made, std::bit_cast<cudaStream_t>(queue.native_handle())));
  }

  /// Of square matrices in C order, which cuBLAS sees as their transposes.
  void multiply(const Array& a, const Array& b, const Array& product) const {
    const auto side = static_cast<int>(a.shape()[0]);
    const float one = 1;
    const float zero = 0;
    check(gemm_(handle_.get(), CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, start_of(b), CUDA_R_16BF, side,
                start_of(a), CUDA_R_16BF, side, &zero, start_of(product), CUDA_R_32F, side, CUBLAS_COMPUTE_32F,
                CUBLAS_GEMM_DEFAULT));
  }

 private:
  static void* start_of(const Array& array) { return std::bit_cast<void*>(address_of(array)); }

  // The header has an older overload too.
  cublasStatus_t (*gemm_)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*, const void*,
                          cudaDataType, int, const void*, cudaDataType, int, const void*, void*, cudaDataType, int,
                          cublasComputeType_t, cublasGemmAlgo_t) = nullptr;
  std::shared_ptr<cublasContext> handle_;
};

HostArray as_bfloat16(const HostArray& floats) {
  HostArray halves(Dtype::of<std::uint16_t>(), floats.shape());
  std::ranges::transform(floats.as<float>(), halves.as<std::uint16_t>().begin(),
                         [](float value) { return std::bit_cast<std::uint32_t>(value) >> 16; });
  return halves;
}

// Exact, for the whole numbers that are used here.
HostArray times_vector(const HostArray& matrix, const HostArray& vector) {
  HostArray result(vector.dtype(), vector.shape());
  const std::span<const double> factors = vector.as<double>();
  for (const float* row = matrix.as<float>().data(); double& sum : result.as<double>()) {
    sum = std::inner_product(factors.begin(), factors.end(), row, 0.0);
    row += factors.size();
  }
  return result;
}

}  // namespace

// The host could not make the whole product in time, so it compares its product with a vector (Freivalds, 1977).
GPUASSAY_BENCHMARK(matrix, product_of_bfloat16,
                   Grid().full({{"side", {8192}}}).only_on("cuda").by_peer("cublas").needs([](const Parameters& given) {
                     return static_cast<std::size_t>(9 * given.number("side") * given.number("side")) + MiB;
                   })) {
  const std::int64_t side = number("side");
  require(info().nvidia_architecture >= 80, "matrix units for bfloat16");
  if (side > most_terms) throw Unsupported(fmt::format("sums of over {} terms would not be exact", most_terms));
  const CurrentContext current(device());
  const Cublas cublas(context().queue());
  const Dtype floats = Dtype::of<float>();
  const HostArray a = inputs().integers(floats, {side, side}, -largest_element, largest_element);
  const HostArray b = inputs().integers(floats, {side, side}, -largest_element, largest_element);
  const HostArray vector = inputs().integers(Dtype::of<double>(), {side}, 1, 1 << 14);
  const HostArray expected = times_vector(a, times_vector(b, vector));
  const Array left = upload(as_bfloat16(a));
  const Array right = upload(as_bfloat16(b));
  const Array product = context().empty(floats, {side, side});
  measure({.run = [&] { cublas.multiply(left, right, product); },
           .verify = [&] { expect_equal(times_vector(download(product), vector), expected); },
           .spoil = [&] { product.buffer().fill(Output::poison); },
           .flops = 2 * std::pow(side, 3)});
}

}  // namespace gpuassay::bench
