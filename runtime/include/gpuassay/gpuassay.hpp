#pragma once

// The whole runtime.

#include "gpuassay/context.hpp"
#include "gpuassay/elementwise.hpp"
#include "gpuassay/error.hpp"
#include "gpuassay/scan.hpp"
#include "gpuassay/texture.hpp"
