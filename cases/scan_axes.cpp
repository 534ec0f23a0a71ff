// Scans and reductions along an axis.

#include <numeric>

#include "operators.hpp"

namespace gpuassay::cases {
namespace {

using reference::Scan;
using reference::View;

// Lines that are shorter than a vector, longer than a tile, and more side by side than a CPU takes at once.
const std::vector<Shape> shapes{{37, 333}, {3, 9001}, {9001, 2}, {3001, 3}, {5, 7, 129}, {2, 3, 1, 5}, {1, 40}};

// The same items as many lines, and as so few that work-groups share them.
constexpr std::int64_t folded_items = 21000;
const std::vector<std::pair<Shape, int>> foldings{{{70, 300}, 0}, {{70, 300}, 1}, {{2, 10500}, 1}, {{10500, 2}, 0}};

Grid axes_grid() {
  return usual_path()
      .quick({{"path", {"automatic", "portable"}}, types({"int32"})})
      .full({every_path, types(scannable_types)})
      .needs(2 * MiB);
}

/// The items of an array, line after line.
struct Lines {
  Lines(const Shape& shape, std::size_t axis) : view(shape), length(shape[axis]) {
    std::vector<std::size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase(order, axis);
    order.push_back(axis);
    view = view.transpose(order);
  }

  /// The start of each line, and any `heads`.
  std::vector<std::uint8_t> starts(std::size_t count, const HostArray* heads = nullptr) const {
    std::vector<std::uint8_t> flags(count);
    if (heads != nullptr) std::ranges::copy(view.read(*heads).as<std::uint8_t>(), flags.begin());
    for (std::size_t index = 0; index < count; index += length) {
      flags[index] = 1;
    }
    return flags;
  }
  HostArray sums(HostArray items, Scan kind = Scan::inclusive, const HostArray* heads = nullptr) const {
    view.write(items, reference::sums(view.read(items), kind, starts(items.size(), heads)));
    return items;
  }

  View view;
  std::int64_t length;
};

HostArray last_along(const HostArray& items, std::size_t axis) {
  return View(items.shape()).index(-1, axis).read(items);
}

HostArray shaped(const HostArray& items, const Shape& shape) {
  HostArray result(items.dtype(), shape);
  std::ranges::copy(items.bytes(), result.bytes().begin());
  return result;
}

class AxisCase : public Fixture {
 public:
  using Fixture::Fixture;

