// How fast a device's memory, arithmetic, link and launches are. Every run of each is checked.

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "health/health_case.hpp"
#include "timing/copies.hpp"
#include "timing/stopwatch.hpp"

namespace gpuassay::cases {
namespace {

using raw::Argument;
using raw::Object;

constexpr const char* memory_rule = "Memory gives back what a kernel last wrote to it.";
constexpr std::size_t line_bytes = 16;

class MemoryCase : public HealthCase {
 public:
  using HealthCase::HealthCase;

  /// On a processor it may bypass the caches, as may a copy.
  raw::Prepared writer(const Object& to, std::uint32_t seed, int bypasses = 0) const {
    const raw::Arguments arguments{Argument::handle(to), Argument::value(seed)};
    return by_parts ? prepare_parts("write_parts", arguments, Argument::value(bypasses))
                    : driver().prepare(program, "write_lines", {items}, {}, arguments);
  }
  raw::Prepared copier(const Object& to, const Object& from, int bypasses) const {
    const Argument words = Argument::value(static_cast<std::int64_t>(bytes / 8));
    if (by_parts)
      return prepare_parts("copy_parts", {Argument::handle(to), Argument::handle(from), words},
                           Argument::value(bypasses));
    return driver().prepare(program, "copy_lines", {items * std::int64_t{steps}}, {},
                            {Argument::handle(to), Argument::handle(from)});
  }
  /// Reads the buffer, which must hold what `writer` makes of the seed, and gives the time of that.
  double read(const Object& from, std::uint32_t seed) {
    const Argument buffer = Argument::handle(from);
    const raw::Prepared launch =
        by_parts ? prepare_parts("read_parts", {buffer, Argument::value(seed)}, tally())
                 : driver().prepare(program, "read_lines", {items}, {}, {buffer, Argument::value(seed), tally()});
    return run_right(launch, items, items / 100);
  }
  /// Whether a launch is faster if it bypasses the caches.
  int should_bypass(const std::function<raw::Prepared(int)>& prepare) const {
    const auto best_time = [&](const raw::Prepared& launch) {
      return std::min({time(launch), time(launch), time(launch)});
    };
    return by_parts && best_time(prepare(1)) < best_time(prepare(0)) ? 1 : 0;
  }
  void measure_traffic(Traffic traffic, const std::function<double()>& round) {
    measure({.bytes = traffic == Traffic::copy ? 2 * bytes : bytes, .traffic = traffic, .method = by_parts ? 1U : 0U},
            peak, round);
  }
  std::uint32_t new_seed() const { return static_cast<std::uint32_t>(inputs().word()); }

  /// Far more than any cache holds, and on a card enough to make the start and end of a launch count for nothing.
  const std::size_t bytes = std::bit_floor(
      std::min({room() / 3, info().max_allocation_bytes, info().shares_host_memory ? 128 * MiB : 8 * GiB}));
  const bool by_parts = timing::Parts::suit(info());
  const timing::Parts parts{info(), bytes};
  const std::int64_t items = by_parts ? parts.items : static_cast<std::int64_t>(bytes / line_bytes / steps);
  const Object program =
      build("", by_parts ? fmt::format("{}{}", timing::embedded("copy.cl"), embedded("processor.cl")) : "");
  const Object first = driver().allocate(bytes);
  const Peak peak = memory_peak(monitor.build());

 private:
  raw::Prepared prepare_parts(const char* kernel, raw::Arguments arguments, const Argument& last) const {
    arguments.insert(arguments.end(), {Argument::value(parts.lines), last});
    return driver().prepare(program, kernel, {items}, {1}, arguments);
  }
};

// As in health.cl.
constexpr std::size_t classes = 32;
constexpr std::size_t points = 8;
constexpr int turns = 32;

// The rows of `starts` are each point's x and y in turn.
template <class Real>
HostArray turned(HostArray starts, Real up, Real down, int rounds) {
  const auto multiply_add = [](Real left, Real right, Real added) -> Real {
    if constexpr (std::is_integral_v<Real>) {
      return left * right + added;
    } else {
      return std::fma(left, right, added);
    }
  };
  const std::span<Real> all = starts.as<Real>();
  const std::size_t row = all.size() / (2 * points);
  for (int step = 0; step < rounds * turns; ++step) {
    for (std::size_t index = 0; index < points * row; ++index) {
      Real& x = all[index / row * 2 * row + index % row];
      Real& y = (&x)[row];
      x = multiply_add(y, up, x);
      y = multiply_add(x, down, y);
    }
  }
  return starts;
}

class ArithmeticCase : public HealthCase {
 public:
  using HealthCase::HealthCase;

