// Generated programs, and their reduction.

#include <fmt/core.h>

#include <map>

#include "generator/reducer.hpp"
#include "gpuassay/fixture.hpp"
#include "kernel_checks/reducer.hpp"
#include "support/process.hpp"

namespace gpuassay::generator {
namespace {

using kernel_checks::Check;
using protocol::Symptom;

constexpr std::uint64_t in_quick_tier = 16;
constexpr std::uint64_t in_full_tier = 128;
constexpr double most_seconds = 120;

std::size_t count_statements(const Program& program) {
  std::size_t count = 0;
  walk(program.body, [&](const Node& node) { count += node.kind > Kind::block ? 1 : 0; });
  return count;
}

/// A trial that is refused, crashes or hangs ends the worker. The supervisor then starts another with the answers so
/// far, and since the same answers lead to the same questions, that one soon stands where this one stood.
class Reduction {
 public:
  Reduction(std::uint64_t number, const kernel_checks::Reducer& reducer) : reducer_(reducer), best_(generate(number)) {}

  void run() {
    const char failure = answer(best_);
    if (failure == protocol::answer_for(Symptom::none)) return;
    reduce(best_, [&](const Program& program) {
      const bool fails = answer(program) == failure;
      if (fails) description_ = {};
      return fails;
    });
    const Check check = make_check(best_, reducer_.target);
    with_shape(reducer_.tell).try_one({&check}, 0, check.workload(inputs_));
  }

 private:
  kernel_checks::Reducer with_shape(const std::function<void(const protocol::Reduction&)>& tell) const {
    kernel_checks::Reducer reducer = reducer_;
    reducer.tell = [this, tell](protocol::Reduction reduction) {
      reduction.shape = shape_of(best_);
      reduction.path = answers_;
      reduction.evidence.push_back(fmt::format("it was reduced from {} statements to {}, and has the shape \"{}\"",
                                               first_count_, count_statements(best_), reduction.shape));
      tell(reduction);
    };
    return reducer;
  }

  void announce_trial() {
    if (description_.reproducer.empty()) {
      const Check best = make_check(best_, reducer_.target);
      with_shape([&](const protocol::Reduction& told) {
        description_ = told;
      }).describe_unfinished(best, best.workload(inputs_));
    }
    description_.answers = answers_ + "?";
    reducer_.tell(description_);
  }

  char answer(const Program& program) {
    const Check check = make_check(program, reducer_.target);
    const kernel_checks::Source source = write_source({&check}, reducer_.target);
    const auto [known, is_new] =
        known_.try_emplace(fmt::format("{} {} {}", program.items, program.group_size, source.text));
    if (!is_new) return known->second;
    const protocol::Request& request = reducer_.request;
    if (answers_.size() < request.answers.size()) {
      known->second = request.answers[answers_.size()];
    } else if (request.replays || support::seconds_since(start_) > most_seconds) {
      known->second = protocol::answer_for(Symptom::none);
    } else {
      announce_trial();
      const raw::Object built = reducer_.driver.compile(source.text, source.options);
      const bool is_right =
          execute(reducer_.driver, built, source.entries[0], check, check.workload(inputs_)).message.empty();
      known->second = protocol::answer_for(is_right ? Symptom::none : Symptom::wrong_data);
    }
    answers_ += known->second;
    return known->second;
  }

  const kernel_checks::Reducer& reducer_;
  Program best_;
  std::size_t first_count_ = count_statements(best_);
  Inputs inputs_{0, ""};
  std::string answers_;
  protocol::Reduction description_;    ///< Of `best_`, once a trial has needed it.
  std::map<std::string, char> known_;  ///< By launch and source.
  support::Clock::time_point start_ = support::Clock::now();
};

kernel_checks::Case make_case(std::uint64_t number) {
  return {
      .name = "generated/program",
      .parameters = {{"number", std::to_string(number)}},
      .rule = rule,
      .checks =
          [number](const kernel_checks::Target& target) { return std::vector{make_check(generate(number), target)}; },
      .reduce = [number](const kernel_checks::Reducer& reducer) { Reduction(number, reducer).run(); }};
}

const bool added = [] {
  kernel_checks::add_numbered(make_case, in_quick_tier, in_full_tier);
  return true;
}();

}  // namespace
}  // namespace gpuassay::generator
