// Copies and fills between the memories that the driver knows.

#include "cuda_calls/rows.hpp"

namespace gpuassay::cuda_calls {
namespace {

// A copy between two places on the host makes the host wait (CUDA's driver API, API synchronization behavior).
const Memory& pick_source(Model& model, const Memory& to, bool may_be_array) {
  return model.pick("from", model.memories, "cuMemAlloc", [&](const Memory& one) {
    if (model.capture && one.is_on_host() && to.is_on_host()) return false;
    return one.is_linear() || (may_be_array && (to.is_linear() || to.texel_bytes == one.texel_bytes));
  });
}

// A graph can allocate and free within itself (CUDA's guide, Graph Memory Nodes).
void copy_through_temporary(Model& model, const Work& work, Stream& stream, const Value& to, const Value& from) {
  const Slot temporary = model.variable("temporary", "CUdeviceptr");
  model.submit(work, &stream, "cuMemAllocAsync", {Out{temporary}, work.box.width});
  model.call("cuMemcpyAsync", {temporary, from, work.box.width, stream.handle});
  model.call("cuMemcpyAsync", {to, temporary, work.box.width, stream.handle});
  model.call("cuMemFreeAsync", {temporary, stream.handle});
  if (model.capture) model.capture->graph.allocates = true;
}

void copy_range(Model& model) {
  Stream* const stream = model.pick_stream_or_none();
  const Memory& to = model.pick_linear("to");
  const Memory& from = pick_source(model, to, false);
  Box range = choose_range(model, to);
  range.width = std::min(range.width, from.bytes);
  const Box source{choose_offset(model, "from_offset", from, range.width), range.width};
  need(&to != &from || range.is_apart_from(source));
  const Work work{"a copy", to.index, range, from.index, source};
  Value target = to.address() + range.offset;
  Value origin = from.address() + source.offset;
  const bool is_typed = model.choose.flag("typed", 50, !to.is_on_host() || !from.is_on_host());
  if (!is_typed && to.is_on_host()) target.cast = "CUdeviceptr";
  if (!is_typed && from.is_on_host()) origin.cast = "CUdeviceptr";
  if (stream != nullptr &&
      model.choose.flag("temporary", 25, model.is_for_capture && !is_typed && model.target->has_pools))
    return copy_through_temporary(model, work, *stream, target, origin);
  const std::string direction = to.is_on_host() ? "DtoH" : from.is_on_host() ? "HtoD" : "DtoD";
  model.submit(work, stream, "cuMemcpy" + (is_typed ? direction : "") + (stream != nullptr ? "Async" : ""),
               {target, origin, range.width});
}

Described choose_copy(Model& model, bool is_flat) {
  const Memory& to = model.pick("to", model.memories, "cuMemAlloc", any<Memory>);
  const Memory& from = pick_source(model, to, true);
  const Word step = std::max(to.texel_bytes, from.texel_bytes);
  const Extents extents = choose_extents(model, {&to, &from}, step, is_flat);
  const Side target = choose_side(model, "to", &to, extents, step, is_flat);
  const Side source = choose_side(model, "from", &from, extents, step, is_flat);
  need(&to != &from || target.box.is_apart_from(source.box));
  return {{"a copy of a box", to.index, target.box, from.index, source.box}, describe_copy(target, source, is_flat)};
}

// Of the calls for two dimensions, only this one must take any pitch between two places on the device (cuMemcpy2D).
void copy_box(Model& model) {
  Stream* const stream = model.pick_stream_or_none();
  const bool is_flat = model.choose.flag("flat", 50, stream == nullptr);
  const Described copy = choose_copy(model, is_flat);
  const char* const function = stream != nullptr ? "cuMemcpy3DAsync" : is_flat ? "cuMemcpy2DUnaligned" : "cuMemcpy3D";
  model.submit(copy.work, stream, function, {copy.record});
}

void fill(Model& model) {
  Stream* const stream = model.pick_stream_or_none();
  const Work work = choose_fill(model).work;
  const Box& box = work.box;
  const Word width = work.pattern.period;
  Arguments arguments{Value(model.memories[work.to].handle) + box.offset, number_of(work.pattern), box.width / width};
  if (box.row_pitch > 0) {
    arguments.emplace(arguments.begin() + 1, box.row_pitch);
    arguments.emplace_back(box.rows);
  }
  const std::string function = (box.row_pitch > 0 ? "cuMemsetD2D" : "cuMemsetD") + std::to_string(8 * width);
  model.submit(work, stream, stream != nullptr ? function + "Async" : function, arguments);
}

void write_value(Model& model) {
  constexpr Word width = sizeof(cuuint32_t);
  Stream& stream = model.pick_stream();
  const Memory& memory = model.pick_linear("memory", [](const Memory& one) { return one.form != Form::managed; });
  const Box word{choose_offset(model, "offset", memory, width, width), width};
  const Piece value = model.fresh(width, "cuStreamWriteValue32", width);
  model.submit({.writer = value.writer, .to = memory.index, .box = word, .pattern = value}, &stream,
               "cuStreamWriteValue32", {stream.handle, Value(memory.handle) + word.offset, number_of(value), 0}, true);
}

}  // namespace

Value number_of(const Piece& pattern) {
  Word number = 0;
  for (Word index = 0; index < pattern.bytes; ++index) {
    number |= Word{pattern[index]} << 8 * index;
  }
  return number;
}

Described choose_box_copy(Model& model) {
  return choose_copy(model, false);
}

Described choose_fill(Model& model) {
  const Word width = Word{1} << model.choose.number("log_width", 0, 2);
  const Memory& memory = model.pick_linear("memory");
  Box box;
  if (model.choose.flag("pitched", 35)) {
    box.width = width * model.choose.number("size", 1, 300);
    box.rows = model.choose.number("rows", 1, 9);
    box.row_pitch = box.width + width * model.choose.number("gap", 0, 130);
    box.offset = choose_offset(model, "offset", memory, box.rows * box.row_pitch, width);
  } else {
    box = choose_range(model, memory, width);
  }
  const Piece pattern = model.fresh(width, "a memset", width);
  return {{.writer = pattern.writer, .to = memory.index, .box = box, .pattern = pattern},
          RECORD(CUDA_MEMSET_NODE_PARAMS, {Value(memory.handle) + box.offset, 8}, {box.row_pitch, 8},
                 {number_of(pattern), 4}, {width, 4}, {box.width / width, 8}, {box.rows, 8})};
}

Rows copy_rows() {
  constexpr std::string_view copying =
      "A copy moves the given bytes and no others, in the order of its stream (cuMemcpyAsync, cuMemcpy3DAsync).";
  constexpr std::string_view filling =
      "A memset writes its value to the given elements and no others, in the order of its stream (cuMemsetD8Async, "
      "cuMemsetD2D8Async, cuStreamWriteValue32).";
  return {
      {"cuMemcpyAsync", 7, copy_range, copying, 85},
      {"cuMemcpy3DAsync", 5, copy_box, copying},
      {"cuMemsetD8Async", 6, fill, filling, 85},
      {"cuStreamWriteValue32", 1, write_value, filling, 50},
  };
}

}  // namespace gpuassay::cuda_calls
