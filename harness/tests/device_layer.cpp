// An OpenCL layer that plays the kind of sound device that GPUASSAY_DEVICE names.

#include <CL/cl_ext.h>
#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "layer_entry.hpp"

namespace {

using layer::below;
using Table = cl_icd_dispatch;

constexpr size_t mebibyte = 1 << 20;

std::map<cl_uint, std::string> answers;
// What goes before the driver's own answer.
std::map<cl_uint, std::string> openings;

template <class Value>
void claim(cl_uint question, const Value& value) {
  answers[question].assign(reinterpret_cast<const char*>(&value), sizeof(value));
}

cl_int answer_or(cl_int status, cl_uint question, size_t room, void* answer, size_t* size) {
  if (!answers.contains(question)) return status;
  const std::string& bytes = answers.at(question);
  if (answer != nullptr) bytes.copy(static_cast<char*>(answer), room);
  if (size != nullptr) *size = bytes.size();
  return CL_SUCCESS;
}

void claim_extension(const std::string& name) {
  cl_name_version_khr entry{CL_MAKE_VERSION_KHR(1, 0, 0), {}};
  name.copy(entry.name, sizeof(entry.name) - 1);
  openings[CL_DEVICE_EXTENSIONS] += name + " ";
  openings[CL_DEVICE_EXTENSIONS_WITH_VERSION_KHR].append(reinterpret_cast<const char*>(&entry), sizeof(entry));
}

cl_int describe(cl_device_id device, cl_device_info question, size_t room, void* answer, size_t* size) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (size_t bytes = 0; openings.contains(question) && !answers.contains(question)) {
    below.clGetDeviceInfo(device, question, 0, nullptr, &bytes);
    std::string own(bytes, '\0');
    below.clGetDeviceInfo(device, question, bytes, own.data(), nullptr);
    answers[question] = openings[question] + own;
  }
  return answer_or(below.clGetDeviceInfo(device, question, room, answer, size), question, room, answer, size);
}

template <class Result>
Result refuse(cl_int status, cl_int* error) {
  if (error != nullptr) *error = status;
  return nullptr;
}

// The first process to take the lock keeps it until it exits.
void admits_one_process(Table& table) {
  table.clCreateContext = [](auto properties, auto count, auto devices, auto notify, auto data, cl_int* error) {
    static const int lock =
        open((std::getenv("GPUASSAY_TEST_NOTES") + std::string("/lock")).c_str(), O_CREAT | O_CLOEXEC, 0600);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) return refuse<cl_context>(CL_INVALID_DEVICE, error);
    return below.clCreateContext(properties, count, devices, notify, data, error);
  };
}

// As NVIDIA's driver answers on a card that is nearly full.
void has_room_for_one_context(Table& table) {
  claim(CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong{1024 * mebibyte});
  static std::atomic<int> contexts = 0;
  table.clCreateContext = [](auto properties, auto count, auto devices, auto notify, auto data, cl_int* error) {
    if (++contexts > 1) return refuse<cl_context>(CL_OUT_OF_HOST_MEMORY, error);
    return below.clCreateContext(properties, count, devices, notify, data, error);
  };
  table.clCreateContextFromType = [](auto, auto, auto, auto, cl_int* error) {
    return refuse<cl_context>(CL_DEVICE_NOT_AVAILABLE, error);
  };
}

template <size_t gibibytes>
void nearly_full(Table& table) {
  claim(CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong{gibibytes * 1024 * mebibyte});
  table.clCreateBuffer = [](auto context, auto flags, size_t bytes, auto host, cl_int* error) {
    if (bytes > 16 * mebibyte) return refuse<cl_mem>(CL_MEM_OBJECT_ALLOCATION_FAILURE, error);
    return below.clCreateBuffer(context, flags, bytes, host, error);
  };
}

// Kernels allow smaller work-groups than the device does, and there is as little local and constant memory as only the
// embedded profile allows.
void small_limits(Table& table) {
  static constexpr size_t group_size = 32;
  static constexpr cl_ulong local_bytes = 8192;
  claim(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE");
  claim_extension("cles_khr_int64");
  claim(CL_KERNEL_WORK_GROUP_SIZE, group_size);
  claim(CL_DEVICE_LOCAL_MEM_SIZE, local_bytes);
  claim(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, cl_ulong{1024});
  table.clGetKernelWorkGroupInfo = [](auto kernel, auto device, auto question, auto... rest) {
    return answer_or(below.clGetKernelWorkGroupInfo(kernel, device, question, rest...), question, rest...);
  };
  table.clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset, auto global, auto local,
                                    auto... rest) {
    size_t items = 1;
    for (cl_uint axis = 0; local != nullptr && axis < rank; ++axis) {
      items *= local[axis];
    }
    cl_ulong used = 0;
    below.clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(used), &used, nullptr);
    if (items > group_size || used > local_bytes) return CL_INVALID_WORK_GROUP_SIZE;
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, rest...);
  };
}

