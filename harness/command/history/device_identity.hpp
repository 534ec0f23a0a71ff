#pragma once

// Which device of one run is which of another, on one host.

#include <optional>
#include <string>
#include <vector>

#include "history/loaded_run.hpp"

namespace gpuassay::history {

struct Identity {
  std::string model = {};    ///< Its API, its driver's name and its own, without any version.
  std::string address = {};  ///< On the PCI bus, if the driver says.
  std::string id = {};       ///< What it was last called, which only tells apart devices that are otherwise equal.
};

Identity identify(const protocol::DeviceRecord& device);
std::vector<Identity> identify(const std::vector<protocol::DeviceRecord>& devices);

/// For each of `present`, its place among `known`, or none if it is another device.
std::vector<std::optional<std::size_t>> match_devices(const std::vector<Identity>& known,
                                                      const std::vector<Identity>& present);

}  // namespace gpuassay::history
