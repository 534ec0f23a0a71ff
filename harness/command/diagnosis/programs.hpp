#pragma once

// Failures of users' cases that are shown to be their own program's, so that no control case need run.

#include <vector>

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

/// Settles the field `program` of each failure of a user's case. Failures with one cause get the same text.
void find_faulty_programs(std::vector<supervisor::Outcome>& outcomes);

/// Whether a worker says that a user's case overwrote the guards of an output.
inline bool is_overrun(const protocol::Result& result) {
  return result.symptom == protocol::Symptom::wrong_data && !result.fault.program.empty();
}

/// Whether nothing but gpuassay's own runtime lies between a suite's cases and the driver.
inline bool uses_own_runtime(const supervisor::Suite& suite) {
  return suite.binding == record::own_binding || suite.binding == "python";
}

}  // namespace gpuassay::diagnosis
