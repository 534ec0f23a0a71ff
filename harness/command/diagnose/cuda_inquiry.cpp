// The experiments on a CUDA launch. Its second opinions are its own PTX and its source, each without optimisation.

#include <fmt/format.h>

#include <iomanip>
#include <sstream>

#include "diagnose/inquiry.hpp"
#include "diagnose/resemblance.hpp"
#include "launch/options.hpp"
#include "recording/cuda_image.hpp"
#include "replay/ptx.hpp"
#include "replay/sanitizer.hpp"

namespace gpuassay::diagnose {
namespace {

using protocol::Symptom;
using replay::Dissent;

constexpr const char* unmovable = "a replay does not give its result; it may reach more memory than was recorded";

std::optional<Charge> sanitize(Court& court, const launch::Launch& launch, std::initializer_list<const char*> tools,
                               bool& has_run) {
  for (const char* tool : tools) {
    const replay::Sanitized found = sanitize(court.panel, court.target, launch, tool);
    if (found.fault) return Charge::of_program(*found.fault, Symptom::bad_access);
    has_run = found.has_run;
    if (!has_run) break;
  }
  return std::nullopt;
}

Witness unoptimised(const Court& court, const std::string& ptx) {
  return {.kind = Witness::Kind::unoptimised,
          .replayer = court.own.replayer,
          .options = "-O0",
          .program = launch::Program{launch::Language::ptx, ptx}};
}

Charge explain_fault(Court& court, const Subject& subject, const Trial& first, const std::optional<std::string>& ptx) {
  Charge charge{{.cause = "caused the error that a later call gave",
                 .evidence = {"its stream was sound before it, and had the error once it had run",
                              "alone, with the same memory, it " + first.describe()},
                 .advice = "look for an index out of bounds, or a pointer that is null, freed or the host's"},
                Symptom::bad_access};
  if (first.is_done()) return charge;
  const std::optional<Trial> plain = ptx ? std::optional(unoptimised(court, *ptx).run(subject.launch)) : std::nullopt;
  if (plain && plain->is_done() && find_strays(subject, *plain).empty()) {
    charge.evidence.emplace_back("the same PTX runs at -O0, though a stray access can go unnoticed");
    return charge;
  }
  charge.blame = record::Blame::program;
  if (plain) charge.evidence.emplace_back("so does the same PTX at -O0");
  bool has_run = false;
  if (const auto found = sanitize(court, subject.launch, {"memcheck"}, has_run)) {
    charge.cause = found->cause + ", and so " + charge.cause;
    std::ranges::copy(found->evidence, std::back_inserter(charge.evidence));
  }
  return charge;
}

// Approximate instructions may be expanded or folded in other ways, which changes the last bits.
bool is_gross(const Dissent& dissent) {
  constexpr launch::Word last_bits = 1 << 16;
  const auto& elements = dissent.difference.elements;
  const auto is_far = [&](const replay::Element& element) {
    const launch::Word own = word_of(dissent.subject, dissent.own, element);
    const launch::Word other = word_of(dissent.subject, dissent.other, element);
    return std::max(own, other) - std::min(own, other) > 16 * last_bits;
  };
  return elements.size() >= 8 &&
         2 * static_cast<std::size_t>(std::ranges::count_if(elements, is_far)) > elements.size();
}

/// The dissent between a form of the launch and its PTX at -O0, and the witness that gives the latter.
using Contrast = std::optional<std::pair<Dissent, Witness>>;

// The form in PTX is the better one, since its reproducer then tries whichever assembler the driver has.
Contrast contrast(Court& court, const Subject& subject, const Trial& first, const std::string& ptx, Hearing& hearing) {
  const std::string unfused = replay::unfused_ptx(ptx);
  const Trial plain = unoptimised(court, ptx).run(subject.launch);
  if (!plain.is_done()) {
    hearing.open_questions.push_back("a wrong result, since its PTX at -O0 " + plain.describe());
    return std::nullopt;
  }
  const auto try_form = [&](const Subject& form, const std::string& text) -> Contrast {
    const Witness witness = unoptimised(court, text);
    const Trial own = court.own.run(form.launch);
    const Trial other = witness.run(form.launch);
    if (!own.is_done() || !other.is_done()) return std::nullopt;
    const std::optional<Dissent> dissent = find_dissent(form, court.own, witness, own.outputs, other.outputs);
    const bool is_approximate = subject.freedoms.has("approx") || subject.freedoms.has("full");
    return dissent && (!is_approximate || is_gross(*dissent)) ? Contrast({*dissent, witness}) : std::nullopt;
  };
  Contrast found;
  if (compare(subject, first.outputs, plain.outputs)) {
    Subject in_ptx = subject;
    in_ptx.launch.program = {launch::Language::ptx, unfused};
    found = try_form(in_ptx, unfused);
    if (!found && unfused == ptx) found = try_form(subject, ptx);
  }
  if (!found) hearing.cleared.emplace_back("the same PTX at -O0 gives its result, or differs only in rounding");
  return found;
}

Charge accuse(Court& court, const Subject& subject, const Dissent& dissent, const Witness& witness,
              const History& history) {
  const bool is_drivers_own = subject.launch.program.is_text();
  const std::string version = recording::assembler_version(subject.launch.program.text);
  Charge charge = describe_wrong_data(dissent);
  charge.culprit = !version.empty() ? "ptxas " + version
                   : is_drivers_own ? "the assembler of " + court.target.device.driver
                                    : "ptxas";
  charge.evidence.emplace_back("the same PTX is right at -O0");
  if (!is_drivers_own)
    charge.evidence.push_back(
        fmt::format("the assembler of {} {}", court.target.device.driver,
                    dissent.subject.launch.program.is_text() ? "gets it wrong too" : "gets it right"));
  for (const auto& [other, cubin] :
       replay::assemble_with_each(witness.program.value_or(launch::Program()).text, history.architecture)) {
    if (other == version) continue;
    const Witness assembled{.kind = Witness::Kind::other,
                            .replayer = court.own.replayer,
                            .program = launch::Program{launch::Language::cuda_binary, cubin}};
    if (const Trial trial = assembled.run(dissent.subject.launch); trial.is_done())
      charge.evidence.push_back(fmt::format("ptxas {} gets it {}", other,
                                            compare(subject, trial.outputs, dissent.other) ? "wrong too" : "right"));
  }
  hand_over(court, dissent, witness, charge);
  if (witness.program) charge.reproducer_files["reproducer.ptx"] = charge.source = witness.program->text;
  protocol::DeviceRecord device = court.target.device;
  device.compiler_version = version.empty() ? device.driver_version : version;
  charge.like =
      find_like(device, {subject.freedoms, Symptom::wrong_data, {{diagnosis::Experiment::no_optimisation, true}}});
  constexpr std::array workarounds{"build it with -Xptxas=-O0", "set XLA_FLAGS=--xla_gpu_disable_gpuasm_optimizations",
                                   "set DISABLE_PTXAS_OPT=1 or point TRITON_PTXAS_PATH at a newer ptxas, and empty the "
                                   "caches of Triton and Inductor"};
  charge.advice = fmt::format("use a newer CUDA compiler, or send NVIDIA the reproducer; until then, {}",
                              workarounds.at(static_cast<std::size_t>(history.maker)));
  return charge;
}

/// Rules out the faults of its own that would make a launch depend on optimisation. Gives the evidence if it has none.
std::optional<std::string> clear_program(Court& court, const Subject& subject, const Dissent& dissent,
                                         const Witness& witness, Hearing& hearing) {
  // Without optimisation a kernel may read what it does not use, beyond what was recorded.
  if (!find_strays(subject, {{}, dissent.other}).empty() ||
      probe_surroundings(dissent.subject, witness, dissent.other)) {
    hearing.open_questions.push_back(
        fmt::format("a wrong result, since at {} it reaches beyond the memory that was recorded", witness.options));
    return std::nullopt;
  }
  bool is_sanitized = false;
  const bool shares = subject.freedoms.has("shared") || subject.freedoms.has("bar");
  if (shares && hearing.takes(sanitize(court, subject.launch, {"racecheck", "synccheck"}, is_sanitized)))
    return std::nullopt;
  if (subject.freedoms.has("local") && hearing.takes(sanitize(court, subject.launch, {"memcheck"}, is_sanitized)))
    return std::nullopt;
  if (shares && !is_sanitized) {
    hearing.open_questions.push_back(fmt::format(
        "a wrong result: it gives another at {}, and without compute-sanitizer that may be a race", witness.options));
    return std::nullopt;
  }
  return shares ? "it repeats bit for bit, and guards and compute-sanitizer show no fault of its own"
                : "it repeats bit for bit, shares no memory, and stays inside its guards";
}

/// Whether the assembler is cleared.
bool question_assembler(Court& court, const Subject& subject, const History& history, const Trial& first,
                        const std::string& ptx, Hearing& hearing) {
  const std::size_t cleared = hearing.cleared.size();
  const Contrast found = contrast(court, subject, first, ptx, hearing);
  if (!found) return hearing.cleared.size() > cleared;
  const auto& [dissent, witness] = *found;
  if (const std::optional<std::string> soundness = clear_program(court, subject, dissent, witness, hearing)) {
    Charge& charge = hearing.charge.emplace(accuse(court, subject, dissent, witness, history));
    charge.evidence.insert(charge.evidence.begin() + 1, *soundness);
  }
  return false;
}

// NVRTC refuses an option that is given twice.
std::string without_contraction(const std::string& options) {
  std::ostringstream line;
  for (const std::string& option : launch::split_options(options)) {
    if (option.find("-fmad") > 1) line << std::quoted(option) << ' ';
  }
  return line.str() + "--fmad=false";
}

// No tool finds all undefined behaviour in CUDA C++, so it takes another NVRTC to blame this one.
Charge accuse_nvrtc(Court& court, const Subject& subject, const Dissent& dissent, const Witness& optimised,
                    const Witness& witness) {
  const std::string version = recording::assembler_version(subject.launch.program.text);
  const std::string& installed = court.target.device.compiler_version;
  const Trial other = court.own.run(dissent.subject.launch);
  const bool is_other_right = other.is_done() && !compare(subject, other.outputs, dissent.other);
  Charge charge = describe_wrong_data(dissent, is_other_right ? "should be" : "without optimisation is");
  charge.evidence.emplace_back("its source gives that with -G, and its PTX is assembled rightly");
  if (is_other_right) {
    charge.culprit = version.empty() ? "NVRTC" : "NVRTC " + version;
    charge.evidence.push_back(fmt::format("NVRTC {} gets it right", installed));
    charge.advice = fmt::format("use NVRTC {}, or send NVIDIA the reproducer; until then, build it with -G", installed);
  } else {
    charge.blame = record::Blame::unknown;
    if (other.is_done() && !version.empty() && !version.starts_with(installed))
      charge.evidence.push_back(fmt::format("NVRTC {} depends on optimisation too", installed));
    charge.advice =
        "look for undefined behaviour, such as signed overflow or too long a shift; if it has none, try a newer NVRTC "
        "through GPUASSAY_NVRTC, and send NVIDIA the reproducer";
  }
  const Witness usual = std::exchange(court.own, optimised);
  hand_over(court, dissent, witness, charge);
  court.own = usual;
  return charge;
}

// The NVRTC that the program used builds its source again.
void question_nvrtc(Court& court, const Subject& subject, const Code& source, const Trial& first, Hearing& hearing) {
  replay::Replayer& builder = court.panel.at(court.target, "source", {{"GPUASSAY_NVRTC", source.compiler}});
  const Witness optimised{Witness::Kind::own, &builder};
  const Witness witness{Witness::Kind::unoptimised, &builder, "-G"};
  Subject form = subject;
  form.launch.program = source.program;
  form.launch.program.options = without_contraction(source.program.options);
  const Trial plain = witness.run(form.launch);
  const Trial own =
      plain.is_done() && compare(subject, first.outputs, plain.outputs) ? optimised.run(form.launch) : plain;
  if (!own.is_done()) {
    hearing.open_questions.push_back("a fault of NVRTC, since in a replay its source " + own.describe());
    return;
  }
  const std::optional<Dissent> dissent = find_dissent(form, optimised, witness, own.outputs, plain.outputs);
  // An optimiser may work out a function of constants more exactly than the device does.
  const bool has_floats = std::ranges::any_of(std::array{"f16", "bf16", "f32", "f64"},
                                              [&](const char* type) { return subject.freedoms.has(type); });
  const bool is_folded = dissent && has_floats && !is_gross(*dissent);
  if (!dissent || is_folded) {
    hearing.cleared.emplace_back("its source with -G gives its result, or differs only in rounding");
  } else if (const std::optional<std::string> soundness = clear_program(court, subject, *dissent, witness, hearing)) {
    Charge& charge = hearing.charge.emplace(accuse_nvrtc(court, subject, *dissent, optimised, witness));
    charge.evidence.insert(charge.evidence.begin() + 1, *soundness);
  }
}

}  // namespace

Hearing hear_cuda(Court& court, const Subject& given, const History& history) {
  std::optional<std::string> ptx = replay::find_ptx(given.launch.program, given.launch.kernel, history.architecture);
  Subject subject = given;
  if (ptx) subject.read_ptx(*(ptx = replay::backdated_ptx(*ptx, court.target.device.driver_version)));
  const Trial first = court.own.run(subject.launch);
  if (history.has_faulted) return {.charge = explain_fault(court, subject, first, ptx)};
  if (!first.is_done() || !history.has_ended)
    return {.unjudged = first.is_done() ? "it was still running when the hook stopped waiting" : unmovable};

  Hearing hearing;
  const std::vector<launch::Stray> strays = find_strays(subject, first).strays;
  if (std::ranges::any_of(strays, [&](const launch::Stray& stray) { return history.is_window[stray.memory]; }))
    return {.unjudged = unmovable};
  if (!strays.empty()) {
    const Trial plain = ptx ? unoptimised(court, *ptx).run(subject.launch) : first;
    if (!plain.is_done() || !find_strays(subject, plain).empty())
      return {.charge = describe_overrun(subject, strays.front())};
  }
  if (ptx && rule_out_unwritten(court, subject, history, hearing)) return hearing;
  // The sanitizer takes seconds, so it is spent on kernels that a person wrote, and once for each.
  if (subject.freedoms.has("shared") && history.maker == Code::Maker::unknown &&
      court.sanitized.insert(subject.launch.kernel).second) {
    bool has_run = false;
    if (hearing.takes(sanitize(court, subject.launch, {"racecheck"}, has_run))) return hearing;
    (has_run ? hearing.cleared : hearing.open_questions)
        .emplace_back(has_run ? "compute-sanitizer finds no race in shared memory"
                              : "a race in shared memory, since compute-sanitizer cannot run it");
  }
  const Trial again = court.own.run(subject.launch);
  const bool is_steady = again.is_done() && !compare(subject, first.outputs, again.outputs);
  const bool is_as_recorded = !compare(subject, first.outputs, recorded_outputs(subject, first));
  const bool has_windows = std::ranges::count(history.is_window, true) > 0;
  if (!is_steady) {
    bool has_run = false;
    if (ptx && !subject.freedoms.has_atomics && hearing.takes(sanitize(court, subject.launch, {"racecheck"}, has_run)))
      return hearing;
    hearing.open_questions.emplace_back(
        "a wrong result, since it is not repeatable: it gives other bits on the same input");
  } else if (!is_as_recorded) {
    const bool can_probe = !has_windows && ptx && !subject.freedoms.has_atomics;
    const auto fault = can_probe ? probe_surroundings(subject, court.own, first.outputs) : std::nullopt;
    if (!fault) return {.unjudged = unmovable};
    hearing.charge = Charge::of_program(*fault, Symptom::bad_access);
  } else {
    hearing.cleared.emplace_back("a replay gives the recorded result, twice");
    hearing.is_regular = !ptx || !subject.freedoms.has_atomics;
    if (has_windows)
      hearing.open_questions.emplace_back(
          "overruns, unwritten memory and missing events inside a pool, whose arrays' sizes are not known");
    if (!ptx || subject.freedoms.has_atomics) {
      hearing.open_questions.push_back(
          fmt::format("a fault of the compiler, since {}",
                      ptx ? "the order of its threads can change its result" : "it has no PTX"));
    } else if (question_assembler(court, subject, history, first, *ptx, hearing) && history.source != nullptr) {
      question_nvrtc(court, subject, *history.source, first, hearing);
    }
  }
  if (!hearing.charge && court.panel.is_late()) return {.unjudged = "--max-time was up"};
  return hearing;
}

}  // namespace gpuassay::diagnose
