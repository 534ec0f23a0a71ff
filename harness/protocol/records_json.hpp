#pragma once

// The records that also stand in report.json.

#include <nlohmann/json_fwd.hpp>

#include "protocol/records.hpp"

namespace gpuassay::protocol {

nlohmann::json as_json(const DeviceRecord& device);
nlohmann::json as_json(const Measurement& measurement);
nlohmann::json as_json(const Headroom& headroom);

}  // namespace gpuassay::protocol
