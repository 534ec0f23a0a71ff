#pragma once

#include <gtest/gtest.h>

#include "gpuassay/assertions.hpp"
#include "gpuassay/fixture.hpp"

// `if (is_wrong) FAIL()` is a check too. These are GoogleTest's own macros, whose message also notes their line.
#define GPUASSAY_FAILED_HERE                                   \
  [] {                                                         \
    struct Here {                                              \
      static const char* file() { return __FILE__; }           \
      static int line() { return __LINE__; }                   \
    };                                                         \
    return ::gpuassay::checks::is_noted<Here> ? "Failed" : ""; \
  }()
#undef ADD_FAILURE
#define ADD_FAILURE() GTEST_NONFATAL_FAILURE_(GPUASSAY_FAILED_HERE)
#undef GTEST_FAIL
#define GTEST_FAIL() GTEST_FATAL_FAILURE_(GPUASSAY_FAILED_HERE)

/// Defines the cases `group/name/...`, one for each instance of a Grid. Each becomes a GoogleTest test on
/// every device. The body is a member of a Fixture, and may use GoogleTest's assertions too.
#define GPUASSAY_CASE(group, name, ...) GPUASSAY_CASE_WITH(::gpuassay::Fixture, group, name, __VA_ARGS__)

/// The same with a class derived from Fixture, which inherits its constructor.
#define GPUASSAY_CASE_WITH(Base, group, name, ...) \
  GPUASSAY_DEFINE(group##_##name##_case, Base, false, group, name, __VA_ARGS__)
