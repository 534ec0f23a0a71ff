// Buffers and page-locked memory.

#include "classes.hpp"

namespace gpuassay::python {
namespace {

std::string describe_buffer(const Buffer& buffer) {
  return "buffer of " + std::to_string(buffer.nbytes()) + " bytes on " + buffer.queue().device_info().id;
}

std::string describe_pinned(const PinnedMemory& memory) {
  return "page-locked memory of " + std::to_string(memory.bytes().size()) + " bytes";
}

// A slice of `size` bytes as Python reads it: negative bounds count from the end, and those past it are clipped.
std::pair<std::size_t, std::size_t> resolve(const object& key, std::size_t size) {
  if (!PySlice_Check(key.ptr())) refuse(key, "the index of bytes", "a slice such as [start:stop]");
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(key.ptr(), &start, &stop, &step) != 0 || step != 1) {
    PyErr_Clear();
    throw ArgumentError("a slice of bytes has integer bounds and no step; for a step, slice an array");
  }
  const Py_ssize_t length = PySlice_AdjustIndices(static_cast<Py_ssize_t>(size), &start, &stop, step);
  return {start, start + length};
}

object subscript(const Buffer& buffer, const object& key) {
  const auto [start, stop] = resolve(key, buffer.nbytes());
  return wrap(buffer.slice(start, stop));
}

object slice(const Buffer& buffer, const object& start, const object& stop) {
  return wrap(buffer.slice(to_size(start, "start"), to_optional_size(stop, "stop").value_or(buffer.nbytes())));
}

object read(const Buffer& buffer) {
  finish(buffer.queue());
  const object bytes(bp::handle<>(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(buffer.nbytes()))));
  const std::span room(reinterpret_cast<std::byte*>(PyBytes_AS_STRING(bytes.ptr())), buffer.nbytes());
  without_gil([&] { buffer.read(room); });
  return bytes;
}

void read_into(const Buffer& buffer, const object& host, const object& offset) {
  const Exported room(host, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE | PyBUF_FORMAT);
  if (!room || room.holds_objects()) {
    refuse(host, "host", "writable, contiguous and of plain data");
  }
  const std::size_t start = to_size(offset, "offset");
  finish(buffer.queue());
  without_gil([&] { buffer.read(room.bytes(), start); });
}

void write(const Buffer& buffer, const object& data, const object& offset) {
  const HostBytes host(data, "data");
  const std::size_t start = to_size(offset, "offset");
  finish(buffer.queue());
  without_gil([&] { buffer.write(host.bytes(), start); });
}

template <void (Buffer::*transfer)(const PinnedMemory&) const>
void transfer_async(const Buffer& buffer, const object& pinned) {
  const auto& memory = require<PinnedMemory>(pinned, "the host's side of an asynchronous copy", "from ctx.pinned(...)");
  without_gil([&] { (buffer.*transfer)(memory); });
}

void fill(const Buffer& buffer, const object& value) {
  const std::size_t byte = to_size(value, "a byte");
  if (byte > UINT8_MAX) throw ArgumentError("a byte is at most 255, not " + std::to_string(byte));
  without_gil([&] { buffer.fill(static_cast<std::byte>(byte)); });
}

void copy_from(const Buffer& buffer, const object& source) {
  const auto& from = require<Buffer>(source, "source", "a gpuassay.Buffer");
  without_gil([&] { buffer.copy_from(from); });
}

object view(const Buffer& buffer, const object& dtype, const object& shape, const object& order, const object& strides,
            const object& offset) {
  const Dtype type = to_dtype(dtype);
  const std::size_t start = to_size(offset, "offset");
  const std::size_t rest = buffer.nbytes() - std::min(start, buffer.nbytes());
  if (shape.is_none() && rest % type.size() != 0) {
    throw ArgumentError(std::to_string(rest) + " bytes are not a whole number of " + type.name());
  }
  const Shape extents =
      shape.is_none() ? Shape{static_cast<std::int64_t>(rest / type.size())} : to_integers(shape, "a shape");
  return wrap(Array(buffer,
                    strides.is_none() ? Layout(type, extents, to_order(order))
                                      : Layout(type, extents, to_integers(strides, "strides")),
                    start));
}

int export_pinned(PyObject* self, Py_buffer* view, int flags) {
  const PinnedMemory* const memory = find<PinnedMemory>(object(bp::borrowed(self)));
  const std::span<std::byte> bytes = memory != nullptr ? memory->bytes() : std::span<std::byte>();
  static std::byte nowhere;
  return PyBuffer_FillInfo(view, self, bytes.empty() ? &nowhere : bytes.data(), std::ssize(bytes), 0, flags);
}

void declare_pinned() {
  auto pinned = declare<PinnedMemory, describe_pinned>(
      "PinnedMemory",
      "Page-locked host memory. Reach it with memoryview or numpy.frombuffer. It outlasts the copies in flight.");
  const auto size = +[](const PinnedMemory& self) { return self.bytes().size(); };
  pinned.add_property("nbytes", size, "Its size.")
      .def("__len__", size)
      .def(
          "__getitem__", +[](const PinnedMemory& self, const object& key) {
            const auto [start, stop] = resolve(key, self.bytes().size());
            return wrap(self.slice(start, stop));
          });
  reinterpret_cast<PyTypeObject*>(pinned.ptr())->tp_as_buffer->bf_getbuffer = export_pinned;
}

}  // namespace

void declare_buffers() {
  const object none;
  const auto size = +[](const Buffer& self) { return self.nbytes(); };
  declare<Buffer, describe_buffer>("Buffer", "A range of device memory. `buffer[start:stop]` shares part of it.")
      .add_property("nbytes", size, "Its size.")
      .add_property(
          "queue", +[](const Buffer& self) { return wrap(self.queue()); }, "The queue on which its operations run.")
      .add_property("native_handle", &Buffer::native_handle, "The cl_mem or CUdeviceptr of the whole allocation.")
      .add_property("offset", &Buffer::offset, "Where it starts in the whole allocation.")
      .def("__len__", size)
      .def("__getitem__", subscript)
      .def("slice", slice, (arg("self"), arg("start"), arg("stop") = none),
           "Bytes `start` up to `stop`. A range that is not within the buffer is an ArgumentError.")
      .def(
          "on", +[](const Buffer& self, const object& queue) { return wrap(self.on(to_queue(queue))); },
          (arg("self"), arg("queue")), "The same memory, bound to another queue of its context.")
      .def("view", view,
           (arg("self"), arg("dtype"), arg("shape") = none, arg("order") = "C", arg("strides") = none,
            arg("offset") = 0),
           "An array of the same memory.")
      .def("read", read, "Its bytes.")
      .def("read_into", read_into, (arg("self"), arg("host"), arg("offset") = 0), "Fills `host` from `offset`.")
      .def("write", write, (arg("self"), arg("data"), arg("offset") = 0),
           "Writes the bytes of `data` in C order, and returns when that is done.")
      .def("read_async", transfer_async<&Buffer::read_async>, (arg("self"), arg("pinned")),
           "Enqueues a read that fills page-locked memory.")
      .def("write_async", transfer_async<&Buffer::write_async>, (arg("self"), arg("pinned")),
           "Enqueues a write of all of some page-locked memory.")
      .def("fill", fill, (arg("self"), arg("byte")), "Enqueues setting every byte.")
      .def("copy_from", copy_from, (arg("self"), arg("source")),
           "Enqueues a copy from a buffer of the same size, which may overlap this one.");
  declare_pinned();
}

}  // namespace gpuassay::python
