#pragma once

// The launch of an elementwise expression on operands that have been checked.

#include <string>
#include <string_view>
#include <vector>

#include "gpuassay/array.hpp"

namespace gpuassay::detail {

/// Most layouts merge to this many axes or fewer, and so share one program.
inline constexpr std::size_t usual_rank = 4;

template <class Value>
struct Named {
  std::string_view name;
  const Value& value;
};

/// What the one operand is staged in, if not squares. With loose ends, a box's result is written in parts of words too.
enum class Staging : std::uint8_t { none, sheets, boxes, boxes_with_loose_ends };

/// One evaluation, with its arrays broadcast to the output's shape.
struct Evaluation {
  std::string_view expression;
  std::string_view preamble;
  const Array& out;
  std::vector<Named<Array>> arrays = {};
  std::vector<Named<Scalar>> scalars = {};
  std::size_t rank = usual_rank;
  std::size_t tile = 0;  ///< The side of the squares that a transposition goes through, or 0.
  Staging staging = Staging::none;
};

/// Enqueues the evaluation on its output's queue. An empty one is only built.
void launch(Evaluation& evaluation);

/// Whether two arrays have one number type and shape, are in one context, and lie as a whole new array would.
bool are_alike_and_dense(const Array& left, const Array& right);

/// For such arrays, a new one of their type with `expression()` of each `a` and `b`. `symbol` stands for that
/// expression, which is asked for only once for each type.
Array evaluate_dense(char symbol, std::string (*expression)(char, const Dtype&), const Array& left, const Array& right);

}  // namespace gpuassay::detail
