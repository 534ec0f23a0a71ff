// Commands on buffers and on SVM.

#include <algorithm>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

Memory& pick_for_host(Model& model, const Queue& queue, bool writes) {
  return model.pick_memory("memory", queue, Form::buffer, writes, writes ? &Memory::host_writes : &Memory::host_reads);
}

template <bool writes>
void move_range(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& memory = pick_for_host(model, queue, writes);
  const Box range = choose_range(model, memory);
  transfer(model, queue,
           {writes ? "clEnqueueWriteBuffer" : "clEnqueueReadBuffer",
            writes ? NAMED(CL_COMMAND_WRITE_BUFFER) : NAMED(CL_COMMAND_READ_BUFFER),
            memory,
            range,
            {0, range.width},
            range.width,
            {range.offset, range.width}},
           writes);
}

template <Form form>
void copy(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& to = model.pick_memory("to", queue, form, true);
  const Memory& from = model.pick_memory("from", queue, form, false);
  Box range = choose_range(model, to);
  range.width = std::min(range.width, from.bytes);
  const Box source{choose_offset(model, "from_offset", from, range.width), range.width};
  const std::vector<Use> uses{{to.store, true}, {from.store, false}};
  if (form == Form::buffer) {
    note_copy(model, to, range, from, source, "clEnqueueCopyBuffer");
    const Arguments arguments{from.handle, to.handle, source.offset, range.offset, range.width};
    model.enqueue(queue, {"clEnqueueCopyBuffer", NAMED(CL_COMMAND_COPY_BUFFER), arguments, uses});
    return;
  }
  note_copy(model, to, range, from, source, "clEnqueueSVMMemcpy");
  const bool is_blocking = model.choose_blocking();
  const Arguments arguments{truth(is_blocking), Value(to.handle) + range.offset, Value(from.handle) + source.offset,
                            range.width};
  model.enqueue(queue, {"clEnqueueSVMMemcpy", NAMED(CL_COMMAND_SVM_MEMCPY), arguments, uses, is_blocking, false});
}

template <bool writes>
void move_svm(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& memory = model.pick_memory("memory", queue, Form::svm, writes);
  const Box range = choose_range(model, memory);
  const Host host = model.host(range.width, writes ? HostUse::source : HostUse::target);
  const bool is_blocking = model.choose_blocking();
  const Value own = Value(memory.handle) + range.offset;
  const Arguments arguments{truth(is_blocking), writes ? own : host.address, writes ? host.address : own, range.width};
  const Index command = model.enqueue(
      queue,
      {"clEnqueueSVMMemcpy", NAMED(CL_COMMAND_SVM_MEMCPY), arguments, {{memory.store, writes}}, is_blocking, !writes});
  if (!writes) return note_read(model, command, memory, range, host, {0, range.width}, "clEnqueueSVMMemcpy");
  note_write(model, memory, range, host, {0, range.width}, "clEnqueueSVMMemcpy");
  if (is_blocking) model.reuse(host, range.width);
}

template <Form form>
void fill(Model& model) {
  // The embedded profile's largest type may have 64 bytes.
  const Word width = Word{1} << model.choose.number("log_width", 0, model.target->is_full_profile ? 7 : 6);
  Queue& queue = model.pick_queue();
  const Memory& memory = model.pick_memory("memory", queue, form, true);
  const Box range = choose_range(model, memory, width);
  const Host host = model.host(width, HostUse::source, width);
  Piece pattern = host.contents.pieces().begin()->second;
  pattern.period = width;
  pattern.writer = form == Form::buffer ? "clEnqueueFillBuffer" : "clEnqueueSVMMemFill";
  note_fill(model, memory, range, pattern);
  const Arguments arguments = form == Form::buffer
                                  ? Arguments{memory.handle, host.address, width, range.offset, range.width}
                                  : Arguments{Value(memory.handle) + range.offset, host.address, width, range.width};
  const Value type = form == Form::buffer ? NAMED(CL_COMMAND_FILL_BUFFER) : NAMED(CL_COMMAND_SVM_MEMFILL);
  model.enqueue(queue, {std::string(pattern.writer), type, arguments, {{memory.store, true}}});
  model.reuse(host, width);
}

/// One side of a rectangle's transfer.
struct Side {
  Box box;
  Extents origin;
  Word row_pitch;  ///< As given, where 0 stands for no gap.
  Word slice_pitch;
};

