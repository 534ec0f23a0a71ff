// The same work by Boost.Compute, on the same queue.

#include <bit>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/iterator/buffer_iterator.hpp>

#include "scan.hpp"

namespace gpuassay::bench {
namespace {

namespace compute = boost::compute;

compute::buffer buffer_of(const Array& array) {
  return compute::buffer(std::bit_cast<cl_mem>(array.buffer().native_handle()));
}

std::size_t first_index(const Array& array) {
  return (array.buffer().offset() + array.offset()) / array.dtype().size();
}

template <class T>
void sum_into(const Array& input, const Array& out) {
  compute::command_queue queue(std::bit_cast<cl_command_queue>(out.queue().native_handle()));
  const compute::buffer from = buffer_of(input);
  const compute::buffer to = buffer_of(out);
  const auto first = compute::make_buffer_iterator<T>(from, first_index(input));
  compute::inclusive_scan(first, first + input.size(), compute::make_buffer_iterator<T>(to, first_index(out)), queue);
}

Grid peer_grid() {
  return Grid()
      .quick({types({"int32"}), sizes({1 << 16, 1 << 20, 1 << 24})})
      .full({types({"float32"}), sizes({1 << 24})})
      .needs(arrays(2))
      .only_on("opencl")
      .by_peer("boost_compute");
}

}  // namespace

GPUASSAY_BENCHMARK(scan, inclusive_sum, peer_grid()) {
  require(info().long_loops && info().kind == DeviceKind::cpu, "a CPU that runs long loops, for this comparison");
  measure_sum(*this, text("type") == "int32" ? sum_into<int> : sum_into<float>);
}

}  // namespace gpuassay::bench