  ScanPath path() const { return scan_path_named(text("path")); }
  HostArray draw(const Shape& shape) const {
    return shaped(draw_summands(inputs(), dtype(), Layout(dtype(), shape).size()), shape);
  }
};

}  // namespace

GPUASSAY_CASE_WITH(AxisCase, scan, along_axis, axes_grid()) {
  for (const Shape& shape : shapes) {
    const HostArray host = draw(shape);
    const Array array = upload(host);
    for (int axis = 0; std::cmp_less(axis, shape.size()); ++axis) {
      for (const Scan kind : {Scan::inclusive, Scan::exclusive}) {
        const Output out = output(dtype(), shape);
        (kind == Scan::inclusive ? inclusive_scan : exclusive_scan)(array, {},
                                                                    {.out = out, .path = path(), .axis = axis});
        expect_equal(out, Lines(shape, axis).sums(host, kind));
      }
    }
  }
}

// 7 is no identity of a sum, so it shows how often it is combined.
GPUASSAY_CASE_WITH(AxisCase, reduce, along_axis, axes_grid()) {
  for (const Shape& shape : shapes) {
    const HostArray host = draw(shape);
    const Array array = upload(host);
    for (int axis = 0; std::cmp_less(axis, shape.size()); ++axis) {
      const HostArray totals = last_along(Lines(shape, axis).sums(host), axis);
      expect_equal(reduce(array, {"a + b", "7"}, {.path = path(), .axis = axis}),
                   reference::calculate(Arithmetic::add, totals, HostArray::of(dtype(), {7}), dtype()));
    }
  }
}

GPUASSAY_CASE_WITH(AxisCase, scan, axis_of_views,
                   usual_path().quick({{"path", {"automatic"}}}).full({{"path", {"portable"}}})) {
  HostArray host = inputs().values(int32, {6, 5, 7, 40});
  const Array array = upload(host);
  const View whole(host.shape());
  // No two of its axes can be taken as one.
  const Array part = array.slice({1}, 1).slice({.step = -2}, 2).slice({3}, 3);
  const HostArray of_part = whole.slice({1}, 1).slice({.step = -2}, 2).slice({3}, 3).read(host);
  expect_equal(inclusive_scan(part, {}, {.path = path(), .axis = -2}), Lines(part.shape(), 2).sums(of_part));
  expect_equal(inclusive_scan(part.index(1), {}, {.path = path(), .axis = 1}),
               Lines({4, 4, 37}, 1).sums(View(part.shape()).index(1).read(of_part)));

  const Output columns = output(int32, host.shape(), Order::fortran);
  inclusive_scan(array, {}, {.out = columns, .path = path(), .axis = 0});
  expect_equal(columns, Lines(host.shape(), 0).sums(host));

  for (const int axis : {1, 3}) {
    exclusive_scan(array, {}, {.out = array, .path = path(), .axis = axis});
    host = Lines(host.shape(), axis).sums(host, Scan::exclusive);
    expect_equal(array, host);
  }

  inclusive_scan(array.slice({0, 5}), {}, {.out = array.slice({1}), .path = path(), .axis = 0});
  whole.slice({1}).write(host, Lines({5, 5, 7, 40}, 0).sums(whole.slice({0, 5}).read(host)));
  expect_equal(array, host);
}

GPUASSAY_CASE_WITH(AxisCase, scan, segments_along_axis, Grid().full({every_path})) {
  const HostArray items = inputs().values(int32, {folded_items});
  // The second half has segments that are longer than a tile.
  const HostArray flags = tabulate(
      uint8, folded_items, [&](auto index) { return inputs().between(0, index < folded_items / 2 ? 19 : 4999) == 0; });
  for (const auto& [shape, axis] : foldings) {
    const HostArray host = shaped(items, shape);
    const HostArray heads = shaped(flags, shape);
    expect_equal(exclusive_scan(upload(host), {}, {.heads = upload(heads), .path = path(), .axis = axis}),
                 Lines(shape, axis).sums(host, Scan::exclusive, &heads));
  }
}

GPUASSAY_CASE_WITH(AxisCase, scan, order_along_axis, Grid().full({every_path}).needs(4 * MiB)) {
  const HostArray items = Matrix::draw(inputs(), folded_items);
  for (const auto& [shape, axis] : foldings) {
    const HostArray host = shaped(items, shape);
    const Lines lines(shape, axis);
    HostArray products = lines.view.read(host);
    reference::scan(products.as<Matrix>(), Scan::inclusive, Matrix::identity(), Matrix::product,
                    lines.starts(host.size()));
    HostArray expected = host;
    lines.view.write(expected, products);
    expect_equal(inclusive_scan(upload(host), Matrix::on_device(), {.path = path(), .axis = axis}), expected);
    expect_equal(reduce(upload(host), Matrix::on_device(), {.path = path(), .axis = axis}), last_along(expected, axis));
  }
}

// Each has many tiles, and the second starts inside one.
GPUASSAY_CASE_WITH(AxisCase, scan, long_lines,
                   Grid().full({every_path, types({"int64"}), sizes({(1 << 22) + 2})}).needs(arrays(3))) {
  const HostArray host = draw({2, (size() + 1) / 2});
  expect_equal(exclusive_scan(upload(host), {}, {.path = path(), .axis = 1}),
               Lines(host.shape(), 1).sums(host, Scan::exclusive));
}

// The first view ends at a whole vector, and the second does not.
GPUASSAY_CASE_WITH(AxisCase, scan, reversed_view,
                   Grid().full({every_path, types({"uint8", "int32", "float64"})}).needs(4 * MiB)) {
  const HostArray host = draw({70000});
  const Array array = upload(host);
  for (const std::int64_t last : {69999, 69998}) {
    expect_equal(exclusive_scan(array.slice({last, 2, -1}), {}, {.path = path()}),
                 reference::sums(View(host.shape()).slice({last, 2, -1}).read(host), Scan::exclusive));
  }
}

// Large enough to fill any device, and for a CPU to write around its caches.
GPUASSAY_CASE(scan, same_bits_along_axis,
              usual_path().full({{"axis", {0, 1}}, types({"float32"}), sizes({1 << 24})}).needs(arrays(7))) {
  const Shape shape{std::max<std::int64_t>(size() / 4096, 1), std::min<std::int64_t>(size(), 4096)};
  const auto axis = static_cast<int>(number("axis"));
  const HostArray whole = inputs().integers(dtype(), shape, -9, 9);
  expect_equal(inclusive_scan(upload(whole), {}, {.axis = axis}), Lines(shape, axis).sums(whole));
  const Array array = upload(inputs().values(dtype(), shape));
  const HostArray scanned = download(inclusive_scan(array, {}, {.axis = axis}));
  const HostArray reduced = download(reduce(array, {}, {.axis = axis}));
  for (int run = 0; run < 3; ++run) {
    EXPECT_TRUE(std::ranges::equal(download(inclusive_scan(array, {}, {.axis = axis})).bytes(), scanned.bytes()));
    EXPECT_TRUE(std::ranges::equal(download(reduce(array, {}, {.axis = axis})).bytes(), reduced.bytes()));
  }
}

GPUASSAY_CASE(reduce, unusual_axes, usual_path()) {
  const Array nothing = context().empty(int32, {3, 0});
  expect_equal(reduce(nothing, {"a * b", "1"}, {.axis = 1}), HostArray::of(int32, {1, 1, 1}));
  expect_equal(reduce(nothing, {}, {.axis = 0}), HostArray(int32, {0}));
  expect_equal(inclusive_scan(nothing, {}, {.axis = 0}), HostArray(int32, {3, 0}));
  expect_error<ArgumentError>([&] { reduce(nothing, {}, {.axis = 2}); }, {"(3, 0)", "no axis 2"});
  expect_error<ArgumentError>([&] { inclusive_scan(nothing, {}, {.axis = -3}); }, {"no axis -3"});
}

}  // namespace gpuassay::cases
