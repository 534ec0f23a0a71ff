#pragma once

#include "cuda_calls/target.hpp"

namespace gpuassay::cuda_calls {

std::unique_ptr<sequences::Dialect> make_dialect(Target target);
std::unique_ptr<sequences::Dialect> read_dialect(const nlohmann::json& described);

/// The functions that scripts call.
const sequences::Api& api();

}  // namespace gpuassay::cuda_calls
