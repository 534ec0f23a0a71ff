// An OpenCL layer that plants the defect that GPUASSAY_DEFECT names, in a call that only raw cases make, or in what
// the device says of itself or of its times.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <span>
#include <string>
#include <vector>

#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#include "layer_entry.hpp"

namespace {

using layer::below;
using Table = cl_icd_dispatch;
using Triple = std::array<size_t, 3>;

cl_ulong time_of(cl_event event, cl_profiling_info moment) {
  cl_ulong time = 0;
  below.clGetEventProfilingInfo(event, moment, sizeof(time), &time, nullptr);
  return time;
}

template <bool without_local>
void drop_last_plane(Table& table) {
  table.clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset, auto global, auto local,
                                    auto... rest) {
    std::vector<size_t> shorter(global, global + rank);
    const bool is_hit = rank == 3 && (without_local ? local == nullptr : local != nullptr && local[2] == 1);
    if (is_hit && shorter[2] > 1) --shorter[2];
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, shorter.data(), local, rest...);
  };
}

void free_launch_drops_last_plane(Table& table) {
  drop_last_plane<true>(table);
}

void flat_groups_drop_last_plane(Table& table) {
  drop_last_plane<false>(table);
}

void launch_ignores_offset_along_z(Table& table) {
  table.clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset, auto... rest) {
    if (rank != 3 || offset == nullptr) return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, rest...);
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, Triple{offset[0], offset[1], 0}.data(), rest...);
  };
}

void rectangle_read_ignores_host_origin(Table& table) {
  table.clEnqueueReadBufferRect = [](auto queue, auto memory, auto blocks, auto from, auto to, auto... rest) {
    return below.clEnqueueReadBufferRect(queue, memory, blocks, from, Triple{to[0], to[1], 0}.data(), rest...);
  };
}

void rectangle_copy_refuses_one_buffer(Table& table) {
  table.clEnqueueCopyBufferRect = [](auto queue, auto from, auto to, auto... rest) {
    return from == to ? CL_MEM_COPY_OVERLAP : below.clEnqueueCopyBufferRect(queue, from, to, rest...);
  };
}

void wide_pattern_is_cut(Table& table) {
  table.clEnqueueFillBuffer = [](auto queue, auto memory, auto pattern, size_t width, auto... rest) {
    return below.clEnqueueFillBuffer(queue, memory, pattern, std::min<size_t>(width, 64), rest...);
  };
}

void host_access_is_not_enforced(Table& table) {
  table.clCreateBuffer = [](auto context, auto flags, auto... rest) {
    return below.clCreateBuffer(context, flags & ~cl_mem_flags{CL_MEM_HOST_NO_ACCESS}, rest...);
  };
}

void migration_loses_contents(Table& table) {
  table.clEnqueueMigrateMemObjects = [](auto queue, auto count, auto memories, auto /*flags*/, auto... rest) {
    return below.clEnqueueFillBuffer(queue, memories[count - 1], "", 1, 0, 4, rest...);
  };
}

void image_fill_ignores_layer(Table& table) {
  table.clEnqueueFillImage = [](auto queue, auto image, auto colour, auto origin, auto... rest) {
    return below.clEnqueueFillImage(queue, image, colour, Triple{origin[0], origin[1], 0}.data(), rest...);
  };
}

void image_copy_swaps_origins(Table& table) {
  table.clEnqueueCopyImage = [](auto queue, auto from, auto to, auto from_origin, auto to_origin, auto... rest) {
    return below.clEnqueueCopyImage(queue, from, to, to_origin, from_origin, rest...);
  };
}

void image_map_gives_short_pitch(Table& table) {
  table.clEnqueueMapImage = [](auto queue, auto image, auto blocks, auto flags, auto origin, auto region, size_t* pitch,
                               auto... rest) {
    void* const mapped = below.clEnqueueMapImage(queue, image, blocks, flags, origin, region, pitch, rest...);
    *pitch = *pitch / 4 * 3;
    return mapped;
  };
}

