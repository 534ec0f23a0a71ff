#pragma once

// The launches of a scan or a reduction.

#include "builtin_kernel.hpp"
#include "line_sharing.hpp"
#include "scan_plan.hpp"

namespace gpuassay::detail {

// The bits of GaScan.mode.
inline constexpr int from_identity = 1;
inline constexpr int reads_items = 2;
inline constexpr int writes_items = 4;

/// One level of a scan, over arrays of one axis. The totals of its tiles are the next level's input.
struct Level {
  Array in;
  Array heads;  ///< Read only if there are segments.
  Array out;
  int mode;
};

/// A GaAxis: how many lines start along an axis, and the bytes from one to the next in each array.
struct LineAxis {
  std::int64_t extent = 1;
  std::int64_t in = 0;
  std::int64_t heads = 0;
  std::int64_t out = 0;
};

/// The lines along an axis: the first, and where the others start. The inner axis repeats along the outer one.
struct Lines {
  Level first;
  LineAxis inner = {};
  LineAxis outer = {};

  std::int64_t count() const { return inner.extent * outer.extent; }
  LineShape shape() const;
};

/// Runs the kernels of one plan.
class Scanner {
 public:
  Scanner(Queue queue, ScanTypes types, const Operator& op, const ScanPlan& plan);

  void scan(const Level& level);
  void reduce(const Level& level);
  /// These two are for a plan of lines.
  void scan_lines(const Lines& lines);
  void reduce_lines(const Lines& lines);

 private:
  void choose_program();
  bool narrow_to_kernels();
  std::int64_t span() const { return static_cast<std::int64_t>(plan_.span); }
  std::size_t groups_for(const Level& level) const;
  backend::Kernel& kernel(const std::string& name) const;
  BuiltinLaunch arguments(const Level& level) const;
  void write_totals(const Level& level, std::size_t groups);
  Array allocate_totals(std::size_t groups) const;
  Array totals(const Level& level, std::size_t groups);
  Array scanned_totals(const Level& level, std::size_t groups);
  std::shared_ptr<Block> take_scratch(std::size_t descriptors) const;
  void scan_in_one_pass(backend::Kernel& scan_kernel, const Level& level, std::size_t tiles);
  void reduce_in_one_pass(const Level& level);
  void run_on_cpu(const Lines& lines);
  void run_whole_lines(const Lines& lines, backend::Kernel& lines_kernel) const;
  BuiltinLaunch arguments(const Lines& lines, const Sharing& sharing) const;
  Lines chunk_totals(const Lines& lines, const Sharing& sharing, std::size_t chunks);

  Queue queue_;
  ScanTypes types_;
  const Operator& op_;
  ScanPlan plan_;
  std::string key_;
};

}  // namespace gpuassay::detail
