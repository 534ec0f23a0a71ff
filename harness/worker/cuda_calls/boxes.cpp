// The two ends of a copy of two or three dimensions.

#include "cuda_calls/rows.hpp"

namespace gpuassay::cuda_calls {
namespace {

Side choose_in_array(Model& model, const std::string& name, const Memory& array, const Extents& extents, bool is_flat) {
  const auto& [width, height, depth] = array.extents;
  need(!is_flat || depth == 1);
  Side side{.box = {0, extents[0], extents[1], extents[2], width, width * height},
            .type = NAMED(CU_MEMORYTYPE_ARRAY),
            .array = array.handle};
  side.origin = {array.texel_bytes * model.choose.number(name + "_x", 0, (width - extents[0]) / array.texel_bytes),
                 model.choose.number(name + "_y", 0, height - extents[1]),
                 model.choose.number(name + "_z", 0, depth - extents[2])};
  side.box.offset = side.origin[0] + width * (side.origin[1] + height * side.origin[2]);
  return side;
}

void add_fields(Record& record, const Side& side, bool is_flat) {
  const auto add = [&](const Value& value, std::size_t bytes = 8) { record.fields.push_back({value, bytes}); };
  const bool is_array = side.type.number == CU_MEMORYTYPE_ARRAY;
  add(side.origin[0]);
  add(side.origin[1]);
  if (!is_flat) add(side.origin[2]);
  if (!is_flat) add(0);  // The level of detail.
  add(side.type, sizeof(CUmemorytype));
  add(side.host);
  add(side.address);
  add(side.array);
  if (!is_flat) add(null);
  add(is_array ? 0 : side.box.row_pitch);
  if (!is_flat) add(is_array ? 0 : side.box.slice_pitch / side.box.row_pitch);
}

}  // namespace

Extents choose_extents(Model& model, const std::vector<const Memory*>& memories, Word step, bool is_flat) {
  Extents most{300 / step * step, 12, is_flat ? 1U : 5U};
  bool has_array = false;
  for (const Memory* memory : memories) {
    if (memory->is_linear()) continue;
    for (std::size_t axis = 0; axis < most.size(); ++axis) {
      const bool is_bound = has_array || (is_flat && axis == 2);
      most.at(axis) = is_bound ? std::min(most.at(axis), memory->extents.at(axis)) : memory->extents.at(axis);
    }
    has_array = true;
  }
  if (has_array && !model.choose.flag("part", 70)) return most;
  return {step * model.choose.number("width", 1, most[0] / step), model.choose.number("rows", 1, most[1]),
          model.choose.number("slices", 1, most[2])};
}

Side choose_side(Model& model, const std::string& name, const Memory* memory, const Extents& extents, Word step,
                 bool is_flat) {
  if (memory != nullptr && !memory->is_linear()) return choose_in_array(model, name, *memory, extents, is_flat);
  Side side{Box{0, extents[0], extents[1], extents[2]}.packed_at(0), {}, NAMED(CU_MEMORYTYPE_HOST)};
  Box& box = side.box;
  if (model.choose.flag(name + "_pitched", 70)) {
    side.origin = {step * model.choose.number(name + "_x", 0, 9), model.choose.number(name + "_y", 0, 3),
                   model.choose.number(name + "_z", 0, is_flat ? 0 : 1)};
    box.row_pitch = side.origin[0] + extents[0] + step * model.choose.number(name + "_gap", 0, 9);
    box.slice_pitch = box.row_pitch * (side.origin[1] + extents[1] + model.choose.number(name + "_gap_rows", 0, 2));
    box.offset = side.origin[0] + side.origin[1] * box.row_pitch + side.origin[2] * box.slice_pitch;
  }
  if (memory == nullptr) return side;
  const Word start =
      choose_offset(model, name + "_offset", *memory, (side.origin[2] + extents[2]) * box.slice_pitch, step);
  box.offset += start;
  const bool is_unified = model.choose.flag(name + "_unified", 30);
  if (memory->is_on_host() && !is_unified) {
    side.host = memory->address() + start;
  } else {
    side.type = is_unified ? NAMED(CU_MEMORYTYPE_UNIFIED) : NAMED(CU_MEMORYTYPE_DEVICE);
    side.address = (memory->address() + start).as(memory->is_on_host() ? "CUdeviceptr" : "");
  }
  return side;
}

Record describe_copy(const Side& to, const Side& from, bool is_flat) {
  Record record = is_flat ? RECORD(CUDA_MEMCPY2D) : RECORD(CUDA_MEMCPY3D);
  add_fields(record, from, is_flat);
  add_fields(record, to, is_flat);
  record.fields.push_back({to.box.width, 8});
  record.fields.push_back({to.box.rows, 8});
  if (!is_flat) record.fields.push_back({to.box.slices, 8});
  return record;
}

}  // namespace gpuassay::cuda_calls
