// Arrays: layouts, views and copies.

#include <algorithm>
#include <map>
#include <numeric>

#include "operators.hpp"

namespace gpuassay::cases {
namespace {

using reference::View;

/// The same view of a device array and of its host twin.
struct Twins {
  Array device;
  View host;

  Twins slice(const Slice& range, std::size_t axis) const {
    return {device.slice(range, axis), host.slice(range, axis)};
  }
  Twins index(std::int64_t at, std::size_t axis) const { return {device.index(at, axis), host.index(at, axis)}; }
  Twins transpose(const std::vector<std::size_t>& axes) const { return {device.transpose(axes), host.transpose(axes)}; }
};

Twins random_view(Inputs& inputs, const Twins& from) {
  const auto rank = static_cast<std::int64_t>(from.host.shape().size());
  if (rank == 0) return from;
  const auto axis = static_cast<std::size_t>(inputs.between(0, rank - 1));
  const std::int64_t extent = from.host.shape()[axis];
  const std::int64_t choice = inputs.between(0, 5);
  if (choice == 0 && extent > 0) return from.index(inputs.between(-extent, extent - 1), axis);
  if (choice == 1) {
    std::vector<std::size_t> axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[axis], axes[inputs.between(0, rank - 1)]);
    return from.transpose(axes);
  }
  const auto bound = [&] {
    return inputs.between(0, 2) == 0 ? std::optional(inputs.between(-extent - 2, extent + 2)) : std::nullopt;
  };
  return from.slice({bound(), bound(), std::array{1, 1, 2, 3, -1, -2}[inputs.between(0, 5)]}, axis);
}

// Does one thing through a view, on the device and on the host.
void random_operation(Inputs& inputs, const Twins& view, HostArray& whole) {
  const HostArray before = view.host.read(whole);
  const HostArray fresh = inputs.values(whole.dtype(), before.shape());
  const Context context = view.device.queue().context();
  const std::int64_t choice = inputs.between(0, 4);
  HostArray after = fresh;
  if (choice == 0) {
    view.device.set(fresh);
  } else if (choice == 1) {
    calculate(Arithmetic::add, view.device, context.array(fresh), view.device);
    after = reference::calculate(Arithmetic::add, before, fresh, whole.dtype());
  } else if (choice == 2) {
    inclusive_scan(view.device, {}, {.out = view.device});
    after = reference::sums(before);
  } else if (choice == 3 && !before.shape().empty()) {
    view.device.assign(view.device.slice({.step = -1}));
    after = view.host.slice({.step = -1}).read(whole);
  } else {
    view.device.fill(9);
    after = View({}).broadcast_to(before.shape()).read(HostArray::of(whole.dtype(), {9}));
  }
  view.host.write(whole, after);
}

}  // namespace

GPUASSAY_CASE(
    array, stepped_view,
    Grid().quick({types({"uint8", "int32"}), {"step", {-1, 2, -3}}}).full({types(number_types), {"step", {-1, 2}}})) {
  const HostArray host = inputs().values(dtype(), {1001});
  const Slice range{.step = number("step")};
  expect_equal(upload(host).slice(range), View(host.shape()).slice(range).read(host));
}

GPUASSAY_CASE(array, memory_order, Grid().quick({{"host", {"c", "fortran"}}, {"device", {"c", "fortran"}}})) {
  const HostArray stored = inputs().values(int32, {3, 4});
  const bool host_is_c = text("host") == "c";
  const HostArray logical = host_is_c ? stored : View({4, 3}).transpose({1, 0}).read(stored);
  const Output array = output(int32, {3, 4}, text("device") == "c" ? Order::c : Order::fortran);
  array.set({stored.bytes().data(), Layout(int32, {3, 4}, host_is_c ? Order::c : Order::fortran)});
  expect_equal(array, logical);
  expect_equal(array.index(1), View({3, 4}).index(1).read(logical));
  expect_equal(array.copy(Order::fortran), logical);
}

