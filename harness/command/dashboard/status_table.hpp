#pragma once

// How each device fared on each night.

#include <map>
#include <string>
#include <vector>

#include "history/review.hpp"

namespace gpuassay::dashboard {

struct StatusRow {
  std::string host;
  const history::StoredDevice* device;  ///< None for a host from which no device has ever come back.
  /// A letter for each night, of which the worst stands: f failed, m missing, i incomplete, s slower or larger,
  /// p passed, u nothing could be checked, and "." for no run.
  std::string cells;
};

class StatusTable {
 public:
  explicit StatusTable(const history::Archive& archive);

  void add(const history::Timeline& timeline);
  /// Once every device is in.
  void finish(const history::Review& review);

  /// Those on which anything ran, the oldest first.
  const std::vector<std::string>& nights() const { return nights_; }
  const std::vector<StatusRow>& rows() const { return rows_; }

 private:
  void mark(std::string& cells, const std::string& night, char state) const;

  std::vector<std::string> nights_;
  std::map<std::string, std::string> host_cells_;
  std::vector<StatusRow> rows_;
};

}  // namespace gpuassay::dashboard
