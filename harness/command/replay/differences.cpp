#include "replay/differences.hpp"

#include <bit>
#include <cmath>
#include <sstream>

namespace gpuassay::replay {
namespace {

using launch::Launch;
using launch::Outputs;
using launch::Real;
using launch::Word;
using recording::exact_division;

// Type::value takes far longer, and a result may have millions of elements.
Real value_of(const launch::Type& type, Word word) {
  if (type == launch::float32) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  return type == launch::float64 ? std::bit_cast<double>(word) : type.value(word);
}

std::multiset<std::string> lines_of(const std::string& text) {
  std::multiset<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.insert(line);
  }
  return lines;
}

const launch::Type& type_to_judge(const Subject& subject, std::size_t memory) {
  const launch::Type& type = *subject.launch.memories[memory].type;
  return subject.holds_floats(memory) && !type.is_float() ? launch::float32 : type;
}

// What is left to a driver at a single element, whatever the kernel did before.
bool is_free(const Subject& subject, const Element& element, Word one, Word other, bool may_flush) {
  const launch::Memory& memory = subject.launch.memories[element.memory];
  const launch::Type& type = type_to_judge(subject, element.memory);
  const bool is_converted = memory.image && (memory.image->is_normalized || type == launch::float16);
  if (is_converted && std::max(one, other) - std::min(one, other) <= 1) return true;
  // Small integers look like denormals.
  if (!memory.type->is_float()) return type.is_float() && ((one | other) & ~type.sign_bit()) == 0;
  const Real left = value_of(type, one);
  const Real right = value_of(type, other);
  if (left == right) return subject.freedoms.picks_zeros;
  if (std::isnan(left) || std::isnan(right)) return subject.freedoms.picks_for_nan;
  return may_flush && std::max(std::abs(left), std::abs(right)) <= type.smallest_normal();
}

/// How far a result moves when a driver uses its freedom.
struct Spread {
  std::map<std::size_t, Real> most;  ///< By memory.
  bool moves_print = false;

  void add(const Subject& subject, const Outputs& plain, const Outputs& moved, std::vector<Element>& elements) {
    const auto apart = [&](const Element& element) {
      return distance(*subject.launch.memories[element.memory].type, word_of(subject, plain, element),
                      word_of(subject, moved, element));
    };
    const Difference difference = compare(subject, plain, moved);
    moves_print |= difference.is_in_print;
    for (const Element& element : difference.elements) {
      most[element.memory] = std::max(most[element.memory], apart(element));
    }
    for (Element& element : elements) {
      element.margin = std::max(element.margin, apart(element));
    }
  }
};

// An element can lie outside its margin by chance, where the moves that were tried cancel. So where a memory moves at
// all, it takes many such elements, or one that is further off than any moved.
std::vector<Element> beyond(const Dissent& dissent, const Spread& spread, std::size_t memory, bool is_loose) {
  constexpr Real far = 4;
  constexpr std::size_t few = 8;
  constexpr Real gross = 1e-3;
  const Subject& subject = dissent.subject;
  const launch::Type& type = *subject.launch.memories[memory].type;
  const Real most = spread.most.contains(memory) ? spread.most.at(memory) : 0;
  std::vector<Element> outside;
  std::vector<Element> far_outside;
  std::size_t differing = 0;
  for (const Element& element : dissent.difference.elements) {
    if (element.memory != memory) continue;
    ++differing;
    const Word right = word_of(subject, dissent.other, element);
    const Real apart = distance(type, word_of(subject, dissent.own, element), right);
    const bool is_within = element.margin > 0 && apart <= element.margin;
    if (is_within || (is_loose && (apart <= far * element.margin || apart <= gross * std::abs(value_of(type, right)))))
      continue;
    outside.push_back(element);
    if (most > 0 && apart > far * far * most) far_outside.push_back(element);
  }
  if (most == 0 && !is_loose) return outside;
  const std::size_t crowd = is_loose ? std::max(differing, subject.launch.memories[memory].count / 4) : differing;
  return outside.size() >= few && 4 * outside.size() >= crowd ? outside : far_outside;
}

}  // namespace

