#include "watch/hooks/opencl_objects.hpp"

namespace gpuassay::watch {

void OpenClObjects::add(cl_mem object, client::Claim claim) {
  const std::lock_guard lock(mutex_);
  objects_[object] = {.memory = std::make_shared<Memory>(Memory{std::move(claim)})};
}

void OpenClObjects::add_view(cl_mem object, cl_mem parent) {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find(parent);
  if (found == objects_.end()) return;
  // The program can get the parent back from the view, and retain it again.
  ++found->second.references;
  objects_[object] = Object{found->second.memory, 1, parent};
}

void OpenClObjects::retain(cl_mem object) {
  const std::lock_guard lock(mutex_);
  if (const auto found = objects_.find(object); found != objects_.end()) ++found->second.references;
}

void OpenClObjects::release(cl_mem object) {
  const std::lock_guard lock(mutex_);
  for (auto found = objects_.find(object); found != objects_.end() && --found->second.references == 0;) {
    cl_mem parent = found->second.parent;
    objects_.erase(found);
    found = objects_.find(parent);
  }
}

bool OpenClObjects::use(std::span<const cl_mem> objects, cl_kernel kernel) {
  const std::lock_guard lock(mutex_);
  const auto is_backed = [&](cl_mem object) {
    const auto found = objects_.find(object);
    if (found == objects_.end()) return true;
    Memory& memory = *found->second.memory;
    memory.used = memory.used || memory.claim.use();
    return memory.used;
  };
  if (!std::all_of(objects.begin(), objects.end(), is_backed)) return false;
  const auto found = kernels_.find(kernel);
  if (found == kernels_.end()) return true;
  const auto& arguments = found->second.arguments;
  return std::all_of(arguments.begin(), arguments.end(), [&](const auto& entry) { return is_backed(entry.second); });
}

void OpenClObjects::add_svm(const void* start, std::size_t bytes, client::Claim claim) {
  const std::lock_guard lock(mutex_);
  svm_[reinterpret_cast<std::uintptr_t>(start)] = {bytes, std::move(claim)};
}

std::pair<std::size_t, client::Claim> OpenClObjects::take_svm(const void* start) {
  const std::lock_guard lock(mutex_);
  auto node = svm_.extract(reinterpret_cast<std::uintptr_t>(start));
  if (node.empty()) return {};
  return std::move(node.mapped());
}

bool OpenClObjects::is_in_svm(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  const auto after = svm_.upper_bound(place);
  return after != svm_.begin() && place - std::prev(after)->first < std::prev(after)->second.first;
}

void OpenClObjects::set_argument(cl_kernel kernel, cl_uint index, cl_mem value) {
  const std::lock_guard lock(mutex_);
  kernels_[kernel].arguments[index] = objects_.contains(value) ? value : nullptr;
}

void OpenClObjects::copy_arguments(cl_kernel from, cl_kernel to) {
  const std::lock_guard lock(mutex_);
  kernels_[to] = {.arguments = kernels_[from].arguments};
}

void OpenClObjects::retain(cl_kernel kernel) {
  const std::lock_guard lock(mutex_);
  ++kernels_[kernel].references;
}

void OpenClObjects::release(cl_kernel kernel) {
  const std::lock_guard lock(mutex_);
  if (--kernels_[kernel].references == 0) kernels_.erase(kernel);
}

}  // namespace gpuassay::watch
