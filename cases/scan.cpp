// Scans on the path that the device takes by itself.

#include <cmath>

#include "operators.hpp"

namespace gpuassay::cases {
namespace {

using reference::Scan;
using reference::View;

// The sizes at which a packager's test suite once ran out of device memory.
const std::vector<Choice> sweep_sizes{10, 1019, 1024, 1029, 786432, 786437, 1048576, 1048581, 16777216};

Grid sums_grid() {
  return usual_path()
      .quick({types({"int32"}), sizes({0, 1})})
      .quick({types({"int32"}), sizes(sweep_sizes)})
      .quick({types(scannable_types), sizes({70001})})
      .full({types(scannable_types), sizes({2, 15, 17, 4099, 16777221})})
      .needs(arrays(2));
}

class ScanCase : public Fixture {
 public:
  using Fixture::Fixture;

  void check_sum(const HostArray& host, Scan kind) const {
    const Output out = output(host.dtype(), host.shape());
    (kind == Scan::inclusive ? inclusive_scan : exclusive_scan)(upload(host), {"a + b", "0"}, {.out = out});
    expect_equal(out, reference::sums(host, kind));
  }
};

}  // namespace

GPUASSAY_CASE_WITH(ScanCase, scan, inclusive_sum, sums_grid()) {
  check_sum(draw_summands(inputs(), dtype(), size()), Scan::inclusive);
}

GPUASSAY_CASE_WITH(ScanCase, scan, exclusive_sum, sums_grid()) {
  check_sum(draw_summands(inputs(), dtype(), size()), Scan::exclusive);
}

// Every size up to n in one context. Were nothing freed, the largest sweep would take 312 MiB.
GPUASSAY_CASE_WITH(ScanCase, scan, sweep,
                   usual_path().quick({types({"int32"}), sizes({1048581, 16777216})}).needs(arrays(2))) {
  std::vector<std::int64_t> counts;
  for (const Choice& choice : sweep_sizes) {
    if (std::stoll(choice.text) < size()) counts.push_back(std::stoll(choice.text));
  }
  counts.push_back(size());
  for (const Scan kind : {Scan::inclusive, Scan::exclusive}) {
    for (const std::int64_t count : counts) {
      check_sum(inputs().integers(int32, {count}, 0, 9), kind);
    }
  }
  const std::size_t input_and_output = 2 * parameters().array_bytes();
  EXPECT_GE(context().memory().peak_bytes, input_and_output);
  EXPECT_LE(context().memory().peak_bytes, input_and_output + input_and_output / 400 + 8 * KiB);
  EXPECT_EQ(context().memory().live_bytes, 0);
}

GPUASSAY_CASE(scan, rounded_sum, usual_path().quick({types({"float32", "float64"}), sizes({9001})})) {
  const HostArray host = inputs().values(dtype(), {size()});
  const Output out = output(dtype(), {size()});
  inclusive_scan(upload(host), {}, {.out = out});
  std::vector<long double> exact(size());
  std::vector<long double> magnitude(size());
  for (std::int64_t index = 0; index < size(); ++index) {
    exact[index] = host.get(index) + (index > 0 ? exact[index - 1] : 0);
    magnitude[index] = std::fabs(host.get(index)) + (index > 0 ? magnitude[index - 1] : 0);
  }
  expect_near(out, exact,
              [&](std::int64_t index) { return reference::summation_bound(dtype(), index) * magnitude[index]; });
}

// The identity given is no identity of the maximum: an inclusive scan never uses it, and an exclusive one once.
GPUASSAY_CASE(scan, maximum, usual_path().quick({types({"int32"}), sizes({70001})}).needs(arrays(2))) {
  const HostArray host =
      tabulate(int32, size(), [&](std::int64_t index) { return index - size() / 2 + inputs().between(-99, 99); });
  const Operator maximum{"a > b ? a : b", "-7"};
  for (const Scan kind : {Scan::inclusive, Scan::exclusive}) {
    HostArray expected = host;
    reference::scan(expected.as<std::int32_t>(), kind, -7, [](auto a, auto b) { return std::max(a, b); });
    expect_equal((kind == Scan::inclusive ? inclusive_scan : exclusive_scan)(upload(host), maximum, {}), expected);
  }
}

GPUASSAY_CASE(scan, views, usual_path()) {
  const HostArray host = inputs().values(int32, {90, 100});
  const Array array = upload(host);
  const View whole(host.shape());
  expect_equal(inclusive_scan(array), reference::sums(host));
  expect_equal(inclusive_scan(array.transpose()), reference::sums(whole.transpose({1, 0}).read(host)));
  expect_equal(inclusive_scan(array.index(3, 1).slice({.step = -1})),
               reference::sums(whole.index(3, 1).slice({.step = -1}).read(host)));
  const Output columns = output(int32, {90, 100}, Order::fortran);
  inclusive_scan(array, {}, {.out = columns});
  expect_equal(columns, reference::sums(host));
}

GPUASSAY_CASE(scan, overlapping_output, usual_path().quick({{"shift", {-1, 1}}})) {
  HostArray host = inputs().values(int32, {9002});
  const Array array = upload(host);
  const Slice to{1 + number("shift"), 9001 + number("shift")};
  inclusive_scan(array.slice({1, 9001}), {}, {.out = array.slice(to)});
  View({9002}).slice(to).write(host, reference::sums(View({9002}).slice({1, 9001}).read(host)));
  expect_equal(array, host);
}

GPUASSAY_CASE(scan, huge,
              usual_path()
                  .full({types({"uint8"}), sizes({2147483647, std::int64_t{2147483649}, std::int64_t{4294967295},
                                                  std::int64_t{4294967297}})})
                  .needs(arrays(1))) {
  constexpr std::int64_t piece = 16 << 20;
  // Eight bytes from each random word, since there are so many.
  const auto draw = [&](Inputs& from, std::int64_t start) {
    HostArray bytes(uint8, {std::min(piece, size() - start)});
    std::copy_n(from.values(int64, {piece / 8}).bytes().begin(), bytes.size(), bytes.bytes().begin());
    return bytes;
  };
  const Output items = output(uint8, {size()});
  Inputs replay = inputs();
  for (std::int64_t start = 0; start < size(); start += piece) {
    items.slice({start, start + piece}).set(draw(inputs(), start));
  }
  inclusive_scan(items, {}, {.out = items});
  long double carry = 0;
  for (std::int64_t start = 0; start < size(); start += piece) {
    HostArray expected = draw(replay, start);
    expected.set(0, expected.get(0) + carry);
    expected = reference::sums(std::move(expected));
    carry = expected.get(expected.size() - 1);
    expect_equal(items.slice({start, start + piece}), expected);
  }
  items.expect_guards();
}

GPUASSAY_CASE(scan, bad_input, usual_path()) {
  const HostArray host = inputs().values(int32, {10});
  const Array array = upload(host);
  expect_error<BuildError>([&] { inclusive_scan(array, {"a +* missing"}); }, {"missing"});
  expect_error<BuildError>([&] { exclusive_scan(array, {"a + b", "nothing_like_it"}); }, {"nothing_like_it"});
  expect_error<ArgumentError>([&] { inclusive_scan(array, {}, {.out = array.slice({1})}); }, {"(9,)", "(10,)"});
  expect_error<ArgumentError>([&] { inclusive_scan(array, {}, {.heads = array}); }, {"heads"});
  expect_error<ArgumentError>([&] { inclusive_scan(array, {}, {.dtype = Matrix::dtype()}); }, {"Matrix"});
  expect_equal(inclusive_scan(array), reference::sums(host));
}

}  // namespace gpuassay::cases
