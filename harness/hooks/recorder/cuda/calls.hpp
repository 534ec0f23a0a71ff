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

template <class Arguments>
const Arguments& arguments_of(const CUpti_CallbackData& data) {
  return *static_cast<const Arguments*>(data.functionParams);
}

inline CUresult result_of(const CUpti_CallbackData& data) {
  return *static_cast<const CUresult*>(data.functionReturnValue);
}

/// That of the calling thread's context.
DeviceName current_device();
/// Notes a call's failure, with what the hook can tell of it.
void note_status(const char* call, CUresult status, Failure failure = {});

}  // namespace gpuassay::recorder
