#include "values.hpp"

#include <algorithm>
#include <bit>
#include <boost/python/import.hpp>
#include <boost/python/list.hpp>

namespace gpuassay::python {
namespace {

object own(PyObject* made) {
  return object(bp::handle<>(made));
}

// `description` is a number type's name, or a struct's name with its fields' names, descriptions and counts.
Dtype build_dtype(const object& description) {
  if (PyUnicode_Check(description.ptr())) return Dtype::named(to_text(description, "a dtype"));
  const object members = description[1];
  std::vector<Field> fields;
  for (Py_ssize_t index = 0; index < bp::len(members); ++index) {
    const object member = members[index];
    fields.push_back({to_text(member[0], "a field"), build_dtype(member[1]), to_size(member[2], "a count")});
  }
  return Dtype::structure(to_text(description[0], "a struct's name"), fields);
}

Scalar whole_number(const object& value) {
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return number;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(value.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  throw ArgumentError("an integer must fit in 64 bits; write a larger number as a float");
}

bool is_sequence(const object& value) {
  if (PyUnicode_Check(value.ptr()) || PyBytes_Check(value.ptr())) return false;
  const bool has_length = PySequence_Size(value.ptr()) >= 0;
  PyErr_Clear();
  return has_length;
}

}  // namespace

object call_host(const char* function, const bp::tuple& arguments) {
  static PyObject* const host = bp::incref(bp::import("gpuassay._host").ptr());
  const object callee = own(PyObject_GetAttrString(host, function));
  return own(parking_at_exit([&] { return PyObject_CallObject(callee.ptr(), arguments.ptr()); }));
}

void raise(const char* error_class, const std::string& message) {
  const object type = bp::import("gpuassay.errors").attr(error_class);
  PyErr_SetObject(type.ptr(), from_text(message).ptr());
  throw bp::error_already_set();
}

void refuse(const object& value, const char* role, const char* wanted) {
  throw ArgumentError(std::string(role) + " must be " + wanted + ", not " + Py_TYPE(value.ptr())->tp_name);
}

std::int64_t to_integer(const object& value, const char* role) {
  PyObject* const index = parking_at_exit([&] { return PyNumber_Index(value.ptr()); });
  if (index == nullptr) {
    PyErr_Clear();
    refuse(value, role, "an integer");
  }
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(own(index).ptr(), &overflow);
  if (overflow != 0) throw ArgumentError(std::string(role) + " does not fit in 63 bits");
  return number;
}

std::size_t to_size(const object& value, const char* role) {
  const std::int64_t number = to_integer(value, role);
  if (number < 0) throw ArgumentError(std::string(role) + " cannot be negative, and is " + std::to_string(number));
  return static_cast<std::size_t>(number);
}

std::optional<std::size_t> to_optional_size(const object& value, const char* role) {
  return value.is_none() ? std::nullopt : std::optional(to_size(value, role));
}

std::vector<std::int64_t> to_integers(const object& value, const char* role) {
  if (!is_sequence(value)) return {to_integer(value, role)};
  const auto count = static_cast<std::size_t>(bp::len(value));
  if (count > max_rank) throw ArgumentError(std::string(role) + " has more than " + std::to_string(max_rank) + " axes");
  std::vector<std::int64_t> integers(count);
  for (std::size_t index = 0; index < count; ++index) {
    integers[index] = to_integer(value[index], role);
  }
  return integers;
}

bool to_flag(const object& value) {
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) throw bp::error_already_set();
  return truth != 0;
}

std::string to_text(const object& value, const char* role) {
  PyObject* const path = parking_at_exit([&] { return PyOS_FSPath(value.ptr()); });
  if (path == nullptr) {
    PyErr_Clear();
    refuse(value, role, "a str");
  }
  object text = own(path);
  if (PyUnicode_Check(path)) text = own(PyUnicode_AsEncodedString(path, "utf-8", "surrogateescape"));
  return {PyBytes_AS_STRING(text.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(text.ptr()))};
}

std::vector<std::string> to_texts(const object& values, const char* role) {
  if (values.is_none()) return {};
  if (!is_sequence(values)) refuse(values, role, "a list");
  std::vector<std::string> texts(bp::len(values));
  for (std::size_t index = 0; index < texts.size(); ++index) {
    texts[index] = to_text(values[index], (std::string("each of ") + role).c_str());
  }
  return texts;
}

std::size_t to_choice(const object& value, const char* role, const std::vector<std::string>& names) {
  const std::string name = to_text(value, role);
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  std::string choices;
  for (const std::string& choice : names) {
    choices += (choices.empty() ? "\"" : ", \"") + choice + "\"";
  }
  throw ArgumentError(std::string(role) + " must be one of " + choices + ", not \"" + name + "\"");
}

Order to_order(const object& value) {
  return static_cast<Order>(to_choice(value, "order", {"C", "F"}));
}

Dtype to_dtype(const object& value) {
  Dtype dtype = build_dtype(call_host("describe", bp::make_tuple(value)));
  if (dtype.kind() == Dtype::Kind::structure) call_host("remember", bp::make_tuple(dtype.declaration(), value));
  return dtype;
}

std::optional<Dtype> to_optional_dtype(const object& value) {
  return value.is_none() ? std::nullopt : std::optional(to_dtype(value));
}

std::optional<Scalar> as_scalar(const object& value) {
  PyObject* const given = value.ptr();
  if (PyBool_Check(given)) return Scalar(given == Py_True);
  if (PyLong_Check(given)) return whole_number(value);
  // numpy.float64 is a float too, but is not weak.
  if (PyObject_CheckBuffer(given) == 0) {
    return PyFloat_Check(given) ? std::optional(Scalar(PyFloat_AS_DOUBLE(given))) : std::nullopt;
  }
  const Exported exported(value, PyBUF_RECORDS_RO);
  const std::optional<Dtype> dtype = exported && exported->ndim == 0 ? exported.number_type() : std::nullopt;
  return dtype ? std::optional(Scalar::from_bytes(*dtype, exported.bytes())) : std::nullopt;
}

object from_text(const std::string& text) {
  return own(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

object from_texts(const std::vector<std::string>& texts) {
  bp::list all;
  for (const std::string& text : texts) {
    all.append(from_text(text));
  }
  return all;
}

object from_bytes(std::span<const std::byte> bytes) {
  return own(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)));
}

object from_dtype(const Dtype& dtype) {
  const bool is_struct = dtype.kind() == Dtype::Kind::structure;
  return call_host("recall", bp::make_tuple(is_struct ? dtype.declaration() : dtype.name()));
}

bp::tuple from_integers(const std::vector<std::int64_t>& integers) {
  bp::list all;
  for (const std::int64_t integer : integers) {
    all.append(integer);
  }
  return bp::tuple(all);
}

Exported::Exported(const object& owner, int flags) {
  if (PyObject_GetBuffer(owner.ptr(), &view_, flags) == 0) return;
  PyErr_Clear();
  view_ = {};
}

std::optional<Dtype> Exported::number_type() const {
  using Kind = Dtype::Kind;
  std::string_view format = view_.format != nullptr ? view_.format : "B";
  const std::string_view own_orders = std::endian::native == std::endian::little ? "@=^<" : "@=^>!";
  if (format.size() == 2 && own_orders.find(format[0]) != std::string_view::npos) format.remove_prefix(1);
  if (format.size() != 1) return std::nullopt;
  using Codes = std::pair<std::string_view, Kind>;
  for (const auto& [codes, kind] : {Codes("?", Kind::boolean), Codes("bhilqn", Kind::signed_integer),
                                    Codes("BHILQNc", Kind::unsigned_integer), Codes("efd", Kind::floating)}) {
    if (codes.find(format[0]) != std::string_view::npos) return Dtype::number(kind, view_.itemsize);
  }
  return std::nullopt;
}

bool Exported::holds_objects() const {
  bool in_field_name = false;
  for (const char code : std::string_view(view_.format != nullptr ? view_.format : "")) {
    if (code == ':') in_field_name = !in_field_name;
    if (code == 'O' && !in_field_name) return true;
  }
  return false;
}

HostView Exported::view_as(const Dtype& dtype) const {
  Shape shape(view_.shape, view_.shape + view_.ndim);
  if (view_.strides == nullptr) return {view_.buf, Layout(dtype, std::move(shape))};
  return {view_.buf, Layout(dtype, std::move(shape), Strides(view_.strides, view_.strides + view_.ndim))};
}

HostElements::HostElements(const object& host, const object& dtype)
    : exported_(std::make_unique<Exported>(host, PyBUF_RECORDS_RO)), dtype_(Dtype::of<std::uint8_t>()) {
  const bool is_buffer = static_cast<bool>(*exported_);
  if (const auto number = is_buffer ? exported_->number_type() : std::nullopt) {
    dtype_ = *number;
    return;
  }
  const object converted = call_host("convert", bp::make_tuple(host, is_buffer ? object() : dtype));
  dtype_ = to_dtype(converted.attr("dtype"));
  exported_ = std::make_unique<Exported>(converted, PyBUF_STRIDES);
  if (!*exported_) refuse(host, "host data", "an object with the buffer protocol");
}

HostBytes::HostBytes(const object& host, const char* role) : exported_(host, PyBUF_FULL_RO) {
  if (!exported_) refuse(host, role, "an object with the buffer protocol, such as bytes or a NumPy array");
  if (exported_.holds_objects()) {
    throw ArgumentError(std::string(role) + " holds Python objects, which mean nothing to a device");
  }
  bytes_ = exported_.bytes();
  const Py_buffer* const view = exported_.operator->();
  if (PyBuffer_IsContiguous(view, 'C') != 0) return;
  gathered_.resize(bytes_.size());
  if (PyBuffer_ToContiguous(gathered_.data(), view, view->len, 'C') != 0) throw bp::error_already_set();
  bytes_ = gathered_;
}

}  // namespace gpuassay::python
