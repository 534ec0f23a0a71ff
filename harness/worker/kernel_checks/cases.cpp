// The fixture that all kernel checks run in.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "fixture/trial.hpp"
#include "kernel_checks/lowering.hpp"
#include "launches/executor.hpp"
#include "launches/launch_case.hpp"

namespace gpuassay::kernel_checks {
namespace {

// Larger programs save little more, and take longer to narrow when they fail.
constexpr std::size_t most_in_program = 128;

std::map<std::string, Case>& cases() {
  static std::map<std::string, Case> all;
  return all;
}

/// The makers of numbered cases, by their names up to the number.
std::map<std::string, std::function<Case(std::uint64_t)>>& makers() {
  static std::map<std::string, std::function<Case(std::uint64_t)>> all;
  return all;
}

void add_planned_numbers(const std::vector<std::string>& planned) {
  for (const std::string& name : planned) {
    const auto maker = makers().find(name.substr(0, name.rfind('/')));
    if (maker != makers().end())
      cases().try_emplace(name, maker->second(std::stoull(name.substr(name.rfind('/') + 1))));
  }
}

/// The checks of all the cases that a worker has been given, and the programs that have been built of them.
class Pool {
 public:
  struct Member {
    std::string name;  ///< Of its case.
    Check check;
    raw::Object program = {};
    Source::Entry entry = {};
  };

  Pool(Target target, const protocol::Request& plan) : target_(std::move(target)) {
    const std::vector<std::string>& planned = plan.cases;
    add_planned_numbers(planned);
    // In the catalogue's order, so that the same cases give the same programs.
    for (const auto& [name, one] : cases()) {
      if (std::ranges::count(planned, name) == 0) continue;
      for (Check& check : one.checks(target_)) {
        if (const std::string missing = target_.first_missing(check.features); !missing.empty()) {
          missing_[name] = missing;
        } else {
          members_.push_back({name, std::move(check)});
        }
      }
    }
  }

  const Target& target() const { return target_; }

  /// Those checks of a case that the device has the features for. Throws Unsupported if there are none.
  std::vector<Member*> members_of(const std::string& name) {
    std::vector<Member*> found;
    for (Member& member : members_) {
      if (member.name == name) found.push_back(&member);
    }
    if (found.empty()) throw Unsupported(fmt::format("{} lacks {}", target_.device.id, missing_[name]));
    return found;
  }

  /// The members of the program that this one is in.
  std::vector<Member*> company_of(Member& member) {
    std::vector<Member*> company;
    for (Member& other : members_) {
      if (options_of(other.check, target_) != options_of(member.check, target_)) continue;
      if (company.size() == most_in_program && &other > &member) break;
      if (company.size() == most_in_program) company.clear();
      company.push_back(&other);
    }
    return company;
  }

 private:
  Target target_;
  std::vector<Member> members_;
  std::map<std::string, std::string> missing_;
};

std::vector<const Check*> checks_of(const std::vector<Pool::Member*>& members) {
  std::vector<const Check*> checks(members.size());
  std::ranges::transform(members, checks.begin(), [](const Pool::Member* member) { return &member->check; });
  return checks;
}

Workload workload_of(const Pool::Member& member, const protocol::Request& plan) {
  Inputs drawn(cases().at(member.name).is_quick && !plan.varies ? 0 : plan.seed, member.name + member.check.body);
  return member.check.workload(drawn);
}

class KernelCase final : public launches::LaunchCase {
 public:
  using LaunchCase::LaunchCase;

