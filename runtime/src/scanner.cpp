#include "scanner.hpp"

#include <fmt/core.h>

#include <bit>

#include "context_state.hpp"
#include "gpuassay/error.hpp"
#include "rounding.hpp"
#include "scan_source.hpp"

namespace gpuassay::detail {
namespace {

// A descriptor's tag holds the epoch in 31 bits.
constexpr std::uint32_t last_epoch = (std::uint32_t{1} << 31) - 1;

}  // namespace

Scanner::Scanner(Queue queue, ScanTypes types, const Operator& op, const ScanPlan& plan)
    : queue_(std::move(queue)), types_(std::move(types)), op_(op), plan_(plan) {
  choose_program();
  while (plan_.path == ScanPath::portable && narrow_to_kernels()) {
    choose_program();
  }
}

void Scanner::scan(const Level& level) {
  backend::Kernel& scan_kernel = kernel(plan_.is_single_pass() ? "ga_single_pass" : "ga_scan");
  if (level.in.size() == 0) return;
  const std::size_t groups = groups_for(level);
  if (plan_.is_single_pass()) {
    scan_in_one_pass(scan_kernel, level, groups);
    return;
  }
  // No work-group needs the last total, so the totals are of whole spans.
  const Array carries = groups > 1 ? scanned_totals(level, groups - 1) : level.out;
  arguments(level).value(span()).allocation(carries.buffer().block()).run(scan_kernel, groups, plan_.threads);
}

void Scanner::reduce(const Level& level) {
  if (level.in.size() == 0) {
    backend::Kernel& write_identity = kernel("ga_write_identity");
    BuiltinLaunch(queue_).allocation(level.out.buffer().block()).run(write_identity, 1, 1);
  } else if (plan_.reduces_in_one_pass) {
    reduce_in_one_pass(level);
  } else if (const std::size_t groups = groups_for(level); groups == 1) {
    write_totals(level, 1);
  } else {
    const Array all = totals(level, groups);
    reduce({all, all, level.out, reads_items});
  }
}

void Scanner::choose_program() {
  const bool structured = types_.value.kind() == Dtype::Kind::structure;
  // Both CPU paths have one program.
  const ScanPath path = plan_.is_cpu() ? ScanPath::cpu_serial : plan_.path;
  key_ = fmt::format("scan {} {} {} {} {} {} {} {} {} {} {} {}:{}{}:{}{}", gpuassay::to_string(path),
                     static_cast<int>(plan_.along), plan_.reads_backwards, plan_.reduces_in_one_pass, plan_.threads,
                     plan_.row_packs, plan_.whole_lines, types_.segmented, types_.segment_length > 0,
                     types_.input.name(), structured ? types_.value.declaration() : types_.value.name(),
                     op_.expression.size(), op_.expression, op_.identity.size(), op_.identity, op_.preamble);
}

// A kernel that needs many registers may allow smaller work-groups than its device does. Says whether these do.
bool Scanner::narrow_to_kernels() {
  const std::size_t most =
      std::min(kernel("ga_totals").limits().stated_group_size, kernel("ga_scan").limits().stated_group_size);
  if (plan_.threads <= most) return false;
  if (most < 2) throw Unsupported(queue_.device_info().id + " has too small a work-group for this scan");
  plan_.span = plan_.span / plan_.threads * std::bit_floor(most);
  plan_.threads = std::bit_floor(most);
  return true;
}

std::size_t Scanner::groups_for(const Level& level) const {
  return divide_up(level.in.size(), plan_.span);
}

backend::Kernel& Scanner::kernel(const std::string& name) const {
  return queue_.state().builtins.get(queue_.state(), key_, name,
                                     [&] { return write_scan_source(queue_.device_info(), types_, plan_, op_); });
}

BuiltinLaunch Scanner::arguments(const Level& level) const {
  BuiltinLaunch launch(queue_);
  for (const Array* array : {&level.in, &level.heads, &level.out}) {
    const bool is_unread = array == &level.heads && types_.segment_length > 0;
    launch.array(*array).value(is_unread ? types_.segment_length : array->layout().strides()[0]);
  }
  launch.value(level.in.size()).value(level.mode);
  return launch;
}

void Scanner::write_totals(const Level& level, std::size_t groups) {
  backend::Kernel& totals_kernel = kernel("ga_totals");
  arguments(level).value(span()).run(totals_kernel, groups, plan_.threads);
}

Array Scanner::allocate_totals(std::size_t groups) const {
  return allocate_array(queue_, Layout(types_.item(), {static_cast<std::int64_t>(groups)}), "scratch");
}

Array Scanner::totals(const Level& level, std::size_t groups) {
  Array all = allocate_totals(groups);
  write_totals({level.in, level.heads, all, level.mode | writes_items}, groups);
  return all;
}

Array Scanner::scanned_totals(const Level& level, std::size_t groups) {
  Array all = totals(level, groups);
  if (groups > 1) scan({all, all, all, reads_items | writes_items});
  return all;
}

// The scratch goes back to the pool with its contents, and the next scan on this queue finds it there.
std::shared_ptr<Block> Scanner::take_scratch(std::size_t descriptors) const {
  const std::size_t bytes = std::bit_ceil(descriptors + 1) * plan_.descriptor_cells * sizeof(std::uint64_t);
  auto scratch = queue_.state().ledger->take({.bytes = bytes, .scratch_of = queue_.stream().get()}, "scratch");
  if (scratch->epoch() == last_epoch) scratch->epoch() = 0;
  if (scratch->epoch() == 0) Buffer(queue_, scratch).fill(std::byte{0});
  ++scratch->epoch();
  return scratch;
}

void Scanner::scan_in_one_pass(backend::Kernel& scan_kernel, const Level& level, std::size_t tiles) {
  const auto scratch = take_scratch(tiles);
  arguments(level)
      .allocation(*scratch)
      .value(static_cast<std::uint32_t>(tiles))
      .value(scratch->epoch())
      .run(scan_kernel, tiles, plan_.threads);
}

void Scanner::reduce_in_one_pass(const Level& level) {
  backend::Kernel& reduce_kernel = kernel("ga_reduce");
  const std::size_t groups = groups_for(level);
  const Array all = groups > 1 ? allocate_totals(groups) : level.out;
  const auto counter = take_scratch(0);
  arguments(level)
      .value(span())
      .allocation(all.buffer().block())
      .allocation(*counter)
      .value(static_cast<std::uint32_t>(groups))
      .run(reduce_kernel, groups, plan_.threads);
}

}  // namespace gpuassay::detail
