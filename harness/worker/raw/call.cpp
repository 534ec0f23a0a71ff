#include "raw/call.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>

#include "gpuassay/error.hpp"

namespace gpuassay::raw {

void* find_entry(const char* name, const char* symbol) {
  // These are left to the exit, since handles may be released while static objects go.
  static auto* const mutex = new std::mutex;
  static auto* const found = new std::map<std::string_view, void*>;
  const std::scoped_lock lock(*mutex);
  void*& entry = (*found)[symbol];
  if (entry != nullptr) return entry;
  const bool is_cuda = std::string_view(symbol).starts_with("cu");
  entry = dlsym(is_cuda ? dlopen("libcuda.so.1", RTLD_NOW) : RTLD_DEFAULT, symbol);
  if (entry == nullptr) throw Unsupported(std::string(is_cuda ? "the driver lacks " : "the loader lacks ") + symbol);
  if (const char* file = std::getenv("GPUASSAY_CALLS_MADE")) std::ofstream(file, std::ios::app) << name << '\n';
  return entry;
}

}  // namespace gpuassay::raw
