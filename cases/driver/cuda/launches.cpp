// The launches that only CUDA has, and what it says of their occupancy.

#include "driver/cuda/cuda_case.hpp"

namespace gpuassay::cases {

CUDA_CASE(cooperative_launch,
          on_cuda(raw::extras,
                  "As many blocks as the occupancy allows run at once in a cooperative launch, and one more is refused "
                  "(cuLaunchCooperativeKernel, cuOccupancyMaxActiveBlocksPerMultiprocessor).")
              .quick({{"threads", {32, 1024}}})) {
  require(ask(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0, "cooperative launches");
  CUfunction meet = function("meet");
  const auto threads = static_cast<int>(number("threads"));
  const int blocks = RAW(cuOccupancyMaxActiveBlocksPerMultiprocessor).get(meet, threads) *
                     ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  const auto marks = poisoned(4 * blocks + 4);
  const auto sums = poisoned(4 * blocks + 4);
  const auto arrived = buffer(HostArray(uint32, {1}));
  auto arguments = addresses(*marks.list(), *sums.list(), *arrived.list());
  RAW(cuLaunchCooperativeKernel)(meet, blocks, 1, 1, threads, 1, 1, 0, stream(), arguments);
  expect_contents(sums, tabulate(int32, blocks, [&](auto) { return blocks * (blocks - 1) / 2; }));
  // Its blocks find that all have arrived, so it could not hang.
  RAW(cuLaunchCooperativeKernel)
      .refuses(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, meet, blocks + 1, 1, 1, threads, 1, 1, 0, stream(), arguments);
}

CUDA_CASE(occupancy, on_cuda(raw::extras,
                             "The block size that is suggested is within its limit, and fills the device with the grid "
                             "that comes with it (cuOccupancyMaxPotentialBlockSize).")
                         .quick({{"limit", {96, 1024}}})) {
  CUfunction kernel = function("step_up");
  int threads = 0;
  const int blocks = RAW(cuOccupancyMaxPotentialBlockSize).get(&threads, kernel, nullptr, 0, number("limit"));
  ANSWER_AT_MOST(threads, number("limit"));
  const int each = RAW(cuOccupancyMaxActiveBlocksPerMultiprocessor).get(kernel, threads);
  ANSWER_IS(blocks, each * ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  ANSWER_AT_LEAST(each, 1);
  ANSWER_AT_MOST(each * threads, ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR));
}

CUDA_CASE(cluster_launch,
          on_cuda(raw::extras, "A launch's blocks form clusters of the size that it asks for (cuLaunchKernelEx).")
              .quick({{"blocks", {2, 8}}})) {
  require(info().nvidia_architecture >= 90 && ask(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0, "clusters");
  const auto size = static_cast<unsigned>(number("blocks"));
  CUlaunchAttribute cluster{};
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster.value.clusterDim = {size, 1, 1};
  const CUlaunchConfig config{3 * size, 1, 1, 1, 1, 1, 0, stream(), &cluster, 1};
  const auto out = poisoned(12 * size);
  RAW(cuLaunchKernelEx)(&config, function("rank_in_cluster"), addresses(*out.list()));
  expect_contents(out, tabulate(int32, 3 * size, [&](auto block) { return 10 * size + block % size; }));
}

CUDA_CASE(all_shared_memory, on_cuda(raw::extras,
                                     "A kernel can have all the shared memory that the device offers, once it has "
                                     "asked for it (cuFuncSetAttribute).")) {
  const int most = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  CUfunction kernel = function("through_shared");
  RAW(cuFuncSetAttribute)(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most);
  const auto target = buffer(items);
  RAW(cuLaunchKernel)(kernel, 1, 1, 1, count, 1, 1, most, stream(), addresses(*target.list(), most / 4));
  expect_contents(target, stepped({1}));
}

CUDA_CASE(packed_arguments,
          on_cuda(raw::extras,
                  "A kernel's arguments may come in one buffer, each at its alignment (cuLaunchKernel).")) {
  const auto target = buffer(items);
  struct {
    CUdeviceptr items;
    int amount;
  } packed{target, 5};
  std::size_t size = sizeof(CUdeviceptr) + sizeof(int);
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                             CU_LAUNCH_PARAM_END};
  RAW(cuLaunchKernel)(function("step_up"), 1, 1, 1, count, 1, 1, 0, stream(), nullptr, extra);
  expect_contents(target, stepped({5}));
}

}  // namespace gpuassay::cases
