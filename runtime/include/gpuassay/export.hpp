#pragma once

/// Marks what the shared library exports. Everything else is hidden.
#define GPUASSAY_API __attribute__((visibility("default")))
