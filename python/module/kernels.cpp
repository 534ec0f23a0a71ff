// Programs, kernels and their arguments.

#include <boost/python/dict.hpp>
#include <boost/python/make_constructor.hpp>
#include <boost/python/raw_function.hpp>

#include "classes.hpp"

namespace gpuassay::python {
namespace {

/// A kernel, with the name that messages give it.
struct NamedKernel {
  Kernel kernel;
  std::string name;
};

/// A prepared launch, with its kernel's name.
struct NamedLaunch {
  PreparedLaunch launch;
  std::string name;
};

std::string describe_program(const Program& program) {
  return "program of " + std::to_string(program.kernel_names().size()) + " kernels";
}

std::string describe_kernel(const NamedKernel& kernel) {
  return "kernel " + kernel.name;
}

std::string describe_launch(const NamedLaunch& launch) {
  return "prepared launch of " + launch.name;
}

std::string describe_texture(const Texture& texture) {
  return texture.dimensions() == 1 ? "linear texture" : std::to_string(texture.dimensions()) + "D texture";
}

std::string describe_local(const LocalMemory& local) {
  return "local memory of " + std::to_string(local.bytes) + " bytes";
}

Lanes to_lanes(const object& numbers) {
  Lanes lanes;
  for (Py_ssize_t index = 0; index < bp::len(numbers); ++index) {
    const std::optional<Scalar> number = as_scalar(numbers[index]);
    if (!number) refuse(numbers[index], "each lane of a vector", "a number");
    lanes.values.push_back(*number);
  }
  return lanes;
}

Argument convert_argument(const object& value) {
  if (const Array* array = find<Array>(value)) return *array;
  if (const Buffer* buffer = find<Buffer>(value)) return *buffer;
  if (const std::optional<Scalar> number = as_scalar(value)) return *number;
  if (const Texture* texture = find<Texture>(value)) return *texture;
  if (const LocalMemory* local = find<LocalMemory>(value)) return *local;
  if (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())) return to_lanes(value);
  if (PyObject_CheckBuffer(value.ptr()) == 0) {
    const bool is_foreign = PyObject_HasAttrString(value.ptr(), "__dlpack__") != 0;
    refuse(value, "it",
           is_foreign ? "gpuassay's own array (view it with ctx.from_dlpack)"
                      : "an array, a buffer, a texture, a number, a tuple of numbers, a struct or LocalMemory");
  }
  const HostElements elements(value);
  const HostView host = elements.view();
  // The runtime only describes a host array as it refuses it, so the data need not outlast this call.
  if (host.layout.rank() > 0) return HostView(nullptr, host.layout);
  const auto* const bytes = static_cast<const std::byte*>(host.data);
  return StructValue{{bytes, bytes + host.layout.nbytes()}};
}

Argument to_argument(const object& value, const std::string& kernel, std::size_t position) {
  try {
    return convert_argument(value);
  } catch (const ArgumentError& error) {
    throw ArgumentError("kernel \"" + kernel + "\", argument " + std::to_string(position + 1) + ": " + error.what());
  }
}

Range to_range(const object& value, const char* role) {
  Range range = 0;
  range.extents = to_integers(value, role);
  return range;
}

/// A call of a kernel: itself, the global size and its arguments, with the rest as keywords.
class Call {
 public:
  Call(const bp::tuple& given, const bp::dict& keywords)
      : kernel_(require<NamedKernel>(given[0], "self", "a gpuassay.Kernel")) {
    const auto count = static_cast<std::size_t>(bp::len(given));
    if (count < 2) throw ArgumentError("kernel \"" + kernel_.name + "\" needs a global size before its arguments");
    launch_.global = to_range(given[1], "the global size, which comes before the arguments,");
    read_keywords(keywords);
    arguments_.reserve(count - 2);
    for (std::size_t position = 0; position < count - 2; ++position) {
      arguments_.push_back(to_argument(given[position + 2], kernel_.name, position));
    }
  }

  PreparedLaunch prepare() const { return kernel_.kernel.prepare(launch_, arguments_); }
  const std::string& name() const { return kernel_.name; }

 private:
  void read_keywords(const bp::dict& keywords) {
    PyObject* key = nullptr;
    PyObject* given = nullptr;
    for (Py_ssize_t place = 0; PyDict_Next(keywords.ptr(), &place, &key, &given) != 0;) {
      const object value(bp::borrowed(given));
      if (to_choice(object(bp::borrowed(key)), "a launch's keyword", {"local_size", "shared_bytes"}) == 1) {
        launch_.shared_bytes = to_size(value, "shared_bytes");
      } else if (!value.is_none()) {
        launch_.local = to_range(value, "local_size");
      }
    }
  }

