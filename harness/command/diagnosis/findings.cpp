#include "diagnosis/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <utility>

#include "diagnosis/array_causes.hpp"
#include "diagnosis/assembler.hpp"
#include "diagnosis/blame.hpp"
#include "diagnosis/programs.hpp"
#include "diagnosis/similarity.hpp"
#include "gpuassay/apis.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Status;
using protocol::Symptom;
using record::Blame;
using supervisor::Outcome;

/// A finding while its failures are being gathered.
struct Finding : record::Finding {
  Outcomes failures;
  std::string kind = {};  ///< Equal for findings that look as if they have one cause.
};

// Moves the outcomes that `belongs` picks into a group of their own.
template <class Belongs>
Outcomes take(Outcomes& from, Belongs belongs) {
  const auto rest = std::stable_partition(from.begin(), from.end(), [&](const Outcome* one) { return !belongs(*one); });
  Outcomes taken(rest, from.end());
  from.erase(rest, from.end());
  return taken;
}

bool rests_on(const Outcome& other, const Outcome& raw) {
  return support::matches_any(raw.task.info->explains, other.result.name);
}

// Only then does a pass on the other device speak against this one's driver.
bool runs_same_code(const Outcome& failure, const protocol::DeviceRecord& other) {
  const auto& parameters = failure.task.info->parameters;
  const protocol::DeviceRecord& own = failure.task.target->device;
  const bool is_same_card = own.is_gpu() && own.hardware == other.hardware;
  const bool is_scaled = other.is_simulator() && parameters.contains("n");
  // The other API gets the same kernel, but other calls, so it bears only on what a kernel computes.
  const bool is_comparable = other.api == own.api || failure.result.symptom == Symptom::wrong_data;
  return is_comparable && (!failure.task.info->chooses_code || is_same_card) && !is_scaled;
}

Outcomes neighbours_of(const Outcome& outcome, Outcomes all) {
  std::erase_if(all, [&](const Outcome* other) {
    return other->task.target != outcome.task.target || other->task.suite != outcome.task.suite;
  });
  return all;
}

Pattern find_pattern(const Outcomes& alike, const Outcomes& all) {
  return {alike, neighbours_of(*alike.front(), all)};
}

// What divides the cases of its topic that went as this one did from those that passed.
Pattern find_topic_pattern(const Outcome& outcome, const Outcomes& all) {
  Outcomes alike = neighbours_of(outcome, all);
  std::erase_if(alike, [&](const Outcome* other) {
    return other->result.symptom != outcome.result.symptom || topic_of(*other) != topic_of(outcome);
  });
  return find_pattern(alike, all);
}

// A binding need not call the built-in whose name its function has. So a raw case that is wrong only for some kinds of
// operand accounts only for wrong results of such operands.
bool fails_for_like_operands(const Outcome& raw, const Outcome& failure) {
  const auto operands_of = [](const protocol::Miss& miss) {
    std::map<std::string, std::string> operands = miss.traits;
    std::erase_if(operands, [](const auto& trait) { return trait.first.size() > 1; });
    return operands;
  };
  const std::vector<protocol::Miss>& listed = raw.result.fault.misses;
  if (listed.empty() || operands_of(listed.front()).empty()) return true;
  const auto is_listed = [&](const protocol::Miss& miss) {
    return std::ranges::count(listed, operands_of(miss), operands_of) > 0;
  };
  return !failure.result.fault.misses.empty() && std::ranges::all_of(failure.result.fault.misses, is_listed);
}

Evidence gather_evidence(const Outcome& failure, const Outcomes& others = {}) {
  const bool is_compilers =
      failure.task.info->layer == Layer::compiler || failure.result.fault.call.starts_with("nvrtc");
  Evidence found{.stage = is_raw(failure) ? Stage::raw_case : Stage::binding_case,
                 .status = failure.result.status,
                 .symptom = failure.result.symptom,
                 .fault = failure.result.fault,
                 .is_users_case = failure.task.suite->is_users,
                 .uses_own_runtime = uses_own_runtime(*failure.task.suite),
                 .is_bindings_own = failure.task.target->is_brought || failure.task.info->layer == Layer::binding,
                 .driver = failure.task.target->device.driver,
                 .binding = failure.task.suite->binding,
                 .compiler = is_in_ptx(failure) ? own_assembler()
                             : is_compilers     ? failure.task.target->device.own_compiler()
                                                : "",
                 .is_cuda = failure.task.target->device.api == cuda_api.name,
                 .rule = failure.task.info->rule};
  for (const Outcome* other : others) {
    const protocol::DeviceRecord& other_device = other->task.target->device;
    const bool same_device = other->task.target == failure.task.target;
    if (same_device && is_raw(*other) && rests_on(failure, *other)) {
      found.passing_raw_cases += has_passed(*other) ? 1 : 0;
      if (other->result.status == Status::known && find_topic_pattern(*other, others).is_shared_by(failure) &&
          fails_for_like_operands(*other, failure))
        found.listed_raw_defects.insert(topic_of(*other));
    }
    if (other->result.name != failure.result.name) continue;
    found.has_tried_other_driver |= other->result.status != Status::not_run && other_device.driver != found.driver &&
                                    other->task.suite->binding == found.binding;
    if (other->task.suite->binding != found.binding) {
      if (same_device && has_passed(*other)) found.passing_bindings.insert(other->task.suite->binding);
    } else if (has_passed(*other)) {
      found.passing_devices.insert(other_device.id);
      if (is_like_card(failure.task.target->device, other_device)) found.like_cards.insert(other_device.id);
      found.same_code_passes |= runs_same_code(failure, other_device);
    } else if (is_failure(other->result.status) && signature(*other) == signature(failure)) {
      found.failing_drivers.insert(other_device.driver_name);
    }
  }
  return found;
}

