#pragma once

#include "fixture/steps.hpp"
#include "launches/launch_case.hpp"
#include "ptx/program.hpp"

namespace gpuassay::ptx {

/// Gives a case's program for a device of this architecture. It is empty if the device has none of its instructions.
using Maker = std::function<Program(int architecture)>;

/// The fixture of a case that is one program in PTX.
class PtxCase final : public launches::LaunchCase {
 public:
  PtxCase(worker::Trial& trial, Maker make) : LaunchCase(trial), make_(std::move(make)) {}

 private:
  void run() override;
  raw::Object build_program(const launch::Program& program) const override;

  Maker make_;
};

/// The steps that make a failure smaller, and write its reproducer.
void reduce(const worker::Steps& steps, const Maker& make);

}  // namespace gpuassay::ptx
