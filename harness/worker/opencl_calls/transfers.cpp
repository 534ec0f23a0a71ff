// What the rows that move data share: their effects on memory.

#include <algorithm>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

Box in_store(const Memory& memory, Box box) {
  box.offset += memory.base;
  return box;
}

Contents& contents_to_write(Model& model, const Memory& memory, const Box& box) {
  Store& store = model.stores[memory.store];
  store.recent = in_store(memory, box);
  return store.contents;
}

}  // namespace

void note_write(Model& model, const Memory& to, Box box, const Host& host, Box on_host, std::string_view function) {
  on_host.offset += host.margin;
  contents_to_write(model, to, box)
      .copy(in_store(to, box), to.is_opaque() ? Contents() : host.contents, on_host, function);
}

void note_read(Model& model, Index command, const Memory& from, Box box, Host host, Box on_host,
               const std::string& function) {
  on_host.offset += host.margin;
  host.contents.copy(on_host, from.is_opaque() ? Contents() : model.stores[from.store].contents, in_store(from, box),
                     {});
  model.put_off(command, model.comparisons("of the host's after " + function, host.address + -host.margin,
                                           host.contents.pieces()));
}

void note_copy(Model& model, const Memory& to, Box box, const Memory& from, Box from_box, std::string_view function,
               std::uint8_t added) {
  // Copies between an object and one that is made of it are undefined (clCreateSubBuffer).
  need(to.store != from.store || (&to == &from && box.is_apart_from(from_box)));
  if (&to == &from) model.choose.words.insert("within_one");
  const Contents none;
  const Contents& source = to.is_opaque() || from.is_opaque() ? none : model.stores[from.store].contents;
  contents_to_write(model, to, box).copy(in_store(to, box), source, in_store(from, from_box), function, added);
}

void note_fill(Model& model, const Memory& to, Box box, const Piece& pattern) {
  contents_to_write(model, to, box).fill(in_store(to, box), pattern);
}

void transfer(Model& model, Queue& queue, Transfer wanted, bool writes) {
  const Host host = model.host(wanted.host_bytes, writes ? HostUse::source : HostUse::target, wanted.alignment);
  const bool is_blocking = model.choose_blocking();
  const std::string function(wanted.function);
  Arguments arguments{wanted.memory.handle, truth(is_blocking)};
  std::ranges::move(wanted.arguments, std::back_inserter(arguments));
  arguments.emplace_back(host.address);
  const Index command =
      model.enqueue(queue, {function, wanted.type, arguments, {{wanted.memory.store, writes}}, is_blocking, !writes});
  if (!writes) return note_read(model, command, wanted.memory, wanted.box, host, wanted.on_host, function);
  note_write(model, wanted.memory, wanted.box, host, wanted.on_host, wanted.function);
  if (is_blocking) model.reuse(host, wanted.host_bytes);
}

}  // namespace gpuassay::opencl_calls
