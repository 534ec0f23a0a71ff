#include "interchange.hpp"

#include <dlpack/dlpack.h>

#include <boost/python/dict.hpp>

#include "classes.hpp"

namespace gpuassay::python {
namespace {

using Kind = Dtype::Kind;

constexpr const char* fresh_capsule = "dltensor";
constexpr const char* used_capsule = "used_dltensor";
constexpr const char* fresh_versioned_capsule = "dltensor_versioned";
constexpr const char* used_versioned_capsule = "used_dltensor_versioned";
// How both protocols spell CUDA's legacy default stream, which is the driver's handle for it too.
constexpr std::int64_t default_stream = 1;
constexpr std::int64_t no_ordering = -1;

// kDLBool is 6, and is missing from headers before DLPack 0.8.
constexpr std::array<std::pair<Kind, std::uint8_t>, 4> type_codes{{{Kind::boolean, 6},
                                                                   {Kind::signed_integer, kDLInt},
                                                                   {Kind::unsigned_integer, kDLUInt},
                                                                   {Kind::floating, kDLFloat}}};

/// DLManagedTensorVersioned, which is missing from headers before DLPack 1.0.
struct VersionedTensor {
  std::array<std::uint32_t, 2> version;
  void* manager_ctx;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};

/// An array that a consumer holds.
struct Loan {
  Array array;
  Shape shape = array.shape();
  Strides steps = {};
  DLManagedTensor tensor = {};
};

int ordinal_of(const DeviceInfo& device) {
  return std::stoi(device.id.substr(device.id.rfind(':') + 1));
}

void require_lendable(const Array& array) {
  if (!array.queue().device_info().shares_addresses) {
    raise("CannotShare", "a " + array.describe() + " cannot pass to another library; copy it with get()");
  }
}

std::uintptr_t lend(const Array& array) {
  return array.size() == 0 ? 0 : without_gil([&] { return array.buffer().lend(); }) + array.offset();
}

DLDataType dlpack_type(const Dtype& dtype) {
  for (const auto& [kind, code] : type_codes) {
    if (kind == dtype.kind()) return {code, static_cast<std::uint8_t>(8 * dtype.size()), 1};
  }
  raise("CannotShare", "DLPack has no type for struct " + dtype.name());
}

Dtype own_type(const DLDataType& type) {
  for (const auto& [kind, code] : type_codes) {
    if (code == type.code && type.lanes == 1 && type.bits % 8 == 0) return Dtype::number(kind, type.bits / 8);
  }
  throw ArgumentError("DLPack type " + std::to_string(type.code) + " of " + std::to_string(type.bits) +
                      " bits is not a bool, an integer or an IEEE float; convert the array first");
}

void end_unclaimed_loan(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, fresh_capsule) == 0) return;
  auto* const tensor = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, fresh_capsule));
  tensor->deleter(tensor);
}

object make_capsule(const Array& array) {
  const DLDataType type = dlpack_type(array.dtype());
  const auto item = static_cast<std::int64_t>(array.dtype().size());
  auto loan = std::make_unique<Loan>(Loan{array});
  for (const std::int64_t stride : array.layout().strides()) {
    loan->steps.push_back(stride / item);
  }
  loan->tensor = {{std::bit_cast<void*>(lend(array)),
                   {kDLCUDA, ordinal_of(array.queue().device_info())},
                   static_cast<int>(loan->shape.size()),
                   type,
                   loan->shape.data(),
                   loan->steps.data(),
                   0},
                  loan.get(),
                  [](DLManagedTensor* tensor) { drop(static_cast<Loan*>(tensor->manager_ctx)); }};
  const object capsule(bp::handle<>(PyCapsule_New(&loan->tensor, fresh_capsule, end_unclaimed_loan)));
  [[maybe_unused]] const Loan* const owned_by_the_capsule = loan.release();
  return capsule;
}

// `first` is the address of the first element, which with a negative stride is not the lowest.
object borrow(const Context& context, std::uintptr_t first, const Layout& layout, std::shared_ptr<void> owner) {
  std::size_t before = 0;
  std::size_t after = layout.size() > 0 ? layout.dtype().size() : 0;
  for (std::size_t axis = 0; axis < layout.rank() && layout.size() > 0; ++axis) {
    const std::int64_t distance = (layout.shape()[axis] - 1) * layout.strides()[axis];
    (distance < 0 ? before : after) += std::abs(distance);
  }
  return make([&] { return Array(context.borrow(first - before, before + after, std::move(owner)), layout, before); });
}

