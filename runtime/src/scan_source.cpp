#include "scan_source.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "array_access.hpp"
#include "builtin_kernel.hpp"
#include "gpuassay/error.hpp"

namespace gpuassay::detail {
namespace {

bool has_vector_type(const Dtype& dtype) {
  return dtype.kind() != Dtype::Kind::structure;
}

std::string vector_type(const Dtype& dtype) {
  return (dtype == Dtype::of<std::int8_t>() ? "char" : dtype.device_name()) + "16";
}

// Without blanks, or brackets around it all.
std::string bare(std::string text) {
  std::erase(text, ' ');
  while (text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
  }
  return text;
}

// What stands between the operands of an operator such as "a + b", or nothing.
std::string sign_of(const Operator& op) {
  const std::string text = bare(op.expression);
  const bool is_infix =
      (text.starts_with('a') && text.ends_with('b')) || (text.starts_with('b') && text.ends_with('a'));
  return is_infix ? text.substr(1, text.size() - 2) : "";
}

// Given single lanes, the compiler takes the vectors apart for these.
std::optional<std::string> vector_operator(const Operator& op, const Dtype& dtype) {
  const std::string sign = sign_of(op);
  const std::string_view signs = dtype.is_integer() ? "+*&|^" : "+*";
  const bool is_plain = sign.size() == 1 && op.preamble.empty() && dtype.kind() != Dtype::Kind::boolean;
  return is_plain && signs.find(sign) != std::string_view::npos ? std::optional(sign) : std::nullopt;
}

std::string identity_of(const Operator& op) {
  if (!op.identity.empty()) return op.identity;
  const std::string sign = sign_of(op);
  return sign == "*" || sign == "&&" ? "1" : sign == "&" ? "-1" : "{0}";
}

void append_cpu_path(SourceBuilder& source, const ScanTypes& types, const Operator& op) {
  if (!types.segmented && has_vector_type(types.value)) {
    source.define("GaVector", vector_type(types.value));
    source.define("GaInputVector", vector_type(types.input));
    source.define("GA_TO_VECTOR(lanes)", types.input.kind() == Dtype::Kind::boolean
                                             ? "__builtin_convertvector(min(lanes, (GaInputVector)(1)), GaVector)"
                                             : "__builtin_convertvector(lanes, GaVector)");
    if (const auto sign = vector_operator(op, types.value)) source.define("GA_VECTOR_OPERATOR", *sign);
  }
  source.append_file("scan_cpu_spans.cl");
}

void append_lines_path(SourceBuilder& source, const ScanPlan& plan) {
  source.define("GA_THREADS", plan.threads);
  source.define("GA_ROW_ITEMS", plan.row_packs);
  if (plan.whole_lines > 0) {
    source.define("GA_LINES", plan.whole_lines);
    source.append_file("scan_whole_lines.cl");
    return;
  }
  source.append_file("scan_strips.cl");
  source.append_file("scan_lines.cl");
}

void append_tile_path(SourceBuilder& source, const DeviceInfo& device, const ScanPlan& plan) {
  int architecture = plan.is_single_pass() ? device.nvidia_architecture : 0;
  if (plan.path == ScanPath::single_pass_basic) architecture = oldest_nvidia_architecture;
  source.define("GA_NVIDIA_ARCHITECTURE", architecture);
  source.define("GA_THREADS", plan.threads);
  source.define("GA_ROW_PACKS", plan.row_packs);
  source.define("GA_PACK_ITEMS", plan.pack_items);
  source.define("GA_PACKS_ARE_VECTORS", plan.packs_are_vectors ? 1 : 0);
  source.define("GA_READS_BACKWARDS", plan.reads_backwards ? 1 : 0);
  source.append_file("scan_tile.cl");
  if (!plan.is_single_pass()) {
    source.append_file("scan_strips.cl");
    source.append_file("scan_portable.cl");
    return;
  }
  source.append_file("scan_warp.cl");
  if (plan.reduces_in_one_pass) {
    source.append_file("reduce_single_pass.cl");
    return;
  }
  source.define("GA_DESCRIPTOR_CELLS", plan.descriptor_cells);
  // A longer lead is slower, since fetched tiles then leave the cache before they are read.
  source.define("GA_PREFETCH_LEAD", device.compute_units / 2);
  source.append_file("scan_single_pass.cl");
}

}  // namespace

void require_fitting_identity(const Operator& op, const Dtype& dtype) {
  if (!dtype.is_integer() || op.identity.empty()) return;
  const std::string text = bare(op.identity);
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const char* digits = text.c_str() + (is_hexadecimal ? 2 : text.starts_with('+') ? 1 : 0);
  long double number = 0;
  const auto [suffix, error] = std::from_chars(digits, text.c_str() + text.size(), number,
                                               is_hexadecimal ? std::chars_format::hex : std::chars_format::general);
  const bool is_number =
      error == std::errc() && std::string_view(suffix).find_first_not_of("uUlLfF") == std::string::npos;
  const long double count = std::ldexp(1.0L, static_cast<int>(8 * dtype.size()));
  // A number in hexadecimal stands for its bits, as -1 does in a mask.
  const bool is_bits = is_hexadecimal || (number == -1 && sign_of(op) == "&");
  const long double lowest = dtype.kind() == Dtype::Kind::signed_integer ? -count / 2 : 0;
  const bool fits =
      is_bits ? number < count : number >= lowest && number < lowest + count && number == std::trunc(number);
  // Infinity and NaN are spelled as quotients.
  if (is_number ? fits : !text.ends_with("/0.0f")) return;
  throw ArgumentError(fmt::format("the identity {} does not fit in {}", op.identity, dtype.name()));
}

Operator in_lanes(const Operator& op, const Dtype& dtype, std::size_t lanes) {
  const auto function = [&](std::string_view head, std::string_view role, const std::string& text) {
    return fmt::format("\nGA_FUNCTION {0} {1} {{ const {0} ga_result =\n#line 1 \"{2}\"\n{3}\n; return ga_result; }}",
                       dtype.device_name(), head, role, text);
  };
  Operator lifted{"{{", "{{", op.preamble};
  lifted.preamble +=
      function(fmt::format("ga_apply_lane(const {0} a, const {0} b)", dtype.device_name()), "operator", op.expression);
  lifted.preamble += function("ga_identity_of_lane(void)", "identity", identity_of(op));
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    lifted.expression += fmt::format("ga_apply_lane(a.lane[{0}], b.lane[{0}]), ", lane);
    lifted.identity += "ga_identity_of_lane(), ";
  }
  lifted.expression += "}}";
  lifted.identity += "}}";
  return lifted;
}

