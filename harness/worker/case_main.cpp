// The entry point of a program of cases: it runs them as GoogleTest tests.

#include <gtest/gtest.h>

#include <algorithm>

#include "worker/channel.hpp"

namespace gpuassay::worker {
namespace {

using protocol::Status;

// Adds what GoogleTest's own assertions found.
void merge_assertions(const testing::TestResult& test, protocol::Result& result) {
  for (int index = 0; index < test.total_part_count() && result.status != Status::fail; ++index) {
    const testing::TestPartResult& part = test.GetTestPartResult(index);
    if (part.skipped()) {
      result.status = Status::unsupported;
      result.message = *part.message() != '\0' ? part.message() : "skipped with GTEST_SKIP";
    } else if (part.failed()) {
      const std::string file = part.file_name() != nullptr ? part.file_name() : "";
      result.status = Status::fail;
      result.symptom = protocol::Symptom::wrong_data;
      result.message = file.empty() ? part.message()
                                    : file.substr(file.rfind('/') + 1) + ":" + std::to_string(part.line_number()) +
                                          ": " + part.message();
    }
    if (result.status != Status::pass) result.note.clear();
  }
}

std::string name_of(const testing::TestInfo& test) {
  return std::string(test.test_suite_name()) + "." + test.name();
}

// Before any case is registered with GoogleTest, these are the program's own TESTs.
std::vector<const testing::TestInfo*> plain_tests() {
  std::vector<const testing::TestInfo*> tests;
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int suite = 0; suite < all.total_test_suite_count(); ++suite) {
    for (int test = 0; test < all.GetTestSuite(suite)->total_test_count(); ++test) {
      tests.push_back(all.GetTestSuite(suite)->GetTestInfo(test));
    }
  }
  return tests;
}

void add_plain_tests() {
  for (const testing::TestInfo* test : plain_tests()) {
    const std::string name = name_of(*test);
    const bool is_disabled = name.starts_with("DISABLED_") || name.find(".DISABLED_") != std::string::npos ||
                             name.find("/DISABLED_") != std::string::npos;
    Grid grid;
    grid.layer = Layer::host;
    if (!is_disabled) Registration("gtest", name.c_str(), grid, nullptr, false, {test->file(), test->line()});
  }
}

/// Reports the plain tests that a supervisor asked for, and keeps the others from running.
class PlainTests : public testing::EmptyTestEventListener {
 public:
  PlainTests(Channel& channel, const std::vector<const Instance*>& instances) : channel_(channel) {
    for (const Instance* instance : instances) {
      if (instance->definition->factory == nullptr) asked_[instance->definition->name] = instance;
    }
    std::string filter = "-";
    for (const testing::TestInfo* test : plain_tests()) {
      if (!asked_.contains(name_of(*test))) filter += name_of(*test) + ":";
    }
    testing::GTEST_FLAG(filter) = filter;
  }

  // A suite that starts after the supervisor has said to stop is the next worker's to report.
  void OnTestSuiteStart(const testing::TestSuite& /*suite*/) override { was_set_up_ = channel_.is_open(); }

  void OnTestStart(const testing::TestInfo& test) override {
    if (!channel_.is_open()) GTEST_SKIP();
    if (asked_.contains(name_of(test))) channel_.begin(*asked_.at(name_of(test)));
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    if (!channel_.is_open() || !asked_.contains(name_of(test))) return;
    protocol::Result result{.name = asked_.at(name_of(test))->info.name,
                            .status = Status::pass,
                            .seconds = 1e-3 * static_cast<double>(test.result()->elapsed_time())};
    const testing::TestResult& set_up = testing::UnitTest::GetInstance()->current_test_suite()->ad_hoc_test_result();
    merge_assertions(set_up, result);
    merge_assertions(*test.result(), result);
    // A summary shows a message's first line, and an assertion's values come after that.
    std::ranges::replace(result.message, '\n', ' ');
    was_set_up_ = set_up.Passed();
    channel_.report({result, {}});
  }

  void OnTestSuiteEnd(const testing::TestSuite& suite) override {
    if (was_set_up_) merge_assertions(suite.ad_hoc_test_result(), outside_);
  }

  /// Throws if something failed that belongs to no test, such as the tearing down of a suite.
  void finish() {
    merge_assertions(testing::UnitTest::GetInstance()->ad_hoc_test_result(), outside_);
    if (outside_.status == Status::fail) throw std::runtime_error(outside_.message);
  }

 private:
  Channel& channel_;
  std::map<std::string, const Instance*> asked_;
  bool was_set_up_ = true;
  protocol::Result outside_;
};

class CaseTest : public testing::Test {
 public:
  CaseTest(Channel& channel, DeviceSession& session, const Instance& instance)
      : channel_(channel), session_(session), instance_(instance) {}

  void TestBody() override {
    if (!channel_.is_open()) return;
    channel_.begin(instance_);
    TrialResult outcome = run_trial(session_, instance_, [] { return HasFailure() || IsSkipped(); });
    const protocol::Result own = outcome.result;
    merge_assertions(*testing::UnitTest::GetInstance()->current_test_info()->result(), outcome.result);
    if (!channel_.is_supervised() && !outcome.result.note.empty()) std::puts(outcome.result.message.c_str());
    channel_.report(outcome);
    const Registration::Place& place = instance_.definition->place;
    if (own.status == Status::fail) ADD_FAILURE_AT(place.file, place.line) << own.message;
    if (own.status == Status::unsupported || own.status == Status::no_room) GTEST_SKIP() << own.message;
  }

 private:
  Channel& channel_;
  DeviceSession& session_;
  const Instance& instance_;
};

int run_cases(Channel& channel, const std::vector<Assignment>& assignments) {
  PlainTests* plain = nullptr;
  if (channel.is_supervised()) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    plain = new PlainTests(channel, assignments.front().instances);
    listeners.Append(plain);
  }
  for (const auto& [session, instances] : assignments) {
    // GoogleTest's filters cannot hold a colon.
    std::string suite = session->plan().device;
    std::replace(suite.begin(), suite.end(), ':', '_');
    for (const Instance* instance : instances) {
      if (instance->definition->factory == nullptr) continue;
      const Registration::Place& place = instance->definition->place;
      testing::RegisterTest(
          suite.c_str(), instance->info.name.c_str(), nullptr, nullptr, place.file, place.line,
          [&channel, own = session.get(), instance] { return new CaseTest(channel, *own, *instance); });
    }
  }
  const int status = RUN_ALL_TESTS();
  if (plain != nullptr) plain->finish();
  return status;
}

}  // namespace
}  // namespace gpuassay::worker

int main(int argc, char** argv) {
  // A death test may start the program again, to run just its statement.
  const bool is_to_die = std::any_of(
      argv, argv + argc, [](std::string_view word) { return word.starts_with("--gtest_internal_run_death_test"); });
  testing::InitGoogleTest(&argc, argv);
  if (is_to_die) return RUN_ALL_TESTS();
  gpuassay::worker::add_plain_tests();
  return gpuassay::worker::worker_main(argc, argv, gpuassay::worker::run_cases);
}