void embedded_without_long(Table& table) {
  claim(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE");
  claim(CL_DEVICE_EXTENSIONS, "");
  answers[CL_DEVICE_EXTENSIONS_WITH_VERSION_KHR] = "";
  // Nothing builds, but the driver still judges the options and calls the callback.
  table.clBuildProgram = [](auto... arguments) {
    const cl_int status = below.clBuildProgram(arguments...);
    return status == CL_SUCCESS ? CL_BUILD_PROGRAM_FAILURE : status;
  };
}

void embedded_without_compiler(Table& table) {
  claim(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE");
  claim_extension("cles_khr_int64");
  claim(CL_DEVICE_COMPILER_AVAILABLE, cl_bool{CL_FALSE});
  claim(CL_DEVICE_LINKER_AVAILABLE, cl_bool{CL_FALSE});
  table.clBuildProgram = [](auto...) { return CL_COMPILER_NOT_AVAILABLE; };
}

// The test supplies its functions, where a kernel enables them.
void sub_groups_as_extension(Table& /*table*/) {
  claim(CL_DEVICE_VERSION, "OpenCL 2.0 ");
  claim(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 2.0 ");
  claim_extension("cl_khr_subgroups");
}

// Whether a command waits for a user event that has not been set.
std::atomic<bool> is_gated = false;

void note_waits(cl_uint count, const cl_event* events) {
  for (cl_event event : std::span(events, count)) {
    cl_command_type type = 0;
    cl_int state = CL_COMPLETE;
    below.clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof(type), &type, nullptr);
    below.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, nullptr);
    if (type == CL_COMMAND_USER && state > CL_COMPLETE) is_gated = true;
  }
}

template <auto release>
void abort_if_gated(Table& table) {
  table.*release = [](auto object) {
    if (is_gated) std::abort();
    return (below.*release)(object);
  };
}

// A release of anything but an event is undefined while a launch waits for a user event (clSetUserEventStatus).
void strict_about_releases(Table& table) {
  table.clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset, auto global, auto local,
                                    auto count, auto events, auto event) {
    note_waits(count, events);
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, count, events, event);
  };
  table.clSetUserEventStatus = [](auto... all) {
    is_gated = false;
    return below.clSetUserEventStatus(all...);
  };
  abort_if_gated<&Table::clReleaseKernel>(table);
  abort_if_gated<&Table::clReleaseProgram>(table);
  abort_if_gated<&Table::clReleaseMemObject>(table);
  abort_if_gated<&Table::clReleaseCommandQueue>(table);
  abort_if_gated<&Table::clReleaseContext>(table);
}

// Its host is so busy that every wait for the device takes far longer than the work.
void slow_to_wake(Table& table) {
  table.clFinish = [](auto queue) {
    const cl_int status = below.clFinish(queue);
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    return status;
  };
}

void embedded_without_filters(Table& table) {
  claim(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE");
  claim(CL_DEVICE_EXTENSIONS, "cles_khr_int64");
  claim(CL_DEVICE_EXTENSIONS_WITH_VERSION_KHR, cl_name_version_khr{CL_MAKE_VERSION_KHR(1, 0, 0), "cles_khr_int64"});
  table.clCreateSampler = [](auto context, auto normalized, auto address, auto /*filter*/, auto error) {
    return below.clCreateSampler(context, normalized, address, CL_FILTER_NEAREST, error);
  };
}

// A buffer larger than it reports would take the host down.
void integrated_gpu(Table& table) {
  claim(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
  claim(CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong{1024 * mebibyte});
  table.clCreateBuffer = [](auto context, auto flags, size_t bytes, auto... rest) {
    if (bytes > 1024 * mebibyte) std::abort();
    return below.clCreateBuffer(context, flags, bytes, rest...);
  };
}

void amd_gpu(Table& /*table*/) {
  claim(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
  claim(CL_DEVICE_EXTENSIONS, "cl_amd_device_attribute_query");
  std::array<cl_uchar, 24> topology{1};
  topology[21] = 0xC3;
  topology[22] = 2;
  claim(CL_DEVICE_TOPOLOGY_AMD, topology);
}

void mig_instance(Table& /*table*/) {
  claim(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
  claim(CL_DEVICE_NAME, "NVIDIA H100 MIG 1g.10gb");
  claim(CL_DEVICE_EXTENSIONS, "cl_khr_pci_bus_info cl_khr_device_uuid");
  claim(CL_DEVICE_PCI_BUS_INFO_KHR, cl_device_pci_bus_info_khr{0, 0xC3, 0, 0});
  claim(CL_DEVICE_UUID_KHR, std::array<cl_uchar, 16>{1, 2, 3, 4});
}

// Intel's unified shared memory, and an allocator of another vendor's.
void unified_memory(Table& table) {
  table.clGetExtensionFunctionAddressForPlatform = [](auto /*platform*/, const char* name) {
    const auto allocate = +[](cl_context, cl_device_id, const void*, size_t, cl_uint, cl_int* error) {
      *error = CL_SUCCESS;
      return std::malloc(1);
    };
    const auto release = +[](cl_context, void* start) {
      std::free(start);
      return CL_SUCCESS;
    };
    return std::string(name).find("Free") != std::string::npos ? reinterpret_cast<void*>(release)
                                                               : reinterpret_cast<void*>(allocate);
  };
}

}  // namespace

void layer::install(cl_icd_dispatch& table) {
  table.clGetDeviceInfo = describe;
  const std::map<std::string, void (*)(Table&)> kinds{{"admits_one_process", admits_one_process},
                                                      {"has_room_for_one_context", has_room_for_one_context},
                                                      {"small_and_full", nearly_full<1>},
                                                      {"large_and_full", nearly_full<64>},
                                                      {"small_limits", small_limits},
                                                      {"embedded_without_long", embedded_without_long},
                                                      {"embedded_without_filters", embedded_without_filters},
                                                      {"embedded_without_compiler", embedded_without_compiler},
                                                      {"sub_groups_as_extension", sub_groups_as_extension},
                                                      {"strict_about_releases", strict_about_releases},
                                                      {"slow_to_wake", slow_to_wake},
                                                      {"integrated_gpu", integrated_gpu},
                                                      {"amd_gpu", amd_gpu},
                                                      {"mig_instance", mig_instance},
                                                      {"unified_memory", unified_memory}};
  kinds.at(std::getenv("GPUASSAY_DEVICE"))(table);
}
