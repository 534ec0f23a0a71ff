// Questions the driver. A difference is never settled by a count of drivers: the kernel must be shown to be sound, the
// difference to be one that no freedom allows, and this driver to be the one that is wrong.

#include <fmt/format.h>

#include "diagnose/inquiry.hpp"
#include "diagnose/resemblance.hpp"
#include "replay/aliasing.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnose {
namespace {

using protocol::Symptom;
using record::Blame;
using replay::Dissent;
using replay::Ending;
using replay::Simulation;
using Kind = Witness::Kind;

constexpr double seconds_to_convict = 12;
constexpr const char* find_third = "install Oclgrind, or another driver, and run this again to see which is right";

// Why a witness may rightly give another result, whatever the kernel's arithmetic. Nothing if it may not.
std::string find_excuse(const Subject& subject, Kind kind) {
  const replay::Freedoms& freedoms = subject.freedoms;
  if (kind == Kind::without_layers) return "";
  if (!subject.launch.program.is_source()) return "it has no source";
  if (freedoms.has_sub_groups) return "the compiler chooses the size of its sub-groups";
  if (freedoms.asks_group && subject.launch.local == launch::any_group)
    return "its result depends on a size of work-groups that the driver chose";
  if (kind == Kind::unoptimised) return "";
  if (freedoms.asks_device) return "its source has other code for other devices";
  return freedoms.filters ? "the precision of a linear filter is up to the device" : "";
}

std::string list(const std::vector<std::string>& parts) {
  if (parts.size() < 2) return parts.empty() ? "" : parts[0];
  return fmt::format("{}, and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

std::string value_text(const Subject& subject, const launch::Outputs& outputs, const replay::Element& element) {
  return subject.launch.memories[element.memory].type->text(word_of(subject, outputs, element));
}

std::string quoted(const std::string& text) {
  constexpr std::size_t most_bytes = 80;
  return '"' + support::replaced(support::shortened(text, most_bytes), "\n", "\\n") + '"';
}

/// Who stands where on the first thing that differs.
struct Sides {
  std::vector<const Witness*> against;
  std::vector<const Witness*> with;

  Sides(const Dissent& dissent, const std::vector<Opinion>& opinions, const Witness& dissenter) {
    const Subject& subject = dissent.subject;
    for (const auto& [witness, trial] : opinions) {
      if (&witness != &dissenter && (!trial.is_done() || !find_excuse(subject, witness.kind).empty())) continue;
      const Trial same_form = &witness == &dissenter ? Trial{{}, dissent.other} : witness.run(subject.launch);
      if (!same_form.is_done()) continue;
      const auto agrees = [&](const launch::Outputs& outputs) {
        const replay::Difference difference = compare(subject, same_form.outputs, outputs);
        if (dissent.difference.elements.empty()) return !difference.is_in_print && !difference.is_in_guards;
        const replay::Element& element = dissent.difference.elements.front();
        const launch::Word own = word_of(subject, same_form.outputs, element);
        const launch::Word other = word_of(subject, outputs, element);
        const launch::Real apart = replay::distance(*subject.launch.memories[element.memory].type, own, other);
        return own == other || (element.margin > 0 && apart <= element.margin) ||
               std::ranges::none_of(difference.elements, [&](const replay::Element& one) {
                 return one.memory == element.memory && one.index == element.index;
               });
      };
      if (agrees(dissent.other)) {
        against.push_back(&witness);
      } else if (agrees(dissent.own)) {
        with.push_back(&witness);
      }
    }
  }

  static bool has(const std::vector<const Witness*>& side, Kind kind) {
    return std::ranges::count(side, kind, &Witness::kind) > 0;
  }

  /// Nothing if it is the witness that is wrong.
  std::optional<Blame> blame(const Subject& subject) const {
    // The driver contradicts itself, and what is left to settle is which of its results the program got.
    if (has(against, Kind::without_layers)) return Blame::driver;
    const bool is_backed = has(with, Kind::simulator) || (has(with, Kind::other) && !has(against, Kind::simulator));
    if (has(against, Kind::unoptimised))
      return is_backed && against.size() == 1 ? std::nullopt : std::optional(Blame::driver);
    if (has(with, Kind::simulator) || has(with, Kind::other)) return std::nullopt;
    // The simulator interprets a kernel as it is written, but has listed defects of its own.
    const auto is_sound = [&](const Witness* one) {
      return find_like(one->replayer->device(), {subject.freedoms, Symptom::wrong_data}).empty();
    };
    const bool is_trusted = std::ranges::any_of(against, is_sound);
    return has(against, Kind::simulator) && (is_trusted || against.size() > 1) ? Blame::driver : Blame::unknown;
  }
};

std::string name_all(const std::vector<const Witness*>& side) {
  std::vector<std::string> names;
  std::ranges::transform(side, std::back_inserter(names), &Witness::describe);
  return list(names);
}

Charge describe(const Dissent& dissent, const Sides& sides, Blame blame) {
  const Subject& subject = dissent.subject;
  Charge charge = describe_wrong_data(dissent, blame == Blame::driver ? "should be" : "elsewhere");
  charge.blame = blame;
  const auto& elements = dissent.difference.elements;
  const std::string right = !elements.empty() ? "is " + value_text(subject, dissent.other, elements.front())
                            : dissent.difference.is_in_print ? "prints that"
                                                             : "does not";
  charge.evidence.push_back(fmt::format("it {} {}", right, name_all(sides.against)));
  if (!sides.with.empty()) charge.evidence.push_back("the program's own result comes too " + name_all(sides.with));
  if (subject.freedoms.has_floats)
    charge.evidence.emplace_back(
        "both were built without contraction, and differ by more than the allowed error of built-ins can explain");
  return charge;
}

// What is still to be ruled out before a driver is blamed. Gives the program's fault, if it finds one.
std::optional<Charge> clear_program(Court& court, const Subject& subject, Simulation& simulation) {
  if (simulation.reach == Simulation::Reach::ends) {
    Simulation longer = court.simulator.run(subject, seconds_to_convict);
    if (longer.fault) return Charge::of_program(*longer.fault, Symptom::bad_access);
    if (longer.reach == Simulation::Reach::whole) simulation = std::move(longer);
  }
  if (simulation.reach != Simulation::Reach::whole) return std::nullopt;
  const std::optional<replay::Fault> fault = court.simulator.find_undefined_value(subject);
  return fault ? std::optional(Charge::of_program(*fault, Symptom::wrong_data)) : std::nullopt;
}

std::string describe_clearing(const Simulation& simulation) {
  return simulation.clears() ? "Oclgrind finds no bad access, race or value that was never set"
                             : "guards and another order of work-items show no fault of the kernel's; Oclgrind has not "
                               "run all of it, so a value that was never set is not ruled out";
}

std::optional<std::string> find_lack(const Court& court, const launch::Program& program) {
  const replay::Replayer& own = *court.own.replayer;
  const std::set<std::string> names = replay::names_in(program.text);
  for (const std::string& name : names) {
    const bool is_extension = support::matches_any({"cl_khr_*", "cl_ext_*", "cl_intel_*", "cl_amd_*", "cl_nv_*"}, name);
    if (is_extension && !own.has(name)) return name;
  }
  const auto uses = [&](const char* start) {
    return std::ranges::any_of(names, [&](const std::string& name) { return support::matches(start, name); });
  };
  if (uses("double*") && !own.has("cl_khr_fp64")) return "cl_khr_fp64";
  if ((names.contains("half") || uses("half[0-9]*")) && !own.has("cl_khr_fp16")) return "cl_khr_fp16";
  if (uses("image[123]d*") && !own.has("images")) return "images";
  if (support::matches("*-cl-std=CL[23C]*", program.options) && !own.has("__opencl_c_generic_address_space"))
    return "all of OpenCL C 2.0";
  return std::nullopt;
}

std::string first_error(const std::string& log) {
  constexpr std::size_t most_bytes = 200;
  const std::size_t error = log.find("error");
  const std::size_t start = error == std::string::npos ? 0 : log.rfind('\n', error) + 1;
  const std::string line = support::first_line(std::string_view(log).substr(start), most_bytes);
  const std::size_t place = line.find("program:");
  return place == std::string::npos ? line : "line " + line.substr(place + std::string_view("program:").size());
}

// A kernel that asks for its group's size is comparable only at one size. That must not change its result here.
Subject with_pinned_groups(Court& court, Subject subject, const Trial& result) {
  if (!subject.freedoms.asks_group || subject.launch.local != launch::any_group) return subject;
  const Trial fixed = court.own.run(replay::pinned(subject.launch));
  if (fixed.is_done() && !compare(subject, result.outputs, fixed.outputs))
    subject.launch = replay::pinned(subject.launch);
  return subject;
}

std::vector<Opinion> ask_for_results(const Court& court, const Subject& subject, const Trial& result) {
  std::vector<Witness> asked;
  std::ranges::copy_if(court.witnesses, std::back_inserter(asked),
                       [&](const Witness& one) { return find_excuse(subject, one.kind).empty(); });
  for (Witness& witness : asked) {
    witness.seconds = std::min(witness.seconds, hang_seconds + 20 * result.seconds);
  }
  return ask_all(asked, [&](const Witness& one) { return one.run(subject.launch); });
}

}  // namespace

// Several arrays of a pool may lie in one memory.
std::string name_element(const Subject& subject, const replay::Element& element) {
  const launch::Memory& memory = subject.launch.memories[element.memory];
  std::string name = memory.name;
  std::size_t first = 0;
  std::size_t position = 0;
  for (const launch::Argument& argument :
       subject.launch.program.api() == "cuda" ? subject.launch.arguments : std::vector<launch::Argument>()) {
    position += std::holds_alternative<launch::Sampler>(argument) ? 0 : 1;
    const auto* reference = std::get_if<launch::Reference>(&argument);
    if (const auto* value = std::get_if<launch::Value>(&argument); value != nullptr && !value->pointers.empty())
      reference = &value->pointers.begin()->second;
    if (reference == nullptr || reference->memory != element.memory) continue;
    const std::size_t start = reference->offset / memory.step();
    if (start >= first && start <= element.index)
      std::tie(name, first) = std::pair(fmt::format("argument_{}", position), start);
  }
  return fmt::format("{}[{}]", name, element.index - first);
}

Charge describe_wrong_data(const Dissent& dissent, const char* verb) {
  const Subject& subject = dissent.subject;
  Charge charge{{.cause = "writes outside its buffers", .blame = Blame::driver}, Symptom::wrong_data};
  if (const auto& elements = dissent.difference.elements; !elements.empty()) {
    const replay::Element& first = elements.front();
    charge.cause =
        fmt::format("gives wrong data: {} is {}, and {} {}", name_element(subject, first),
                    value_text(subject, dissent.own, first), verb, value_text(subject, dissent.other, first));
    if (elements.size() > 1) charge.cause += fmt::format("; {} elements are wrong", elements.size());
  } else if (dissent.difference.is_in_print) {
    const auto [own, other] = std::ranges::mismatch(dissent.own.printed, dissent.other.printed);
    const std::size_t start = std::string(dissent.own.printed.begin(), own).rfind('\n') + 1;
    charge.cause = fmt::format("prints {}, and that {} {}", quoted(dissent.own.printed.substr(start)), verb,
                               quoted(dissent.other.printed.substr(start)));
  }
  return charge;
}

void question_result(Court& court, const Subject& given, const Trial& result, Simulation simulation,
                     bool has_program_passed, Hearing& hearing) {
  const Subject subject = with_pinned_groups(court, given, result);
  std::vector<Opinion> opinions = ask_for_results(court, subject, result);
  const auto add_simulator = [&] {
    if (simulation.reach != Simulation::Reach::whole || !find_excuse(subject, Kind::simulator).empty() ||
        court.target.device.is_simulator() ||
        std::ranges::any_of(opinions, [](const Opinion& one) { return one.witness.kind == Kind::simulator; }))
      return;
    opinions.push_back({court.simulator.witness().value_or(court.own), simulation.trial});
    std::ranges::stable_sort(opinions, {}, [](const Opinion& one) { return one.witness.kind; });
  };
  add_simulator();
  if (const std::string excuse = find_excuse(subject, Kind::other); !excuse.empty())
    hearing.open_questions.push_back("a wrong result that only another driver would show, since " + excuse);
  else if (std::ranges::all_of(opinions,
                               [](const Opinion& one) { return one.witness.is_same_driver() || !one.trial.is_done(); }))
    hearing.open_questions.emplace_back("a wrong result that only another driver would show, since none could run it");

  const auto is_same = [&](const Opinion& one) {
    return one.trial.is_done() && !compare(subject, result.outputs, one.trial.outputs);
  };
  const bool is_confirmed =
      std::ranges::any_of(opinions, [&](const Opinion& one) { return !one.witness.is_same_driver() && is_same(one); });
  for (const Opinion& opinion : std::vector(opinions)) {
    const Witness& witness = opinion.witness;
    if (!opinion.trial.is_done()) continue;
    const bool is_moot = is_confirmed && !witness.is_same_driver() && !is_same(opinion);
    if (is_moot) continue;
    const auto dissent = find_dissent(subject, court.own, witness, result.outputs, opinion.trial.outputs);
    if (!dissent) {
      hearing.cleared.push_back(
          fmt::format("its result is the same {}, or differs only as is allowed", witness.describe()));
      continue;
    }
    if (hearing.takes(clear_program(court, subject, simulation))) return;
    add_simulator();
    const auto dissenter =
        std::ranges::find(opinions, witness.replayer, [](const Opinion& one) { return one.witness.replayer; });
    const Sides sides(*dissent, opinions, dissenter->witness);
    std::optional<Blame> blame = sides.blame(subject);
    if (!blame) continue;
    if (const auto fault = Sides::has(sides.against, Kind::unoptimised) ? find_aliasing(subject) : std::nullopt) {
      hearing.charge = Charge::of_program(*fault, Symptom::wrong_data);
      return;
    }
    const bool is_cleared = simulation.clears() || depends_on_order(subject, court.plainest()) == false;
    if (!is_cleared) blame = Blame::unknown;
    if (blame == Blame::unknown && has_program_passed) {
      hearing.open_questions.push_back(fmt::format(
          "a wrong result, since it gives another {}, and nothing shows which is right", name_all(sides.against)));
      return;
    }
    Charge& charge = hearing.charge.emplace(describe(*dissent, sides, *blame));
    if (is_cleared) charge.evidence.push_back(describe_clearing(simulation));
    charge.advice = find_third;
    if (blame == Blame::driver) hand_over(court, *dissent, witness, charge);
    return;
  }
}

Charge question_breakdown(Court& court, const Subject& subject, const Trial& failure, Simulation simulation) {
  const bool hangs = failure.ending == Ending::hung;
  std::vector<Witness> asked = court.witnesses;
  std::ranges::for_each(asked, [](Witness& witness) { witness.seconds = hang_seconds; });
  // Some drivers end any loop after so many turns.
  std::erase_if(asked, [&](const Witness& one) {
    return (hangs && one.kind == Kind::other) ||
           (!subject.launch.program.is_source() && one.kind != Kind::without_layers);
  });
  std::vector<Opinion> opinions = ask_all(asked, [&](const Witness& one) { return one.run(subject.launch); });
  if (simulation.reach == Simulation::Reach::ends) simulation = court.simulator.run(subject, seconds_to_convict);
  if (simulation.fault) return Charge::of_program(*simulation.fault, Symptom::bad_access);
  if (const auto simulator = court.simulator.witness()) opinions.push_back({*simulator, simulation.trial});
  Charge charge{{.cause = failure.describe(), .call = failure.call},
                hangs                               ? Symptom::hang
                : failure.ending == Ending::crashed ? Symptom::crash
                                                    : Symptom::error};
  const Witness* reference = nullptr;
  bool fails_elsewhere = false;
  for (const auto& [witness, trial] : opinions) {
    if (trial.ending == Ending::unsupported) continue;
    charge.evidence.push_back(fmt::format("{} it {}", witness.describe(), trial.describe()));
    fails_elsewhere |= trial.ending == failure.ending && !witness.is_same_driver();
    // Whether a stray access is fatal is luck, so only the simulator's pass clears the kernel of one.
    const bool is_telling = simulation.reach == Simulation::Reach::whole || failure.is_of_build() || hangs ||
                            witness.kind == Kind::without_layers;
    if (trial.is_done() && is_telling && reference == nullptr) reference = &witness;
  }
  if (reference != nullptr) {
    if (const auto fault = court.simulator.find_undefined_value(subject))
      return Charge::of_program(*fault, charge.symptom);
    charge.blame = Blame::driver;
    if (simulation.clears()) charge.evidence.push_back(describe_clearing(simulation));
    hand_over(court, subject, failure, *reference, charge);
  } else if (fails_elsewhere && hangs) {
    charge.blame = Blame::program;
    charge.advice = "look for a loop whose condition stays true, or that waits for another work-group";
  } else {
    charge.advice =
        hangs ? "look for an endless loop; with Oclgrind installed, this tells one from the driver's fault"
              : "look for an access far outside a buffer; where Oclgrind can run the kernel, this finds the line";
  }
  return charge;
}

Charge question_build(Court& court, const launch::Program& program, const std::string& log) {
  const Trial own = court.own.replayer->build(program, 2 * hang_seconds);
  const bool is_refusal = own.ending == Ending::failed;
  Charge charge{{.cause = own.is_done() ? "did not build" : own.describe(),
                 .call = "clBuildProgram",
                 .source = program.text,
                 .build_log = own.build_log.empty() ? log : own.build_log},
                own.ending == Ending::crashed ? Symptom::crash
                : own.ending == Ending::hung  ? Symptom::hang
                                              : Symptom::error};
  if (is_refusal && !charge.build_log.empty()) charge.cause += ": " + first_error(charge.build_log);
  if (own.is_done() || own.ending == Ending::unsupported) {
    charge.evidence.push_back("in a replay it " + (own.is_done() ? "builds" : own.describe()));
    charge.advice = "read the log; see that the driver can write to its cache and to the folder for temporary files";
    return charge;
  }
  std::vector<Witness> asked = court.witnesses;
  if (const auto simulator = court.simulator.witness()) asked.push_back(*simulator);
  const auto opinions = ask_all(asked, [&](const Witness& one) {
    return one.replayer->build(replay::with_options({program}, one.options).program, 2 * hang_seconds);
  });
  const Witness* reference = nullptr;
  bool is_refused_elsewhere = false;
  bool has_other = false;
  for (const auto& [witness, trial] : opinions) {
    if (trial.ending == Ending::unsupported) continue;
    charge.evidence.push_back(
        fmt::format("{} it {}", witness.describe(), trial.is_done() ? "builds" : trial.describe()));
    if (trial.is_done() && reference == nullptr) reference = &witness;
    has_other |= !witness.is_same_driver();
    is_refused_elsewhere |= !trial.is_done() && witness.kind == Kind::simulator;
  }
  const bool is_own_word = reference != nullptr && reference->is_same_driver();
  const std::optional<std::string> lack = is_refusal && !is_own_word ? find_lack(court, program) : std::nullopt;
  const bool has_bad_options =
      own.message.find("OPTIONS") != std::string::npos || std::ranges::count(program.options, '"') % 2 != 0;
  if (is_refusal && (reference == nullptr || has_bad_options)) {
    charge.blame = Blame::program;
    charge.advice = "correct the source or its options, as the log says";
    if (!has_other) charge.evidence.emplace_back("no other driver was at hand to try it");
  } else if (lack) {
    charge.blame = Blame::program;
    charge.evidence.push_back(fmt::format("it asks for {}, which this device lacks", *lack));
    charge.advice = "ask the device what it has before building, or choose another device";
  } else if (is_refusal && is_refused_elsewhere && !is_own_word) {
    charge.advice = "some compilers accept more than OpenCL C allows; read the log, and see whether it is right";
  } else {
    charge.blame = Blame::driver;
    hand_over(court, Subject({.program = program, .local = {1}}, {}), own,
              reference != nullptr ? *reference : court.own, charge);
  }
  return charge;
}

}  // namespace gpuassay::diagnose
