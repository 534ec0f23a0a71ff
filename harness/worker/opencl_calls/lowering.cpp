#include "opencl_calls/lowering.hpp"

#include <algorithm>
#include <ranges>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

constexpr Word fewest_moves = 20;
constexpr Word most_moves = 140;
// The moves of the ending are numbered from here, so that their names stay when others go.
constexpr std::uint32_t first_of_ending = 500;

const Rows& all_rows() {
  static const Rows rows = [] {
    Rows all;
    for (const auto part : {object_rows, event_rows, memory_rows, buffer_rows, image_rows, map_rows, program_rows,
                            kernel_rows, query_rows}) {
      std::ranges::move(part(), std::back_inserter(all));
    }
    return all;
  }();
  return rows;
}

const Row& row_named(std::string_view name) {
  const auto found = std::ranges::find(all_rows(), name, &Row::name);
  if (found == all_rows().end()) throw std::logic_error("no row is named " + std::string(name));
  return *found;
}

// The main thread waits for the callback at once, so the model knows just when its calls are made. `trigger` emits
// what makes the event end.
void make_in_callback(Model& model, const Row& row, Slot event, const std::function<void()>& trigger) {
  model.is_in_callback = true;
  const Index block = model.write_block([&] { row.make(model); }, model.variable("status", "cl_int", sizeof(cl_int)));
  model.is_in_callback = false;
  model.call("clSetEventCallback", {event, NAMED(CL_COMPLETE), Notify{block}});
  trigger();
  model.emit(Await{block, "an event's callback"}, row_named("clSetEventCallback").rule);
  model.call("clReleaseEvent", {event});
}

// What is picked to give the callback is not a part of the move, so its words do not count.
template <class Type>
Type& pick_aside(Model& model, std::deque<Type>& all) {
  const Words words = model.choose.words;
  Type& picked = model.pick("callback_on", all, {}, [](const Type&) { return true; });
  model.choose.words = words;
  return picked;
}

void make_after_marker(Model& model, const Row& row) {
  need(!model.gate);
  Queue& queue = pick_aside(model, model.queues);
  Event& marker = model.mark(queue);
  marker.references = 0;
  // The move's own commands may come before or after the flush.
  queue.unflushed.reset();
  queue.is_busy = queue.may_be_flushed = true;
  make_in_callback(model, row, marker.handle, [&] { model.call("clFlush", {queue.handle}); });
  queue.is_busy = false;
}

void make_after_user_event(Model& model, const Row& row) {
  const Object event{.handle = model.variable("trigger", "cl_event")};
  model.make(event, "clCreateUserEvent", {pick_aside(model, model.contexts).handle});
  make_in_callback(model, row, event.handle, [&] {
    model.call("clSetUserEventStatus", {event.handle, NAMED(CL_COMPLETE)});
  });
}

void make_somewhere(Model& model, const Row& row) {
  const std::size_t place = model.choose.one_of("place", {"main", "thread", "callback", "user_callback"}, 15);
  if (place == 0) return row.make(model);
  if (place == 2) return make_after_marker(model, row);
  if (place == 3) return make_after_user_event(model, row);
  const Index block = model.write_block([&] { row.make(model); });
  model.emit(Start{block});
  model.emit(Await{block, "a thread's function"});
}

class Lowerer {
 public:
  explicit Lowerer(const Setting& setting)
      : setting_(setting), model_(lowered_.script, setting.target, setting.largest_bytes) {}

  /// Says why not, if the move cannot be made.
  std::optional<Impossible> make(const Move& move, Dice* dice = nullptr) {
    const std::optional<Impossible> refusal = attempt(move, dice, true);
    if (refusal) return refusal;
    lowered_.sequence.moves.push_back(model_.choose.made());
    lowered_.shape.insert(model_.choose.words.begin(), model_.choose.words.end());
    return std::nullopt;
  }

  /// Makes a move of this row, and before it any that it needs.
  bool draw(std::string_view row, Dice& dice, int depth = 0) {
    constexpr int deepest = 5;
    for (int tries = 0; tries < 4; ++tries) {
      const std::optional<Impossible> refusal = make({count() + 1, std::string(row)}, &dice);
      if (!refusal) return true;
      if (refusal->remedy.empty() ? depth == 0 : depth == deepest || !draw(refusal->remedy, dice, depth + 1))
        return false;
    }
    return false;
  }

  std::uint32_t count() const { return lowered_.sequence.moves.size(); }