void late_callback_is_lost(Table& table) {
  table.clSetEventCallback = [](auto event, auto... rest) {
    cl_int state = CL_QUEUED;
    below.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, nullptr);
    return state == CL_COMPLETE ? CL_SUCCESS : below.clSetEventCallback(event, rest...);
  };
}

void marker_ignores_commands_in_its_list(Table& table) {
  table.clEnqueueMarkerWithWaitList = [](auto queue, auto count, auto events, auto event) {
    cl_command_type type = CL_COMMAND_USER;
    if (events != nullptr) below.clGetEventInfo(events[0], CL_EVENT_COMMAND_TYPE, sizeof(type), &type, nullptr);
    const bool ignored = type != CL_COMMAND_USER;
    return below.clEnqueueMarkerWithWaitList(queue, ignored ? 0 : count, ignored ? nullptr : events, event);
  };
}

void submitted_before_queued(Table& table) {
  table.clGetEventProfilingInfo = [](auto event, auto moment, auto... rest) {
    return below.clGetEventProfilingInfo(
        event, moment == CL_PROFILING_COMMAND_QUEUED ? CL_PROFILING_COMMAND_END : moment, rest...);
  };
}

void compile_drops_headers(Table& table) {
  table.clCompileProgram = [](auto program, auto count, auto devices, auto options, auto, auto, auto, auto... rest) {
    return below.clCompileProgram(program, count, devices, options, 0, nullptr, nullptr, rest...);
  };
}

void clone_is_the_same_kernel(Table& table) {
  table.clCloneKernel = [](auto kernel, cl_int* status) {
    *status = below.clRetainKernel(kernel);
    return kernel;
  };
}

void local_arguments_are_not_counted(Table& table) {
  table.clGetKernelWorkGroupInfo = [](auto kernel, auto device, auto question, auto room, void* answer, auto size) {
    const cl_int status = below.clGetKernelWorkGroupInfo(kernel, device, question, room, answer, size);
    auto* const bytes = static_cast<cl_ulong*>(answer);
    if (question == CL_KERNEL_LOCAL_MEM_SIZE && bytes != nullptr) *bytes = std::min<cl_ulong>(*bytes, 256);
    return status;
  };
}

void shared_fill_is_a_pattern_short(Table& table) {
  table.clEnqueueSVMMemFill = [](auto queue, auto to, auto pattern, auto width, auto size, auto... rest) {
    return below.clEnqueueSVMMemFill(queue, to, pattern, width, size - width, rest...);
  };
}

void overlap_has_another_status(Table& table) {
  table.clEnqueueCopyBuffer = [](auto... all) {
    const cl_int status = below.clEnqueueCopyBuffer(all...);
    return status == CL_MEM_COPY_OVERLAP ? CL_INVALID_VALUE : status;
  };
}

template <cl_ulong times, cl_ulong over>
void scale_times(Table& table) {
  table.clGetEventProfilingInfo = [](auto event, auto moment, auto room, void* answer, auto size) {
    const cl_int status = below.clGetEventProfilingInfo(event, moment, room, answer, size);
    if (auto* const time = static_cast<cl_ulong*>(answer)) *time = *time / over * times;
    return status;
  };
}

void times_are_in_ticks(Table& table) {
  scale_times<1, 42>(table);
}

void clock_runs_fast(Table& table) {
  scale_times<42, 1>(table);
}

void commands_start_late(Table& table) {
  table.clGetEventProfilingInfo = [](auto event, auto moment, auto room, void* answer, auto size) {
    const cl_int status = below.clGetEventProfilingInfo(event, moment, room, answer, size);
    auto* const time = static_cast<cl_ulong*>(answer);
    if (moment == CL_PROFILING_COMMAND_START && time != nullptr)
      *time += (time_of(event, CL_PROFILING_COMMAND_END) - *time) / 42 * 41;
    return status;
  };
}

void markers_have_no_time(Table& table) {
  table.clGetEventProfilingInfo = [](auto event, auto moment, auto room, void* answer, auto size) {
    cl_command_type type = 0;
    below.clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof(type), &type, nullptr);
    const cl_int status = below.clGetEventProfilingInfo(event, moment, room, answer, size);
    if (type == CL_COMMAND_MARKER && answer != nullptr) *static_cast<cl_ulong*>(answer) = 0;
    return status;
  };
}

