#pragma once

// The part of the CUDA hook that records a program for `diagnose` and `record`.

#include <cupti.h>

#include <span>

#include "hooks/cuda_driver.hpp"
#include "hooks/recorder/recorder.hpp"

namespace gpuassay::recorder {

using watch::call_driver;

/// The driver's calls that it needs to see.
std::vector<CUpti_CallbackId> wanted_calls();
/// On the way into and out of any call. It throws nothing.
void follow_call(CUpti_CallbackId call, const CUpti_CallbackData& data);
/// The driver has put this machine code on a device.
void follow_load(const CUpti_ModuleResourceData& module);

using Handler = void (*)(const CUpti_CallbackData&);

template <class Arguments>
const Arguments& arguments_of(const CUpti_CallbackData& data) {
  return *static_cast<const Arguments*>(data.functionParams);
}

inline CUresult result_of(const CUpti_CallbackData& data) {
  return *static_cast<const CUresult*>(data.functionReturnValue);
}

inline bool has_succeeded(const CUpti_CallbackData& data) {
  return data.callbackSite == CUPTI_API_EXIT && result_of(data) == CUDA_SUCCESS;
}

/// A null stream is the thread's own in the calls that have a suffix for that.
inline CUstream stream_of(const CUpti_CallbackData& data, CUstream given) {
  const std::string_view call = data.functionName;
  return given == nullptr && (call.ends_with("_ptsz") || call.ends_with("_ptds")) ? CU_STREAM_PER_THREAD : given;
}

/// A stream capture, in any thread, must not take the recorder's calls for ones that spoil it.
class Aside {
 public:
  Aside() { exchange(); }
  Aside(const Aside&) = delete;
  Aside& operator=(const Aside&) = delete;
  ~Aside() { exchange(); }

 private:
  void exchange() { call_driver("cuThreadExchangeStreamCaptureMode", &mode_); }

  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// That of the calling thread's context.
DeviceName current_device();
/// Notes a call's failure, with what the hook can tell of it.
void note_status(const char* call, CUresult status, Failure failure = {});

}  // namespace gpuassay::recorder
