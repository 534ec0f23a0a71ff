#pragma once

// Arithmetic on shapes and strides, for host and device memory alike.

#include <cstdint>
#include <string>
#include <vector>

#include "gpuassay/layout.hpp"

namespace gpuassay::detail {

/// A shape as Python prints it: "(3, 4)".
std::string to_string(const Shape& shape);

/// The bytes that a layout reaches, counted from its first element. Empty layouts reach none.
struct Reach {
  std::int64_t first = 0;
  std::int64_t end = 0;
};
/// With a `period`, axes whose strides are multiples of it are left out.
Reach reach(const Layout& layout, std::int64_t period = 0);

/// Whether the elements lie without gaps, in either order.
inline bool is_packed(const Layout& layout) {
  return layout.is_contiguous() || layout.is_contiguous(Order::fortran);
}

/// The order for a copy: Fortran's if that is the only one in which the layout is contiguous, and else C's.
inline Order order_to_keep(const Layout& layout) {
  return !layout.is_contiguous() && layout.is_contiguous(Order::fortran) ? Order::fortran : Order::c;
}

/// False if two positions might share memory, as in a broadcast view.
bool has_distinct_elements(const Layout& layout);

/// The shape that NumPy broadcasts two shapes to.
Shape broadcast(const Shape& left, const Shape& right);

/// Several layouts of one shape, over as few axes as they allow, from the fastest axis to the slowest.
struct Axes {
  std::vector<std::int64_t> extents;
  std::vector<Strides> strides;  ///< For each layout.
};

enum class Visit : std::uint8_t { in_c_order, in_memory_order_of_last };

/// Drops axes of extent 1, and joins neighbours that every layout steps through evenly.
Axes merge_axes(const std::vector<const Layout*>& layouts, Visit visit);

/// Copies between two host layouts of one shape and dtype.
void copy_on_host(void* to, const Layout& to_layout, const HostView& from);

}  // namespace gpuassay::detail
