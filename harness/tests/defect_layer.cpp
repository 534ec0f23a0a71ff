// An OpenCL layer that plants the one driver defect that GPUASSAY_DEFECT names.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <regex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "layer_entry.hpp"

namespace {

using layer::below;
using Table = cl_icd_dispatch;

constexpr size_t mebibyte = 1 << 20;

template <class Value>
Value memory_info(cl_mem memory, cl_mem_info question) {
  Value value{};
  below.clGetMemObjectInfo(memory, question, sizeof(Value), &value, nullptr);
  return value;
}

bool source_has(cl_program program, const char* text) {
  std::string source(mebibyte, '\0');
  below.clGetProgramInfo(program, CL_PROGRAM_SOURCE, source.size(), source.data(), nullptr);
  return source.find(text) != std::string::npos;
}

// LLVM's handler, which drivers install, would swallow a signal that was only raised.
void crash() {
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(SIGSEGV);
}

void write_drops_odd_last_byte(Table& table) {
  table.clEnqueueWriteBuffer = [](auto queue, auto memory, auto blocks, auto offset, auto size, auto... rest) {
    return below.clEnqueueWriteBuffer(queue, memory, blocks, offset, size > 1 ? size - size % 2 : size, rest...);
  };
}

void large_read_flips_a_bit(Table& table) {
  table.clEnqueueReadBuffer = [](auto queue, auto memory, auto blocks, auto offset, auto size, auto data,
                                 auto... rest) {
    const cl_int status = below.clEnqueueReadBuffer(queue, memory, blocks, offset, size, data, rest...);
    if (blocks && size > 16 * mebibyte) static_cast<char*>(data)[16 * mebibyte] ^= 4;
    return status;
  };
}

void read_offset_has_16_bits(Table& table) {
  table.clEnqueueReadBuffer = [](auto queue, auto memory, auto blocks, auto offset, auto... rest) {
    return below.clEnqueueReadBuffer(queue, memory, blocks, offset % 65536, rest...);
  };
}

void copy_ignores_source_offset(Table& table) {
  table.clEnqueueCopyBuffer = [](auto queue, auto from, auto to, auto /*offset*/, auto... rest) {
    return below.clEnqueueCopyBuffer(queue, from, to, 0, rest...);
  };
}

void fill_rounds_up_to_words(Table& table) {
  table.clEnqueueFillBuffer = [](auto queue, auto memory, auto pattern, auto width, auto offset, auto size,
                                 auto... rest) {
    const size_t rounded = std::min((size + 3) / 4 * 4, memory_info<size_t>(memory, CL_MEM_SIZE) - offset);
    return below.clEnqueueFillBuffer(queue, memory, pattern, width, offset, width == 1 ? rounded : size, rest...);
  };
}

void map_ignores_offset(Table& table) {
  table.clEnqueueMapBuffer = [](auto queue, auto memory, auto blocks, auto flags, auto /*offset*/, auto... rest) {
    return below.clEnqueueMapBuffer(queue, memory, blocks, flags, 0, rest...);
  };
}

void far_sub_buffer_wraps(Table& table) {
  table.clCreateSubBuffer = [](auto parent, auto flags, auto type, auto info, auto status) {
    cl_buffer_region region = *static_cast<const cl_buffer_region*>(info);
    region.origin %= 32 * mebibyte;
    return below.clCreateSubBuffer(parent, flags, type, &region, status);
  };
}

void barrier_ignores_events(Table& table) {
  table.clEnqueueBarrierWithWaitList = [](auto queue, auto count, auto events, auto event) {
    cl_command_queue owner = nullptr;
    if (count > 0) {
      below.clGetEventInfo(events[0], CL_EVENT_COMMAND_QUEUE, sizeof(void*), static_cast<void*>(&owner), nullptr);
    }
    const bool ignored = owner != nullptr && owner != queue;
    return below.clEnqueueBarrierWithWaitList(queue, ignored ? 0 : count, ignored ? nullptr : events, event);
  };
}

void launch_drops_last_layer(Table& table) {
  table.clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset, auto global, auto local,
                                    auto... rest) {
    std::vector<size_t> shorter(global, global + rank);
    if (rank == 3 && local != nullptr && shorter[2] > local[2]) shorter[2] -= local[2];
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, shorter.data(), local, rest...);
  };
}

