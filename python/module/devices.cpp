// Devices, and listing them.

#include "classes.hpp"
#include "gpuassay/apis.hpp"

namespace gpuassay::python {
namespace {

std::string describe_device(const Device& device) {
  return "device " + device.info().id + ": " + device.info().name;
}

object to_python(const std::string& text) {
  return from_text(text);
}

object to_python(const std::vector<std::string>& texts) {
  return from_texts(texts);
}

object to_python(const std::array<std::size_t, 3>& extent) {
  return bp::make_tuple(extent[0], extent[1], extent[2]);
}

object to_python(DeviceKind kind) {
  return from_text(std::array{"gpu", "cpu", "simulator"}.at(static_cast<std::size_t>(kind)));
}

template <class Number>
object to_python(Number number) {
  return object(number);
}

template <auto member>
object ask(const Device& device) {
  return to_python(device.info().*member);
}

void declare_device() {
  using Info = DeviceInfo;
  declare<Device, describe_device>("Device", "A device that a context can be made on, and what it can do.")
      .def(
          "__eq__",
          +[](const Device& self, const object& other) {
            return find<Device>(other) != nullptr && find<Device>(other)->info().id == self.info().id;
          })
      .def(
          "__hash__", +[](const Device& self) { return std::hash<std::string>()(self.info().id); })
      .add_property("id", ask<&Info::id>, "Such as 'opencl:pocl:0' or 'cuda:0'.")
      .add_property("name", ask<&Info::name>, "The driver's name for it.")
      .add_property("api", ask<&Info::api>, "'opencl' or 'cuda'.")
      .add_property("driver_name", ask<&Info::driver_name>, "Such as 'pocl'.")
      .add_property("driver_version", ask<&Info::driver_version>, "As the driver gives it.")
      .add_property("architecture", ask<&Info::architecture>, "Such as 'sm_90' or 'x86_64'.")
      .add_property("hardware", ask<&Info::hardware>, "The same for one GPU that is seen through two APIs.")
      .add_property("kind", ask<&Info::kind>, "'gpu', 'cpu' or 'simulator'.")
      .add_property("memory_bytes", ask<&Info::memory_bytes>, "The memory that it reports.")
      .add_property("max_allocation_bytes", ask<&Info::max_allocation_bytes>, "The largest buffer.")
      .add_property("cache_bytes", ask<&Info::cache_bytes>, "The cache in front of its memory.")
      .add_property("local_memory_bytes", ask<&Info::local_memory_bytes>, "For one work-group.")
      .add_property("constant_memory_bytes", ask<&Info::constant_memory_bytes>, "For one constant argument.")
      .add_property("max_argument_bytes", ask<&Info::max_argument_bytes>, "For all of a kernel's arguments.")
      .add_property("slice_alignment", ask<&Info::slice_alignment>, "Other slices reach a kernel through a copy.")
      .add_property("shares_host_memory", ask<&Info::shares_host_memory>, "Its memory is the host's.")
      .add_property("shares_addresses", ask<&Info::shares_addresses>, "Its arrays can pass to other libraries.")
      .add_property("compute_units", ask<&Info::compute_units>, "Cores or multiprocessors.")
      .add_property("max_group_size", ask<&Info::max_group_size>, "The most work-items in a group.")
      .add_property("max_group_extent", ask<&Info::max_group_extent>, "The largest local size along each axis.")
      .add_property("max_group_count", ask<&Info::max_group_count>, "The most groups along each axis.")
      .add_property("max_texture_linear", ask<&Info::max_texture_linear>, "In texels; 0 without textures.")
      .add_property("max_texture_2d", ask<&Info::max_texture_2d>, "Texels along each axis.")
      .add_property("max_texture_3d", ask<&Info::max_texture_3d>, "Texels along each axis.")
      .add_property("fills_missing_channels", ask<&Info::fills_missing_channels>, "Those read as (0, 0, 1).")
      .add_property("filter_weight_bits", ask<&Info::filter_weight_bits>, "A filter's precision; 0 if not stated.")
      .add_property("float64", ask<&Info::float64>, "It can compute in float64.")
      .add_property("exact_division", ask<&Info::exact_division>, "float32 division is correctly rounded.")
      .add_property("program_symbols", ask<&Info::program_symbols>, "The host can write a program's variables.")
      .add_property("device_timer", ask<&Info::device_timer>, "Events carry meaningful times.")
      .add_property("asynchronous", ask<&Info::asynchronous>, "Queued work runs while the host goes on.")
      .add_property("quirks", ask<&Info::quirks>, "The driver's defects that the runtime works around.")
      .add_property("native_handle", &Device::native_handle, "The cl_device_id or CUdevice.");
}

bp::list wrap_all(const std::vector<Device>& found) {
  bp::list all;
  for (const Device& device : found) {
    all.append(wrap(device));
  }
  return all;
}

object list_devices(const object& api) {
  std::vector<std::string> names(apis.size());
  std::ranges::transform(apis_as_listed, names.begin(), &Api::name);
  const std::string name = api.is_none() ? "" : names[to_choice(api, "api", names)];
  return wrap_all(without_gil([&] { return survey_devices(name).devices; }));
}

object list_problems() {
  bp::list all;
  for (const DeviceProblem& problem : without_gil([] { return survey_devices().problems; })) {
    all.append(bp::make_tuple(from_text(problem.cause), from_text(problem.advice)));
  }
  return all;
}

}  // namespace

void declare_devices() {
  declare_device();
  bp::def("devices", list_devices, arg("api") = object(),
          "Every usable device, CUDA's first. With 'cuda' or 'opencl', no other API's drivers are loaded.");
  bp::def("device_problems", list_problems, "What keeps devices from being listed, as pairs of cause and advice.");
}

}  // namespace gpuassay::python
