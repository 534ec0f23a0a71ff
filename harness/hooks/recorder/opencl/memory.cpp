#include "hooks/recorder/opencl/memory.hpp"

#include <fmt/format.h>

#include <tuple>

namespace gpuassay::recorder {
namespace {

constexpr cl_mem_flags host_data = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
constexpr cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags host_access = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;

/// It stays when its object is released, until the driver gives out the handle again.
struct Holder {
  std::weak_ptr<const View> view;
  std::shared_ptr<const View> owned;
  std::size_t references;
};

struct Memories {
  std::unordered_map<cl_mem, Holder> objects;
  std::map<const char*, std::shared_ptr<const View>> shared;
};

std::shared_ptr<Allocation> allocate(std::uint64_t bytes, cl_mem_flags flags) {
  const bool is_hosts = (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_SVM_FINE_GRAIN_BUFFER)) != 0;
  auto allocation = std::make_shared<Allocation>(Allocation{.range = {0, bytes}, .is_hosts = is_hosts});
  if (is_hosts || (flags & CL_MEM_COPY_HOST_PTR) != 0) allocation->written.add({0, bytes});
  return allocation;
}

void add(View view) {
  const auto shared = std::make_shared<const View>(std::move(view));
  the<Memories>().objects[shared->object] = {shared, shared, 1};
}

// What a part does not say of its use, it has from its parent.
void add_part(cl_mem object, cl_mem_flags flags, cl_mem whole, std::optional<Range> range) {
  const std::lock_guard lock(mutex());
  the<Memories>().objects.erase(object);
  const std::shared_ptr<const View> parent = find_view(whole);
  if (!parent) return;
  for (const cl_mem_flags group : {kernel_access, host_access}) {
    if ((flags & group) == 0) flags |= parent->flags & group;
  }
  const std::uint64_t start = parent->range.start;
  add({parent->allocation,
       range ? Range{start + range->start, start + range->end}.within(parent->range) : parent->range, object, flags,
       !range, parent});
}

cl_mem add_buffer(cl_mem object, cl_int status, cl_context context, cl_mem_flags flags, size_t bytes, void* host) {
  if (object == nullptr) {
    if (bytes == 0) {
      explain({.mistake = "it asks for a buffer of 0 bytes", .remedy = "pass a null buffer for an empty array"});
    } else if (status == CL_INVALID_HOST_PTR) {
      explain({.mistake = host == nullptr ? "its flags say to use or copy the host's data, and it gives no pointer"
                                          : "it gives a pointer, and its flags say neither to use nor to copy it",
               .remedy = "give a pointer together with CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR, or neither"});
    } else if (watch::is_shortage(status)) {
      explain_shortage(watch::first_device(context), bytes, false);
    }
    return object;
  }
  const std::lock_guard lock(mutex());
  const auto shared = (flags & CL_MEM_USE_HOST_PTR) != 0 ? find_shared(host) : nullptr;
  const std::uint64_t start = shared ? shared->range.start : 0;
  add({shared ? shared->allocation : allocate(bytes, flags), {start, start + bytes}, object, flags});
  return object;
}

cl_mem add_image(cl_mem image, cl_mem_flags flags, cl_mem storage) {
  if (image == nullptr) return image;
  if (storage != nullptr) {
    add_part(image, flags, storage, std::nullopt);
    return image;
  }
  const auto bytes = std::max<std::size_t>(ask<std::size_t>(below.clGetMemObjectInfo, image, CL_MEM_SIZE), 1);
  const std::lock_guard lock(mutex());
  add({allocate(bytes, flags), {0, bytes}, image, flags, true});
  return image;
}

// Drivers differ in which of these they notice.
void check_part(cl_mem parent, cl_mem_flags flags, const cl_buffer_region& part) {
  const auto whole = ask<std::size_t>(below.clGetMemObjectInfo, parent, CL_MEM_SIZE);
  cl_device_id device = watch::first_device(watch::context_of(parent));
  const cl_uint step = std::max(ask<cl_uint>(below.clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U);
  if ((flags & (host_data | CL_MEM_ALLOC_HOST_PTR)) != 0) {
    explain({.mistake = "its flags have CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR or CL_MEM_ALLOC_HOST_PTR, which a "
                        "sub-buffer inherits and may not be given",
             .remedy = "pass 0 as the sub-buffer's flags, and not those of its parent"});
  } else if (part.origin > whole || part.size > whole - part.origin) {
    const bool is_end = part.size > part.origin && part.size <= whole;
    foresee({.mistake = fmt::format("it asks for {} bytes from byte {} on, of a buffer that has {}", part.size,
                                    part.origin, whole),
             .remedy = is_end ? fmt::format("a region has a size, and not an end: pass {}", part.size - part.origin)
                              : "keep the origin plus the size within the parent"});
  } else if (part.origin % step != 0) {
    explain({.mistake = fmt::format("its origin is byte {}, and the device needs a multiple of {}", part.origin, step),
             .remedy = "align the origin to CL_DEVICE_MEM_BASE_ADDR_ALIGN, or pass the kernel an offset"});
  }
}

cl_mem create_part(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void* info, cl_int* error) {
  const auto* region = static_cast<const cl_buffer_region*>(info);
  if (region != nullptr && parent != nullptr && !was_released(parent)) check_part(parent, flags, *region);
  cl_mem part = next.clCreateSubBuffer(parent, flags, type, info, error);
  if (part != nullptr && region != nullptr)
    add_part(part, flags, parent, Range{region->origin, region->origin + region->size});
  return part;
}

void count_reference(cl_mem object, int change) {
  const std::lock_guard lock(mutex());
  const auto found = the<Memories>().objects.find(object);
  if (found == the<Memories>().objects.end() || (change < 0 && found->second.references == 0)) return;
  Holder& holder = found->second;
  holder.references += change;
  holder.owned = holder.references > 0 ? holder.view.lock() : nullptr;
}

// Its handle may be that of an object that was released.
template <auto Function, auto... Others>
void pass_over(Table& table) {
  table.*Function = [](auto... arguments) {
    cl_mem made = (next.*Function)(arguments...);
    const std::lock_guard lock(mutex());
    the<Memories>().objects.erase(made);
    return made;
  };
  if constexpr (sizeof...(Others) > 0) pass_over<Others...>(table);
}

void* allocate_shared(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint alignment) {
  auto* const start = static_cast<char*>(next.clSVMAlloc(context, flags, bytes, alignment));
  if (start == nullptr) return start;
  const std::shared_ptr<Allocation> allocation = allocate(bytes, flags);
  allocation->shared = start;
  const std::lock_guard lock(mutex());
  the<Memories>().shared[start] = std::make_shared<const View>(View{allocation, {0, bytes}, nullptr, flags});
  return start;
}

}  // namespace

std::shared_ptr<const View> find_view(cl_mem object) {
  const auto found = the<Memories>().objects.find(object);
  return found != the<Memories>().objects.end() ? found->second.view.lock() : nullptr;
}

std::shared_ptr<const View> find_shared(const void* address) {
  const auto* const place = static_cast<const char*>(address);
  const auto after = the<Memories>().shared.upper_bound(place);
  if (after == the<Memories>().shared.begin()) return nullptr;
  const auto& [start, whole] = *std::prev(after);
  View view = *whole;
  view.range.start = reinterpret_cast<std::uintptr_t>(place) - reinterpret_cast<std::uintptr_t>(start);
  view.parent = whole;
  return view.range.bytes() > 0 ? std::make_shared<const View>(std::move(view)) : nullptr;
}

Intervals shared_addresses() {
  Intervals addresses;
  for (const auto& [start, view] : the<Memories>().shared) {
    addresses.add({reinterpret_cast<std::uintptr_t>(start), reinterpret_cast<std::uintptr_t>(start) + view->range.end});
  }
  return addresses;
}

bool was_released(cl_mem object) {
  const std::lock_guard lock(mutex());
  const auto found = the<Memories>().objects.find(object);
  return found != the<Memories>().objects.end() && found->second.view.expired();
}

void forget_shared(const void* address) {
  const std::lock_guard lock(mutex());
  the<Memories>().shared.erase(static_cast<const char*>(address));
}

void explain_shortage(cl_device_id device, std::uint64_t asked, bool is_counted) {
  constexpr std::size_t holders_shown = 3;
  const auto room = ask<cl_ulong>(next.clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE);
  const auto largest = ask<cl_ulong>(next.clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  Failure failure{.kind = Failure::Kind::memory, .device = name_of(device)};
  if (!is_counted && asked > largest) {
    failure.mistake = fmt::format("it asks for {}, and the device allows {} in one allocation", format_bytes(asked),
                                  format_bytes(largest));
    failure.remedy = "work on the data in parts, each within CL_DEVICE_MAX_MEM_ALLOC_SIZE";
    return explain(std::move(failure));
  }
  std::map<std::uint64_t, std::uint64_t, std::greater<>> counts;
  std::uint64_t held = 0;
  const std::lock_guard lock(mutex());
  const auto count = [&](const std::shared_ptr<const View>& view) {
    if (!view || view->parent) return;
    ++counts[view->allocation->range.bytes()];
    held += view->allocation->range.bytes();
  };
  std::ranges::for_each(the<Memories>().objects, [&](const auto& entry) { count(entry.second.view.lock()); });
  std::ranges::for_each(the<Memories>().shared, [&](const auto& entry) { count(entry.second); });
  std::vector<std::string> holders;
  for (auto size = counts.begin(); size != counts.end() && holders.size() < holders_shown;) {
    const std::string rounded = format_bytes(size->first);
    std::uint64_t many = 0;
    for (; size != counts.end() && format_bytes(size->first) == rounded; ++size) {
      many += size->second;
    }
    holders.push_back(fmt::format("{} of {}", many, rounded));
  }
  const std::uint64_t others = held - (is_counted ? std::min(asked, held) : 0);
  failure.mistake = fmt::format("it needs {}, while the program holds {} more on a device of {}", format_bytes(asked),
                                format_bytes(others), format_bytes(room));
  if (!holders.empty()) failure.mistake += fmt::format("; its largest allocations are {}", fmt::join(holders, ", "));
  if (is_counted) failure.mistake += "; the driver finds memory only when a command first uses it";
  failure.is_programs = others >= asked || others + asked > room;
  failure.remedy = failure.is_programs
                       ? "release memory that is no longer needed (in Python, dead arrays may wait for gc.collect()), "
                         "or use smaller arrays; `gpuassay watch` shows what is held"
                       : "see whether another program holds the device's memory, or the host's";
  explain(std::move(failure));
}

void follow_memory(Table& table) {
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t bytes, void* host, cl_int* error) {
    cl_mem made = next.clCreateBuffer(context, flags, bytes, host, error);
    return add_buffer(made, *error, context, flags, bytes, host);
  };
  table.clCreateBufferWithProperties = [](cl_context context, auto properties, cl_mem_flags flags, size_t bytes,
                                          void* host, cl_int* error) {
    cl_mem made = next.clCreateBufferWithProperties(context, properties, flags, bytes, host, error);
    return add_buffer(made, *error, context, flags, bytes, host);
  };
  table.clCreateSubBuffer = create_part;
  table.clCreateImage = [](cl_context context, cl_mem_flags flags, auto format, auto shape, auto... rest) {
    cl_mem made = next.clCreateImage(context, flags, format, shape, rest...);
    return add_image(made, flags, made != nullptr ? shape->buffer : nullptr);
  };
  table.clCreateImageWithProperties = [](cl_context context, auto properties, cl_mem_flags flags, auto format,
                                         auto shape, auto... rest) {
    cl_mem made = next.clCreateImageWithProperties(context, properties, flags, format, shape, rest...);
    return add_image(made, flags, made != nullptr ? shape->buffer : nullptr);
  };
  table.clCreateImage2D = [](cl_context context, cl_mem_flags flags, auto... rest) {
    return add_image(next.clCreateImage2D(context, flags, rest...), flags, nullptr);
  };
  table.clCreateImage3D = [](cl_context context, cl_mem_flags flags, auto... rest) {
    return add_image(next.clCreateImage3D(context, flags, rest...), flags, nullptr);
  };
  pass_over<&Table::clCreatePipe, &Table::clCreateFromGLBuffer, &Table::clCreateFromGLTexture,
            &Table::clCreateFromGLTexture2D, &Table::clCreateFromGLTexture3D, &Table::clCreateFromGLRenderbuffer>(
      table);
  table.clRetainMemObject = [](cl_mem object) {
    count_reference(object, 1);
    return next.clRetainMemObject(object);
  };
  // First, since the driver may then give the handle to another thread.
  table.clReleaseMemObject = [](cl_mem object) {
    count_reference(object, -1);
    return next.clReleaseMemObject(object);
  };
  table.clSVMAlloc = allocate_shared;
  table.clSVMFree = [](cl_context context, void* start) {
    forget_shared(start);
    next.clSVMFree(context, start);
  };
}

}  // namespace gpuassay::recorder
