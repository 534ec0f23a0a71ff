#include "cuda_calls/dialect.hpp"

#include <nlohmann/json.hpp>

#include "cuda_calls/rows.hpp"

namespace gpuassay::cuda_calls {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, api, name, driver, has_pools, pages_managed_memory, registers_memory,
                                   page_bytes, highest_priority, max_allocation_bytes)

namespace {

// Most other calls may spoil a capture (CUDA's guide, Prohibited and Unhandled Operations).
bool is_safe_in_capture(std::string_view row) {
  constexpr std::array rows{"cuMemcpyAsync", "cuMemcpy3DAsync",  "cuMemsetD8Async",   "cuLaunchKernel",
                            "cuEventRecord", "cuStreamGetFlags", "cuStreamEndCapture"};
  return std::ranges::count(rows, row) > 0;
}

void make_somewhere(Model& model, const Row& row) {
  need(!model.capture || is_safe_in_capture(row.name));
  if (!model.choose.flag("thread", 8, !model.capture)) return row.make(model);
  model.is_in_thread = true;
  const Index block = model.write_block([&] {
    model.call("cuCtxPushCurrent", {context});
    row.make(model);
    model.call("cuCtxPopCurrent", {null});
  });
  model.is_in_thread = false;
  model.emit(Start{block});
  model.emit(Await{block, "a thread's function"});
}

void read_back(Lowerer<Model>& lowerer, Index index) {
  const Model& model = lowerer.model();
  const Memory memory = model.memories[index];
  if (memory.references == 0) return;
  for (auto& choices : known_ranges(model, memory)) {
    if (!memory.is_linear()) choices.clear();
    choices.insert({{"memory", model.name_of(memory.handle)}, {"synchronous", ""}});
    lowerer.try_at_end(memory.is_linear() ? "cuMemcpyDtoH" : "box_to_host", choices);
  }
}

template <class Type>
void destroy_all(Model& model, std::deque<Type>& all, const std::string& function, Index first = 0) {
  for (Type& one : all) {
    if (one.index >= first && one.references > 0) model.destroy(one, function);
  }
}

void end(Lowerer<Model>& lowerer, bool reads_back) {
  Model& model = lowerer.model();
  if (model.capture) lowerer.end_with("cuStreamEndCapture");
  for (Index index = 0; reads_back && index < model.memories.size(); ++index) {
    read_back(lowerer, index);
  }
  lowerer.begin_at_end("cuCtxSynchronize");
  model.synchronize();
  lowerer.begin_at_end("cuMemFree");
  destroy_all(model, model.executables, "cuGraphExecDestroy");
  destroy_all(model, model.graphs, "cuGraphDestroy");
  for (Module& module : model.modules) {
    if (module.references > 0) unload(model, module);
  }
  for (Memory& memory : model.memories) {
    if (memory.references > 0) free_memory(model, memory);
  }
  destroy_all(model, model.pools, "cuMemPoolDestroy");
  destroy_all(model, model.events, "cuEventDestroy");
  destroy_all(model, model.streams, "cuStreamDestroy", thread_stream + 1);
}

const Grammar<Model>& grammar() {
  static const Grammar<Model> whole = [] {
    Rows rows;
    for (const auto part : {stream_rows, memory_rows, host_rows, copy_rows, kernel_rows, graph_rows}) {
      std::ranges::move(part(), std::back_inserter(rows));
    }
    return Grammar<Model>{rows, "cuMemAlloc", make_somewhere, end};
  }();
  return whole;
}

class CudaDialect final : public Dialect {
 public:
  explicit CudaDialect(Target target) : target_(std::move(target)) {}

  Lowered generate(Word number, const Setting& setting) const override {
    return Lowerer(grammar(), target_, setting).generate(number);
  }
  Lowered lower(const Sequence& sequence, const Setting& setting) const override {
    return Lowerer(grammar(), target_, setting).lower(sequence);
  }
  const Api& api() const override { return cuda_calls::api(); }
  Frame frame() const override { return {embedded("frame.c.in"), target_.name}; }
  Words usual_words() const override { return {"cuMemAlloc", "cuStreamCreate", "legacy", "sized", "part", "unfilled"}; }
  nlohmann::json describe() const override { return target_; }

 private:
  Target target_;
};

}  // namespace

std::unique_ptr<Dialect> make_dialect(Target target) {
  return std::make_unique<CudaDialect>(std::move(target));
}

std::unique_ptr<Dialect> read_dialect(const nlohmann::json& described) {
  return make_dialect(described.get<Target>());
}

}  // namespace gpuassay::cuda_calls
