// The launches of a scan or a reduction along an axis.

#include "rounding.hpp"
#include "scanner.hpp"

namespace gpuassay::detail {
namespace {

bool are_side_by_side(const Array& line, std::int64_t between_lines) {
  return std::abs(between_lines) < std::abs(line.layout().strides()[0]);
}

// The totals of lines' chunks, as lines.
Lines lines_of_totals(const Array& totals, const Lines& lines) {
  const std::int64_t inner = totals.layout().strides()[1];
  const std::int64_t outer = inner * lines.inner.extent;
  const Array first = totals.index(0, 1);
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

LineShape Lines::shape() const {
  const bool side_by_side = are_side_by_side(first.in, inner.in) || are_side_by_side(first.out, inner.out);
  return {static_cast<std::size_t>(count()), static_cast<std::size_t>(first.in.size()),
          static_cast<std::size_t>(side_by_side ? inner.extent : 1), outer.extent == 1};
}

void Scanner::scan_lines(const Lines& lines) {
  if (plan_.is_cpu()) return run_on_cpu(lines);
  backend::Kernel& scan_kernel = kernel("ga_scan");
  if (plan_.whole_lines > 0) return run_whole_lines(lines, scan_kernel);
  const Sharing sharing = share_lines(queue_.device_info(), types_, plan_, lines.shape(), ScanPlan::Along::scanned);
  const std::size_t chunks = divide_up(lines.first.in.size(), sharing.span);
  Array carries = lines.first.out;
  if (chunks > 1) {
    const Lines totals = chunk_totals(lines, sharing, chunks - 1);
    if (chunks > 2) scan_lines(totals);
    carries = totals.first.in;
  }
  arguments(lines, sharing)
      .allocation(carries.buffer().block())
      .run(scan_kernel, sharing.groups.value * chunks, plan_.threads);
}

void Scanner::reduce_lines(const Lines& lines) {
  if (plan_.is_cpu()) return run_on_cpu(lines);
  if (plan_.whole_lines > 0) return run_whole_lines(lines, kernel("ga_totals"));
  const Sharing sharing = share_lines(queue_.device_info(), types_, plan_, lines.shape(), ScanPlan::Along::reduced);
  const std::size_t chunks = divide_up(lines.first.in.size(), sharing.span);
  if (chunks > 1) return reduce_lines(with_output_of(chunk_totals(lines, sharing, chunks), lines));
  backend::Kernel& totals_kernel = kernel("ga_totals");
  arguments(lines, sharing).run(totals_kernel, sharing.groups.value, plan_.threads);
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

// A work-item's lines are far apart along the slowest axis, so that its neighbours have their neighbours.
void Scanner::run_whole_lines(const Lines& lines, backend::Kernel& lines_kernel) const {
  const LineAxis& slowest = lines.outer.extent > 1 ? lines.outer : lines.inner;
  const auto steps =
      std::min<std::int64_t>(round_up(divide_up(slowest.extent, plan_.whole_lines), warp_size), slowest.extent);
  const LineAxis apart{lines.count() / slowest.extent * steps, steps * slowest.in, steps * slowest.heads,
                       steps * slowest.out};
  arguments(lines.first)
      .value(lines.inner)
      .value(lines.outer)
      .value(apart)
      .run(lines_kernel, divide_up(apart.extent, plan_.threads), plan_.threads);
}

BuiltinLaunch Scanner::arguments(const Lines& lines, const Sharing& sharing) const {
  BuiltinLaunch launch = arguments(lines.first);
  launch.value(lines.inner).value(lines.outer).value(sharing);
  return launch;
}

Lines Scanner::chunk_totals(const Lines& lines, const Sharing& sharing, std::size_t chunks) {
  backend::Kernel& totals_kernel = kernel("ga_totals");
  const Array all = allocate_totals(lines.count() * chunks).reshape({static_cast<std::int64_t>(chunks), lines.count()});
  Lines totals = lines_of_totals(all, lines);
  arguments(with_output_of(lines, totals), sharing).run(totals_kernel, sharing.groups.value * chunks, plan_.threads);
  return totals;
}

}  // namespace gpuassay::detail
