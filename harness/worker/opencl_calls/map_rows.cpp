// Maps of buffers, images and SVM.

#include <algorithm>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

constexpr std::string_view map_rule =
    "Once a map has ended, the host sees the region's contents at the pointer and pitches that it gave, and what the "
    "host writes there is in the object once the unmap has ended (OpenCL API, Mapping Buffer Objects, Mapping Image "
    "Objects and Unmapping Mapped Memory Objects).";

Value choose_flags(Model& model, const Memory& memory) {
  const std::array flags{NAMED(CL_MAP_READ), NAMED(CL_MAP_WRITE), NAMED(CL_MAP_READ | CL_MAP_WRITE),
                         NAMED(CL_MAP_WRITE_INVALIDATE_REGION)};
  const Value& chosen =
      flags.at(model.choose.one_of("for", {"map_read", "map_write", "map_both", "map_invalidate"}, 70));
  need(((chosen.number & CL_MAP_READ) == 0 || memory.host_reads()) &&
       (chosen.number == CL_MAP_READ || memory.host_writes()));
  return chosen;
}

Value times(const Value& pitch, Word count) {
  return pitch.terms.empty() ? Value() : Value(pitch.terms.front().first, count);
}

Value row_address(const Map& map, Word row) {
  return Value(map.pointer) + times(map.row_pitch, row % map.box.rows) + times(map.slice_pitch, row / map.box.rows);
}

void open_map(Model& model, Queue& queue, Map map, Enqueued command) {
  const Memory& memory = model.memories[map.memory];
  Contents& contents = model.stores[memory.store].contents;
  map.box.offset += memory.base;
  command.uses = {{memory.store, map.flags != CL_MAP_READ}};
  map.command = model.enqueue(queue, command);
  std::vector<Step> steps;
  for (Word row = 0; row < map.box.rows * map.box.slices; ++row) {
    if (map.flags == CL_MAP_WRITE_INVALIDATE_REGION) contents.forget(map.box.row(row), map.box.width);
    if (!memory.host_reads() || memory.is_opaque()) continue;
    std::ranges::move(model.comparisons("that " + command.function + " shows", row_address(map, row),
                                        contents.read(map.box.row(row), map.box.width)),
                      std::back_inserter(steps));
  }
  model.put_off(map.command, std::move(steps));
  model.maps.push_back(std::move(map));
}

// Maps of one buffer may be open together if their ranges are apart.
void map_buffer(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& memory = model.pick("memory", model.memories, "clCreateBuffer", [&](const Memory& one) {
    return one.context == queue.context && one.form == Form::buffer;
  });
  const Box range = choose_range(model, memory);
  for (const Map& other : model.maps) {
    if (model.memories[other.memory].store != memory.store) continue;
    need(other.memory == memory.index && other.box.is_apart_from({memory.base + range.offset, range.width}));
    model.choose.words.insert("second_map");
  }
  const Value flags = choose_flags(model, memory);
  const bool is_blocking = model.choose_blocking();
  const Slot pointer = model.variable("map", "char*");
  open_map(model, queue, {memory.index, 0, pointer, range, flags.number},
           {.function = "clEnqueueMapBuffer",
            .type = NAMED(CL_COMMAND_MAP_BUFFER),
            .arguments = {memory.handle, truth(is_blocking), flags, range.offset, range.width},
            .is_blocking = is_blocking,
            .result = pointer});
  if (memory.host.terms.empty()) return;
  model.emit(Expect{"the pointer of a map", pointer, Relation::equal, memory.host + range.offset},
             "A map of a buffer with CL_MEM_USE_HOST_PTR points into the host's memory (clEnqueueMapBuffer).");
}

