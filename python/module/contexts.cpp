// Contexts, queues and events.

#include <boost/python/make_constructor.hpp>
#include <map>

#include "classes.hpp"
#include "interchange.hpp"

namespace gpuassay::python {
namespace {

/// A queue's hold, which a `with` block ends.
struct Held {
  Hold gate;
};

std::string describe_context(const Context& context) {
  return "context on " + context.device_info().id;
}

std::string describe_queue(const Queue& queue) {
  return "queue on " + queue.device_info().id;
}

std::string describe_event(const Event& /*event*/) {
  return "event";
}

std::string describe_hold(const Held& held) {
  return held.gate ? "hold" : "hold that has ended";
}

std::string describe_memory(const MemoryUse& use) {
  return "memory: " + format_bytes(use.live_bytes) + " live, " + format_bytes(use.peak_bytes) + " at the peak, " +
         format_bytes(use.pooled_bytes) + " pooled, " + format_bytes(use.allowed_bytes) + " allowed";
}

// Never destroyed, as the drivers are gone by the time that static objects are.
std::map<std::string, Device>& devices_in_use() {
  static auto* const by_id = new std::map<std::string, Device>;
  return *by_id;
}

Device to_device(const object& value) {
  if (!PyUnicode_Check(value.ptr())) return require<Device>(value, "device", "one of gpuassay.devices(), or its id");
  const std::string id = to_text(value, "device");
  return without_gil([&] { return find_device(id); });
}

std::shared_ptr<Context> open_context(const object& device, const object& memory_budget, const object& cache,
                                      const object& cache_dir, const object& cache_bytes) {
  const Device chosen = to_device(device);
  devices_in_use().try_emplace(chosen.info().id, chosen);
  ContextOptions options{.memory_budget = to_optional_size(memory_budget, "memory_budget")};
  options.cache.enabled = to_flag(cache);
  if (!cache_dir.is_none()) options.cache.directory = to_text(cache_dir, "cache_dir");
  options.cache.max_bytes = to_optional_size(cache_bytes, "cache_bytes").value_or(options.cache.max_bytes);
  return share(without_gil([&] { return Context(chosen, options); }));
}

object make_buffer(const Context& context, const object& source, const object& placement) {
  const auto where = static_cast<Placement>(to_choice(placement, "placement", {"device", "host"}));
  if (as_scalar(source)) {
    const std::size_t bytes = to_size(source, "a buffer's size");
    return make([&] { return context.buffer(bytes, where); });
  }
  const HostBytes host(source, "a buffer's source");
  finish(context.queue());
  return make([&] {
    Buffer made = context.buffer(host.bytes().size(), where);
    made.write(host.bytes());
    return made;
  });
}

object upload(const Context& context, const object& host, const object& dtype) {
  const HostElements elements(dtype.is_none() ? host : call_host("convert", bp::make_tuple(host, dtype)));
  finish(context.queue());
  return make([&] { return context.array(elements.view()); });
}

object make_empty(const Context& context, const object& shape, const object& dtype, const object& order) {
  const Shape extents = to_integers(shape, "a shape");
  const Dtype type = to_dtype(dtype);
  const Order arrangement = to_order(order);
  return make([&] { return context.empty(type, extents, arrangement); });
}

object make_texture(const Context& context, const object& data, const object& channels, const object& normalized_values,
                    const object& normalized_coordinates, const object& filter, const object& address) {
  const TextureOptions options{
      static_cast<int>(std::min<std::size_t>(to_size(channels, "channels"), INT_MAX)), to_flag(normalized_values),
      to_flag(normalized_coordinates), static_cast<Filter>(to_choice(filter, "filter", {"nearest", "linear"})),
      static_cast<Address>(to_choice(address, "address", {"clamp", "border", "wrap", "mirror"}))};
  if (const Array* array = find<Array>(data)) {
    if (array->queue().context() != context) throw ArgumentError("the texture's array belongs to another context");
    return make([&] { return Texture(*array, options); });
  }
  const HostElements elements(data);
  finish(context.queue());
  return make([&] { return Texture(context.queue(), elements.view(), options); });
}

object build(const Context& context, const object& source, const object& include_dirs, const object& flags) {
  if (!PyUnicode_Check(source.ptr()) && !PyBytes_Check(source.ptr())) refuse(source, "source", "the program's text");
  const std::string text = to_text(source, "source");
  const BuildOptions options{to_texts(include_dirs, "include_dirs"), to_texts(flags, "flags")};
  return make([&] { return context.program(text, options); });
}

object load(const Context& context, const object& binary) {
  const HostBytes host(binary, "binary");
  return make([&] { return context.load_program(host.bytes()); });
}

void declare_context_makers(Class<Context>& context) {
  const object none;
  context
      .def("buffer", make_buffer, (arg("self"), arg("host_or_nbytes"), arg("placement") = "device"),
           "A buffer of this many bytes, or with a copy of this data. Its memory is committed at once.")
      .def(
          "pinned",
          +[](const Context& self, const object& nbytes) {
            const std::size_t bytes = to_size(nbytes, "nbytes");
            return make([&] { return self.pinned(bytes); });
          },
          (arg("self"), arg("nbytes")), "Page-locked host memory, for fast and asynchronous transfers.")
      .def("array", upload, (arg("self"), arg("host"), arg("dtype") = none),
           "A copy of host data, with any strides and byte order. It is in Fortran order if the data is.")
      .def("empty", make_empty, (arg("self"), arg("shape"), arg("dtype"), arg("order") = "C"),
           "An uninitialised array.")
      .def("from_dlpack", from_dlpack, (arg("self"), arg("array")),
           "Views another library's CUDA array without a copy, after the work that that library has queued on it.")
      .def("from_cuda_array_interface", from_cuda_array_interface, (arg("self"), arg("array")),
           "The same as from_dlpack, for an array that has __cuda_array_interface__.")
      .def("texture", make_texture,
           (arg("self"), arg("data"), arg("channels") = 1, arg("normalized_values") = false,
            arg("normalized_coordinates") = false, arg("filter") = "nearest", arg("address") = "clamp"),
           "A texture of an array or of host data. The last axis, before any channels, is x.")
      .def("program", build, (arg("self"), arg("source"), arg("include_dirs") = none, arg("flags") = none),
           "Builds source in the device's own language, or in the portable subset.")
      .def("load_program", load, (arg("self"), arg("binary")), "Loads what Program.binary gave.");
}

void declare_context() {
  const object none;
  auto context = declare<Context, describe_context>(
      "Context",
      "Context(device, memory_budget=None, cache=True, cache_dir=None, cache_bytes=None)\n\n"
      "A device in use, with its memory ledger and default queue. Whatever is made from it keeps it alive.");
  compare_by_value(
      context, +[](const Context& self) { return std::hash<std::uintptr_t>()(self.queue().native_handle()); });
  declare_context_makers(context);
  context
      .def("__init__", bp::make_constructor(open_context, bp::default_call_policies(),
                                            (arg("device"), arg("memory_budget") = none, arg("cache") = true,
                                             arg("cache_dir") = none, arg("cache_bytes") = none)))
      .add_property(
          "device", +[](const Context& self) { return wrap(devices_in_use().at(self.device_info().id)); },
          "The device.")
      .add_property(
          "queue", +[](const Context& self) { return wrap(self.queue()); }, "The default queue.")
      .add_property(
          "memory", +[](const Context& self) { return make([&] { return self.memory(); }); },
          "The ledger as it is now.")
      .def(
          "new_queue", +[](const Context& self) { return make([&] { return self.new_queue(); }); },
          "Another queue, which runs independently of the rest.")
      .def(
          "set_memory_budget",
          +[](const Context& self, const object& nbytes) {
            const auto bytes = to_optional_size(nbytes, "a budget");
            without_gil([&] { self.set_memory_budget(bytes); });
          },
          (arg("self"), arg("nbytes")), "Changes the budget, or with None removes it.")
      .def(
          "reset_peak", +[](const Context& self) { without_gil([&] { self.reset_peak(); }); },
          "Starts the peak again from what is live now.")
      .def(
          "trim", +[](const Context& self) { without_gil([&] { self.trim(); }); },
          "Gives all pooled memory back to the driver.");
  declare<MemoryUse, describe_memory>("MemoryUse", "A context's ledger at one moment. Scratch and textures count too.")
      .def_readonly("live_bytes", &MemoryUse::live_bytes, "Held by objects that are alive.")
      .def_readonly("peak_bytes", &MemoryUse::peak_bytes, "The most that was ever live.")
      .def_readonly("pooled_bytes", &MemoryUse::pooled_bytes, "Idle, and kept for reuse.")
      .def_readonly("allowed_bytes", &MemoryUse::allowed_bytes, "The budget, or else the device's size.");
}

const Event& to_event(const object& value) {
  return require<Event>(value, "event", "a gpuassay.Event");
}

void declare_queue() {
  auto queue = declare<Queue, describe_queue>("Queue", "Work that runs in order.");
  compare_by_value(
      queue, +[](const Queue& self) { return std::hash<std::uintptr_t>()(self.native_handle()); });
  queue.def("finish", finish, "Returns once all work has ended.")
      .def(
          "record", +[](const Queue& self) { return make([&] { return self.record(); }); },
          "Marks the point after all work enqueued so far.")
      .def(
          "wait_for",
          +[](const Queue& self, const object& event) {
            const Event& point = to_event(event);
            without_gil([&] { self.wait_for(point); });
          },
          (arg("self"), arg("event")), "Makes later work wait for an event. The host does not wait.")
      .def(
          "hold", +[](const Queue& self) { return make([&] { return Held{self.hold()}; }); },
          "For a `with` block: holds later work back. Do not wait for that work, allocate or build meanwhile.")
      .add_property(
          "context", +[](const Queue& self) { return wrap(self.context()); }, "The context.")
      .add_property("native_handle", &Queue::native_handle, "The cl_command_queue or CUstream.");
}

void declare_event() {
  declare<Event, describe_event>("Event", "A point in a queue.")
      .def(
          "wait", +[](const Event& self) { wait(self); }, "Returns once all work before this point has ended.")
      .def(
          "done", +[](const Event& self) { return without_gil([&] { return self.done(); }); },
          "Whether it has, without waiting.")
      .def(
          "seconds_since",
          +[](const Event& self, const object& start) {
            const Event& earlier = to_event(start);
            wait(earlier);
            wait(self);
            return without_gil([&] { return self.seconds_since(earlier); });
          },
          (arg("self"), arg("start")), "Device time from another event to this one. Waits for both.");
  declare<Held, describe_hold>("Hold", "Keeps a queue's later work from starting, until its `with` block ends.")
      .def(
          "__enter__", +[](const Held&) {})
      .def(
          "__exit__", +[](Held& self, const object&, const object&, const object&) { self.gate.reset(); });
}

}  // namespace

void declare_contexts() {
  declare_context();
  declare_queue();
  declare_event();
}

}  // namespace gpuassay::python
