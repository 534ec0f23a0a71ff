#pragma once

// Makes GoogleTest's assertions count as checks. GoogleTest keeps no record of one that holds, but each of them starts
// with the macro below.

#include <gtest/internal/gtest-port.h>

#include "gpuassay/checks.hpp"

#ifndef GTEST_AMBIGUOUS_ELSE_BLOCKER_
#error "gpuassay cannot count the assertions of this version of GoogleTest"
#endif
#undef GTEST_AMBIGUOUS_ELSE_BLOCKER_
#define GTEST_AMBIGUOUS_ELSE_BLOCKER_    \
  switch (::gpuassay::checks::note(), 0) \
  case 0:                                \
  default:
