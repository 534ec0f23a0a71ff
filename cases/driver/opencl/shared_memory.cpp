// OpenCL's shared virtual memory.

#include "driver/box.hpp"
#include "driver/opencl/api_case.hpp"

namespace gpuassay::cases {
namespace {

const Axis every_grain{"grain", {"coarse", "fine"}};

class SharedCase : public ApiCase {
 public:
  explicit SharedCase(worker::Trial& trial) : ApiCase(trial) {
    require_version("2.0");
    const cl_device_svm_capabilities needed =
        is_fine_ ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER : CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    require((ask<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES) & needed) != 0, "such shared virtual memory");
  }

  int* allocate() const {
    void* const made =
        RAW(clSVMAlloc).status(context(), CL_MEM_READ_WRITE | (is_fine_ ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0), bytes);
    if (made == nullptr) throw std::runtime_error("clSVMAlloc gave no memory");
    return static_cast<int*>(made);
  }

  /// Shared memory that holds `host`.
  Handle<int*> share(const HostArray& host) const {
    const Handle<int*> made(raw::Object(allocate(), [this](void* held) {
      RAW(clFinish).status(queue());
      RAW(clSVMFree).status(context(), held);
    }));
    on_host(made, [&] { std::ranges::copy(host.as<int>(), static_cast<int*>(made)); });
    return made;
  }

  /// Lets the host use the memory. Fine grains need no map.
  void on_host(int* shared, const std::function<void()>& action) const {
    if (!is_fine_) RAW(clEnqueueSVMMap)(queue(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, shared, bytes);
    opencl().finish();
    action();
    if (!is_fine_) RAW(clEnqueueSVMUnmap)(queue(), shared);
  }

  void expect_shared(int* shared, const HostArray& expected) const {
    HostArray got(int32, {count});
    on_host(shared, [&] { std::copy_n(shared, count, got.as<int>().begin()); });
    expect_equal(got, expected);
  }

 private:
  bool is_fine_ = text("grain") == "fine";
};

}  // namespace

GPUASSAY_CASE_WITH(SharedCase, driver, svm_kernel,
                   on_opencl(raw::extras,
                             "A kernel works on shared memory through a pointer to any place in it, also after a "
                             "migration (clSetKernelArgSVMPointer, clEnqueueSVMMigrateMem).")
                       .quick({every_grain, {"through", {"start", "middle", "migration"}}})) {
  const auto shared = share(items);
  const std::size_t first = text("through") == "middle" ? count / 2 : 0;
  if (text("through") == "migration") {
    require_version("2.1");
    const void* moved = shared.get();
    RAW(clEnqueueSVMMigrateMem)(queue(), 1, &moved);
  }
  const auto step = kernel("step_up");
  const int amount = 1;
  RAW(clSetKernelArgSVMPointer)(step, 0, shared + first);
  RAW(clSetKernelArg)(step, 1, sizeof(amount), &amount);
  run(step, count - first);
  expect_shared(shared, overwritten(stepped({amount}), 0, items.bytes().first(4 * first)));
}

GPUASSAY_CASE_WITH(SharedCase, driver, svm_pointers,
                   on_opencl(raw::extras,
                             "A kernel can follow the host's pointer to other shared memory that it has been told of "
                             "(clSetKernelExecInfo).")
                       .quick({every_grain})) {
  const auto inner = share(items);
  const auto outer = share(overwritten(items, 0, as_bytes(std::span(inner.list(), 1))));
  const std::string source =
      "kernel void f(global ulong* outer) { global int* item = (global int*)*outer + get_global_id(0); *item = 3 * "
      "*item + 1; }";
  const auto follow = opencl().kernel(driver().compile(source, driver().compiler().newest_language), "f");
  RAW(clSetKernelArgSVMPointer)(follow, 0, outer.get());
  RAW(clSetKernelExecInfo)(follow, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(int*), static_cast<const void*>(inner.list()));
  run(follow, count);
  expect_shared(inner, stepped({1}));
}

GPUASSAY_CASE_WITH(SharedCase, driver, svm_transfers,
                   on_opencl(raw::extras,
                             "Copies and fills change the given range of shared memory, and no other "
                             "(clEnqueueSVMMemcpy, clEnqueueSVMMemFill).")
                       .quick({every_grain})) {
  const HostArray other = stepped({1});
  const auto target = share(items);
  RAW(clEnqueueSVMMemFill)(queue(), target + 4, other, 8, 40);
  RAW(clEnqueueSVMMemcpy)(queue(), CL_FALSE, target + 20, other, 12);
  RAW(clEnqueueSVMMemcpy)(queue(), CL_TRUE, target + 30, share(other) + 3, 20);
  HostArray expected = overwritten(items, 16, repeated(other.bytes().first(8), 40).bytes());
  expected = overwritten(overwritten(expected, 80, other.bytes().first(12)), 120, other.bytes().subspan(12, 20));
  expect_shared(target, expected);
  RAW(clEnqueueSVMMemcpy)(queue(), CL_TRUE, items, target.get(), bytes);
  expect_equal(items, expected);
}

GPUASSAY_CASE_WITH(SharedCase, driver, svm_free_in_order,
                   on_opencl(raw::extras, "An enqueued free happens after the commands before it (clEnqueueSVMFree).")
                       .quick({every_grain})) {
  void* doomed = allocate();
  HostArray got(int32, {count});
  const auto gate = RAW(clCreateUserEvent).make(context());
  RAW(clEnqueueSVMMemcpy)(queue(), CL_FALSE, doomed, items, bytes, 1, gate.list());
  RAW(clEnqueueSVMMemcpy)(queue(), CL_FALSE, got, doomed, bytes);
  const auto freed = RAW(clEnqueueSVMFree).event(queue(), 1, &doomed);
  RAW(clSetUserEventStatus)(gate, CL_COMPLETE);
  RAW(clWaitForEvents)(1, freed.list());
  expect_equal(got, items);
}

}  // namespace gpuassay::cases
