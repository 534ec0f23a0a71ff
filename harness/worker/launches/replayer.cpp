#include "launches/replayer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "gpuassay/driver_call.hpp"
#include "launch/file.hpp"
#include "launches/executor.hpp"
#include "record/protocol.hpp"
#include "recording/replay.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace gpuassay::launches {
namespace {

using recording::Reply;

constexpr double seconds_of_repeats = 1;
constexpr std::size_t most_results = 4;

class Replayer {
 public:
  explicit Replayer(const std::string& id) : device_(find_device(id)), driver_(raw::make_driver(device_)) {
    driver_->tries_large_groups = true;
    if (features_.contains(raw::exact_division)) features_.insert(recording::exact_division);
  }

  Reply answer(const std::string& task, const std::filesystem::path& file) {
    Reply reply{.features = features_};
    try {
      const launch::Launch launch = launch::read_launch(file);
      const raw::Object program = built(launch.program);
      if (task == "build") return reply;
      reply.parameters = driver_->parameters(program, launch.kernel).value_or(reply.parameters);
      if (task == "inspect") return reply;
      const auto start = support::Clock::now();
      // By how often each came.
      std::map<launch::Bytes, std::uint64_t> results;
      do {
        ++results[execute(*driver_, device_.info(), program, launch).pack()];
        ++reply.runs;
        reply.seconds = support::seconds_since(start);
      } while (task == "repeat" && reply.seconds < seconds_of_repeats && results.size() < most_results);
      const auto [rarest, commonest] =
          std::ranges::minmax_element(results, {}, [](const auto& one) { return one.second; });
      reply.odd_runs = reply.runs - commonest->second;
      support::write_file(recording::outputs_of(file), rarest->first);
    } catch (const std::exception& error) {
      const bool is_lacking = dynamic_cast<const Unsupported*>(&error) != nullptr;
      reply.ending = is_lacking ? Reply::Ending::unsupported : Reply::Ending::failed;
      reply.call = FailedCall::of(error).call;
      reply.message = error.what();
    }
    return reply;
  }

 private:
  raw::Object built(const launch::Program& program) {
    constexpr std::size_t most_programs = 256;
    if (programs_.size() == most_programs) programs_.clear();
    raw::Object& kept = programs_[launch::side_file_name(program.text) + program.options];
    if (!kept) kept = build(*driver_, program);
    return kept;
  }

  Device device_;
  std::unique_ptr<raw::Driver> driver_;
  std::set<std::string> features_ = driver_->compiler().features;
  std::map<std::string, raw::Object> programs_;
};

}  // namespace

int replay(const std::string& device_id, const std::filesystem::path& folder) {
  fcntl(protocol::record_descriptor, F_SETFD, FD_CLOEXEC);
  Replayer replayer(device_id);
  for (std::string task, name; std::cin >> task >> name;) {
    replayer.answer(task, folder / name).save(folder / name);
    std::fflush(nullptr);
    if (write(protocol::record_descriptor, "\n", 1) != 1) break;
  }
  return 0;
}

}  // namespace gpuassay::launches