// A generated program is put with one that is made of less, and one that was not reduced with any.
bool is_sibling(const Outcome& raw, const Outcome& other) {
  return other.task.target == raw.task.target && other.result.symptom == raw.result.symptom &&
         topic_of(other) == topic_of(raw) &&
         (other.result.shape.empty() ||
          std::ranges::includes(words_of(other.result.shape), words_of(raw.result.shape)));
}

// Whether a reduced sequence needs a call that the raw case's rule names. Only the names of calls have capitals.
bool needs_call_of(const Outcome& raw, const Outcome& sequence) {
  std::string rule = raw.task.info->rule;
  std::ranges::replace_if(
      rule, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  const std::set<std::string> named = words_of(rule);
  return std::ranges::any_of(words_of(sequence.result.shape), [&](const std::string& word) {
    return named.contains(word) && std::ranges::any_of(word, ::isupper);
  });
}

bool accounts_for(const Outcome& raw, const Pattern& pattern, const Outcome& other) {
  if (other.task.target != raw.task.target || other.result.symptom != raw.result.symptom) return false;
  if (is_sibling(raw, other)) return true;
  if (raw.task.info->is_numbered || stands_alone(raw)) return false;
  // A driver's status, or a crash at exit, is evidence enough by itself. Other symptoms are too common for that.
  const std::string& status = raw.result.fault.driver_status;
  if (!status.empty()) return other.result.fault.driver_status == status;
  return raw.result.symptom == Symptom::crash_at_exit || needs_call_of(raw, other) ||
         (rests_on(other, raw) && pattern.admits(other));
}

std::string describe(const Outcome& lead, const std::string& subject) {
  constexpr std::array verbs{"fails",   "gives wrong data", "fails", "leaks device memory", "makes a bad access",
                             "crashes", "crashes at exit",  "hangs"};
  const char* verb = lead.result.status == Status::flaky ? "fails now and then"
                                                         : verbs.at(static_cast<std::size_t>(lead.result.symptom));
  return fmt::format("{} {}: {}", subject, verb, support::first_line(lead.result.message, cause_bytes));
}

// The most that the failures' names have in common.
std::string subject_of(const Outcomes& failures) {
  std::set<std::string> names;
  std::set<std::string> topics;
  std::set<std::string> groups;
  for (const Outcome* failure : failures) {
    names.insert(failure->result.name);
    topics.insert(topic_of(*failure));
    groups.insert(protocol::group_of(failure->result.name));
  }
  if (names.size() == 1) return *names.begin();
  return topics.size() == 1 ? *topics.begin() : fmt::format("{}", fmt::join(groups, ", "));
}

std::string find_traceback(const std::string& log) {
  constexpr std::size_t most_bytes = 16 * KiB;
  const std::size_t start = std::min(log.find("Fatal Python error"), log.find("Traceback (most recent call last)"));
  if (start == std::string::npos) return "";
  return support::shortened(log.substr(start, log.find("\nExtension modules:", start) - start), most_bytes);
}

void add_own_evidence(Finding& finding, const Outcome& lead, const Pattern& pattern) {
  if (const std::string shared = pattern.describe(); !shared.empty() && !lead.task.info->is_numbered)
    finding.evidence.push_back("it fails only with " + shared);
  finding.evidence.insert(finding.evidence.end(), lead.evidence.begin(), lead.evidence.end());
  if (const protocol::Library& library = lead.task.suite->library; !library.description.empty())
    finding.evidence.push_back(fmt::format("the library is {}{}{}, in {}", library.name,
                                           library.version.empty() ? "" : " ", library.version, library.description));
  finding.source = lead.build.source;
  finding.build_log = lead.build.log;
  finding.traceback = find_traceback(lead.log);
}

// A card that is shown to be faulty accounts for all of its wrong results, through either API.
std::vector<Finding> blame_hardware(Outcomes& failures, const Outcomes& all) {
  std::vector<Finding> findings;
  Outcomes roots = failures;
  // The memory test says most about where the fault is.
  std::ranges::stable_sort(roots, {}, [](const Outcome* one) {
    return std::pair(one->result.fault.hardware.empty(), one->task.info->control != Control::memory_cells);
  });
  for (const Outcome* root : roots) {
    if (!is_raw(*root) || std::ranges::count(failures, root) == 0) continue;
    const Evidence evidence = gather_evidence(*root, all);
    if (!is_hardware_fault(evidence)) continue;
    Finding finding{{.cause = describe(*root, root->result.name)}, take(failures, [&](const Outcome& other) {
                      return other.task.target->device.hardware == root->task.target->device.hardware &&
                             other.result.symptom == Symptom::wrong_data;
                    })};
    std::ranges::stable_partition(finding.failures, [&](const Outcome* one) { return one == root; });
    assign_blame(evidence, finding);
    findings.push_back(std::move(finding));
  }
  return findings;
}

// A fault that is shown to be the user's own is one finding, whatever came of it on each device.
std::vector<Finding> blame_programs(Outcomes& failures, const Outcomes& all) {
  std::vector<Finding> findings;
  Outcomes shown = take(failures, [](const Outcome& one) { return !one.result.fault.program.empty(); });
  // A simulator says most about the fault, and a crash least.
  std::ranges::stable_sort(shown, {}, [](const Outcome* one) {
    return std::tuple(one->result.symptom != Symptom::bad_access, one->result.symptom, one->task.info->needs_bytes);
  });
  while (!shown.empty()) {
    const Outcome& lead = *shown.front();
    const Outcomes group =
        take(shown, [&](const Outcome& other) { return other.result.fault.program == lead.result.fault.program; });
    Finding finding{{.cause = describe(lead, subject_of(group))}, group};
    assign_blame(gather_evidence(lead), finding);
    add_own_evidence(finding, lead, find_pattern(group, all));
    findings.push_back(std::move(finding));
  }
  return findings;
}

// The raw failure of the most basic calls is taken to be the root of the others.
std::vector<Finding> blame_drivers(Outcomes& failures, const Outcomes& all) {
  std::vector<Finding> findings;
  Outcomes roots = all;
  std::erase_if(roots, [](const Outcome* one) {
    return !is_failure(one->result.status) || !one->result.fault.hardware.empty() ||
           !is_drivers_fault(gather_evidence(*one));
  });
  std::ranges::stable_sort(roots, {}, [](const Outcome* one) {
    const protocol::CaseInfo* info = one->task.info;
    const std::string& shape = one->result.shape;
    return std::tuple(
        info->rank == 0, info->rank, info->is_numbered, shape.empty(), words_of(shape).size(),
        info->is_numbered ? std::ssize(one->reduced.smallest.source) : info - one->task.suite->cases.data());
  });
  while (!roots.empty()) {
    const Outcome& root = *roots.front();
    const Outcomes siblings = take(roots, [&](const Outcome& other) { return is_sibling(root, other); });
    const Pattern pattern = find_pattern(siblings, all);
    const auto is_explained = [&](const Outcome& other) { return accounts_for(root, pattern, other); };
    take(roots, is_explained);
    Finding finding{{.cause = describe(root, subject_of(siblings))}, take(failures, is_explained)};
    if (finding.failures.empty()) continue;
    std::stable_partition(finding.failures.begin(), finding.failures.end(),
                          [&](const Outcome* one) { return one == &root; });
    finding.evidence.push_back(
        fmt::format("{} fails, and it calls the driver directly, with no binding between", root.result.name));
    add_own_evidence(finding, root, pattern);
    const auto others =
        std::count_if(finding.failures.begin(), finding.failures.end(), [](auto* one) { return !is_raw(*one); });
    if (others > 0)
      finding.evidence.push_back(fmt::format("cases that rest on it fail with the same symptom: {}", others));
    assign_blame(gather_evidence(root), finding);
    findings.push_back(std::move(finding));
  }
  return findings;
}

// Wrong results in two topics have one cause only if much of their group has them, or if they fail for the same words.
std::string find_kind(const Outcome& failure, const Outcomes& all) {
  constexpr std::size_t fewest_topics = 4;
  const Symptom symptom = failure.result.symptom;
  std::string kind = signature(failure);
  if (is_array_program(failure.task)) return kind + find_programs_cause(failure, all);
  if (symptom != Symptom::wrong_data && symptom != Symptom::bad_access) return kind;
  if (failure.task.info->layer == Layer::binding) return kind + find_operators_cause(failure, all);
  std::set<std::string> checked;
  std::set<std::string> failed;
  for (const Outcome* other : neighbours_of(failure, all)) {
    const protocol::Result& result = other->result;
    if (!was_checked(result.status) || protocol::group_of(result.name) != protocol::group_of(failure.result.name))
      continue;
    checked.insert(topic_of(*other));
    if (is_failure(result.status) && result.symptom == symptom) failed.insert(topic_of(*other));
  }
  if (failed.size() >= fewest_topics && 3 * failed.size() >= checked.size()) return kind;
  const auto words = find_topic_pattern(failure, all).words();
  return kind + (words.empty() ? topic_of(failure) : fmt::format("{}", words));
}

Finding weigh_first_group(Outcomes& failures, const Outcomes& all, const std::map<const Outcome*, std::string>& kinds) {
  const Outcome& first = *failures.front();
  const std::string& kind = kinds.at(&first);
  Outcomes group = take(failures, [&](const Outcome& other) {
    return other.task.target == first.task.target && other.task.suite->binding == first.task.suite->binding &&
           signature(other) == signature(first) && kinds.at(&other) == kind;
  });
  // One that was run again is the safest to hand on, and of those the smallest.
  std::iter_swap(group.begin(), std::ranges::min_element(group, {}, [](const Outcome* one) {
                   return std::tuple(one->result.shape.empty(), one->evidence.empty(), one->task.info->needs_bytes,
                                     words_of(one->result.shape).size(), one->reduced.smallest.source.size());
                 }));
  Finding finding{{.cause = describe(*group.front(), subject_of(group))}, group, kind};
  add_own_evidence(finding, *group.front(), find_pattern(group, all));
  assign_blame(gather_evidence(*group.front(), all), finding);
  return finding;
}

// A race shows on one driver every time and on another now and then, though no simulator is there to name it.
bool is_same_users_fault(const Finding& left, const Finding& right) {
  const auto is_open = [](const Finding& finding) {
    const Outcome& lead = *finding.failures.front();
    return lead.task.suite->is_users && lead.result.fault.program.empty() &&
           (finding.blame == Blame::program ||
            (finding.blame == Blame::unknown && lead.result.symptom == Symptom::wrong_data));
  };
  const auto is_same_case = [](const Outcome* one, const Outcome* other) {
    return one->task.info == other->task.info && one->result.symptom == other->result.symptom;
  };
  return is_open(left) && is_open(right) &&
         std::ranges::find_first_of(left.failures, right.failures, is_same_case) != left.failures.end();
}

// A binding's fault is one finding, on however many devices it shows.
bool is_same_fault(const Finding& left, const Finding& right) {
  const Outcome& first = *left.failures.front();
  const Outcome& second = *right.failures.front();
  if (is_same_users_fault(left, right)) return true;
  return left.blame == Blame::binding && right.blame == Blame::binding &&
         first.task.suite->binding == second.task.suite->binding && left.kind == right.kind;
}

}  // namespace

