// Arrays: their views, copies and arithmetic.

#include "classes.hpp"
#include "interchange.hpp"
#include "operands.hpp"

namespace gpuassay::python {
namespace {

std::string describe_array(const Array& array) {
  return array.describe();
}

object download(const Array& array, const object& out) {
  const object dtype = from_dtype(array.dtype());
  const object host = call_host("room_for", bp::make_tuple(from_integers(array.shape()), dtype, out));
  const Exported room(host, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE);
  if (!room) refuse(host, "out", "writable and in C order");
  finish(array.queue());
  without_gil([&] { array.read(room.bytes()); });
  return host;
}

object as_numpy(const Array& array, const object& dtype, const object& copy) {
  if (!copy.is_none() && !to_flag(copy)) {
    PyErr_SetString(PyExc_ValueError, "a device array reaches the host only as a copy");
    throw bp::error_already_set();
  }
  const object host = download(array, object());
  return dtype.is_none() ? host : call_host("convert", bp::make_tuple(host, dtype));
}

object item(const Array& array) {
  if (array.size() != 1) throw ArgumentError("a " + array.describe() + " is not one value");
  return download(array, object()).attr("item")();
}

void set(const Array& array, const object& host) {
  const HostElements elements(host, from_dtype(array.dtype()));
  finish(array.queue());
  without_gil([&] { array.set(elements.view()); });
}

Array with_new_axis(const Array& array, std::size_t axis) {
  Shape shape = array.shape();
  Strides strides = array.layout().strides();
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  strides.insert(strides.begin() + static_cast<std::ptrdiff_t>(axis), 0);
  return {array.buffer(), Layout(array.dtype(), shape, strides), array.offset()};
}

Slice to_slice(const object& key) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(key.ptr(), &start, &stop, &step) == 0) return {start, stop, step};
  PyErr_Clear();
  throw ArgumentError("a slice's bounds are integers, and its step cannot be zero");
}

Array at_position(const Array& array, const object& key, std::size_t axis) {
  const std::optional<Scalar> number = as_scalar(key);
  if (!number || !number->dtype().is_integer()) refuse(key, "an index", "an integer, a slice, None or ...");
  const std::int64_t position = to_integer(key, "an index");
  try {
    return array.index(position, axis);
  } catch (const ArgumentError& error) {
    raise("OutOfRange", error.what());
  }
}

// NumPy's basic indexing.
Array subscript(const Array& array, const object& key) {
  const bp::tuple keys = PyTuple_Check(key.ptr()) ? bp::tuple(key) : bp::make_tuple(key);
  const std::span items(PySequence_Fast_ITEMS(keys.ptr()), static_cast<std::size_t>(bp::len(keys)));
  const auto ellipses = static_cast<std::size_t>(std::count(items.begin(), items.end(), Py_Ellipsis));
  const std::size_t named = items.size() - ellipses - std::count(items.begin(), items.end(), Py_None);
  if (ellipses > 1 || named > array.shape().size()) raise("OutOfRange", "too many indices for a " + array.describe());
  Array view = array;
  std::size_t axis = 0;
  for (PyObject* const one : items) {
    if (one == Py_Ellipsis) {
      axis += array.shape().size() - named;
    } else if (one == Py_None) {
      view = with_new_axis(view, axis++);
    } else if (PySlice_Check(one)) {
      view = view.slice(to_slice(object(bp::borrowed(one))), axis++);
    } else {
      view = at_position(view, object(bp::borrowed(one)), axis);
    }
  }
  return view;
}

void fill(const Array& array, const object& value) {
  const std::optional<Scalar> number = as_scalar(value);
  if (!number) refuse(value, "value", "a number");
  without_gil([&] { array.fill(*number); });
}

void assign(const Array& array, const object& source) {
  if (const Array* from = find<Array>(source)) {
    without_gil([&] { array.assign(*from); });
  } else if (as_scalar(source)) {
    fill(array, source);
  } else {
    set(array, call_host("spread", bp::make_tuple(source, from_integers(array.shape()), from_dtype(array.dtype()))));
  }
}

object reshape(const Array& array, const object& shape) {
  Shape extents = to_integers(shape, "a shape");
  if (std::count(extents.begin(), extents.end(), -1) == 1) {
    std::int64_t& unknown = *std::find(extents.begin(), extents.end(), -1);
    unknown = 1;
    unknown = array.size() / std::max<std::int64_t>(Layout(array.dtype(), extents).size(), 1);
  }
  return make([&] { return array.reshape(extents); });
}

