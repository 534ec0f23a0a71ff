// The rules of blame, as a table.

#include <gmock/gmock.h>

#include "diagnosis/blame.hpp"
#include "diagnosis/findings.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Status;
using protocol::Symptom;
using record::Blame;
using testing::ElementsAre;
using testing::HasSubstr;

struct Row {
  const char* situation;
  Evidence evidence;
  const char* blame;
  const char* advice;
};

const protocol::Fault killed{.signal = "SIGKILL"};
const protocol::Fault lacks_memory{.obstacle = protocol::Obstacle::no_memory};
const protocol::Fault lacks_module{.exception = "ModuleNotFoundError"};

// clang-format off
const std::vector<Row> rows{
    {"a driver dies as it is listed", {.stage = Stage::listing_devices, .fault = killed}, "driver", ""},
    {"a binding is absent", {.stage = Stage::importing, .is_installed = false}, "environment", ""},
    {"a binding does not import", {.stage = Stage::importing}, "binding", ""},
    {"a floor is missed", {.stage = Stage::meeting_floor}, "unknown", "nothing else on the device"},
    {"a raw case fails", {.stage = Stage::raw_case, .driver = "pocl 3.1"}, "driver", "newer driver than pocl 3.1"},
    {"a raw case crashes", {.stage = Stage::raw_case, .fault = {.signal = "SIGSEGV"}}, "driver", "newer driver"},
    {"a raw case is killed", {.stage = Stage::raw_case, .fault = killed}, "environment", "free some"},
    {"a raw case is flaky", {.stage = Stage::raw_case, .status = Status::flaky}, "unknown", "many times"},
    {"a raw case's kernel is wrong", {.stage = Stage::raw_case, .symptom = Symptom::bad_access}, "binding", "own code"},
    {"memory loses a bit", {.stage = Stage::raw_case, .fault = {.hardware = "the rest held"}}, "hardware", "vendor"},
    {"a like card passes", {.stage = Stage::raw_case, .symptom = Symptom::wrong_data, .like_cards = {"b"}}, "hardware", ""},
    {"a like card passes a flaky case",
     {.stage = Stage::raw_case, .status = Status::flaky, .symptom = Symptom::wrong_data, .like_cards = {"b"}}, "unknown", ""},
    {"a case is killed", {.fault = killed, .passing_bindings = {"cpp"}}, "environment", "free some"},
    {"a package is missing", {.fault = lacks_module, .passing_bindings = {"cpp"}}, "environment", "--python"},
    {"a case is flaky", {.status = Status::flaky, .same_code_passes = true}, "unknown", "many times"},
    {"a case takes more than its need",
     {.fault = {.exception = "gpuassay::OutOfMemory"}, .same_code_passes = true}, "binding", "own code"},
    {"a case leaks", {.symptom = Symptom::leak, .same_code_passes = true}, "binding", "own code"},
    {"another binding passes", {.passing_bindings = {"cpp"}, .binding = "{x}"}, "binding", "in the {x} binding"},
    {"another binding may work around a defect",
     {.passing_bindings = {"cpp"}, .listed_raw_defects = {"driver/fill"}}, "unknown", "second"},
    {"a compiler crashes", {.symptom = Symptom::crash, .fault = {.call = "nvrtcCompileProgram"}}, "driver", "newer"},
    {"a kernel may have crashed", {.symptom = Symptom::crash, .fault = {.call = "clFinish"}}, "unknown", "second"},
    {"a raw case gets no memory", {.stage = Stage::raw_case, .fault = lacks_memory}, "environment", "another program"},
    {"one binding gets no memory", {.fault = lacks_memory, .passing_bindings = {"cpp"}}, "binding", "own code"},
    {"a watchdog bites", {.fault = {.obstacle = protocol::Obstacle::watchdog}}, "environment", "no display"},
    {"a user's case passes elsewhere",
     {.is_users_case = true, .passing_devices = {"b"}, .same_code_passes = true}, "unknown", "specification"},
    {"a user's kernel is shown to race",
     {.status = Status::flaky, .fault = {.program = "line 4"}, .is_users_case = true}, "program", "correct your kernel"},
    {"a user's raw case is refused", {.stage = Stage::raw_case, .fault = {.program = "refused"}}, "program", "correct"},
    {"a user's case fails alike on all drivers",
     {.is_users_case = true, .uses_own_runtime = true, .failing_drivers = {"a", "b"}}, "program", "your kernel"},
    {"it does so through another binding", {.is_users_case = true, .failing_drivers = {"a", "b"}}, "binding", "own code"},
    {"a user's case has one driver", {.is_users_case = true, .failing_drivers = {"a"}}, "unknown", "Oclgrind"},
    {"there is one CUDA card", {.is_cuda = true}, "unknown", "compute-sanitizer"},
    {"all drivers fail alike", {.failing_drivers = {"a", "b"}}, "binding", "own code"},
    {"two drivers fail and one passes",
     {.passing_devices = {"c"}, .failing_drivers = {"a", "b"}, .same_code_passes = true, .has_tried_other_driver = true},
     "unknown", "report this"},
    {"the same code passes elsewhere",
     {.passing_devices = {"b"}, .failing_drivers = {"a"}, .same_code_passes = true}, "driver", "newer driver"},
    {"other code passes elsewhere", {.passing_devices = {"b"}, .has_tried_other_driver = true}, "unknown", "report this"},
    {"there is nothing to compare with", {.failing_drivers = {"a"}}, "unknown", "second"}};
