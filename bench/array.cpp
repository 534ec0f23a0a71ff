#include <cmath>

#include "gpuassay/benchmark.hpp"

namespace gpuassay::bench {
namespace {

Grid floats_grid(int count) {
  return Grid().full({types({"float32"}), sizes({1 << 24, 1 << 28})}).needs(arrays(count));
}

/// The largest square of random floats that the size allows.
struct Matrix {
  explicit Matrix(const Benchmark& benchmark)
      : side(std::llround(std::floor(std::sqrt(benchmark.size())))),
        host(benchmark.inputs().values(benchmark.dtype(), {side, side})),
        device(benchmark.upload(host)) {}

  float at(std::int64_t row, std::int64_t column) const { return host.as<float>()[row * side + column]; }

  std::int64_t side;
  HostArray host;
  Array device;
};

/// Times `run(out)`, which reads so many arrays and must leave `item(row, column)` in each place.
template <class Run, class Item>
void measure_matrix(const Benchmark& benchmark, const Shape& shape, std::size_t read, Run run, Item item) {
  HostArray expected(benchmark.dtype(), shape);
  float* place = expected.as<float>().data();
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    for (std::int64_t column = 0; column < shape[1]; ++column) {
      *place++ = item(row, column);
    }
  }
  const Output out = benchmark.output(benchmark.dtype(), shape);
  benchmark.measure(work_into(out, expected, (read + 1) * expected.bytes().size(), [&] { run(out); }));
}

}  // namespace

// Whole numbers make each step exact, however the compiler orders or fuses them.
GPUASSAY_BENCHMARK(array, fused, floats_grid(3)) {
  HostArray host = inputs().integers(dtype(), {size()}, -1000, 1000);
  const HostArray host_b = inputs().integers(dtype(), {size()}, 1, 1000);
  const Array a = upload(host);
  const Array b = upload(host_b);
  const Output out = output(dtype(), {size()});
  const auto second = host_b.as<float>();
  for (std::size_t index = 0; float& item : host.as<float>()) {
    item = item - 3 * second[index++] + (-item);
  }
  measure(work_into(out, host, 3 * host.bytes().size(), [&] {
    elementwise("a - 3 * b + (-a)", {{"a", a}, {"b", b}}, {.out = out});
  }));
}

GPUASSAY_BENCHMARK(array, shifted_add, floats_grid(2)) {
  const Matrix x(*this);
  const Array shifted = x.device.reshape({1, x.device.size()}).slice({1}, 1);
  measure_matrix(
      *this, shifted.shape(), 1, [&](const Array& out) { calculate(Arithmetic::add, shifted, 1, out); },
      [&](auto, auto column) { return x.at(0, column + 1) + 1; });
}

GPUASSAY_BENCHMARK(array, add_row, floats_grid(2)) {
  const Matrix x(*this);
  const Array first = x.device.index(0);
  measure_matrix(
      *this, x.host.shape(), 1, [&](const Array& out) { calculate(Arithmetic::add, x.device, first, out); },
      [&](auto row, auto column) { return x.at(row, column) + x.at(0, column); });
}

GPUASSAY_BENCHMARK(array, add_column, floats_grid(2)) {
  const Matrix x(*this);
  const Array first = x.device.slice({0, 1}).transpose();
  measure_matrix(
      *this, x.host.shape(), 1, [&](const Array& out) { calculate(Arithmetic::add, x.device, first, out); },
      [&](auto row, auto column) { return x.at(row, column) + x.at(0, row); });
}

GPUASSAY_BENCHMARK(array, add_transposed, floats_grid(3)) {
  const Matrix x(*this);
  const Array other = x.device.copy().transpose();
  measure_matrix(
      *this, x.host.shape(), 2, [&](const Array& out) { calculate(Arithmetic::add, x.device, other, out); },
      [&](auto row, auto column) { return x.at(row, column) + x.at(column, row); });
}

GPUASSAY_BENCHMARK(array, copy_reversed, floats_grid(2)) {
  const Matrix x(*this);
  const Array reversed = x.device.reshape({1, x.device.size()}).slice({.step = -1}, 1);
  measure_matrix(
      *this, reversed.shape(), 1, [&](const Array& out) { out.assign(reversed); },
      [&](auto, auto column) { return x.at(0, x.side * x.side - 1 - column); });
}

GPUASSAY_BENCHMARK(array, copy_interior, floats_grid(2)) {
  const Matrix x(*this);
  const Array interior = x.device.slice({1, -1}).slice({1, -1}, 1);
  measure_matrix(
      *this, interior.shape(), 1, [&](const Array& out) { out.assign(interior); },
      [&](auto row, auto column) { return x.at(row + 1, column + 1); });
}

GPUASSAY_BENCHMARK(array, copy_transposed, floats_grid(2)) {
  const Matrix x(*this);
  const Array transposed = x.device.transpose();
  measure_matrix(
      *this, x.host.shape(), 1, [&](const Array& out) { out.assign(transposed); },
      [&](auto row, auto column) { return x.at(column, row); });
}

// What one small operation costs the host.
GPUASSAY_BENCHMARK(array, add, Grid().full({hot(), types({"float32"}), sizes({1024})}).needs(arrays(4))) {
  HostArray host = inputs().values(dtype(), {size()});
  const Array x = upload(host);
  for (float& item : host.as<float>()) {
    item += item;
  }
  Array sum = x;
  measure({.run = [&] { sum = x + x; }, .verify = [&] { expect_equal(sum, host); }, .synchronises = true});
}

}  // namespace gpuassay::bench
