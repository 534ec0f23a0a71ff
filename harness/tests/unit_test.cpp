// The parts of the harness that need no process or device.

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "cli/arguments.hpp"
#include "diagnosis/version_range.hpp"
#include "gpuassay/byte_size.hpp"
#include "gpuassay/expect.hpp"
#include "gpuassay/references.hpp"
#include "reports/report.hpp"
#include "supervisor/scheduler.hpp"
#include "support/text.hpp"
#include "timing/sampling.hpp"

namespace gpuassay {
namespace {

using testing::HasSubstr;

TEST(Sizes, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(cli::parse_size("256MiB"), 256 * MiB);
  EXPECT_EQ(cli::parse_size("1.5 GB"), 1'500'000'000);
  EXPECT_EQ(cli::parse_size("512m"), 512 * MiB);
  EXPECT_EQ(cli::parse_size(" 4096 "), 4096);
  for (const char* bad : {"", "MiB", "-1g", "0", "1,5 GB", "12 apples", "nan", "inf", "1e30g"}) {
    EXPECT_THROW(cli::parse_size(bad), support::UsageError) << bad;
  }
}

TEST(VersionRange, ComparesAsManyNumbersAsAConditionHas) {
  using diagnosis::VersionRange;
  EXPECT_TRUE(VersionRange("22.3").contains("22.3.6"));
  EXPECT_FALSE(VersionRange("22.3").contains("22.30"));
  EXPECT_TRUE(VersionRange(">= 3.1, <=5").contains("5.9+debian"));
  EXPECT_FALSE(VersionRange(">=3.1, <5").contains("5.0"));
  EXPECT_TRUE(VersionRange(">3.9").contains("3.10"));
  EXPECT_FALSE(VersionRange("!=3").contains("3.1"));
  EXPECT_FALSE(VersionRange("<4").contains("unknown"));
  EXPECT_THROW(VersionRange("=>3"), std::invalid_argument);
  EXPECT_THROW(VersionRange("3 to 4"), std::invalid_argument);
  EXPECT_THROW(VersionRange("3.1 3.2"), std::invalid_argument);
}

TEST(Text, IsCleanedWithoutLosingGoodCharacters) {
  EXPECT_EQ(support::clean_text("a\té\n\x1b\xC2\x9B"), "a\té\n\\x1b\\x9b");
  EXPECT_EQ(support::valid_utf8("\xED\xA0\x80x\xE2\x82"), "\uFFFD\uFFFD\uFFFDx\uFFFD\uFFFD");
  EXPECT_EQ(support::first_line("aé\nb", 2), "a...");
}

TEST(Protocol, PassesOverUnknownRecordsAndRefusesMalformedOnes) {
  EXPECT_FALSE(protocol::decode_record(R"({"record": "from a later version"})"));
  EXPECT_TRUE(protocol::decode_record(R"({"record": "result", "exception": null, "signal": 11})"));
  EXPECT_THROW(protocol::decode_record(R"({"record": "result", "status": "great"})"), std::runtime_error);
  EXPECT_THROW(protocol::decode_record(std::string(100000, '[')), std::runtime_error);
}

TEST(Protocol, ReadsAnOptionalFlag) {
  const auto record = protocol::decode_record(R"({"record": "case", "name": "a/b", "shares_program": true})");
  ASSERT_TRUE(record);
  EXPECT_TRUE(std::get<protocol::CaseInfo>(record.value_or(protocol::End{})).shares_program);
}

TEST(Protocol, QuotesAMalformedLineInWholeCharacters) {
  std::string line = R"({"record": "result", "status": ")";
  for (int count = 0; count < 200; ++count) {
    line += "é";
  }
  const std::string said = expect_error<std::runtime_error>([&] { protocol::decode_record(line + "\"}"); }).what();
  EXPECT_EQ(said, support::valid_utf8(said));
}

TEST(Summary, KeepsApartTwoPeersWithNoTimeOfOursBesideThem) {
  const supervisor::Suite suite{};
  const supervisor::Target target{};
  const protocol::CaseInfo info{};
  record::Run report;
  for (const char* peer : {"first", "second"}) {
    const protocol::Measurement measured{.name = "scan/sum", .peer = peer, .seconds = 0.125};
    supervisor::add_outcome(report, {{&suite, &target, &info}, {.status = protocol::Status::pass}, {measured}});
  }
  EXPECT_THAT(reports::format_summary(report, false), HasSubstr("125.00 ms by first; 125.00 ms by second"));
}

TEST(JUnit, ShowsAFindingThatFailsNoCase) {
  record::Run run;
  run.complete = true;
  run.results.push_back({{"opencl:pocl:0", "cpp"}, {.name = "memory/copy", .status = protocol::Status::pass}});
  run.add({.cause = "it is slow", .is_warning = true});
  EXPECT_THAT(reports::format_junit(run), HasSubstr(R"(failures="0")"));
  EXPECT_THAT(reports::format_junit(run), testing::Not(HasSubstr("it is slow")));
  run.add({.cause = "it is wrong"});
  EXPECT_THAT(reports::format_junit(run), HasSubstr("it is wrong</failure>"));
}

TEST(Inputs, AreTheSpecifiedWords) {
  // Worked out in Python from docs/formats.md.
  Inputs inputs(7, "scan/sum");
  EXPECT_EQ(inputs.word(), 0x3beaa67ca165c448U);
  EXPECT_EQ(inputs.between(-9, 9), 0);
  EXPECT_NE(Inputs(8, "scan/sum").word(), Inputs(7, "scan/sum").word());
}

TEST(Comparison, CountsAndPlacesDifferences) {
  const HostArray zeros(Dtype::of<float>(), {3, 4});
  HostArray other = zeros;
  other.set(6, -0.0L);
  other.set(11, NAN);
  EXPECT_THAT(expect_error<Mismatch>([&] { expect_equal(other, zeros); }).what(),
              HasSubstr("2 of 12 elements differ; the first is at (1, 2): got -0, expected 0"));
  expect_error<Mismatch>([&] { expect_near(other, std::vector<long double>(12), [](auto) { return 1e9; }); },
                         {"1 of 12"});
}

TEST(SummationBound, FollowsTheTypesPrecision) {
  EXPECT_EQ(reference::summation_bound(Dtype::named("float16"), 1 << 10), 1);
  EXPECT_EQ(reference::summation_bound(Dtype::named("float32"), 1 << 23), 1);
}

TEST(HostSampler, FollowsTheSpecificationsFormulas) {
  HostArray texels(Dtype::of<float>(), {1, 2});
  texels.set(0, 10);
  texels.set(1, 20);
  const auto at = [&](Address address, float x) {
    const TextureOptions options{.normalized_coordinates = true, .filter = Filter::linear, .address = address};
    return reference::Sampler(texels, options).sample({x, 0.5F, 0})[0];
  };
  EXPECT_EQ(at(Address::clamp, 0.375F), 12.5);
  EXPECT_EQ(at(Address::clamp, 0), 10);
  EXPECT_EQ(at(Address::border, 0), 5);
  EXPECT_EQ(at(Address::wrap, 0), 15);
  EXPECT_EQ(at(Address::mirror, -0.75F), 20);
}

std::size_t samples_taken(double (*value_of)(int)) {
  int count = 0;
  const timing::StoppingRule rule{.shortest_seconds = 0.2, .longest_seconds = 1};
  return timing::sample(
             rule, [&] { return value_of(count++); }, [&] { return count / 128.0; })
      .kept.size();
}

TEST(Sampling, StopsWhenSteadyOrOutOfTime) {
  EXPECT_EQ(samples_taken([](int index) { return index == 3 ? 100.0 : 1.0; }), 26);
  EXPECT_EQ(samples_taken([](int index) { return 1.0 + index % 2; }), 128);
}

TEST(Sampling, DropsThrottledSamplesAndEndsIfAllAre) {
  int count = 0;
  const timing::StoppingRule rule{.shortest_seconds = 0.2, .longest_seconds = 1};
  const auto now = [&] { return count / 128.0; };
  const auto every_fourth = [&] { return ++count % 4 == 0 ? std::nullopt : std::optional(1.0); };
  const timing::Samples some = timing::sample(rule, every_fourth, now);
  EXPECT_EQ(some.kept.size(), 20);
  EXPECT_EQ(some.dropped, 6);
  const auto all = [&] { return ++count > 0 ? std::nullopt : std::optional(1.0); };
  const timing::Samples none = timing::sample(rule, all, now);
  EXPECT_TRUE(none.kept.empty());
  EXPECT_EQ(none.dropped, 128);
}

// The most of these batches, all on one GPU, that ever ran at once.
int most_at_once(const std::vector<protocol::CaseInfo>& infos, std::optional<std::size_t> budget,
                 std::size_t free_bytes) {
  const supervisor::Target target{
      {.hardware = "gpu", .kind = protocol::Kind::gpu, .memory_bytes = 8 * GiB, .free_bytes = free_bytes}, "", {}};
  std::vector<supervisor::Batch> batches;
  batches.reserve(infos.size());
  for (const protocol::CaseInfo& info : infos) {
    batches.push_back({{nullptr, &target, &info}});
  }
  std::atomic<int> running = 0;
  std::atomic<int> most = 0;
  supervisor::schedule(batches, 4, {.memory_budget = budget}, [&](const supervisor::Batch&) {
    most = std::max(most.load(), ++running);
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    --running;
  });
  return most;
}

TEST(Scheduler, SharesADeviceOnlyAsFarAsMemoryGoes) {
  const std::vector<protocol::CaseInfo> three(3, {.needs_bytes = 10 * MiB});
  EXPECT_EQ(most_at_once(three, 25 * MiB, 8 * GiB), 2);
  EXPECT_EQ(most_at_once(three, 5 * MiB, 8 * GiB), 1);
  EXPECT_EQ(most_at_once(three, {}, GiB), 1);
  EXPECT_EQ(most_at_once({{.exclusive = true}, {}, {.exclusive = true}}, {}, 8 * GiB), 1);
}

}  // namespace
}  // namespace gpuassay
