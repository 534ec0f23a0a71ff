#include "gpuassay/driver_call.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace gpuassay {
namespace {

char* map_file() {
  const char* path = secure_getenv(RunningCall::file_variable);
  const int file = path == nullptr ? -1 : open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  // This never shortens a file, and fails on what is not one.
  void* bytes = posix_fallocate(file, 0, RunningCall::file_bytes) != 0
                    ? MAP_FAILED
                    : mmap(nullptr, RunningCall::file_bytes, PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return bytes == MAP_FAILED ? nullptr : static_cast<char*>(bytes);
}

}  // namespace

RunningCall::RunningCall(const char* name) noexcept {
  thread_local char* const note = gettid() == getpid() ? map_file() : nullptr;
  note_ = note;
  if (note != nullptr) std::strncpy(note, name, file_bytes - 1);
}

}  // namespace gpuassay
