#include "hooks/recorder/order.hpp"

namespace gpuassay::recorder {

void Order::join(Clock& clock, const Clock& other) const {
  for (const auto& [lane, tick] : other) {
    if (!has_ended({lane, tick})) clock[lane] = std::max(clock[lane], tick);
  }
}

Order::Command Order::add(Handle queue, bool is_in_order, Role role, std::span<const Handle> waits) {
  Queue& state = queues_[queue];
  Command command{};
  Clock& clock = command.clock;
  join(clock, role != Role::work && waits.empty() ? state.all : state.floor);
  for (Handle event : waits) {
    if (const auto found = events_.find(event); found != events_.end()) join(clock, found->second);
  }
  std::uint64_t own = 0;
  for (const auto& [lane, tick] : clock) {
    const Lane& known = lanes_.at(lane);
    command.is_gated |= known.is_users;
    if (!known.is_users && known.last == tick) own = lane;
  }
  if (own == 0) own = ++lane_count_;
  command.moment = {own, clock[own] = ++lanes_[own].last};
  if (is_in_order || role == Role::barrier) state.floor = clock;
  if (is_in_order) state.all.clear();
  join(state.all, clock);
  return command;
}

void Order::name(Handle event, const Clock& clock) {
  constexpr std::size_t few = 1024;
  events_[event] = clock;
  if (events_.size() <= most_events_) return;
  const auto is_over = [&](const auto& entry) { return has_ended({entry.first, entry.second}); };
  std::erase_if(events_, [&](const auto& entry) { return std::ranges::all_of(entry.second, is_over); });
  for (auto& [queue, state] : queues_) {
    std::erase_if(state.all, is_over);
  }
  most_events_ = 2 * events_.size() + few;
}

void Order::add_user_event(Handle event) {
  lanes_[++lane_count_] = {.last = 1, .is_users = true};
  name(event, {{lane_count_, 1}});
}

Order::Clock Order::clock_of(Handle event) const {
  const auto found = events_.find(event);
  return found != events_.end() ? found->second : Clock();
}

bool Order::is_gated(Handle queue, std::span<const Handle> waits) const {
  Clock clock;
  if (const auto found = queues_.find(queue); found != queues_.end()) join(clock, found->second.floor);
  for (const Handle event : waits) {
    join(clock, clock_of(event));
  }
  return std::ranges::any_of(clock, [&](const auto& entry) { return lanes_.at(entry.first).is_users; });
}

Order::Clock Order::backlog_of(Handle queue) const {
  Clock clock;
  if (const auto found = queues_.find(queue); found != queues_.end()) join(clock, found->second.all);
  return clock;
}

void Order::end(const Clock& clock) {
  for (const auto& [lane, tick] : clock) {
    const auto found = lanes_.find(lane);
    if (found == lanes_.end()) continue;
    found->second.ended = std::max(found->second.ended, tick);
    if (found->second.ended == found->second.last) lanes_.erase(found);
  }
  if (is_idle()) queues_.clear();
}

bool Order::has_ended(Moment moment) const {
  const auto found = lanes_.find(moment.lane);
  return found == lanes_.end() || found->second.ended >= moment.tick;
}

bool Order::is_before(Moment moment, const Clock& clock) {
  const auto found = clock.find(moment.lane);
  return found != clock.end() && found->second >= moment.tick;
}

}  // namespace gpuassay::recorder
