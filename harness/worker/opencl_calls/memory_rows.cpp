// Making buffers, sub-buffers, images and SVM.

#include <fmt/core.h>

#include <algorithm>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

constexpr Word plain_bytes = 1024;
constexpr std::size_t most_objects = 20;

constexpr Word kernel_access = CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr Word host_access = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;

enum class Origin : std::uint8_t { copied, empty, used, allocated, allocated_and_copied };

Origin choose_origin(Model& model) {
  return static_cast<Origin>(
      model.choose.one_of("origin", {"copied", "empty", "use_host_ptr", "alloc_host_ptr", "alloc_and_copy"}, 55));
}

bool has_host(Origin origin) {
  return origin != Origin::empty && origin != Origin::allocated;
}

Value flags_of(Origin origin) {
  return std::array{NAMED(CL_MEM_COPY_HOST_PTR), Value(), NAMED(CL_MEM_USE_HOST_PTR), NAMED(CL_MEM_ALLOC_HOST_PTR),
                    NAMED(CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)}
      .at(static_cast<std::size_t>(origin));
}

// What is made of another object may only narrow that one's access.
Value choose_host_access(Model& model, Word inherited) {
  if ((inherited & host_access) != 0) return {};
  return std::array{Value(), NAMED(CL_MEM_HOST_READ_ONLY), NAMED(CL_MEM_HOST_WRITE_ONLY), NAMED(CL_MEM_HOST_NO_ACCESS)}
      .at(model.choose.one_of("host_access", {"any", "host_read_only", "host_write_only", "host_no_access"}, 20));
}

Value choose_access(Model& model, Word inherited = 0) {
  Value for_host = choose_host_access(model, inherited);
  if ((inherited & kernel_access) != 0) return for_host;
  return std::array{Value(), NAMED(CL_MEM_READ_WRITE), NAMED(CL_MEM_READ_ONLY), NAMED(CL_MEM_WRITE_ONLY)}.at(
             model.choose.one_of("access", {"any", "read_write", "read_only", "write_only"}, 40)) |
         for_host;
}

Memory& add_memory(Model& model, Index context, Form form, Word bytes, const Value& flags,
                   const Memory* parent = nullptr) {
  constexpr std::array names{"buffer", "image", "svm"};
  need(model.memories.size() < most_objects);
  Memory& memory = model.add(model.memories, Kind::memory, context, names.at(static_cast<std::size_t>(form)));
  memory.form = form;
  memory.bytes = bytes;
  memory.flags = flags;
  memory.access = (flags.number | (parent != nullptr ? parent->access : 0)) & (kernel_access | host_access);
  memory.store = parent != nullptr ? parent->store : model.stores.size();
  if (parent == nullptr) {
    model.stores.emplace_back();
  } else {
    memory.parent = parent->index;
    memory.base = parent->base;
  }
  return memory;
}

// The host's memory of a used one must last until the object is deleted, which only a callback tells.
void end_creation(Model& model, Memory& memory, Origin origin, const Host& host, Word host_bytes) {
  if (origin != Origin::used) return model.reuse(host, host_bytes);
  memory.host = host.address;
  model.watch_deletion(memory);
}

Word choose_size(Model& model) {
  return model.choose.flag("sized", 85)
             ? model.choose.number("size", 1, usual_bytes,
                                   model.choose.luck(50) ? std::optional(plain_bytes * 6 + 5) : std::nullopt)
             : plain_bytes;
}

void create_buffer(Model& model) {
  const Context& context = model.pick_context();
  const Word largest = std::min<Word>(model.largest_bytes, model.target->max_allocation_bytes);
  const bool has_large = std::ranges::any_of(model.memories, [](const Memory& one) { return one.bytes > usual_bytes; });
  const bool is_large = model.choose.flag("large", 100, !has_large && largest > usual_bytes);
  const Word bytes =
      is_large ? model.choose.number("size", usual_bytes + 1, largest, largest - largest / 64) : choose_size(model);
  const Origin origin = is_large ? Origin::empty : choose_origin(model);
  const Value flags = choose_access(model) | flags_of(origin);
  std::optional<Host> host;
  if (has_host(origin)) host = model.host(bytes, origin == Origin::used ? HostUse::both : HostUse::source);
  const bool has_list = model.choose.flag("with_properties", 20, model.target->version >= "3.0");
  Memory& memory = add_memory(model, context.index, Form::buffer, bytes, flags);
  Arguments arguments{context.handle, flags, bytes, host ? host->address : null};
  if (has_list) arguments.insert(arguments.begin() + 1, null);
  model.make(memory, has_list ? "clCreateBufferWithProperties" : "clCreateBuffer", arguments);
  if (!host) return;
  note_write(model, memory, {0, bytes}, *host, {0, bytes}, "clCreateBuffer");
  end_creation(model, memory, origin, *host, bytes);
}

