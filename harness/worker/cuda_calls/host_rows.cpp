// What the host writes and reads: by copies with its own memory, directly, or in a function that a stream calls.

#include "cuda_calls/rows.hpp"

namespace gpuassay::cuda_calls {
namespace {

struct Transfer {
  Stream* stream;
  const Memory& memory;
  Box box;
  Host host;
  Box on_host;
  std::string function;
  Arguments arguments;
};

// A synchronous copy from the host has taken its data when it returns, but need not have ended. One to the host has
// (CUDA's driver API, API synchronization behavior).
void transfer(Model& model, Transfer wanted, bool writes) {
  Store& store = model.stores[wanted.memory.store];
  const bool is_synchronous = wanted.stream == nullptr;
  const Index command =
      model.enqueue(is_synchronous ? model.streams[legacy_stream] : *wanted.stream, {{wanted.memory.store, writes}});
  if (!is_synchronous) wanted.arguments.emplace_back(wanted.stream->handle);
  model.call(is_synchronous ? wanted.function : wanted.function + "Async", wanted.arguments);
  Host& host = wanted.host;
  wanted.on_host.offset += host.margin;
  if (writes) {
    store.recent = wanted.box;
    store.contents.copy(wanted.box, host.contents, wanted.on_host, "a copy from the host");
    if (is_synchronous) model.reuse(host, wanted.on_host.end());
    return;
  }
  host.contents.copy(wanted.on_host, store.contents, wanted.box, {});
  model.put_off(command, model.comparisons("of the host's after " + wanted.function, host.address + -host.margin,
                                           host.contents.pieces()));
  if (is_synchronous) model.learn(model.up_to(command));
}

template <bool writes>
void move_range(Model& model) {
  Stream* const stream = model.pick_stream_or_none();
  const Memory& memory = model.pick_linear("memory");
  const Box range = choose_range(model, memory);
  const Host host = model.host(range.width, writes ? HostUse::source : HostUse::target);
  const bool is_unified = model.choose.flag("unified", 30, !memory.is_on_host());
  const Value own = Value(memory.handle) + range.offset;
  const Value other = host.address.as(is_unified ? "CUdeviceptr" : "");
  const char* const typed = writes ? "cuMemcpyHtoD" : "cuMemcpyDtoH";
  transfer(model,
           {stream, memory, range, host, Box{0, range.width}, is_unified ? "cuMemcpy" : typed,
            Arguments{writes ? own : other, writes ? other : own, range.width}},
           writes);
}

template <bool writes>
void move_box(Model& model) {
  Stream* const stream = model.pick_stream_or_none();
  const Memory& memory =
      model.pick("memory", model.memories, "cuArray3DCreate", [](const Memory& one) { return !one.is_on_host(); });
  const bool is_flat = model.choose.flag("flat", 40);
  const Word step = memory.texel_bytes;
  const Extents extents = choose_extents(model, {&memory}, step, is_flat);
  const Side own = choose_side(model, "own", &memory, extents, step, is_flat);
  Side other = choose_side(model, "host", nullptr, extents, step, is_flat);
  const Host host = model.host(other.box.end(), writes ? HostUse::source : HostUse::target, step);
  other.host = host.address;
  transfer(model,
           {stream, memory, own.box, host, other.box, is_flat ? "cuMemcpy2D" : "cuMemcpy3D",
            Arguments{writes ? describe_copy(own, other, is_flat) : describe_copy(other, own, is_flat)}},
           writes);
}

struct Touch {
  const Memory& memory;
  Box range;
  bool writes;
};

Touch choose_touch(Model& model) {
  const Memory& memory =
      model.pick("memory", model.memories, "cuMemHostAlloc", [](const Memory& one) { return one.host.has_value(); });
  const Box range = choose_range(model, memory);
  return {memory, range, model.choose.flag("writes", 50)};
}

void emit_touch(Model& model, const Touch& touch, const std::string& what) {
  Store& store = model.stores[touch.memory.store];
  const Value address = Value(touch.memory.host.value_or(Slot())) + touch.range.offset;
  for (Step& step : model.comparisons(what, address, store.contents.read(touch.range.offset, touch.range.width))) {
    model.emit(std::move(step.action));
  }
  if (!touch.writes) return;
  const Piece piece = model.fresh(touch.range.width, "the host");
  model.emit(Paint{address, piece});
  store.contents.write(touch.range.offset, piece);
  store.recent = touch.range;
}

void touch_directly(Model& model) {
  const Touch touch = choose_touch(model);
  model.wait_for(model.conflicts({{touch.memory.store, touch.writes}}));
  emit_touch(model, touch, "that the host shares");
}

void touch_in_stream(Model& model) {
  Stream& stream = model.pick_stream();
  const Touch touch = choose_touch(model);
  const bool is_slow = model.choose.flag("slow", 40);
  const bool is_callback = model.choose.flag("callback", 35);
  const Index command = model.enqueue(stream, {{touch.memory.store, touch.writes}});
  std::optional<Slot> status;
  if (is_callback) status = model.variable("status", "CUresult", sizeof(CUresult));
  const Index block = model.write_block(
      [&] {
        if (status) model.expect("a callback's status", *status, Relation::equal, NAMED(CUDA_SUCCESS));
        if (is_slow) model.emit(Pause{1});
        emit_touch(model, touch, "that a stream's function sees");
      },
      status);
  if (is_callback) {
    model.call("cuStreamAddCallback", {stream.handle, Notify{block}, 0});
  } else {
    model.call("cuLaunchHostFunc", {stream.handle, Notify{block, false}});
  }
  model.put_off(command, {Step{Await{block, "a stream's function"}, 0, "It runs once (cuLaunchHostFunc)."}});
}

}  // namespace

Rows host_rows() {
  constexpr std::string_view copying =
      "A copy to or from any memory of the host's moves the given bytes and no others, in the order of its stream "
      "(cuMemcpyHtoD, cuMemcpyDtoH, cuMemcpy3D; CUDA's driver API, API synchronization behavior).";
  return {
      {"cuMemcpyHtoD", 5, move_range<true>, copying, 85},
      {"cuMemcpyDtoH", 6, move_range<false>, copying, 85},
      {"box_from_host", 3, move_box<true>, copying},
      {"box_to_host", 3, move_box<false>, copying},
      {"host_access", 3, touch_directly,
       "The host and the device see each other's writes to mapped or managed memory, once the work has been waited for "
       "(cuMemHostAlloc, cuMemHostRegister, cuMemAllocManaged)."},
      {"cuLaunchHostFunc", 3, touch_in_stream,
       "A function of the host's runs once, after the earlier work of its stream and before the later "
       "(cuLaunchHostFunc, cuStreamAddCallback)."},
  };
}

}  // namespace gpuassay::cuda_calls
