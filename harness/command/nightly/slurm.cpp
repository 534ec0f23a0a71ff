#include "nightly/slurm.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>
#include <thread>

#include "nightly/cluster.hpp"
#include "support/errors.hpp"
#include "support/interruption.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::nightly {
namespace {

namespace fs = std::filesystem;
using support::Clock;
using support::seconds_since;

// Beyond KillWait, a job that has been cancelled is on a node that does not answer.
constexpr double ending_seconds = 45;
// How long a shared file system may take to show what a node wrote.
constexpr double visibility_seconds = 65;
constexpr double longest_pause_seconds = 15;

bool has_ended(const std::string& state) {
  static const std::set<std::string> endings{"BOOT_FAIL", "CANCELLED", "COMPLETED",     "DEADLINE", "FAILED",
                                             "NODE_FAIL", "PREEMPTED", "OUT_OF_MEMORY", "TIMEOUT"};
  return endings.contains(state);
}

std::string last_line(const fs::path& file) {
  std::ifstream stream(file);
  std::string last;
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with("gpuassay: ") || (!line.empty() && !last.starts_with("gpuassay: "))) last = line;
  }
  return support::first_line(support::clean_text(last), 300);
}

std::vector<Job> plan_jobs(const fs::path& folder, const SlurmOptions& options, std::vector<Node> nodes) {
  std::vector<Job> jobs;
  const auto add = [&](const std::string& name, const Node& node, const std::string& shard) {
    jobs.push_back({folder / name, node.name, shard, node.unusable.empty() ? "" : "the node is " + node.unusable});
  };
  if (!options.shards) {
    for (const Node& node : nodes) {
      add(node.name, node, "");
    }
    return jobs;
  }
  // On named nodes a shard has the same node each night. Otherwise Slurm places it.
  if (!options.nodes) nodes.assign(1, {});
  for (std::size_t index = 1; index <= *options.shards; ++index) {
    add(fmt::format("shard-{}", index), nodes[(index - 1) % nodes.size()],
        fmt::format("{}/{}", index, *options.shards));
  }
  return jobs;
}

// A stage that finds failures has done its work, so only other statuses end the job.
std::string script_of(const std::vector<Stage>& stages, const Job& job) {
  std::string script = "echo \"$SLURMD_NODENAME\" > " + support::shell_quoted(job.folder / "node") + " || exit\n";
  for (const Stage& stage : stages) {
    script +=
        support::shell_line(job.command(stage)) + "\nstatus=$?; case $status in 0|1|77) ;; *) exit $status ;; esac\n";
  }
  return script + "echo > " + support::shell_quoted(job.folder / "finished");
}

/// A job while Slurm has it.
struct Submitted {
  Job* job;
  std::string id;
  Clock::time_point queued = Clock::now();
  std::optional<Clock::time_point> started = {};
  std::optional<Clock::time_point> cancelled = {};
  std::optional<Clock::time_point> ended = {};
};

