#pragma once

// Scans and reductions of each line along an axis. The caller has checked their types and companions.

#include "scan_plan.hpp"

namespace gpuassay::detail {

/// `axis` is one of the input's, which has several lines along it, none of them empty.
Array scan_along(const Array& input, std::size_t axis, const Operator& op, const ScanOptions& options,
                 const ScanTypes& types, int mode);

/// `axis` is one of the input's.
Array reduce_along(const Array& input, std::size_t axis, const Operator& op, ScanPath path, const ScanTypes& types);

}  // namespace gpuassay::detail
