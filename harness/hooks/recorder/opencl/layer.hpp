#pragma once

// The part of the OpenCL layer that records a program for `diagnose` and `record`. It lies above the ledger's part, so
// it sees what a budget refuses. Its own commands go straight to the driver, and are not counted.

#include "hooks/opencl_driver.hpp"
#include "hooks/recorder/recorder.hpp"

namespace gpuassay::recorder {

using watch::ask;
using watch::below;
using Table = cl_icd_dispatch;

/// The ledger's part of the layer, through which the program's calls go on.
inline Table next;

/// Does nothing unless the environment names a board.
void install(Table& table);

/// The text that a query gives.
template <class Ask, class... Subject>
std::string ask_text(Ask function, Subject... subject) {
  std::size_t bytes = 0;
  if (function(subject..., 0, nullptr, &bytes) != CL_SUCCESS) return "";
  std::string text(bytes, '\0');
  function(subject..., bytes, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

DeviceName name_of(cl_device_id device);

/// What is known of the failure that this thread's call is about to give.
void explain(Failure failure);
/// Notes a call that is known to be invalid, before the driver can die of it.
void foresee(Failure failure);

// Each changes its calls in the table.
void follow_calls(Table& table);
void follow_programs(Table& table);
void follow_memory(Table& table);
void follow_transfers(Table& table);
void follow_waits(Table& table);
void follow_launches(Table& table);

}  // namespace gpuassay::recorder
