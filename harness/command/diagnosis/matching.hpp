#pragma once

// An entry of known defects beside one result. Nothing here runs anything.

#include "diagnosis/defects.hpp"

namespace gpuassay::diagnosis {

/// What a result came from.
struct Setting {
  protocol::DeviceRecord device;
  std::string binding;
  std::string binding_version;
};

Setting setting_of(const supervisor::Task& task);

/// The entry's stack that has this driver and binding, in these versions if it can be. Null if there is none.
const Stack* find_stack(const Defect& defect, const Setting& setting);
/// Whether the entry holds for these versions too.
bool holds_for(const Defect& defect, const Setting& setting);
/// Such as "NVRTC 13.2" or "pocl 7.1", or nothing if no version is known to fix it.
std::string name_fix(const Defect& defect, const Setting& setting);

bool allows(const Defect& defect, protocol::Symptom symptom);
bool has_case(const Defect& defect, const protocol::Result& result);
bool has_shape(const Defect& defect, const protocol::Result& result);

/// In what a failure's symptom, call, status, signal, exception or message is not the entry's. Nothing if all are.
std::string find_difference(const Defect& defect, const protocol::Result& failure);

/// A failure's misses. One that names no wrong elements has a single miss, whose trait is its message.
std::vector<protocol::Miss> misses_of(const protocol::Result& failure);
/// Whether the entry covers this miss of a failure that has no other difference.
bool covers(const Defect& defect, const protocol::Result& failure, const protocol::Miss& miss);

}  // namespace gpuassay::diagnosis
