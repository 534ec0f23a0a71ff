#include "diagnose/resemblance.hpp"

#include <fmt/core.h>

#include <sstream>

#include "diagnosis/matching.hpp"
#include "support/installation.hpp"
#include "support/patterns.hpp"

namespace gpuassay::diagnose {
namespace {

using diagnosis::Defect;

const std::vector<Defect>& listed_defects() {
  static const std::vector<Defect> defects =
      exists(support::shipped_defects()) ? diagnosis::read_defects(support::shipped_defects()) : std::vector<Defect>();
  return defects;
}

// Cases of the compiler are named after built-ins and constructs, and so are the shapes of generated programs.
std::set<std::string> subjects_of(const Defect& defect) {
  std::set<std::string> subjects;
  for (const std::string& pattern : defect.cases) {
    if (!pattern.starts_with("math/") && !pattern.starts_with("language/")) continue;
    std::istringstream parts(pattern.substr(pattern.find('/') + 1));
    std::string part;
    for (int level = 0; level < (pattern.starts_with("math/") ? 1 : 2) && std::getline(parts, part, '/'); ++level) {
      // Every kernel asks for its ids, and many have a variable `found`.
      if (part.find_first_not_of("*?") != std::string::npos && !part.starts_with("get_") && part != "found")
        subjects.insert(part);
    }
  }
  return subjects;
}

bool has_subject(const replay::Freedoms& kernel, const std::string& subject) {
  const std::map<std::string, std::vector<std::string>> other_words{
      {"least_and_greatest", {"min", "max", "fmin", "fmax"}},
      {"switches", {"switch"}},
      {"structs", {"struct"}},
      {"branch_after_barrier", {"barrier"}},
      {"barriers_in_switch", {"switch"}}};
  if (subject == "barrier" || other_words.contains(subject)) {
    if (subject.find("barrier") != std::string::npos && !kernel.has("barrier")) return false;
    return subject == "barrier" ||
           std::ranges::any_of(other_words.at(subject), [&](const std::string& word) { return kernel.has(word); });
  }
  return std::ranges::any_of(kernel.names, [&](const std::string& name) {
    return support::matches(subject, name) || (name.starts_with("convert_") && support::matches(subject + "_*", name));
  });
}

// For PTX it is the shapes that tell: the most words of one that has an instruction for each.
std::size_t count_instructions(const Defect& defect, const replay::Freedoms& kernel) {
  const std::map<std::string, std::vector<std::string>> instructions{
      {"minmax", {"min", "max"}}, {"negate", {"neg"}}, {"abs", {"abs"}},
      {"narrow", {"s16", "s8"}},  {"rotate", {"shf"}}, {"saturate", {"sat"}},
      {"compare", {"setp"}},      {"call", {"call"}},  {"carry", {"addc"}}};
  std::size_t most = 0;
  for (std::string shape : defect.shapes) {
    std::ranges::replace(shape, '*', ' ');
    std::istringstream words(shape);
    std::size_t count = 0;
    bool has_all = true;
    for (std::string word; words >> word && has_all; ++count) {
      has_all = instructions.contains(word) &&
                std::ranges::any_of(instructions.at(word), [&](const std::string& one) { return kernel.has(one); });
    }
    if (has_all) most = std::max(most, count);
  }
  return most;
}

}  // namespace

std::string find_like(const protocol::DeviceRecord& device, const Look& look) {
  const diagnosis::Setting setting{device, record::own_binding, ""};
  const Defect* best = nullptr;
  std::size_t best_score = 0;
  for (const Defect& defect : listed_defects()) {
    if (!holds_for(defect, setting) || !allows(defect, look.symptom)) continue;
    const auto fails_with = [&](diagnosis::Experiment one) {
      return look.is_right_with.contains(one) && !look.is_right_with.at(one);
    };
    if (std::ranges::any_of(defect.right_with, fails_with)) continue;
    const std::size_t shared = device.api == "cuda"
                                   ? count_instructions(defect, look.kernel)
                                   : std::ranges::count_if(subjects_of(defect), [&](const std::string& subject) {
                                       return has_subject(look.kernel, subject);
                                     });
    const std::size_t score = shared > 0 ? 2 * shared + defect.right_with.size() : 0;
    if (score > best_score) std::tie(best, best_score) = std::pair(&defect, score);
  }
  if (best == nullptr) return "";
  const std::string fix = name_fix(*best, setting);
  return fmt::format("\"{}\"{}", best->reason, fix.empty() ? "" : ", fixed in " + fix);
}

}  // namespace gpuassay::diagnose
