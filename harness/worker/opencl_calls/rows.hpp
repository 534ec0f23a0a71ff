#pragma once

#include <span>

#include "opencl_calls/model.hpp"
#include "sequences/lowerer.hpp"

namespace gpuassay::opencl_calls {

using Row = sequences::Row<Model>;
using Rows = std::vector<Row>;

Rows object_rows();
Rows event_rows();
Rows memory_rows();
Rows buffer_rows();
Rows image_rows();
Rows map_rows();
Rows program_rows();
Rows kernel_rows();
Rows query_rows();

/// Asks one question of an object. A block that runs beside the main thread asks only what cannot change.
void ask(Model& model, const Object& object, bool is_beside);

/// The effects of a transfer. `box` is in the object, and `on_host` is counted from the host's address.
void note_write(Model& model, const Memory& to, Box box, const Host& host, Box on_host, std::string_view function);
void note_read(Model& model, Index command, const Memory& from, Box box, Host host, Box on_host,
               const std::string& function);
void note_copy(Model& model, const Memory& to, Box box, const Memory& from, Box from_box, std::string_view function,
               std::uint8_t added = 0);
void note_fill(Model& model, const Memory& to, Box box, const Piece& pattern);

/// A command that moves data between the host and an object. `arguments` are those after the one that says whether it
/// blocks, up to the host's address.
struct Transfer {
  std::string_view function;
  Value type;
  const Memory& memory;
  Box box;
  Box on_host;
  Word host_bytes;
  Arguments arguments;
  Word alignment = 1;
};
void transfer(Model& model, Queue& queue, Transfer wanted, bool writes);

/// A part of an image.
struct Region {
  Extents origin;
  Extents extents;

  Box in(const Memory& image) const;
};
Region choose_region(Model& model, const Memory& image);

/// How the rows of a part of an image lie in the host's memory.
struct HostLayout {
  Box box = {};
  Box given = {};  ///< Has the pitches as the call is given them, where 0 stands for no gap.
  Word bytes = 0;
};
HostLayout choose_host_layout(Model& model, const ImageType& type, const ImageFormat& format, const Box& part);

/// The text of a file that the build embedded, by its name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::opencl_calls
