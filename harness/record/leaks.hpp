#pragma once

// A case that leaves device memory alive fails. Workers say so themselves, and the supervisor does for one that only
// counts the bytes.

#include <string>

#include "record/protocol.hpp"

namespace gpuassay::protocol {

inline std::string describe_leak(std::size_t leaked_bytes) {
  return std::to_string(leaked_bytes) + " bytes of device memory were still live when the case ended";
}

/// Makes a result that has `leaked_bytes` a failure. An earlier failure stands.
inline void fail_if_leaked(Result& result) {
  if (result.leaked_bytes == 0 || result.status == Status::fail) return;
  result.status = Status::fail;
  result.symptom = Symptom::leak;
  result.message = describe_leak(result.leaked_bytes);
  result.fault = {};
}

}  // namespace gpuassay::protocol