std::string write_scan_source(const DeviceInfo& device, const ScanTypes& types, const ScanPlan& plan,
                              const Operator& op) {
  SourceBuilder source;
  source.define_type("GaInput", types.input);
  source.define_type("GaValue", types.value);
  source.define_type("GaFlag", word_of(types.value));
  source.define("GaOperatorResult", types.value.kind() == Dtype::Kind::boolean ? "bool" : "GaValue");
  source.define("GA_BOOL_INPUT", types.input.kind() == Dtype::Kind::boolean ? 1 : 0);
  source.define("GA_SEGMENTED", types.segmented ? 1 : 0);
  source.define("GA_EVEN_SEGMENTS", types.segment_length > 0 ? 1 : 0);
  source.define("GA_PLAIN", types.is_plain() ? 1 : 0);
  source.set_text("PREAMBLE", "preamble", op.preamble);
  source.set_text("EXPRESSION", "operator", op.expression);
  source.set_text("IDENTITY", "identity", identity_of(op));
  const bool has_lines = plan.along != ScanPlan::Along::none;
  // It comes before the macros of the user's preamble.
  if (has_lines) source.append_file("divisor.cl");
  source.append_file("scan_items.cl");
  if (has_lines) source.append_file("scan_axes.cl");
  if (plan.is_cpu()) {
    append_cpu_path(source, types, op);
    source.define("GA_REDUCES", plan.along == ScanPlan::Along::reduced ? 1 : 0);
    source.append_file(has_lines ? "scan_cpu_lines.cl" : "scan_cpu.cl");
  } else if (has_lines) {
    append_lines_path(source, plan);
  } else {
    append_tile_path(source, device, plan);
  }
  return source.text();
}

}  // namespace gpuassay::detail
