#include "raw/driver.hpp"

#include <algorithm>

#include "gpuassay/apis.hpp"

#if GPUASSAY_WITH_OPENCL
#include "raw/opencl.hpp"
#endif

namespace gpuassay::raw {

RawCase::RawCase(worker::Trial& trial) : Fixture(trial) {
#if GPUASSAY_WITH_CUDA
  if (info().api == cuda_api.name) driver_ = open_cuda(device());
#endif
#if GPUASSAY_WITH_OPENCL
  if (info().api == opencl_api.name) driver_ = std::make_unique<OpenCl>(device());
#endif
}

Object RawCase::buffer(const HostArray& host) const {
  Object made = driver_->allocate(host.bytes().size());
  driver_->write(made, 0, host.bytes());
  return made;
}

Object RawCase::poisoned(std::size_t bytes) const {
  Object made = driver_->allocate(bytes);
  driver_->write(made, 0, std::vector(bytes, Output::poison));
  return made;
}

HostArray RawCase::contents(const Object& from, const Dtype& type, const Shape& shape) const {
  HostArray host(type, shape);
  std::fill(host.bytes().begin(), host.bytes().end(), Output::poison);
  driver_->read(from, 0, host.bytes());
  return host;
}

void RawCase::expect_contents(const Object& from, const HostArray& expected) const {
  expect_equal(contents(from, expected.dtype(), expected.shape()), expected);
}

}  // namespace gpuassay::raw