Subject::Subject(Launch recorded, const std::vector<launch::Parameter>& parameters)
    : launch(std::move(recorded)), freedoms(launch), layouts(launch.memories.size(), Layout::unknown) {
  std::set<std::size_t> named;
  for (std::size_t place = 0; place < std::min(parameters.size(), launch.arguments.size()); ++place) {
    const launch::Parameter& parameter = parameters[place];
    const std::string spelled = parameter.type.substr(0, parameter.type.find('*'));
    const std::string name = resolve_type(launch.program.is_source() ? launch.program.text : "", spelled);
    const std::optional<launch::NumberType> type = launch::NumberType::named(name);
    if (auto* value = std::get_if<launch::Value>(&launch.arguments[place])) {
      if (parameter.kind == launch::Parameter::Kind::value)
        value->type = type && type->bytes() == value->bytes.size() ? type->element : &launch::uint8;
    }
    const auto* reference = std::get_if<launch::Reference>(&launch.arguments[place]);
    if (reference == nullptr || !named.insert(reference->memory).second) continue;
    launch::Memory& memory = launch.memories[reference->memory];
    if (!parameter.name.empty()) memory.name = parameter.name;
    if (memory.image) {
      if (parameter.kind == launch::Parameter::Kind::image) memory.image->is_written = parameter.is_written;
      layouts[reference->memory] = Layout::numbers;
    } else if (type && memory.bytes() % (type->element->bits / 8) == 0) {
      memory.count = memory.bytes() / (type->element->bits / 8);
      memory.type = type->element;
      layouts[reference->memory] = name.ends_with('3') ? Layout::triples : Layout::numbers;
    }
  }
  if (freedoms.has("printf")) launch.printed = "";
}

void Subject::read_ptx(const std::string& ptx) {
  freedoms = Freedoms({.program = {launch::Language::ptx, ptx}});
  for (std::size_t place = 0; place < layouts.size(); ++place) {
    launch::Memory& memory = launch.memories[place];
    if (memory.step() == 4) memory.type = freedoms.has("f32") ? &launch::float32 : &launch::int32;
    layouts[place] = Layout::numbers;
  }
}

Subject Subject::with(Launch other) const {
  Subject changed = *this;
  changed.launch = std::move(other);
  return changed;
}

bool Subject::is_defined(std::size_t memory, std::size_t index) const {
  if (layouts[memory] == Layout::unknown) return !freedoms.may_pad;
  return layouts[memory] != Layout::triples || index % 4 != 3;
}

bool Subject::holds_floats(std::size_t memory) const {
  const launch::Type& type = *launch.memories[memory].type;
  return type.is_float() || (layouts[memory] == Layout::unknown && freedoms.has_floats && type.bits == 32);
}

Word word_of(const Subject& subject, const Outputs& outputs, const Element& element) {
  const std::size_t step = subject.launch.memories[element.memory].step();
  return launch::word_at(outputs.contents(element.memory), element.index * step, step);
}

Real distance(const launch::Type& type, Word one, Word other) {
  const Real left = value_of(type, one);
  const Real right = value_of(type, other);
  if (left == right || (std::isnan(left) && std::isnan(right))) return 0;
  return std::isfinite(left) && std::isfinite(right) ? std::abs(left - right) : INFINITY;
}

