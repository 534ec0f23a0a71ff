#include "sequences/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>

namespace gpuassay::sequences {
namespace {

const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));

std::size_t round_up(std::size_t bytes, std::size_t step) {
  return (bytes + step - 1) / step * step;
}

// A ring, so that commands which a failed script left running do not write into the next one's memory.
std::byte* take_static(std::size_t bytes) {
  alignas(host_alignment) static std::array<std::byte, 8 * static_bytes> ring;
  static std::size_t used = 0;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (used + bytes > ring.size()) used = 0;
  used += bytes;
  return ring.data() + used - bytes;
}

}  // namespace

std::shared_ptr<std::byte> allocate_host(HostKind kind, std::size_t bytes, std::size_t skew) {
  const std::size_t whole = round_up(bytes + skew + 1, host_alignment);
  if (kind == HostKind::in_static) return {take_static(whole) + skew, [](std::byte*) {}};
  if (kind == HostKind::heap) {
    auto* const start = static_cast<std::byte*>(std::aligned_alloc(host_alignment, whole));
    if (start == nullptr) throw std::bad_alloc();
    return {start + skew, [start](std::byte*) { std::free(start); }};
  }
  const std::size_t usable = round_up(whole, page);
  const int sharing = kind == HostKind::mapped ? MAP_SHARED : MAP_PRIVATE;
  void* const pages = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  auto* const start = static_cast<std::byte*>(pages);
  mprotect(start + usable, page, PROT_NONE);
  // Past the user's limit on locked memory it stays ordinary memory, which is as legal.
  if (kind == HostKind::locked) mlock(start, usable);
  return {start + (kind == HostKind::page_end ? usable - bytes : skew),
          [pages, usable](std::byte*) { munmap(pages, usable + page); }};
}

void make_read_only(std::byte* start, std::size_t bytes) {
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(start) % page;
  mprotect(start - skew, bytes + skew, PROT_READ);
}

}  // namespace gpuassay::sequences
