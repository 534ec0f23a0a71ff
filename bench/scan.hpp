#pragma once

// The sizes and data of the scan and reduce benchmarks, which their peers share.

#include "gpuassay/benchmark.hpp"
#include "gpuassay/references.hpp"

namespace gpuassay::bench {

/// The runtime chooses the path of each of these scans.
inline Grid usual_path() {
  Grid grid;
  grid.chooses_code = true;
  return grid;
}

inline Grid sums_grid() {
  return usual_path()
      .quick({types({"int32"}), sizes({1 << 16, 1 << 20, 1 << 24})})
      .full({types({"int32"}), sizes({1 << 10, 1 << 12, 1 << 14, 1 << 18, 1 << 22, 1 << 26, 1 << 28, 1 << 30})})
      .full({types({"int32"}), sizes({(1 << 28) - 5})})
      .full({types({"float32"}), sizes({1 << 24, 1 << 28})})
      .full({types({"int64", "float64"}), sizes({1 << 27})})
      .full({types({"uint8", "uint16"}), sizes({1 << 28})})
      .needs(arrays(2));
}

/// For variants of a scan, and for reductions.
inline Grid int32_grid() {
  return usual_path().full({types({"int32"}), sizes({1 << 24, 1 << 28})}).needs(arrays(2));
}

inline Grid same_bits_grid() {
  return usual_path().full({types({"float32"}), sizes({1 << 28})}).needs(arrays(2));
}

inline Grid segmented_grid() {
  return int32_grid().needs(arrays(3));
}

inline Grid repeated_grid() {
  return usual_path().full({hot(), types({"int32"}), sizes({1 << 16, 1 << 20})}).needs(arrays(2));
}

/// Small whole numbers of either sign, which keep every partial sum exact, in floats too.
inline HostArray draw_terms(const Benchmark& benchmark) {
  return benchmark.inputs().integers(benchmark.dtype(), {benchmark.size()}, -9, 9);
}

/// Times `scan(input, output)` as an inclusive sum. The input starts `shift` elements into its allocation.
template <class Scan>
void measure_sum(const Benchmark& benchmark, Scan scan, std::int64_t shift = 0) {
  HostArray host = draw_terms(benchmark);
  const Array input = benchmark.context().empty(host.dtype(), {benchmark.size() + shift}).slice({shift});
  input.set(host);
  const Output out = benchmark.output(host.dtype(), host.shape());
  const HostArray expected = reference::sums(std::move(host));
  benchmark.measure(work_into(out, expected, 2 * expected.bytes().size(), [&] { scan(input, out); }));
}

/// Times `scan(input, output)` as an inclusive scan of int32 with `a ^ b`.
template <class Scan>
void measure_xor(const Benchmark& benchmark, Scan scan) {
  HostArray host = benchmark.inputs().values(benchmark.dtype(), {benchmark.size()});
  const Array input = benchmark.upload(host);
  const Output out = benchmark.output(host.dtype(), host.shape());
  reference::scan(host.as<std::int32_t>(), reference::Scan::inclusive, 0, std::bit_xor());
  benchmark.measure(work_into(out, host, 2 * host.bytes().size(), [&] { scan(input, out); }));
}

/// Times `scan(input, marks, output)` as an inclusive sum in segments of 1,000. The marks are bytes: flags for the
/// heads, or with `by_key` each item's segment.
template <class Scan>
void measure_segments(const Benchmark& benchmark, bool by_key, Scan scan) {
  constexpr std::size_t length = 1000;
  HostArray host = draw_terms(benchmark);
  const Array input = benchmark.upload(host);
  HostArray marks(Dtype::of<std::uint8_t>(), host.shape());
  const auto items = host.as<std::int32_t>();
  for (std::size_t index = 0; std::uint8_t & mark : marks.as<std::uint8_t>()) {
    mark = by_key ? index / length : std::size_t{index % length == 0};
    if (index % length != 0) items[index] += items[index - 1];
    ++index;
  }
  const Array marked = benchmark.upload(marks);
  const Output out = benchmark.output(host.dtype(), host.shape());
  benchmark.measure(work_into(out, host, 2 * host.bytes().size() + items.size(), [&] { scan(input, marked, out); }));
}

/// Times `sum()`, which reads `input` and must give `expected`.
template <class Sum>
void measure_reduction(const Benchmark& benchmark, const Array& input, const HostArray& expected, Sum sum) {
  // A second result is made while the first is alive, and that must be in the pool before the queue is held.
  Array total = sum();
  const bool is_one_total = expected.size() == 1;
  benchmark.measure({.bytes = input.layout().nbytes() + (is_one_total ? 0 : expected.bytes().size()),
                     .run = [&] { total = sum(); },
                     .verify = [&] { expect_equal(total, expected); },
                     .spoil =
                         [&] {
                           total.buffer().fill(Output::poison);
                           sum().buffer().fill(Output::poison);
                         },
                     .traffic = is_one_total ? Traffic::read : Traffic::none});
}

/// Times `sum(input)`, which gives an int32 array of one element.
template <class Sum>
void measure_total(const Benchmark& benchmark, Sum sum) {
  HostArray host = draw_terms(benchmark);
  const Array input = benchmark.upload(host);
  HostArray expected(host.dtype(), {});
  expected.set(0, reference::sums(std::move(host)).get(input.size() - 1));
  measure_reduction(benchmark, input, expected, [&] { return sum(input); });
}

}  // namespace gpuassay::bench
