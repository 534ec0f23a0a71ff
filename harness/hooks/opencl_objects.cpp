#include "hooks/opencl_objects.hpp"

namespace gpuassay::watch {

void OpenClObjects::add(cl_mem object, client::Claim claim) {
  const std::lock_guard lock(mutex_);
  objects_[object] = {.memory = std::make_shared<Memory>(Memory{std::move(claim)})};
  ++unused_;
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

std::optional<OpenClObjects::Released> OpenClObjects::release(cl_mem object) {
  const std::lock_guard lock(mutex_);
  for (auto found = objects_.find(object); found != objects_.end() && --found->second.references == 0;) {
    const auto ended = objects_.extract(found);
    const Object& last = ended.mapped();
    if (last.parent == nullptr) {
      if (!last.memory->used) --unused_;
      return Released{ended.key(), std::move(last.memory->claim)};
    }
    found = objects_.find(last.parent);
  }
  return std::nullopt;
}

bool OpenClObjects::back(Memory& memory) {
  if (!memory.used && memory.claim.use()) {
    memory.used = true;
    --unused_;
  }
  return memory.used;
}

bool OpenClObjects::use(std::span<const cl_mem> objects, cl_kernel kernel) {
  if (unused_ == 0) return true;
  const std::lock_guard lock(mutex_);
  for (cl_mem object : objects) {
    const auto found = object != nullptr ? objects_.find(object) : objects_.end();
    if (found != objects_.end() && !back(*found->second.memory)) return false;
  }
  const auto found = kernels_.find(kernel);
  if (found == kernels_.end()) return true;
  for (const auto& [index, argument] : found->second.unused_arguments) {
    const std::shared_ptr<Memory> memory = argument.lock();
    if (memory && !back(*memory)) return false;
  }
  found->second.unused_arguments.clear();
  return true;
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
  // Then the argument that this one replaces is used or gone too, and does no harm where it is.
  if (unused_ == 0) return;
  const std::lock_guard lock(mutex_);
  auto& arguments = kernels_[kernel].unused_arguments;
  const auto found = objects_.find(value);
  if (found != objects_.end() && !found->second.memory->used) {
    arguments[index] = found->second.memory;
  } else {
    arguments.erase(index);
  }
}

void OpenClObjects::copy_arguments(cl_kernel from, cl_kernel to) {
  const std::lock_guard lock(mutex_);
  kernels_[to] = {.unused_arguments = kernels_[from].unused_arguments};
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
