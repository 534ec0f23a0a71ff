// CUDA's modules, libraries and linker.

#include "driver/cuda/cuda_case.hpp"

namespace gpuassay::cases {
namespace {

// An old version of PTX, which every driver must still take. `step_up` leaves its arithmetic to the other part.
const std::string opening = ".version 7.0\n.target sm_52\n.address_size 64\n";
const std::string called = R"(
.visible .func (.param .b32 result) next(.param .b32 item, .param .b32 amount) {
  .reg .b32 %r<3>;
  ld.param.b32 %r0, [item];
  ld.param.b32 %r1, [amount];
  mad.lo.s32 %r2, %r0, 3, %r1;
  st.param.b32 [result], %r2;
  ret;
})";
const std::string declared = ".extern .func (.param .b32 result) next(.param .b32 item, .param .b32 amount);\n";
const std::string calling = R"(
.visible .entry step_up(.param .b64 items, .param .b32 amount) {
  .reg .b32 %r<3>;
  .reg .b64 %a<2>;
  .param .b32 first;
  .param .b32 second;
  .param .b32 answer;
  ld.param.b64 %a0, [items];
  ld.param.b32 %r1, [amount];
  mov.u32 %r0, %tid.x;
  mad.wide.u32 %a1, %r0, 4, %a0;
  ld.b32 %r2, [%a1];
  st.param.b32 [first], %r2;
  st.param.b32 [second], %r1;
  call.uni (answer), next, (first, second);
  ld.param.b32 %r2, [answer];
  st.b32 [%a1], %r2;
  ret;
})";

class ModuleCase : public CudaApiCase {
 public:
  using CudaApiCase::CudaApiCase;

  void expect_steps(CUfunction kernel) {
    const auto target = buffer(items);
    step(stream(), target, 7, kernel);
    expect_contents(target, stepped({7}));
  }
  void expect_steps(const void* image) {
    const auto loaded = own(RAW(cuModuleLoadData).get(image), RAW(cuModuleUnload));
    expect_steps(RAW(cuModuleGetFunction).get(loaded, "step_up"));
  }

  /// `find` gives the address of a variable of api.cu, and its size.
  void expect_globals(CUfunction kernel, auto find) {
    std::size_t size = 0;
    const CUdeviceptr factors = find(&size, "factors");
    ANSWER_IS(size, 8);
    RAW(cuMemcpyHtoDAsync)(factors, HostArray::of(int32, {5, 7}), 8, stream());
    const auto out = poisoned(4);
    for (const int launches : {41, 42}) {
      RAW(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, stream(), addresses(*out.list()));
      expect_contents(out, HostArray::of(int32, {7.0L * launches}));
    }
    expect_at(find(&size, "launches"), HostArray::of(int32, {42}));
  }
};

}  // namespace

GPUASSAY_CASE_WITH(ModuleCase, driver, ptx,
                   on_cuda(raw::programs, "The driver compiles PTX for an older architecture (cuModuleLoadData).")) {
  expect_steps((opening + called + calling).c_str());
}

CUDA_CASE(broken_ptx,
          on_cuda(raw::programs,
                  "PTX that does not compile gives CUDA_ERROR_INVALID_PTX and a log (cuModuleLoadDataEx).")) {
  std::string log(4096, '\0');
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values{log.data(), std::bit_cast<void*>(log.size())};
  CUmodule loaded = nullptr;
  RAW(cuModuleLoadDataEx)
      .refuses(CUDA_ERROR_INVALID_PTX, &loaded, opening + ".visible .entry f() { mov.b32 %absent, 1; }", 2, options,
               values);
  expect_mentions(log, {"absent"});
}

GPUASSAY_CASE_WITH(
    ModuleCase, driver, link_ptx,
    on_cuda(raw::programs,
            "The linker joins parts that call each other into one module (cuLinkAddData, cuLinkComplete).")) {
  CUlinkState made = nullptr;
  RAW(cuLinkCreate)(0, nullptr, nullptr, &made);
  const auto linker = own(made, RAW(cuLinkDestroy));
  std::array parts{opening + declared + calling, opening + called};
  for (std::string& part : parts) {
    RAW(cuLinkAddData)(linker, CU_JIT_INPUT_PTX, part, part.size() + 1, "part");
  }
  void* image = nullptr;
  std::size_t size = 0;
  RAW(cuLinkComplete)(linker, &image, &size);
  expect_steps(image);
}

GPUASSAY_CASE_WITH(ModuleCase, driver, module_globals,
                   on_cuda(raw::programs,
                           "Each module has its own variables, which start as initialised, and which the host can read "
                           "and write (cuModuleGetGlobal).")) {
  const std::array<Handle<CUmodule>, 2> modules{driver().load(binary()), driver().load(binary())};
  for (const Handle<CUmodule>& loaded : modules) {
    expect_globals(RAW(cuModuleGetFunction).get(loaded, "use_globals"),
                   [&](std::size_t* size, const char* name) { return RAW(cuModuleGetGlobal).get(size, loaded, name); });
  }
}

GPUASSAY_CASE_WITH(
    ModuleCase, driver, library,
    on_cuda(raw::programs,
            "A library's kernel can be launched as it is, or as the current context's function, and "
            "sees the library's variables (cuLibraryLoadData, cuLibraryGetKernel, cuLibraryGetGlobal).")) {
  const auto library = own(RAW(cuLibraryLoadData).get(binary()), RAW(cuLibraryUnload));
  expect_steps(reinterpret_cast<CUfunction>(RAW(cuLibraryGetKernel).get(library, "step_up")));
  expect_globals(RAW(cuKernelGetFunction).get(RAW(cuLibraryGetKernel).get(library, "use_globals")),
                 [&](std::size_t* size, const char* name) { return RAW(cuLibraryGetGlobal).get(size, library, name); });
}

}  // namespace gpuassay::cases
