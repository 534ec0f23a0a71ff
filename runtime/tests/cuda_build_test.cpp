// Compiles the runtime's CUDA kernels with NVRTC, and reads signatures. The driver is the stand-in.

#include <cuda.h>
#include <gmock/gmock.h>

#include <set>

#include "../cuda/headers.hpp"
#include "../cuda/nvrtc.hpp"
#include "gpuassay/scratch.hpp"
#include "test_device.hpp"

namespace gpuassay {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using CudaBuild = OnDevice;

TEST_F(CudaBuild, EveryScanPathForEachWidth) {
  const Context context = cached_context();
  const Dtype triple = Dtype::structure("Triple", {{"values", Dtype::of<int>(), 3}});
  const Array flags = context.empty(Dtype::of<bool>(), {100000});
  for (const ScanPath path : scan_paths(device().info())) {
    for (const char* type : {"int8", "uint16", "float32", "float64"}) {
      EXPECT_NO_THROW(inclusive_scan(context.empty(Dtype::named(type), {100000}), {}, {.path = path})) << type;
    }
    EXPECT_NO_THROW(reduce(context.empty(Dtype::of<float>(), {100000}), {}, {.path = path}));
    EXPECT_NO_THROW(exclusive_scan(context.empty(triple, {100000}), {"b", "{{0, 0, 0}}"}, {.path = path}));
    EXPECT_NO_THROW(inclusive_scan(context.empty(Dtype::of<int>(), {100000}), {}, {.heads = flags, .path = path}));
    EXPECT_NO_THROW(exclusive_scan(flags, {}, {.dtype = Dtype::of<int>(), .heads = flags, .path = path}));
  }
}

TEST_F(CudaBuild, ScansOfLinesAndOfReversedViews) {
  const Context context = cached_context();
  const Dtype triple = Dtype::structure("Triple", {{"values", Dtype::of<int>(), 3}});
  const Array flags = context.empty(Dtype::of<bool>(), {4, 100000});
  for (const char* type : {"int8", "float32", "float64"}) {
    const Array table = context.empty(Dtype::named(type), flags.shape());
    EXPECT_NO_THROW(inclusive_scan(table, {}, {.axis = 0})) << type;
    EXPECT_NO_THROW(reduce(table, {}, {.axis = 1})) << type;
    EXPECT_NO_THROW(inclusive_scan(table, {}, {.axis = 1})) << type;
    EXPECT_NO_THROW(exclusive_scan(table.reshape({200000, 2}), {"a * b"}, {.axis = 0})) << type;
    EXPECT_NO_THROW(inclusive_scan(table.index(0).slice({.step = -1}))) << type;
  }
  EXPECT_NO_THROW(
      exclusive_scan(context.empty(triple, flags.shape()), {"b", "{{0, 0, 0}}"}, {.heads = flags, .axis = 1}));
}

TEST_F(CudaBuild, ElementwiseKernels) {
  const Context context = cached_context();
  const Array doubles = context.empty(Dtype::of<double>(), {10, 10});
  EXPECT_NO_THROW(doubles.astype(Dtype::named("float16")) * 2);
  EXPECT_NO_THROW(doubles.astype(Dtype::of<bool>()).transpose().fill(true));
  EXPECT_NO_THROW(context.empty(Dtype::of<float>(), {256, 256}).transpose().copy());
  for (const char* type : {"uint8", "float16", "float32", "float64"}) {
    const Array odd = context.empty(Dtype::named(type), {301, 301}).transpose();
    EXPECT_NO_THROW(odd.copy()) << type;
    EXPECT_NO_THROW(odd.slice({1}) * 2) << type;
    EXPECT_NO_THROW(context.empty(odd.dtype(), {511, 447}).transpose().copy()) << type;
  }
}

TEST_F(CudaBuild, KernelsOfCasesAndBenchmarks) {
  const Context context = cached_context();
  const std::set<std::string> for_opencl{"compiler_traps.cl", "struct_at_byte.cl", "tree_of_maxima.cl"};
  int built = 0;
  for (const char* part : {"cases", "bench"}) {
    for (const auto& file :
         std::filesystem::directory_iterator(std::filesystem::path(GPUASSAY_SOURCE) / part / "kernels")) {
      if (for_opencl.contains(file.path().filename())) continue;
      EXPECT_NO_THROW(context.program("#include \"" + file.path().string() + "\"")) << file;
      ++built;
    }
  }
  EXPECT_GT(built, 5);
}

TEST_F(CudaBuild, KernelsOfTheRawCasesAboutCudaAlone) {
  const cuda::Nvrtc& nvrtc = cuda::Nvrtc::open(CUDA_VERSION);
  const std::string source = "#include \"" GPUASSAY_SOURCE "/cases/driver/cuda/api.cu\"";
  EXPECT_THAT(nvrtc.compile(source, {nvrtc.target_option(device().info().nvidia_architecture)}).ptx,
              HasSubstr("step_up"));
}

TEST_F(CudaBuild, SeveralFlagsInOneString) {
  EXPECT_NO_THROW(cached_context().program("static_assert(A + B == 3);", {.flags = {"-DA=1 -DB=2"}}));
}

TEST_F(CudaBuild, SignaturesOfNativeKernels) {
  const Context context = cached_context();
  context.program(embedded("native.cu"));
  const Program program = context.program(embedded("native.cu"));
  ASSERT_TRUE(program.from_cache());
  EXPECT_THAT(program.kernel_names(), ElementsAre("generic<short>", "inner::mangled", "plain"));

  const Array floats = context.empty(Dtype::of<float>(), {4});
  const Array doubles = context.empty(Dtype::of<double>(), {4});
  const StructValue point = StructValue::of(std::array{1.0F, 2.0F});
  const Kernel plain = program.kernel("plain");
  EXPECT_NO_THROW(plain(1, floats.index(0).broadcast_to({4}), 4, point));
  EXPECT_THAT(message_of<ArgumentError>([&] { plain(1, doubles, 4, point); }),
              HasSubstr("(const float* __restrict__ input)"));
  EXPECT_THAT(message_of<ArgumentError>([&] { plain(1, floats, -4, point); }),
              AllOf(HasSubstr("count"), HasSubstr("uint64")));
  EXPECT_THAT(message_of<ArgumentError>([&] { plain(1, floats, 4, StructValue::of(1)); }), HasSubstr("8 bytes"));

  const Kernel mangled = program.kernel("inner::mangled");
  EXPECT_NO_THROW(mangled(1, doubles, Lanes{{1, 2, 3}}, Texture(floats)));
  EXPECT_THAT(message_of<ArgumentError>([&] {
                mangled(1, doubles, Lanes{{1, 2, 3}}, 7);
              }),
              HasSubstr("pass a texture"));
  EXPECT_THAT(message_of<ArgumentError>([&] { program.kernel("generic<short>")(1, floats); }), HasSubstr("astype"));
  EXPECT_THAT(message_of<ArgumentError>([&] { program.write_symbol("table", point.bytes); }), HasSubstr("too few"));
}

TEST_F(CudaBuild, BinaryOfAnotherArchitectureNamesBoth) {
  const std::vector<std::byte> binary = cached_context().program("").binary();
  const std::string own = std::to_string(device().info().nvidia_architecture);
  setenv("GPUASSAY_STAND_IN_ARCHITECTURE", "86", 1);
  const Context other(find_device(id));
  setenv("GPUASSAY_STAND_IN_ARCHITECTURE", own.c_str(), 1);
  EXPECT_THAT(message_of<BuildError>([&] { other.load_program(binary); }),
              AllOf(HasSubstr("for sm_" + own), HasSubstr("on sm_86"), HasSubstr("driver cuda"), HasSubstr("NVRTC")));
}

void install_headers(const ScratchFolder& root, const std::string& folder, int version) {
  root.write(folder + "/cuda_fp16.h", "");
  root.write(folder + "/cuda.h", "#define CUDA_VERSION " + std::to_string(version) + "\n");
}

TEST(CudaHeaders, AreFoundInEachUsualLayout) {
  for (const auto& [library, headers] :
       {std::pair("cuda/lib64", "cuda/include"),
        {"cuda/targets/x86_64-linux/lib", "cuda/targets/x86_64-linux/include"},
        {"conda/lib", "conda/targets/x86_64-linux/include"},
        {"usr/lib/x86_64-linux-gnu", "usr/include"},
        {"site-packages/nvidia/cu13/lib", "site-packages/nvidia/cu13/include"},
        {"site-packages/nvidia/cuda_nvrtc/lib", "site-packages/nvidia/cuda_runtime/include"}}) {
    const ScratchFolder root;
    install_headers(root, headers, 11070);
    const std::vector<cuda::Headers> found = cuda::find_headers(root.path() / library / "libnvrtc.so", 11070);
    ASSERT_FALSE(found.empty()) << library;
    EXPECT_EQ(found[0].folder, canonical(root.path() / headers));
  }
}

TEST(CudaHeaders, OfTheCompilersVersionComeFirstWhereverTheyAre) {
  const ScratchFolder root;
  install_headers(root, "wheel/include", 11080);
  install_headers(root, "toolkit/include", 11070);
  install_headers(root, "include", 11020);
  setenv("CUDA_PATH", (root.path() / "toolkit").c_str(), 1);
  std::vector<int> versions;
  for (const cuda::Headers& headers : cuda::find_headers(root.path() / "wheel/lib/libnvrtc.so", 11070)) {
    if (headers.folder.string().starts_with(canonical(root.path()).string())) versions.push_back(headers.version);
  }
  unsetenv("CUDA_PATH");
  EXPECT_THAT(versions, ElementsAre(11070, 11020, 11080));
}

}  // namespace
}  // namespace gpuassay