Layout layout_of(const DLTensor& tensor) {
  const Dtype dtype = own_type(tensor.dtype);
  const Shape shape(tensor.shape, tensor.shape + tensor.ndim);
  if (tensor.strides == nullptr) return {dtype, shape};
  Strides strides(tensor.strides, tensor.strides + tensor.ndim);
  for (std::int64_t& stride : strides) {
    stride *= static_cast<std::int64_t>(dtype.size());
  }
  return {dtype, shape, strides};
}

template <class Managed>
void end_borrowing(void* borrowed) {
  auto* const tensor = static_cast<Managed*>(borrowed);
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

template <class Managed>
object claim(const Context& context, const object& capsule, const char* fresh_name, const char* used_name) {
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), fresh_name));
  const DLTensor& tensor = managed->dl_tensor;
  const Layout layout = layout_of(tensor);
  const std::uintptr_t first = std::bit_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
  PyCapsule_SetName(capsule.ptr(), used_name);
  return borrow(context, first, layout, {managed, [](void* held) { release_with_gil(end_borrowing<Managed>, held); }});
}

void require_borrower(const Context& context) {
  if (context.device_info().shares_addresses) return;
  throw Unsupported(context.device_info().id + " cannot use another library's memory; copy it through the host");
}

}  // namespace

object dlpack_device(const Array& array) {
  const DeviceInfo& device = array.queue().device_info();
  return bp::make_tuple(static_cast<int>(device.shares_addresses ? kDLCUDA : kDLOpenCL), ordinal_of(device));
}

object to_dlpack(const Array& array, const object& stream, const object& /*max_version*/, const object& dl_device,
                 const object& copy) {
  require_lendable(array);
  if (!dl_device.is_none() && dl_device != dlpack_device(array)) {
    raise("CannotShare", "a " + array.describe() + " cannot pass to another device; copy it with get()");
  }
  const std::int64_t consumer = stream.is_none() ? default_stream : to_integer(stream, "stream");
  if (consumer < no_ordering) throw ArgumentError("stream is a CUDA stream's handle, or -1");
  const Array lent = to_flag(copy) ? without_gil([&] { return array.copy(); }) : array;
  const object capsule = make_capsule(lent);
  if (consumer != no_ordering) without_gil([&] { lent.queue().precede(std::max(consumer, default_stream)); });
  return capsule;
}

object cuda_array_interface(const Array& array) {
  // Consumers probe for the attribute, so its absence has to be an AttributeError.
  if (!array.queue().device_info().shares_addresses) {
    PyErr_SetString(PyExc_AttributeError, ("a " + array.describe() + " is not a CUDA array").c_str());
    throw bp::error_already_set();
  }
  const object dtype = from_dtype(array.dtype());
  bp::dict interface;
  interface["version"] = 3;
  interface["shape"] = from_integers(array.shape());
  interface["strides"] = array.layout().is_contiguous() ? object() : from_integers(array.layout().strides());
  interface["typestr"] = dtype.attr("str");
  interface["descr"] = dtype.attr("descr");
  interface["data"] = bp::make_tuple(lend(array), false);
  // Some consumers ignore a stream, PyTorch among them, so none is left to wait for.
  finish(array.queue());
  interface["stream"] = object();
  return interface;
}

object from_dlpack(const Context& context, const object& source) {
  require_borrower(context);
  const int ordinal = ordinal_of(context.device_info());
  const object capsule = call_host("ask_for_dlpack", bp::make_tuple(source, ordinal, context.queue().native_handle()));
  if (PyCapsule_IsValid(capsule.ptr(), fresh_versioned_capsule) != 0)
    return claim<VersionedTensor>(context, capsule, fresh_versioned_capsule, used_versioned_capsule);
  if (PyCapsule_IsValid(capsule.ptr(), fresh_capsule) == 0) refuse(capsule, "__dlpack__()", "an unused DLPack capsule");
  return claim<DLManagedTensor>(context, capsule, fresh_capsule, used_capsule);
}

object from_cuda_array_interface(const Context& context, const object& source) {
  require_borrower(context);
  const object parts =
      call_host("read_cuda_array_interface", bp::make_tuple(source, ordinal_of(context.device_info())));
  const Dtype dtype = to_dtype(parts[1]);
  const Shape shape = to_integers(parts[2], "a shape");
  const object strides = parts[3];
  const Layout layout =
      strides.is_none() ? Layout(dtype, shape) : Layout(dtype, shape, to_integers(strides, "strides"));
  // A producer that names no stream, as PyTorch does, most likely used the default one.
  const std::size_t producer = to_optional_size(parts[4], "stream").value_or(default_stream);
  without_gil([&] { context.queue().follow(producer); });
  const auto release = [](void* held) { release_with_gil([](void* owner) { Py_DECREF(owner); }, held); };
  const std::uintptr_t first = to_size(parts[0], "an address");
  return borrow(context, first, layout, {bp::incref(source.ptr()), release});
}

}  // namespace gpuassay::python