GPUASSAY_CASE(array, strided_host, Grid()) {
  const HostArray host = inputs().values(int32, {6, 8});
  const HostView view(&host.as<std::int32_t>()[41], Layout(int32, {3, 4}, Strides{-64, 8}));
  expect_equal(upload(view), View({6, 8}).slice({.step = -2}).slice({1, {}, 2}, 1).read(host));
}

GPUASSAY_CASE(array, struct_view, Grid()) {
  const HostArray host = Matrix::draw(inputs(), 100);
  expect_equal(upload(host).slice({.step = -3}), View({100}).slice({.step = -3}).read(host));
}

GPUASSAY_CASE(array, many_axes, Grid()) {
  const HostArray host = inputs().values(int32, {2, 3, 2, 3, 2, 3, 2});
  const std::vector<std::size_t> axes{5, 3, 1, 6, 0, 2, 4};
  expect_equal(upload(host).transpose(axes), View(host.shape()).transpose(axes).read(host));
}

// Long enough that a work-item takes several elements, or a work-group a tile, with some left over at every edge.
GPUASSAY_CASE(array, long_axes,
              Grid()
                  .quick({types({"int32"}), {"axes", {"xyz", "zxy"}}})
                  .full({types({"uint8", "int32", "int64"}), {"axes", {"xyz", "xzy", "yzx", "zxy", "zyx"}}})
                  .needs(8 * MiB)) {
  std::vector<std::size_t> axes;
  std::ranges::transform(text("axes"), std::back_inserter(axes), [](char axis) { return axis - 'x'; });
  const HostArray host = inputs().values(dtype(), {2, 67, 2102});
  const Twins view = Twins{upload(host), View(host.shape())}.slice({.step = -1}, 1).slice({1}, 2).transpose(axes);
  const HostArray other = inputs().values(dtype(), view.host.shape());
  const Output out = output(dtype(), other.shape());
  out.set(other);
  calculate(Arithmetic::subtract, view.device, out, out);
  expect_equal(out, reference::calculate(Arithmetic::subtract, view.host.read(host), other, dtype()));
}

// Their rows start and end off alignment. A GPU copies "forwards" in sheets, and the others in boxes of several axes.
GPUASSAY_CASE(array, permuted_copy,
              Grid()
                  .quick({types({"uint8"}), {"layout", {"forwards", "planes"}}})
                  .quick({types({"int32"}), {"layout", {"five_axes"}}})
                  .full({types({"uint8", "uint16", "int32", "int64"}),
                         {"layout", {"forwards", "transposed", "planes", "channels", "five_axes", "same"}}})
                  .needs(4 * MiB)) {
  const std::map<std::string, std::pair<Shape, std::vector<std::size_t>>> layouts{
      {"forwards", {{500, 251}, {1, 0}}},
      {"transposed", {{262, 259}, {1, 0}}},
      {"planes", {{22002, 3}, {1, 0}}},
      {"channels", {{4, 22001}, {1, 0}}},
      {"five_axes", {{8, 5, 33, 6, 11}, {3, 0, 4, 2, 1}}},
      {"same", {{262, 259}, {0, 1}}}};
  const auto& [shape, axes] = layouts.at(text("layout"));
  const HostArray host = inputs().values(dtype(), shape);
  const std::int64_t step = text("layout") == "forwards" ? 1 : -1;
  const Twins view = Twins{upload(host), View(shape)}.slice({1}, 0).slice({.step = step}, 1).transpose(axes);
  const Output out = output(dtype(), view.host.shape());
  out.assign(view.device);
  expect_equal(out, view.host.read(host));
}

GPUASSAY_CASE(array, reshape, Grid()) {
  const HostArray host = inputs().values(int32, {4, 6});
  const HostArray transposed = View({4, 6}).transpose({1, 0}).read(host);
  expect_equal(upload(host).transpose().reshape({2, 12}), View({2, 12}).read(transposed));
}

GPUASSAY_CASE(array, empty, Grid()) {
  const HostArray nothing(int32, {3, 0, 2});
  const Array array = upload(nothing);
  array.fill(1);
  expect_equal(array + array, nothing);
  expect_equal(inclusive_scan(array), nothing);
  expect_equal(array.slice({.step = -1}).index(1, 2), HostArray(int32, {3, 0}));
  EXPECT_EQ(context().memory().peak_bytes, 0);
}

