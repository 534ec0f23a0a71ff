// These rules for the Python harness, which calls them through ctypes.

#include "gpuassay/export.hpp"
#include "record/leaks.hpp"
#include "rules/sizing.hpp"
#include "support/host.hpp"

using namespace gpuassay;

namespace {

// The text lasts until the thread's next call, and ctypes has copied it by then.
const char* lent(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

}  // namespace

extern "C" {

GPUASSAY_API std::size_t gpuassay_available_host_bytes() {
  return support::available_host_bytes();
}

GPUASSAY_API std::int64_t gpuassay_scale(const rules::Limits* limits, std::int64_t count) {
  return rules::scale(*limits, count);
}

GPUASSAY_API std::size_t gpuassay_allowance_beside(std::size_t array_bytes) {
  return rules::allowance_beside(array_bytes);
}

GPUASSAY_API std::size_t gpuassay_choose_need(const rules::Limits* limits, const rules::SizedCase* sized) {
  return rules::choose_need(*limits, *sized);
}

GPUASSAY_API const char* gpuassay_find_shortage(const rules::Limits* limits, std::size_t need,
                                                std::size_t largest_allocation) {
  return lent(rules::find_shortage(*limits, need, largest_allocation));
}

GPUASSAY_API std::size_t gpuassay_probe_limit(const rules::Limits* limits) {
  return rules::probe_limit(*limits);
}

GPUASSAY_API const char* gpuassay_limited_by(const rules::Limits* limits, std::size_t reported_bytes,
                                             std::size_t tried_bytes, std::size_t usable_bytes) {
  return rules::limited_by(*limits, reported_bytes, tried_bytes, usable_bytes);
}

GPUASSAY_API const char* gpuassay_describe_leak(std::size_t leaked_bytes) {
  return lent(protocol::describe_leak(leaked_bytes));
}

GPUASSAY_API const char* gpuassay_note_opening() {
  return protocol::note_opening;
}
}
