// Every kind of allocation, and pools.

#include "cuda_calls/rows.hpp"

namespace gpuassay::cuda_calls {
namespace {

constexpr Word plain_bytes = 1024;

Word choose_size(Model& model, bool may_be_large = false) {
  const Word largest = std::min<Word>(model.largest_bytes, model.target->max_allocation_bytes);
  const bool has_large = std::ranges::any_of(model.memories, [](const Memory& one) { return one.bytes > 16 * MiB; });
  if (model.choose.flag("large", 100, may_be_large && !has_large && largest > 32 * MiB))
    return model.choose.number("size", 32 * MiB, largest, largest - largest / 64);
  if (!model.choose.flag("sized", 85)) return plain_bytes;
  return model.choose.number("size", 1, usual_bytes, model.choose.luck(50) ? std::optional(6149) : std::nullopt);
}

Memory& add_memory(Model& model, Form form, Word bytes) {
  const bool is_array = form == Form::array;
  Memory& memory = model.add(model.memories, is_array ? "array" : "memory", is_array ? "CUarray" : "CUdeviceptr");
  memory.form = form;
  memory.store = model.add_store();
  memory.bytes = bytes;
  return memory;
}

// A mistake can be seen only in bytes that the model knows.
void fill_new(Model& model, const Memory& memory, Stream* stream = nullptr) {
  if (model.choose.flag("unfilled", 15)) return;
  const Word bytes = std::min(memory.bytes, usual_bytes);
  const Piece piece = model.fresh(bytes, "the host");
  model.stores[memory.store].contents.write(0, piece);
  if (memory.host) return model.emit(Paint{*memory.host, piece});
  const Slot host = model.variable("host", "char*");
  model.emit(Allocate{host, bytes});
  model.emit(Paint{host, piece});
  Stream& used = stream != nullptr ? *stream : model.streams[legacy_stream];
  model.enqueue(used, {{memory.store, true}});
  model.call("cuMemcpyHtoDAsync", {memory.handle, host, bytes, used.handle});
}

void allocate(Model& model) {
  const Memory& memory = add_memory(model, Form::plain, choose_size(model, true));
  model.call("cuMemAlloc", {Out{memory.handle}, memory.bytes});
  fill_new(model, memory);
}

void allocate_pitched(Model& model) {
  const Word width = model.choose.number("width", 1, 2000);
  const Word rows = model.choose.number("rows", 1, 60);
  const Word element = Word{4} << model.choose.number("log_element", 0, 2);
  const Memory& memory = add_memory(model, Form::plain, width * rows);
  const Slot pitch = model.answer("size_t", sizeof(std::size_t));
  model.call("cuMemAllocPitch", {Out{memory.handle}, Out{pitch}, width, rows, element});
  model.expect("the pitch", pitch, Relation::at_least, width);
  fill_new(model, memory);
}

void allocate_managed(Model& model) {
  need(model.target->pages_managed_memory);
  const Value flags = model.choose.flag("attach_host", 25) ? NAMED(CU_MEM_ATTACH_HOST) : NAMED(CU_MEM_ATTACH_GLOBAL);
  Memory& memory = add_memory(model, Form::managed, choose_size(model));
  model.call("cuMemAllocManaged", {Out{memory.handle}, memory.bytes, flags});
  memory.host = model.variable("host", "char*");
  model.emit(Assign{*memory.host, Value(memory.handle).as("char*")});
  fill_new(model, memory);
}

void allocate_pinned(Model& model) {
  Value flags = NAMED(CU_MEMHOSTALLOC_DEVICEMAP);
  if (model.choose.flag("portable", 30)) flags = flags | NAMED(CU_MEMHOSTALLOC_PORTABLE);
  // The host reads it very slowly.
  const bool is_combined = model.choose.flag("write_combined", 15);
  if (is_combined) flags = flags | NAMED(CU_MEMHOSTALLOC_WRITECOMBINED);
  Memory& memory = add_memory(model, Form::pinned, std::min(choose_size(model), is_combined ? 8 * KiB : usual_bytes));
  const Slot untyped = model.variable("pinned", "void*");
  const Slot host = model.variable("host", "char*");
  memory.host = host;
  model.call("cuMemHostAlloc", {Out{untyped}, memory.bytes, flags});
  model.emit(Assign{host, untyped});
  model.call("cuMemHostGetDevicePointer", {Out{memory.handle}, host, 0});
  fill_new(model, memory);
}

// It has pages of its own, since no page may be registered twice.
void register_memory(Model& model) {
  need(model.target->registers_memory);
  const auto kind = std::array{HostKind::mapped, HostKind::locked, HostKind::page_end}.at(
      model.choose.one_of("host", {"mapped", "locked", "page_end"}, 50));
  Value flags = NAMED(CU_MEMHOSTREGISTER_DEVICEMAP);
  if (model.choose.flag("portable", 30)) flags = flags | NAMED(CU_MEMHOSTREGISTER_PORTABLE);
  // Fills and waits need addresses that are multiples of 4.
  Memory& memory = add_memory(model, Form::registered, (choose_size(model) + 3) / 4 * 4);
  const Slot host = model.variable("host", "char*");
  memory.host = host;
  model.emit(Allocate{host, memory.bytes, kind});
  model.call("cuMemHostRegister", {host, memory.bytes, flags});
  model.call("cuMemHostGetDevicePointer", {Out{memory.handle}, host, 0});
  fill_new(model, memory);
}

void create_pool(Model& model) {
  need(model.target->has_pools);
  const Pool& pool = model.add(model.pools, "pool", "CUmemoryPool");
  model.call("cuMemPoolCreate",
             {Out{pool.handle}, RECORD(CUmemPoolProps, {NAMED(CU_MEM_ALLOCATION_TYPE_PINNED), 4}, {0, 4},
                                       {NAMED(CU_MEM_LOCATION_TYPE_DEVICE), 4}, {device, 4})});
}

void allocate_in_stream(Model& model) {
  need(model.target->has_pools);
  const Pool* pool =
      model.choose.flag("own_pool", 50) ? &model.pick("pool", model.pools, "cuMemPoolCreate", any<Pool>) : nullptr;
  Stream& stream = model.pick_stream();
  Memory& memory = add_memory(model, Form::pooled, choose_size(model, true));
  // An allocation is no work, so it need not join the legacy stream and those that block.
  need(model.count_commands() < most_commands);
  stream.fence = model.up_to(model.add_command(stream.fence, {{memory.store, true}}));
  if (pool != nullptr) {
    memory.owner = pool->index;
    model.call("cuMemAllocFromPoolAsync", {Out{memory.handle}, memory.bytes, pool->handle, stream.handle});
  } else {
    model.call("cuMemAllocAsync", {Out{memory.handle}, memory.bytes, stream.handle});
  }
  fill_new(model, memory, &stream);
}

void use_pool(Model& model) {
  Pool& pool = model.pick("pool", model.pools, "cuMemPoolCreate", any<Pool>);
  const auto set = [&](const Value& attribute, const std::string& type, std::size_t bytes, const Value& value) {
    model.call("cuMemPoolSetAttribute", {pool.handle, attribute, array_of(type, bytes, {value})});
    const Slot answer = model.answer(type, bytes);
    model.call("cuMemPoolGetAttribute", {pool.handle, attribute, Out{answer}});
    model.expect(attribute.spelling, answer, Relation::equal, value);
  };
  const std::size_t action = model.choose.one_of("action", {"trim", "keep", "no_reuse", "count", "destroy"}, 85);
  if (action == 0) model.call("cuMemPoolTrimTo", {pool.handle, model.choose.number("kept", 0, 64 * MiB)});
  if (action == 1) set(NAMED(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD), "cuuint64_t", sizeof(cuuint64_t), GiB);
  if (action == 2) set(NAMED(CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC), "int", sizeof(int), 0);
  Word used = 0;
  for (const Memory& memory : model.memories) {
    if (memory.references > 0 && memory.form == Form::pooled && memory.owner == pool.index) used += memory.bytes;
  }
  if (action >= 3 && used > 0) model.choose.words.insert("in_use");
  if (action == 3) {
    if (pool.has_had_plain_free) model.choose.words.insert("after_plain_free");
    model.synchronize();
    const Slot answer = model.answer("cuuint64_t", sizeof(cuuint64_t));
    model.call("cuMemPoolGetAttribute", {pool.handle, NAMED(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), Out{answer}});
    model.expect("the memory in use", answer, used == 0 ? Relation::equal : Relation::at_least, used);
  }
  if (action == 4) {
    model.destroy(pool, "cuMemPoolDestroy");
  }
}

void map_memory(Model& model) {
  constexpr int most = 2;
  const Word page = model.target->page_bytes;
  need(page > 0 && std::ranges::count(model.memories, Form::mapped, &Memory::form) < most);
  const Word pages = model.choose.flag("adjoining", 40) ? 2 : 1;
  const bool releases = model.choose.flag("handle_released", 50);
  Memory& memory = add_memory(model, Form::mapped, pages * page);
  const Record::Field place{NAMED(CU_MEM_LOCATION_TYPE_DEVICE), 4};
  model.call("cuMemAddressReserve", {Out{memory.handle}, memory.bytes, 0, 0, 0});
  for (Word offset = 0; offset < memory.bytes; offset += page) {
    const Slot handle = model.variable("pages", "CUmemGenericAllocationHandle");
    model.call("cuMemCreate",
               {Out{handle}, page,
                RECORD(CUmemAllocationProp, {NAMED(CU_MEM_ALLOCATION_TYPE_PINNED), 4}, {0, 4}, place, {device, 4}), 0});
    model.call("cuMemMap", {Value(memory.handle) + offset, page, 0, handle, 0});
    releases ? model.call("cuMemRelease", {handle}) : memory.mappings.push_back(handle);
  }
  model.call("cuMemSetAccess",
             {memory.handle, memory.bytes,
              RECORD(CUmemAccessDesc, place, {device, 4}, {NAMED(CU_MEM_ACCESS_FLAGS_PROT_READWRITE), 4}), 1});
  fill_new(model, memory);
  // So that commands often cross from one mapping to the next.
  if (pages > 1) model.stores[memory.store].recent.offset = page - 5;
}

void create_array(Model& model) {
  const Word log_channel = model.choose.number("log_channel_bytes", 0, 2);
  const Word channels = Word{1} << model.choose.number("log_channels", 0, 2);
  const std::size_t type = model.choose.one_of("type", {"2d", "3d", "layered", "1d"}, 60);
  const Word width = model.choose.number("width", 1, 70, 33);
  const Word height = type == 3 ? 0 : model.choose.number("height", 1, 12, 7);
  const Word depth = type == 1 || type == 2 ? model.choose.number("depth", 1, 5, 3) : 0;
  const Extents extents{width * channels << log_channel, std::max<Word>(height, 1), std::max<Word>(depth, 1)};
  Memory& array = add_memory(model, Form::array, extents[0] * extents[1] * extents[2]);
  array.extents = extents;
  array.texel_bytes = channels << log_channel;
  const std::array formats{NAMED(CU_AD_FORMAT_UNSIGNED_INT8), NAMED(CU_AD_FORMAT_SIGNED_INT16),
                           NAMED(CU_AD_FORMAT_FLOAT)};
  model.call("cuArray3DCreate", {Out{array.handle}, RECORD(CUDA_ARRAY3D_DESCRIPTOR, {width, 8}, {height, 8}, {depth, 8},
                                                           {formats.at(log_channel), 4}, {channels, 4},
                                                           {type == 2 ? NAMED(CUDA_ARRAY3D_LAYERED) : Value(), 4})});
}

void free_in_stream(Model& model) {
  Memory& memory = model.pick("memory", model.memories, "cuMemAllocAsync", [&](const Memory& one) {
    return one.form == Form::pooled && !model.is_in_a_graph(one.store);
  });
  Stream& stream = model.pick_stream();
  model.enqueue(stream, {{memory.store, true}});
  memory.references = 0;
  model.call("cuMemFreeAsync", {memory.handle, stream.handle});
}

void free_any(Model& model) {
  free_memory(model, model.pick("memory", model.memories, {}, [&](const Memory& one) {
    return one.form != Form::global && !model.is_in_a_graph(one.store);
  }));
}

void ask_pointer(Model& model) {
  const Memory& memory = model.pick_linear("memory");
  if (memory.form == Form::pooled) model.wait_for(model.stores[memory.store].writers);
  const Value inside = (memory.address() + model.choose.number("offset", 0, memory.bytes - 1)).as("CUdeviceptr");
  const auto ask = [&](const Value& attribute, const std::string& type, std::size_t bytes, const Value& expected) {
    const Slot answer = model.answer(type, bytes);
    model.call("cuPointerGetAttribute", {Out{answer}, attribute, inside});
    model.expect(attribute.spelling, answer, Relation::equal, expected);
  };
  ask(NAMED(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL), "int", sizeof(int), device);
  if (memory.form != Form::managed)
    ask(NAMED(CU_POINTER_ATTRIBUTE_MEMORY_TYPE), "unsigned", sizeof(unsigned),
        memory.is_on_host() ? NAMED(CU_MEMORYTYPE_HOST) : NAMED(CU_MEMORYTYPE_DEVICE));
  if (memory.host) ask(NAMED(CU_POINTER_ATTRIBUTE_HOST_POINTER), "size_t", sizeof(std::size_t), inside);
  if (memory.form != Form::plain && memory.form != Form::managed) return;
  const Slot base = model.answer("CUdeviceptr", sizeof(CUdeviceptr));
  const Slot size = model.answer("size_t", sizeof(std::size_t));
  model.call("cuMemGetAddressRange", {Out{base}, Out{size}, inside});
  model.expect("the start of an allocation", base, Relation::equal, memory.handle);
  model.expect("the size of an allocation", size, Relation::at_least, memory.bytes);
}

// CUDA 13 takes a struct of two ints by value, which is passed as one word.
Value location(bool is_host) {
#if CUDA_VERSION >= 13000
  Value place = is_host ? Value(CU_MEM_LOCATION_TYPE_HOST) : Value(device, Word{1} << 32) + CU_MEM_LOCATION_TYPE_DEVICE;
  place.spelling =
      is_host ? "(CUmemLocation){CU_MEM_LOCATION_TYPE_HOST}" : "(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device}";
  return place;
#else
  return is_host ? NAMED(CU_DEVICE_CPU) : Value(device);
#endif
}

void hint(Model& model) {
  const Memory& memory = model.pick("memory", model.memories, "cuMemAllocManaged",
                                    [](const Memory& one) { return one.form == Form::managed; });
  const Box range = choose_range(model, memory);
  Arguments arguments{Value(memory.handle) + range.offset, range.width, location(model.choose.flag("on_host", 40))};
  const std::size_t kind =
      model.choose.one_of("hint", {"prefetch", "read_mostly", "not_read_mostly", "preferred", "accessed_by"}, 60);
  if (kind > 0) {
    const std::array advice{NAMED(CU_MEM_ADVISE_SET_READ_MOSTLY), NAMED(CU_MEM_ADVISE_UNSET_READ_MOSTLY),
                            NAMED(CU_MEM_ADVISE_SET_PREFERRED_LOCATION), NAMED(CU_MEM_ADVISE_SET_ACCESSED_BY)};
    arguments.emplace(arguments.begin() + 2, advice.at(kind - 1));
    return model.call("cuMemAdvise", arguments);
  }
  Stream& stream = model.pick_stream();
  model.enqueue(stream, {{memory.store, false}});
  if (CUDA_VERSION >= 13000) arguments.emplace_back(Value());
  arguments.emplace_back(stream.handle);
  model.call("cuMemPrefetchAsync", arguments);
}

}  // namespace

void free_memory(Model& model, Memory& memory) {
  model.wait_for(model.conflicts({{memory.store, true}}));
  memory.references = 0;
  if (memory.form == Form::pooled && memory.owner) model.pools[*memory.owner].has_had_plain_free = true;
  if (memory.form == Form::pinned) return model.call("cuMemFreeHost", {memory.address()});
  if (memory.form == Form::registered) return model.call("cuMemHostUnregister", {memory.address()});
  if (memory.form == Form::array) return model.call("cuArrayDestroy", {memory.handle});
  if (memory.form != Form::mapped) return model.call("cuMemFree", {memory.handle});
  for (Word offset = 0; offset < memory.bytes; offset += model.target->page_bytes) {
    model.call("cuMemUnmap", {Value(memory.handle) + offset, model.target->page_bytes});
  }
  for (const Slot handle : memory.mappings) {
    model.call("cuMemRelease", {handle});
  }
  model.call("cuMemAddressFree", {memory.handle, memory.bytes});
}

Rows memory_rows() {
  constexpr std::string_view allocating =
      "An allocation holds its bytes until it is freed, and no other has them (CUDA's driver API, Memory Management).";
  constexpr std::string_view ordered =
      "Memory of a pool can be used from its allocation to its freeing, in the order of streams, whatever is done to "
      "the pool (cuMemAllocAsync, cuMemFreeAsync, cuMemPoolTrimTo, cuMemPoolDestroy).";
  return {
      {"cuMemAlloc", 3, allocate, allocating, 80},
      {"cuMemAllocPitch", 1, allocate_pitched, allocating, 40},
      {"cuMemAllocManaged", 2, allocate_managed, allocating, 50},
      {"cuMemHostAlloc", 2, allocate_pinned, allocating},
      {"cuMemHostRegister", 2, register_memory, allocating, 50},
      {"cuArray3DCreate", 2, create_array, allocating, 50},
      {"cuMemMap", 1, map_memory,
       "Mappings that adjoin are one range, and keep the memory of a released handle (cuMemMap, cuMemRelease).", 40},
      {"cuMemPoolCreate", 1, create_pool, ordered, 30},
      {"cuMemAllocAsync", 4, allocate_in_stream, ordered},
      {"cuMemFreeAsync", 3, free_in_stream, ordered},
      {"cuMemPoolTrimTo", 2, use_pool,
       "A pool gives the attributes that were set, and counts what is in use (cuMemPoolGetAttribute).", 40},
      {"cuMemFree", 2, free_any, allocating},
      {"cuPointerGetAttribute", 2, ask_pointer,
       "An address anywhere in an allocation gives its kind, its device and its range (cuPointerGetAttribute, "
       "cuMemGetAddressRange)."},
      {"cuMemAdvise", 3, hint, "Advice and prefetching change no result (cuMemAdvise, cuMemPrefetchAsync).", 40},
  };
}

}  // namespace gpuassay::cuda_calls
