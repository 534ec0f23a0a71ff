#include "hooks/recorder/cuda/modules.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <cstring>
#include <deque>
#include <unordered_map>

#include "recording/cuda_image.hpp"
#include "support/files.hpp"

namespace gpuassay::recorder {
namespace {

// A library's fatbin has code for every architecture, and only one is wanted.
constexpr std::size_t largest_fatbin = 4 * MiB;
constexpr std::size_t largest_cubin = 24 * MiB;
constexpr std::size_t most_cubin_bytes = 256 * MiB;

/// One that lies in a loaded file is not copied: a library of CUDA's loads thousands.
struct Image {
  std::string_view bytes;
  std::string copy = {};
};

struct Modules {
  std::unordered_map<const void*, std::shared_ptr<const Image>> images;
  std::shared_ptr<const Image> last;
  std::deque<std::shared_ptr<const Image>> cubins;  ///< As the driver loaded them, the latest first.
  std::size_t cubin_bytes = 0;
  std::unordered_map<CUfunction, std::shared_ptr<const CudaKernel>> kernels;
};

std::shared_ptr<const Image> copy_of(std::string bytes) {
  const auto image = std::make_shared<Image>(Image{{}, std::move(bytes)});
  image->bytes = image->copy;
  return image;
}

void add(const void* handle, std::shared_ptr<const Image> image) {
  const std::lock_guard lock(mutex());
  if (handle != nullptr) the<Modules>().images[handle] = image;
  the<Modules>().last = std::move(image);
}

std::shared_ptr<const Image> image_of(const void* handle) {
  const std::lock_guard lock(mutex());
  const auto found = the<Modules>().images.find(handle);
  return found != the<Modules>().images.end() ? found->second : nullptr;
}

std::shared_ptr<const Image> find_cubin(const std::string& kernel) {
  const std::string section = ".text." + kernel + '\0';
  const std::lock_guard lock(mutex());
  for (const auto& cubin : the<Modules>().cubins) {
    if (memmem(cubin->bytes.data(), cubin->bytes.size(), section.data(), section.size()) != nullptr) return cubin;
  }
  return nullptr;
}

// Which of them made a kernel is not seen, but a program seldom has both.
Code::Maker find_maker() {
  Code::Maker maker = Code::Maker::unknown;
  const auto look = [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
    if (std::strstr(library->dlpi_name, "libtriton") != nullptr)
      *static_cast<Code::Maker*>(found) = Code::Maker::triton;
    if (std::strstr(library->dlpi_name, "xla_cuda") != nullptr) *static_cast<Code::Maker*>(found) = Code::Maker::xla;
    return 0;
  };
  dl_iterate_phdr(look, &maker);
  return maker;
}

// Their few kernels that have PTX have it for later cards.
bool is_called_by_nvidias_library() {
  std::array<void*, 24> frames{};
  const int count = backtrace(frames.data(), frames.size());
  return std::any_of(frames.begin(), frames.begin() + count, [](void* frame) {
    Dl_info file{};
    if (dladdr(frame, &file) == 0) return false;
    const std::array names{"/libcudnn",    "/libcublas", "/libcufft", "/libcusolver",
                           "/libcusparse", "/libcurand", "/libnccl"};
    return std::ranges::any_of(names, [&](const char* name) { return std::strstr(file.dli_fname, name) != nullptr; });
  });
}

Key note_code(const Image& image) {
  const DeviceName device = current_device();
  const Key key = key_of(image.bytes, key_of(device.name));
  if (!board().is_first(key)) return key;
  const auto language = is_ptx(image.bytes) ? launch::Language::ptx : launch::Language::cuda_binary;
  board().add(
      Code{.key = key, .program = {language, std::string(image.bytes)}, .device = device, .maker = find_maker()});
  return key;
}

std::optional<std::vector<Range>> find_parameters(CUfunction function) {
  for (const char* question : {"cuKernelGetParamInfo", "cuFuncGetParamInfo"}) {
    std::vector<Range> places;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    CUresult status = CUDA_SUCCESS;
    while ((status = watch::driver_status(question, function, places.size(), &offset, &bytes)) == CUDA_SUCCESS) {
      places.push_back({offset, offset + bytes});
    }
    // That status is the only sign of the list's end.
    if (status == CUDA_ERROR_INVALID_VALUE && (!places.empty() || question[2] == 'F')) return places;
  }
  return std::nullopt;
}

// Getting a function loads its module, as its launch is about to.
std::map<std::string, Range> find_globals(CUfunction function, const std::string& kernel, const Image& image) {
  constexpr std::size_t most_globals = 64;
  constexpr std::size_t largest_global = 16 * MiB;
  if (CUfunction own = nullptr; call_driver("cuKernelGetFunction", &own, function)) function = own;
  call_driver("cuFuncLoad", function);
  const std::shared_ptr<const Image> cubin =
      is_fatbin(image.bytes) || is_ptx(image.bytes) ? find_cubin(kernel) : nullptr;
  const std::vector<std::string> names = globals_of((cubin ? *cubin : image).bytes);
  std::map<std::string, Range> globals;
  CUmodule module = nullptr;
  if (names.size() > most_globals || !call_driver("cuFuncGetModule", &module, function)) return globals;
  for (const std::string& name : names) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if (call_driver("cuModuleGetGlobal_v2", &address, &bytes, module, name.c_str()) && bytes <= largest_global)
      globals[name] = {address, address + bytes};
  }
  return globals;
}

}  // namespace