std::vector<record::Finding> diagnose(const std::vector<Outcome>& outcomes, const std::vector<Outcome>& controls) {
  Outcomes all;
  Outcomes failures;
  for (const Outcome& outcome : outcomes) {
    all.push_back(&outcome);
    if (is_failure(outcome.result.status)) failures.push_back(&outcome);
  }
  for (const Outcome& control : controls) {
    all.push_back(&control);
  }
  std::vector<Finding> findings = blame_hardware(failures, all);
  std::ranges::move(blame_programs(failures, all), std::back_inserter(findings));
  std::ranges::move(blame_drivers(failures, all), std::back_inserter(findings));
  std::map<const Outcome*, std::string> kinds;
  for (const Outcome* failure : failures) {
    kinds[failure] = find_kind(*failure, all);
  }
  while (!failures.empty()) {
    Finding finding = weigh_first_group(failures, all, kinds);
    const auto same =
        std::find_if(findings.begin(), findings.end(), [&](const Finding& one) { return is_same_fault(one, finding); });
    if (same == findings.end()) {
      findings.push_back(std::move(finding));
    } else {
      if (finding.blame == Blame::program && same->blame != Blame::program) std::swap(*same, finding);
      same->failures.insert(same->failures.end(), finding.failures.begin(), finding.failures.end());
    }
  }
  for (Finding& finding : findings) {
    for (const Outcome* failure : finding.failures) {
      finding.results.push_back(failure - outcomes.data());
    }
  }
  return {findings.begin(), findings.end()};
}

}  // namespace gpuassay::diagnosis
