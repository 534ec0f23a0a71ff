// Modules, and launches of their one kernel.

#include "cuda_calls/rows.hpp"

namespace gpuassay::cuda_calls {
namespace {

constexpr Word table_bytes = 1024;

// Each bias makes another module, so that a launch of the wrong one shows.
Slot code_with(Model& model, std::uint8_t bias) {
  constexpr std::string_view mark = "@bias@";
  std::string text(embedded("calls.ptx"));
  return model.text("code", text.replace(text.find(mark), mark.size(), std::to_string(bias)));
}

void load(Model& model) {
  const std::size_t way = model.choose.one_of("way", {"module", "unoptimised", "library"}, 50);
  Module& module = model.add(model.modules, "module", way == 2 ? "CUlibrary" : "CUmodule");
  module.is_library = way == 2;
  module.bias = model.choose.number("bias", 0, 3);
  module.code = model.add_store();
  module.function = model.variable("function", "CUfunction");
  const Slot code = code_with(model, module.bias);
  const Slot name = model.text("name", "add");
  if (module.is_library) {
    const Slot kernel = model.variable("kernel", "CUkernel");
    model.call("cuLibraryLoadData", {Out{module.handle}, code, null, null, 0, null, null, 0});
    model.call("cuLibraryGetKernel", {Out{kernel}, module.handle, name});
    return model.call("cuKernelGetFunction", {Out{module.function}, kernel});
  }
  if (way == 0) model.call("cuModuleLoadData", {Out{module.handle}, code});
  if (way == 1)
    model.call("cuModuleLoadDataEx",
               {Out{module.handle}, code, 1, array_of("CUjit_option", sizeof(int), {NAMED(CU_JIT_OPTIMIZATION_LEVEL)}),
                array_of("void*", sizeof(void*), {null})});
  model.call("cuModuleGetFunction", {Out{module.function}, module.handle, name});
}

bool is_table_of(const Memory& memory, const Module& module) {
  return memory.form == Form::global && memory.owner == module.index;
}

void get_global(Model& model) {
  const Module& module = model.pick("module", model.modules, "cuModuleLoadData", [&](const Module& one) {
    return std::ranges::none_of(model.memories, [&](const Memory& memory) { return is_table_of(memory, one); });
  });
  Memory& table = model.add(model.memories, "table", "CUdeviceptr");
  table.form = Form::global;
  table.owner = module.index;
  table.store = model.add_store();
  table.bytes = table_bytes;
  const Slot size = model.answer("size_t", sizeof(std::size_t));
  model.call(module.is_library ? "cuLibraryGetGlobal" : "cuModuleGetGlobal",
             {Out{table.handle}, Out{size}, module.handle, model.text("name", "table")});
  model.expect("the size of a module's variable", size, Relation::equal, table_bytes);
  // A variable with no initialiser starts as zeros (PTX ISA, Initializers).
  Piece zeros = model.fresh(table_bytes, "loading the module", 1);
  zeros.added = -zeros[0];
  model.stores[table.store].contents.write(0, zeros);
}

void unload_any(Model& model) {
  unload(model, model.pick("module", model.modules, {}, [&](const Module& one) {
    return !model.is_in_a_graph(one.code) && std::ranges::none_of(model.memories, [&](const Memory& memory) {
      return is_table_of(memory, one) && model.is_in_a_graph(memory.store);
    });
  }));
}

struct Launch {
  Work work;
  Slot function;
  Word blocks;
  Word threads;
  Record parameters;  ///< The address of each argument.
  Record extra;       ///< The same as one buffer.
};

Launch choose_launch(Model& model) {
  constexpr Word most_bytes_for_thread = 64;
  constexpr Word nanoseconds_late = 500'000;
  const Module& module = model.pick("module", model.modules, "cuModuleLoadData", any<Module>);
  const Memory& to = model.pick_linear("to");
  const bool is_in_place = model.choose.flag("in_place", 30);
  const Memory& from = is_in_place ? to : model.pick_linear("from");
  Box range = choose_range(model, to);
  range.width = std::min(range.width, from.bytes);
  const Box source{is_in_place ? range.offset : choose_offset(model, "from_offset", from, range.width), range.width};
  need(&to != &from || range.offset == source.offset || range.is_apart_from(source));
  const Word added = model.choose.number("added", 1, 200);
  const Word threads = model.choose.number("threads", 1, 1024);
  const Word blocks = range.width / (threads * most_bytes_for_thread) + model.choose.number("blocks", 1, 300);
  const Word late = model.choose.flag("late", 40) ? nanoseconds_late : 0;
  constexpr Word bytes = 5 * sizeof(Word);
  const Slot values = model.variable("arguments", "char*");
  model.emit(Keep{values, array_of("uint64_t", sizeof(Word),
                                   {Value(to.handle) + range.offset, Value(from.handle) + source.offset, range.width,
                                    added, late, bytes})});
  std::vector<Value> addresses;
  for (Word offset = 0; offset < bytes; offset += sizeof(Word)) {
    addresses.push_back(Value(values) + offset);
  }
  const auto sum = static_cast<std::uint8_t>(added + module.bias);
  return {{"a kernel", to.index, range, from.index, source, {}, module.index, sum},
          module.function,
          blocks,
          threads,
          array_of("void*", sizeof(void*), addresses),
          array_of("void*", sizeof(void*),
                   {NAMED(CU_LAUNCH_PARAM_BUFFER_POINTER), values, NAMED(CU_LAUNCH_PARAM_BUFFER_SIZE),
                    Value(values) + bytes, NAMED(CU_LAUNCH_PARAM_END)})};
}

void launch(Model& model) {
  Stream& stream = model.pick_stream(true);
  const Launch chosen = choose_launch(model);
  const bool is_packed = model.choose.flag("packed", 25);
  const Argument parameters = is_packed ? Argument(null) : chosen.parameters;
  const Argument extra = is_packed ? chosen.extra : Argument(null);
  const Word shared = model.choose.flag("shared", 20) ? model.choose.number("shared_bytes", 1, 48 * KiB) : 0;
  if (!model.choose.flag("configured", 25))
    return model.submit(
        chosen.work, &stream, "cuLaunchKernel",
        {chosen.function, chosen.blocks, 1, 1, chosen.threads, 1, 1, shared, stream.handle, parameters, extra}, true);
  const Record configuration = RECORD(CUlaunchConfig, {chosen.blocks, 4}, {1, 4}, {1, 4}, {chosen.threads, 4}, {1, 4},
                                      {1, 4}, {shared, 4}, {stream.handle, 8});
  model.submit(chosen.work, &stream, "cuLaunchKernelEx", {configuration, chosen.function, parameters, extra}, true);
}

}  // namespace

Described choose_kernel_node(Model& model) {
  const Launch chosen = choose_launch(model);
  const Slot list = model.variable("parameters", "char*");
  model.emit(Keep{list, chosen.parameters});
  return {chosen.work, RECORD(CUDA_KERNEL_NODE_PARAMS, {chosen.function, 8}, {chosen.blocks, 4}, {1, 4}, {1, 4},
                              {chosen.threads, 4}, {1, 4}, {1, 4}, {0, 4}, {Value(list).as("void**"), 8})};
}

void unload(Model& model, Module& module) {
  std::vector<Use> uses{{module.code, true}};
  for (Memory& memory : model.memories) {
    if (!is_table_of(memory, module)) continue;
    uses.push_back({memory.store, true});
    memory.references = 0;
  }
  model.wait_for(model.conflicts(uses));
  model.destroy(module, module.is_library ? "cuLibraryUnload" : "cuModuleUnload");
}

Rows kernel_rows() {
  constexpr std::string_view loading =
      "Each module or library that is loaded has its own kernels, and its own variables, which start as zeros "
      "(cuModuleLoadData, cuLibraryLoadData, cuModuleGetGlobal).";
  return {
      {"cuModuleLoadData", 1, load, loading, 50},
      {"cuModuleGetGlobal", 1, get_global, loading, 50},
      {"cuModuleUnload", 1, unload_any, loading, 40},
      {"cuLaunchKernel", 9, launch,
       "A kernel runs once, with the arguments that it was given, in the order of its stream (cuLaunchKernel).", 90},
  };
}

}  // namespace gpuassay::cuda_calls