void map_image(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& image = model.pick_memory("memory", queue, Form::image, true);
  const Region region = choose_region(model, image);
  const Value flags = choose_flags(model, image);
  const bool is_blocking = model.choose_blocking();
  const Slot pointer = model.variable("map", "char*");
  const Slot row_pitch = model.variable("row_pitch", "size_t", sizeof(std::size_t));
  const Slot slice_pitch = model.variable("slice_pitch", "size_t", sizeof(std::size_t));
  const bool has_slices = image.type->is_array || image.type->axes == 3;
  const bool asks_slice_pitch = has_slices || model.choose.flag("asks_slice_pitch", 50);
  const bool has_layers_as_rows = image.type->is_array && image.type->axes == 2;
  open_map(model, queue,
           {image.index, 0, pointer, region.in(image), flags.number, has_layers_as_rows ? slice_pitch : row_pitch,
            slice_pitch},
           {.function = "clEnqueueMapImage",
            .type = NAMED(CL_COMMAND_MAP_IMAGE),
            .arguments = {image.handle, truth(is_blocking), flags, triple(region.origin), triple(region.extents),
                          Out{row_pitch}, asks_slice_pitch ? Argument(Out{slice_pitch}) : null},
            .is_blocking = is_blocking,
            .result = pointer});
  // The rule does not name an image that is made of a buffer.
  if (asks_slice_pitch && !has_slices && !image.parent)
    model.emit(Expect{"the slice pitch of a map", slice_pitch, Relation::equal, 0},
               "The slice pitch of a map of a 1D or 2D image is 0 (clEnqueueMapImage).");
}

void map_svm(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& memory = model.pick_memory("memory", queue, Form::svm, true);
  const Box range = choose_range(model, memory);
  const Value flags = choose_flags(model, memory);
  const bool is_blocking = model.choose_blocking();
  const Slot pointer = model.variable("map", "char*");
  model.emit(Assign{pointer, Value(memory.handle) + range.offset});
  open_map(model, queue, {memory.index, 0, pointer, range, flags.number},
           {.function = "clEnqueueSVMMap",
            .type = NAMED(CL_COMMAND_SVM_MAP),
            .arguments = {truth(is_blocking), flags, pointer, range.width},
            .is_blocking = is_blocking});
}

// The pointer may not be used until its map has ended (clEnqueueMapBuffer), which is taken to include this use.
void unmap(Model& model) {
  need(!model.maps.empty());
  std::vector<std::string> ids;
  ids.reserve(model.maps.size());
  for (const Map& map : model.maps) {
    ids.push_back(model.name_of(map.pointer));
  }
  const auto place = model.maps.begin() + model.choose.pick("map", ids);
  const Map map = std::move(*place);
  model.maps.erase(place);
  const Memory& memory = model.memories[map.memory];
  model.choose.words.insert(memory.words->begin(), memory.words->end());
  Queue& queue = model.pick("queue", model.queues, {}, [&](const Queue& one) { return one.context == memory.context; });
  if (!model.is_done(map.command)) model.wait_for_all(memory.store);
  if (model.choose.flag("written", 85, map.flags != CL_MAP_READ)) {
    const Piece written = model.fresh(map.box.packed_at(0).end(), "the host, through a map,");
    Store& store = model.stores[memory.store];
    store.recent = map.box;
    for (Word row = 0; row < map.box.rows * map.box.slices; ++row) {
      const Piece piece = written.part(row * map.box.width, map.box.width);
      model.emit(Paint{row_address(map, row), piece});
      memory.is_opaque() ? store.contents.forget(map.box.row(row), piece.bytes)
                         : store.contents.write(map.box.row(row), piece);
    }
  }
  const std::vector<Use> uses{{memory.store, true}};
  model.enqueue(
      queue,
      memory.form == Form::svm
          ? Enqueued{"clEnqueueSVMUnmap", NAMED(CL_COMMAND_SVM_UNMAP), {map.pointer}, uses}
          : Enqueued{
                "clEnqueueUnmapMemObject", NAMED(CL_COMMAND_UNMAP_MEM_OBJECT), {memory.handle, map.pointer}, uses});
}

}  // namespace

Rows map_rows() {
  return {{"clEnqueueMapBuffer", 6, map_buffer, map_rule},
          {"clEnqueueMapImage", 5, map_image, map_rule, 25},
          {"clEnqueueSVMMap", 4, map_svm, map_rule, 20},
          {"unmap", 14, unmap, map_rule, 100}};
}

}  // namespace gpuassay::opencl_calls
