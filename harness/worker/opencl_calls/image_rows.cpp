// Commands on images.

#include <algorithm>
#include <cstring>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

constexpr std::array axis_names{"x", "y", "z"};

bool is_1d_array(const ImageType& type) {
  return type.is_array && type.axes == 2;
}

Extents choose_origin(Model& model, const std::string& name, const Memory& image, const Extents& extents) {
  Extents origin{};
  for (std::size_t axis = 0; axis < origin.size(); ++axis) {
    origin.at(axis) = model.choose.number(name + axis_names.at(axis), 0, image.extents.at(axis) - extents.at(axis));
  }
  return origin;
}

template <bool writes>
void move_region(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& image =
      model.pick_memory("memory", queue, Form::image, writes, writes ? &Memory::host_writes : &Memory::host_reads);
  const Region region = choose_region(model, image);
  const HostLayout layout = choose_host_layout(model, *image.type, *image.format, region.in(image));
  transfer(model, queue,
           {writes ? "clEnqueueWriteImage" : "clEnqueueReadImage",
            writes ? NAMED(CL_COMMAND_WRITE_IMAGE) : NAMED(CL_COMMAND_READ_IMAGE),
            image,
            region.in(image),
            layout.box,
            layout.bytes,
            {triple(region.origin), triple(region.extents), layout.given.row_pitch, layout.given.slice_pitch},
            image.format->bytes()},
           writes);
}

void copy(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& to = model.pick_memory("to", queue, Form::image, true);
  const Memory& from =
      model.pick_memory("from", queue, Form::image, false, [&](const Memory& one) { return one.format == to.format; });
  Region target = choose_region(model, to);
  // Between two types the specification speaks only of one slice or one layer at a time.
  const bool has_layers_as_rows = is_1d_array(*to.type) || is_1d_array(*from.type);
  const Extents most =
      to.type == from.type ? from.extents : Extents{from.extents[0], has_layers_as_rows ? 1 : from.extents[1], 1};
  for (std::size_t axis = 0; axis < most.size(); ++axis) {
    target.extents.at(axis) = std::min(target.extents.at(axis), most.at(axis));
  }
  const Region source{choose_origin(model, "from_", from, target.extents), target.extents};
  note_copy(model, to, target.in(to), from, source.in(from), "clEnqueueCopyImage");
  const Arguments arguments{from.handle, to.handle, triple(source.origin), triple(target.origin),
                            triple(target.extents)};
  model.enqueue(
      queue, {"clEnqueueCopyImage", NAMED(CL_COMMAND_COPY_IMAGE), arguments, {{to.store, true}, {from.store, false}}});
}

template <bool to_image>
void copy_with_buffer(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& image = model.pick_memory("image", queue, Form::image, to_image);
  const Region region = choose_region(model, image);
  const Word bytes = region.in(image).packed_at(0).end();
  const Memory& buffer = model.pick_memory("buffer", queue, Form::buffer, !to_image, [&](const Memory& one) {
    return one.bytes >= bytes && one.store != image.store;
  });
  const Word step = model.choose.flag("between_texels", 25) ? 1 : image.format->bytes();
  const Box packed = region.in(image).packed_at(choose_offset(model, "offset", buffer, bytes, step));
  const std::vector<Use> uses{{image.store, to_image}, {buffer.store, !to_image}};
  if (to_image) {
    note_copy(model, image, region.in(image), buffer, packed, "clEnqueueCopyBufferToImage");
    const Arguments arguments{buffer.handle, image.handle, packed.offset, triple(region.origin),
                              triple(region.extents)};
    model.enqueue(queue, {"clEnqueueCopyBufferToImage", NAMED(CL_COMMAND_COPY_BUFFER_TO_IMAGE), arguments, uses});
  } else {
    note_copy(model, buffer, packed, image, region.in(image), "clEnqueueCopyImageToBuffer");
    const Arguments arguments{image.handle, buffer.handle, triple(region.origin), triple(region.extents),
                              packed.offset};
    model.enqueue(queue, {"clEnqueueCopyImageToBuffer", NAMED(CL_COMMAND_COPY_IMAGE_TO_BUFFER), arguments, uses});
  }
}

template <class Number>
Word read_channel(const Piece& texel, Word offset) {
  std::array<std::uint8_t, sizeof(Number)> bytes{};
  std::ranges::generate(bytes, [&] { return texel[offset++]; });
  return static_cast<Word>(std::bit_cast<Number>(bytes));
}

