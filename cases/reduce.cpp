// Reductions.

#include "operators.hpp"

namespace gpuassay::cases {
namespace {

using reference::Scan;
using reference::View;

HostArray last_of(const HostArray& items) {
  return View({items.size()}).index(-1).read(items);
}

}  // namespace

GPUASSAY_CASE(reduce, sum,
              usual_path()
                  .quick({types({"int32"}), sizes({1, 1019, 4097, 16777221})})
                  .quick({types({"uint8", "float32"}), sizes({1048581})})
                  .full({types(scannable_types), sizes({2, 257, 70001, 16777221})})
                  .needs(arrays(1))) {
  const HostArray host = draw_summands(inputs(), dtype(), size());
  expect_equal(reduce(upload(host)), last_of(reference::sums(host)));
}

GPUASSAY_CASE(reduce, nothing, usual_path()) {
  const Array nothing = context().empty(int32, {0});
  EXPECT_EQ(reduce(nothing).item<std::int32_t>(), 0);
  EXPECT_EQ(reduce(nothing, {"a * b", "1"}).item<std::int32_t>(), 1);
}

// Where a kernel allows only small work-groups, the totals of such wide items take more scratch than is usual.
GPUASSAY_CASE(reduce, operand_order,
              Grid()
                  .quick({every_path, sizes({60001})})
                  .full({every_path, sizes({9000001})})
                  .needs(items_of(sizeof(Matrix) + 1))) {
  HostArray host = Matrix::draw(inputs(), size());
  const Array product = reduce(upload(host), Matrix::on_device(), {.path = scan_path_named(text("path"))});
  reference::scan(host.as<Matrix>(), Scan::inclusive, Matrix::identity(), Matrix::product);
  expect_equal(product, last_of(host));
}

GPUASSAY_CASE(reduce, operand_order_in_vectors, Grid().full({every_path, types({"int8", "int32"}), sizes({60001})})) {
  const HostArray host =
      tabulate(dtype(), size(), [&](auto index) { return index < size() / 3 ? 0 : inputs().between(1, 99); });
  const Array first = reduce(upload(host), {"a != 0 ? a : b"}, {.path = scan_path_named(text("path"))});
  expect_equal(first, View(host.shape()).index(size() / 3).read(host));
}

GPUASSAY_CASE(reduce, padding_stays_out, Grid().full({every_path, sizes({60001})})) {
  const auto total =
      reduce(upload(Marked::ones(size())), Marked::on_device(), {.path = scan_path_named(text("path"))}).item<Marked>();
  EXPECT_EQ(total.items, size());
  EXPECT_EQ(total.unmarked, 1) << "the identity, and nothing else, lacks the mark";
}

GPUASSAY_CASE(reduce, wider_result, usual_path().quick({types({"int8"}), sizes({200003})})) {
  const HostArray host = inputs().values(dtype(), {size()});
  expect_equal(reduce(upload(host), {}, {.dtype = int64}), last_of(reference::sums(reference::converted(host, int64))));
}

GPUASSAY_CASE(reduce, view, usual_path()) {
  const HostArray host = inputs().values(int32, {9001});
  const Slice range{-2, {}, -2};
  expect_equal(reduce(upload(host).slice(range)), last_of(reference::sums(View({9001}).slice(range).read(host))));
}

}  // namespace gpuassay::cases
