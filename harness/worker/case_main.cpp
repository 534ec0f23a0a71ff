// The entry point of a program of cases: it runs them as GoogleTest tests.

#include <gtest/gtest.h>

#include "worker/channel.hpp"

namespace gpuassay::worker {
namespace {

using protocol::Status;

// Adds what GoogleTest's own assertions found in the running test.
void merge_assertions(protocol::Result& result) {
  const testing::TestResult& test = *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int index = 0; index < test.total_part_count() && result.status != Status::fail; ++index) {
    const testing::TestPartResult& part = test.GetTestPartResult(index);
    if (part.skipped()) {
      result.status = Status::unsupported;
      result.message = *part.message() != '\0' ? part.message() : "skipped with GTEST_SKIP";
    } else if (part.failed()) {
      const std::string file = part.file_name() != nullptr ? part.file_name() : "";
      result.status = Status::fail;
      result.symptom = protocol::Symptom::wrong_data;
      result.message =
          file.substr(file.rfind('/') + 1) + ":" + std::to_string(part.line_number()) + ": " + part.message();
    }
  }
}

class CaseTest : public testing::Test {
 public:
  CaseTest(Channel& channel, DeviceSession& session, const Instance& instance)
      : channel_(channel), session_(session), instance_(instance) {}

  void TestBody() override {
    if (!channel_.is_open()) return;
    channel_.begin(instance_);
    TrialResult outcome = run_trial(session_, instance_);
    const protocol::Result own = outcome.result;
    merge_assertions(outcome.result);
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
  if (channel.is_supervised()) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
  }
  for (const auto& [session, instances] : assignments) {
    // GoogleTest's filters cannot hold a colon.
    std::string suite = session->plan().device;
    std::replace(suite.begin(), suite.end(), ':', '_');
    for (const Instance* instance : instances) {
      const Registration::Place& place = instance->definition->place;
      testing::RegisterTest(
          suite.c_str(), instance->info.name.c_str(), nullptr, nullptr, place.file, place.line,
          [&channel, own = session.get(), instance] { return new CaseTest(channel, *own, *instance); });
    }
  }
  return RUN_ALL_TESTS();
}

}  // namespace
}  // namespace gpuassay::worker

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return gpuassay::worker::worker_main(argc, argv, gpuassay::worker::run_cases);
}