void create_sub_buffer(Model& model) {
  const Memory& parent = model.pick("parent", model.memories, "clCreateBuffer",
                                    [](const Memory& one) { return one.form == Form::buffer && !one.parent; });
  const Word step = model.target->base_alignment;
  const Word origin = choose_offset(model, "origin", parent, 1, step);
  const Word most = std::min(parent.bytes - origin, usual_bytes);
  const Word bytes = model.choose.flag("part", 70) ? model.choose.number("size", 1, most) : most;
  if (origin > 0) model.choose.words.insert("with_origin");
  const Value flags = choose_access(model, parent.access);
  Memory& memory = add_memory(model, parent.context, Form::buffer, bytes, flags, &parent);
  memory.base = origin;
  if (!parent.host.terms.empty()) memory.host = parent.host + origin;
  Record region = sizes({origin, bytes});
  region.opening = "&(cl_buffer_region)";
  model.make(memory, "clCreateSubBuffer", {parent.handle, flags, NAMED(CL_BUFFER_CREATE_TYPE_REGION), region});
}

template <class Item>
const Item& choose_item(Model& model, const std::string& label, const std::vector<Item>& items, int percent) {
  std::vector<std::string_view> names(items.size());
  std::ranges::transform(items, names.begin(), &Item::name);
  return items[model.choose.one_of(label, names, percent)];
}

void make_image(Model& model, const Memory& image, const Value& host, const Box& pitches) {
  const ImageType& type = *image.type;
  const auto size = [](const Value& value) { return Record::Field{value, sizeof(std::size_t)}; };
  const auto word = [](const Value& value) { return Record::Field{value, sizeof(cl_uint)}; };
  const int plain_axes = type.axes - (type.is_array ? 1 : 0);
  const Record description{"&(cl_image_desc)",
                           {word(type.constant),
                            size(image.extents[0]),
                            size(plain_axes > 1 ? image.extents[1] : 0),
                            size(plain_axes > 2 ? image.extents[2] : 0),
                            size(type.is_array ? image.extents.at(plain_axes) : 0),
                            size(pitches.row_pitch),
                            size(pitches.slice_pitch),
                            word(0),
                            word(0),
                            {image.parent ? Value(model.memories[*image.parent].handle) : null, sizeof(cl_mem)}}};
  const Record format{"&(cl_image_format)", {word(image.format->order), word(image.format->type)}};
  const bool has_list = model.choose.flag("with_properties", 20, model.target->version >= "3.0");
  Arguments arguments{model.contexts[image.context].handle, image.flags, format, description, host};
  if (has_list) arguments.insert(arguments.begin() + 1, null);
  model.make(image, has_list ? "clCreateImageWithProperties" : "clCreateImage", arguments);
}