void add_image(const void* handle, const void* image) {
  if (image == nullptr) return;
  const std::string_view bytes = whole_image(image);
  Dl_info file{};
  add(handle, dladdr(bytes.data(), &file) != 0 && is_fatbin(bytes) ? std::make_shared<const Image>(Image{bytes})
                                                                   : copy_of(std::string(bytes)));
}

void add_image_file(const void* handle, const char* file) {
  if (auto bytes = file != nullptr ? support::read_file(file) : std::nullopt) add(handle, copy_of(std::move(*bytes)));
}

void add_part(const void* part, const void* whole) {
  const std::shared_ptr<const Image> image = image_of(whole);
  const std::lock_guard lock(mutex());
  the<Modules>().images[part] = image;
}

void forget_image(const void* handle) {
  const std::shared_ptr<const Image> image = image_of(handle);
  const std::lock_guard lock(mutex());
  Modules& modules = the<Modules>();
  modules.kernels.clear();
  if (image) std::erase_if(modules.images, [&](const auto& entry) { return entry.second == image; });
  if (modules.last == image) modules.last.reset();
}

void follow_load(const CUpti_ModuleResourceData& module) {
  if (module.pCubin == nullptr || module.cubinSize > largest_cubin) return;
  const std::lock_guard lock(mutex());
  Modules& modules = the<Modules>();
  modules.cubins.push_front(copy_of({module.pCubin, module.cubinSize}));
  for (modules.cubin_bytes += module.cubinSize; modules.cubin_bytes > most_cubin_bytes; modules.cubins.pop_back()) {
    modules.cubin_bytes -= modules.cubins.back()->bytes.size();
  }
}

std::shared_ptr<const CudaKernel> find_kernel(CUfunction function, const char* name) {
  if (const std::lock_guard lock(mutex()); the<Modules>().kernels.contains(function))
    return the<Modules>().kernels.at(function);
  const Aside aside;
  CudaKernel kernel{0, name != nullptr ? name : "", false, false, find_parameters(function)};
  std::shared_ptr<const Image> image = image_of(function);
  for (const char* question : {"cuKernelGetLibrary", "cuFuncGetModule"}) {
    if (void* whole = nullptr; !image && call_driver(question, &whole, function)) image = image_of(whole);
  }
  const bool is_large = image && is_fatbin(image->bytes) && image->bytes.size() > largest_fatbin;
  const bool is_nvidias = is_called_by_nvidias_library();
  const bool lacks_ptx = image && is_fatbin(image->bytes) && (is_nvidias || !has_ptx(image->bytes));
  if (const auto cubin = !image || is_large || lacks_ptx ? find_cubin(kernel.name) : nullptr) image = cubin;
  kernel.maker = find_maker();
  kernel.has_code = image && image->bytes.size() <= largest_cubin;
  kernel.has_ptx = kernel.has_code && !is_nvidias && has_ptx(image->bytes);
  if (kernel.has_code) kernel.globals = find_globals(function, kernel.name, *image);
  const Key code = kernel.has_code ? note_code(*image) : 0;
  kernel.key = key_of(kernel.name, code);
  if (board().is_first(key_of("kernel", kernel.key))) board().add(Kernel{kernel.key, code, kernel.name});
  const std::lock_guard lock(mutex());
  return the<Modules>().kernels[function] = std::make_shared<const CudaKernel>(std::move(kernel));
}

Key note_code_of(const void* handle) {
  std::shared_ptr<const Image> image = image_of(handle);
  if (const std::lock_guard lock(mutex()); !image) image = the<Modules>().last;
  return image && image->bytes.size() <= largest_cubin ? note_code(*image) : 0;
}

}  // namespace gpuassay::recorder