GPUASSAY_CASE(array, no_axes, Grid()) {
  const Array number = upload(HostArray::of(int32, {5, 21, 7})).index(1);
  const Array sum = number + number;
  EXPECT_EQ(sum.shape(), Shape());
  EXPECT_EQ(sum.item<std::int32_t>(), 42);
}

GPUASSAY_CASE(array, fill, Grid().quick({types({"int8", "float32", "float64"})}).full({types(number_types)})) {
  HostArray host = inputs().values(dtype(), {1001});
  const Array array = upload(host);
  const double value = dtype().kind() == Dtype::Kind::floating ? -2.5 : 1;
  array.slice({1, -1}).fill(value);
  View({1001}).slice({1, -1}).write(host, tabulate(dtype(), 999, [&](auto) { return value; }));
  expect_equal(array, host);
}

GPUASSAY_CASE(array, overlapping_assignment, Grid().quick({{"shift", {-1, 1}}, {"step", {1, 2}}})) {
  HostArray host = inputs().values(int32, {5000});
  const Array array = upload(host);
  const Slice from{2, 4000, number("step")};
  const Slice to{2 + number("shift") * number("step"), 4000 + number("shift") * number("step"), number("step")};
  array.slice(to).assign(array.slice(from));
  View({5000}).slice(to).write(host, View({5000}).slice(from).read(host));
  expect_equal(array, host);
}

GPUASSAY_CASE(array, random_chains,
              Grid()
                  .quick({types({"uint32"}), {"chains", {25}}})
                  .full({types({"uint8", "uint16", "uint32", "uint64"}), {"chains", {300}}})) {
  for (std::int64_t chain = 0; chain < number("chains"); ++chain) {
    Shape shape(inputs().between(1, 4));
    std::generate(shape.begin(), shape.end(), [&] { return inputs().between(1, 6); });
    HostArray host = inputs().values(dtype(), shape);
    const Output whole = output(dtype(), shape, chain % 2 == 0 ? Order::c : Order::fortran);
    whole.set(host);
    Twins view{whole, View(shape)};
    for (int link = 0; link < 4; ++link) {
      view = random_view(inputs(), view);
      expect_equal(view.device, view.host.read(host));
      random_operation(inputs(), view, host);
      expect_equal(whole, host);
    }
  }
}

GPUASSAY_CASE(array, bad_shapes, Grid()) {
  constexpr std::int64_t large = std::int64_t{1} << 32;
  const HostArray host = inputs().values(int32, {3, 4});
  const Array array = upload(host);
  expect_error<ArgumentError>([&] { context().empty(int32, {-1, -1}); }, {"(-1, -1)", "negative"});
  expect_error<ArgumentError>([&] { context().empty(int32, {large, large}); }, {"too many"});
  expect_error<ArgumentError>([&] { array.index(3); }, {"index 3"});
  expect_error<ArgumentError>([&] { array.slice({.step = 0}); });
  expect_error<ArgumentError>([&] { array.slice({}, 2); }, {"no axis 2"});
  expect_error<ArgumentError>([&] { array.transpose({0, 0}); });
  expect_error<ArgumentError>([&] { array.reshape({5, 2}); });
  expect_error<ArgumentError>([&] { array + array.transpose(); }, {"(3, 4)", "(4, 3)"});
  expect_error<ArgumentError>([&] { array.set(HostArray(float32, {3, 4})); }, {"float32"});
  expect_error<ArgumentError>([&] { array.index(0).broadcast_to({2, 4}).fill(1); }, {"repeats"});
  expect_error<ArgumentError>([&] { Array(array.buffer(), Layout(int32, {12}), 4); }, {"does not fit"});
  expect_error<ArgumentError>([&] { Array(array.buffer(), Layout(int32, {2}), 1); }, {"aligned"});
  expect_equal(array, host);
}

}  // namespace gpuassay::cases
