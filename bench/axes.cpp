// Work whose speed depends on the axes of an array: scans and reductions along one, and copies that permute them.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "scan.hpp"
#include "support/threads.hpp"

namespace gpuassay::bench {
namespace {

Grid lines_grid() {
  const Axis along{"along", {"rows", "columns"}};
  return usual_path()
      .full({along, {"length", {"square", "short", "long"}}, types({"float32"}), sizes({1 << 24})})
      .full({along, {"length", {"square"}}, types({"float32"}), sizes({1 << 28})})
      .needs(arrays(3));
}

/// A matrix of small whole numbers, and their sums along its lines. A short line has 4 items, and a long one a quarter
/// of all.
struct Lines {
  explicit Lines(const Benchmark& benchmark)
      : axis(benchmark.text("along") == "rows" ? 1 : 0),
        sums(benchmark.inputs().integers(benchmark.dtype(), shape_for(benchmark, axis), -9, 9)),
        input(benchmark.upload(sums)) {
    const std::span<float> items = sums.as<float>();
    const std::int64_t width = sums.shape()[1];
    for (std::int64_t row = 1 - axis; row < sums.shape()[0]; ++row) {
      for (std::int64_t index = row * width + axis; index < (row + 1) * width; ++index) {
        items[index] += items[index - (axis == 1 ? 1 : width)];
      }
    }
  }

  static Shape shape_for(const Benchmark& benchmark, int axis) {
    const std::string kind = benchmark.text("length");
    const std::int64_t side = kind == "square" ? std::llround(std::floor(std::sqrt(benchmark.size())))
                                               : std::min<std::int64_t>(4, benchmark.size());
    Shape shape{side, benchmark.size() / side};
    if ((axis == 1) == (kind == "short")) std::swap(shape[0], shape[1]);
    return shape;
  }

  HostArray totals() const {
    const std::int64_t width = sums.shape()[1];
    HostArray last(sums.dtype(), {sums.shape()[1 - axis]});
    for (std::int64_t line = 0; float& total : last.as<float>()) {
      total = sums.as<float>()[axis == 1 ? line * width + width - 1 : sums.size() - width + line];
      ++line;
    }
    return last;
  }

  int axis;
  HostArray sums;
  Array input;
};

/// Two to six axes in another order, with items of 1 to 16 bytes. It depends only on its number and its size.
struct Permutation {
  Permutation(std::int64_t number, std::int64_t bytes) {
    Inputs draws(number, "permutation");
    item_bytes = std::int64_t{1} << draws.between(0, 4);
    const std::int64_t rank = draws.between(2, 6);
    // Each axis but the last takes up to twice its even share of the bits that are left.
    std::int64_t rest = std::max<std::int64_t>(bytes / item_bytes, 1);
    for (std::int64_t left = rank; left > 1; --left) {
      const auto bits = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(rest)));
      const std::int64_t lowest = std::int64_t{1} << draws.between(1, std::max<std::int64_t>(2 * bits / left - 2, 1));
      const std::int64_t extent = draws.between(0, 2) == 0 ? lowest : draws.between(lowest, 2 * lowest - 1);
      rest /= shape.emplace_back(std::min(extent, rest));
    }
    shape.insert(shape.begin() + draws.between(0, rank - 1), rest);
    order.resize(rank);
    std::iota(order.begin(), order.end(), 0);
    while (std::ranges::is_sorted(order)) {
      for (std::int64_t place = rank - 1; place > 0; --place) {
        std::swap(order[place], order[draws.between(0, place)]);
      }
    }
  }

  Dtype dtype() const {
    if (item_bytes == 16) return Dtype::structure("Pair", {{"words", Dtype::of<std::uint64_t>(), 2}});
    return Dtype::number(Dtype::Kind::unsigned_integer, item_bytes);
  }

  std::int64_t item_bytes;
  Shape shape;
  std::vector<std::size_t> order;
};

// Copies the items of `shape`, from this axis on, between two layouts.
void gather(std::byte* to, const std::byte* from, const Shape& shape, const Layout& target, const Layout& source,
            std::size_t axis = 0) {
  const std::int64_t to_stride = target.strides()[axis];
  const std::int64_t from_stride = source.strides()[axis];
  for (std::int64_t index = 0; index < shape[axis]; ++index, to += to_stride, from += from_stride) {
    if (axis + 1 < shape.size()) {
      gather(to, from, shape, target, source, axis + 1);
    } else {
      std::memcpy(to, from, to_stride);
    }
  }
}

// The items that a layout has, in C order. Threads share its longest axis.
HostArray gathered(const HostArray& memory, const Layout& layout) {
  HostArray result(layout.dtype(), layout.shape());
  const Layout packed(layout.dtype(), layout.shape());
  const std::size_t axis = std::ranges::max_element(layout.shape()) - layout.shape().begin();
  support::share_among_threads(layout.shape()[axis], 1, [&](std::size_t first, std::size_t count) {
    Shape part = layout.shape();
    part[axis] = static_cast<std::int64_t>(count);
    gather(&result.bytes()[first * packed.strides()[axis]], &memory.bytes()[first * layout.strides()[axis]], part,
           packed, layout);
  });
  return result;
}

}  // namespace

GPUASSAY_BENCHMARK(scan, axis_sum, lines_grid()) {
  const Lines lines(*this);
  const Output out = output(dtype(), lines.sums.shape());
  measure(work_into(out, lines.sums, 2 * lines.sums.bytes().size(),
                    [&] { inclusive_scan(lines.input, {}, {.out = out, .axis = lines.axis}); }));
}

GPUASSAY_BENCHMARK(reduce, axis_sum, lines_grid()) {
  const Lines lines(*this);
  measure_reduction(*this, lines.input, lines.totals(), [&] { return reduce(lines.input, {}, {.axis = lines.axis}); });
}

GPUASSAY_BENCHMARK(array, copy_permuted,
                   Grid().full({{"number", {0, 1, 2, 3, 4, 5, 6, 7}}, sizes({1 << 26})}).needs(arrays(2))) {
  const Permutation drawn(number("number"), size());
  HostArray host(drawn.dtype(), drawn.shape);
  std::ranges::copy(inputs().bytes(static_cast<std::int64_t>(host.bytes().size())).bytes(), host.bytes().begin());
  const Array permuted = upload(host).transpose(drawn.order);
  const HostArray expected = gathered(host, permuted.layout());
  const Output out = output(host.dtype(), permuted.shape());
  measure(work_into(out, expected, 2 * host.bytes().size(), [&] { out.assign(permuted); }));
}

}  // namespace gpuassay::bench
