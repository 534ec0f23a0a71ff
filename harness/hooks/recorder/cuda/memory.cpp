// The driver knows only its own allocations, and a library's pool is one of those. Where the library does not say how
// it has divided that, a launch is recorded with a window that starts at each pointer. A replay shows if that was
// enough.

#include "hooks/recorder/cuda/memory.hpp"

#include <cstring>
#include <numeric>

#include "hooks/recorder/cuda/streams.hpp"

namespace gpuassay::recorder {
namespace {

constexpr std::uint64_t alignment = 512;
constexpr std::uint64_t window_for_thread = 64;
constexpr std::uint64_t smallest_window = MiB;
constexpr std::uint64_t largest_window = 64 * MiB;
constexpr std::uint64_t largest_table = 2 * KiB;
constexpr std::size_t most_pointers = 512;

std::optional<Range> find_allocation(std::uint64_t address) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (address < MiB || !call_driver("cuMemGetAddressRange_v2", &start, &bytes, CUdeviceptr{address}))
    return std::nullopt;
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

/// Writes the start and the end of each array that a pool has given out, and gives their count.
using ListArrays = std::size_t (*)(Range* arrays, std::size_t room);
using ThreadState = void* (*)();

std::atomic<ListArrays> list_arrays = nullptr;
std::atomic<ThreadState> python_thread = nullptr;

// The list comes from Python. A thread that Python does not know might wait for its lock for ever.
std::vector<Range> ask_pool() {
  constexpr std::size_t most_arrays = 1 << 16;
  if (list_arrays == nullptr || python_thread.load()() == nullptr) return {};
  std::vector<Range> arrays(most_arrays);
  arrays.resize(std::min(list_arrays.load()(arrays.data(), most_arrays), most_arrays));
  return arrays;
}

class Finder {
 public:
  Finder(std::uint64_t threads, CUstream stream, std::vector<Range> pooled)
      : window_(std::clamp(window_for_thread * threads, smallest_window, largest_window)),
        stream_(stream),
        pooled_(std::move(pooled)) {}

  /// The places of the pointers among some bytes.
  std::vector<std::size_t> scan(std::string_view bytes, bool is_table) {
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place + sizeof(CUdeviceptr) <= bytes.size(); place += sizeof(CUdeviceptr)) {
      std::uint64_t address = 0;
      std::memcpy(&address, &bytes[place], sizeof(address));
      const bool is_pointer = regions_.size() < most_pointers && add(address);
      if (is_pointer) places.push_back(place);
      // A table starts with a pointer, or soon has one. Anything else that looks like one is an old one in a pool.
      if (is_table && places.empty() && place >= 8 * sizeof(address)) break;
    }
    return places;
  }

  /// Follows the pointers in memory that starts here.
  void scan_table(Range range) {
    std::string bytes(std::min(range.bytes(), largest_table), '\0');
    if (range.start % sizeof(CUdeviceptr) != 0 ||
        !read_memory({range.start, range.start + bytes.size()}, bytes.data(), stream_))
      return;
    for (const std::size_t place : scan(bytes, true)) {
      table_entries.insert(range.start + place);
    }
  }

  std::vector<Region> finish() {
    while (!unscanned_.empty()) {
      const Range range = unscanned_.back();
      unscanned_.pop_back();
      scan_table(range);
    }
    std::vector<Region> merged;
    for (const auto& [start, region] : regions_) {
      if (merged.empty() || !merged.back().range.meets(region.range)) merged.push_back(region);
      Region& last = merged.back();
      last.range.end = std::max(last.range.end, region.range.end);
      last.is_window |= region.is_window;
      if (last.is_window) last.written.add(last.range);
    }
    return merged;
  }

  std::set<std::uint64_t> table_entries;  ///< The addresses at which memory holds pointers.

