#pragma once

#include "launches/executor.hpp"
#include "launches/judgement.hpp"
#include "launches/target.hpp"
#include "raw/driver.hpp"

namespace gpuassay::launches {

/// The fixture of a case that is made of launches. In a reduction it runs the candidate in their place.
class LaunchCase : public raw::RawCase {
 public:
  using RawCase::RawCase;

  void body() final;

 protected:
  /// Runs the case's own launches, and throws if one is wrong.
  virtual void run() = 0;

  virtual raw::Object build_program(const launch::Program& program) const { return launches::build(driver(), program); }

  Target describe_target() const;
  /// Builds a launch's program for the device, and makes the launch.
  launch::Outputs execute_whole(const launch::Launch& launch, bool checks_arguments, const Repeater& repeat = {}) const;
  /// Throws WrongElements if it broke a promise.
  static void require_right(const Judgement& judgement);
};

}  // namespace gpuassay::launches
