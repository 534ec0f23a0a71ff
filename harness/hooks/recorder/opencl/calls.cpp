// Every call that can go wrong: which one is running, and which failed.

#include <cstring>
#include <tuple>

#include "hooks/recorder/opencl/programs.hpp"
#include "opencl/status_names.hpp"

namespace gpuassay::recorder {
namespace {

/// The rest of the recorder.
Table inner;

// A plain pointer, since calls are made after a thread's objects have been destroyed.
thread_local Failure* explanation = nullptr;
thread_local const char* running_call = "";
// Of several threads that are in calls, the last to enter is shown.
std::atomic<const void*> shown_thread = nullptr;

class Running {
 public:
  explicit Running(const char* name) : outer_(std::exchange(running_call, name)) {
    shown_thread = static_cast<const void*>(&running_call);
    show(name);
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    running_call = outer_;
    if (shown_thread == static_cast<const void*>(&running_call)) show(outer_);
    delete std::exchange(explanation, nullptr);
  }

 private:
  static void show(const char* name) {
    auto& call = activity().call;
    std::strncpy(call.data(), name, call.size() - 1);
  }

  const char* outer_;
};

void note_status(cl_int status) {
  if (status == CL_SUCCESS) return;
  Failure failure = explanation != nullptr ? *explanation : Failure();
  failure.call = running_call;
  failure.status = opencl::failed_call(running_call, status).describe_status();
  note(std::move(failure));
}

template <class Given>
void require_alive([[maybe_unused]] Given given) {
  if constexpr (std::is_same_v<Given, cl_mem>) {
    if (was_released(given))
      foresee({.mistake = "it is given a memory object that the program has already released",
               .remedy = "release each memory object once, after its last use"});
  } else if constexpr (std::is_same_v<Given, cl_kernel>) {
    std::unique_lock lock(mutex());
    if (state_of(given).references > 0) return;
    lock.unlock();
    foresee({.mistake = "it is given a kernel that the program has already released",
             .remedy = "release each kernel once, after its last use"});
  }
}

template <auto Function>
void follow(Table& table, const char* call) {
  static const char* const name = call;
  if (table.*Function == nullptr) return;
  table.*Function = [](auto... given) {
    const Running running(name);
    (require_alive(given), ...);
    if constexpr (std::is_same_v<decltype((inner.*Function)(given...)), cl_int>) {
      const cl_int status = (inner.*Function)(given...);
      note_status(status);
      return status;
    } else {
      std::tuple arguments(given...);
      cl_int status = CL_SUCCESS;
      cl_int* const error = std::exchange(std::get<sizeof...(given) - 1>(arguments), &status);
      auto* const made = std::apply(inner.*Function, arguments);
      note_status(status);
      return watch::give(made, status, error);
    }
  };
}

}  // namespace

void explain(Failure failure) {
  delete std::exchange(explanation, new Failure(std::move(failure)));
}

void foresee(Failure failure) {
  failure.call = running_call;
  explain(failure);
  note(std::move(failure));
}

// Queries are left out, since programs ask many that they expect to fail.
void follow_calls(Table& table) {
  inner = table;
  // clang-format off
#define F(name) (follow<&Table::cl##name>(table, "cl" #name))
  F(BuildProgram); F(CloneKernel); F(CompileProgram); F(CreateBuffer); F(CreateBufferWithProperties);
  F(CreateCommandQueue); F(CreateCommandQueueWithProperties); F(CreateContext); F(CreateContextFromType);
  F(CreateImage); F(CreateImage2D); F(CreateImage3D); F(CreateImageWithProperties); F(CreateKernel);
  F(CreateKernelsInProgram); F(CreatePipe); F(CreateProgramWithBinary); F(CreateProgramWithIL);
  F(CreateProgramWithSource); F(CreateSampler); F(CreateSamplerWithProperties); F(CreateSubBuffer);
  F(CreateSubDevices); F(CreateUserEvent); F(EnqueueBarrierWithWaitList); F(EnqueueCopyBuffer);
  F(EnqueueCopyBufferRect); F(EnqueueCopyBufferToImage); F(EnqueueCopyImage); F(EnqueueCopyImageToBuffer);
  F(EnqueueFillBuffer); F(EnqueueFillImage); F(EnqueueMapBuffer); F(EnqueueMapImage); F(EnqueueMarkerWithWaitList);
  F(EnqueueMigrateMemObjects); F(EnqueueNativeKernel); F(EnqueueNDRangeKernel); F(EnqueueReadBuffer);
  F(EnqueueReadBufferRect); F(EnqueueReadImage); F(EnqueueSVMFree); F(EnqueueSVMMap); F(EnqueueSVMMemcpy);
  F(EnqueueSVMMemFill); F(EnqueueSVMUnmap); F(EnqueueTask); F(EnqueueUnmapMemObject); F(EnqueueWriteBuffer);
  F(EnqueueWriteBufferRect); F(EnqueueWriteImage); F(Finish); F(Flush); F(GetEventProfilingInfo); F(LinkProgram);
  F(ReleaseCommandQueue); F(ReleaseContext); F(ReleaseEvent); F(ReleaseKernel); F(ReleaseMemObject);
  F(ReleaseProgram); F(ReleaseSampler); F(RetainMemObject); F(SetEventCallback); F(SetKernelArg);
  F(SetKernelArgSVMPointer); F(SetKernelExecInfo); F(SetUserEventStatus); F(WaitForEvents);
#undef F
  // clang-format on
}

}  // namespace gpuassay::recorder