Extents choose_extents(Model& model) {
  return {model.choose.number("width", 1, 40), model.choose.number("rows", 1, 5), model.choose.number("slices", 1, 4)};
}

// A side that is `like` another has its pitches, as both must in one buffer.
Side choose_side(Model& model, const std::string& name, const Extents& extents, Word bytes,
                 const Side* like = nullptr) {
  Side side = like != nullptr ? *like : Side{Box{0, extents[0], extents[1], extents[2]}.packed_at(0), {}, 0, 0};
  if (like == nullptr && model.choose.flag(name + "_pitched", 80)) {
    side.origin = {model.choose.number(name + "_x", 0, 9), model.choose.number(name + "_y", 0, 3), 0};
    side.row_pitch = side.origin[0] + extents[0] + model.choose.number(name + "_gap", 0, 9);
    side.slice_pitch = side.row_pitch * (side.origin[1] + extents[1] + model.choose.number(name + "_gap_rows", 0, 2));
    side.box.row_pitch = side.row_pitch;
    side.box.slice_pitch = side.slice_pitch;
  }
  side.box.offset = side.origin[0] + side.origin[1] * side.box.row_pitch;
  need(side.box.end() <= bytes);
  side.origin[2] = model.choose.number(name + "_z", 0, (bytes - side.box.end()) / side.box.slice_pitch);
  side.box.offset += side.origin[2] * side.box.slice_pitch;
  if (name != "host" && (side.origin[2] + extents[2]) * side.box.slice_pitch > bytes)
    model.choose.words.insert("last_slice_is_short");
  return side;
}

template <bool writes>
void move_rectangle(Model& model) {
  constexpr Word most_on_host = 4 * KiB;
  Queue& queue = model.pick_queue();
  const Memory& memory = pick_for_host(model, queue, writes);
  const Extents extents = choose_extents(model);
  const Side own = choose_side(model, "buffer", extents, memory.bytes);
  const Side host = choose_side(model, "host", extents, most_on_host);
  transfer(model, queue,
           {writes ? "clEnqueueWriteBufferRect" : "clEnqueueReadBufferRect",
            writes ? NAMED(CL_COMMAND_WRITE_BUFFER_RECT) : NAMED(CL_COMMAND_READ_BUFFER_RECT),
            memory,
            own.box,
            host.box,
            (host.origin[2] + extents[2]) * host.box.slice_pitch,
            {triple(own.origin), triple(host.origin), triple(extents), own.row_pitch, own.slice_pitch, host.row_pitch,
             host.slice_pitch}},
           writes);
}

void copy_rectangle(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& to = model.pick_memory("to", queue, Form::buffer, true);
  const Memory& from = model.pick_memory("from", queue, Form::buffer, false);
  const Extents extents = choose_extents(model);
  const Side target = choose_side(model, "to", extents, to.bytes);
  const Side source = choose_side(model, "from", extents, from.bytes, &to == &from ? &target : nullptr);
  note_copy(model, to, target.box, from, source.box, "clEnqueueCopyBufferRect");
  const Arguments arguments{from.handle,           to.handle,        triple(source.origin),
                            triple(target.origin), triple(extents),  source.row_pitch,
                            source.slice_pitch,    target.row_pitch, target.slice_pitch};
  model.enqueue(queue, {"clEnqueueCopyBufferRect",
                        NAMED(CL_COMMAND_COPY_BUFFER_RECT),
                        arguments,
                        {{to.store, true}, {from.store, false}}});
}

void migrate(Model& model) {
  Queue& queue = model.pick_queue();
  const auto pick = [&](const std::string& label) -> const Memory& {
    return model.pick_memory(
        label, queue,
        model.choose.flag(label + "_is_image", 20, !model.target->images.empty()) ? Form::image : Form::buffer, true);
  };
  std::vector<const Memory*> moved{&pick("memory")};
  if (model.choose.flag("two", 30)) moved.push_back(&pick("second"));
  need(moved.size() == 1 || moved[0]->store != moved[1]->store);
  const bool loses_contents = model.choose.flag("content_undefined", 15);
  const Value flags = (model.choose.flag("to_host", 40) ? NAMED(CL_MIGRATE_MEM_OBJECT_HOST) : Value()) |
                      (loses_contents ? NAMED(CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) : Value());
  std::vector<Value> items;
  std::vector<Use> uses;
  for (const Memory* memory : moved) {
    items.emplace_back(memory->handle);
    uses.push_back({memory->store, true});
    if (std::ranges::count(model.memories, memory->store, &Memory::store) > 1) model.choose.words.insert("has_parts");
    if (loses_contents) model.stores[memory->store].contents = {};
  }
  const Arguments arguments{items.size(), handles("cl_mem", items), flags};
  model.enqueue(queue, {"clEnqueueMigrateMemObjects", NAMED(CL_COMMAND_MIGRATE_MEM_OBJECTS), arguments, uses});
}

