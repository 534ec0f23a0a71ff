#pragma once

#include "cuda_calls/model.hpp"
#include "sequences/lowerer.hpp"

namespace gpuassay::cuda_calls {

using Row = sequences::Row<Model>;
using Rows = std::vector<Row>;

Rows stream_rows();
Rows memory_rows();
Rows host_rows();
Rows copy_rows();
Rows kernel_rows();
Rows graph_rows();

/// A work, and the struct that describes it to a call or a node.
struct Described {
  Work work;
  Record record;
};

/// With a CUDA_MEMCPY3D, a CUDA_MEMSET_NODE_PARAMS and a CUDA_KERNEL_NODE_PARAMS.
Described choose_box_copy(Model& model);
Described choose_fill(Model& model);
Described choose_kernel_node(Model& model);

/// One end of a copy of a box.
struct Side {
  Box box;  ///< In its memory.
  Extents origin = {};
  Value type = {};
  Value host = null;
  Value address = {};
  Value array = null;
};
/// The width is in bytes, and a multiple of `step`. They fit these memories.
Extents choose_extents(Model& model, const std::vector<const Memory*>& memories, Word step, bool is_flat);
/// Of the host's own memory, from the address that the caller fills in, if there is no `memory`.
Side choose_side(Model& model, const std::string& name, const Memory* memory, const Extents& extents, Word step,
                 bool is_flat);
/// A CUDA_MEMCPY2D if it is flat, and else a CUDA_MEMCPY3D.
Record describe_copy(const Side& to, const Side& from, bool is_flat);

/// The bytes of a pattern as the number that a call takes.
Value number_of(const Piece& pattern);

/// Waits for what uses it, and frees it.
void free_memory(Model& model, Memory& memory);
void unload(Model& model, Module& module);

/// A struct whose first fields these are.
template <class Struct>
Record record_of(const std::string& name, std::vector<Record::Field> fields) {
  return {"&(" + name + ")", std::move(fields), sizeof(Struct)};
}
#define RECORD(Struct, ...) record_of<Struct>(#Struct, {__VA_ARGS__})

/// The text of a file that the build embedded, by its name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::cuda_calls
