// Arrays: arithmetic, promotion and expressions.

#include <cmath>
#include <map>

#include "operators.hpp"

namespace gpuassay::cases {
namespace {

using reference::View;

const std::map<std::string, Arithmetic> operations{
    {"add", Arithmetic::add}, {"subtract", Arithmetic::subtract}, {"multiply", Arithmetic::multiply}};
const Axis every_operation{"operation", {"add", "subtract", "multiply"}};

// a - 3 * b + (-a), rounded after each step.
HostArray chained_reference(const HostArray& a, const HostArray& b) {
  const HostArray tripled = reference::calculate(Arithmetic::multiply, HostArray::of(a.dtype(), {3}), b, a.dtype());
  return reference::calculate(Arithmetic::subtract, reference::calculate(Arithmetic::subtract, a, tripled, a.dtype()),
                              a, a.dtype());
}

}  // namespace

GPUASSAY_CASE(array, arithmetic,
              Grid()
                  .quick({every_operation, types({"int32", "float32"}), sizes({1003})})
                  .quick({{"operation", {"multiply"}}, types({"uint16", "int64", "float16", "float64"}), sizes({1003})})
                  .full({every_operation, types(scannable_types), sizes({1, 1003, 1048581})})
                  .needs(arrays(3))) {
  const Arithmetic operation = operations.at(text("operation"));
  const HostArray a = inputs().values(dtype(), {size()});
  const HostArray b = inputs().values(dtype(), {size()});
  const Output out = output(dtype(), {size()});
  calculate(operation, upload(a), upload(b), out);
  expect_equal(out, reference::calculate(operation, a, b, dtype()));
}

GPUASSAY_CASE(array, division, Grid().quick({types({"float32"})}).full({types({"float64"})})) {
  const HostArray a = inputs().values(dtype(), {1003});
  const HostArray b = inputs().integers(dtype(), {1003}, 1, 1000);
  const Output out = output(dtype(), {1003});
  calculate(Arithmetic::divide, upload(a), upload(b), out);
  if (info().exact_division || dtype() == float64) {
    expect_equal(out, reference::calculate(Arithmetic::divide, a, b, dtype()));
    return;
  }
  // OpenCL allows a float32 quotient 2.5 ulp.
  std::vector<long double> exact(1003);
  for (std::int64_t index = 0; index < 1003; ++index) {
    exact[index] = a.get(index) / b.get(index);
  }
  expect_near(out, exact, [&](std::int64_t index) { return 2.5L * 0x1p-23L * std::fabs(exact[index]); });
}

GPUASSAY_CASE(array, operators, Grid().quick({types({"float32"}), sizes({200000})}).needs(arrays(5))) {
  const HostArray host_a = inputs().values(dtype(), {size()});
  const HostArray host_b = inputs().values(dtype(), {size()});
  const Array a = upload(host_a);
  const Array difference = a - 3 * upload(host_b);
  expect_equal(difference + (-a), chained_reference(host_a, host_b));
}

GPUASSAY_CASE(array, expression, Grid().quick({types({"float32"}), sizes({1, 200001})}).needs(arrays(3))) {
  const HostArray a = inputs().values(dtype(), {size()});
  const HostArray b = inputs().values(dtype(), {size()});
  const Output out = output(dtype(), {size()});
  elementwise("a - k * b + (-a)", {{"a", upload(a)}, {"b", upload(b)}, {"k", 3}}, {.out = out});
  expect_equal(out, chained_reference(a, b));
}

GPUASSAY_CASE(array, expression_of_structs, Grid()) {
  const HostArray a = Matrix::draw(inputs(), 100);
  HostArray squares = a;
  for (Matrix& matrix : squares.as<Matrix>()) {
    matrix = Matrix::product(matrix, matrix);
  }
  expect_equal(elementwise("product(a, a)", {{"a", upload(a)}}, {.preamble = Matrix::on_device().preamble}), squares);
}

GPUASSAY_CASE(array, integers_divide_as_floats, Grid()) {
  expect_equal(upload(HostArray::of(int32, {1, 2, 7})) / 2, HostArray::of(float64, {0.5, 1, 3.5}));
}

// Each is the two operands' types and the sum's, as NumPy 2 has them.
GPUASSAY_CASE(array, promotion,
              Grid()
                  .quick({{"types",
                           {"int8-uint8-int16", "int16-float32-float32", "int64-uint64-float64", "bool-bool-bool"}}})
                  .full({{"types",
                          {"uint32-int32-int64", "int32-float32-float64", "uint8-float16-float16",
                           "int16-float16-float32", "bool-int8-int8", "uint16-uint64-uint64"}}})) {
  const std::string& names = text("types");
  const HostArray a = inputs().values(Dtype::named(names.substr(0, names.find('-'))), {100});
  const HostArray b =
      inputs().values(Dtype::named(names.substr(names.find('-') + 1, names.rfind('-') - names.find('-') - 1)), {100});
  const Dtype promoted = Dtype::named(names.substr(names.rfind('-') + 1));
  expect_equal(upload(a) + upload(b), reference::calculate(Arithmetic::add, a, b, promoted));
}

GPUASSAY_CASE(array, weak_scalars, Grid()) {
  const Array bytes = upload(HostArray::of(uint8, {1, 200}));
  expect_equal(bytes + 100, HostArray::of(uint8, {101, 44}));
  expect_equal(bytes + Scalar(100).as(int32), HostArray::of(int32, {101, 300}));
  expect_equal(0.1 * upload(HostArray::of(float32, {1, 2})), HostArray::of(float32, {0.1F, 0.2F}));
  expect_error<ArgumentError>([&] { bytes + 256; }, {"256", "uint8"});
}

GPUASSAY_CASE(array, broadcasting, Grid()) {
  const HostArray column = inputs().values(int32, {4, 1, 3});
  const HostArray row = inputs().values(int32, {5, 1});
  const auto spread = [](const HostArray& host) { return View(host.shape()).broadcast_to({4, 5, 3}).read(host); };
  expect_equal(upload(column) + upload(row), reference::calculate(Arithmetic::add, spread(column), spread(row), int32));
}

GPUASSAY_CASE(array, overlapping_arithmetic, Grid()) {
  HostArray host = inputs().values(int32, {5000});
  const Array array = upload(host);
  calculate(Arithmetic::add, array.slice({1}), array.slice({0, -1}), array.slice({1}));
  const View later = View({5000}).slice({1});
  later.write(host,
              reference::calculate(Arithmetic::add, later.read(host), View({5000}).slice({0, -1}).read(host), int32));
  expect_equal(array, host);
}

GPUASSAY_CASE(array, astype,
              Grid()
                  .quick({{"from", {"int32"}}, {"to", {"uint8", "float32", "bool"}}})
                  .quick({{"from", {"float32"}}, {"to", {"int16", "float16"}}})
                  .full({{"from", number_types},
                         {"to", {"bool", "int8", "uint32", "int64", "float16", "float32", "float64"}}})) {
  HostArray host = inputs().values(dtype("from"), {1003});
  // A float that an integer type cannot hold has no defined conversion.
  if (dtype("from").kind() == Dtype::Kind::floating && dtype("to").is_integer()) {
    host = tabulate(dtype("from"), 1003, [&](auto index) { return 100 * std::fabs(host.get(index)); });
  }
  host.set(0, 0);
  expect_equal(upload(host).astype(dtype("to")), reference::converted(host, dtype("to")));
}

GPUASSAY_CASE(array, bad_expressions, Grid()) {
  const HostArray host = inputs().values(int32, {10});
  const Array a = upload(host);
  expect_error<BuildError>([&] { elementwise("a +* missing", {{"a", a}}); }, {"missing"});
  expect_error<ArgumentError>([&] { elementwise("a", {{"a", a}, {"a", a}}); }, {"two operands"});
  expect_error<ArgumentError>([&] { elementwise("a", {{"not a name", a}}); }, {"identifier"});
  expect_error<ArgumentError>([&] { -context().empty(boolean, {1}); }, {"negated"});
  expect_error<ArgumentError>([&] { calculate(Arithmetic::multiply, a, 0.5, a); }, {"cannot be stored"});
  expect_equal(a + a, reference::calculate(Arithmetic::add, host, host, int32));
}

}  // namespace gpuassay::cases
