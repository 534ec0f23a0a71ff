// The launches of a scan or a reduction along an axis.

#include <bit>

#include "rounding.hpp"
#include "scanner.hpp"

namespace gpuassay::detail {
namespace {

constexpr std::size_t cache_line_bytes = 128;
// Enough to keep a GPU's memory busy, and to balance the load.
constexpr std::size_t groups_per_unit = 16;
constexpr std::size_t fewest_tiles_in_chunk = 2;
// Where loops are limited.
constexpr std::size_t most_tiles_in_chunk = 32;

bool are_side_by_side(const Array& line, std::int64_t between_lines) {
  return std::abs(between_lines) < std::abs(line.layout().strides()[0]);
}

// The totals of lines' chunks, as lines.
Lines lines_of_totals(const Array& totals, const Lines& lines) {
  const std::int64_t inner = totals.layout().strides()[0];
  const std::int64_t outer = inner * lines.inner.extent;
  const Array first = totals.index(0);
  return {{first, first, first, reads_items | writes_items},
          {lines.inner.extent, inner, 0, inner},
          {lines.outer.extent, outer, 0, outer}};
}

Lines with_output_of(Lines lines, const Lines& other) {
  lines.first.out = other.first.out;
  lines.first.mode = (lines.first.mode & ~writes_items) | (other.first.mode & writes_items);
  lines.inner.out = other.inner.out;
  lines.outer.out = other.outer.out;
  return lines;
}

}  // namespace

void Scanner::scan_lines(const Lines& lines) {
  if (plan_.is_cpu()) return run_on_cpu(lines);
  backend::Kernel& scan_kernel = kernel("ga_scan");
  // Chunks are read twice, so they pay only if the lines alone would leave part of the device idle.
  const Sharing sharing = share(lines, 1);
  const std::size_t chunks = divide_up(lines.first.in.size(), sharing.span);
  Array carries = lines.first.out;
  if (chunks > 1) {
    const Lines totals = chunk_totals(lines, sharing, chunks - 1);
    if (chunks > 2) scan_lines(totals);
    carries = totals.first.in;
  }
  arguments(lines, sharing)
      .allocation(carries.buffer().block())
      .run(scan_kernel, sharing.groups * chunks, plan_.threads);
}

void Scanner::reduce_lines(const Lines& lines) {
  if (plan_.is_cpu()) return run_on_cpu(lines);
  const Sharing sharing = share(lines, groups_per_unit / 2);
  const std::size_t chunks = divide_up(lines.first.in.size(), sharing.span);
  if (chunks > 1) return reduce_lines(with_output_of(chunk_totals(lines, sharing, chunks), lines));
  backend::Kernel& totals_kernel = kernel("ga_totals");
  arguments(lines, sharing).run(totals_kernel, sharing.groups, plan_.threads);
}

void Scanner::run_on_cpu(const Lines& lines) {
  backend::Kernel& lines_kernel = kernel("ga_lines");
  const std::size_t taken = lines_in_span(queue_.device_info(), lines.count(), lines.first.in.size());
  arguments(lines.first)
      .value(static_cast<std::int64_t>(taken))
      .value(lines.inner)
      .value(lines.outer)
      .run(lines_kernel, divide_up(lines.count(), taken), 1);
}

Sharing Scanner::share(const Lines& lines, std::size_t too_few_per_unit) const {
  const DeviceInfo& device = queue_.device_info();
  const std::size_t length = lines.first.in.size();
  const bool side_by_side = lines.inner.extent > 1 && (are_side_by_side(lines.first.in, lines.inner.in) ||
                                                       are_side_by_side(lines.first.out, lines.inner.out));
  const std::size_t wanted =
      std::min<std::size_t>(divide_up(cache_line_bytes, types_.input.size()), lines.inner.extent);
  const std::size_t width = side_by_side ? std::min(std::bit_ceil(wanted), plan_.threads) : 1;
  const std::size_t rows = std::min(plan_.threads / width, std::bit_ceil(divide_up(length, plan_.row_packs)));
  const std::size_t groups = divide_up(lines.count(), plan_.threads / rows);
  const std::size_t depth = rows * plan_.row_packs;
  std::size_t tiles = divide_up(length, depth);
  if (groups <= too_few_per_unit * device.compute_units)
    tiles = std::max(divide_up(tiles * groups, groups_per_unit * device.compute_units), fewest_tiles_in_chunk);
  if (!device.long_loops) tiles = std::min(tiles, most_tiles_in_chunk);
  return {static_cast<std::int64_t>(tiles * depth), static_cast<std::uint32_t>(groups), std::countr_zero(rows),
          side_by_side ? 1 : 0};
}

BuiltinLaunch Scanner::arguments(const Lines& lines, const Sharing& sharing) const {
  BuiltinLaunch launch = arguments(lines.first);
  launch.value(lines.inner).value(lines.outer).value(sharing);
  return launch;
}

Lines Scanner::chunk_totals(const Lines& lines, const Sharing& sharing, std::size_t chunks) {
  backend::Kernel& totals_kernel = kernel("ga_totals");
  const Array all = allocate_totals(lines.count() * chunks).reshape({lines.count(), static_cast<std::int64_t>(chunks)});
  Lines totals = lines_of_totals(all, lines);
  arguments(with_output_of(lines, totals), sharing).run(totals_kernel, sharing.groups * chunks, plan_.threads);
  return totals;
}

}  // namespace gpuassay::detail
