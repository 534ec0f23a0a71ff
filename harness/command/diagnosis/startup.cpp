#include "diagnosis/startup.hpp"

#include "diagnosis/blame.hpp"
#include "diagnosis/findings.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

void add_failure(record::Run& run, const std::string& device, const supervisor::Suite& suite, protocol::Result result,
                 const KnownDefects& defects, const Evidence& evidence, record::Finding finding) {
  defects.apply({run.device(device), suite.binding, suite.version}, result);
  finding.results = {run.results.size()};
  record::Result& added = run.results.emplace_back(record::Result{{device, suite.binding}, result});
  added.layer = evidence.stage == Stage::listing_devices ? Layer::driver : Layer::binding;
  assign_blame(evidence, finding);
  if (is_failure(result.status)) run.add(std::move(finding));
}

}  // namespace

void add_failed_listing(record::Run& run, const supervisor::Search& search, const KnownDefects& defects,
                        const std::string& rerun) {
  if (!search.failure) return;
  add_failure(run, search.id, {}, *search.failure, defects, {.stage = Stage::listing_devices},
              {.cause = search.place + ": " + support::first_line(search.failure->message, cause_bytes),
               .advice = search.problems.back().advice,
               .rerun = rerun});
}

void add_failed_import(record::Run& run, const supervisor::FailedImport& failed, const KnownDefects& defects,
                       const std::string& rerun) {
  const auto& [suite, result, problem] = failed;
  run.bindings[suite.binding] = suite.version;
  add_failure(run, record::no_device, suite, result, defects,
              {.stage = Stage::importing, .is_installed = problem.kind != "not-installed"},
              {.cause = support::first_line(problem.cause, cause_bytes),
               .evidence = {support::clean_text(suite.command[0]) + " was only asked to import it"},
               .advice = problem.advice,
               .rerun = rerun});
}

void add_idle_bindings(record::Run& run, const std::vector<supervisor::Task>& cases) {
  for (const auto& [suite, target, info, seed] : cases) {
    if (run.devices.empty() || suite->binding == record::own_binding) continue;
    if (!run.bindings.emplace(suite->binding, suite->version).second) continue;
    run.results.push_back({{record::no_device, suite->binding},
                           {.name = supervisor::start_case,
                            .status = protocol::Status::unsupported,
                            .message = "it takes only " + info->api + " devices, and none was chosen"}});
  }
}

}  // namespace gpuassay::diagnosis