Difference compare(const Subject& subject, const Outputs& one, const Outputs& other) {
  Difference difference{.is_in_print = lines_of(one.printed) != lines_of(other.printed)};
  for (std::size_t memory = 0; memory < subject.launch.memories.size(); ++memory) {
    if (one.memories[memory] == other.memories[memory]) continue;
    const std::string_view left = one.memories[memory];
    const std::string_view right = other.memories[memory];
    const std::size_t end = left.size() - launch::guard_bytes;
    difference.is_in_guards |=
        !right.starts_with(left.substr(0, launch::guard_bytes)) || !right.ends_with(left.substr(end));
    const launch::Type& type = type_to_judge(subject, memory);
    const auto is_nan = [&](Word word) { return type.is_float() && (word & ~type.sign_bit()) > type.infinity(); };
    const bool is_number = subject.launch.memories[memory].type->is_float();
    const std::size_t step = type.bits / 8;
    for (std::size_t index = 0; index < subject.launch.memories[memory].count; ++index) {
      const Word own = launch::word_at(left, launch::guard_bytes + index * step, step);
      const Word others = launch::word_at(right, launch::guard_bytes + index * step, step);
      // Negative integers look like NaNs too, but not like those that arithmetic makes.
      const bool are_nans =
          is_nan(own) && is_nan(others) &&
          (is_number || (std::popcount(own) != std::popcount(others) && ((own ^ others) & type.sign_bit()) != 0));
      if (own != others && !are_nans && subject.is_defined(memory, index))
        difference.elements.push_back({memory, index});
    }
  }
  return difference;
}

std::string Witness::describe() const {
  if (kind == Kind::without_layers) return "without the layers of OPENCL_LAYERS";
  if (kind == Kind::unoptimised) return "with " + options;
  return "on " + replayer->device().driver;
}

std::optional<Dissent> find_dissent(const Subject& subject, const Witness& own, const Witness& other,
                                    const Outputs& own_result, const Outputs& other_result) {
  const Freedoms& freedoms = subject.freedoms;
  Dissent dissent{subject, own_result, other_result, compare(subject, own_result, other_result)};
  const auto both_have = [&](const char* feature) {
    return own.replayer->has(feature) && other.replayer->has(feature);
  };
  if (freedoms.has_floats && dissent.difference) {
    if (!subject.launch.program.is_source()) return std::nullopt;
    dissent.subject.launch = strict(subject.launch, both_have(exact_division));
    Trial own_trial = own.run(dissent.subject.launch);
    Trial other_trial = other.run(dissent.subject.launch);
    if (!own_trial.is_done() || !other_trial.is_done()) return std::nullopt;
    dissent.own = std::move(own_trial.outputs);
    dissent.other = std::move(other_trial.outputs);
    dissent.difference = compare(subject, dissent.own, dissent.other);
  }
  Difference& difference = dissent.difference;
  const bool may_flush = freedoms.has_inexact_calls || !both_have("float32 denormals");
  std::erase_if(difference.elements, [&](const Element& one) {
    return is_free(subject, one, word_of(subject, dissent.own, one), word_of(subject, dissent.other, one), may_flush);
  });
  if (!difference) return std::nullopt;

  const bool may_divide_otherwise =
      freedoms.divides && !both_have(exact_division) && other.kind != Witness::Kind::without_layers;
  const bool is_loose = freedoms.has_floats && (freedoms.has_loose_calls || may_divide_otherwise);
  const int nudges = freedoms.has_inexact_calls || freedoms.has_loose_calls ? nudge_ways : 0;
  Spread spread;
  for (int way = 0; way < nudges + (is_loose ? shake_ways : 0); ++way) {
    const Launch& plain = dissent.subject.launch;
    const Trial moved = other.run(way < nudges ? nudged(plain, way) : shaken(plain, way - nudges));
    if (!moved.is_done()) return std::nullopt;
    spread.add(subject, dissent.other, moved.outputs, difference.elements);
  }
  std::vector<Element> outside;
  for (std::size_t memory = 0; memory < subject.launch.memories.size(); ++memory) {
    std::ranges::copy(beyond(dissent, spread, memory, is_loose), std::back_inserter(outside));
  }
  difference.elements = std::move(outside);
  // Addresses differ, as may the spelling of what is no number.
  const auto has_free_text = [](const std::string& text) {
    return text.find("nan") != std::string::npos || text.find("inf") != std::string::npos;
  };
  if (spread.moves_print || is_loose || subject.launch.program.text.find("%p") != std::string::npos ||
      (freedoms.has_floats && has_free_text(dissent.other.printed)))
    difference.is_in_print = false;
  return difference ? std::optional(std::move(dissent)) : std::nullopt;
}

}  // namespace gpuassay::replay
