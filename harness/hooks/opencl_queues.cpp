#include "hooks/opencl_queues.hpp"

namespace gpuassay::watch {
namespace {

constexpr std::size_t most_milestones = 256;

}  // namespace

void OpenClQueues::add(const Command& command) {
  const std::lock_guard lock(mutex_);
  const Tick time = ++clock_;
  const auto [place, is_first] = backlogs_.try_emplace(command.queue);
  Backlog& backlog = place->second;
  // Of two threads that queue at once, either may have come last.
  const bool ends_last = is_first || (command.is_in_order && backlog.newest <= command.started);
  if (is_first) backlog.oldest = time;
  backlog.newest = time;
  backlog.context = command.context;
  if (ends_last && command.has_ended) {
    end_commands(command.queue, time);
  } else if (ends_last && command.event != nullptr) {
    if (backlog.milestones.size() == most_milestones) backlog.milestones.pop_front();
    backlog.milestones.push_back({command.event, time});
  }
}

void OpenClQueues::finish(cl_command_queue queue, Tick time) {
  const std::lock_guard lock(mutex_);
  end_commands(queue, time);
}

void OpenClQueues::finish(cl_event event) {
  const std::lock_guard lock(mutex_);
  std::pair<Tick, cl_command_queue> latest;
  // Drivers give out the handles of dead events again.
  for (const auto& [queue, backlog] : backlogs_) {
    for (const Milestone& milestone : backlog.milestones) {
      if (milestone.event == event && milestone.time > latest.first) latest = {milestone.time, queue};
    }
  }
  end_commands(latest.second, latest.first);
}

void* OpenClQueues::hold(cl_context context, std::shared_ptr<client::Claim> claim) {
  const std::lock_guard lock(mutex_);
  const Tick time = ++clock_;
  if (!may_be_in_use(context, time)) return nullptr;
  claim->leave_to_driver();
  holds_.emplace(time, Hold{context, std::move(claim)});
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a callback's data is a pointer, and may outlive the hold.
  return reinterpret_cast<void*>(time);
}

void OpenClQueues::end_hold(void* hold) {
  const std::lock_guard lock(mutex_);
  holds_.erase(reinterpret_cast<Tick>(hold));
}

bool OpenClQueues::may_be_in_use(cl_context context, Tick released) const {
  return has_unseen_commands_ || std::ranges::any_of(backlogs_, [&](const auto& entry) {
           return entry.second.context == context && entry.second.oldest < released;
         });
}

void OpenClQueues::end_commands(cl_command_queue queue, Tick time) {
  const auto found = backlogs_.find(queue);
  if (found == backlogs_.end()) return;
  Backlog& backlog = found->second;
  backlog.oldest = std::max(backlog.oldest, time + 1);
  std::erase_if(backlog.milestones, [&](const Milestone& milestone) { return milestone.time <= time; });
  if (backlog.oldest > backlog.newest) backlogs_.erase(found);
  std::erase_if(holds_, [&](const auto& entry) { return !may_be_in_use(entry.second.context, entry.first); });
}

}  // namespace gpuassay::watch