void refuse_transfer(Model& model) {
  need(model.may_wait());
  const Queue& queue = model.pick_queue();
  const bool writes = model.choose.flag("writes", 50);
  const Memory& memory = model.pick("memory", model.memories, {}, [&](const Memory& one) {
    return one.context == queue.context && one.form == Form::buffer && !(writes ? one.host_writes() : one.host_reads());
  });
  model.call(writes ? "clEnqueueWriteBuffer" : "clEnqueueReadBuffer",
             {queue.handle, memory.handle, truth(true), 0, 1, model.host(1, HostUse::both).address, 0, null, null},
             NAMED(CL_INVALID_OPERATION));
}

void refuse_overlap(Model& model) {
  const Queue& queue = model.pick_queue();
  const Memory& memory = model.pick_memory("memory", queue, Form::buffer, true);
  const Word bytes = model.choose.number("size", 1, std::min<Word>(memory.bytes / 2, KiB));
  const Word shift = model.choose.number("shift", 0, bytes - 1);
  const bool is_back = model.choose.flag("backwards", 50);
  model.call(
      "clEnqueueCopyBuffer",
      {queue.handle, memory.handle, memory.handle, is_back ? shift : 0, is_back ? 0 : shift, bytes, 0, null, null},
      NAMED(CL_MEM_COPY_OVERLAP));
}

}  // namespace

Rows buffer_rows() {
  constexpr std::string_view ranges =
      "A transfer moves just its range, with what the commands before it left there (OpenCL API, Reading, Writing and "
      "Copying Buffer Objects).";
  constexpr std::string_view rectangles =
      "A transfer of a rectangle moves just its rows, at their origins and pitches (clEnqueueReadBufferRect, "
      "clEnqueueCopyBufferRect).";
  constexpr std::string_view fills =
      "A fill repeats its pattern over just its range, and keeps no pointer to it (clEnqueueFillBuffer, "
      "clEnqueueSVMMemFill).";
  constexpr std::string_view svm = "It copies just its range, to or from SVM or the host (clEnqueueSVMMemcpy).";
  constexpr int svm_liked = 20;
  return {
      {"clEnqueueReadBuffer", 10, move_range<false>, ranges, 90},
      {"clEnqueueWriteBuffer", 8, move_range<true>, ranges, 80},
      {"clEnqueueCopyBuffer", 7, copy<Form::buffer>, ranges},
      {"clEnqueueFillBuffer", 6, fill<Form::buffer>, fills},
      {"clEnqueueReadBufferRect", 4, move_rectangle<false>, rectangles},
      {"clEnqueueWriteBufferRect", 4, move_rectangle<true>, rectangles},
      {"clEnqueueCopyBufferRect", 5, copy_rectangle, rectangles},
      {"clEnqueueMigrateMemObjects", 3, migrate,
       "A migration keeps an object's contents, unless it is told that they are undefined "
       "(clEnqueueMigrateMemObjects)."},
      {"svm_read", 5, move_svm<false>, svm, svm_liked},
      {"svm_write", 5, move_svm<true>, svm, svm_liked},
      {"svm_copy", 4, copy<Form::svm>, svm, svm_liked},
      {"clEnqueueSVMMemFill", 4, fill<Form::svm>, fills, svm_liked},
      {"barred_transfer", 2, refuse_transfer,
       "A transfer that an object's flags bar gives CL_INVALID_OPERATION (clEnqueueReadBuffer, clEnqueueWriteBuffer).",
       40},
      {"overlapping_copy", 1, refuse_overlap,
       "A copy whose ranges overlap gives CL_MEM_COPY_OVERLAP (clEnqueueCopyBuffer).", 40}};
}

}  // namespace gpuassay::opencl_calls