void long_launch_is_cut_short(Table& table) {
  table.clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset, auto global, auto local,
                                    auto... rest) {
    std::vector<size_t> shorter(global, global + rank);
    if (local != nullptr) shorter[0] = std::min(shorter[0], 4096 * local[0]);
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, shorter.data(), local, rest...);
  };
}

void short_argument_loses_a_bit(Table& table) {
  table.clSetKernelArg = [](auto kernel, auto index, auto size, auto value) {
    if (size != sizeof(cl_ushort) || value == nullptr) return below.clSetKernelArg(kernel, index, size, value);
    const cl_ushort cut = *static_cast<const cl_ushort*>(value) & 0x7FFF;
    return below.clSetKernelArg(kernel, index, size, &cut);
  };
}

void mirror_repeats(Table& table) {
  table.clCreateSampler = [](auto context, auto normalized, auto address, auto... rest) {
    return below.clCreateSampler(context, normalized,
                                 address == CL_ADDRESS_MIRRORED_REPEAT ? CL_ADDRESS_REPEAT : address, rest...);
  };
}

void border_is_never_filtered(Table& table) {
  table.clCreateSampler = [](auto context, auto normalized, auto address, auto filter, auto status) {
    return below.clCreateSampler(context, normalized, address, address == CL_ADDRESS_CLAMP ? CL_FILTER_NEAREST : filter,
                                 status);
  };
}

void image_write_drops_last_slice(Table& table) {
  table.clEnqueueWriteImage = [](auto queue, auto image, auto blocks, auto origin, auto extent, auto... rest) {
    const std::vector<size_t> shorter{extent[0], extent[1], std::max<size_t>(extent[2] - 1, 1)};
    return below.clEnqueueWriteImage(queue, image, blocks, origin, shorter.data(), rest...);
  };
}

void snorm_is_unorm(Table& table) {
  table.clCreateImage = [](auto context, auto flags, auto format, auto... rest) {
    cl_image_format other = *format;
    if (other.image_channel_data_type == CL_SNORM_INT16) other.image_channel_data_type = CL_UNORM_INT16;
    return below.clCreateImage(context, flags, &other, rest...);
  };
}

void binaries_are_refused(Table& table) {
  table.clCreateProgramWithBinary = [](auto, auto, auto, auto, auto, auto, auto status) {
    *status = CL_INVALID_BINARY;
    return cl_program{};
  };
}

void large_buffers_leak(Table& table) {
  table.clReleaseMemObject = [](auto memory) {
    const auto size = memory_info<size_t>(memory, CL_MEM_SIZE);
    return size > 36 * mebibyte && size < 48 * mebibyte ? CL_SUCCESS : below.clReleaseMemObject(memory);
  };
}

void parent_released_first_crashes(Table& table) {
  static std::mutex mutex;
  static std::map<cl_mem, cl_mem> parents;
  static std::set<cl_mem> orphans;
  table.clCreateSubBuffer = [](auto parent, auto... rest) {
    cl_mem made = below.clCreateSubBuffer(parent, rest...);
    const std::scoped_lock lock(mutex);
    parents[made] = parent;
    return made;
  };
  table.clReleaseMemObject = [](auto memory) {
    const std::scoped_lock lock(mutex);
    if (orphans.contains(memory)) crash();
    parents.erase(memory);
    for (const auto& [child, parent] : parents) {
      if (parent == memory) orphans.insert(child);
    }
    return below.clReleaseMemObject(memory);
  };
}

void image_copy_hangs(Table& table) {
  table.clEnqueueCopyBufferToImage = [](auto queue, auto from, auto image, auto offset, auto origin, auto extent,
                                        auto... rest) {
    if (extent[2] > 1) pause();
    return below.clEnqueueCopyBufferToImage(queue, from, image, offset, origin, extent, rest...);
  };
}

void wrap_sampler_crashes_at_exit(Table& table) {
  table.clCreateSampler = [](auto context, auto normalized, auto address, auto... rest) {
    if (address == CL_ADDRESS_REPEAT) std::atexit(crash);
    return below.clCreateSampler(context, normalized, address, rest...);
  };
}