void create_image(Model& model) {
  const Context& context = model.pick_context();
  const ImageType& type = choose_item(model, "type", image_types(), 75);
  const ImageFormat& format = choose_item(model, "format", image_formats(), 45);
  const std::string kind = fmt::format("{} {}", type.name, format.name);
  need(model.target->images.contains(kind));
  const Memory* parent = nullptr;
  if (type.constant.number == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    parent = &model.pick("buffer", model.memories, "clCreateBuffer", [&](const Memory& one) {
      return one.context == context.index && one.form == Form::buffer && one.bytes >= format.bytes() &&
             (one.access & kernel_access) == 0 && one.host.terms.empty();
    });
  }
  Extents extents{1, 1, 1};
  for (int axis = 0; axis < type.axes; ++axis) {
    const Word most = axis > 0 ? 9 : parent != nullptr ? std::min<Word>(300, parent->bytes / format.bytes()) : 300;
    extents.at(axis) =
        model.choose.number(std::array{"width", "height", "depth"}.at(axis), std::min<Word>(2, most), most);
  }
  const Origin origin = parent != nullptr ? Origin::empty : choose_origin(model);
  const bool is_writable = model.choose.flag("writable", 50, model.target->images.contains(kind + " writable"));
  const Value flags = (is_writable ? NAMED(CL_MEM_READ_WRITE) : NAMED(CL_MEM_READ_ONLY)) |
                      choose_host_access(model, parent != nullptr ? parent->access : 0) | flags_of(origin);
  const Box box = Box{0, extents[0] * format.bytes(), extents[1], extents[2]}.packed_at(0);
  const HostLayout layout = has_host(origin) ? choose_host_layout(model, type, format, box) : HostLayout();
  std::optional<Host> host;
  if (has_host(origin))
    host = model.host(layout.bytes, origin == Origin::used ? HostUse::both : HostUse::source, format.bytes());
  Memory& image = add_memory(model, context.index, Form::image, box.end(), flags, parent);
  image.type = &type;
  image.format = &format;
  image.extents = extents;
  make_image(model, image, host ? host->address : null, layout.given);
  if (!host) return;
  note_write(model, image, box, *host, layout.box, "clCreateImage");
  end_creation(model, image, origin, *host, layout.bytes);
}

void allocate_svm(Model& model) {
  constexpr Word largest_type = 128;
  need(model.target->has_svm);
  const Context& context = model.pick_context();
  const Word bytes = choose_size(model);
  const bool is_fine = model.choose.flag("fine_grain", 40, model.target->has_fine_svm);
  const Value flags = NAMED(CL_MEM_READ_WRITE) | (is_fine ? NAMED(CL_MEM_SVM_FINE_GRAIN_BUFFER) : Value());
  const Word alignment = model.choose.flag("aligned", 30, model.target->is_full_profile) ? largest_type : 0;
  const Memory& memory = add_memory(model, context.index, Form::svm, bytes, flags);
  model.emit(Call{"clSVMAlloc", {context.handle, flags, bytes, alignment}, memory.handle});
  model.expect("what clSVMAlloc gives", memory.handle, Relation::unequal, null);
}

void free_svm(Model& model) {
  need(!model.gate);
  Memory& memory = model.pick("memory", model.memories, {},
                              [&](const Memory& one) { return one.form == Form::svm && model.is_free(one, true); });
  memory.references = 0;
  if (model.choose.flag("enqueued", 50)) {
    Queue& queue =
        model.pick("queue", model.queues, {}, [&](const Queue& one) { return one.context == memory.context; });
    const Arguments arguments{1, handles("void*", {memory.handle}), null, null};
    model.enqueue(queue, {"clEnqueueSVMFree", NAMED(CL_COMMAND_SVM_FREE), arguments, {{memory.store, true}}});
    return;
  }
  need(model.may_wait());
  model.wait_for_all(memory.store);
  model.emit(Call{
      .function = "clSVMFree", .arguments = {model.contexts[memory.context].handle, memory.handle}, .is_void = true});
}

}  // namespace

Rows memory_rows() {
  return {{"clCreateBuffer", 6, create_buffer,
           "A buffer may have any size up to the device's limit, and any flags that do not conflict (clCreateBuffer).",
           100},
          {"clCreateSubBuffer", 4, create_sub_buffer,
           "A sub-buffer may be any range that starts at an aligned place in its parent (clCreateSubBuffer)."},
          {"clCreateImage", 4, create_image,
           "An image may have any format that the device lists or the specification requires (clCreateImage).", 40},
          {"clSVMAlloc", 2, allocate_svm, "A device that reports SVM can allocate it (clSVMAlloc).", 30},
          {"clSVMFree", 1, free_svm, "SVM can be freed once no command uses it (clSVMFree, clEnqueueSVMFree)."}};
}

}  // namespace gpuassay::opencl_calls
