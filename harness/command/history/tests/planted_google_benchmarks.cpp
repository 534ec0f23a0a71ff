// The planted work as a plain Google Benchmark program, on the device that GPUASSAY_TEST_DEVICE names.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <random>

#include "gpuassay/suite.hpp"
#include "planted_work.hpp"

namespace gpuassay {
namespace {

void add(const Context& context, const Program& program, const std::string& kernel, int power) {
  HostArray host(Dtype::of<std::uint32_t>(), {1 << power});
  std::ranges::generate(host.as<std::uint32_t>(), std::mt19937());
  const Array in = context.array(host);
  const Array out = context.empty(host.dtype(), host.shape());
  const std::string name = kernel + "/" + std::to_string(power);
  const auto launch = planted::prepare(context.queue().device_info(), program.kernel(kernel), name, out, in);
  const auto time = [context, in, out, launch](benchmark::State& state) {
    while (state.KeepRunning()) {
      launch();
      context.queue().finish();
    }
  };
  benchmark::RegisterBenchmark(("planted/work/" + name).c_str(), time)->UseRealTime();
}

void run(const std::string& id) {
  const std::vector<Device> all = devices();
  const auto device = std::ranges::find(all, id, [](const Device& one) { return one.info().id; });
  if (device == all.end())
    throw std::runtime_error("GPUASSAY_TEST_DEVICE must be the id of a device, not \"" + id + "\"");
  const Context context(*device);
  const Program program = context.program(suite::embedded("planted_work.cl"));
  for (const char* kernel : planted::kernels) {
    for (const int power : planted::powers) {
      add(context, program, kernel, power);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
}

}  // namespace
}  // namespace gpuassay

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    const char* id = std::getenv("GPUASSAY_TEST_DEVICE");
    gpuassay::run(id != nullptr ? id : "");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
