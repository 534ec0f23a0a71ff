#include "timing/copies.hpp"

#include <algorithm>
#include <bit>

namespace gpuassay::timing {
namespace {

// As in copy.cl.
constexpr std::size_t line_bytes = 64;
constexpr std::size_t streams = 4;

constexpr std::size_t most_lines = 1024;
constexpr std::size_t items_per_core = 4;

std::size_t lines_in_part(const DeviceInfo& device, std::size_t bytes) {
  const std::size_t parts = streams * items_per_core * std::max<std::size_t>(device.compute_units, 1);
  return std::clamp<std::size_t>(std::bit_floor(bytes / line_bytes / parts), 1, most_lines);
}

}  // namespace

Parts::Parts(const DeviceInfo& device, std::size_t bytes)
    : lines(static_cast<std::int64_t>(lines_in_part(device, bytes))),
      items(static_cast<std::int64_t>((bytes - 1) / (line_bytes * streams * lines) + 1)) {}

std::vector<std::function<void()>> copies(const Context& context, const Array& to, const Array& from) {
  std::vector<std::function<void()>> ways{[&] { to.assign(from); }};
  const DeviceInfo& device = context.device_info();
  if (device.kind == DeviceKind::simulator || !device.builds_kernels) return ways;
  if (!Parts::suit(device)) {
    ways.emplace_back([&] { elementwise("a", {{"a", from}}, {.out = to}); });
    return ways;
  }
  const Parts parts(device, from.layout().nbytes());
  const Kernel kernel = context.program(std::string(embedded("copy.cl"))).kernel("copy_parts");
  for (const int bypasses : {0, 1}) {
    ways.emplace_back(
        kernel.prepare({parts.items, 1}, {to, from, Scalar(from.size()), Scalar(parts.lines), Scalar(bypasses)}));
  }
  return ways;
}

}  // namespace gpuassay::timing