object transpose(const Array& array, const object& axes) {
  std::vector<std::size_t> order;
  for (const std::int64_t axis : axes.is_none() ? Shape() : to_integers(axes, "axes")) {
    order.push_back(static_cast<std::size_t>(axis < 0 ? axis + std::ssize(array.shape()) : axis));
  }
  return wrap(array.transpose(order));
}

object copy(const Array& array, const object& order) {
  const Order arrangement = to_order(order);
  return make([&] { return array.copy(arrangement); });
}

object astype(const Array& array, const object& dtype) {
  const Dtype type = to_dtype(dtype);
  return make([&] { return array.astype(type); });
}

std::int64_t length(const Array& array) {
  if (array.shape().empty()) throw ArgumentError("a " + array.describe() + " has no length");
  return array.shape()[0];
}

// Left to __getitem__, a loop over an array without axes would end at once, as if it were empty.
object iterate(const object& self) {
  length(require<Array>(self, "self", "an array"));
  return object(bp::handle<>(PySeqIter_New(self.ptr())));
}

object apply(Arithmetic operation, const object& left, const object& right, const object& out) {
  const Operand first = to_operand(left);
  const Operand second = to_operand(right);
  const std::optional<Array> target = to_optional_array(out, "out");
  return result_or(out, without_gil([&] { return calculate(operation, first, second, target); }));
}

// What is neither an operand nor host data may know how to combine with an array.
bool is_foreign(const object& value) {
  PyObject* const given = value.ptr();
  return find<Array>(value) == nullptr && !PyLong_Check(given) && !PyFloat_Check(given) &&
         PyObject_CheckBuffer(given) == 0;
}

object apply_operator(Arithmetic operation, const object& left, const object& right, const object& out) {
  if (is_foreign(left) || is_foreign(right)) return object(bp::borrowed(Py_NotImplemented));
  return apply(operation, left, right, out);
}

// Python would compare identities, where a NumPy user expects the elements to be compared.
object refuse_comparison(const object& /*self*/, const object& other) {
  if (is_foreign(other)) return object(bp::borrowed(Py_NotImplemented));
  throw ArgumentError("device arrays have no comparison operators; compare what get() gives, or use elementwise");
}

// Python calls this for `left + right` and the like. Going through the methods costs more.
template <Arithmetic operation>
PyObject* number_slot(PyObject* first, PyObject* second) {
  try {
    const object left(bp::borrowed(first));
    const object right(bp::borrowed(second));
    const Array* const a = find<Array>(left);
    const Array* const b = find<Array>(right);
    const object result = a != nullptr && b != nullptr ? make([&] { return calculate(operation, *a, *b); })
                                                       : apply_operator(operation, left, right, object());
    return bp::incref(result.ptr());
  } catch (...) {
    bp::handle_exception();
    return nullptr;
  }
}

template <Arithmetic operation>
void declare_arithmetic(Class<Array>& array, const std::string& method, const char* function,
                        binaryfunc PyNumberMethods::*slot) {
  using Self = const object&;
  array.def(("__" + method + "__").c_str(),
            +[](Self self, Self other) { return apply_operator(operation, self, other, object()); });
  array.def(("__r" + method + "__").c_str(),
            +[](Self self, Self other) { return apply_operator(operation, other, self, object()); });
  array.def(("__i" + method + "__").c_str(),
            +[](Self self, Self other) { return apply_operator(operation, self, other, self); });
  reinterpret_cast<PyTypeObject*>(array.ptr())->tp_as_number->*slot = number_slot<operation>;
  bp::def(
      function, +[](Self left, Self right, Self out) { return apply(operation, left, right, out); },
      (arg("a"), arg("b"), arg("out") = object()),
      "One operation, with NumPy 2's broadcasting and promotion. `out` may overlap the operands.");
}

