#pragma once

// The rules of blame: from what is known of a failure to whose fault it is. They run nothing and read no message.

#include <set>

#include "record/run.hpp"

namespace gpuassay::diagnosis {

/// What was being done when it failed.
enum class Stage : std::uint8_t { listing_devices, importing, raw_case, binding_case, meeting_floor };

struct Evidence {
  Stage stage = Stage::binding_case;
  protocol::Status status = protocol::Status::fail;
  protocol::Symptom symptom = protocol::Symptom::error;
  protocol::Fault fault = {};
  bool is_installed = true;  ///< The binding that was to be imported.
  bool is_users_case = false;
  bool uses_own_runtime = false;  ///< No other binding lies between the case and the driver.
  bool is_bindings_own = false;   ///< The case or the device has no counterpart without the binding.

  // How the same case fared elsewhere, and how the raw cases under it did.
  std::set<std::string> passing_bindings = {};    ///< On the same device.
  std::set<std::string> passing_devices = {};     ///< Through the same binding.
  std::set<std::string> failing_drivers = {};     ///< Through the same binding, in the same way.
  std::set<std::string> listed_raw_defects = {};  ///< Which a binding that passes may be working around.
  std::set<std::string> like_cards = {};          ///< That pass: other cards of its model, under the same driver.
  bool same_code_passes = false;                  ///< On another device.
  std::size_t passing_raw_cases = 0;

  std::string driver = {};  ///< With its version. The advice names it, or the binding.
  std::string binding = {};
  std::string compiler = {};  ///< With its version, for a kernel check where it is not a part of the driver.
  bool has_tried_other_driver = false;
  bool is_cuda = false;
  std::string rule = {};  ///< The case's own.
};

/// Sets a finding's blame and rule, and its advice unless it has some. Adds the evidence in words.
void assign_blame(const Evidence& evidence, record::Finding& finding);

bool is_compiler_crash(protocol::Symptom symptom, const protocol::Fault& fault);

/// Whether two devices are different cards of one model, under one driver.
bool is_like_card(const protocol::DeviceRecord& one, const protocol::DeviceRecord& other);

/// Whether a failure shows the device itself to be at fault.
bool is_hardware_fault(const Evidence& evidence);

inline constexpr const char* replace_card =
    "take the card out of use, and show this finding to its vendor; first see that it is seated, cooled and powered "
    "well";

/// Whether a raw case's failure shows its driver to be at fault, whatever became of other cases.
bool is_drivers_fault(const Evidence& evidence);

}  // namespace gpuassay::diagnosis
