#include "supervisor/scheduler.hpp"

#include <algorithm>
#include <condition_variable>
#include <future>
#include <list>
#include <mutex>

#include "support/host.hpp"

namespace gpuassay::supervisor {
namespace {

/// What a batch holds while it runs.
struct Claim {
  const Batch* batch;
  const protocol::DeviceRecord* device;
  std::size_t bytes = 0;
  bool exclusive = false;

  Claim(const Batch& tasks, std::optional<std::int64_t> size) : batch(&tasks), device(&tasks.front().target->device) {
    for (const Task& task : tasks) {
      bytes = std::max(bytes, need_of(task, size));
      exclusive = exclusive || task.info->exclusive;
    }
  }

  std::size_t host_bytes() const { return support::host_bytes_for(bytes, device->shares_host_memory) + worker_bytes; }
  /// Every worker uses the host's cores, which are a CPU device's hardware.
  bool bars(const Claim& other) const {
    return exclusive && (device->hardware == other.device->hardware || !device->is_gpu());
  }
};

class Scheduler {
 public:
  Scheduler(const std::vector<Batch>& batches, const Settings& settings)
      : budget_(settings.memory_budget), shares_hardware_(settings.shares_hardware) {
    for (const Batch& batch : batches) {
      waiting_.emplace_back(batch, settings.size);
    }
    // Last, so that they do not leave jobs idle while other work waits.
    waiting_.sort([](const Claim& left, const Claim& right) { return !left.exclusive && right.exclusive; });
  }

  void work(const std::function<void(const Batch&)>& run) {
    std::unique_lock lock(mutex_);
    while (!waiting_.empty()) {
      const auto claim =
          std::find_if(waiting_.begin(), waiting_.end(), [&](const Claim& one) { return can_start(one); });
      if (claim == waiting_.end()) {
        changed_.wait(lock);
        continue;
      }
      running_.splice(running_.end(), waiting_, claim);
      lock.unlock();
      std::packaged_task<void(const Batch&)> job(run);
      job(*claim->batch);
      lock.lock();
      running_.erase(claim);
      changed_.notify_all();
      job.get_future().get();
    }
  }

 private:
  // A claim that fits nowhere runs alone, and its worker then says how much is missing.
  bool can_start(const Claim& claim) const {
    std::size_t on_hardware = claim.bytes;
    std::size_t on_host = claim.host_bytes();
    std::size_t neighbours = 0;
    for (const Claim& other : running_) {
      if (claim.bars(other) || other.bars(claim)) return false;
      on_host += other.host_bytes();
      if (other.device->hardware != claim.device->hardware) continue;
      on_hardware += other.bytes;
      ++neighbours;
    }
    if (!running_.empty() && on_host > host_bytes_) return false;
    const std::size_t contexts = claim.device->shares_host_memory ? 0 : (neighbours + 1) * worker_bytes;
    return neighbours == 0 || (shares_hardware_ && on_hardware <= budget_.value_or(on_hardware) &&
                               on_hardware + contexts <= claim.device->room());
  }

  std::optional<std::size_t> budget_;
  bool shares_hardware_;
  std::size_t host_bytes_ = support::available_host_bytes();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Claim> waiting_;
  std::list<Claim> running_;
};

}  // namespace

void schedule(const std::vector<Batch>& batches, std::size_t jobs, const Settings& settings,
              const std::function<void(const Batch&)>& run) {
  Scheduler scheduler(batches, settings);
  std::vector<std::future<void>> threads(std::min(jobs, batches.size()));
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] { scheduler.work(run); });
  }
  for (auto& thread : threads) {
    thread.get();
  }
}

}  // namespace gpuassay::supervisor
