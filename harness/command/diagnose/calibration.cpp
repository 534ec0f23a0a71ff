#include "diagnose/calibration.hpp"

#include <cmath>

namespace gpuassay::diagnose {
namespace {

using launch::Launch;
using launch::Memory;
using launch::Real;

// A few trials do not find the worst case.
constexpr double safety = 4;
constexpr Real most_ulps = 256;
constexpr Real most_steps = 2;
constexpr int scale_if_relaxed = 1024;
constexpr std::size_t most_single_elements = 256;

/// How far the results of one memory have moved.
struct Movement {
  Real distance = 0;
  Real ulps = 0;
};

std::vector<Launch> legal_forms(const Subject& subject) {
  const replay::Freedoms& freedoms = subject.freedoms;
  const Launch& launch = subject.launch;
  std::vector<Launch> forms{launch, launch};
  if (launch.local == launch::any_group && freedoms.asks_group) {
    forms.push_back(replay::pinned(launch));
    forms.push_back(launch);
    forms.back().local.assign(launch.global.size(), 1);
  }
  if (const auto backwards = freedoms.has_atomics ? mirrored(launch, freedoms) : std::nullopt)
    forms.push_back(*backwards);
  if (!freedoms.has_floats || !launch.program.is_source()) return forms;
  if (freedoms.multiplies || freedoms.is_relaxed) forms.push_back(replay::strict(launch, false));
  for (int way = 0; way < replay::nudge_ways && (freedoms.has_inexact_calls || freedoms.has_loose_calls); ++way) {
    forms.push_back(replay::nudged(launch, way, freedoms.is_relaxed ? scale_if_relaxed : 1));
  }
  const bool rounds_otherwise =
      freedoms.multiplies || freedoms.divides || freedoms.has_loose_calls || freedoms.has_atomics;
  for (int way = 0; way < replay::shake_ways && (rounds_otherwise || freedoms.is_relaxed); ++way) {
    forms.push_back(replay::shaken(launch, way));
  }
  return forms;
}

// An input that was shaken has moved, and is no result.
void measure(const Subject& subject, const Launch& form, const Trial& trial, std::vector<Movement>& movements) {
  launch::Outputs recorded = trial.outputs;
  for (std::size_t place = 0; place < movements.size(); ++place) {
    const launch::Bytes& result = subject.launch.memories[place].result;
    if (trial.outputs.contents(place) != form.memories[place].data || result != subject.launch.memories[place].data)
      recorded.memories[place].replace(launch::guard_bytes, result.size(), result);
  }
  for (const replay::Element& element : compare(subject, recorded, trial.outputs).elements) {
    const launch::Type& type = *subject.launch.memories[element.memory].type;
    const launch::Word word = word_of(subject, recorded, element);
    const launch::Word moved = word_of(subject, trial.outputs, element);
    const Real apart = replay::distance(type, word, moved);
    const Real steps =
        ((word ^ moved) & type.sign_bit()) != 0 ? INFINITY : std::max(word, moved) - std::min(word, moved);
    Movement& movement = movements[element.memory];
    movement = {std::max(movement.distance, apart), std::max(movement.ulps, steps)};
  }
}

Real largest_in(const Memory& memory) {
  Real largest = 0;
  for (std::size_t place = 0; place < memory.result.size(); place += memory.step()) {
    const Real size = replay::distance(*memory.type, launch::word_at(memory.result, place, memory.step()), 0);
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  return largest;
}

// False if no tolerance would both hold and mean anything.
bool set_tolerance(const Subject& subject, const Movement& movement, Memory& memory) {
  const replay::Freedoms& freedoms = subject.freedoms;
  const bool is_float = memory.type->is_float();
  launch::Tolerance& tolerance = memory.tolerance;
  if (memory.result == memory.data && movement.distance == 0) return true;
  if (is_float && movement.ulps <= most_ulps) {
    tolerance.ulps = safety * static_cast<double>(movement.ulps);
  } else {
    if (is_float ? !(safety * movement.distance < largest_in(memory) / 16) : movement.distance > most_steps)
      return false;
    tolerance.absolute = static_cast<double>(is_float ? safety * movement.distance : 2 * movement.distance);
  }
  const bool may_round = freedoms.multiplies || freedoms.divides || freedoms.picks_zeros || memory.image;
  if (is_float && may_round) {
    tolerance.ulps = std::max(tolerance.ulps, safety);
    // A device may flush denormals.
    tolerance.absolute = std::max(tolerance.absolute, static_cast<double>(memory.type->smallest_normal()));
  }
  if (memory.image && memory.image->is_normalized) tolerance.absolute = std::max(tolerance.absolute, 1.0);
  // Hardware weighs texels with 8 bits.
  if (freedoms.filters) tolerance.absolute = std::max(tolerance.absolute, static_cast<double>(largest_in(memory) / 64));
  return true;
}

void expect_only_defined(const Subject& subject, std::size_t place, Memory& memory) {
  const std::size_t stride = memory.count / most_single_elements | 1;
  for (std::size_t index = 0; index < memory.count; index += stride) {
    if (subject.is_defined(place, index)) memory.allowed.push_back(memory.promise(index));
  }
  memory.result.clear();
  memory.tolerance = {};
}

// Only a compiler can tell which of its conditions hold.
bool builds_without_doubles(const Court& court, launch::Program program) {
  if (!program.is_source()) return true;
  std::map<std::string, std::string> names;
  bool has_doubles = false;
  for (const std::string& name : replay::names_in(program.text + "\n" + program.options)) {
    const auto type = launch::NumberType::named(name);
    has_doubles |= type && *type->element == launch::float64;
    if ((type && *type->element == launch::float64) || name.ends_with("_fp64")) names[name] = "ga_lacks_" + name;
  }
  program.text = replay::renamed(program.text, names);
  program.options = replay::renamed(program.options, names);
  return !has_doubles || court.own.replayer->build(program).is_done();
}

// Another queue may have been writing other parts of the same buffer. Those are no results of this launch.
void drop_others_writes(Subject& subject, const Trial& replayed) {
  for (std::size_t place = 0; place < subject.launch.memories.size(); ++place) {
    Memory& memory = subject.launch.memories[place];
    const std::string_view own = replayed.outputs.contents(place);
    for (std::size_t byte = 0; byte < memory.result.size(); ++byte) {
      if (own[byte] == memory.data[byte]) memory.result[byte] = own[byte];
    }
  }
}

void add_needs(const Court& court, Subject& subject) {
  const replay::Freedoms& freedoms = subject.freedoms;
  Launch& launch = subject.launch;
  const bool is_conditional = launch.program.text.find("#if") != std::string::npos;
  const auto takes = [&](const launch::Type& type) {
    return std::ranges::count(launch.memories, type, [](const Memory& one) { return *one.type; }) > 0;
  };
  std::set<std::string> needs;
  if (takes(launch::float64) || !builds_without_doubles(court, launch.program)) needs.insert("cl_khr_fp64");
  if (std::ranges::any_of(launch.memories, [](const Memory& one) { return one.image.has_value(); }))
    needs.insert("images");
  for (const std::string& name : freedoms.names) {
    if (name.starts_with("cl_") && !is_conditional) needs.insert(name);
  }
  if (takes(launch::float16) && freedoms.has("cl_khr_fp16")) needs.insert("cl_khr_fp16");
  std::ranges::copy_if(needs, std::back_inserter(launch.features),
                       [&](const std::string& need) { return court.own.replayer->has(need); });
}

}  // namespace

std::string calibrate(Court& court, Subject& subject) {
  std::vector<Memory>& memories = subject.launch.memories;
  std::vector<Movement> movements(memories.size());
  std::string reason = subject.freedoms.has_sub_groups ? "the compiler chooses the size of its sub-groups" : "";
  std::optional<std::string> printed;
  // What does not run as it was recorded would fail on every driver.
  if (const Trial first = court.own.run(subject.launch); !court.panel.is_late() &&
                                                         subject.launch.program.api() == "cuda" &&
                                                         (!first.is_done() || !find_strays(subject, first).empty()))
    throw Unreplayable("it reaches more memory than was recorded, or has a fault that `gpuassay diagnose` can name");
  for (const Launch& form : reason.empty() ? legal_forms(subject) : std::vector<Launch>()) {
    const Trial trial = court.own.run(form);
    if (court.panel.is_late()) throw std::runtime_error("--max-time was up");
    if (!trial.is_done() && !printed) reason = "in a replay it " + trial.describe();
    if (!trial.is_done()) continue;
    // A CUDA launch whose window was too small leaves things undone too.
    if (!printed && !subject.freedoms.has_atomics && subject.launch.program.api() == "opencl")
      drop_others_writes(subject, trial);
    measure(subject, form, trial, movements);
    if (!printed) printed = trial.outputs.printed;
    if (*printed != trial.outputs.printed) subject.launch.printed.reset();
  }
  // Work-items print in any order.
  const bool is_alone = std::ranges::count(subject.launch.global, 1) == std::ssize(subject.launch.global);
  if (subject.launch.printed) subject.launch.printed = is_alone && reason.empty() ? printed : std::nullopt;
  add_needs(court, subject);
  const bool drops_all = !reason.empty();
  for (std::size_t place = 0; place < memories.size(); ++place) {
    Memory& memory = memories[place];
    if (memory.result.empty()) continue;
    if (drops_all || !set_tolerance(subject, movements[place], memory)) {
      memory.result.clear();
      memory.tolerance = {};
      if (!drops_all)
        reason = "some change from run to run, or with the rounding or the size of groups that a driver may choose";
    } else if (memory.result != memory.data && !(subject.is_defined(place, 0) && subject.is_defined(place, 3))) {
      expect_only_defined(subject, place, memory);
      if (memory.allowed.empty()) reason = "its structs may have padding, whose bytes are undefined";
    }
  }
  return reason;
}

}  // namespace gpuassay::diagnose
