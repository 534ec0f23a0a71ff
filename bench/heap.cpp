// Keeps what the benchmarks free in the heap. A new page costs a fault, and for arrays of a GiB those took most of a
// run.

#include <malloc.h>

namespace {

[[maybe_unused]] const bool keeps_memory = mallopt(M_MMAP_MAX, 0) != 0 && mallopt(M_TRIM_THRESHOLD, -1) != 0;

}  // namespace
