// Linked into gpuassay's own programs of cases and benchmarks, and into no user's.

#include "fixture/catalogue.hpp"

namespace gpuassay::worker {
namespace {

[[maybe_unused]] const bool is_marked = is_own_suite = true;

}  // namespace
}  // namespace gpuassay::worker
