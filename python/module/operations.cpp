// The operations that build their own kernels: expressions, scans and reductions.

#include <algorithm>
#include <boost/python/dict.hpp>
#include <climits>

#include "classes.hpp"
#include "operands.hpp"

namespace gpuassay::python {
namespace {

object evaluate(const object& expression, const object& operands, const object& out, const object& dtype,
                const object& preamble) {
  if (!PyDict_Check(operands.ptr())) refuse(operands, "operands", "a dict of names and values");
  std::vector<NamedOperand> named;
  const bp::list entries = bp::dict(operands).items();
  named.reserve(bp::len(entries));
  for (Py_ssize_t index = 0; index < bp::len(entries); ++index) {
    named.push_back({to_text(entries[index][0], "an operand's name"), to_operand(entries[index][1])});
  }
  const std::string text = to_text(expression, "expression");
  const ElementwiseOptions options{to_optional_array(out, "out"), to_optional_dtype(dtype),
                                   to_text(preamble, "preamble")};
  return result_or(out, without_gil([&] { return elementwise(text, named, options); }));
}

Operator to_operator(const object& op, const object& identity, const object& preamble) {
  const object text = as_scalar(identity) ? call_host("literal", bp::make_tuple(identity)) : identity;
  return {to_text(op, "op"), identity.is_none() ? "" : to_text(text, "identity"), to_text(preamble, "preamble")};
}

ScanPath to_path(const object& path) {
  return scan_path_named(to_text(path, "path"));
}

std::optional<int> to_axis(const object& axis) {
  if (axis.is_none()) return std::nullopt;
  return static_cast<int>(std::clamp<std::int64_t>(to_integer(axis, "axis"), INT_MIN, INT_MAX));
}

template <Array (*scan)(const Array&, const Operator&, const ScanOptions&)>
object run_scan(const object& array, const object& op, const object& identity, const object& out, const object& dtype,
                const object& heads, const object& preamble, const object& path, const object& axis) {
  const Array& input = to_array(array, "a scan's input");
  const Operator combine = to_operator(op, identity, preamble);
  const ScanOptions options{to_optional_array(out, "out"), to_optional_dtype(dtype), to_optional_array(heads, "heads"),
                            to_path(path), to_axis(axis)};
  return result_or(out, without_gil([&] { return scan(input, combine, options); }));
}

object run_reduce(const object& array, const object& op, const object& identity, const object& dtype,
                  const object& preamble, const object& path, const object& as_array, const object& axis) {
  const Array& input = to_array(array, "a reduction's input");
  const Operator combine = to_operator(op, identity, preamble);
  const ReduceOptions options{to_optional_dtype(dtype), to_path(path), to_axis(axis)};
  const object total = make([&] { return reduce(input, combine, options); });
  return to_flag(as_array) || options.axis ? total : download_scalar(*find<Array>(total));
}

const DeviceInfo& to_info(const object& device) {
  return require<Device>(device, "device", "one of gpuassay.devices()").info();
}

object list_paths(const object& device) {
  bp::list names;
  for (const ScanPath path : scan_paths(to_info(device))) {
    names.append(std::string(to_string(path)));
  }
  return names;
}

std::int64_t tile_size(const object& device, const object& dtype, const object& path) {
  return scan_tile_size(to_info(device), to_dtype(dtype), to_path(path));
}

}  // namespace

void declare_operations() {
  const object none;
  const auto scan_arguments =
      (arg("a"), arg("op") = "a + b", arg("identity") = none, arg("out") = none, arg("dtype") = none,
       arg("heads") = none, arg("preamble") = "", arg("path") = "automatic", arg("axis") = none);
  bp::def("elementwise", evaluate,
          (arg("expression"), arg("operands"), arg("out") = none, arg("dtype") = none, arg("preamble") = ""),
          "Evaluates a C expression of the named operands for each element, as one kernel.");
  bp::def("inclusive_scan", run_scan<inclusive_scan>, scan_arguments,
          "Item i combines items 0 to i, in C order or along `axis`. `op` is associative, and its `a` is the earlier "
          "operand.");
  bp::def("exclusive_scan", run_scan<exclusive_scan>, scan_arguments,
          "Item i combines the identity with items 0 to i - 1. A segment starts at each of `heads` that is not zero.");
  bp::def("reduce", run_reduce,
          (arg("a"), arg("op") = "a + b", arg("identity") = none, arg("dtype") = none, arg("preamble") = "",
           arg("path") = "automatic", arg("as_array") = false, arg("axis") = none),
          "Combines any identity with all items, into a NumPy scalar; with `as_array` or `axis`, into a device array.");
  bp::def("scan_paths", list_paths, arg("device"), "The ways in which a device can scan, the usual one first.");
  bp::def("scan_tile_size", tile_size, (arg("device"), arg("dtype"), arg("path") = "automatic"),
          "The fewest elements that one work-group takes on a path. Results never depend on it.");
}

}  // namespace gpuassay::python
