#include "gpuassay/device.hpp"

#include <fmt/core.h>

#include "backend.hpp"
#include "gpuassay/error.hpp"
#include "process_state.hpp"

namespace gpuassay {
namespace {

struct Api {
  std::string_view name;
  void (*survey)(Survey&);
};

#if GPUASSAY_WITH_CUDA
constexpr Api cuda_api{"cuda", backend::survey_cuda};
#else
constexpr Api cuda_api{"cuda", nullptr};
#endif
#if GPUASSAY_WITH_OPENCL
constexpr Api opencl_api{"opencl", backend::survey_opencl};
#else
constexpr Api opencl_api{"opencl", nullptr};
#endif
constexpr std::array apis{cuda_api, opencl_api};

}  // namespace

std::uintptr_t Device::native_handle() const noexcept {
  return adapter_->handle();
}

Survey survey_devices(std::string_view api) {
  detail::require_driver_access();
  Survey survey;
  bool known = false;
  for (const Api& candidate : apis) {
    if (!api.empty() && api != candidate.name) continue;
    known = true;
    if (candidate.survey == nullptr) {
      survey.problems.push_back({fmt::format("this build has no {} backend", candidate.name),
                                 "build again where that API's headers are installed"});
      continue;
    }
    try {
      candidate.survey(survey);
    } catch (const DriverError& error) {
      survey.problems.push_back({error.what(), "reinstall or update the driver"});
    }
  }
  if (!known) throw ArgumentError(fmt::format("there is no API \"{}\"; there are cuda and opencl", api));
  return survey;
}

std::vector<Device> devices() {
  return survey_devices().devices;
}

Device find_device(std::string_view id) {
  const Survey survey = survey_devices(id.substr(0, id.find(':')));
  std::string found;
  for (const Device& device : survey.devices) {
    if (device.info().id == id) return device;
    found += "; there is " + device.info().id;
  }
  for (const DeviceProblem& problem : survey.problems) {
    found += "; " + problem.cause;
  }
  throw ArgumentError(fmt::format("there is no device \"{}\"{}", id, found));
}

}  // namespace gpuassay