  template <class Real>
  void measure_turns(const std::string& type, const char* multiply_add, Real up, Real down) {
    const bool is_gpu = info().kind == DeviceKind::gpu;
    const bool is_simulator = info().kind == DeviceKind::simulator;
    // A processor reaches its limit only with vectors.
    const std::size_t width =
        is_gpu ? 1 : std::clamp<std::size_t>(driver().compiler().vector_bytes / sizeof(Real), 1, 16);
    const Object program = build(
        fmt::format("#define SCALAR {0}\n#define REAL {0}{1}\n#define ANY {2}\n#define MULTIPLY_ADD(a, b, c) {3}\n",
                    type, width > 1 ? std::to_string(width) : "", width > 1 ? "any" : "", multiply_add));
    // On a card that is many waves of work-groups, and some milliseconds.
    const std::size_t items =
        is_simulator ? 2 * classes : info().compute_units * (is_gpu && !info().shares_host_memory ? 16384 : 1024);
    const int rounds = is_simulator ? 1 : is_gpu ? 256 : width > 1 ? 32 : 4;
    const HostArray starts =
        inputs().values(Dtype::of<Real>(), {static_cast<std::int64_t>(2 * points * classes * width)});
    const raw::Prepared launch =
        driver().prepare(program, "turn", {static_cast<std::int64_t>(items)}, {},
                         {Argument::handle(buffer(starts)), Argument::handle(buffer(turned(starts, up, down, rounds))),
                          Argument::value(up), Argument::value(down), Argument::value(rounds), tally()});
    const double operations = 4.0 * points * turns * rounds * static_cast<double>(items * width);
    measure({.counts = {{std::is_integral_v<Real> ? "OP" : protocol::flop_unit, operations}}},
            arithmetic_peak(monitor.build(), info(), dtype()),
            [&] { return run_right(launch, items, items / classes - 1); });
  }
};

}  // namespace

LIMIT(MemoryCase, read, health_grid(memory_rule).controls(Control::memory_speed)) {
  const std::uint32_t seed = new_seed();
  writer(first, seed)(false);
  measure_traffic(Traffic::read, [&] { return read(first, seed); });
}

LIMIT(MemoryCase, write, health_grid(memory_rule)) {
  const int bypasses = should_bypass([&](int way) { return writer(first, 0, way); });
  measure_traffic(Traffic::write, [&] {
    const std::uint32_t seed = new_seed();
    const double seconds = time(writer(first, seed, bypasses));
    read(first, seed);
    return seconds;
  });
}

LIMIT(MemoryCase, copy, health_grid(memory_rule).controls(Control::memory_speed)) {
  const Object second = driver().allocate(bytes);
  // Pages that were never written are all the same page of zeros, which is read from the cache.
  if (by_parts) writer(first, 0)(false);
  const raw::Prepared copy = copier(second, first, should_bypass([&](int way) { return copier(second, first, way); }));
  measure_traffic(Traffic::copy, [&] {
    const std::uint32_t seed = new_seed();
    writer(first, seed)(false);
    const double seconds = time(copy);
    read(second, seed);
    return seconds;
  });
}

LIMIT(ArithmeticCase, arithmetic,
      health_grid("A multiply-add is exact for integers and correctly rounded for floats, every time (OpenCL C, fma; "
                  "CUDA's guide, fma).")
          .quick({types({"float32", "float64", "int32"})})
          .controls(Control::arithmetic_speed)) {
  if (dtype() == int32) {
    const auto odd = [&] { return static_cast<std::uint32_t>(inputs().word() | 1); };
    return measure_turns("uint", "((a) * (b) + (c))", odd(), odd());
  }
  require(driver().compiler().features.contains(raw::ieee_floats), raw::ieee_floats);
  if (dtype() == float32) return measure_turns("float", "fma(a, b, c)", 0.7313F, -0.6187F);
  require(info().float64, "float64");
  measure_turns("double", "fma(a, b, c)", 0.7313, -0.6187);
}

// Each round changes the data, so that a transfer that does nothing shows.
LIMIT(HealthCase, transfer,
      health_grid("A read gives the bytes that were last written (clEnqueueWriteBuffer, clEnqueueReadBuffer, "
                  "cuMemcpyHtoDAsync, cuMemcpyDtoHAsync).")
          .quick({{"to", {"device", "host"}}})
          .controls(Control::link_speed)) {
  const std::size_t bytes = std::bit_floor(std::min({probe_limit() / 4, info().max_allocation_bytes, 64 * MiB}));
  const Object on_device = driver().allocate(bytes);
  const Object pinned = driver().pin(2 * bytes);
  const std::span sent(static_cast<std::uint64_t*>(pinned.get()), bytes / 8);
  const std::span received(sent.data() + sent.size(), sent.size());
  std::ranges::generate(sent, [&] { return inputs().word(); });
  const Traffic traffic = text("to") == "device" ? Traffic::upload : Traffic::download;
  measure({.clock = "host", .bytes = bytes, .traffic = traffic}, link_peak(monitor.build()), [&] {
    for (std::size_t index = 0; index < sent.size(); index += 512) {
      ++sent[index];
    }
    const double start = timing::now();
    driver().write(on_device, 0, as_bytes(sent));
    const double middle = timing::now();
    driver().read(on_device, 0, as_writable_bytes(received));
    const double end = timing::now();
    if (std::memcmp(sent.data(), received.data(), bytes) != 0) expect_equal(as_bytes(received), as_bytes(sent));
    return traffic == Traffic::upload ? middle - start : end - middle;
  });
}

// From the host's call until it knows that one work-item has ended.
LIMIT(HealthCase, launch, health_grid("Each launch runs once (clEnqueueNDRangeKernel, cuLaunchKernel).")) {
  const Object count = buffer(HostArray(int32, {1}));
  const raw::Prepared add_one = driver().prepare(build(), "add_one", {1}, {1}, {Argument::handle(count)});
  long double launches = 0;
  measure({.clock = "host"}, {}, [&] {
    constexpr int batch = 8;
    const double start = timing::now();
    for (int done = 0; done < batch; ++done) {
      add_one(false);
    }
    const double seconds = (timing::now() - start) / batch;
    expect_contents(count, HostArray::of(int32, {launches += batch}));
    return seconds;
  });
}

}  // namespace gpuassay::cases
