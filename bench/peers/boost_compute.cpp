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

}  // namespace

GPUASSAY_BENCHMARK(scan, inclusive_sum, scan_grid().only_on("opencl").by_peer("boost_compute")) {
  require(info().long_loops && info().kind == DeviceKind::cpu, "a CPU that runs long loops, for this comparison");
  compute::command_queue queue(std::bit_cast<cl_command_queue>(context().queue().native_handle()));
  measure_sum(*this, false, [&](const Array& input, const Array& out) {
    const compute::buffer from = buffer_of(input);
    const compute::buffer to = buffer_of(out);
    const auto first = compute::make_buffer_iterator<int>(from, first_index(input));
    compute::inclusive_scan(first, first + input.size(), compute::make_buffer_iterator<int>(to, first_index(out)),
                            queue);
  });
}

}  // namespace gpuassay::bench
