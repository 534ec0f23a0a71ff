#pragma once

// The experiments on one device's launches, and the blame that follows from them.

#include "diagnose/casebook.hpp"
#include "replay/probes.hpp"

namespace gpuassay::diagnose {

using replay::Subject;
using replay::Trial;
using replay::Witness;

/// A launch that no file can stand for.
struct Unreplayable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A device that the program used, and all that can give a second opinion of it.
struct Court {
  Court(replay::Panel& panel, const replay::Target& target);

  /// Builds its program here. Throws std::runtime_error, which says why it cannot be replayed.
  Subject prepare(launch::Launch launch) const;
  Witness unoptimised() const;
  /// The same driver with as little as can be between the source and its result.
  Witness plainest() const;

  replay::Panel& panel;
  const replay::Target& target;
  replay::Simulator simulator{panel};
  Witness own;
  std::set<std::string> sanitized;  ///< The kernels that compute-sanitizer has had.
  std::vector<Witness> witnesses;   ///< The most telling first. The simulator is not among them.
};

/// What a witness made of a launch.
struct Opinion {
  Witness witness;
  Trial trial;
};

/// Asks them side by side.
std::vector<Opinion> ask_all(const std::vector<Witness>& witnesses, const std::function<Trial(const Witness&)>& ask);

/// What came of the experiments on one launch.
struct Hearing {
  std::optional<Charge> charge = {};
  std::vector<std::string> flaws = {};  ///< Faults that do no harm here, as far as can be seen.
  std::string unjudged = {};            ///< Why nothing could be concluded.
  std::vector<std::string> open_questions = {};
  std::vector<std::string> cleared = {};
  bool is_regular = false;                        ///< It should give the same result each time.
  std::vector<recording::Intervals> filled = {};  ///< As in Blanks.

  /// False if nothing was found.
  bool takes(std::optional<Charge> found) {
    charge = std::move(found);
    return charge.has_value();
  }
};

/// What the program's own run says of a launch.
struct History {
  bool has_ended;
  bool has_faulted;
  bool has_program_passed;
  bool was_program_stopped;
  std::vector<recording::Intervals> unwritten;  ///< For each memory, as is the next.
  std::vector<bool> is_read_only;
  std::vector<bool> is_seen;  ///< By the host or another kernel, afterwards.
  std::vector<bool> is_window;
  int architecture;
  Code::Maker maker;
  const Code* source;  ///< If NVRTC made its code in this run.
};

/// Rules out the program, and then questions the driver. The simulator gets about so many seconds.
Hearing hear(Court& court, const Subject& subject, const History& history, double simulator_seconds);

Hearing hear_cuda(Court& court, const Subject& given, const History& history);

/// Whether it gave the hearing a charge.
bool rule_out_unwritten(Court& court, const Subject& subject, const History& history, Hearing& hearing);
/// What the program got, between the guards of a replay.
launch::Outputs recorded_outputs(const Subject& subject, const Trial& replayed);
launch::Misses find_strays(const Subject& subject, const Trial& trial);
Charge describe_overrun(const Subject& subject, const launch::Stray& stray);
/// Such as "out[3]".
std::string name_element(const Subject& subject, const replay::Element& element);
/// With the blame `driver`, and no evidence yet.
Charge describe_wrong_data(const replay::Dissent& dissent, const char* verb = "should be");

/// For a launch that runs here and gives `result`, with nothing found against the program so far.
void question_result(Court& court, const Subject& subject, const Trial& result, replay::Simulation simulation,
                     bool has_program_passed, Hearing& hearing);
/// For one that crashes, hangs or is refused here.
Charge question_breakdown(Court& court, const Subject& subject, const Trial& failure, replay::Simulation simulation);
/// For a program that did not build. Its cause lacks its subject.
Charge question_build(Court& court, const launch::Program& program, const std::string& log);

/// Shrinks a launch that shows a fault of the driver's, and gives the charge its reproducer, workarounds and likeness.
void hand_over(Court& court, const replay::Dissent& dissent, const Witness& reference, Charge& charge);
void hand_over(Court& court, const Subject& subject, const Trial& failure, const Witness& reference, Charge& charge);
/// Gives the charge a reproducer of the launch as it is.
void add_reproducer(const Court& court, const launch::Launch& launch, const launch::Misses& shown,
                    const std::vector<std::string>& users_memories, Charge& charge);

/// How long a launch must run to be taken for a hang.
inline constexpr double hang_seconds = 8;

}  // namespace gpuassay::diagnose
