#pragma once

#include <algorithm>
#include <map>

#include "record/run.hpp"
#include "support/table.hpp"

namespace gpuassay::reports {

/// A table whose rows and columns come in the order in which they are first named. A row shows its name's first line.
template <class Value>
class Matrix {
 public:
  Value& at(const std::string& row, const std::string& column) {
    return values_[{place(rows_, row), place(columns_, column)}];
  }

  template <class ToCell>
  std::string format(const std::string& title, bool colour, ToCell to_cell) const {
    if (rows_.empty()) return "";
    std::vector<support::Row> table(rows_.size() + 1, support::Row(columns_.size() + 1));
    table[0][0] = {title, support::Tone::heading};
    for (const auto& [where, value] : values_) {
      table[where.first + 1][0] = {rows_[where.first].substr(0, rows_[where.first].find('\n'))};
      table[0][where.second + 1] = {columns_[where.second], support::Tone::heading};
      table[where.first + 1][where.second + 1] = to_cell(value);
    }
    return "\n" + format_table(table, colour);
  }

 private:
  static std::size_t place(std::vector<std::string>& names, const std::string& name) {
    const auto found = static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin());
    if (found == names.size()) names.push_back(name);
    return found;
  }

  std::vector<std::string> rows_;
  std::vector<std::string> columns_;
  std::map<std::pair<std::size_t, std::size_t>, Value> values_;
};

inline std::string place_of(const record::Place& place) {
  return place.device + (place.binding == record::own_binding ? "" : " " + place.binding);
}

}  // namespace gpuassay::reports
