#include "planted_work.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace gpuassay::planted {
namespace {

constexpr std::uint32_t steps = 32;
constexpr std::int64_t group = 64;
// Larger arrays would cost the host's check more than the timing.
constexpr double passes_on_gpu = 1024;

double extra_share(const std::string& name) {
  const char* setting = std::getenv("GPUASSAY_TEST_EXTRA");
  if (setting == nullptr || !std::string_view(setting).starts_with(name + "=")) return 0;
  return std::strtod(setting + name.size() + 1, nullptr);
}

}  // namespace

std::function<void()> prepare(const DeviceInfo& device, const Kernel& kernel, const std::string& name, const Array& out,
                              const Array& in) {
  const double passes = device.kind == DeviceKind::gpu ? passes_on_gpu : 1;
  const double items = static_cast<double>(in.size()) * passes * (1 + extra_share(name));
  const std::int64_t launched = std::llround(items / group) * group;
  return kernel.prepare({{launched}, {group}}, {out, in, static_cast<std::uint32_t>(in.size() - 1)});
}

HostArray expected(const std::string& kernel, const HostArray& input) {
  HostArray result(input.dtype(), input.shape());
  const auto in = input.as<std::uint32_t>();
  const auto out = result.as<std::uint32_t>();
  const auto mask = static_cast<std::uint32_t>(input.size() - 1);
  const auto add_up = [&](auto term) {
    for (std::uint32_t item = 0; item <= mask; ++item) {
      std::uint32_t value = 0;
      for (std::uint32_t step = 0; step < steps; ++step) {
        value += term(item, step);
      }
      out[item] = value;
    }
  };
  if (kernel == "stencil") add_up([&](auto item, auto step) { return (step + 1) * in[(item + step) & mask]; });
  if (kernel == "gather") add_up([&](auto item, auto step) { return in[(in[item] * (2 * step + 1)) & mask]; });
  if (kernel == "product")
    add_up([&](auto item, auto step) { return in[item / steps * steps + step] * in[step * steps + item % steps]; });
  if (kernel != "hash") return result;
  std::ranges::copy(in, out.begin());
  for (std::uint32_t step = 0; step < steps; ++step) {
    for (std::uint32_t& value : out) {
      value = (value ^ (value >> 15)) * 0x2C1B3C6DU + step;
    }
  }
  return result;
}

}  // namespace gpuassay::planted
