#include "scan_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "array_access.hpp"
#include "builtin_kernel.hpp"
#include "gpuassay/byte_size.hpp"
#include "gpuassay/error.hpp"
#include "rounding.hpp"

namespace gpuassay {
namespace {

constexpr std::array<std::string_view, 6> path_names{"automatic",  "single_pass", "single_pass_basic",
                                                     "cpu_serial", "cpu_chunked", "portable"};

constexpr std::size_t warp_size = 32;
constexpr std::size_t sector_cells = 4;
constexpr std::size_t max_item_bytes = 512;
// The most that a kernel may declare on NVIDIA GPUs without opting in.
constexpr std::size_t max_static_local_bytes = 48 * KiB;
// The first architecture with asynchronous copies to shared memory.
constexpr int ampere = 80;
constexpr int oldest_nvidia_architecture = 50;

// Tiles of 32 KiB keep enough loads in flight while their work-groups look back. Portable tiles must fit in the
// 32 KiB of local memory that OpenCL promises.
constexpr std::size_t single_pass_threads = 128;
constexpr std::size_t single_pass_row_bytes = 256;
constexpr std::size_t portable_threads = 256;
constexpr std::size_t portable_row_bytes = 64;
// A row's heads are the bits of one word.
constexpr std::size_t most_heads_in_row = 64;

// The items in a work-item's row of a tile of lines. Short lines would leave most of a long row empty, and a
// compiler for CPUs takes many seconds over one.
constexpr std::size_t most_items_of_line = 16;
constexpr std::size_t items_of_short_line = 4;

constexpr std::size_t reducing_threads = 256;
// Enough to balance the load, and few enough that the last to end combines their totals at once.
constexpr std::size_t most_reducing_groups = 8192;

// One core scans about as fast as it copies, and chunks are read twice, so they pay only with more cores.
constexpr std::size_t fewest_cores_for_chunks = 3;
constexpr std::size_t chunks_per_core = 4;
constexpr std::size_t smallest_chunk = 4096;
constexpr std::size_t lines_in_vectors = 64;
constexpr std::size_t fewest_bytes_for_chunks = MiB;

ScanPath choose_path(const DeviceInfo& device, ScanPath wanted, std::size_t bytes) {
  const std::vector<ScanPath> paths = scan_paths(device);
  if (wanted == ScanPath::automatic) {
    return paths[0] == ScanPath::cpu_chunked && bytes < fewest_bytes_for_chunks ? ScanPath::cpu_serial : paths[0];
  }
  if (std::find(paths.begin(), paths.end(), wanted) != paths.end()) return wanted;
  throw Unsupported(fmt::format("{} cannot run the {} scan path", device.id, to_string(wanted)));
}

// The most work-items, up to `preferred`, that have so many bytes each of local memory, with room to spare for padding.
std::size_t fit_threads(const DeviceInfo& device, std::size_t preferred, std::size_t bytes_per_thread) {
  const std::size_t room = std::min(device.local_memory_bytes, max_static_local_bytes) * 7 / 8;
  return std::bit_floor(std::min({preferred, device.max_group_size, room / bytes_per_thread}));
}

void shape_tile(detail::ScanPlan& plan, const DeviceInfo& device, const detail::ScanTypes& types) {
  const std::size_t item_bytes = types.item().size();
  const std::size_t row_bytes = plan.is_single_pass() ? single_pass_row_bytes : portable_row_bytes;
  const std::size_t value_bytes = types.value.size();
  plan.packs_are_vectors = types.is_plain() && detail::vector_bytes % value_bytes == 0 && device.vector_unions;
  plan.pack_items = plan.packs_are_vectors ? detail::vector_bytes / value_bytes : 1;
  const std::size_t pack_bytes = plan.pack_items * value_bytes;
  plan.row_packs = std::bit_floor(std::max<std::size_t>(row_bytes / pack_bytes, 1));
  if (types.segmented) plan.row_packs = std::min(plan.row_packs, most_heads_in_row / plan.pack_items);
  // The rows and their totals.
  const std::size_t bytes_per_thread = (plan.row_packs | 1) * pack_bytes + (plan.is_single_pass() ? 0 : item_bytes);
  plan.threads = fit_threads(device, plan.is_single_pass() ? single_pass_threads : portable_threads, bytes_per_thread);
  if (plan.threads < (plan.is_single_pass() ? warp_size : 2)) {
    throw Unsupported(fmt::format("{} has too small a work-group for a scan of {}-byte items", device.id, item_bytes));
  }
  plan.span = plan.threads * plan.row_packs * plan.pack_items;
  plan.descriptor_cells = detail::round_up(detail::divide_up(item_bytes, 4), sector_cells);
}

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

void append_cpu_path(detail::SourceBuilder& source, const detail::ScanTypes& types, const Operator& op) {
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

void append_tile_path(detail::SourceBuilder& source, const DeviceInfo& device, const detail::ScanPlan& plan) {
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

std::vector<ScanPath> scan_paths(const DeviceInfo& device) {
  if (device.nvidia_architecture >= ampere) {
    return {ScanPath::single_pass, ScanPath::single_pass_basic, ScanPath::portable};
  }
  if (device.nvidia_architecture >= oldest_nvidia_architecture)
    return {ScanPath::single_pass_basic, ScanPath::portable};
  if (device.kind == DeviceKind::gpu || !device.long_loops) return {ScanPath::portable};
  if (device.compute_units < fewest_cores_for_chunks || device.kind == DeviceKind::simulator) {
    return {ScanPath::cpu_serial, ScanPath::cpu_chunked, ScanPath::portable};
  }
  return {ScanPath::cpu_chunked, ScanPath::cpu_serial, ScanPath::portable};
}

std::int64_t scan_tile_size(const DeviceInfo& device, const Dtype& dtype, ScanPath path) {
  return static_cast<std::int64_t>(detail::plan_scan(device, {dtype, dtype}, path, 1).span);
}

std::string_view to_string(ScanPath path) {
  return path_names.at(static_cast<std::size_t>(path));
}

ScanPath scan_path_named(std::string_view name) {
  const auto* found = std::find(path_names.begin(), path_names.end(), name);
  if (found == path_names.end()) throw ArgumentError(fmt::format("there is no scan path \"{}\"", name));
  return static_cast<ScanPath>(found - path_names.begin());
}

namespace detail {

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

Dtype ScanTypes::item() const {
  return segmented ? Dtype::structure("GaItem", {{"value", value}, {"head", word_of(value)}}) : value;
}

ScanPlan plan_scan(const DeviceInfo& device, const ScanTypes& types, ScanPath path, std::int64_t count) {
  if (types.value.size() > max_item_bytes) {
    throw Unsupported(fmt::format("scans take items of at most {} bytes, and {} has {}", max_item_bytes,
                                  types.value.name(), types.value.size()));
  }
  const auto items = static_cast<std::size_t>(count);
  ScanPlan plan{choose_path(device, path, items * types.value.size())};
  if (plan.is_cpu()) {
    const std::size_t chunks = plan.path == ScanPath::cpu_serial ? 1 : chunks_per_core * device.compute_units;
    plan.span = std::max<std::size_t>(divide_up(items, chunks * smallest_chunk), 1) * smallest_chunk;
  } else {
    shape_tile(plan, device, types);
  }
  return plan;
}

ScanPlan plan_reduce(const DeviceInfo& device, const ScanTypes& types, ScanPath path, std::int64_t count) {
  ScanPlan plan = plan_scan(device, types, path, count);
  if (plan.is_single_pass()) {
    plan.reduces_in_one_pass = true;
    plan.threads = std::min(reducing_threads, plan.span);
    plan.span *= std::max<std::size_t>(divide_up(count, plan.span * most_reducing_groups), 1);
    return plan;
  }
  const bool large = static_cast<std::size_t>(count) * types.input.size() >= fewest_bytes_for_chunks;
  if (plan.is_cpu() && path == ScanPath::automatic && large)
    return plan_scan(device, types, ScanPath::cpu_chunked, count);
  return plan;
}

ScanPlan plan_lines(const DeviceInfo& device, const ScanTypes& types, ScanPath path, std::int64_t length,
                    ScanPlan::Along along) {
  ScanPlan plan = plan_scan(device, types, path, length);
  plan.along = along;
  if (plan.is_cpu()) return plan;
  const bool has_long_rows = std::cmp_greater(length, items_of_short_line) && device.kind != DeviceKind::cpu;
  const std::size_t most_items = has_long_rows ? most_items_of_line : items_of_short_line;
  const std::size_t items =
      std::bit_floor(std::clamp<std::size_t>(portable_row_bytes / types.value.size(), 1, most_items));
  // Its row, and its total with padding.
  const std::size_t bytes = (items | 1) * types.value.size() + 3 * types.item().size() / 2;
  return {.path = ScanPath::portable,
          .threads = std::max<std::size_t>(fit_threads(device, portable_threads, bytes), 1),
          .row_packs = items,
          .along = ScanPlan::Along::scanned};
}

std::size_t lines_in_span(const DeviceInfo& device, std::size_t lines, std::size_t length) {
  const std::size_t span = std::max(divide_up(lines, chunks_per_core * device.compute_units), smallest_chunk / length);
  // Lines that lie side by side then fill whole vectors and cache lines.
  return span > lines_in_vectors ? round_up(span, lines_in_vectors) : span;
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
  source.define("GA_PLAIN", types.is_plain() ? 1 : 0);
  source.set_text("PREAMBLE", "preamble", op.preamble);
  source.set_text("EXPRESSION", "operator", op.expression);
  source.set_text("IDENTITY", "identity", identity_of(op));
  source.append_file("scan_items.cl");
  const bool has_lines = plan.along != ScanPlan::Along::none;
  if (has_lines) source.append_file("scan_axes.cl");
  if (plan.is_cpu()) {
    append_cpu_path(source, types, op);
    source.define("GA_REDUCES", plan.along == ScanPlan::Along::reduced ? 1 : 0);
    source.append_file(has_lines ? "scan_cpu_lines.cl" : "scan_cpu.cl");
  } else if (has_lines) {
    source.define("GA_THREADS", plan.threads);
    source.define("GA_ROW_ITEMS", plan.row_packs);
    source.append_file("scan_strips.cl");
    source.append_file("scan_lines.cl");
  } else {
    append_tile_path(source, device, plan);
  }
  return source.text();
}

}  // namespace detail
}  // namespace gpuassay