// clang-format on

TEST(Blame, FollowsTheTable) {
  for (const Row& row : rows) {
    record::Finding finding;
    assign_blame(row.evidence, finding);
    EXPECT_EQ(to_string(finding.blame), row.blame) << row.situation;
    EXPECT_THAT(finding.advice, HasSubstr(row.advice)) << row.situation;
  }
}

TEST(Findings, TakeTheirRootFromRanksAndTheirGroupsFromFields) {
  const supervisor::Target target{};
  const supervisor::Suite suite{.command = {},
                                .cases = {{.name = "driver/late", .rank = 2, .layer = Layer::driver},
                                          {.name = "driver/basic", .rank = 1, .layer = Layer::driver},
                                          {"scan/a"},
                                          {"scan/b"}}};
  std::vector<supervisor::Outcome> outcomes;
  for (const char* status : {"CL_INVALID_VALUE", "CL_INVALID_VALUE", "CL_INVALID_EVENT", "CL_INVALID_VALUE"}) {
    const protocol::CaseInfo& info = suite.cases[outcomes.size()];
    outcomes.push_back({{&suite, &target, &info}, {info.name, Status::fail, Symptom::error, "all in the same words"}});
    outcomes.back().result.fault.driver_status = status;
  }
  const std::vector<record::Finding> findings = diagnose(outcomes, {});
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].blame, Blame::driver);
  EXPECT_THAT(findings[0].results, ElementsAre(1, 0, 3));
  EXPECT_EQ(findings[1].blame, Blame::unknown);
  EXPECT_THAT(findings[1].results, ElementsAre(2));
}

TEST(Findings, TakeNoCaseForRawByItsName) {
  const supervisor::Target target{};
  const supervisor::Suite suite{.command = {}, .cases = {{.name = "math/mine", .rule = "A rule."}}, .is_users = true};
  const supervisor::Outcome failure{{&suite, &target, suite.cases.data()},
                                    {"math/mine", Status::fail, Symptom::wrong_data}};
  EXPECT_EQ(diagnose({failure}, {}).at(0).blame, Blame::unknown);
}

TEST(Findings, JoinAUsersCaseThatIsWrongOnOneDriverAndFlakyOnAnother) {
  supervisor::Target first{};
  supervisor::Target second{};
  first.device = {.id = "first", .driver_name = "first"};
  second.device = {.id = "second", .driver_name = "second"};
  const supervisor::Suite suite{.command = {}, .cases = {{"own/race"}, {"own/other"}}, .is_users = true};
  const auto wrong = [&](const supervisor::Target& target, std::size_t index, Status status) {
    return supervisor::Outcome{{&suite, &target, &suite.cases[index]},
                               {suite.cases[index].name, status, Symptom::wrong_data}};
  };
  const std::vector<record::Finding> findings =
      diagnose({wrong(first, 0, Status::fail), wrong(second, 0, Status::flaky), wrong(second, 1, Status::fail)}, {});
  ASSERT_EQ(findings.size(), 2);
  EXPECT_THAT(findings[0].results, ElementsAre(0, 1));
  EXPECT_THAT(findings[1].results, ElementsAre(2));
}

