// What each command but a launch reads and writes.

#include <fmt/core.h>

#include "hooks/recorder/opencl/commands.hpp"

namespace gpuassay::recorder {
namespace {

using Access = Use::Access;
using enum Order::Role;

/// A range of a memory object or of shared memory. Without one, some of it: a rectangle, or a part of an image.
struct Side {
  const void* subject;
  Access access;
  std::optional<Range> range = {};
  bool is_shared = false;
};

Side bytes(cl_mem object, Access access, size_t offset, size_t count) {
  return {object, access, Range{offset, offset + count}};
}

Side shared(const void* address, Access access, size_t count) {
  return {address, access, Range{0, count}, true};
}

Side texels(cl_mem image, Access access, const size_t* region) {
  if (image == nullptr || region == nullptr || was_released(image)) return {image, access};
  std::size_t count = 1;
  for (const cl_image_info axis : {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE}) {
    count *= std::max<std::size_t>(ask<std::size_t>(below.clGetImageInfo, image, axis), 1);
  }
  const bool is_whole = region[0] * region[1] * region[2] == count;
  return {image, access, is_whole ? std::optional(Range{0, INT64_MAX}) : std::nullopt};
}

std::shared_ptr<const View> view_of(const Side& side) {
  return side.is_shared ? find_shared(side.subject) : find_view(static_cast<cl_mem>(const_cast<void*>(side.subject)));
}

Work describe(const char* call, cl_bool blocks, std::initializer_list<Side> sides) {
  Work described{.blocks = blocks != CL_FALSE};
  std::unique_lock lock(mutex());
  std::string overrun;
  for (const Side& side : sides) {
    const std::shared_ptr<const View> view = view_of(side);
    if (!view) continue;
    const Range wanted = side.range.value_or(Range{0, view->range.bytes()});
    if (!view->is_image && (wanted.end > view->range.bytes() || wanted.end < wanted.start))
      overrun = fmt::format("it {} {} bytes from byte {} on, of a buffer that has {}",
                            side.access == Access::reads ? "reads" : "writes", wanted.end - wanted.start, wanted.start,
                            view->range.bytes());
    const Range range = Range{view->range.start + wanted.start, view->range.start + wanted.end}.within(view->range);
    described.touches.push_back(
        {view->allocation, {.access = side.access, .range = range, .call = call}, side.range.has_value()});
  }
  lock.unlock();
  if (!overrun.empty())
    foresee({.mistake = overrun, .remedy = "make the buffer larger, or move fewer bytes; sizes count bytes"});
  return described;
}

Access access_of(cl_map_flags flags) {
  return (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) != 0 ? Access::writes : Access::reads;
}

void note_map(const Work& map, const void* address) {
  const std::lock_guard lock(mutex());
  for (const Touch& touch : map.touches) {
    if (touch.is_exact && touch.use.access == Access::writes) touch.allocation->written_maps[address] = touch.use.range;
  }
}

// What the host wrote to a map reaches the device only now.
Work describe_unmap(const char* call, const Side& side, const void* address) {
  const std::lock_guard lock(mutex());
  const std::shared_ptr<const View> view = view_of(side);
  if (!view) return {};
  const auto map = view->allocation->written_maps.extract(address);
  if (map.empty()) return {};
  return {{{view->allocation, {.access = Access::writes, .range = map.mapped(), .call = call}}}};
}

// The arguments between the queue and the rest, and then whether it blocks and what it touches.
#define FOLLOW(name, parameters, ...)                                                  \
  table.name = [](cl_command_queue queue, auto... given) {                             \
    const auto describe_work = [] parameters { return describe(#name, __VA_ARGS__); }; \
    return enqueue<&Table::name>(describe_work(given...), queue, given...);            \
  }

void follow_buffers(Table& table) {
  using enum Access;
  FOLLOW(clEnqueueReadBuffer, (cl_mem from, cl_bool blocks, size_t offset, size_t count, ...), blocks,
         {bytes(from, reads, offset, count)});
  FOLLOW(clEnqueueWriteBuffer, (cl_mem to, cl_bool blocks, size_t offset, size_t count, ...), blocks,
         {bytes(to, writes, offset, count)});
  FOLLOW(clEnqueueCopyBuffer, (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t count, ...),
         CL_FALSE, {bytes(from, reads, from_offset, count), bytes(to, writes, to_offset, count)});
  FOLLOW(clEnqueueFillBuffer, (cl_mem to, const void*, size_t, size_t offset, size_t count, ...), CL_FALSE,
         {bytes(to, writes, offset, count)});
  FOLLOW(clEnqueueReadBufferRect, (cl_mem from, cl_bool blocks, ...), blocks, {{from, reads}});
  FOLLOW(clEnqueueWriteBufferRect, (cl_mem to, cl_bool blocks, ...), blocks, {{to, writes}});
  FOLLOW(clEnqueueCopyBufferRect, (cl_mem from, cl_mem to, ...), CL_FALSE, {{from, reads}, {to, writes}});
  FOLLOW(clEnqueueSVMMemcpy, (cl_bool blocks, void* to, const void* from, size_t count, ...), blocks,
         {shared(from, reads, count), shared(to, writes, count)});
  FOLLOW(clEnqueueSVMMemFill, (void* to, const void*, size_t, size_t count, ...), CL_FALSE,
         {shared(to, writes, count)});
}

void follow_images(Table& table) {
  using enum Access;
  using Place = const size_t*;
  FOLLOW(clEnqueueReadImage, (cl_mem from, cl_bool blocks, Place, Place region, ...), blocks,
         {texels(from, reads, region)});
  FOLLOW(clEnqueueWriteImage, (cl_mem to, cl_bool blocks, Place, Place region, ...), blocks,
         {texels(to, writes, region)});
  FOLLOW(clEnqueueFillImage, (cl_mem to, const void*, Place, Place region, ...), CL_FALSE,
         {texels(to, writes, region)});
  FOLLOW(clEnqueueCopyImage, (cl_mem from, cl_mem to, Place, Place, Place region, ...), CL_FALSE,
         {texels(from, reads, region), texels(to, writes, region)});
  FOLLOW(clEnqueueCopyImageToBuffer, (cl_mem from, cl_mem to, Place, Place region, ...), CL_FALSE,
         {texels(from, reads, region), {to, writes}});
  FOLLOW(clEnqueueCopyBufferToImage, (cl_mem from, cl_mem to, size_t, Place, Place region, ...), CL_FALSE,
         {{from, reads}, texels(to, writes, region)});
}

#undef FOLLOW

void follow_maps(Table& table) {
  table.clEnqueueMapBuffer = [](cl_command_queue queue, cl_mem object, cl_bool blocks, cl_map_flags flags,
                                size_t offset, size_t count, auto... rest) {
    const Work map = describe("clEnqueueMapBuffer", blocks, {bytes(object, access_of(flags), offset, count)});
    void* const mapped = enqueue<&Table::clEnqueueMapBuffer>(map, queue, object, blocks, flags, offset, count, rest...);
    note_map(map, mapped);
    return mapped;
  };
  table.clEnqueueMapImage = [](cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags, auto origin,
                               auto region, auto... rest) {
    const Work map = describe("clEnqueueMapImage", blocks, {texels(image, access_of(flags), region)});
    void* const mapped = enqueue<&Table::clEnqueueMapImage>(map, queue, image, blocks, flags, origin, region, rest...);
    note_map(map, mapped);
    return mapped;
  };
  table.clEnqueueSVMMap = [](cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void* address, size_t count,
                             auto... rest) {
    const Work map = describe("clEnqueueSVMMap", blocks, {shared(address, access_of(flags), count)});
    note_map(map, address);
    return enqueue<&Table::clEnqueueSVMMap>(map, queue, blocks, flags, address, count, rest...);
  };
  table.clEnqueueUnmapMemObject = [](cl_command_queue queue, cl_mem object, void* address, auto... rest) {
    return enqueue<&Table::clEnqueueUnmapMemObject>(
        describe_unmap("clEnqueueUnmapMemObject", {object, Access::writes}, address), queue, object, address, rest...);
  };
  table.clEnqueueSVMUnmap = [](cl_command_queue queue, void* address, auto... rest) {
    return enqueue<&Table::clEnqueueSVMUnmap>(
        describe_unmap("clEnqueueSVMUnmap", shared(address, Access::writes, 0), address), queue, address, rest...);
  };
}

template <Order::Role role, auto Function, auto... Others>
void follow_plain(Table& table) {
  table.*Function = [](auto... given) { return enqueue<Function>({.role = role}, given...); };
  if constexpr (sizeof...(Others) > 0) follow_plain<role, Others...>(table);
}

// These have no wait list, or no event.
void follow_old_markers(Table& table) {
  table.clEnqueueMarker = [](cl_command_queue queue, cl_event* event) {
    const cl_int status = next.clEnqueueMarker(queue, event);
    note_command(queue, {.role = marker}, {0, nullptr}, status, status == CL_SUCCESS ? *event : nullptr);
    return status;
  };
  table.clEnqueueBarrier = [](cl_command_queue queue) {
    const cl_int status = next.clEnqueueBarrier(queue);
    note_command(queue, {.role = barrier}, {0, nullptr}, status, nullptr);
    return status;
  };
  table.clEnqueueWaitForEvents = [](cl_command_queue queue, cl_uint count, const cl_event* events) {
    const Waits waits(count, events);
    const cl_int status = next.clEnqueueWaitForEvents(queue, waits.count(), waits.list());
    note_command(queue, {.role = barrier}, waits, status, nullptr);
    return status;
  };
}

}  // namespace

void follow_transfers(Table& table) {
  follow_buffers(table);
  follow_images(table);
  follow_maps(table);
  follow_old_markers(table);
  follow_plain<marker, &Table::clEnqueueMarkerWithWaitList>(table);
  follow_plain<barrier, &Table::clEnqueueBarrierWithWaitList>(table);
  follow_plain<work, &Table::clEnqueueMigrateMemObjects, &Table::clEnqueueSVMMigrateMem,
               &Table::clEnqueueAcquireGLObjects, &Table::clEnqueueReleaseGLObjects>(table);
  table.clEnqueueSVMFree = [](cl_command_queue queue, cl_uint count, void** starts, auto function, auto... rest) {
    for (void* start : std::span(starts, starts != nullptr && function == nullptr ? count : 0)) {
      forget_shared(start);
    }
    return enqueue<&Table::clEnqueueSVMFree>({}, queue, count, starts, function, rest...);
  };
  table.clEnqueueNativeKernel = [](cl_command_queue queue, auto function, void* block, size_t block_bytes,
                                   cl_uint count, const cl_mem* list, auto... rest) {
    Work native;
    for (cl_mem object : std::span(list, list != nullptr ? count : 0)) {
      std::ranges::move(describe("clEnqueueNativeKernel", CL_FALSE, {{object, Access::writes}}).touches,
                        std::back_inserter(native.touches));
    }
    omit(0, "a native kernel is a function of the host's, and cannot be replayed");
    return enqueue<&Table::clEnqueueNativeKernel>(native, queue, function, block, block_bytes, count, list, rest...);
  };
}

}  // namespace gpuassay::recorder
