#pragma once

#include <gtest/gtest.h>

#include "gpuassay/fixture.hpp"

/// Defines the cases `group/name/...`, one for each instance of a Grid. Each becomes a GoogleTest test on
/// every device. The body is a member of a Fixture, and may use GoogleTest's assertions too.
#define GPUASSAY_CASE(group, name, ...) GPUASSAY_CASE_WITH(::gpuassay::Fixture, group, name, __VA_ARGS__)

/// The same with a class derived from Fixture, which inherits its constructor.
#define GPUASSAY_CASE_WITH(Base, group, name, ...) \
  GPUASSAY_DEFINE(group##_##name##_case, Base, false, group, name, __VA_ARGS__)