  void run() override {
    Pool& pool = find_pool();
    const std::vector<Pool::Member*> own = pool.members_of(trial().instance.info.name);
    for (Pool::Member* member : own) {
      if (!member->program) build(pool, pool.company_of(*member));
    }
    // Every check is run, so that a listed defect in one hides nothing in the next.
    MissTally tally;
    std::string first_miss;
    try {
      for (const Pool::Member* member : own) {
        const launches::Showing lowered =
            lower(member->entry, member->check, workload_of(*member, trial().session.plan()));
        const launches::Judgement judgement(
            lowered.launch, launches::execute(driver(), info(), member->program, lowered.launch), lowered.wording);
        judgement.add_to(tally);
        if (first_miss.empty()) first_miss = judgement.message();
        if (trial().note.empty()) trial().note = judgement.note();
        trial().shape = member->check.shape;
      }
    } catch (const std::exception& error) {
      if (first_miss.empty()) throw;
      tally.add_other(error.what());
    }
    if (!first_miss.empty()) throw WrongElements(first_miss, tally.misses());
  }

 private:
  // Its programs are left to the process's exit, as the context is.
  Pool& find_pool() const {
    static auto* const pools = new std::map<std::string, Pool>;
    const protocol::Request& plan = trial().session.plan();
    if (!pools->contains(plan.device)) pools->try_emplace(plan.device, describe_target(), plan);
    return pools->at(plan.device);
  }

  void build(const Pool& pool, const std::vector<Pool::Member*>& company) const {
    const Source source = write_source(checks_of(company), pool.target());
    const raw::Object program = launches::build(driver(), source.program);
    for (std::size_t index = 0; index < company.size(); ++index) {
      company[index]->program = program;
      company[index]->entry = source.entries[index];
    }
  }
};

// Each check alone, and only if none of those fails, each in the program that it shares.
void reduce(const worker::Steps& steps) {
  const launches::Trials trials(steps);
  Pool pool(trials.target(), steps.plan);
  const std::string& name = steps.instance.info.name;
  if (cases().at(name).reduce && steps.plan.cases.size() == 1) return cases().at(name).reduce(trials);
  for (const bool is_alone : {true, false}) {
    for (Pool::Member* member : pool.members_of(name)) {
      const std::vector<Pool::Member*> company = is_alone ? std::vector{member} : pool.company_of(*member);
      if (!is_alone && company.size() == 1) continue;
      const std::size_t which = std::ranges::find(company, member) - company.begin();
      if (auto smallest = show_fewest(trials, checks_of(company), which, workload_of(*member, steps.plan)))
        return trials.conclude(std::move(*smallest));
    }
  }
}

void register_case(const Case& added, bool is_numbered) {
  Grid grid = raw::grid(raw::kernels, added.rule).only_on(added.api).needs(4 * MiB).explains(added.explains);
  grid.shares_program = true;
  grid.reduce = reduce;
  grid.is_numbered = is_numbered;
  grid.has_fixed_inputs = !is_numbered;
  const std::size_t slash = added.name.find('/');
  std::vector<Axis> axes;
  for (const auto& [axis, value] : added.parameters) {
    axes.push_back({axis, {value}});
  }
  (added.is_quick ? grid.quick_products : grid.full_products).push_back(std::move(axes));
  const Registration registration(added.name.substr(0, slash).c_str(), added.name.substr(slash + 1).c_str(),
                                  std::move(grid),
                                  [](worker::Trial& trial) { return std::unique_ptr<Fixture>(new KernelCase(trial)); },
                                  false, {__FILE__, __LINE__});
}

}  // namespace

void add(Case added) {
  register_case(added, false);
  std::string whole_name = added.name;
  for (const auto& [axis, value] : added.parameters) {
    whole_name += "/" + value;
  }
  if (!cases().emplace(whole_name, std::move(added)).second)
    throw std::logic_error("two cases are named " + whole_name);
}

void add_numbered(const std::function<Case(std::uint64_t)>& make, std::uint64_t in_quick_tier,
                  std::uint64_t in_full_tier) {
  for (std::uint64_t number = 0; number < in_full_tier; ++number) {
    Case listed = make(number);
    listed.is_quick = number < in_quick_tier;
    register_case(listed, true);
    makers()[listed.name] = make;
  }
}

}  // namespace gpuassay::kernel_checks
