#include "health/peaks.hpp"

#include <fmt/core.h>

#include <array>

#include "support/patterns.hpp"

namespace gpuassay::cases {
namespace {

// The multiply-adds that one multiprocessor starts in a clock, by architecture. They are from the table of the
// throughput of arithmetic instructions in CUDA's programming guide.
struct Lanes {
  unsigned float32;
  unsigned float64;
  unsigned int32;
};
const std::map<int, Lanes> lanes_by_architecture{{70, {64, 32, 64}}, {75, {64, 2, 64}},  {80, {64, 32, 64}},
                                                 {86, {128, 2, 64}}, {89, {128, 2, 64}}, {90, {128, 64, 64}}};

// The multiply-adds of halves that the matrix units of one multiprocessor start in a clock. Wider elements take longer
// in proportion, and doubles four times that. Products of one architecture differ in this, so they go by their names.
const std::map<std::string, unsigned> halves_by_product{{"V100", 512},  {"A30", 1024},  {"A100", 1024}, {"A800", 1024},
                                                        {"H100", 2048}, {"H200", 2048}, {"GH200", 2048}};

// What a lane of each generation of PCI Express carries each way, after its line code.
constexpr std::array lane_bytes_per_second{0.0, 2.5e9 / 10, 5e9 / 10, 8e9 * 16 / 130, 16e9 * 16 / 130, 32e9 * 16 / 130};

}  // namespace

Peak memory_peak(const timing::Build& build) {
  // Data moves on both edges of the clock.
  return {2e6 * build.memory_clock_mhz * build.bus_bits / 8,
          fmt::format("{} bits at {} MHz", build.bus_bits, build.memory_clock_mhz)};
}

Peak link_peak(const timing::Build& build) {
  if (build.link_generation >= lane_bytes_per_second.size()) return {};
  return {lane_bytes_per_second.at(build.link_generation) * build.link_width,
          fmt::format("PCIe {} x{}", build.link_generation, build.link_width)};
}

Peak arithmetic_peak(const timing::Build& build, const DeviceInfo& device, const Dtype& type) {
  std::size_t lanes = type.name() == "float32" ? build.cores : 0;
  if (const auto known = lanes_by_architecture.find(device.nvidia_architecture); known != lanes_by_architecture.end()) {
    const Lanes& each = known->second;
    lanes = device.compute_units * (type.is_integer() ? each.int32 : type.size() == 8 ? each.float64 : each.float32);
  }
  return {2e6 * static_cast<double>(lanes) * build.clock_mhz,
          fmt::format("{} lanes at {} MHz", lanes, build.clock_mhz)};
}

Peak matrix_peak(const timing::Build& build, const DeviceInfo& device, int bits) {
  for (const auto& [product, halves] : halves_by_product) {
    if (!support::matches("* " + product + "[ -]*", " " + device.name + " ")) continue;
    const std::size_t lanes = device.compute_units * halves * 16 / (bits == 64 ? 4 * bits : bits);
    return {2e6 * static_cast<double>(lanes) * build.clock_mhz,
            fmt::format("{} multiply-adds at {} MHz", lanes, build.clock_mhz)};
  }
  return {};
}

}  // namespace gpuassay::cases
