// Teardown in every order, and exit with objects alive. Each runs in a process of its own, which must exit cleanly.

#include <algorithm>
#include <any>
#include <numeric>
#include <thread>

#include "gpuassay/scratch.hpp"
#include "vocabulary.hpp"

namespace gpuassay::cases {
namespace {

// One of everything, from a context that nothing else holds, with work still queued. The array adds up to 3.
std::vector<std::any> make_objects(const Device& device) {
  const Context context(device, {.cache = {.enabled = false}});
  const Queue queue = context.new_queue();
  const Array whole = context.array(HostArray(int32, {2048})).on(queue);
  const Array slice = whole.slice({1024});
  const Program program = context.program(embedded("basic.cl"));
  const Kernel add_to = program.kernel("add_to").on(queue);
  const PinnedMemory pinned = context.pinned(4096);
  std::vector<std::any> objects{slice, context, queue, whole, program, add_to, pinned};
  if (device.info().max_texture_linear > 0) objects.emplace_back(Texture(whole.reshape({512, 4}), {.channels = 4}));
  add_to(1024, slice, 3);
  slice.buffer().slice(0, 4096).read_async(pinned);
  objects.emplace_back(queue.record());
  return objects;
}

void expect_slice_intact(const std::any& slice) {
  expect_equal(std::any_cast<const Array&>(slice), tabulate(int32, 1024, [](auto) { return 3; }));
}

// Made before any driver starts, so destroyed after the driver's own static objects.
std::vector<std::any> survivors;

}  // namespace

GPUASSAY_CASE(lifetime, release_order,
              Grid().quick({{"order", {"forwards", "backwards", "shuffled"}}}).in_own_process()) {
  for (int round = 0; round < (text("order") == "shuffled" ? 6 : 1); ++round) {
    std::vector<std::any> objects = make_objects(device());
    std::vector<std::size_t> order(objects.size());
    std::iota(order.begin(), order.end(), 0);
    if (text("order") == "backwards") std::reverse(order.begin(), order.end());
    for (std::size_t place = order.size() - 1; place > 0 && text("order") == "shuffled"; --place) {
      std::swap(order[place], order[inputs().between(0, static_cast<std::int64_t>(place))]);
    }
    for (const std::size_t index : order) {
      // The slice is read as it goes, after whatever went before it.
      if (index == 0) expect_slice_intact(objects[0]);
      objects[index].reset();
    }
  }
}

GPUASSAY_CASE(lifetime, exit_with_static_objects, Grid().in_own_process()) {
  survivors = make_objects(device());
  expect_slice_intact(survivors[0]);
}

GPUASSAY_CASE(lifetime, exit_with_queued_work, Grid().in_own_process()) {
  const Context own(device(), {.cache = {.enabled = false}});
  const Array items = own.array(HostArray(int32, {1024}));
  // No driver has this kernel in its cache, so some will still be compiling it when the process exits.
  const std::string amount = "-DAMOUNT=" + std::to_string(inputs().between(1, 1 << 30));
  own.program(embedded("addition.cl"), {.flags = {amount}}).kernel("add")(1024, items);
  survivors = {items, own.queue().record()};
  EXPECT_EQ(own.memory().live_bytes, 4096);
}

GPUASSAY_CASE(lifetime, released_by_another_thread, Grid().in_own_process()) {
  std::vector<std::any> objects = make_objects(device());
  const std::any slice = objects[0];
  std::thread([&] { objects.clear(); }).join();
  expect_slice_intact(slice);
}

GPUASSAY_CASE(lifetime, use_after_fork, Grid().in_own_process()) {
  const HostArray host = inputs().values(int32, {100});
  std::optional<Array> array = upload(host);
  const auto in_child = [&] {
    expect_error<Error>([&] { download(*array); }, {"fork"});
    expect_error<Error>([&] { context().buffer(1); }, {"fork"});
    expect_error<Error>([&] { Context{device()}; }, {"fork"});
    expect_mentions(array->describe(), {"int32"});
    array.reset();
    return 0;
  };
  EXPECT_EQ(run_forked(in_child, 10), 0);
  expect_equal(*array, host);
}

}  // namespace gpuassay::cases