// Array arithmetic and texture kernels are refused with an empty log, while other programs load.
void some_programs_are_invalid_images(Table& table) {
  table.clBuildProgram = [](auto program, auto... rest) {
    const bool refused = source_has(program, "ga_dense") || source_has(program, "READERS");
    return refused ? CL_INVALID_BINARY : below.clBuildProgram(program, rest...);
  };
}

void compiler_crashes_on_maximum(Table& table) {
  table.clBuildProgram = [](auto program, auto... rest) {
    if (source_has(program, "a > b ? a : b")) crash();
    return below.clBuildProgram(program, rest...);
  };
}

// What GPUASSAY_MISCOMPILES matches becomes GPUASSAY_MISCOMPILES_AS. The word CRASH then crashes the compiler, and
// OPTIMISED is 0 if the program is built without optimisation, and otherwise 1.
void source_is_rewritten(Table& table) {
  table.clCreateProgramWithSource = [](auto context, auto count, auto texts, auto sizes, auto status) {
    std::string source;
    for (cl_uint index = 0; index < count; ++index) {
      source += sizes != nullptr && sizes[index] > 0 ? std::string(texts[index], sizes[index]) : texts[index];
    }
    source = std::regex_replace(source, std::regex(std::getenv("GPUASSAY_MISCOMPILES")),
                                std::getenv("GPUASSAY_MISCOMPILES_AS"));
    const char* text = source.c_str();
    return below.clCreateProgramWithSource(context, 1, &text, nullptr, status);
  };
  table.clBuildProgram = [](auto program, auto count, auto devices, const char* given, auto... rest) {
    if (source_has(program, "CRASH")) crash();
    if (source_has(program, "HANG")) pause();
    std::string options = given != nullptr ? given : "";
    if (source_has(program, "OPTIMISED"))
      options += options.find("-cl-opt-disable") == std::string::npos ? " -DOPTIMISED=1" : " -DOPTIMISED=0";
    return below.clBuildProgram(program, count, devices, options.c_str(), rest...);
  };
}

// `change` gets what is read from a buffer or an image. Of rows with gaps between them it gets the first.
template <void (*change)(std::span<unsigned char>)>
void change_results(Table& table) {
  table.clEnqueueReadBuffer = [](auto queue, auto memory, auto blocks, auto offset, auto size, auto data,
                                 auto... rest) {
    const cl_int status = below.clEnqueueReadBuffer(queue, memory, blocks, offset, size, data, rest...);
    if (status == CL_SUCCESS && below.clFinish(queue) == CL_SUCCESS) change({static_cast<unsigned char*>(data), size});
    return status;
  };
  table.clEnqueueReadImage = [](auto queue, auto image, auto blocks, auto origin, auto extent, auto row_pitch,
                                auto slice_pitch, auto data, auto... rest) {
    const cl_int status =
        below.clEnqueueReadImage(queue, image, blocks, origin, extent, row_pitch, slice_pitch, data, rest...);
    size_t texel = 0;
    below.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof(texel), &texel, nullptr);
    const size_t rows = row_pitch == 0 && slice_pitch == 0 ? extent[1] * extent[2] : 1;
    if (status == CL_SUCCESS && below.clFinish(queue) == CL_SUCCESS)
      change({static_cast<unsigned char*>(data), texel * extent[0] * rows});
    return status;
  };
}

// Two bits in each of 32 bytes, which start a third of the way in.
void spoil(std::span<unsigned char> bytes) {
  bytes = bytes.subspan(bytes.size() / 3 / 32 * 32);
  std::ranges::for_each(bytes.first(std::min<size_t>(bytes.size(), 32)), [](unsigned char& byte) { byte ^= 0x14; });
}

// A kernel check's guard words would give it away, so the poison stays.
void set_to_42(std::span<unsigned char> bytes) {
  std::ranges::replace_if(
      bytes, [](unsigned char byte) { return byte != 0xA5; }, 42);
}

constexpr auto results_are_spoilt = change_results<spoil>;
constexpr auto results_are_42 = change_results<set_to_42>;

