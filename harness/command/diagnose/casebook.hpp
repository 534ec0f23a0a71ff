#pragma once

// What is found of a user's program, as the record of a run.

#include "diagnose/recorded.hpp"
#include "record/run.hpp"
#include "replay/simulation.hpp"

namespace gpuassay::diagnose {

/// A finding that is yet to be tied to a result. Its cause may still lack its subject.
struct Charge : record::Finding {
  protocol::Symptom symptom = protocol::Symptom::error;

  static Charge of_program(const replay::Fault& fault, protocol::Symptom symptom);
};

/// Things that can be said of some launches, each with how many and of which kernels.
class Tally {
 public:
  void add(const std::string& statement, const std::string& kernel, std::uint64_t launches = 1);
  /// A line for each, such as "not judged, 2 launches of `scale`: its data holds pointers".
  void append_to(std::vector<std::string>& lines, const std::string& opening) const;
  bool empty() const { return statements_.empty(); }

 private:
  std::map<std::string, std::pair<std::uint64_t, std::set<std::string>>> statements_;
};

std::string count_launches(std::uint64_t count);

class Casebook {
 public:
  explicit Casebook(record::Run& run, std::string rerun) : run_(run), rerun_(std::move(rerun)) {}

  /// `target` may be null.
  void add(const replay::Target* target, protocol::Result result);
  /// Adds a failed result of this name too.
  void add(const replay::Target* target, const std::string& name, Charge charge);
  bool has_findings() const;

  /// The kernels that have one, by their functions' names. One mistake shows in many ways.
  std::set<std::string> charged;
  Tally unjudged;
  Tally open_questions;                          ///< What was not ruled out.
  std::map<std::string, std::uint64_t> cleared;  ///< What was, and for how many launches.

 private:
  record::Run& run_;
  std::string rerun_;
};

}  // namespace gpuassay::diagnose
