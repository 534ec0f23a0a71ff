#include "elementwise_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "array_access.hpp"
#include "box_plan.hpp"
#include "context_state.hpp"
#include "rounding.hpp"
#include "sheet_plan.hpp"

namespace gpuassay::detail {
namespace {

using Kind = Dtype::Kind;

// What a work-item loads of each array: enough in flight to keep a GPU's memory busy.
constexpr std::size_t stepped_bytes = 32;
constexpr std::size_t most_steps = 16;

template <class Value>
std::string list_operands(const std::vector<Named<Value>>& operands, SourceBuilder& source) {
  std::string list;
  for (std::size_t position = 0; position < operands.size(); ++position) {
    const Dtype& dtype = operands[position].value.dtype();
    // Without the suffix, the type of an operand "keyWords" would clash with the Words union of "key".
    const std::string stored = fmt::format("GaStored_{}_t", operands[position].name);
    source.define_type(stored, dtype);
    const char* load = is_float16(dtype) ? "ga_from_half" : dtype.kind() == Kind::boolean ? "GA_IS_TRUE" : "GA_AS_IS";
    list += fmt::format(" X({}, {}, {}, {}, {})", operands[position].name, stored, is_float16(dtype) ? "float" : stored,
                        load, position);
  }
  return list;
}

void append_strided(const Evaluation& evaluation, SourceBuilder& source) {
  source.define("GA_STEPS", steps_of(evaluation));
  source.define("GA_THREADS", threads_for_tile(evaluation.tile));
  source.define("GA_TILE", evaluation.tile);
  source.append_file("elementwise_strided.cl");
}

void append_staged(const Evaluation& evaluation, SourceBuilder& source) {
  const std::size_t operand_bytes = evaluation.arrays[0].value.dtype().size();
  const std::size_t result_bytes = evaluation.out.dtype().size();
  source.define("GA_THREADS", staging_threads);
  source.define("GA_HAS_PTX", evaluation.out.queue().device_info().nvidia_architecture > 0 ? 1 : 0);
  source.define("GA_PACK", items_in_word(result_bytes));
  source.define("GaWord", word_bytes(operand_bytes) == 8 ? "ulong" : "uint");
  source.append_file("divisor.cl");
  source.append_file("elementwise_words.cl");
  if (evaluation.staging == Staging::sheets) {
    const auto [length, breadth] = largest_sheet(operand_bytes, result_bytes);
    source.define("GA_LENGTH", length);
    source.define("GA_BREADTH", breadth);
    source.append_file("elementwise_sheets.cl");
    return;
  }
  source.define("GA_TILE_BYTES", box_tile_bytes);
  source.define("GA_STORES", box_stores);
  source.define("GA_LOOSE_ENDS", evaluation.staging == Staging::boxes_with_loose_ends ? 1 : 0);
  source.append_file("elementwise_boxes.cl");
}

}  // namespace

std::size_t pack_width(const Evaluation& evaluation) {
  std::size_t width = vector_bytes;
  const auto fit = [&](const Dtype& dtype) {
    width = std::min(width, dtype.kind() == Kind::structure ? 0 : vector_bytes / dtype.size());
  };
  fit(evaluation.out.dtype());
  for (const auto& array : evaluation.arrays) {
    fit(array.value.dtype());
  }
  return width;
}

std::size_t steps_of(const Evaluation& evaluation) {
  // The loops of the expression would share one limit.
  if (!evaluation.out.queue().device_info().long_loops) return 1;
  std::size_t widest = evaluation.out.dtype().size();
  for (const auto& array : evaluation.arrays) {
    widest = std::max(widest, array.value.dtype().size());
  }
  return std::clamp<std::size_t>(std::bit_floor(stepped_bytes / widest), 1, most_steps);
}

std::size_t threads_for_tile(std::size_t side) {
  return side * side / 8;
}

std::string write_source(const Evaluation& evaluation) {
  const Dtype& result = evaluation.out.dtype();
  SourceBuilder source;
  source.define_type("GaResult", result);
  source.define("GA_ARRAYS(X)", list_operands(evaluation.arrays, source));
  source.define("GA_SCALARS(X)", list_operands(evaluation.scalars, source));
  source.define("GA_ARRAY_COUNT", evaluation.arrays.size());
  source.define("GA_WIDTH", pack_width(evaluation));
  source.define("GA_RANK", evaluation.rank);
  if (is_float16(result)) {
    const bool has_doubles = evaluation.out.queue().state().device.info().float64;
    source.define("GA_ROUNDS_DOUBLE_TO_HALF", has_doubles ? 1 : 0);
    source.define("GA_STORE", has_doubles ? "ga_double_to_half" : "ga_to_half");
  } else {
    source.define("GA_STORE", result.kind() == Kind::boolean ? "GA_IS_TRUE" : "GA_AS_IS");
  }
  source.set_text("PREAMBLE", "preamble", evaluation.preamble);
  source.set_text("EXPRESSION", "expression", evaluation.expression);
  source.append_file("elementwise.cl");
  (evaluation.staging == Staging::none ? append_strided : append_staged)(evaluation, source);
  source.append_file("elementwise_expression.cl");
  return source.text();
}

backend::Kernel& find_kernel(const Evaluation& evaluation, const std::string& name) {
  std::string key;
  key.reserve(128);
  const auto add = [&](std::string_view text) { key.append(text).push_back('\0'); };
  const auto add_dtype = [&](const Dtype& dtype) {
    add(dtype.kind() == Kind::structure ? dtype.declaration() : dtype.name());
  };
  const auto add_operands = [&](const auto& operands) {
    for (const auto& operand : operands) {
      add(operand.name);
      add_dtype(operand.value.dtype());
    }
    key.push_back('|');
  };
  key.push_back(static_cast<char>(evaluation.rank));
  key.push_back(static_cast<char>(evaluation.tile));
  key.push_back(static_cast<char>(evaluation.staging));
  add(evaluation.expression);
  add(evaluation.preamble);
  add_dtype(evaluation.out.dtype());
  add_operands(evaluation.arrays);
  add_operands(evaluation.scalars);
  ContextState& context = evaluation.out.queue().state();
  return context.builtins.get(context, key, name, [&] { return write_source(evaluation); });
}

}  // namespace gpuassay::detail
