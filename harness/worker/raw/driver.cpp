#include "raw/driver.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "gpuassay/apis.hpp"

#if GPUASSAY_WITH_CUDA
#include "raw/cuda.hpp"
#endif
#if GPUASSAY_WITH_OPENCL
#include "raw/opencl.hpp"
#endif

namespace gpuassay::raw {

Shape choose_group(const DeviceInfo& device, std::size_t most, const Shape& global, const Shape& wanted) {
  constexpr std::size_t usual = 256;
  most = std::min(most, device.max_group_size);
  const auto largest = static_cast<std::int64_t>(std::bit_floor(std::min({usual, most, device.max_group_extent[0]})));
  if (wanted.empty()) {
    Shape group(global.size(), 1);
    group.at(0) = std::gcd(global.at(0), largest);
    return group;
  }
  std::size_t items = 1;
  for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
    items *= wanted[axis];
    if (items <= most && std::cmp_less_equal(wanted[axis], device.max_group_extent.at(axis))) continue;
    throw Unsupported(device.id + " cannot run this kernel in work-groups as large as the case's");
  }
  return wanted;
}

std::unique_ptr<Driver> make_driver([[maybe_unused]] const Device& device) {
#if GPUASSAY_WITH_CUDA
  if (device.info().api == cuda_api.name) return std::make_unique<Cuda>(device);
#endif
#if GPUASSAY_WITH_OPENCL
  if (device.info().api == opencl_api.name) return std::make_unique<OpenCl>(device);
#endif
  return nullptr;
}

RawCase::RawCase(worker::Trial& trial) : Fixture(trial), driver_(make_driver(device())) {}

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
