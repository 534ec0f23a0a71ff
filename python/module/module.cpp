// The entry point of gpuassay._runtime, and its errors.

#include <boost/python/docstring_options.hpp>
#include <boost/python/exception_translator.hpp>
#include <boost/python/import.hpp>
#include <boost/python/module.hpp>

#include "classes.hpp"
#include "gpuassay/driver_call.hpp"

namespace gpuassay::python {
namespace {

template <class Kind>
bool is_a(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

const char* class_name(const Error& error) {
  if (is_a<ArgumentError>(error)) return "ArgumentError";
  if (is_a<Unsupported>(error)) return "Unsupported";
  if (is_a<BuildError>(error)) return "BuildError";
  if (is_a<OutOfMemory>(error)) return "OutOfMemory";
  if (is_a<DeviceLost>(error)) return "DeviceLost";
  return is_a<DriverError>(error) ? "DriverError" : "Error";
}

// Never released: an error may be raised while the interpreter's modules are being cleared.
PyObject* error_classes = nullptr;

void translate(const Error& error) {
  const object type = object(bp::borrowed(error_classes))[class_name(error)];
  object raised = type(from_text(error.what()));
  if (const auto* refusal = dynamic_cast<const OutOfMemory*>(&error)) {
    raised.attr("asked_bytes") = refusal->figures().asked_bytes;
    raised.attr("live_bytes") = refusal->figures().live_bytes;
    raised.attr("allowed_bytes") = refusal->figures().allowed_bytes;
  }
  const FailedCall failed = FailedCall::of(error);
  raised.attr("call") = failed.call;
  raised.attr("status") = failed.status;
  PyErr_SetObject(type.ptr(), raised.ptr());
}

PyObject*& attributes_of(PyObject* self) {
  return reinterpret_cast<bp::objects::instance<>*>(self)->dict;
}

}  // namespace

void collect_cycles(const object& type) {
  auto* const slots = reinterpret_cast<PyTypeObject*>(type.ptr());
  slots->tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(attributes_of(self));
    Py_VISIT(Py_TYPE(self));
    return 0;
  };
  slots->tp_clear = [](PyObject* self) {
    Py_CLEAR(attributes_of(self));
    return 0;
  };
}

}  // namespace gpuassay::python

BOOST_PYTHON_MODULE(_runtime) {
  using namespace gpuassay::python;
  const bp::docstring_options own_text_only(true, false, false);
  bp::scope().attr("__doc__") = "The compiled part of gpuassay. The package gives all of its names.";
  error_classes = PyDict_Copy(PyModule_GetDict(bp::import("gpuassay.errors").ptr()));
  bp::register_exception_translator<gpuassay::Error>(translate);
  watch_exit();
  declare_devices();
  declare_contexts();
  declare_buffers();
  declare_arrays();
  declare_kernels();
  declare_operations();
}
