#include "diagnosis/narrow_entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <regex>
#include <set>

#include "diagnosis/assembler.hpp"
#include "diagnosis/similarity.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Miss;
using protocol::Symptom;
using record::Blame;
using support::literal_pattern;

constexpr std::size_t reason_bytes = 200;
constexpr std::size_t message_bytes = 120;
// An error beyond this is no longer one of rounding, and its size says nothing.
constexpr double most_telling_ulps = 1 << 16;
// With random inputs, a later run may meet a worse one.
constexpr double room_for_chance = 8;
// With fewer wrong elements, they may all be too low, say, by chance.
constexpr std::size_t fewest_for_direction = 64;
constexpr std::size_t fewest_for_value = 16;

Stack pin(const Sighting& sighting) {
  const auto& [device, binding, binding_version] = sighting.setting;
  const Blame blame = sighting.finding->blame;
  if (blame == Blame::program) return {.binding = literal_pattern(binding)};
  if (blame == Blame::binding || device.driver_name.empty())
    return {.binding = literal_pattern(binding), .versions = VersionRange::exactly(binding_version)};
  Stack stack{.driver = literal_pattern(device.driver_name), .architecture = literal_pattern(device.architecture)};
  if (!is_raw(sighting.result.layer)) stack.binding = literal_pattern(binding);
  if (blame == Blame::driver && sighting.is_in_ptx) {
    stack.assembler = VersionRange::exactly(assembler_version(device));
  } else if (blame == Blame::driver && sighting.is_compilers && !device.own_compiler().empty()) {
    stack.compiler = VersionRange::exactly(device.compiler_version);
  } else {
    stack.versions = VersionRange::exactly(device.driver_version);
  }
  return stack;
}

// The start of a message, with a star for each word that has a digit in it, and for each path.
std::string wording_of(const std::string& message) {
  const std::string line = message.substr(0, std::min(message.find('\n'), message_bytes));
  // The last word may have been cut.
  const std::string whole_words = line.size() == message_bytes ? line.substr(0, line.rfind(' ') + 1) : line;
  static const std::regex varying(R"(([^ ]*[0-9/][^ ]* ?)+)");
  const std::string pattern = std::regex_replace(literal_pattern(support::valid_utf8(whole_words)), varying, "*");
  return pattern.ends_with('*') && !pattern.ends_with("\\*") ? pattern : pattern + "*";
}

// An assertion's message starts with its file and line, and lines move.
std::string on_any_line(const std::string& pattern) {
  static const std::regex place(R"(^([^ :]+):[0-9]+: )");
  return std::regex_replace(pattern, place, "$1:*: ");
}

void add_once(Patterns& patterns, const std::string& pattern) {
  if (!pattern.empty() && std::ranges::count(patterns, pattern) == 0) patterns.push_back(pattern);
}

// A key is written only if every failure has such a thing.
Patterns gather(const std::vector<protocol::Result>& failures, std::string protocol::Fault::*field) {
  Patterns patterns;
  for (const protocol::Result& failure : failures) {
    if ((failure.fault.*field).empty()) return {};
    add_once(patterns, literal_pattern(failure.fault.*field));
  }
  return patterns;
}

std::set<std::string> common_words(const std::vector<Miss>& misses, const std::string& name) {
  std::set<std::string> common = words_of(misses.front().traits.at(name));
  for (const Miss& miss : misses) {
    const std::set<std::string> own = words_of(miss.traits.at(name));
    std::erase_if(common, [&](const std::string& word) { return !own.contains(word); });
  }
  return common;
}

// As a bound, if every wrong result has one finite size.
std::set<std::string> common_value(const std::vector<Miss>& misses) {
  std::set<double> sizes;
  for (const Miss& miss : misses) {
    if (!miss.least.contains("got") || !miss.most.contains("got")) return {};
    sizes.insert({miss.least.at("got"), miss.most.at("got")});
  }
  if (sizes.size() > 1 || *sizes.begin() == DBL_MAX) return {};
  return {fmt::format("{}", *sizes.begin())};
}

