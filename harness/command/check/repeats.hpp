#pragma once

// What --for does after the first pass.

#include <functional>
#include <map>

#include "check/coverage.hpp"
#include "supervisor/runner.hpp"

namespace gpuassay::check {

/// Runs a first pass's cases again with new seeds, and new programs in place of its generated ones. Of all that, only
/// the first failure of each case is kept, and the smallest program of each shape.
class Repeater {
 public:
  /// It may change the outcome's status.
  using Listener = std::function<void(supervisor::Outcome&)>;

  /// Its outcomes then point into this object. `on_news` is called after each round that has changed the pass.
  void run(supervisor::FirstPass& pass, supervisor::Settings settings, std::size_t jobs, const Listener& settle,
           const std::function<void(const std::string&)>& show, const Listener& on_kept,
           const std::function<void()>& on_news);

  std::size_t cases = 0;
  std::size_t programs = 0;
  std::size_t sequences = 0;
  std::size_t driver_calls = 0;
  double seconds = 0;  ///< Until the last of those ended.
  Coverage coverage;

 private:
  using Infos = std::map<std::string, protocol::CaseInfo>;

  std::vector<supervisor::Task> plan(const std::vector<supervisor::Outcome>& outcomes, std::size_t jobs,
                                     std::uint64_t seed, Infos& drawn);
  void count(const supervisor::Outcome& outcome);
  void hold(supervisor::Task& task);
  bool keep(std::vector<supervisor::Outcome>& outcomes, const supervisor::Outcome& outcome);
  bool keep_bad_exit(supervisor::FirstPass& pass, const supervisor::FirstPass& round);

  std::uint64_t next_number_ = 0;
  Infos kept_;
};

}  // namespace gpuassay::check
