#pragma once

// Struct operators for scans and reductions, each with its host twin.

#include <array>

#include "vocabulary.hpp"

namespace gpuassay::cases {

/// The start of the grid of a case that leaves the path of its scan or reduction to the runtime.
inline Grid usual_path() {
  Grid grid;
  grid.chooses_code = true;
  return grid;
}

inline const Axis every_path{"path", {"single_pass", "single_pass_basic", "cpu_serial", "cpu_chunked", "portable"}};

/// A 2x2 matrix modulo 2^32. The product is associative, and does not commute.
struct Matrix {
  std::array<std::uint32_t, 4> m;

  static Dtype dtype() { return Dtype::structure("Matrix", {{"m", uint32, 4}}); }
  static Operator on_device() { return {"product(a, b)", "{{1, 0, 0, 1}}", std::string(embedded("operators.cl"))}; }
  static Matrix identity() { return {{1, 0, 0, 1}}; }

  static Matrix product(const Matrix& a, const Matrix& b) {
    return {{a.m[0] * b.m[0] + a.m[1] * b.m[2], a.m[0] * b.m[1] + a.m[1] * b.m[3], a.m[2] * b.m[0] + a.m[3] * b.m[2],
             a.m[2] * b.m[1] + a.m[3] * b.m[3]}};
  }

  /// Their determinants are odd, so no product of them decays to zero.
  static HostArray draw(Inputs& inputs, std::int64_t count) {
    HostArray matrices(dtype(), {count});
    const auto word = [&] { return static_cast<std::uint32_t>(inputs.word()); };
    for (Matrix& matrix : matrices.as<Matrix>()) {
      matrix = {{word() | 1, word() << 1, word(), word() | 1}};
    }
    return matrices;
  }
};

/// Twelve bytes, whose operator counts the items it combines and the operands that lack the mark.
struct Marked {
  std::uint32_t mark = 0x5EA1;
  std::uint32_t items = 1;
  std::uint32_t unmarked = 0;

  static Dtype dtype() {
    return Dtype::structure("Marked", {{"mark", uint32}, {"items", uint32}, {"unmarked", uint32}});
  }
  /// The identity lacks the mark too, so it would be counted if it were used as padding.
  static Operator on_device() { return {"count_unmarked(a, b)", "{0, 0, 0}", std::string(embedded("operators.cl"))}; }

  static HostArray ones(std::int64_t count) {
    HostArray items(dtype(), {count});
    std::fill_n(items.as<Marked>().begin(), count, Marked{});
    return items;
  }
};

/// Four bytes that start with a field of one, whose operator adds up the items since the last that restarts.
struct Run {
  std::uint8_t sum;
  std::uint8_t restarts;
  std::uint16_t items;

  static Dtype dtype() {
    return Dtype::structure("Run", {{"sum", uint8}, {"restarts", uint8}, {"items", Dtype::of<std::uint16_t>()}});
  }
  static Operator on_device() { return {"extend(a, b)", "{0}", std::string(embedded("operators.cl"))}; }

  static Run extend(const Run& a, const Run& b) {
    if (b.restarts != 0) return b;
    return {static_cast<std::uint8_t>(a.sum + b.sum), a.restarts, static_cast<std::uint16_t>(a.items + b.items)};
  }
};

/// For items that the grid's "type" cannot name.
inline Need items_of(std::size_t bytes) {
  return [bytes](const Parameters& parameters) {
    return arrays(1)(parameters.with("n", std::to_string(parameters.size() * bytes)));
  };
}

/// Numbers whose sums are exact in any order: integers wrap, and floats stay small whole numbers.
inline HostArray draw_summands(Inputs& inputs, const Dtype& dtype, std::int64_t count) {
  return dtype.is_integer() ? inputs.values(dtype, {count}) : inputs.integers(dtype, {count}, -9, 9);
}

}  // namespace gpuassay::cases
