#pragma once

namespace gpuassay::watch {

/// Opens CUPTI, or gives null. It is not linked, so that its absence can be explained.
void* open_cupti();

}  // namespace gpuassay::watch
