#pragma once

#include "fixture/steps.hpp"
#include "opencl_calls/lowering.hpp"

namespace gpuassay::opencl_calls {

/// The fixture of a case that is one sequence of calls: a stored one, or else that of its parameter `number`.
class SequenceCase : public raw::OpenClCase {
 public:
  using OpenClCase::OpenClCase;

  void run(const std::optional<sequences::Sequence>& stored = {});
};

/// The device memory that the sequence of this number may take.
std::size_t need_of(sequences::Word number);

/// The steps that make a failure smaller, and write its reproducer.
void reduce(const worker::Steps& steps, const std::optional<sequences::Sequence>& stored = {});

}  // namespace gpuassay::opencl_calls
