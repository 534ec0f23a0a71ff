// The fixture that all kernel checks run in.

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>

#include "fixture/trial.hpp"
#include "kernel_checks/reducer.hpp"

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

  Pool(raw::Driver& driver, const DeviceInfo& device, const protocol::Request& plan)
      : target_{driver.compiler(), device, plan.unoptimised} {
    const std::vector<std::string>& planned = plan.cases;
    add_planned_numbers(planned);
    // In the catalogue's order, so that the same cases give the same programs.
    for (const auto& [name, one] : cases()) {
      if (std::ranges::count(planned, name) == 0) continue;
      for (Check& check : one.checks(target_)) {
        const auto lacks = [&](const std::string& feature) {
          return !feature.empty() && !target_.features.contains(feature);
        };
        const auto missing = std::ranges::find_if(check.features, lacks);
        if (missing != check.features.end()) {
          missing_[name] = *missing;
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

class KernelCase final : public raw::RawCase {
 public:
  using RawCase::RawCase;

  void body() override {
    constexpr int digits = std::numeric_limits<Real>::digits;
    require(digits == 64 || digits == 113, "a host whose long double can serve as the reference");
    require_compiler();
    Pool& pool = find_pool();
    const std::vector<Pool::Member*> own = pool.members_of(name());
    if (trial().session.plan().reduces) reduce(pool, own);
    if (trial().session.plan().replays) return;
    // Every check is run, so that a listed defect in one hides nothing in the next.
    MissTally tally;
    std::string first_miss;
    try {
      for (Pool::Member* member : own) {
        if (!member->program) build(pool, pool.company_of(*member));
        const Workload workload = workload_of(*member);
        const Misses misses = execute(driver(), member->program, member->entry, member->check, workload);
        if (!misses.message.empty()) misses.add_to(tally, member->check, workload);
        if (first_miss.empty()) first_miss = misses.message;
        if (trial().note.empty()) trial().note = misses.note;
      }
    } catch (const std::exception& error) {
      if (first_miss.empty()) throw;
      tally.add_other(error.what());
    }
    if (!first_miss.empty()) throw WrongElements(first_miss, tally.misses());
  }

 private:
  const std::string& name() const { return trial().instance.info.name; }

  // Its programs are left to the process's exit, as the context is.
  Pool& find_pool() const {
    static auto* const pools = new std::map<std::string, Pool>;
    const protocol::Request& plan = trial().session.plan();
    return pools->try_emplace(plan.device, driver(), info(), plan).first->second;
  }

  Workload workload_of(const Pool::Member& member) const {
    const protocol::Request& plan = trial().session.plan();
    Inputs drawn(cases().at(name()).is_quick && !plan.varies ? 0 : plan.seed, name() + member.check.body);
    return member.check.workload(drawn);
  }

  void build(const Pool& pool, const std::vector<Pool::Member*>& company) const {
    const Source source = write_source(checks_of(company), pool.target());
    const raw::Object program = driver().compile(source.text, source.options);
    for (std::size_t index = 0; index < company.size(); ++index) {
      company[index]->program = program;
      company[index]->entry = source.entries[index];
    }
  }

  // Each check alone, and only if all of those pass, each in the program that it shares.
  void reduce(Pool& pool, const std::vector<Pool::Member*>& own) const {
    const Case& whole = cases().at(name());
    const Reducer reducer{driver(), pool.target(), name(), whole.rule, trial().session.tell, trial().session.plan()};
    if (whole.reduce) whole.reduce(reducer);
    if (reducer.request.replays) return;
    for (const Pool::Member* member : own) {
      reducer.try_one({&member->check}, 0, workload_of(*member));
    }
    for (Pool::Member* member : own) {
      const std::vector<Pool::Member*> company = pool.company_of(*member);
      reducer.try_one(checks_of(company), std::ranges::find(company, member) - company.begin(), workload_of(*member));
    }
  }
};

void register_case(const Case& added, bool is_numbered) {
  Grid grid = raw::grid(raw::kernels, added.rule).only_on(added.api).needs(4 * MiB).explains(added.explains);
  grid.shares_program = true;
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
