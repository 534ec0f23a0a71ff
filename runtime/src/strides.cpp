#include "strides.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "gpuassay/error.hpp"

namespace gpuassay::detail {
namespace {

std::vector<std::size_t> axes_from_fastest(const Layout& layout, Visit visit) {
  std::vector<std::size_t> order;
  for (std::size_t axis = layout.rank(); axis-- > 0;) {
    if (layout.shape()[axis] != 1) order.push_back(axis);
  }
  if (visit == Visit::in_memory_order_of_last && order.size() > 1) {
    std::stable_sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
      return std::abs(layout.strides()[left]) < std::abs(layout.strides()[right]);
    });
  }
  return order;
}

// Copies the first `rank` axes. The source's strides come first in `axes`.
void copy_axes(char* to, const char* from, const Axes& axes, std::size_t rank, std::int64_t item_size) {
  if (rank == 0) {
    std::memcpy(to, from, item_size);
    return;
  }
  const std::int64_t extent = axes.extents[rank - 1];
  const std::int64_t from_stride = axes.strides[0][rank - 1];
  const std::int64_t to_stride = axes.strides[1][rank - 1];
  if (rank == 1 && from_stride == item_size && to_stride == item_size) {
    std::memcpy(to, from, extent * item_size);
    return;
  }
  for (std::int64_t index = 0; index < extent; ++index) {
    copy_axes(to + index * to_stride, from + index * from_stride, axes, rank - 1, item_size);
  }
}

}  // namespace

std::string to_string(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) {
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  }
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

Reach reach(const Layout& layout, std::int64_t period) {
  if (layout.size() == 0) return {};
  Reach result{0, static_cast<std::int64_t>(layout.dtype().size())};
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    if (period != 0 && layout.strides()[axis] % period == 0) continue;
    const std::int64_t distance = (layout.shape()[axis] - 1) * layout.strides()[axis];
    (distance < 0 ? result.first : result.end) += distance;
  }
  return result;
}

bool has_distinct_elements(const Layout& layout) {
  if (layout.is_contiguous()) return true;
  auto covered = static_cast<std::int64_t>(layout.dtype().size());
  for (const std::size_t axis : axes_from_fastest(layout, Visit::in_memory_order_of_last)) {
    const std::int64_t stride = std::abs(layout.strides()[axis]);
    if (stride < covered) return false;
    covered += stride * (layout.shape()[axis] - 1);
  }
  return true;
}

Shape broadcast(const Shape& left, const Shape& right) {
  Shape result = left.size() >= right.size() ? left : right;
  const Shape& shorter = left.size() >= right.size() ? right : left;
  auto extent = result.rbegin();
  for (auto other = shorter.rbegin(); other != shorter.rend(); ++other, ++extent) {
    if (*extent == 1) *extent = *other;
    if (*other != 1 && *other != *extent) {
      throw ArgumentError(
          fmt::format("shapes {} and {} cannot be broadcast together", to_string(left), to_string(right)));
    }
  }
  return result;
}

Axes merge_axes(const std::vector<const Layout*>& layouts, Visit visit) {
  const Layout& last = *layouts.back();
  Axes merged{{}, std::vector<Strides>(layouts.size())};
  for (const std::size_t axis : axes_from_fastest(last, visit)) {
    bool continues = !merged.extents.empty();
    for (std::size_t index = 0; continues && index < layouts.size(); ++index) {
      continues = layouts[index]->strides()[axis] == merged.strides[index].back() * merged.extents.back();
    }
    if (continues) {
      merged.extents.back() *= last.shape()[axis];
      continue;
    }
    merged.extents.push_back(last.shape()[axis]);
    for (std::size_t index = 0; index < layouts.size(); ++index) {
      merged.strides[index].push_back(layouts[index]->strides()[axis]);
    }
  }
  return merged;
}

void copy_on_host(void* to, const Layout& to_layout, const HostView& from) {
  if (to_layout.size() == 0) return;
  const Axes axes = merge_axes({&from.layout, &to_layout}, Visit::in_memory_order_of_last);
  copy_axes(static_cast<char*>(to), static_cast<const char*>(from.data), axes, axes.extents.size(),
            static_cast<std::int64_t>(to_layout.dtype().size()));
}

}  // namespace gpuassay::detail
