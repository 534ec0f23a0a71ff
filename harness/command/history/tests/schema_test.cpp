// Migrations of the kinds that a later release may need, applied to a history of schema 1.

#include "history/schema.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "history/archive.hpp"
#include "history/store.hpp"
#include "support/errors.hpp"

namespace gpuassay::history {
namespace {

constexpr std::string_view doubles_times = "UPDATE measurements SET seconds = 2 * seconds";
constexpr std::string_view rebuilds_visits =
    "CREATE TABLE copy (id INTEGER PRIMARY KEY, run, device, label, name, driver, clock);"
    "INSERT INTO copy SELECT *, 0 FROM visits; DROP TABLE visits; ALTER TABLE copy RENAME TO visits";

std::string contents(const std::string& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

class Migration : public testing::Test {
 protected:
  Migration() { Database(file_, true).execute_script(contents(GPUASSAY_SCHEMA_1)); }
  ~Migration() override { std::filesystem::remove(file_); }

  const std::string& file() const { return file_; }

  Database open_with(const Migrations& later) const {
    Migrations all = released_migrations();
    all.insert(all.end(), later.begin(), later.end());
    return open_history(file_, IfAbsent::refuse, all);
  }

  std::vector<double> times_after(const Migrations& later) const {
    Database database = open_with(later);
    const Archive archive(database);
    return archive.timeline(archive.devices().at(0)).series.at(0).times.values;
  }

 private:
  std::string file_ = testing::TempDir() + "gpuassay-migration-" + std::to_string(getpid());
};

TEST_F(Migration, EachRunsOnceAndInOrder) {
  const double first = times_after({}).at(0);
  constexpr std::string_view adds_one = "UPDATE measurements SET seconds = seconds + 1";
  EXPECT_EQ(times_after({doubles_times}).at(0), 2 * first);
  EXPECT_EQ(times_after({doubles_times}).at(0), 2 * first);
  EXPECT_EQ(times_after({doubles_times, adds_one, doubles_times}).at(0), 2 * (2 * first + 1));
}

TEST_F(Migration, RebuildingATableKeepsWhatRefersToIt) {
  const std::vector<double> times = times_after({});
  EXPECT_EQ(times.size(), 8);
  EXPECT_EQ(times_after({rebuilds_visits}), times);
}

TEST_F(Migration, OneThatFailsUndoesThoseBeforeIt) {
  open_with({});
  const std::string before = contents(file());
  EXPECT_THROW(open_with({doubles_times, "DROP TABLE absent"}), std::runtime_error);
  EXPECT_EQ(contents(file()), before);
}

TEST_F(Migration, RunsOnceThoughManyOpenTheFileAtOnce) {
  const double first = times_after({}).at(0);
  Database holder = open_with({});
  std::vector<std::jthread> openers(4);
  {
    // Each reads the old version, and then waits for this lock.
    const Transaction lock(holder, Transaction::Access::write);
    for (std::jthread& opener : openers) {
      opener = std::jthread([&] { open_with({doubles_times}); });
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  openers.clear();
  EXPECT_EQ(times_after({doubles_times}).at(0), 2 * first);
}

TEST_F(Migration, ShutsOutAnEarlierReleaseEvenIfItHasTheFileOpen) {
  Database earlier = open_with({});
  open_with({doubles_times});
  EXPECT_THROW(open_with({}), support::UsageError);
  EXPECT_THROW(add_runs(earlier, {history::LoadedRun{}}), support::UsageError);
}

}  // namespace
}  // namespace gpuassay::history