  Lowered finish(bool reads_back) && {
    if (model_.gate) end_with("clSetUserEventStatus");
    while (!model_.maps.empty()) {
      end_with("unmap");
    }
    for (Index index = 0; reads_back && index < model_.memories.size(); ++index) {
      read_back(index);
    }
    model_.begin(Chooser({next_of_ending_++}), row_named("clWaitForEvents").rule);
    model_.wait_for_all();
    release_all();
    lowered_.sequence.reads_back = reads_back;
    return std::move(lowered_);
  }

 private:
  std::optional<Impossible> attempt(const Move& move, Dice* dice, bool avoids) {
    const Row& row = row_named(move.row);
    model_.begin(Chooser(move, dice), row.rule);
    Model before = model_;
    try {
      model_.choose.words.emplace(row.name);
      make_somewhere(model_, row);
      need(!avoids || std::ranges::none_of(setting_.avoided, [&](const Words& words) {
        return std::ranges::includes(model_.choose.words, words);
      }));
      return std::nullopt;
    } catch (const Impossible& refusal) {
      model_ = std::move(before);
      model_.rewind();
      return refusal;
    }
  }

  void end_with(const std::string& row, const std::map<std::string, std::string>& choices = {}) {
    if (attempt({next_of_ending_++, row, choices}, nullptr, false))
      throw std::logic_error("a sequence cannot end with " + row);
  }

  // A large buffer is read only where something is known of it.
  void read_back(Index index) {
    constexpr std::size_t most_reads = 8;
    constexpr Word near = 64 * KiB;
    const Memory memory = model_.memories[index];
    const auto queue = std::ranges::find_if(
        model_.queues, [&](const Queue& one) { return one.references > 0 && one.context == memory.context; });
    if (memory.references == 0 || !memory.host_reads() || queue == model_.queues.end()) return;
    std::vector<Box> ranges;
    for (const auto& [offset, piece] : model_.stores[memory.store].contents.read(memory.base, memory.bytes)) {
      if (ranges.empty() || offset > ranges.back().end() + near) ranges.push_back({offset});
      ranges.back().width = offset + piece.bytes - ranges.back().offset;
    }
    constexpr std::array rows{"clEnqueueReadBuffer", "clEnqueueReadImage", "svm_read"};
    const std::string queue_name = model_.name_of(queue->handle);
    for (const Box& range : ranges | std::views::take(most_reads)) {
      Move move{next_of_ending_++,
                rows.at(static_cast<std::size_t>(memory.form)),
                {{"queue", queue_name}, {"memory", model_.name_of(memory.handle)}, {"blocking", ""}}};
      if (memory.form != Form::image)
        move.choices.insert({{"long", ""},
                             {"part", ""},
                             {"offset", std::to_string(range.offset)},
                             {"size", std::to_string(range.width)}});
      attempt(move, nullptr, true);
    }
  }

  void release_all() {
    for (Object* object : model_.objects() | std::views::reverse) {
      if (object->kind != Kind::memory || model_.memories[object->index].form != Form::svm || object->references == 0)
        continue;
      model_.emit(Call{.function = "clSVMFree",
                       .arguments = {model_.contexts[object->context].handle, object->handle},
                       .is_void = true});
      object->references = 0;
    }
    model_.begin(Chooser({next_of_ending_++}), row_named("release").rule);
    for (Object* object : model_.objects() | std::views::reverse) {
      while (object->references > 0) {
        model_.give_up(*object);
        model_.release(*object);
      }
    }
    for (const Errand& destructor : model_.destructors) {
      model_.emit(destructor.await, destructor.rule);
    }
  }

  const Setting& setting_;
  Lowered lowered_;
  Model model_;
  std::uint32_t next_of_ending_ = first_of_ending;
};

}  // namespace

Lowered generate(Word number, const Setting& setting) {
  Dice dice(number);
  std::vector<std::string_view> lots;
  for (const Row& row : all_rows()) {
    if (dice.likes(std::string("row ").append(row.name), row.liked)) lots.insert(lots.end(), row.weight, row.name);
  }
  Lowerer lowerer(setting);
  const Word moves = fewest_moves + dice.below(most_moves - fewest_moves);
  lowerer.draw("clCreateCommandQueue", dice, 1);
  for (Word tries = 0; tries < 4 * moves && lowerer.count() < moves; ++tries) {
    lowerer.draw(lots[dice.below(lots.size())], dice);
  }
  return std::move(lowerer).finish(true);
}

Lowered lower(const Sequence& sequence, const Setting& setting) {
  Lowerer lowerer(setting);
  for (const Move& move : sequence.moves) {
    lowerer.make(move);
  }
  return std::move(lowerer).finish(sequence.reads_back);
}

}  // namespace gpuassay::opencl_calls
