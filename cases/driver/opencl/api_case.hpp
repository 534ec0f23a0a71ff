#pragma once

#include <atomic>
#include <map>

#include "driver/stepping.hpp"
#include "raw/opencl.hpp"

/// Defines the cases driver/NAME/..., which are about OpenCL alone.
#define OPENCL_CASE(name, ...) GPUASSAY_CASE_WITH(ApiCase, driver, name, __VA_ARGS__)

namespace gpuassay::cases {

using raw::on_opencl;

/// Adds the kernels of api.cl.
class ApiCase : public Stepping<raw::OpenClCase> {
 public:
  using Stepping::Stepping;

  Handle<cl_program> program() const { return driver().compile(std::string(embedded("api.cl")), ""); }
  Handle<cl_kernel> kernel(const std::string& name) const { return opencl().kernel(program(), name); }
  /// A program's kernel `put` must write `value` to its one argument.
  void expect_puts(const Handle<cl_program>& built, int value, const std::string& name = "put") const {
    const auto out = poisoned(4);
    run(opencl().kernel(built, name), 1, {Argument::handle(out)});
    expect_contents(out, HostArray::of(int32, {static_cast<long double>(value)}));
  }
};

/// Waits for up to 2 s until a callback has set a flag to something other than `unset`, and gives the flag.
inline int awaited(const std::atomic<int>& flag, int unset = 0) {
  for (int wait = 0; wait < 2000 && flag == unset; ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return flag;
}

}  // namespace gpuassay::cases
