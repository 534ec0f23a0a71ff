// Kernels, their arguments and their launches. calls.cl has the kernels.

#include <fmt/format.h>

#include <algorithm>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

constexpr std::size_t most_kernels = 6;

void create_kernel(Model& model) {
  need(model.kernels.size() < most_kernels);
  Program& program = model.pick("program", model.programs, "clBuildProgram",
                                [](const Program& one) { return one.stage == Stage::executable; });
  const bool fetches = model.choose.flag("fetch", 20, model.target->images.contains("2d rgba_uint8"));
  Kernel& kernel = model.add(model.kernels, Kind::kernel, program.context);
  kernel.program = program.index;
  kernel.fetches = fetches;
  program.has_had_kernels = true;
  model.make(kernel, "clCreateKernel", {program.handle, model.text("name", fetches ? "fetch" : "add")});
}

void refuse_kernel(Model& model) {
  const Program& program =
      model.pick("program", model.programs, {}, [](const Program& one) { return !one.has_been_executable; });
  const Arguments arguments{program.handle, model.text("name", "add"), StatusOut()};
  model.emit(Call{"clCreateKernel", arguments, model.variable("no_kernel", "cl_kernel"),
                  NAMED(CL_INVALID_PROGRAM_EXECUTABLE)});
}

// A kernel does not keep the objects that are its arguments, so one is cloned only while they all live.
void clone_kernel(Model& model) {
  need(model.target->version >= "2.1" && model.kernels.size() < most_kernels);
  const Kernel& original = model.pick("kernel", model.kernels, "clCreateKernel", [&](const Kernel& one) {
    return std::ranges::all_of(
        one.objects, [&](const auto& set) { return model.object(set.second.first, set.second.second).references > 0; });
  });
  Kernel& clone = model.add(model.kernels, Kind::kernel, original.context);
  const Object own = clone;
  clone = original;
  static_cast<Object&>(clone) = own;
  Program& program = model.programs[original.program];
  Words words = *program.words;
  words.insert("cloned");
  program.words = std::make_shared<const Words>(std::move(words));
  model.make(clone, "clCloneKernel", {original.handle});
  model.expect("a kernel's clone", clone.handle, Relation::unequal, original.handle);
}

/// Sets those of a kernel's arguments that differ, so a launch rests on what earlier moves set.
struct Setter {
  Model& model;
  Kernel& kernel;

  bool changes(int index, const std::string& description) const {
    return std::exchange(kernel.arguments[index], description) != description;
  }

  void numbers(int index, const std::string& type, Word bytes, const std::vector<Word>& values) const {
    if (!changes(index, fmt::format("{}", fmt::join(values, " ")))) return;
    const Record record = array_of(type, bytes, {values.begin(), values.end()});
    model.call("clSetKernelArg", {kernel.handle, index, bytes * values.size(), record});
  }

  bool is_svm(const std::pair<Kind, Index>& object) const {
    return object.first == Kind::memory && model.memories[object.second].form == Form::svm;
  }

  void object(int index, const Object& object) const {
    const bool was_svm = kernel.objects.contains(index) && is_svm(kernel.objects.at(index));
    const bool becomes_svm = is_svm(kernel.objects[index] = {object.kind, object.index});
    if (was_svm && !becomes_svm) model.choose.words.insert("buffer_replaces_svm");
    if (!changes(index, model.name_of(object.handle))) return;
    if (becomes_svm) return model.call("clSetKernelArgSVMPointer", {kernel.handle, index, object.handle});
    const Record record = handles(object.kind == Kind::memory ? "cl_mem" : "cl_sampler", {object.handle});
    model.call("clSetKernelArg", {kernel.handle, index, sizeof(void*), record});
  }

  void local(int index, Word bytes) const {
    kernel.local_bytes = bytes;
    if (changes(index, std::to_string(bytes))) model.call("clSetKernelArg", {kernel.handle, index, bytes, null});
  }
};

struct Grid {
  std::vector<Word> global;
  std::vector<Word> local = {};
  std::vector<Word> offset = {};
  Word items = 1;
};

// There are few shapes of group, since some drivers compile a kernel again for each.
Grid choose_grid(Model& model, Word most) {
  const std::array<std::vector<Word>, 5> groups{{{1}, {4}, {2, 2}, {2, 2, 1}, {2, 1, 2}}};
  const std::array<std::vector<Word>, 3> ungrouped{{{7}, {6, 5}, {4, 3, 2}}};
  Grid grid;
  if (model.choose.flag("no_local_size", 25)) {
    grid.global = ungrouped.at(model.choose.one_of("grid", {"line", "plane", "cube"}, 65));
  } else {
    const std::vector<std::string_view> names{"single", "line", "plane", "flat_cube", "cube"};
    grid.global = grid.local =
        groups.at(model.target->max_group_size < 4 ? 0 : model.choose.one_of("group", names, 70));
  }
  for (const Word extent : grid.global) {
    grid.items *= extent;
  }
  need(grid.items <= most);
  for (std::size_t axis = grid.local.size(); axis-- > 0;) {
    const Word count = model.choose.number(fmt::format("groups_{}", "xyz"[axis]), 1,
                                           std::min<Word>(most / grid.items, axis > 0 ? 9 : most));
    grid.global[axis] *= count;
    grid.items *= count;
  }
  const bool has_offset = model.choose.flag("global_offset", 35);
  for (std::size_t axis = 0; has_offset && axis < grid.global.size(); ++axis) {
    grid.offset.push_back(model.choose.number(fmt::format("from_{}", "xyz"[axis]), 1, 1000));
  }
  return grid;
}

