#include "generator/memory.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

namespace gpuassay::generator {
namespace {

constexpr std::uint16_t several = UINT16_MAX;
constexpr Word all_set = ~Word{0};

// Whether several work-items may do all of this to one byte, in any order.
bool commutes(Memory::Access accesses) {
  return std::has_single_bit(accesses) && accesses != Memory::writing;
}

// With a size that is known to the compiler, which makes one move of it.
void copy_lane(void* to, const void* from, std::size_t bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace

// A float is kept as the integer that it equals. No program reads one as another type.
Memory::Memory(const Program& program, const Usage& usage) : objects_(program.symbols.size()) {
  const std::size_t group_size = program.grid.group_size();
  for (SymbolId id = 0; id < objects_.size(); ++id) {
    const Symbol& symbol = program.symbols[id];
    Object& object = objects_[id];
    const bool is_in_union = symbol.record != no_symbol && program.symbols[symbol.record].is_union;
    object.storage = is_in_union ? program.symbols[symbol.record].members[0] : id;
    if (!usage.has_symbol(id)) continue;
    if (symbol.is_pointer) {
      object.pointers.assign(group_size, {no_symbol});
      continue;
    }
    object.is_local = symbol.space == Space::local;
    object.stride = symbol.space == Space::own ? symbol.bytes() : 0;
    object.bytes.assign(symbol.bytes() * (object.stride > 0 ? group_size : 1), launch::poison_byte);
    object.is_set.assign(object.bytes.size(), symbol.data.empty() ? '\0' : '\xFF');
    if (object.stride == 0 && !symbol.is_read_only) object.histories.resize(object.bytes.size());
    const std::size_t step = symbol.type.lane_bytes();
    for (std::size_t lane = 0; !symbol.data.empty() && lane * step < symbol.bytes(); ++lane) {
      const auto word = static_cast<Word>(convert(uint64, *symbol.type.scalar, symbol.data.at(lane)));
      copy_lane(&object.bytes[lane * step], &word, step);
    }
  }
}

void Memory::start_group() {
  fence(true);
  group_phase_ = local_phase_;
  for (Object& object : objects_) {
    if (object.is_local) std::ranges::fill(object.is_set, '\0');
  }
}

void Memory::fence(bool is_global) {
  ++local_phase_;
  if (is_global) global_phase_ = local_phase_;
}

void Memory::forget(SymbolId object, std::size_t own) {
  Object& forgotten = objects_[object];
  std::memset(forgotten.is_set.data() + own * forgotten.stride, 0, forgotten.stride);
}

void Memory::note(Object& object, std::size_t start, std::size_t bytes, std::size_t own, Access access) const {
  if (object.stride > 0) return;
  object.reach = std::max(object.reach, start + bytes);
  if (object.histories.empty()) return;
  const std::uint32_t phase = object.is_local ? local_phase_ : global_phase_;
  for (History& history : std::span(object.histories).subspan(start, bytes)) {
    if (history.phase < group_phase_ && !object.is_local) history.in_other_groups |= std::exchange(history.in_group, 0);
    if (history.phase != phase) {
      history.phase = phase;
      history.user = own;
      history.in_phase = 0;
    }
    if (history.user != own) history.user = several;
    history.in_phase |= access;
    history.in_group |= access;
    require_defined(history.user != several || commutes(history.in_phase));
    require_defined(history.in_other_groups == 0 || commutes(history.in_other_groups | access));
  }
}

Integer Memory::read(Place place, const Type& type, std::size_t own, Access access) {
  Object& object = objects_[objects_[place.object].storage];
  const std::size_t start = own * object.stride + place.offset;
  const std::size_t bytes = type.bits / 8;
  note(object, start, bytes, own, access);
  Word word = 0;
  copy_lane(&word, &object.is_set[start], bytes);
  require_defined(word == type.mask());
  copy_lane(&word, &object.bytes[start], bytes);
  return wrap(type, word);
}

void Memory::write(Place place, const Type& type, std::size_t own, Integer value, Access access) {
  Object& object = objects_[objects_[place.object].storage];
  const std::size_t start = own * object.stride + place.offset;
  const std::size_t bytes = type.bits / 8;
  note(object, start, bytes, own, access);
  const auto word = static_cast<Word>(value);
  copy_lane(&object.is_set[start], &all_set, bytes);
  copy_lane(&object.bytes[start], &word, bytes);
}

}  // namespace gpuassay::generator
