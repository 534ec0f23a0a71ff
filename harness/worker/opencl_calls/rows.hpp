#pragma once

// A row is one kind of move. Its function asks for what it needs, which makes the move Impossible if that is not there,
// chooses its options, emits its calls and expectations, and changes the model.

#include <span>

#include "opencl_calls/model.hpp"

namespace gpuassay::opencl_calls {

struct Row {
  std::string_view name;
  int weight;
  void (*make)(Model&);
  std::string_view rule;
  int liked = 65;  ///< The share of sequences that draw it, in percent. Any may make it for another row that needs it.
};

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

/// A range of a buffer or of SVM, counted from the object's start: as much as one command may take, or with the flag
/// `part` any less. Both ends are multiples of `step`.
Box choose_range(Model& model, const Memory& memory, Word step = 1);
/// Where a box of these extents starts in a buffer.
Word choose_offset(Model& model, const std::string& label, const Memory& memory, Word bytes, Word step = 1);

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
