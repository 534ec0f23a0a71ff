// Which launches are recorded, and what is noted of them.

#include <fmt/format.h>

#include <numeric>

#include "hooks/recorder/opencl/copies.hpp"
#include "hooks/recorder/opencl/programs.hpp"

namespace gpuassay::recorder {
namespace {

using Kind = Argument::Kind;
using Views = std::vector<std::shared_ptr<const View>>;

/// A launch as the program asks for it.
struct Request {
  cl_command_queue queue;
  cl_kernel kernel;
  std::span<const size_t> offset;
  std::span<const size_t> global;
  std::span<const size_t> local;
  KernelState state = {};
  Views views = {};  ///< For each argument.
  std::uint64_t number = 0;
  Key shape = 0;
};

void describe_image(cl_mem image, Region& region) {
  const std::map<cl_channel_order, int> orders{{CL_R, 1}, {CL_RG, 2}, {CL_RGBA, 4}};
  const std::map<cl_mem_object_type, std::vector<cl_image_info>> kinds{
      {CL_MEM_OBJECT_IMAGE1D_BUFFER, {CL_IMAGE_WIDTH}},
      {CL_MEM_OBJECT_IMAGE1D_ARRAY, {CL_IMAGE_WIDTH, CL_IMAGE_ARRAY_SIZE}},
      {CL_MEM_OBJECT_IMAGE2D, {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT}},
      {CL_MEM_OBJECT_IMAGE2D_ARRAY, {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_ARRAY_SIZE}},
      {CL_MEM_OBJECT_IMAGE3D, {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH}}};
  const std::map<cl_channel_type, std::pair<const char*, bool>> types{
      {CL_SNORM_INT8, {"int8", true}},        {CL_SNORM_INT16, {"int16", true}},
      {CL_UNORM_INT8, {"uint8", true}},       {CL_UNORM_INT16, {"uint16", true}},
      {CL_SIGNED_INT8, {"int8", false}},      {CL_SIGNED_INT16, {"int16", false}},
      {CL_SIGNED_INT32, {"int32", false}},    {CL_UNSIGNED_INT8, {"uint8", false}},
      {CL_UNSIGNED_INT16, {"uint16", false}}, {CL_UNSIGNED_INT32, {"uint32", false}},
      {CL_HALF_FLOAT, {"float16", false}},    {CL_FLOAT, {"float32", false}}};
  const auto format = ask<cl_image_format>(below.clGetImageInfo, image, CL_IMAGE_FORMAT);
  const auto kind = kinds.find(ask<cl_mem_object_type>(below.clGetMemObjectInfo, image, CL_MEM_TYPE));
  if (kind == kinds.end()) throw std::runtime_error("it takes an image1d_t");
  if (!orders.contains(format.image_channel_order) || !types.contains(format.image_channel_data_type))
    throw std::runtime_error("it takes an image that is packed, or whose channels are not R, RG or RGBA");
  region.channels = orders.at(format.image_channel_order);
  std::tie(region.type, region.is_normalized) = types.at(format.image_channel_data_type);
  auto bytes = ask<std::size_t>(below.clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
  region.is_array = kind->second.back() == CL_IMAGE_ARRAY_SIZE;
  for (const cl_image_info axis : kind->second) {
    bytes *= region.extent.emplace_back(ask<std::size_t>(below.clGetImageInfo, image, axis));
  }
  region.range.end = region.range.start + bytes;
}

// Arguments that overlap share a region. Others have their own, so that a replay sees a write from one into the next.
Views find_regions(const Request& request, Capture& capture) {
  Views owners;
  std::vector<std::size_t> order(request.views.size());
  std::iota(order.begin(), order.end(), 0);
  // A kernel may go back from a pointer into shared memory.
  const auto reach = [](const View& view) { return view.object == nullptr ? Range{0, view.range.end} : view.range; };
  std::erase_if(order, [&](std::size_t place) { return !request.views[place]; });
  std::ranges::stable_sort(order, {}, [&](std::size_t place) { return reach(*request.views[place]).start; });
  const std::lock_guard lock(mutex());
  for (const std::size_t place : order) {
    const std::shared_ptr<const View>& view = request.views[place];
    const Allocation& allocation = *view->allocation;
    const bool is_read_only = (view->flags & CL_MEM_READ_ONLY) != 0;
    std::size_t own = 0;
    while (own < owners.size() &&
           (owners[own]->allocation != view->allocation || !capture.regions[own].range.meets(reach(*view)))) {
      ++own;
    }
    if (own == owners.size()) {
      owners.push_back(view);
      capture.regions.push_back({.allocation = allocation.key,
                                 .range = reach(*view),
                                 .is_read_only = is_read_only,
                                 .written = allocation.written,
                                 .uses = allocation.uses});
      if (the<Order>().has_unseen_commands) capture.regions[own].written.add(allocation.range);
    } else if (view != owners[own] && (view->is_image || owners[own]->is_image)) {
      throw std::runtime_error("it takes the same memory as an image and in another form");
    }
    Region& region = capture.regions[own];
    region.range.end = std::max(region.range.end, view->range.end);
    region.is_read_only &= is_read_only;
    if (owners[own]->range.end < region.range.end) owners[own] = view->parent ? view->parent : view;
    Argument& argument = capture.arguments[place];
    argument.memory = own;
    argument.offset = view->range.start - region.range.start;
    argument.bytes = view->range.bytes();
    if (view->object == nullptr) capture.shared = shared_addresses();
  }
  return owners;
}

Views describe(const Request& request, Capture& capture) {
  capture = {.kernel = request.state.key,
             .number = request.number,
             .shape = request.shape,
             .device = name_of(ask<cl_device_id>(below.clGetCommandQueueInfo, request.queue, CL_QUEUE_DEVICE)),
             .global = {request.global.begin(), request.global.end()},
             .local = {request.local.begin(), request.local.end()},
             .offset = {request.offset.begin(), request.offset.end()}};
  for (std::size_t place = 0; place < request.views.size(); ++place) {
    const Argument& argument = capture.arguments.emplace_back(request.state.slots[place].argument);
    if (argument.kind == Kind::unset) throw std::runtime_error("an argument was not set, or was set by an extension");
    if ((argument.kind == Kind::buffer || argument.kind == Kind::image) && !request.views[place])
      throw std::runtime_error("it takes memory that was released, or that OpenCL did not allocate");
  }
  Views owners = find_regions(request, capture);
  for (std::size_t place = 0; place < owners.size(); ++place) {
    if (owners[place]->is_image) describe_image(owners[place]->object, capture.regions[place]);
  }
  return owners;
}

Work read_arguments(Request& request) {
  Work work;
  std::unique_lock lock(mutex());
  request.state = state_of(request.kernel);
  request.shape = request.state.key;
  for (const auto& sizes : {request.global, request.local}) {
    request.shape = key_of({reinterpret_cast<const char*>(sizes.data()), sizes.size_bytes()}, request.shape);
  }
  request.number = ++board().counter(request.state.key | 1);
  std::optional<std::size_t> released;
  for (const KernelState::Slot& slot : request.state.slots) {
    const std::size_t place = request.views.size();
    const auto& view = request.views.emplace_back(slot.address ? find_shared(slot.address) : slot.view.lock());
    const bool is_object = slot.argument.kind == Kind::buffer || slot.argument.kind == Kind::image;
    if (!view && is_object && slot.address == nullptr) released = place;
    request.shape = key_from(request.shape, view ? view->range.bytes() : slot.argument.bytes);
    if (!view || request.state.key == 0) continue;
    const auto access = (view->flags & CL_MEM_READ_ONLY) != 0 ? Use::Access::reads : Use::Access::either;
    work.touches.push_back({view->allocation, {place, access, view->range, "", request.state.key, request.number}});
  }
  std::ranges::for_each(work.touches, [&](Touch& touch) { touch.use.shape = request.shape; });
  lock.unlock();
  if (released)
    foresee(
        {.kernel = request.state.key,
         .mistake = fmt::format("argument {} was released after it was set", *released + 1),
         .remedy = "keep the memory object until the launch is queued; a kernel does not keep its arguments alive"});
  return work;
}

void count_uses(const Request& request, bool is_recorded) {
  std::set<Allocation*> used;
  const std::lock_guard lock(mutex());
  for (const auto& view : request.views) {
    if (!view || (view->flags & CL_MEM_READ_ONLY) != 0 || !used.insert(view->allocation.get()).second) continue;
    count_use(*view->allocation, request.state.key, is_recorded);
  }
}

void explain_refusal(const Request& request, cl_int status) {
  auto* const device = ask<cl_device_id>(below.clGetCommandQueueInfo, request.queue, CL_QUEUE_DEVICE);
  const auto of_kernel = [&](cl_kernel_work_group_info question) {
    std::array<std::size_t, 3> answer{};
    below.clGetKernelWorkGroupInfo(request.kernel, device, question, sizeof(answer), answer.data(), nullptr);
    return answer;
  };
  Failure failure{.kind = Failure::Kind::launch, .device = name_of(device), .kernel = request.state.key};
  const auto unset = std::ranges::find(request.state.slots, Kind::unset, [](auto& slot) { return slot.argument.kind; });
  const std::size_t items = std::reduce(request.local.begin(), request.local.end(), size_t{1}, std::multiplies());
  const std::string groups = fmt::format("its work-groups are of {}", fmt::join(request.local, " x "));
  const auto required = of_kernel(CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  const auto local_room = ask<cl_ulong>(below.clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE);
  const auto divides = [](size_t group, size_t all) { return group > 0 && all % group == 0; };
  if (unset != request.state.slots.end()) {
    failure.mistake = fmt::format("argument {} of its {} was never set", unset - request.state.slots.begin() + 1,
                                  request.state.slots.size());
    failure.remedy = "set every argument, and check what clSetKernelArg gives";
  } else if (const std::size_t most = of_kernel(CL_KERNEL_WORK_GROUP_SIZE)[0]; items > most) {
    failure.mistake = fmt::format("{}, and this device allows it {} work-items", groups, most);
    failure.remedy = "keep the work-group within CL_KERNEL_WORK_GROUP_SIZE";
  } else if (required[0] != 0 && !std::ranges::equal(request.local, std::span(required).first(request.local.size()))) {
    failure.mistake = fmt::format("{}, and it requires {}", groups, fmt::join(required, " x "));
    failure.remedy = "launch it with the size of its reqd_work_group_size";
  } else if (status == CL_INVALID_WORK_GROUP_SIZE && !request.local.empty() &&
             !std::ranges::equal(request.local, request.global, divides)) {
    failure.mistake = fmt::format("{}, which does not divide the grid of {}", groups, fmt::join(request.global, " x "));
    failure.remedy = "round the grid up to a multiple of the work-group, and check the bounds in the kernel";
  } else if (const std::size_t bytes = of_kernel(CL_KERNEL_LOCAL_MEM_SIZE)[0]; bytes > local_room) {
    failure.mistake = fmt::format("it takes {} of local memory, and the device has {}", format_bytes(bytes),
                                  format_bytes(local_room));
    failure.remedy = "use smaller tiles, within CL_DEVICE_LOCAL_MEM_SIZE";
  } else if (std::ranges::count(request.global, 0) > 0) {
    failure.mistake = "its grid is empty";
    failure.remedy = "do not launch a kernel on no work-items";
  }
  explain(std::move(failure));
}

// `call` queues the launch, and takes its wait list and the place for its event.
template <class Call>
cl_int launch_kernel(Request request, const Waits& waits, cl_event* event, Call call) {
  const Work work = read_arguments(request);
  activity().kernel = request.state.key;
  activity().number = request.number;
  activity().is_working = true;
  Capture capture;
  std::optional<Copies> copies;
  std::string omission = request.state.key == 0 ? "it is built in, or its program was linked from binaries" : "";
  try {
    const bool has_work = !request.global.empty() && std::ranges::count(request.global, 0) == 0;
    if (omission.empty() && has_work && is_wanted(request.state.key, request.shape)) {
      // If the program cancels the event, PoCL can abort on the copies that wait for it.
      if (const std::lock_guard lock(mutex()); the<Order>().is_gated(request.queue, waits.given()))
        throw std::runtime_error("it waits for a user event");
      Views owners = describe(request, capture);
      copies.emplace(request.queue, capture, std::move(owners), waits);
      board().add(capture);
    }
  } catch (const std::exception& error) {
    omission = error.what();
  }
  cl_event own = nullptr;
  cl_event* const place = event == nullptr && copies ? &own : event;
  const cl_int status = copies ? call(1, copies->ready(), place) : call(waits.count(), waits.list(), place);
  const bool is_known = request.queue != nullptr && request.kernel != nullptr;
  if (status != CL_SUCCESS && status != CL_MEM_OBJECT_ALLOCATION_FAILURE && is_known) explain_refusal(request, status);
  note_command(request.queue, work, waits, status, status == CL_SUCCESS && event != nullptr ? *event : nullptr);
  if (status != CL_SUCCESS) {
    if (copies) copies->abandon();
    return status;
  }
  ++board().launches();
  ++board().counter(launches_key(request.state.key));
  count_uses(request, copies.has_value());
  if (copies) copies->finish(*place, event != nullptr);
  if (own != nullptr) below.clReleaseEvent(own);
  if (!omission.empty()) omit(request.state.key, omission);
  return status;
}

}  // namespace

void follow_launches(Table& table) {
  table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                                    const size_t* global, const size_t* local, cl_uint count, const cl_event* list,
                                    cl_event* event) {
    const auto sizes = [&](const size_t* start) { return std::span(start, start != nullptr && axes <= 3 ? axes : 0); };
    return launch_kernel(
        {queue, kernel, sizes(offset), sizes(global), sizes(local)}, {count, list}, event,
        [&](auto... rest) { return next.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, rest...); });
  };
  table.clEnqueueTask = [](cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* list,
                           cl_event* event) {
    static constexpr std::array<size_t, 1> one{1};
    return launch_kernel({queue, kernel, {}, one, one}, {count, list}, event,
                         [&](auto... rest) { return next.clEnqueueTask(queue, kernel, rest...); });
  };
}

}  // namespace gpuassay::recorder
