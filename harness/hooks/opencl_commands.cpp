#include "hooks/opencl_commands.hpp"

#include <tuple>

#include "hooks/opencl_objects.hpp"
#include "hooks/opencl_queues.hpp"

namespace gpuassay::watch {
namespace {

using Table = cl_icd_dispatch;

/// What a call waits for. A blocking write may return as soon as the driver has a copy of the data.
enum class Wait : std::uint8_t { nothing, source, end };

struct Uses {
  std::span<const cl_mem> objects = {};
  cl_kernel kernel = nullptr;
};

bool lazy = false;

// `call` queues the command, and takes the place for its event.
template <class Call>
cl_int enqueue(cl_command_queue queue, Uses uses, Wait wait, cl_event* event, Call call) {
  if (lazy && !objects().use(uses.objects, uses.kernel)) return out_of_memory;
  cl_event own = nullptr;
  cl_event* const place = event == nullptr && wait == Wait::source ? &own : event;
  const OpenClQueues::Tick started = queues().now();
  const cl_int status = call(place);
  if (status == out_of_memory) client::record_unspecified_shortage(device_of(queue));
  if (status != CL_SUCCESS) return status;
  const bool has_ended = wait == Wait::end || (wait == Wait::source && is_complete(*place));
  const bool has_visible_end = has_ended || event != nullptr;
  queues().add({queue, context_of(queue), started, event != nullptr ? *event : nullptr,
                has_visible_end && is_in_order(queue), has_ended});
  if (own != nullptr) below.clReleaseEvent(own);
  return status;
}

// For a function whose arguments start with the queue and have one place for an event.
template <auto Function, class... Arguments>
auto pass_on(Uses uses, Wait wait, Arguments... given) {
  std::tuple arguments(given...);
  auto& event = std::get<cl_event*>(arguments);
  if constexpr (std::is_pointer_v<decltype((below.*Function)(given...))>) {
    cl_int status = CL_SUCCESS;
    cl_int* error = std::exchange(std::get<cl_int*>(arguments), &status);
    void* mapped = nullptr;
    status = enqueue(std::get<0>(arguments), uses, wait, event, [&](cl_event* place) {
      event = place;
      mapped = std::apply(below.*Function, arguments);
      return status;
    });
    return give(mapped, status, error);
  } else {
    return enqueue(std::get<0>(arguments), uses, wait, event, [&](cl_event* place) {
      event = place;
      return std::apply(below.*Function, arguments);
    });
  }
}

template <class Wanted, class Given>
Wanted only(Given given) {
  if constexpr (std::is_same_v<Wanted, Given>) return given;
  return nullptr;
}

// For a command that never blocks, and whose kernel or memory objects are its two arguments after the queue.
template <auto Function>
void watch_command(Table& table) {
  table.*Function = [](cl_command_queue queue, auto first, auto second, auto... rest) {
    const std::array used{only<cl_mem>(first), only<cl_mem>(second)};
    return pass_on<Function>({used, only<cl_kernel>(first)}, Wait::nothing, queue, first, second, rest...);
  };
}

template <auto Function, Wait IfBlocking>
void watch_transfer(Table& table) {
  table.*Function = [](cl_command_queue queue, cl_mem object, cl_bool blocks, auto... rest) {
    const Wait wait = blocks != CL_FALSE ? IfBlocking : Wait::nothing;
    return pass_on<Function>({{&object, 1}}, wait, queue, object, blocks, rest...);
  };
}

template <auto Function, Wait IfBlocking>
void watch_svm_transfer(Table& table) {
  table.*Function = [](cl_command_queue queue, cl_bool blocks, auto... rest) {
    return pass_on<Function>({}, blocks != CL_FALSE ? IfBlocking : Wait::nothing, queue, blocks, rest...);
  };
}

template <auto... Functions>
void watch_each_command(Table& table) {
  (watch_command<Functions>(table), ...);
}

template <Wait IfBlocking, auto... Functions>
void watch_each_transfer(Table& table) {
  (watch_transfer<Functions, IfBlocking>(table), ...);
}

cl_int free_svm_in_order(cl_command_queue queue, cl_uint count, void** starts,
                         void(CL_CALLBACK* free_function)(cl_command_queue, cl_uint, void**, void*), void* data,
                         cl_uint waits, const cl_event* wait_list, cl_event* event) {
  // A function of the program's own frees through clSVMFree, or not at all.
  std::vector<std::pair<std::size_t, client::Claim>> taken(free_function == nullptr && starts != nullptr ? count : 0);
  for (std::size_t index = 0; index < taken.size(); ++index) {
    taken[index] = objects().take_svm(starts[index]);
  }
  cl_event own = nullptr;
  cl_event* const place = event != nullptr ? event : &own;
  const cl_int status = pass_on<&Table::clEnqueueSVMFree>({}, Wait::nothing, queue, count, starts, free_function, data,
                                                          waits, wait_list, place);
  for (std::size_t index = 0; index < taken.size(); ++index) {
    auto& [bytes, claim] = taken[index];
    if (bytes == 0) continue;
    if (status != CL_SUCCESS) {
      objects().add_svm(starts[index], bytes, std::move(claim));
    } else if (void* const hold = queues().hold(context_of(queue), std::make_shared<client::Claim>(std::move(claim)))) {
      const auto on_end = [](cl_event /*event*/, cl_int /*state*/, void* ended) { queues().end_hold(ended); };
      below.clSetEventCallback(*place, CL_COMPLETE, on_end, hold);
    }
  }
  if (own != nullptr) below.clReleaseEvent(own);
  return status;
}

void watch_waits(Table& table) {
  table.clFinish = [](cl_command_queue queue) {
    const OpenClQueues::Tick started = queues().now();
    const cl_int status = below.clFinish(queue);
    if (status == CL_SUCCESS) queues().finish(queue, started);
    return status;
  };
  table.clWaitForEvents = [](cl_uint count, const cl_event* events) {
    const cl_int status = below.clWaitForEvents(count, events);
    for (cl_event event : std::span(events, status == CL_SUCCESS ? count : 0)) {
      queues().finish(event);
    }
    return status;
  };
  table.clGetEventInfo = [](cl_event event, cl_event_info question, size_t room, void* answer, size_t* size) {
    const cl_int status = below.clGetEventInfo(event, question, room, answer, size);
    const bool is_state = status == CL_SUCCESS && question == CL_EVENT_COMMAND_EXECUTION_STATUS && answer != nullptr;
    if (is_state && *static_cast<const cl_int*>(answer) == CL_COMPLETE) queues().finish(event);
    return status;
  };
}

}  // namespace

void watch_commands(Table& table) {
  lazy = client::is_lazy();
  watch_each_command<&Table::clEnqueueCopyBuffer, &Table::clEnqueueCopyBufferRect, &Table::clEnqueueFillBuffer,
                     &Table::clEnqueueCopyImage, &Table::clEnqueueFillImage, &Table::clEnqueueCopyImageToBuffer,
                     &Table::clEnqueueCopyBufferToImage, &Table::clEnqueueNDRangeKernel, &Table::clEnqueueTask,
                     &Table::clEnqueueUnmapMemObject, &Table::clEnqueueMarkerWithWaitList,
                     &Table::clEnqueueBarrierWithWaitList, &Table::clEnqueueSVMUnmap>(table);
  watch_each_transfer<Wait::end, &Table::clEnqueueReadBuffer, &Table::clEnqueueReadBufferRect,
                      &Table::clEnqueueReadImage, &Table::clEnqueueMapBuffer, &Table::clEnqueueMapImage>(table);
  watch_each_transfer<Wait::source, &Table::clEnqueueWriteBuffer, &Table::clEnqueueWriteBufferRect,
                      &Table::clEnqueueWriteImage>(table);
  watch_svm_transfer<&Table::clEnqueueSVMMemcpy, Wait::source>(table);
  watch_svm_transfer<&Table::clEnqueueSVMMap, Wait::end>(table);
  table.clEnqueueSVMFree = free_svm_in_order;
  table.clEnqueueMarker = [](cl_command_queue queue, cl_event* event) {
    return pass_on<&Table::clEnqueueMarker>({}, Wait::nothing, queue, event);
  };
  table.clEnqueueMigrateMemObjects = [](cl_command_queue queue, cl_uint count, const cl_mem* list, auto... rest) {
    const Uses uses{{list, list != nullptr ? count : 0}};
    return pass_on<&Table::clEnqueueMigrateMemObjects>(uses, Wait::nothing, queue, count, list, rest...);
  };
  table.clEnqueueNativeKernel = [](cl_command_queue queue, auto function, void* block, size_t block_bytes,
                                   cl_uint count, const cl_mem* list, auto... rest) {
    const Uses uses{{list, list != nullptr ? count : 0}};
    return pass_on<&Table::clEnqueueNativeKernel>(uses, Wait::nothing, queue, function, block, block_bytes, count, list,
                                                  rest...);
  };
  watch_waits(table);
}

}  // namespace gpuassay::watch