class Fleet {
 public:
  Fleet(const NightlyOptions& options, const std::string& name)
      : options_(options),
        name_("gpuassay-" + name),
        cancel_all_{"scancel", "--name=" + name_, fmt::format("--user={}", getuid())},
        cleanup_(cancel_all_) {}
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  // Cancelling by name also reaches a job whose sbatch timed out after all.
  ~Fleet() {
    try {
      ask_slurm(cancel_all_);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "gpuassay: cannot cancel the jobs: %s\n", error.what());
    }
  }

  /// Says whether Slurm took it.
  bool submit(const std::vector<Stage>& stages, Job& job, double minutes) {
    fs::create_directories(job.folder);
    const SlurmOptions& slurm = options_.slurm;
    // Another job on the node would disturb the timings.
    Command command{"sbatch",      "--nodes=1",    "--ntasks=1",
                    "--exclusive", "--export=ALL", fmt::format("--time={:.0f}", minutes)};
    if (slurm.partition) command.push_back("--partition=" + *slurm.partition);
    if (slurm.gres) command.push_back("--gres=" + *slurm.gres);
    if (!job.host.empty()) command.push_back("--nodelist=" + job.host);
    command.insert(command.end(), slurm.sbatch_options.begin(), slurm.sbatch_options.end());
    // Slurm expands % in the name of a job's output.
    const std::string log = support::replaced((job.folder / "slurm.log").string(), "%", "%%");
    command.insert(command.end(), {"--parsable", "--no-requeue", "--job-name=" + name_, "--output=" + log,
                                   "--wrap=" + script_of(stages, job)});
    const Ending ending = ask_slurm(command);
    const std::string id = ending.out.substr(0, ending.out.find_first_not_of("0123456789"));
    if (ending.status != 0 || id.empty()) {
      job.trouble = complaint_of(ending);
      return false;
    }
    support::print(fmt::format("Submitted job {} for {}\n", id, support::clean_text(job.folder.filename().string())));
    waiting_.push_back({&job, id});
    return true;
  }

  void wait() {
    const auto start = Clock::now();
    while (!waiting_.empty()) {
      const std::optional<std::map<std::string, QueueEntry>> queue = read_queue(name_);
      std::erase_if(waiting_, [&](Submitted& one) {
        if (!queue) return is_settled(one, {"UNKNOWN", "", "the controller does not answer"});
        // Slurm forgets a job some minutes after its end.
        return is_settled(one, queue->contains(one.id) ? queue->at(one.id) : QueueEntry{});
      });
      // Short runs are seen to end soon, and long ones spare the controller.
      const bool was_interrupted = support::is_interrupted();
      const double pause = was_interrupted ? 0.5 : std::clamp(seconds_since(start) / 20, 0.5, longest_pause_seconds);
      const auto asked = Clock::now();
      while (!waiting_.empty() && seconds_since(asked) < pause && support::is_interrupted() == was_interrupted) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      }
    }
  }

 private:
  std::string reason_to_cancel(const Submitted& one, const QueueEntry& entry) const {
    if (support::is_interrupted()) return "the run was cancelled";
    if (one.started && seconds_since(*one.started) > options_.limit_seconds) {
      return fmt::format("job {} was stopped at the time limit of {:g} s", one.id, options_.limit_seconds);
    }
    if (!one.started && seconds_since(one.queued) > options_.slurm.queue_seconds) {
      return fmt::format("job {} did not start within {:g} s ({})", one.id, options_.slurm.queue_seconds, entry.reason);
    }
    return "";
  }

  bool is_settled(Submitted& one, const QueueEntry& entry) const {
    Job& job = *one.job;
    if (job.host.empty()) job.host = entry.node;
    if (entry.state == "RUNNING" && !one.started) one.started = Clock::now();
    if (entry.state.empty() || has_ended(entry.state)) return has_come_back(one, entry.state);
    if (one.cancelled) return seconds_since(*one.cancelled) > ending_seconds;
    // A job whose work is done may yet spend long in its epilog.
    if (entry.state == "COMPLETING" && fs::exists(job.folder / "finished")) return true;
    job.trouble = reason_to_cancel(one, entry);
    if (job.trouble.empty()) return false;
    ask_slurm({"scancel", one.id});
    one.cancelled = Clock::now();
    return false;
  }

  static bool has_come_back(Submitted& one, const std::string& state) {
    Job& job = *one.job;
    if (!one.ended) one.ended = Clock::now();
    const bool is_finished = fs::exists(job.folder / "finished");
    if (state == "COMPLETED" && !is_finished && !support::is_interrupted() &&
        seconds_since(*one.ended) < visibility_seconds) {
      return false;
    }
    if (job.host.empty()) job.host = last_line(job.folder / "node");
    if (!job.trouble.empty() || (is_finished && (state == "COMPLETED" || state.empty()))) return true;
    const std::string log = last_line(job.folder / "slurm.log");
    job.trouble = fmt::format("job {} {}", one.id, state.empty() ? "left the queue unfinished" : "ended as " + state);
    if (!fs::exists(job.folder / "node") && (state == "COMPLETED" || state == "FAILED")) {
      job.trouble += ", and wrote nothing; the folder of --reports must be shared with the nodes";
    } else if (state == "FAILED" && !log.empty()) {
      job.trouble += ": " + log;
    }
    return true;
  }

  const NightlyOptions& options_;
  std::string name_;
  Command cancel_all_;
  external::CleanupOnDeath cleanup_;
  std::vector<Submitted> waiting_;
};

}  // namespace

std::vector<Job> run_on_slurm(const std::vector<Stage>& stages, const fs::path& folder, const std::string& name,
                              const NightlyOptions& options) {
  const std::vector<Node> nodes = choose_nodes(options.slurm);
  std::vector<Job> jobs = plan_jobs(folder, options.slurm, nodes);
  // A job that asks for more than its partition allows would wait for ever.
  const double minutes =
      std::min(std::ceil(options.limit_seconds / 60), std::ranges::min(nodes, {}, &Node::most_minutes).most_minutes);
  Fleet fleet(options, name);
  std::string refusal;
  bool any_taken = false;
  for (Job& job : jobs) {
    if (support::is_interrupted()) job.trouble = "the run was cancelled";
    if (!job.trouble.empty()) continue;
    const bool is_taken = fleet.submit(stages, job, minutes);
    any_taken |= is_taken;
    if (!is_taken) refusal = job.trouble;
  }
  if (!any_taken && !refusal.empty()) throw support::UsageError("Slurm took none of the jobs: " + refusal);
  fleet.wait();
  return jobs;
}

}  // namespace gpuassay::nightly
