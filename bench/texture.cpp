#include <algorithm>

#include "gpuassay/benchmark.hpp"
#include "gpuassay/suite.hpp"

namespace gpuassay::bench {

// Halfway between two texels, a filter's weights are exact at any precision.
GPUASSAY_BENCHMARK(
    texture, sample,
    Grid().full({{"filter", {"nearest", "linear"}}, types({"float32"}), sizes({1 << 24})}).needs(arrays(3))) {
  const bool linear = text("filter") == "linear";
  const std::int64_t width = std::min<std::int64_t>(size(), 4096);
  HostArray host = inputs().integers(dtype(), {size() / width, width}, 0, 255);
  const Texture texture(context().queue(), host, {.filter = linear ? Filter::linear : Filter::nearest});
  const Output out = output(dtype(), host.shape());
  const auto texels = host.as<float>();
  for (std::int64_t index = 0; linear && index < host.size(); ++index) {
    if ((index + 1) % width != 0) texels[index] = (texels[index] + texels[index + 1]) / 2;
  }
  const PreparedLaunch launch = kernel(suite::embedded("sample.cl"), "sample")
                                    .prepare({{width, size() / width}}, {out, Scalar(linear ? 0.5 : 0.0), texture});
  measure(work_into(out, host, 2 * host.bytes().size(), launch));
}

}  // namespace gpuassay::bench
