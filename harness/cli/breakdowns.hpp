#pragma once

#include <deque>

#include "cli/commands.hpp"
#include "diagnosis/defects.hpp"
#include "reports/report.hpp"

namespace gpuassay::cli {

/// Drivers that crashed or hung while they were listed, as outcomes on the devices that they hid.
class Breakdowns {
 public:
  /// The report's outcomes must have room for one more for each search, and it then points into this object.
  void add_to(reports::Report& report, const supervisor::Inventory& inventory, const CheckOptions& options,
              const std::vector<diagnosis::Defect>& defects);

 private:
  supervisor::Suite suite_{};
  protocol::CaseInfo info_{.name = "driver/list_devices"};
  std::deque<supervisor::Target> targets_;
};

}  // namespace gpuassay::cli
