#include "scan_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "array_access.hpp"
#include "gpuassay/byte_size.hpp"
#include "gpuassay/error.hpp"
#include "rounding.hpp"

namespace gpuassay {
namespace {

constexpr std::array<std::string_view, 6> path_names{"automatic",  "single_pass", "single_pass_basic",
                                                     "cpu_serial", "cpu_chunked", "portable"};

constexpr std::size_t sector_cells = 4;
constexpr std::size_t max_item_bytes = 512;
// The most that a kernel may declare on NVIDIA GPUs without opting in.
constexpr std::size_t max_static_local_bytes = 48 * KiB;
// The first architecture with asynchronous copies to shared memory.
constexpr int ampere = 80;

// Tiles of 32 KiB keep enough loads in flight while their work-groups look back. Portable tiles must fit in the
// 32 KiB of local memory that OpenCL promises.
constexpr std::size_t single_pass_threads = 128;
constexpr std::size_t single_pass_row_bytes = 256;
constexpr std::size_t portable_threads = 256;
constexpr std::size_t portable_row_bytes = 64;
// A row's heads are the bits of one word.
constexpr std::size_t most_heads_in_row = 64;

// The items of lines that a work-item loads at once. A compiler for CPUs takes many seconds over many.
constexpr std::size_t most_items_of_lines = 16;
constexpr std::size_t items_of_lines_on_cpu = 4;
// Tiles of lines that lie one after the other are faster with fewer work-items at their barriers.
constexpr std::size_t threads_along_lines = 128;
// A work-item that takes whole lines writes parts of sectors, unless they lie side by side or are this short.
constexpr std::size_t items_of_tiny_line = 4;
// If it reads lines that are a multiple of this apart, its neighbours meet the same banks of the cache.
constexpr std::size_t colliding_bytes = 64;

constexpr std::size_t reducing_threads = 256;
// Enough to balance the load, and few enough that the last to end combines their totals at once.
constexpr std::size_t most_reducing_groups = 8192;

// One core scans about as fast as it copies, and chunks are read twice, so they pay only with more cores.
constexpr std::size_t fewest_cores_for_chunks = 3;
constexpr std::size_t chunks_per_core = 4;
constexpr std::size_t smallest_chunk = 4096;
constexpr std::size_t lines_in_vectors = 64;
constexpr std::size_t fewest_bytes_for_chunks = MiB;

ScanPath choose_path(const DeviceInfo& device, ScanPath wanted, std::size_t bytes) {
  const std::vector<ScanPath> paths = scan_paths(device);
  if (wanted == ScanPath::automatic) {
    return paths[0] == ScanPath::cpu_chunked && bytes < fewest_bytes_for_chunks ? ScanPath::cpu_serial : paths[0];
  }
  if (std::find(paths.begin(), paths.end(), wanted) != paths.end()) return wanted;
  throw Unsupported(fmt::format("{} cannot run the {} scan path", device.id, to_string(wanted)));
}

// The most work-items, up to `preferred`, that have so many bytes each of local memory, with room to spare for padding.
std::size_t fit_threads(const DeviceInfo& device, std::size_t preferred, std::size_t bytes_per_thread) {
  const std::size_t room = std::min(device.local_memory_bytes, max_static_local_bytes) * 7 / 8;
  return std::bit_floor(std::min({preferred, device.max_group_size, room / bytes_per_thread}));
}

void shape_tile(detail::ScanPlan& plan, const DeviceInfo& device, const detail::ScanTypes& types) {
  const std::size_t item_bytes = types.item().size();
  const std::size_t row_bytes = plan.is_single_pass() ? single_pass_row_bytes : portable_row_bytes;
  const std::size_t value_bytes = types.value.size();
  plan.packs_are_vectors = types.is_plain() && detail::vector_bytes % value_bytes == 0 && device.vector_unions;
  plan.pack_items = plan.packs_are_vectors ? detail::vector_bytes / value_bytes : 1;
  const std::size_t pack_bytes = plan.pack_items * value_bytes;
  plan.row_packs = std::bit_floor(std::max<std::size_t>(row_bytes / pack_bytes, 1));
  if (types.segmented) plan.row_packs = std::min(plan.row_packs, most_heads_in_row / plan.pack_items);
  // The rows and their totals.
  const std::size_t bytes_per_thread = (plan.row_packs | 1) * pack_bytes + (plan.is_single_pass() ? 0 : item_bytes);
  plan.threads = fit_threads(device, plan.is_single_pass() ? single_pass_threads : portable_threads, bytes_per_thread);
  if (plan.threads < (plan.is_single_pass() ? detail::warp_size : 2)) {
    throw Unsupported(fmt::format("{} has too small a work-group for a scan of {}-byte items", device.id, item_bytes));
  }
  plan.span = plan.threads * plan.row_packs * plan.pack_items;
  plan.descriptor_cells = detail::round_up(detail::divide_up(item_bytes, 4), sector_cells);
}

}  // namespace

std::vector<ScanPath> scan_paths(const DeviceInfo& device) {
  if (device.nvidia_architecture >= ampere) {
    return {ScanPath::single_pass, ScanPath::single_pass_basic, ScanPath::portable};
  }
  if (device.nvidia_architecture >= detail::oldest_nvidia_architecture)
    return {ScanPath::single_pass_basic, ScanPath::portable};
  if (device.kind == DeviceKind::gpu || !device.long_loops) return {ScanPath::portable};
  if (device.compute_units < fewest_cores_for_chunks || device.kind == DeviceKind::simulator) {
    return {ScanPath::cpu_serial, ScanPath::cpu_chunked, ScanPath::portable};
  }
  return {ScanPath::cpu_chunked, ScanPath::cpu_serial, ScanPath::portable};
}

std::int64_t scan_tile_size(const DeviceInfo& device, const Dtype& dtype, ScanPath path) {
  return static_cast<std::int64_t>(detail::plan_scan(device, {dtype, dtype}, path, 1).span);
}

std::string_view to_string(ScanPath path) {
  return path_names.at(static_cast<std::size_t>(path));
}

ScanPath scan_path_named(std::string_view name) {
  const auto* found = std::find(path_names.begin(), path_names.end(), name);
  if (found == path_names.end()) throw ArgumentError(fmt::format("there is no scan path \"{}\"", name));
  return static_cast<ScanPath>(found - path_names.begin());
}

namespace detail {

Dtype ScanTypes::item() const {
  return segmented ? Dtype::structure("GaItem", {{"value", value}, {"head", word_of(value)}}) : value;
}

ScanPlan plan_scan(const DeviceInfo& device, const ScanTypes& types, ScanPath path, std::int64_t count) {
  if (types.value.size() > max_item_bytes) {
    throw Unsupported(fmt::format("scans take items of at most {} bytes, and {} has {}", max_item_bytes,
                                  types.value.name(), types.value.size()));
  }
  const auto items = static_cast<std::size_t>(count);
  ScanPlan plan{choose_path(device, path, items * types.value.size())};
  if (plan.is_cpu()) {
    const std::size_t chunks = plan.path == ScanPath::cpu_serial ? 1 : chunks_per_core * device.compute_units;
    plan.span = std::max<std::size_t>(divide_up(items, chunks * smallest_chunk), 1) * smallest_chunk;
  } else {
    shape_tile(plan, device, types);
  }
  return plan;
}

ScanPlan plan_reduce(const DeviceInfo& device, const ScanTypes& types, ScanPath path, std::int64_t count) {
  ScanPlan plan = plan_scan(device, types, path, count);
  if (plan.is_single_pass()) {
    plan.reduces_in_one_pass = true;
    plan.threads = std::min(reducing_threads, plan.span);
    plan.span *= std::max<std::size_t>(divide_up(count, plan.span * most_reducing_groups), 1);
    return plan;
  }
  const bool large = static_cast<std::size_t>(count) * types.input.size() >= fewest_bytes_for_chunks;
  if (plan.is_cpu() && path == ScanPath::automatic && large)
    return plan_scan(device, types, ScanPath::cpu_chunked, count);
  return plan;
}

ScanPlan plan_lines(const DeviceInfo& device, const ScanTypes& types, ScanPath path, const LineShape& lines,
                    ScanPlan::Along along) {
  ScanPlan plan = plan_scan(device, types, path, static_cast<std::int64_t>(lines.length));
  plan.along = along;
  if (plan.is_cpu()) return plan;
  plan = {.path = ScanPath::portable, .along = ScanPlan::Along::scanned};
  const std::size_t most_items = device.kind == DeviceKind::cpu ? items_of_lines_on_cpu : most_items_of_lines;
  const std::size_t items =
      std::bit_floor(std::clamp<std::size_t>(portable_row_bytes / types.value.size(), 1, most_items));
  const bool suit_work_items =
      lines.side_by_side > 1 || lines.length <= items_of_tiny_line ||
      (along == ScanPlan::Along::reduced && lines.length * types.input.size() % colliding_bytes != 0);
  if (lines.length <= 2 * items && suit_work_items) {
    plan.threads = std::min(portable_threads, device.max_group_size);
    plan.row_packs = std::bit_ceil(lines.length);
    plan.whole_lines = divide_up(items, plan.row_packs);
    return plan;
  }
  plan.row_packs = items | 1;
  // Its row, and its total with padding.
  const std::size_t bytes = plan.row_packs * types.value.size() + 3 * types.item().size() / 2;
  const std::size_t preferred = lines.side_by_side > 1 ? portable_threads : threads_along_lines;
  plan.threads = std::max<std::size_t>(fit_threads(device, preferred, bytes), 1);
  return plan;
}

std::size_t lines_in_span(const DeviceInfo& device, std::size_t lines, std::size_t length) {
  const std::size_t span = std::max(divide_up(lines, chunks_per_core * device.compute_units), smallest_chunk / length);
  // Lines that lie side by side then fill whole vectors and cache lines.
  return span > lines_in_vectors ? round_up(span, lines_in_vectors) : span;
}

}  // namespace detail
}  // namespace gpuassay