// What all of these have in common. Unless they are the same with every seed, what chance decides is left out.
Clause make_clause(const std::vector<Miss>& misses, bool is_steady) {
  std::size_t count = 0;
  double ulps = 0;
  for (const Miss& miss : misses) {
    count += miss.count;
    ulps = std::max(ulps, miss.most.contains("ulps") ? miss.most.at("ulps") : most_telling_ulps);
  }
  std::set<std::string> by_chance;
  if (!is_steady) by_chance = {"positive", "negative", "normal", "misplaced"};
  if (!is_steady && count < fewest_for_direction) by_chance.insert({"low", "high", "negated"});
  Clause clause;
  for (const auto& [name, first] : misses.front().traits) {
    if (!std::ranges::all_of(misses, [&, &key = name](const Miss& miss) { return miss.traits.contains(key); }))
      continue;
    Patterns choices;
    if (is_text_trait(name)) {
      for (const Miss& miss : misses) {
        const std::string& text = miss.traits.at(name);
        add_once(choices, name == "message" && !is_steady ? wording_of(text) : on_any_line(literal_pattern(text)));
      }
    } else {
      std::set<std::string> words = common_words(misses, name);
      std::erase_if(words, [&](const std::string& word) { return by_chance.contains(word); });
      if (name == "got" && (is_steady || count >= fewest_for_value)) words.merge(common_value(misses));
      add_once(choices, fmt::format("{}", fmt::join(words, " ")));
    }
    if (!choices.empty()) clause.add(name, choices);
  }
  if (ulps < most_telling_ulps)
    clause.add("ulps", {fmt::format("<={}", std::ceil(ulps * (is_steady ? 1 : room_for_chance)))});
  return clause;
}

// With none, the entry takes any wrong result, which is so if the failures have nothing in common.
std::vector<Clause> make_clauses(const std::vector<protocol::Result>& failures, bool is_steady) {
  std::map<std::string, std::vector<Miss>> kinds;
  for (const protocol::Result& failure : failures) {
    for (Miss& miss : misses_of(failure)) {
      const auto trait = [&](const char* name) { return miss.traits.contains(name) ? miss.traits.at(name) : ""; };
      std::string kind = miss.traits.contains("message") ? "message" : "";
      if (is_steady) kind += trait("expected") + "," + trait("got");
      kinds[kind].push_back(std::move(miss));
    }
  }
  std::vector<Clause> clauses;
  for (const auto& [kind, misses] : kinds) {
    clauses.push_back(make_clause(misses, is_steady));
    if (clauses.back().terms().empty()) return {};
  }
  return clauses;
}

Defect make_entry(const std::vector<const Sighting*>& sightings) {
  const Sighting& first = *sightings.front();
  const Symptom symptom = first.result.symptom;
  Defect defect{.stacks = {pin(first)},
                .symptoms = {symptom},
                .rule = first.finding->rule,
                .reason = support::first_line(first.finding->cause, reason_bytes)};
  if (first.is_right_unoptimised) defect.right_with = {Experiment::no_optimisation};
  std::vector<protocol::Result> failures;
  bool is_steady = true;
  for (const Sighting* sighting : sightings) {
    add_once(defect.cases, literal_pattern(sighting->result.name));
    add_once(defect.shapes, sighting->result.shape);
    failures.push_back(sighting->result);
    defect.is_occasional |= sighting->result.status == protocol::Status::flaky;
    for (const protocol::Result& repeat : sighting->repeats) {
      defect.is_occasional |= is_success(repeat.status);
      // A repeat also has the wrong elements that are listed elsewhere.
      const std::vector<Miss> repeated = misses_of(repeat);
      is_steady &= std::ranges::all_of(misses_of(sighting->result),
                                       [&](const Miss& miss) { return std::ranges::count(repeated, miss) > 0; });
      if (!is_steady && is_failure(repeat.status) && repeat.symptom == symptom) failures.push_back(repeat);
    }
  }
  if (symptom == Symptom::wrong_data) {
    defect.wrong = make_clauses(failures, is_steady);
    return defect;
  }
  defect.calls = gather(failures, &protocol::Fault::call);
  defect.statuses = gather(failures, &protocol::Fault::driver_status);
  defect.signals = gather(failures, &protocol::Fault::signal);
  defect.exceptions = gather(failures, &protocol::Fault::exception);
  for (const protocol::Result& failure : failures) {
    const bool has_wording = symptom == Symptom::error || symptom == Symptom::bad_access;
    if (has_wording && defect.statuses.empty()) add_once(defect.messages, wording_of(failure.message));
  }
  return defect;
}

}  // namespace

std::vector<Defect> make_entries(const std::vector<Sighting>& sightings) {
  std::map<std::tuple<const record::Finding*, Symptom, bool, std::string>, std::vector<const Sighting*>> alike;
  for (const Sighting& sighting : sightings) {
    const Stack stack = pin(sighting);
    const std::string place = fmt::format("{}\n{}\n{}", stack.driver, stack.binding, stack.architecture);
    alike[{sighting.finding, sighting.result.symptom, sighting.is_right_unoptimised,
           place + stack.versions.text() + "\n" + stack.compiler.text()}]
        .push_back(&sighting);
  }
  std::vector<Defect> defects;
  defects.reserve(alike.size());
  for (const auto& [key, own] : alike) {
    defects.push_back(make_entry(own));
  }
  return defects;
}

}  // namespace gpuassay::diagnosis