Memory& pick_argument(Model& model, const std::string& label, const Queue& queue, bool writes, Word bytes = 1) {
  const Form form = model.choose.flag(label + "_svm", 15, model.target->has_svm) ? Form::svm : Form::buffer;
  return model.pick_memory(label, queue, form, writes, [&](const Memory& one) {
    return (one.access & (writes ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY)) == 0 && one.bytes >= bytes;
  });
}

void enqueue(Model& model, Queue& queue, const Kernel& kernel, const Grid& grid, std::vector<Use> uses) {
  const auto list = [](const std::vector<Word>& items) {
    return items.empty() ? Argument(null) : sizes(std::vector<Value>(items.begin(), items.end()));
  };
  const Arguments arguments{kernel.handle, grid.global.size(), list(grid.offset), list(grid.global), list(grid.local)};
  model.enqueue(queue, {"clEnqueueNDRangeKernel", NAMED(CL_COMMAND_NDRANGE_KERNEL), arguments, std::move(uses)});
}

void launch_add(Model& model, Queue& queue, Kernel& kernel) {
  // The least local memory that a device may have, and more than the largest group takes.
  constexpr Word most_local = 1024;
  constexpr Word least_local = 32;
  const Memory& to = pick_argument(model, "to", queue, true);
  const Memory& from = pick_argument(model, "from", queue, false);
  const Word most = model.target->is_simulator ? 300 : 60'000;
  const Grid grid = choose_grid(model, std::min({most, to.bytes, from.bytes}));
  const bool is_moved = model.choose.flag("part", 60);
  const Box target{is_moved ? choose_offset(model, "offset", to, grid.items) : 0, grid.items};
  const Box source{is_moved ? choose_offset(model, "from_offset", from, grid.items) : 0, grid.items};
  const Word amount = model.choose.flag("adds", 50) ? model.choose.number("amount", 1, UINT16_MAX) : 0;
  note_copy(model, to, target, from, source, "the kernel `add`",
            amount + (amount >> 8) + model.programs[kernel.program].bias);
  std::vector<Word> origin = grid.offset;
  origin.resize(4);
  const Setter set{model, kernel};
  set.object(0, to);
  set.numbers(1, "cl_ulong", sizeof(cl_ulong), {target.offset});
  set.object(2, from);
  set.numbers(3, "cl_ulong", sizeof(cl_ulong), {source.offset});
  set.numbers(4, "cl_ushort", sizeof(cl_ushort), {amount});
  set.numbers(5, "cl_uint", sizeof(cl_uint), origin);
  set.local(6, model.choose.flag("much_local", 30) ? most_local - least_local : least_local);
  enqueue(model, queue, kernel, grid, {{to.store, true}, {from.store, false}});
}

void launch_fetch(Model& model, Queue& queue, Kernel& kernel) {
  const Memory& image = model.pick_memory("image", queue, Form::image, false, [](const Memory& one) {
    return one.type == image_types().data() && one.format == image_formats().data();
  });
  // read_imageui is undefined with any other.
  const Sampler& sampler = model.pick("sampler", model.samplers, "clCreateSampler", [&](const Sampler& one) {
    return one.context == queue.context && one.normalized.number == CL_FALSE && one.filter.number == CL_FILTER_NEAREST;
  });
  const Memory& to = pick_argument(model, "to", queue, true, image.bytes);
  const Box source = Region{{}, image.extents}.in(image);
  const Box target = source.packed_at(choose_offset(model, "offset", to, image.bytes));
  note_copy(model, to, target, image, source, "the kernel `fetch`");
  const Setter set{model, kernel};
  set.object(0, to);
  set.numbers(1, "cl_ulong", sizeof(cl_ulong), {target.offset});
  set.object(2, image);
  set.object(3, sampler);
  enqueue(model, queue, kernel, {{image.extents[0], image.extents[1]}, {1, 1}},
          {{to.store, true}, {image.store, false}});
}

void launch(Model& model) {
  Kernel& kernel = model.pick("kernel", model.kernels, "clCreateKernel", [](const Kernel&) { return true; });
  Queue& queue = model.pick("queue", model.queues, "clCreateCommandQueue",
                            [&](const Queue& one) { return one.context == kernel.context; });
  kernel.fetches ? launch_fetch(model, queue, kernel) : launch_add(model, queue, kernel);
}

}  // namespace

Rows kernel_rows() {
  return {
      {"clCreateKernel", 2, create_kernel, "A built program has the kernels of its source (clCreateKernel).", 15},
      {"kernel_of_unbuilt", 1, refuse_kernel,
       "A kernel of a program with no executable gives CL_INVALID_PROGRAM_EXECUTABLE (clCreateKernel)."},
      {"clCloneKernel", 2, clone_kernel, "A clone is a new kernel that has the original's arguments (clCloneKernel).",
       15},
      {"clEnqueueNDRangeKernel", 16, launch,
       "A launch runs each work-item of its range once, with the arguments that its kernel had when it was enqueued "
       "(clEnqueueNDRangeKernel, clSetKernelArg).",
       30}};
}

}  // namespace gpuassay::opencl_calls