TEST(Findings, CountAListedDefectOnlyForCasesThatShareItsParameters) {
  const supervisor::Target target{};
  const supervisor::Suite own{
      .command = {},
      .cases = {
          {.name = "driver/format/half", .parameters = {{"format", "half"}}, .explains = {"*"}, .layer = Layer::driver},
          {.name = "driver/format/int", .parameters = {{"format", "int"}}, .explains = {"*"}, .layer = Layer::driver},
          {.name = "texture/format/half", .parameters = {{"format", "half"}}},
          {.name = "lifetime/exit"}}};
  const supervisor::Suite other{.command = {}, .binding = "other"};
  const auto blame_for = [&](const protocol::CaseInfo& info) {
    const auto outcome = [&](const auto& suite, const auto& one, Status status) {
      const Symptom symptom = status == Status::pass ? Symptom::none : Symptom::wrong_data;
      return supervisor::Outcome{{&suite, &target, &one}, {one.name, status, symptom}};
    };
    return diagnose({outcome(other, info, Status::fail)},
                    {outcome(own, own.cases[0], Status::known), outcome(own, own.cases[1], Status::pass),
                     outcome(own, info, Status::pass)})
        .at(0)
        .blame;
  };
  EXPECT_EQ(blame_for(own.cases[2]), Blame::unknown);
  EXPECT_EQ(blame_for(own.cases[3]), Blame::binding);
}

TEST(Findings, BlameAListedBuiltInOnlyForOperandsThatItGetsWrong) {
  const supervisor::Target target{};
  const supervisor::Suite own{
      .command = {}, .cases = {{.name = "math/tanh", .explains = {"operators/tanh"}, .layer = Layer::compiler}}};
  const supervisor::Suite other{
      .command = {}, .binding = "other", .cases = {{.name = "operators/tanh", .layer = Layer::binding}}};
  const auto wrong_for = [&](const supervisor::Suite& suite, Status status, const char* operand) {
    supervisor::Outcome outcome{{&suite, &target, suite.cases.data()},
                                {suite.cases[0].name, status, Symptom::wrong_data}};
    outcome.result.fault.misses = {{.traits = {{"x", operand}}, .count = 1}};
    return outcome;
  };
  const supervisor::Outcome listed = wrong_for(own, Status::known, "positive inf");
  EXPECT_EQ(diagnose({wrong_for(other, Status::fail, "positive inf")}, {listed}).at(0).blame, Blame::driver);
  EXPECT_EQ(diagnose({wrong_for(other, Status::fail, "positive normal")}, {listed}).at(0).blame, Blame::binding);
}

TEST(Findings, NameTheCompilerWhereItIsNoPartOfTheDriver) {
  supervisor::Target target{};
  target.device = {.api = "cuda", .driver = "cuda 13.0", .compiler_version = "13.5"};
  const supervisor::Suite own{
      .command = {},
      .cases = {{.name = "math/sin", .layer = Layer::compiler}, {.name = "driver/fill", .layer = Layer::driver}}};
  const auto advice_for = [&](const protocol::CaseInfo& info) {
    return diagnose({{{&own, &target, &info}, {info.name, Status::fail, Symptom::wrong_data}}}, {}).at(0).advice;
  };
  EXPECT_THAT(advice_for(own.cases[0]), testing::HasSubstr("newer compiler than NVRTC 13.5"));
  EXPECT_THAT(advice_for(own.cases[1]), testing::HasSubstr("newer driver than cuda 13.0"));
}

}  // namespace
}  // namespace gpuassay::diagnosis
