// The ranges and work-groups that only OpenCL's launches can have.

#include "driver/opencl/api_case.hpp"

namespace gpuassay::cases {
namespace {

using Sizes = std::vector<std::size_t>;

struct Range {
  Sizes global;
  Sizes local = {};
  Sizes offset = {};
};

const std::map<std::string, Range> ranges{{"no_local_1d", {{251}}},
                                          {"no_local_2d", {{37, 11}}},
                                          {"no_local_3d", {{4, 6, 3}}},
                                          {"one_wide", {{1, 6, 3}}},
                                          {"one_high", {{4, 1, 3}}},
                                          {"one_deep", {{4, 6, 1}}},
                                          {"groups_of_one", {{4, 6, 3}, {1, 1, 1}}},
                                          {"groups_one_wide", {{4, 6, 4}, {1, 2, 2}}},
                                          {"groups_one_high", {{4, 6, 4}, {2, 1, 2}}},
                                          {"groups_one_deep", {{4, 6, 3}, {2, 2, 1}}},
                                          {"offset_1d", {{12}, {4}, {301}}},
                                          {"offset_2d", {{4, 6}, {}, {0, 9}}},
                                          {"offset_3d", {{4, 6, 4}, {2, 1, 2}, {5, 70, 900}}}};

const std::size_t* or_null(const Sizes& sizes) {
  return sizes.empty() ? nullptr : sizes.data();
}

// What the kernel `mark` leaves in zeros, with some places to spare.
HostArray marks_of(const Range& range) {
  std::size_t total = 1;
  for (const std::size_t extent : range.global) {
    total *= extent;
  }
  return tabulate(int32, static_cast<std::int64_t>(total) + 64, [&](std::size_t place) {
    std::size_t mark = place < total ? 1 : 0;
    for (std::size_t axis = 0, rest = place, weight = mark; axis < range.global.size(); ++axis, weight *= 1000) {
      mark += weight * (rest % range.global[axis] + (range.offset.empty() ? 0 : range.offset[axis]));
      rest /= range.global[axis];
    }
    return mark;
  });
}

}  // namespace

OPENCL_CASE(launch_range,
            on_opencl(raw::launches,
                      "A launch runs each work-item of its range once, from its offset on, in work-groups "
                      "that the driver chooses if the host does not (clEnqueueNDRangeKernel).")
                .quick({rows_of("range", ranges)})
                .explains({"kernel/*", "language/work_item/*", "language/image/*/3d/*"})) {
  const Range& range = ranges.at(text("range"));
  const HostArray expected = marks_of(range);
  const auto marks = buffer(HostArray(int32, expected.shape()));
  const auto mark = kernel("mark");
  raw::set_arguments(mark, {Argument::handle(marks)});
  RAW(clEnqueueNDRangeKernel)
  (queue(), mark, range.global.size(), or_null(range.offset), range.global, or_null(range.local));
  expect_contents(marks, expected);
}

OPENCL_CASE(launch_uneven_groups,
            on_opencl(raw::extras,
                      "Where work-groups need not be uniform, the last has what is left of the range "
                      "(clEnqueueNDRangeKernel).")) {
  require_version("2.0");
  require(!has_version("3.0") || ask<cl_bool>(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != 0, "uneven work-groups");
  const auto sized = opencl().kernel(
      driver().compile(std::string(embedded("api.cl")), driver().compiler().newest_language), "group_size");
  const auto sizes = buffer(HostArray(int32, {8}));
  raw::set_arguments(sized, {Argument::handle(sizes)});
  RAW(clEnqueueNDRangeKernel)(queue(), sized, 1, nullptr, Sizes{7}, Sizes{4});
  expect_contents(sizes, HostArray::of(int32, {4, 4, 4, 4, 3, 3, 3, 0}));
}

OPENCL_CASE(launch_nothing,
            on_opencl(raw::extras,
                      "Since OpenCL 2.1, a launch of no work-items succeeds as a marker (clEnqueueNDRangeKernel).")) {
  require_version("2.1");
  const auto untouched = buffer(items);
  const auto step = kernel("step_up");
  raw::set_arguments(step, {Argument::handle(untouched), Argument::value(1)});
  RAW(clWaitForEvents)(1, RAW(clEnqueueNDRangeKernel).event(queue(), step, 1, nullptr, Sizes{0}).list());
  expect_contents(untouched, items);
}

OPENCL_CASE(launch_task, on_opencl(raw::extras, "A task is a launch of one work-item (clEnqueueTask).")) {
  const auto marks = buffer(HostArray(int32, {2}));
  const auto mark = kernel("mark");
  raw::set_arguments(mark, {Argument::handle(marks)});
  RAW(clEnqueueTask)(queue(), mark);
  expect_contents(marks, HostArray::of(int32, {1, 0}));
}

OPENCL_CASE(launch_keeps_arguments,
            on_opencl(raw::launches,
                      "A launch has the arguments that were set when it was enqueued (clSetKernelArg).")) {
  const auto target = buffer(items);
  const auto step = kernel("step_up");
  const auto gate = RAW(clCreateUserEvent).make(context());
  for (const int amount : {1, 2, 3}) {
    raw::set_arguments(step, {Argument::handle(target), Argument::value(amount)});
    RAW(clEnqueueNDRangeKernel)(queue(), step, 1, nullptr, &count, nullptr, 1, gate.list());
  }
  RAW(clSetUserEventStatus)(gate, CL_COMPLETE);
  expect_contents(target, stepped({1, 2, 3}));
}

OPENCL_CASE(launch_native, on_opencl(raw::extras,
                                     "A native kernel gets a copy of its arguments, with pointers in the place of "
                                     "buffers (clEnqueueNativeKernel).")) {
  require((ask<cl_device_exec_capabilities>(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL) != 0,
          "native kernels");
  struct Job {
    void* items;
    int amount;
  };
  const auto target = buffer(items);
  Job job{target.get(), 5};
  const void* place = static_cast<const void*>(&job.items);
  const auto step = [](void* copy) {
    const Job& own = *static_cast<Job*>(copy);
    for (int& item : std::span(static_cast<int*>(own.items), count)) {
      item = 3 * item + own.amount;
    }
  };
  RAW(clEnqueueNativeKernel)(queue(), step, &job, sizeof(job), 1, target.list(), &place);
  job.amount = 0;
  expect_contents(target, stepped({5}));
}

}  // namespace gpuassay::cases
