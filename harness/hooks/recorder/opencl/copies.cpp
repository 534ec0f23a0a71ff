#include "hooks/recorder/opencl/copies.hpp"

#include <list>

namespace gpuassay::recorder {
namespace {

constexpr std::array<std::size_t, 3> origin{};

/// A block stays mapped for as long as the driver may write to it.
struct Pending {
  cl_event launch;  ///< Null if the program has no event for it.
  Event tail;
  Block block;
};

std::atomic<std::size_t> pending_count = 0;

std::shared_ptr<_cl_mem> make_buffer(cl_command_queue queue, std::size_t bytes, void* data) {
  cl_mem made =
      below.clCreateBuffer(watch::context_of(queue), data != nullptr ? CL_MEM_COPY_HOST_PTR : 0, bytes, data, nullptr);
  if (made == nullptr) throw std::runtime_error("the device had no room to copy its memory");
  return {made, below.clReleaseMemObject};
}

void keep(cl_event launch, Event tail, Block block) {
  if (!tail) return;
  const std::lock_guard lock(mutex());
  the<std::list<Pending>>().push_back({launch, std::move(tail), std::move(block)});
  ++pending_count;
}

}  // namespace

Copies::Copies(cl_command_queue queue, Capture& capture, std::vector<std::shared_ptr<const View>> views,
               const Waits& waits)
    : queue_(queue), capture_(capture), views_(std::move(views)) {
  drop_finished_copies();
  block_ = make_room(capture);
  try {
    copy_all(false, waits.count(), waits.list());
  } catch (const std::runtime_error&) {
    keep(nullptr, last_, block_);
    throw;
  }
  ready_ = last_.get();
}

Copies::~Copies() {
  keep(launch_, last_, block_);
}

void Copies::finish(cl_event launch, bool is_programs) {
  if (is_programs) launch_ = launch;
  try {
    copy_all(true, 1, &launch);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the block's flag stays unset.
  }
}

// The program may now free the host memory of a buffer that is still being copied.
void Copies::abandon() {
  block_.bytes.get()[static_cast<int>(Flag::was_refused)] = 1;
  below.clWaitForEvents(1, &ready_);
}

void Copies::follow(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("the driver refused to copy its memory");
  last_ = Event(made_, below.clReleaseEvent);
}

// Each copy waits for the one before it. The last sets the block's flag, which so needs no callback, and outlives a
// crash.
void Copies::copy_all(bool is_after, cl_uint count, const cl_event* list) {
  cl_event previous = nullptr;
  for (std::size_t place = 0; place < views_.size(); ++place) {
    const Region& region = capture_.regions[place];
    if (is_after && region.is_read_only) continue;
    copy(*views_[place], region, block_.bytes.get() + (is_after ? region.after : region.before), count, list);
    previous = last_.get();
    count = 1;
    list = &previous;
  }
  char one = 1;
  follow(below.clEnqueueReadBuffer(queue_, make_buffer(queue_, 1, &one).get(), CL_FALSE, 0, 1,
                                   block_.bytes.get() + static_cast<int>(is_after ? Flag::has_after : Flag::has_before),
                                   count, list, &made_));
}

void Copies::copy(const View& view, const Region& region, char* to, cl_uint count, const cl_event* list) {
  const std::size_t bytes = region.range.bytes();
  if (view.object == nullptr) {
    return follow(below.clEnqueueSVMMemcpy(queue_, CL_FALSE, to, view.allocation->shared + region.range.start, bytes,
                                           count, list, &made_));
  }
  std::array<std::size_t, 3> extent{1, 1, 1};
  std::ranges::copy(region.extent, extent.begin());
  const std::size_t offset = region.range.start - view.range.start;
  if ((view.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) == 0) {
    return follow(view.is_image ? below.clEnqueueReadImage(queue_, view.object, CL_FALSE, origin.data(), extent.data(),
                                                           0, 0, to, count, list, &made_)
                                : below.clEnqueueReadBuffer(queue_, view.object, CL_FALSE, offset, bytes, to, count,
                                                            list, &made_));
  }
  const auto readable = make_buffer(queue_, bytes, nullptr);
  follow(view.is_image
             ? below.clEnqueueCopyImageToBuffer(queue_, view.object, readable.get(), origin.data(), extent.data(), 0,
                                                count, list, &made_)
             : below.clEnqueueCopyBuffer(queue_, view.object, readable.get(), offset, 0, bytes, count, list, &made_));
  cl_event copied = last_.get();
  follow(below.clEnqueueReadBuffer(queue_, readable.get(), CL_FALSE, 0, bytes, to, 1, &copied, &made_));
}

Event find_tail(cl_event event) {
  if (pending_count == 0 || event == nullptr) return nullptr;
  const std::lock_guard lock(mutex());
  const auto found = std::ranges::find(the<std::list<Pending>>(), event, &Pending::launch);
  return found != the<std::list<Pending>>().end() ? found->tail : nullptr;
}

void forget_tail(cl_event event) {
  if (pending_count == 0) return;
  const std::lock_guard lock(mutex());
  for (Pending& pending : the<std::list<Pending>>()) {
    if (pending.launch == event) pending.launch = nullptr;
  }
}

bool has_stopped(cl_event event) {
  return ask<cl_int>(below.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) <= CL_COMPLETE;
}

void drop_finished_copies() {
  if (pending_count == 0) return;
  std::unique_lock lock(mutex());
  // These owners go last, so that events are released without the lock.
  std::list<Pending> finished = the<std::list<Pending>>();
  lock.unlock();
  std::erase_if(finished, [](const Pending& one) { return !has_stopped(one.tail.get()); });
  lock.lock();
  pending_count -= std::erase_if(the<std::list<Pending>>(), [&](const Pending& one) {
    return std::ranges::find(finished, one.tail, &Pending::tail) != finished.end();
  });
  lock.unlock();
}

}  // namespace gpuassay::recorder
