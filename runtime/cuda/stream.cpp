// CUDA streams and events.

#include <bit>
#include <future>

#include "session.hpp"

namespace gpuassay::cuda {
namespace {

constexpr std::size_t shared_alignment = 16;

class Marker final : public backend::Marker {
 public:
  Marker(std::shared_ptr<Session> session, CUstream stream) : event_(std::move(session)) {
    GPUASSAY_CUDA_CALL(event_.session(), cuEventCreate, event_.place(), CU_EVENT_DEFAULT);
    GPUASSAY_CUDA_CALL(event_.session(), cuEventRecord, event(), stream);
  }

  void wait() override { GPUASSAY_CUDA_CALL(event_.session(), cuEventSynchronize, event()); }

  bool done() override {
    const CUresult status = event_.session().run(api().cuEventQuery, event());
    if (status != CUDA_ERROR_NOT_READY) event_.session().check(status, "cuEventQuery");
    return status == CUDA_SUCCESS;
  }

  double seconds_since(backend::Marker& start) override {
    float milliseconds = 0;
    GPUASSAY_CUDA_CALL(event_.session(), event_elapsed_time, &milliseconds, static_cast<Marker&>(start).event(),
                       event());
    return 1e-3 * milliseconds;
  }

  CUevent event() const { return event_.get(); }

 private:
  Handle<CUevent, &DriverApi::cuEventDestroy> event_;
};

/// A host function in the stream waits for a promise, which destroying it breaks.
class Gate final : public backend::Gate {
 public:
  Gate(Session& session, CUstream stream) {
    auto opened = std::make_unique<std::future<void>>(open_.get_future());
    const CUhostFn wait = [](void* data) {
      std::unique_ptr<std::future<void>>(static_cast<std::future<void>*>(data))->wait();
    };
    GPUASSAY_CUDA_CALL(session, cuLaunchHostFunc, stream, wait, opened.get());
    [[maybe_unused]] const auto* owned_by_the_stream = opened.release();
  }

 private:
  std::promise<void> open_;
};

class Stream final : public backend::Stream {
 public:
  explicit Stream(const std::shared_ptr<Session>& session) : session_(session), stream_(session) {
    GPUASSAY_CUDA_CALL(*session_, cuStreamCreate, stream_.place(), CU_STREAM_NON_BLOCKING);
  }

  ~Stream() override {
    if (detail::may_call_driver()) session_->run(session_->driver().cuStreamSynchronize, stream());
  }

  std::uintptr_t handle() const noexcept override { return reinterpret_cast<std::uintptr_t>(stream()); }

  void write(backend::Region to, const void* from, bool wait) override {
    GPUASSAY_CUDA_CALL(*session_, cuMemcpyHtoDAsync, address_of(to), from, to.size, stream());
    if (wait) finish();
  }

  void read(backend::Region from, void* to, bool wait) override {
    GPUASSAY_CUDA_CALL(*session_, cuMemcpyDtoHAsync, to, address_of(from), from.size, stream());
    if (wait) finish();
  }

  void copy(backend::Region to, backend::Region from) override {
    GPUASSAY_CUDA_CALL(*session_, cuMemcpyDtoDAsync, address_of(to), address_of(from), to.size, stream());
  }

  void fill(backend::Region to, std::byte value) override {
    GPUASSAY_CUDA_CALL(*session_, cuMemsetD8Async, address_of(to), static_cast<unsigned char>(value), to.size,
                       stream());
  }

  void write_image(backend::Memory& image, const backend::ImageDescription& description, const void* from) override {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = from;
    copy_to_array(copy, image, description);
    finish();
  }

  void copy_image(backend::Memory& image, const backend::ImageDescription& description, backend::Region from) override {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = address_of(from);
    copy_to_array(copy, image, description);
  }

  void launch(backend::Kernel& kernel, const backend::LaunchSize& grid,
              std::span<const backend::Argument> arguments) override {
    struct Word {
      std::uint64_t handle;
      std::uint32_t shared_offset;
    };
    std::vector<Word> words(arguments.size());
    std::vector<const void*> values(arguments.size());
    std::size_t shared_bytes = grid.shared_bytes;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const backend::Argument& argument = arguments[index];
      if (argument.passing == Passing::value) {
        values[index] = argument.value.data();
      } else if (argument.passing == Passing::local) {
        shared_bytes = (shared_bytes + shared_alignment - 1) / shared_alignment * shared_alignment;
        values[index] = &(words[index].shared_offset = static_cast<std::uint32_t>(shared_bytes));
        shared_bytes += argument.region.size;
      } else {
        values[index] = &(words[index].handle = address_of(argument.region));
      }
    }
    const auto local = [&](int axis) { return static_cast<unsigned>(grid.local[axis]); };
    const auto groups = [&](int axis) { return static_cast<unsigned>(grid.global[axis] / grid.local[axis]); };
    GPUASSAY_CUDA_CALL(*session_, cuLaunchKernel, static_cast<Kernel&>(kernel).function, groups(0), groups(1),
                       groups(2), local(0), local(1), local(2), static_cast<unsigned>(shared_bytes), stream(),
                       const_cast<void**>(values.data()), nullptr);
  }

  std::unique_ptr<backend::Marker> record() override { return std::make_unique<Marker>(session_, stream()); }

  void wait_for(backend::Marker& marker) override {
    GPUASSAY_CUDA_CALL(*session_, cuStreamWaitEvent, stream(), static_cast<Marker&>(marker).event(), 0);
  }

  void order(std::uintptr_t earlier, std::uintptr_t later) override {
    const Marker marker(session_, std::bit_cast<CUstream>(earlier));
    GPUASSAY_CUDA_CALL(*session_, cuStreamWaitEvent, std::bit_cast<CUstream>(later), marker.event(), 0);
  }

  std::unique_ptr<backend::Gate> close() override { return std::make_unique<Gate>(*session_, stream()); }

  void finish() override {
    // After a failed wait nothing is known of the memory that the work touched.
    const CUresult status = session_->run(api().cuStreamSynchronize, stream());
    if (status != CUDA_SUCCESS) session_->lose(api().failed_call("cuStreamSynchronize", status));
  }

 private:
  CUstream stream() const { return stream_.get(); }

  void copy_to_array(CUDA_MEMCPY3D& copy, backend::Memory& image, const backend::ImageDescription& description) {
    copy.srcPitch = copy.WidthInBytes = description.row_bytes();
    copy.srcHeight = copy.Height = description.extent[1];
    copy.Depth = description.extent[2];
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = static_cast<Image&>(image).array.get();
    GPUASSAY_CUDA_CALL(*session_, cuMemcpy3DAsync, &copy, stream());
  }

  std::shared_ptr<Session> session_;
  Handle<CUstream, &DriverApi::cuStreamDestroy> stream_;
};

}  // namespace

std::unique_ptr<backend::Stream> Session::make_stream() {
  return std::make_unique<Stream>(shared());
}

}  // namespace gpuassay::cuda
