// What every scan path must get right. A path that the device cannot run is unsupported.

#include <algorithm>
#include <bit>

#include "operators.hpp"

namespace gpuassay::cases {
namespace {

using reference::Scan;
using reference::View;

class PathCase : public Fixture {
 public:
  using Fixture::Fixture;

  ScanPath path() const { return scan_path_named(text("path")); }
  std::int64_t tile(const Dtype& type) const { return scan_tile_size(info(), type, path()); }

  Array scan(Scan kind, const Array& input, const Operator& op, ScanOptions options) const {
    options.path = path();
    return (kind == Scan::inclusive ? inclusive_scan : exclusive_scan)(input, op, options);
  }
};

constexpr std::array both_kinds{Scan::inclusive, Scan::exclusive};

Grid struct_grid(std::size_t item_bytes) {
  return usual_path()
      .quick({{"path", {"automatic"}}, sizes({9001})})
      .full({every_path, sizes({200003})})
      .needs(items_of(2 * item_bytes));
}

}  // namespace

GPUASSAY_CASE_WITH(PathCase, scan, tile_edges,
                   Grid().quick({every_path, types({"int32"})}).full({every_path, types(scannable_types)})) {
  const std::int64_t edge = tile(dtype());
  for (const std::int64_t count : {std::int64_t{1}, edge - 1, edge, edge + 1, 3 * edge}) {
    const HostArray ones = tabulate(dtype(), count, [](auto) { return 1; });
    const Output out = output(dtype(), {count});
    scan(Scan::exclusive, upload(ones), {}, {.out = out});
    expect_equal(out, tabulate(dtype(), count, [](auto index) { return index; }));
  }
}

GPUASSAY_CASE_WITH(PathCase, scan, in_place,
                   Grid()
                       .quick({every_path, types({"int32"}), sizes({1048581})})
                       .full({every_path, types(scannable_types), sizes({33554437})})
                       .needs(arrays(1))) {
  const Output items = output(dtype(), {size()});
  for (const Scan kind : both_kinds) {
    const HostArray host = draw_summands(inputs(), dtype(), size());
    items.set(host);
    scan(kind, items, {}, {.out = items});
    expect_equal(items, reference::sums(host, kind));
  }
}

GPUASSAY_CASE_WITH(PathCase, scan, off_alignment,
                   Grid()
                       .quick({every_path, types({"int32"}), sizes({70001})})
                       .full({every_path, types({"uint8", "int16", "int64"}), sizes({270001})})
                       .needs(arrays(2))) {
  const HostArray host = inputs().values(dtype(), {size() + 3});
  for (const auto& [from, to] : {std::pair(1, 0), {0, 3}, {2, 2}, {3, 1}}) {
    const Output out = output(dtype(), host.shape());
    HostArray expected = download(out);
    const Slice read{from, from + size()};
    const Slice written{to, to + size()};
    scan(Scan::inclusive, upload(host).slice(read), {}, {.out = out.slice(written)});
    View(host.shape()).slice(written).write(expected, reference::sums(View(host.shape()).slice(read).read(host)));
    expect_equal(out, expected);
  }
}

GPUASSAY_CASE_WITH(PathCase, scan, operand_order,
                   Grid()
                       .quick({every_path, sizes({200003})})
                       .full({every_path, sizes({4194307})})
                       .needs(items_of(2 * sizeof(Matrix)))) {
  const HostArray host = Matrix::draw(inputs(), size());
  for (const Scan kind : both_kinds) {
    const Output out = output(Matrix::dtype(), {size()});
    scan(kind, upload(host), Matrix::on_device(), {.out = out});
    HostArray expected = host;
    reference::scan(expected.as<Matrix>(), kind, Matrix::identity(), Matrix::product);
    expect_equal(out, expected);
  }
}

// Numbers take the vector code that structs do not. The last item that is not zero is associative, and does not
// commute.
GPUASSAY_CASE_WITH(PathCase, scan, operand_order_in_vectors,
                   usual_path()
                       .quick({{"path", {"automatic"}}, types({"int16"}), sizes({200003})})
                       .full({every_path, types({"int8", "int16", "int32", "int64"}), sizes({4194307})})
                       .needs(arrays(2))) {
  const HostArray host =
      tabulate(dtype(), size(), [&](auto) { return inputs().between(0, 2) == 0 ? inputs().between(1, 99) : 0; });
  HostArray expected = host;
  with_type(dtype(), [&]<class T>(T) {
    reference::scan(expected.as<T>(), Scan::inclusive, T{}, [](T a, T b) { return b != 0 ? b : a; });
  });
  expect_equal(scan(Scan::inclusive, upload(host), {"b != 0 ? b : a"}, {}), expected);
}

// With more tiles than a card runs at once, the first work-groups wait for tiles that cannot start before they end.
// The work grows with the square of their number, so a small card, which may have a watchdog, gets fewer.
GPUASSAY_CASE_WITH(PathCase, scan, tiles_in_reverse,
                   Grid()
                       .quick({{"path", {"single_pass", "single_pass_basic"}}, types({"int32"}), sizes({16777219})})
                       .needs(arrays(2))) {
  const Operator sum{.preamble = "#define GA_TILES_IN_REVERSE"};
  const std::int64_t enough = 16 * static_cast<std::int64_t>(info().compute_units) * tile(dtype()) + 3;
  const HostArray host = inputs().integers(dtype(), {std::min(size(), enough)}, -9, 9);
  const HostArray expected = reference::sums(host);
  const Array input = upload(host);
  expect_equal(scan(Scan::inclusive, input, sum, {}), expected);
  expect_equal(scan(Scan::inclusive, input, sum, {.out = input}), expected);
}

// Tiles that are read again after a long wait must round as they do otherwise, and take in the identity.
GPUASSAY_CASE_WITH(PathCase, scan, same_bits_in_reverse,
                   Grid().quick({{"path", {"single_pass"}}, types({"float32"}), sizes({8388611})}).needs(arrays(2))) {
  const std::int64_t enough = 8 * static_cast<std::int64_t>(info().compute_units) * tile(dtype()) + 3;
  const Array input = upload(inputs().values(dtype(), {std::min(size(), enough)}));
  const HostArray expected = download(scan(Scan::exclusive, input, {"a + b", "7"}, {}));
  expect_equal(scan(Scan::exclusive, input, {"a + b", "7", "#define GA_TILES_IN_REVERSE"}, {}), expected);
}

// Sums of floats depend on their grouping, which must not depend on how another queue's work delays the work-groups.
GPUASSAY_CASE_WITH(PathCase, scan, same_bits,
                   Grid()
                       .quick({every_path, types({"float32"}), sizes({1048581})})
                       .full({every_path, types({"float32", "float64"}), sizes({16777219})})
                       .needs(arrays(3))) {
  const int rounds = info().kind == DeviceKind::gpu ? 50 : info().kind == DeviceKind::cpu ? 5 : 1;
  const Array input = upload(inputs().values(dtype(), {size()}));
  const Array busy = input.copy().on(context().new_queue());
  const HostArray sums = download(scan(Scan::inclusive, input, {}, {}));
  const HostArray total = download(reduce(input, {}, {.path = path()}));
  for (int round = 0; round < rounds; ++round) {
    for (int launch = 0; launch < round % 8; ++launch) {
      calculate(Arithmetic::add, busy, 1, busy);
    }
    const Array reduced = reduce(input, {}, {.path = path()});
    expect_equal(scan(Scan::inclusive, input, {}, {}), sums);
    expect_equal(reduced, total);
  }
}

GPUASSAY_CASE_WITH(PathCase, scan, padding_stays_out, Grid().quick({every_path})) {
  const std::int64_t count = 2 * tile(Marked::dtype()) + 77;
  HostArray expected = Marked::ones(count);
  for (std::int64_t index = 0; index < count; ++index) {
    expected.as<Marked>()[index].items = index + 1;
  }
  expect_equal(scan(Scan::inclusive, upload(Marked::ones(count)), Marked::on_device(), {}), expected);
}

GPUASSAY_CASE_WITH(PathCase, scan, struct_led_by_byte, struct_grid(sizeof(Run))) {
  HostArray host(Run::dtype(), {size()});
  for (Run& run : host.as<Run>()) {
    const auto sum = static_cast<std::uint8_t>(inputs().between(0, 255));
    run = {sum, static_cast<std::uint8_t>(sum < 20), 1};
  }
  HostArray expected = host;
  reference::scan(expected.as<Run>(), Scan::inclusive, Run{}, Run::extend);
  expect_equal(scan(Scan::inclusive, upload(host), Run::on_device(), {}), expected);
}

// The place of the largest value so far. Only that field is compared, since padding may hold anything.
GPUASSAY_CASE_WITH(PathCase, scan, padded_struct, struct_grid(16)) {
  struct Entry {
    std::int64_t place;
    std::int32_t value;
  };
  HostArray host(Dtype::structure("Entry", {{"place", int64}, {"value", int32}}), {size()});
  const std::span<Entry> entries = host.as<Entry>();
  std::int64_t best = 0;
  const HostArray expected = tabulate(int64, size(), [&](std::int64_t index) {
    entries[index] = {index, static_cast<std::int32_t>(index + inputs().between(0, 99))};
    if (entries[index].value > entries[best].value) best = index;
    return best;
  });
  HostArray result = download(scan(Scan::inclusive, upload(host), {"b.value > a.value ? b : a", "{0}"}, {}));
  expect_equal(tabulate(int64, size(), [&](auto index) { return result.as<Entry>()[index].place; }), expected);
}

GPUASSAY_CASE_WITH(PathCase, scan, wider_output, Grid().quick({every_path, sizes({200003})}).needs(items_of(1 + 8))) {
  const HostArray host = inputs().values(Dtype::named("int8"), {size()});
  for (const Scan kind : both_kinds) {
    const Output out = output(int64, {size()});
    scan(kind, upload(host), {}, {.out = out});
    expect_equal(out, reference::sums(reference::converted(host, int64), kind));
  }
}

GPUASSAY_CASE_WITH(PathCase, scan, segmented,
                   Grid()
                       .quick({every_path, types({"int32"}), sizes({200003})})
                       .quick({{"path", {"portable"}}, types({"uint8"}), sizes({9001})})
                       .full({every_path, types({"uint8", "float32", "int64"}), sizes({4194307})})
                       .needs(arrays(3))) {
  const HostArray host = draw_summands(inputs(), dtype(), size());
  // Short segments in the first half, and ones that span tiles in the second.
  const HostArray heads =
      tabulate(boolean, size(), [&](auto index) { return inputs().between(0, index < size() / 2 ? 5 : 30000) == 0; });
  for (const Scan kind : both_kinds) {
    const Output out = output(dtype(), {size()});
    scan(kind, upload(host), {}, {.out = out, .heads = upload(heads)});
    expect_equal(out, reference::sums(host, kind, heads.as<std::uint8_t>()));
  }
}

// Any byte but zero is a head, wherever the flags lie.
GPUASSAY_CASE_WITH(
    PathCase, scan, heads_in_a_view,
    usual_path().quick({{"path", {"automatic", "portable"}}, sizes({20001})}).needs(items_of(4 + 4 + 2))) {
  const HostArray host = inputs().values(int32, {size()});
  HostArray flags = inputs().bytes(2 * size());
  std::ranges::replace_if(
      flags.as<std::uint8_t>(), [](std::uint8_t flag) { return std::popcount(flag) > 1; }, 0);
  for (const Slice& range : {Slice{0, size()}, Slice{1, size() + 1}, Slice{.step = -2}}) {
    const HostArray heads = View(flags.shape()).slice(range).read(flags);
    expect_equal(scan(Scan::inclusive, upload(host), {}, {.heads = upload(flags).slice(range)}),
                 reference::sums(host, Scan::inclusive, heads.as<std::uint8_t>()));
  }
}

GPUASSAY_CASE_WITH(PathCase, scan, no_room_for_scratch,
                   Grid().quick({every_path, types({"int32"}), sizes({70001})}).needs(arrays(2))) {
  const HostArray host = inputs().values(int32, {size()});
  const Array input = upload(host);
  const Output out = output(int32, {size()});
  const MemoryUse use = context().memory();
  context().set_memory_budget(use.live_bytes);
  try {
    scan(Scan::inclusive, input, {}, {.out = out});
  } catch (const OutOfMemory& error) {
    expect_mentions(error.what(), {"scratch"});
    context().set_memory_budget(use.allowed_bytes);
    scan(Scan::inclusive, input, {}, {.out = out});
  }
  expect_equal(out, reference::sums(host));
}

// Races between work-groups are rare, and no sanitizer sees them. Each queue alternates two inputs, so that a
// stale result is a wrong one, and the device itself compares every result.
GPUASSAY_CASE_WITH(PathCase, scan, stress_on_two_queues,
                   Grid()
                       .quick({every_path, types({"int32"}), sizes({300007})})
                       .full({every_path, types({"int64"}), sizes({2000003})})
                       .needs(arrays(8))) {
  const int rounds = info().kind == DeviceKind::gpu ? 2000 : info().kind == DeviceKind::cpu ? 20 : 2;
  const std::array hosts{inputs().values(dtype(), {size()}), inputs().values(dtype(), {size()})};
  const std::array input{upload(hosts[0]), upload(hosts[1])};
  const std::array expected{upload(reference::sums(hosts[0])), upload(reference::sums(hosts[1]))};
  const HostArray none(dtype(), {size()});
  const std::array queues{context().new_queue(), context().new_queue()};
  const std::array out{upload(none).on(queues[0]), upload(none).on(queues[1])};
  const std::array wrong{upload(none).on(queues[0]), upload(none).on(queues[1])};
  for (int round = 0; round < rounds; ++round) {
    for (const int queue : {0, 1}) {
      const int which = (round + queue) % 2;
      scan(Scan::inclusive, input[which], {}, {.out = out[queue]});
      elementwise("wrong + (got != expected)",
                  {{"wrong", wrong[queue]}, {"got", out[queue]}, {"expected", expected[which]}}, {.out = wrong[queue]});
    }
  }
  expect_equal(wrong[0], none);
  expect_equal(wrong[1], none);
}

}  // namespace gpuassay::cases