  const NamedKernel& kernel_;
  Launch launch_{0};
  std::vector<Argument> arguments_;
};

object launch(const bp::tuple& given, const bp::dict& keywords) {
  const Call call(given, keywords);
  without_gil([&] { call.prepare()(); });
  return {};
}

object prepare(const bp::tuple& given, const bp::dict& keywords) {
  const Call call(given, keywords);
  return make([&] { return NamedLaunch{call.prepare(), call.name()}; });
}

// Another thread may set an argument meanwhile, so each of these works on a copy that is taken under the GIL.
void run_prepared(const NamedLaunch& prepared) {
  std::optional<PreparedLaunch> now = prepared.launch;
  without_gil([&] {
    (*now)();
    now.reset();
  });
}

void set_argument(NamedLaunch& prepared, const object& position, const object& value) {
  const std::size_t index = to_size(position, "position");
  const auto keeps_old_argument = share(prepared.launch);
  prepared.launch.set(index, to_argument(value, prepared.name, index));
}

object find_kernel(const Program& program, const object& name) {
  const std::string text = to_text(name, "name");
  return make([&] { return NamedKernel{program.kernel(text), text}; });
}

void write_symbol(const Program& program, const object& name, const object& data) {
  const std::string text = to_text(name, "name");
  const HostBytes host(data, "data");
  without_gil([&] { program.write_symbol(text, host.bytes()); });
}

}  // namespace

void declare_kernels() {
  using Self = const Program&;
  declare<Program, describe_program>("Program", "Kernels built for one context.")
      .def("kernel", find_kernel, (arg("self"), arg("name")), "The kernel of this name, on the default queue.")
      .def("write_symbol", write_symbol, (arg("self"), arg("name"), arg("data")),
           "Writes the start of a __constant__ or __device__ variable.")
      .add_property(
          "kernel_names", +[](Self self) { return from_texts(self.kernel_names()); }, "The names of its kernels.")
      .add_property(
          "log", +[](Self self) { return from_text(without_gil([&] { return self.log(); })); },
          "What the compiler said.")
      .add_property("from_cache", &Program::from_cache, "Whether it was loaded rather than compiled.")
      .add_property(
          "binary", +[](Self self) { return from_bytes(without_gil([&] { return self.binary(); })); },
          "The binary with its signatures and a checksum, for Context.load_program.");
  auto kernel = declare<NamedKernel, describe_kernel>(
      "Kernel",
      "kernel(global_size, *arguments, local_size=None, shared_bytes=0) checks and enqueues one launch.\n\n"
      "Sizes count work-items. A number is converted exactly or refused; a tuple is a vector such as float3.");
  bp::objects::add_to_namespace(kernel, "__call__", bp::raw_function(launch, 1));
  bp::objects::add_to_namespace(kernel, "prepare", bp::raw_function(prepare, 1),
                                "Takes what a launch takes, and checks it once for many runs.");
  kernel
      .add_property(
          "name", +[](const NamedKernel& self) { return from_text(self.name); }, "Its name.")
      .def(
          "on",
          +[](const NamedKernel& self, const object& queue) {
            return wrap(NamedKernel{self.kernel.on(to_queue(queue)), self.name});
          },
          (arg("self"), arg("queue")), "The same kernel, bound to another queue of its context.");
  declare<NamedLaunch, describe_launch>("PreparedLaunch", "A checked launch. Call it to enqueue the kernel.")
      .def("__call__", run_prepared)
      .def("set", set_argument, (arg("self"), arg("position"), arg("argument")),
           "Checks and replaces one argument. Positions count from 0.");
  declare<Texture, describe_texture>("Texture", "Read-only texels with their sampler, from Context.texture.")
      .add_property("dimensions", &Texture::dimensions, "1 for a linear texture, else 2 or 3.");
  declare<LocalMemory, describe_local>("LocalMemory", "LocalMemory(nbytes): the argument for a `local` parameter.")
      .def("__init__", bp::make_constructor(
                           +[](const object& nbytes) { return share(LocalMemory{to_size(nbytes, "nbytes")}); },
                           bp::default_call_policies(), arg("nbytes")))
      .def_readonly("nbytes", &LocalMemory::bytes, "Its size for each work-group.");
}

}  // namespace gpuassay::python
