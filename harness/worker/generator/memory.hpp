#pragma once

// The memory of a program that is interpreted, one work-group at a time.

#include "generator/tree.hpp"

namespace gpuassay::generator {

/// Is thrown where a program's behaviour is undefined, or it runs for too long.
struct Undefined {
  const Node* expression = nullptr;  ///< The innermost that is at fault, if one is.
  const Node* statement = nullptr;
};

inline void require_defined(bool is_defined, const Node* expression = nullptr) {
  if (!is_defined) throw Undefined{expression};
}

struct Place {
  SymbolId object;
  std::size_t offset = 0;  ///< In bytes.
};

/// It refuses a read of what was never written, and a race. Bounds are for its caller to keep.
class Memory {
 public:
  /// How a place is used, as a bit. An atomic of order class c has `writing << c`.
  using Access = std::uint8_t;
  static constexpr Access reading = 1;
  static constexpr Access writing = 2;

  Memory(const Program& program, const Usage& usage);

  void start_group();
  /// What work-items did before this, to local memory and perhaps to global, is in order with what they do after it.
  void fence(bool is_global);
  /// Leaves a work-item's private variable without a value.
  void forget(SymbolId object, std::size_t own);

  Integer read(Place place, const Type& type, std::size_t own, Access access = reading);
  void write(Place place, const Type& type, std::size_t own, Integer value, Access access = writing);
  /// The value of a work-item's pointer.
  Place& pointer(SymbolId symbol, std::size_t own) { return objects_[symbol].pointers[own]; }

  const launch::Bytes& contents(SymbolId object) const { return objects_[object].bytes; }
  /// The bytes of a buffer up to the last that was used or pointed to.
  std::size_t reach(SymbolId object) const { return objects_[object].reach; }
  void note_reach(Place end) { objects_[end.object].reach = std::max(objects_[end.object].reach, end.offset); }

 private:
  /// Who has used a byte that work-items share.
  struct History {
    std::uint32_t phase = 0;  ///< Of its last use. Each group and each fence starts one.
    std::uint16_t user = 0;
    Access in_phase = 0;
    Access in_group = 0;
    Access in_other_groups = 0;
  };

  struct Object {
    launch::Bytes bytes;
    launch::Bytes is_set;
    std::vector<History> histories;
    std::vector<Place> pointers;
    SymbolId storage = no_symbol;  ///< Itself, or the first member of its union.
    std::size_t stride = 0;        ///< From one work-item's copy to the next.
    std::size_t reach = 0;
    bool is_local = false;
  };

  void note(Object& object, std::size_t start, std::size_t bytes, std::size_t own, Access access) const;

  std::vector<Object> objects_;
  std::uint32_t group_phase_ = 0;
  std::uint32_t local_phase_ = 0;
  std::uint32_t global_phase_ = 0;
};

}  // namespace gpuassay::generator