template <cl_device_info about, class Value, Value value>
void claim(Table& table) {
  table.clGetDeviceInfo = [](auto device, auto question, auto room, void* answer, auto size) {
    const cl_int status = below.clGetDeviceInfo(device, question, room, answer, size);
    if (question == about && answer != nullptr) *static_cast<Value*>(answer) = value;
    return status;
  };
}

void has_no_compiler(Table& table) {
  claim<CL_DEVICE_COMPILER_AVAILABLE, cl_bool, CL_FALSE>(table);
  table.clBuildProgram = [](auto...) { return CL_COMPILER_NOT_AVAILABLE; };
}

void has_no_linker(Table& table) {
  claim<CL_DEVICE_LINKER_AVAILABLE, cl_bool, CL_FALSE>(table);
}

void has_no_infinities(Table& table) {
  claim<CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config, CL_FP_ROUND_TO_NEAREST>(table);
}

void images_have_no_width(Table& table) {
  claim<CL_DEVICE_IMAGE2D_MAX_WIDTH, size_t, 0>(table);
}

void lists_no_formats(Table& table) {
  table.clGetSupportedImageFormats = [](auto, auto, auto, auto, auto, cl_uint* count) {
    if (count != nullptr) *count = 0;
    return CL_SUCCESS;
  };
}

void lacks_bgra(Table& table) {
  table.clGetSupportedImageFormats = [](auto context, auto flags, auto type, auto room, auto formats, auto count) {
    const cl_int status = below.clGetSupportedImageFormats(context, flags, type, room, formats, count);
    for (cl_image_format& format : std::span(formats, room)) {
      if (format.image_channel_order == CL_BGRA) format.image_channel_order = CL_RGBA;
    }
    return status;
  };
  table.clCreateImage = [](auto context, auto flags, auto format, auto description, auto host, cl_int* status) {
    if (format->image_channel_order != CL_BGRA)
      return below.clCreateImage(context, flags, format, description, host, status);
    *status = CL_IMAGE_FORMAT_NOT_SUPPORTED;
    return cl_mem{};
  };
}

}  // namespace

#define DEFECT(plant) \
  { #plant, plant }

void layer::install(cl_icd_dispatch& table) {
  const std::map<std::string, void (*)(Table&)> defects{DEFECT(free_launch_drops_last_plane),
                                                        DEFECT(flat_groups_drop_last_plane),
                                                        DEFECT(launch_ignores_offset_along_z),
                                                        DEFECT(rectangle_read_ignores_host_origin),
                                                        DEFECT(rectangle_copy_refuses_one_buffer),
                                                        DEFECT(wide_pattern_is_cut),
                                                        DEFECT(host_access_is_not_enforced),
                                                        DEFECT(migration_loses_contents),
                                                        DEFECT(image_fill_ignores_layer),
                                                        DEFECT(image_copy_swaps_origins),
                                                        DEFECT(image_map_gives_short_pitch),
                                                        DEFECT(late_callback_is_lost),
                                                        DEFECT(marker_ignores_commands_in_its_list),
                                                        DEFECT(submitted_before_queued),
                                                        DEFECT(compile_drops_headers),
                                                        DEFECT(clone_is_the_same_kernel),
                                                        DEFECT(local_arguments_are_not_counted),
                                                        DEFECT(shared_fill_is_a_pattern_short),
                                                        DEFECT(overlap_has_another_status),
                                                        DEFECT(times_are_in_ticks),
                                                        DEFECT(clock_runs_fast),
                                                        DEFECT(commands_start_late),
                                                        DEFECT(markers_have_no_time),
                                                        DEFECT(has_no_compiler),
                                                        DEFECT(has_no_linker),
                                                        DEFECT(has_no_infinities),
                                                        DEFECT(images_have_no_width),
                                                        DEFECT(lists_no_formats),
                                                        DEFECT(lacks_bgra)};
  defects.at(std::getenv("GPUASSAY_DEFECT"))(table);
}
