#pragma once

// The state of an OpenCL program, and the rules that all rows share: what may be waited for, ordered and released.

#include <functional>

#include "opencl_calls/objects.hpp"

namespace gpuassay::opencl_calls {

/// The variables that are given to a script.
inline constexpr Slot root_device{0};
inline constexpr Slot platform{1};

/// A call that enqueues a command.
struct Enqueued {
  std::string function;
  Value type;
  Arguments arguments = {};  ///< Between the queue and the wait list.
  std::vector<Use> uses = {};
  bool is_blocking = false;
  /// A blocking write need only have taken its data when it returns.
  bool ends_if_blocking = true;
  std::optional<Slot> result = {};
  bool is_plain = false;  ///< It has an event, and waits for no more than it must.
};

class Model : public sequences::Model {
 public:
  Model(Script& script, const Target& described, Word largest);

  const Target* target;
  Word largest_bytes;  ///< Of the sequence's one large buffer.

  std::deque<Device> devices;
  std::deque<Context> contexts;
  std::deque<Queue> queues;
  std::deque<Memory> memories;
  std::deque<Sampler> samplers;
  std::deque<Program> programs;
  std::deque<Kernel> kernels;
  std::deque<Event> events;
  std::vector<Map> maps;
  std::vector<Errand> errands;
  std::vector<Errand> destructors;
  std::optional<Slot> source;

  /// A user event that has yet to be set. Until it is, the host waits for nothing and flushes nothing, since a driver
  /// may do all of its work in a flush, and it releases only events (clSetUserEventStatus).
  std::optional<Index> gate;
  bool is_in_callback = false;
  bool may_wait() const { return !gate && !is_in_callback; }
  bool is_held(Index command) const { return gate && up_to(command)[events[*gate].command]; }

  /// All objects, in the order in which they were made.
  std::vector<Object*> objects();
  Object& object(Kind kind, Index index);

  /// Gives a new object its variable. `make` then emits the call.
  template <class Type>
  Type& add(std::deque<Type>& all, Kind kind, Index context, const std::string& name = "") {
    Type& added = all.emplace_back();
    static_cast<Object&>(added) = name_object(kind, all.size() - 1, context, name);
    return added;
  }
  void make(const Object& object, const std::string& function, Arguments arguments);
  void call(const std::string& function, Arguments arguments, const Value& status = NAMED(CL_SUCCESS));

  Context& pick_context();
  Queue& pick_queue();
  /// Memory of the queue's context that a command may use now.
  Memory& pick_memory(const std::string& label, const Queue& queue, Form form, bool writes,
                      const std::function<bool(const Memory&)>& fits = {});
  bool is_free(const Memory& memory, bool writes) const;

  /// The argument that says whether a command blocks.
  bool choose_blocking() { return choose.flag("blocking", 40, may_wait()); }

  /// Chooses the wait list and whether there is an event. It adds whatever keeps the command from racing.
  Index enqueue(Queue& queue, Enqueued command);
  /// Stands for all that the queue has been given.
  Event& mark(Queue& queue);
  void flush(Queue& queue);
  void wait_for(const std::vector<const Event*>& awaited);
  /// Waits for all that uses this store, or with none for everything.
  void wait_for_all(std::optional<Index> store = {});
  /// The host has seen these commands end.
  void settle(const Commands& ended);

  bool may_release(const Object& object) const;
  /// Takes a reference from the main thread, for it or for an errand to release.
  void give_up(Object& object);
  void retain(const Object& object);
  void release(const Object& object);
  /// Sets a destructor callback, which must have run when the sequence ends.
  void watch_deletion(Object& object);

 private:
  Object name_object(Kind kind, Index index, Index context, const std::string& name);
  const Event& event_for(Index command);
  std::vector<const Event*> choose_wait_list(const Queue& queue);
  Index record(Queue& queue, const Enqueued& command, const Commands& after, bool has_list);

  std::vector<std::pair<Kind, Index>> order_;
};

inline Value truth(bool is_true) {
  return is_true ? NAMED(CL_TRUE) : NAMED(CL_FALSE);
}

inline Record sizes(const std::vector<Value>& items) {
  return array_of("size_t", sizeof(std::size_t), items);
}

inline Record triple(const Extents& extents) {
  return sizes(std::vector<Value>(extents.begin(), extents.end()));
}

inline Record handles(const std::string& type, const std::vector<Value>& items) {
  return array_of(type, sizeof(void*), items);
}

}  // namespace gpuassay::opencl_calls