void events_answer_wrongly(Table& table) {
  table.clGetEventInfo = [](auto event, auto question, auto room, void* answer, auto size) {
    const cl_int status = below.clGetEventInfo(event, question, room, answer, size);
    if (question == CL_EVENT_COMMAND_EXECUTION_STATUS && answer != nullptr) *static_cast<cl_int*>(answer) = 42;
    return status;
  };
  table.clGetEventProfilingInfo = [](auto event, auto moment, auto room, void* answer, auto size) {
    static cl_ulong hours = 0;
    const cl_int status = below.clGetEventProfilingInfo(event, moment, room, answer, size);
    if (answer != nullptr) *static_cast<cl_ulong*>(answer) = ++hours * 3'600'000'000'000;
    return status;
  };
}

// The case that reads a part of an image leaves this much room after it.
void partial_image_read_overruns(Table& table) {
  table.clEnqueueReadImage = [](auto queue, auto image, auto blocks, auto origin, auto extent, auto row_pitch,
                                auto slice_pitch, auto data, auto... rest) {
    if (origin[0] > 0) std::fill_n(static_cast<char*>(data), 256, 42);
    return below.clEnqueueReadImage(queue, image, blocks, origin, extent, row_pitch, slice_pitch, data, rest...);
  };
}

void half_images_crash(Table& table) {
  table.clCreateImage = [](auto context, auto flags, auto format, auto... rest) {
    if (format->image_channel_data_type == CL_HALF_FLOAT && format->image_channel_order == CL_R) crash();
    return below.clCreateImage(context, flags, format, rest...);
  };
}

void unfinished_task_crashes_at_exit(Table& table) {
  table.clEnqueueTask = [](auto... all) {
    std::atexit(crash);
    return below.clEnqueueTask(all...);
  };
}

void first_fill_is_lost(Table& table) {
  table.clEnqueueFillBuffer = [](auto... all) {
    const bool is_first = mkdir((std::getenv("GPUASSAY_TEST_NOTES") + std::string("/filled")).c_str(), 0700) == 0;
    return is_first ? CL_SUCCESS : below.clEnqueueFillBuffer(all...);
  };
}

void listing_crashes(Table& table) {
  table.clGetDeviceIDs = [](auto platform, auto... rest) {
    std::string name(256, '\0');
    below.clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr);
    if (name.starts_with("Oclgrind")) std::abort();
    if (name.starts_with("rusticl")) pause();
    return below.clGetDeviceIDs(platform, rest...);
  };
}

}  // namespace

#define DEFECT(plant) \
  { #plant, plant }

void layer::install(cl_icd_dispatch& table) {
  const std::map<std::string, void (*)(Table&)> defects{DEFECT(write_drops_odd_last_byte),
                                                        DEFECT(large_read_flips_a_bit),
                                                        DEFECT(read_offset_has_16_bits),
                                                        DEFECT(copy_ignores_source_offset),
                                                        DEFECT(fill_rounds_up_to_words),
                                                        DEFECT(map_ignores_offset),
                                                        DEFECT(far_sub_buffer_wraps),
                                                        DEFECT(barrier_ignores_events),
                                                        DEFECT(launch_drops_last_layer),
                                                        DEFECT(long_launch_is_cut_short),
                                                        DEFECT(short_argument_loses_a_bit),
                                                        DEFECT(mirror_repeats),
                                                        DEFECT(border_is_never_filtered),
                                                        DEFECT(image_write_drops_last_slice),
                                                        DEFECT(snorm_is_unorm),
                                                        DEFECT(binaries_are_refused),
                                                        DEFECT(large_buffers_leak),
                                                        DEFECT(parent_released_first_crashes),
                                                        DEFECT(image_copy_hangs),
                                                        DEFECT(wrap_sampler_crashes_at_exit),
                                                        DEFECT(some_programs_are_invalid_images),
                                                        DEFECT(compiler_crashes_on_maximum),
                                                        DEFECT(source_is_rewritten),
                                                        DEFECT(results_are_spoilt),
                                                        DEFECT(results_are_42),
                                                        DEFECT(events_answer_wrongly),
                                                        DEFECT(partial_image_read_overruns),
                                                        DEFECT(half_images_crash),
                                                        DEFECT(unfinished_task_crashes_at_exit),
                                                        DEFECT(first_fill_is_lost),
                                                        DEFECT(listing_crashes)};
  if (const char* name = std::getenv("GPUASSAY_DEFECT")) defects.at(name)(table);
}
