#pragma once

#include <functional>
#include <string>
#include <vector>

#include "session.hpp"

namespace gpuassay::opencl {

/// Builds the same source with more text after it. Null if that does not compile.
using Rebuild = std::function<ProgramHandle(const std::string& more_text)>;

/// The signatures of a program that was built with -cl-kernel-arg-info.
std::vector<Signature> read_signatures(const Session& session, cl_program program, const Rebuild& rebuild);

}  // namespace gpuassay::opencl
