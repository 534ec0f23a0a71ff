// OpenCL command queues and events.

#include <numeric>
#include <utility>

#include "gpuassay/error.hpp"
#include "session.hpp"

namespace gpuassay::opencl {
namespace {

constexpr backend::Extent origin{};

// Waiting fails only if queued work did, and then nothing is known of the memory that it touched.
void check_wait(Session& session, cl_int status, std::string_view call) {
  if (status != CL_SUCCESS) session.lose(failed_call(call, status));
}

class Marker final : public backend::Marker {
 public:
  Marker(std::shared_ptr<Session> session, EventHandle event)
      : session_(std::move(session)), event_(std::move(event)) {}

  void wait() override {
    cl_event event = event_.get();
    check_wait(*session_, clWaitForEvents(1, &event), "clWaitForEvents");
  }

  bool done() override {
    const auto state =
        query_value<cl_int>("clGetEventInfo", clGetEventInfo, event(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (state < 0) check_wait(*session_, state, "queued work");
    return state == CL_COMPLETE;
  }

  double seconds_since(backend::Marker& start) override {
    return 1e-9 * static_cast<double>(nanoseconds() - static_cast<Marker&>(start).nanoseconds());
  }

  cl_event event() const { return event_.get(); }

 private:
  cl_long nanoseconds() const {
    return query_value<cl_long>("clGetEventProfilingInfo", clGetEventProfilingInfo, event(), CL_PROFILING_COMMAND_END);
  }

  std::shared_ptr<Session> session_;
  EventHandle event_;
};

class Gate final : public backend::Gate {
 public:
  explicit Gate(std::shared_ptr<Session> session)
      : session_(std::move(session)),
        event_(create<EventHandle>("clCreateUserEvent", clCreateUserEvent, session_->context())) {}

  ~Gate() override {
    if (detail::may_call_driver()) clSetUserEventStatus(event(), CL_COMPLETE);
  }

  cl_event event() const { return event_.get(); }

 private:
  std::shared_ptr<Session> session_;
  EventHandle event_;
};

/// Sets a kernel's arguments in turn, and keeps the sub-buffers that they need until the launch is enqueued.
class ArgumentSetter {
 public:
  explicit ArgumentSetter(const Kernel& kernel) : kernel_(kernel) {}

  void add(const backend::Argument& argument, std::size_t position) {
    if (argument.passing == Passing::value) {
      set_value(argument.value);
    } else if (argument.passing == Passing::local) {
      set(argument.region.size, nullptr);
    } else if (argument.passing == Passing::texture) {
      const auto& image = static_cast<const Memory&>(*argument.region.memory);
      set_object(image.object.get());
      if (kernel_.parameters[position].has_sampler) set_object(image.sampler.get());
    } else if (argument.region.memory == nullptr) {
      set_object(cl_mem{});
    } else {
      MemoryHandle part = make_sub_buffer(argument.region);
      set_object(part ? part.get() : object_of(*argument.region.memory));
      if (part) sub_buffers_.push_back(std::move(part));
    }
  }

  std::vector<MemoryHandle>& sub_buffers() { return sub_buffers_; }

 private:
  void set(std::size_t size, const void* value) {
    check(clSetKernelArg(kernel_.object.get(), next_++, size, value), "clSetKernelArg");
  }

  void set_value(std::span<const std::byte> value) {
    std::size_t size = value.size();
    if (kernel_.session->quirks().unpadded_structs) {
      while (size > 1 && clSetKernelArg(kernel_.object.get(), next_, size, value.data()) == CL_INVALID_ARG_SIZE) {
        --size;
      }
    }
    set(size, value.data());
  }

  void set_object(const void* object) { set(sizeof(object), static_cast<const void*>(&object)); }

  const Kernel& kernel_;
  cl_uint next_ = 0;
  std::vector<MemoryHandle> sub_buffers_;
};

class Stream final : public backend::Stream {
 public:
  explicit Stream(std::shared_ptr<Session> session)
      : session_(std::move(session)),
        queue_(create<QueueHandle>("clCreateCommandQueue", clCreateCommandQueue, session_->context(),
                                   session_->device(), CL_QUEUE_PROFILING_ENABLE)) {}

  ~Stream() override {
    if (detail::may_call_driver()) wait_for_all();
  }

  std::uintptr_t handle() const noexcept override { return reinterpret_cast<std::uintptr_t>(queue()); }

  void write(backend::Region to, const void* from, bool wait) override {
    check_work(clEnqueueWriteBuffer(queue(), object_of(*to.memory), wait ? CL_TRUE : CL_FALSE, to.offset, to.size, from,
                                    0, nullptr, nullptr),
               "clEnqueueWriteBuffer");
    // A blocking write promises only that the host's memory is free again, and not that other queues see it.
    if (wait) finish();
  }

  void read(backend::Region from, void* to, bool wait) override {
    const auto released_after = wait ? take_in_use() : std::vector<MemoryHandle>();
    check_work(clEnqueueReadBuffer(queue(), object_of(*from.memory), wait ? CL_TRUE : CL_FALSE, from.offset, from.size,
                                   to, 0, nullptr, nullptr),
               "clEnqueueReadBuffer");
    // A driver with this quirk also ends a blocking read early if another thread flushes the queue.
    if (wait && session_->quirks().finish_skips_flushed) finish();
  }

  void copy(backend::Region to, backend::Region from) override {
    check_work(clEnqueueCopyBuffer(queue(), object_of(*from.memory), object_of(*to.memory), from.offset, to.offset,
                                   to.size, 0, nullptr, nullptr),
               "clEnqueueCopyBuffer");
  }

  void fill(backend::Region to, std::byte value) override {
    // Drivers store a pattern at a time, so the widest that fits is much the fastest.
    std::array<std::byte, 16> pattern{};
    pattern.fill(value);
    const std::size_t width = std::gcd(std::gcd(to.offset, to.size), pattern.size());
    check_work(clEnqueueFillBuffer(queue(), object_of(*to.memory), pattern.data(), width, to.offset, to.size, 0,
                                   nullptr, nullptr),
               "clEnqueueFillBuffer");
  }

  void write_image(backend::Memory& image, const backend::ImageDescription& description, const void* from) override {
    check_work(clEnqueueWriteImage(queue(), object_of(image), CL_TRUE, origin.data(), description.extent.data(), 0, 0,
                                   from, 0, nullptr, nullptr),
               "clEnqueueWriteImage");
    finish();
  }

  void copy_image(backend::Memory& image, const backend::ImageDescription& description, backend::Region from) override {
    check_work(clEnqueueCopyBufferToImage(queue(), object_of(*from.memory), object_of(image), from.offset,
                                          origin.data(), description.extent.data(), 0, nullptr, nullptr),
               "clEnqueueCopyBufferToImage");
  }

  void launch(backend::Kernel& any, const backend::LaunchSize& grid,
              std::span<const backend::Argument> arguments) override {
    if (grid.shared_bytes > 0) {
      throw Unsupported("OpenCL has no `extern __shared__`; declare a GA_DYNAMIC_SHARED parameter instead");
    }
    auto& kernel = static_cast<Kernel&>(any);
    const std::scoped_lock lock(kernel.mutex);
    ArgumentSetter setter(kernel);
    for (std::size_t position = 0; position < arguments.size(); ++position) {
      setter.add(arguments[position], position);
    }
    check_work(clEnqueueNDRangeKernel(queue(), kernel.object.get(), grid.dimensions, nullptr, grid.global.data(),
                                      grid.local.data(), 0, nullptr, nullptr),
               "clEnqueueNDRangeKernel");
    if (!session_->quirks().races_on_sub_buffers) return;
    const std::scoped_lock in_use_lock(in_use_mutex_);
    std::ranges::move(setter.sub_buffers(), std::back_inserter(in_use_));
  }

  std::unique_ptr<backend::Marker> record() override {
    cl_event event = nullptr;
    check_work(clEnqueueMarkerWithWaitList(queue(), 0, nullptr, &event), "clEnqueueMarkerWithWaitList");
    auto marker = std::make_unique<Marker>(session_, EventHandle(event));
    // Without a flush, another queue or a poll could wait for the event for ever.
    check_work(clFlush(queue()), "clFlush");
    return marker;
  }

  void wait_for(backend::Marker& marker) override { wait_for(static_cast<Marker&>(marker).event()); }

  std::unique_ptr<backend::Gate> close() override {
    auto gate = std::make_unique<Gate>(session_);
    wait_for(gate->event());
    return gate;
  }

  void finish() override { check_wait(*session_, wait_for_all(), "clFinish"); }

 private:
  cl_command_queue queue() const { return queue_.get(); }

  std::vector<MemoryHandle> take_in_use() {
    const std::scoped_lock lock(in_use_mutex_);
    return std::exchange(in_use_, {});
  }

  cl_int wait_for_all() {
    const auto released_after = take_in_use();
    return session_->finish(queue());
  }

  void wait_for(cl_event event) {
    check_work(clEnqueueBarrierWithWaitList(queue(), 1, &event, nullptr), "clEnqueueBarrierWithWaitList");
  }

  // These statuses are how drivers report that earlier work has faulted. NVIDIA's own is -9999.
  void check_work(cl_int status, std::string_view call) {
    if (status == CL_INVALID_COMMAND_QUEUE || status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST ||
        status == -9999) {
      check_wait(*session_, status, call);
    }
    check(status, call);
  }

  std::shared_ptr<Session> session_;
  QueueHandle queue_;
  std::mutex in_use_mutex_;
  std::vector<MemoryHandle> in_use_;
};

}  // namespace

std::unique_ptr<backend::Stream> Session::make_stream() {
  return std::make_unique<Stream>(shared());
}

}  // namespace gpuassay::opencl