 private:
  bool add(std::uint64_t address) {
    const std::optional<Range> allocation = find_allocation(address);
    if (!allocation) return false;
    if (!seen_.insert(address).second) return true;
    Region region{.allocation = allocation->start};
    std::unique_lock lock(mutex());
    const std::shared_ptr<const Allocation> array = find_array(address);
    if (array)
      region = {.allocation = array->key, .range = array->range, .written = array->written, .uses = array->uses};
    // Which of an array's bytes a kernel wrote is not followed, since it may have reached them in ways unseen.
    if (region.uses > 0 || the<Order>().has_unseen_commands) region.written.add(region.range);
    lock.unlock();
    const auto pooled = std::ranges::find_if(pooled_, [&](Range one) { return one.meets({address, address + 1}); });
    if (!array && pooled != pooled_.end() && pooled->bytes() <= 4 * largest_window) {
      region.range = *pooled;
      region.written.add(region.range);
      omit(0, "what was written, and the order of streams, for the arrays of PyTorch's pool");
    } else if (!array || region.range.bytes() > 4 * largest_window) {
      const std::uint64_t start = std::max(address / alignment * alignment, (array ? array->range : *allocation).start);
      region.range = {
          start, std::min(start + window_, array ? array->range.end : end_of_mappings(*allocation, start + window_))};
      // An allocation that is used from its start is most often one array.
      if (!array && address == allocation->start && allocation->bytes() <= 4 * window_) region.range = *allocation;
      region.is_window = true;
    }
    regions_.emplace(region.range.start, region);
    unscanned_.push_back({address, region.range.end});
    return true;
  }

  std::uint64_t window_;
  CUstream stream_;
  std::vector<Range> pooled_;
  std::set<std::uint64_t> seen_;
  std::vector<Range> unscanned_;
  std::multimap<std::uint64_t, Region> regions_;
};

}  // namespace

bool read_memory(Range range, char* to, CUstream stream) {
  return call_driver("cuMemcpyAsync", reinterpret_cast<CUdeviceptr>(to), CUdeviceptr{range.start},
                     std::size_t{range.bytes()}, stream) &&
         call_driver("cuStreamSynchronize", stream);
}

void find_regions(Capture& capture, const CudaKernel& kernel, CUstream stream) {
  const auto threads = std::reduce(capture.global.begin(), capture.global.end(), std::int64_t{1}, std::multiplies());
  // Asking takes milliseconds, and a kernel with no PTX is only repeated.
  Finder finder(threads, stream, kernel.has_ptx ? ask_pool() : std::vector<Range>());
  for (Argument& argument : capture.arguments) {
    argument.pointers = finder.scan(argument.value, false);
  }
  for (const auto& [name, range] : kernel.globals) {
    finder.scan_table(range);
  }
  const std::size_t first = capture.regions.size();
  std::ranges::move(finder.finish(), std::back_inserter(capture.regions));
  for (const auto& [name, range] : kernel.globals) {
    const auto has_it = [&, &range = range](const Region& other) {
      return other.extent.empty() && other.range.meets(range);
    };
    if (std::ranges::any_of(capture.regions, has_it)) continue;
    capture.regions.push_back({.range = range, .symbol = name});
    capture.regions.back().written.add(range);
  }
  const auto place_of = [&](std::uint64_t address) {
    const auto holds = [&](const Region& one) { return one.range.meets({address, address + 1}); };
    return static_cast<std::size_t>(std::ranges::find_if(capture.regions.begin() + static_cast<std::ptrdiff_t>(first),
                                                         capture.regions.end(), holds) -
                                    capture.regions.begin());
  };
  for (const std::uint64_t entry : finder.table_entries) {
    if (const std::size_t place = place_of(entry); place < capture.regions.size())
      capture.regions[place].pointers.push_back(entry - capture.regions[place].range.start);
  }
  for (Argument& argument : capture.arguments) {
    if (argument.pointers.empty()) continue;
    std::uint64_t address = 0;
    std::memcpy(&address, &argument.value[argument.pointers.front()], sizeof(address));
    argument.memory = place_of(address);
    argument.offset = address - capture.regions.at(argument.memory).range.start;
  }
}

}  // namespace gpuassay::recorder

/// A library's pool can be asked for its arrays.
extern "C" [[gnu::visibility("default")]] void gpuassay_note_pool(gpuassay::recorder::ListArrays list,
                                                                  gpuassay::recorder::ThreadState thread_state) {
  gpuassay::recorder::python_thread = thread_state;
  gpuassay::recorder::list_arrays = list;
}
