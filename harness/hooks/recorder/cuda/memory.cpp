// The driver knows only its own allocations, and a library's pool is one of those. Where the library does not say how it
// has divided that, a launch is recorded with a window that starts at each pointer. A replay shows if that was enough.

#include "hooks/recorder/cuda/memory.hpp"

#include <cstring>

namespace gpuassay::recorder {
namespace {

constexpr std::uint64_t alignment = 512;
constexpr std::uint64_t window_for_thread = 64;
constexpr std::uint64_t smallest_window = 256 * KiB;
constexpr std::uint64_t largest_window = 64 * MiB;
// Pools take memory in multiples of this.
constexpr std::uint64_t pool_step = 2 * MiB;

/// The ends of the arrays in pools, by their starts.
struct Arrays {
  std::map<std::uint64_t, std::uint64_t> ends;
};

std::optional<Range> find_array(std::uint64_t address) {
  const std::lock_guard lock(mutex());
  const auto after = the<Arrays>().ends.upper_bound(address);
  if (after == the<Arrays>().ends.begin() || address >= std::prev(after)->second) return std::nullopt;
  return Range{std::prev(after)->first, std::prev(after)->second};
}

std::optional<Range> find_allocation(std::uint64_t address) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (address < pool_step || !call_driver("cuMemGetAddressRange_v2", &start, &bytes, CUdeviceptr{address})) return std::nullopt;
  return Range{start, start + bytes};
}

// Virtual memory is mapped in pieces, and an array may lie across them.
std::uint64_t end_of_mappings(Range allocation, std::uint64_t wanted) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (!call_driver("cuPointerGetAttribute", static_cast<void*>(&start), CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CUdeviceptr{allocation.start}) ||
      !call_driver("cuPointerGetAttribute", static_cast<void*>(&bytes), CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                   CUdeviceptr{allocation.start}))
    return allocation.end;
  while (allocation.end < std::min<std::uint64_t>(wanted, start + bytes)) {
    const std::optional<Range> next = find_allocation(allocation.end);
    if (!next) break;
    allocation.end = next->end;
  }
  return allocation.end;
}

std::optional<Region> find_region(std::uint64_t address, std::uint64_t threads) {
  const std::optional<Range> allocation = find_allocation(address);
  if (!allocation) return std::nullopt;
  const std::uint64_t window = std::clamp(window_for_thread * threads, smallest_window, largest_window);
  const std::optional<Range> array = find_array(address);
  const bool may_be_pool = !array && allocation->bytes() % pool_step == 0;
  const Range whole = array.value_or(*allocation);
  if (!may_be_pool && whole.bytes() <= 4 * largest_window) return Region{.allocation = whole.start, .range = whole};
  const std::uint64_t start = std::max(address / alignment * alignment, whole.start);
  const std::uint64_t end = std::min(start + window, array ? whole.end : end_of_mappings(whole, start + window));
  return Region{.allocation = whole.start, .range = {start, end}, .is_window = true};
}

}  // namespace

void find_regions(Capture& capture, std::uint64_t threads) {
  std::multimap<std::uint64_t, Region> found;
  for (Argument& argument : capture.arguments) {
    for (std::size_t place = 0; place + sizeof(CUdeviceptr) <= argument.value.size(); place += sizeof(CUdeviceptr)) {
      std::uint64_t address = 0;
      std::memcpy(&address, &argument.value[place], sizeof(address));
      const std::optional<Region> region = find_region(address, threads);
      if (!region) continue;
      found.emplace(region->range.start, *region);
      argument.pointers.push_back(place);
    }
  }
  for (const auto& [start, region] : found) {
    if (capture.regions.empty() || !capture.regions.back().range.meets(region.range)) capture.regions.push_back(region);
    Region& last = capture.regions.back();
    last.range.end = std::max(last.range.end, region.range.end);
    last.is_window |= region.is_window;
  }
}

}  // namespace gpuassay::recorder

/// A library's pool has given out an array, or with no bytes has taken it back.
extern "C" [[gnu::visibility("default")]] void gpuassay_note_array(std::uint64_t address, std::uint64_t bytes) {
  using namespace gpuassay::recorder;
  const std::lock_guard lock(mutex());
  auto& ends = the<Arrays>().ends;
  ends.erase(ends.lower_bound(address), ends.lower_bound(address + std::max<std::uint64_t>(bytes, 1)));
  if (bytes > 0) ends[address] = address + bytes;
}