void declare_attributes(Class<Array>& array) {
  using Self = const Array&;
  array
      .add_property(
          "dtype", +[](Self self) { return from_dtype(self.dtype()); }, "The elements' NumPy dtype.")
      .add_property(
          "shape", +[](Self self) { return from_integers(self.shape()); }, "The extent of each axis.")
      .add_property(
          "strides", +[](Self self) { return from_integers(self.layout().strides()); }, "In bytes.")
      .add_property(
          "ndim", +[](Self self) { return self.shape().size(); }, "The number of axes.")
      .add_property("size", &Array::size, "The number of elements.")
      .add_property(
          "nbytes", +[](Self self) { return self.layout().nbytes(); }, "The bytes of the elements, gaps left out.")
      .add_property(
          "buffer", +[](Self self) { return wrap(self.buffer()); }, "The buffer that it views.")
      .add_property("offset", &Array::offset, "The bytes from the buffer's start to the first element.")
      .add_property(
          "queue", +[](Self self) { return wrap(self.queue()); }, "The queue on which its operations run.")
      .add_property(
          "context", +[](Self self) { return wrap(self.queue().context()); }, "The context.")
      .add_property(
          "T", +[](Self self) { return wrap(self.transpose()); }, "A view with the axes reversed.")
      .add_property("__cuda_array_interface__", cuda_array_interface);
}

void declare_protocols(Class<Array>& array) {
  using Self = const Array&;
  const object none;
  array.def("__len__", length)
      .def("__iter__", iterate)
      .def(
          "__getitem__", +[](Self self, const object& key) { return wrap(subscript(self, key)); })
      .def(
          "__setitem__",
          +[](Self self, const object& key, const object& value) { assign(subscript(self, key), value); })
      .def(
          "__neg__", +[](Self self) { return make([&] { return -self; }); })
      .def(
          "__bool__", +[](Self self) { return to_flag(item(self)); })
      .def(
          "__int__", +[](Self self) { return object(bp::handle<>(PyNumber_Long(item(self).ptr()))); })
      .def(
          "__float__", +[](Self self) { return object(bp::handle<>(PyNumber_Float(item(self).ptr()))); })
      .def("__eq__", refuse_comparison)
      .def("__ne__", refuse_comparison)
      .def("__array__", as_numpy, (arg("self"), arg("dtype") = none, arg("copy") = none))
      .def("__dlpack__", to_dlpack,
           (arg("self"), arg("stream") = none, arg("max_version") = none, arg("dl_device") = none, arg("copy") = none))
      .def("__dlpack_device__", dlpack_device);
  // NumPy's scalars and arrays then leave `number * array` to the array.
  array.setattr("__array_ufunc__", none);
  declare_arithmetic<Arithmetic::add>(array, "add", "add", &PyNumberMethods::nb_add);
  declare_arithmetic<Arithmetic::subtract>(array, "sub", "subtract", &PyNumberMethods::nb_subtract);
  declare_arithmetic<Arithmetic::multiply>(array, "mul", "multiply", &PyNumberMethods::nb_multiply);
  declare_arithmetic<Arithmetic::divide>(array, "truediv", "divide", &PyNumberMethods::nb_true_divide);
}

}  // namespace

object download_scalar(const Array& array) {
  return download(array, object())[bp::tuple()];
}

void declare_arrays() {
  const object none;
  auto array = declare<Array, describe_array>(
      "Array", "An N-dimensional view of a buffer. Indexing and + - * / mean what they do in NumPy 2.");
  declare_attributes(array);
  declare_protocols(array);
  array.def("get", download, (arg("self"), arg("out") = none), "The elements, as a NumPy array in C order.")
      .def("set", set, (arg("self"), arg("host")), "Uploads host elements of the same dtype and shape.")
      .def("item", item, "The value of an array of one element, as a Python number.")
      .def("fill", fill, (arg("self"), arg("value")), "Sets every element.")
      .def("copy", copy, (arg("self"), arg("order") = "C"), "A contiguous copy.")
      .def("astype", astype, (arg("self"), arg("dtype")), "A contiguous copy, converted as C converts.")
      .def("reshape", reshape, (arg("self"), arg("shape")),
           "The elements in C order under another shape: a view if they are contiguous, else a copy.")
      .def("transpose", transpose, (arg("self"), arg("axes") = none), "A view with the axes in this order.")
      .def(
          "broadcast_to",
          +[](const Array& self, const object& shape) {
            return wrap(self.broadcast_to(to_integers(shape, "a shape")));
          },
          (arg("self"), arg("shape")), "A view that repeats elements to fill a shape. It cannot be written to.")
      .def(
          "on", +[](const Array& self, const object& queue) { return wrap(self.on(to_queue(queue))); },
          (arg("self"), arg("queue")), "The same elements, bound to another queue of their context.");
}

}  // namespace gpuassay::python
