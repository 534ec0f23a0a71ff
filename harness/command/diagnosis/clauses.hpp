#pragma once

// What an entry of known defects says of wrong elements. docs/known-defects.md has the words.

#include "record/protocol.hpp"

namespace gpuassay::diagnosis {

/// It covers the wrong elements of which all of its terms hold.
class Clause {
 public:
  /// One of `choices` must hold of the trait or figure. Throws std::invalid_argument, with the cause.
  void add(const std::string& name, const std::vector<std::string>& choices);

  bool covers(const protocol::Miss& miss) const;
  const std::map<std::string, std::vector<std::string>>& terms() const { return terms_; }

 private:
  std::map<std::string, std::vector<std::string>> terms_;
};

/// Whether the trait is a text, which a pattern matches, rather than a set of words.
bool is_text_trait(const std::string& name);

/// The traits of a miss, as a clause would give them.
std::string describe_traits(const protocol::Miss& miss);

}  // namespace gpuassay::diagnosis