// The colour that gives just these bytes.
Record colour_of(const ImageFormat& format, const Piece& texel) {
  std::vector<Value> parts(4);
  const bool is_signed = format.channel == Channel::signed_integer;
  for (std::size_t channel = 0; channel < format.channels; ++channel) {
    const Word offset = channel * format.channel_bytes;
    const Word number =
        format.channel_bytes == 1 ? (is_signed ? static_cast<std::int8_t>(texel[offset]) : texel[offset])
        : format.channel_bytes == 2
            ? (is_signed ? read_channel<std::int16_t>(texel, offset) : read_channel<std::uint16_t>(texel, offset))
            : (is_signed ? read_channel<std::int32_t>(texel, offset) : read_channel<std::uint32_t>(texel, offset));
    parts[channel] = format.channel == Channel::normalised
                         ? Value(std::bit_cast<std::uint32_t>(static_cast<float>(number) / 255),
                                 std::to_string(number) + " / 255.0f")
                         : number;
  }
  if (format.order.number == CL_BGRA) std::swap(parts[0], parts[2]);
  return array_of(format.channel == Channel::normalised ? "cl_float"
                  : is_signed                           ? "cl_int"
                                                        : "cl_uint",
                  sizeof(cl_uint), parts);
}

void fill(Model& model) {
  Queue& queue = model.pick_queue();
  const Memory& image =
      model.pick_memory("memory", queue, Form::image, true, [](const Memory& one) { return !one.is_opaque(); });
  const Region region = choose_region(model, image);
  const Piece texel = model.fresh(image.format->bytes(), "clEnqueueFillImage", image.format->bytes());
  note_fill(model, image, region.in(image), texel);
  const Arguments arguments{image.handle, colour_of(*image.format, texel), triple(region.origin),
                            triple(region.extents)};
  model.enqueue(queue, {"clEnqueueFillImage", NAMED(CL_COMMAND_FILL_IMAGE), arguments, {{image.store, true}}});
}

}  // namespace

Box Region::in(const Memory& image) const {
  const Word texel = image.format->bytes();
  const Word row = image.extents[0] * texel;
  const Word slice = row * image.extents[1];
  return {
      origin[0] * texel + origin[1] * row + origin[2] * slice, extents[0] * texel, extents[1], extents[2], row, slice};
}

Region choose_region(Model& model, const Memory& image) {
  Region region{{}, image.extents};
  if (!model.choose.flag("part", 75)) return region;
  for (std::size_t axis = 0; axis < region.extents.size(); ++axis) {
    region.extents.at(axis) =
        model.choose.number(std::string("size_") + axis_names.at(axis), 1, image.extents.at(axis));
  }
  region.origin = choose_origin(model, "", image, region.extents);
  return region;
}

// The layers of a 1D array are a slice pitch apart. Both of its pitches are given the same, which leaves no doubt.
HostLayout choose_host_layout(Model& model, const ImageType& type, const ImageFormat& format, const Box& part) {
  HostLayout layout{part.packed_at(0)};
  if (model.choose.flag("pitched", 50)) {
    layout.box.row_pitch += format.bytes() * model.choose.number("gap", 1, 5);
    layout.box.slice_pitch =
        layout.box.row_pitch * (part.rows + (type.axes == 3 ? model.choose.number("gap_rows", 0, 2) : 0));
    layout.given.row_pitch = layout.box.row_pitch;
    layout.given.slice_pitch = is_1d_array(type) ? layout.box.row_pitch : type.axes == 3 ? layout.box.slice_pitch : 0;
  }
  layout.bytes = layout.box.slice_pitch * part.slices;
  return layout;
}

Rows image_rows() {
  constexpr std::string_view regions =
      "A transfer or copy moves just the texels of its region, at the pitches that it is given (OpenCL API, Reading, "
      "Writing and Copying Image Objects).";
  constexpr std::string_view with_buffers =
      "In the buffer, the texels of the region lie with no gaps (OpenCL API, Copying between Image and Buffer "
      "Objects).";
  constexpr int liked = 25;
  return {{"clEnqueueReadImage", 6, move_region<false>, regions, liked},
          {"clEnqueueWriteImage", 6, move_region<true>, regions, liked},
          {"clEnqueueCopyImage", 7, copy, regions, liked},
          {"clEnqueueCopyBufferToImage", 5, copy_with_buffer<true>, with_buffers, liked},
          {"clEnqueueCopyImageToBuffer", 5, copy_with_buffer<false>, with_buffers, liked},
          {"clEnqueueFillImage", 5, fill,
           "A fill gives its colour to just the texels of its region (clEnqueueFillImage).", liked}};
}

}  // namespace gpuassay::opencl_calls
