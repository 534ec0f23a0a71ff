#include "sequences/executor.hpp"

#include <fmt/core.h>

#include <array>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "gpuassay/expect.hpp"
#include "sequences/host_memory.hpp"
#include "support/text.hpp"

namespace gpuassay::sequences {
namespace {

// They outlive every run, since a callback may still be leaving them when its run ends.
std::mutex& mutex = *new std::mutex;
std::condition_variable& progress = *new std::condition_variable;

template <class Visit>
void with_integer(std::size_t bytes, Visit visit) {
  if (bytes == 1) return visit(std::int8_t{});
  if (bytes == 2) return visit(std::int16_t{});
  bytes == 4 ? visit(std::int32_t{}) : visit(std::int64_t{});
}

void store(void* place, std::size_t bytes, Word value) {
  with_integer(bytes, [&](auto narrow) {
    narrow = static_cast<decltype(narrow)>(value);
    std::memcpy(place, &narrow, bytes);
  });
}

bool holds(Relation relation, std::int64_t actual, std::int64_t expected) {
  return std::array{actual == expected, actual != expected, actual >= expected, actual <= expected,
                    (actual & expected) == expected}
      .at(static_cast<std::size_t>(relation));
}

std::string show(std::int64_t number) {
  constexpr std::int64_t largest_count = 1 << 24;
  return number > largest_count ? fmt::format("{:#x}", number) : std::to_string(number);
}

class Run {
 public:
  Run(Script script, const Api& api, Conditions conditions)
      : script_(std::move(script)), api_(api), conditions_(std::move(conditions)), cells_(script_.variables.size()) {
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      const std::optional<std::string>& text = script_.variables[index].text;
      if (text) set(static_cast<Slot>(index), to_word(text->c_str()));
      if (index < conditions_.given.size()) set(static_cast<Slot>(index), conditions_.given[index]);
    }
    for (std::size_t block = 0; block < script_.blocks.size(); ++block) {
      tasks_.push_back({this, block});
    }
  }

  void run(std::size_t block) {
    std::uint32_t move = 0;
    for (const Step& step : script_.blocks[block].steps) {
      if (is_stopped()) return;
      if (block == 0 && std::exchange(move, step.move) != step.move && conditions_.on_move) conditions_.on_move(move);
      try {
        std::visit([&](const auto& action) { take(action, step); }, step.action);
      } catch (const std::exception&) {
        note({std::current_exception(), "the host", step.move}, true);
      }
    }
  }

  bool is_stopped() const {
    const std::scoped_lock lock(mutex);
    return is_stopped_;
  }
  std::optional<Failure> failure() const {
    const std::scoped_lock lock(mutex);
    return failure_;
  }

 private:
  struct Task {
    Run* run;
    std::size_t block;
    int calls = 0;
    bool has_ended = false;
    std::thread thread = {};
  };

  static void on_status(void* /*object*/, int status, void* data) {
    Task& task = *static_cast<Task*>(data);
    std::unique_lock lock(mutex);
    if (++task.calls > 1) return;
    lock.unlock();
    if (const std::optional<Slot> slot = task.run->script_.blocks[task.block].status) task.run->set(*slot, status);
    task.run->run(task.block);
    lock.lock();
    task.has_ended = true;
    progress.notify_all();
  }
  static void on_object(void* object, void* data) { on_status(object, 0, data); }
  static void on_data(void* data) { on_status(nullptr, 0, data); }

  Word& cell(Slot slot) { return cells_.at(static_cast<std::size_t>(slot)); }
  void set(Slot slot, Word value) { store(&cell(slot), script_[slot].bytes, value); }

  Word evaluate(const Value& value) {
    Word sum = value.number;
    for (const auto& term : value.terms) {
      with_integer(script_[term.first].bytes, [&](auto narrow) {
        std::memcpy(&narrow, &cell(term.first), sizeof(narrow));
        sum += static_cast<Word>(static_cast<std::int64_t>(narrow)) * term.second;
      });
    }
    return sum;
  }
  std::uint8_t* address(const Value& value) { return from_word<std::uint8_t*>(evaluate(value)); }

  std::byte* keep(std::shared_ptr<std::byte> memory) {
    const std::scoped_lock lock(mutex);
    return kept_.emplace_back(std::move(memory)).get();
  }

  Word lay_out(const Record& record) {
    const std::size_t room = std::max(record.bytes, record.fields.size() * sizeof(Word));
    std::byte* const start = keep(allocate_host(HostKind::heap, room, 0));
    std::memset(start, 0, room);
    std::size_t offset = 0;
    for (const auto& [value, bytes] : record.fields) {
      offset = (offset + bytes - 1) / bytes * bytes;
      store(start + offset, bytes, evaluate(value));
      offset += bytes;
    }
    return to_word(start);
  }

  void note(Failure failure, bool stops) {
    const std::scoped_lock lock(mutex);
    if (!failure_) failure_ = std::move(failure);
    is_stopped_ |= stops;
    progress.notify_all();
  }

  template <class Error = std::runtime_error>
  void note_wrong(const Step& step, const std::string& what, const std::string& message) {
    note({std::make_exception_ptr(Error(message)), what, step.move, step.rule}, false);
  }

  void take(const Call& call, const Step& step) {
    // A driver that forgets to set it must not pass.
    int status = call.result && std::holds_alternative<StatusOut>(call.arguments.back()) ? 1 : 0;
    std::vector<Word> words;
    for (const Argument& argument : call.arguments) {
      if (const auto* value = std::get_if<Value>(&argument)) {
        words.push_back(evaluate(*value));
      } else if (const auto* record = std::get_if<Record>(&argument)) {
        words.push_back(lay_out(*record));
      } else if (const auto* out = std::get_if<Out>(&argument)) {
        words.push_back(to_word(&cell(out->slot)));
      } else if (const auto* notify = std::get_if<Notify>(&argument)) {
        const Word plain = notify->is_given_object ? to_word(on_object) : to_word(on_data);
        words.push_back(script_.blocks[notify->block].status ? to_word(on_status) : plain);
        words.push_back(to_word(&tasks_[notify->block]));
      } else {
        words.push_back(to_word(&status));
      }
    }
    const Word result = api_.functions.at(call.function)(words);
    if (call.result) {
      set(*call.result, result);
    } else {
      status = static_cast<int>(result);
    }
    if (status == static_cast<int>(call.status.number)) return;
    const FailedCall failed = api_.name_status(call.function.c_str(), status);
    try {
      if (call.status.number == 0) failed.raise<std::runtime_error>();
      throw std::runtime_error(fmt::format("{} gave {}, and the specification asks for {}", call.function,
                                           failed.describe_status(), call.status.spelling));
    } catch (const std::runtime_error&) {
      note({std::current_exception(), call.function, step.move, step.rule}, true);
    }
  }

  void take(const Allocate& wanted, const Step& /*step*/) {
    set(wanted.slot, to_word(keep(allocate_host(wanted.kind, evaluate(wanted.bytes), wanted.skew))));
  }

  void take(const Paint& paint, const Step& /*step*/) {
    std::uint8_t* const bytes = address(paint.address);
    const Piece piece = paint.piece;
    for (Word index = 0; index < piece.bytes; ++index) {
      bytes[index] = piece[index];
    }
  }

  void take(const Protect& range, const Step& /*step*/) {
    make_read_only(from_word<std::byte*>(evaluate(range.address)), range.bytes);
  }

  void take(const Assign& assign, const Step& /*step*/) { set(assign.slot, evaluate(assign.value)); }

  void take(const Keep& kept, const Step& /*step*/) { set(kept.slot, lay_out(kept.record)); }

  void take(const Expect& expect, const Step& step) {
    constexpr std::array verbs{"be", "not be", "be at least", "be at most", "have the bits of"};
    const auto actual = static_cast<std::int64_t>(evaluate(expect.actual));
    const auto expected = static_cast<std::int64_t>(evaluate(expect.expected));
    if (holds(expect.relation, actual, expected)) return;
    const std::string& name = expect.expected.spelling;
    note_wrong(step, expect.what,
               fmt::format("{} is {}, and should {} {}", expect.what, show(actual),
                           verbs.at(static_cast<std::size_t>(expect.relation)),
                           name.empty() ? show(expected) : fmt::format("{} ({})", name, show(expected))));
  }

  void take(const ExpectBytes& expect, const Step& step) {
    const std::uint8_t* const bytes = address(expect.address);
    const Piece piece = expect.piece;
    for (Word index = 0; index < piece.bytes; ++index) {
      if (bytes[index] == piece[index]) continue;
      return note_wrong<Mismatch>(step, "bytes",
                                  fmt::format("a byte {} is {:#04x}, and {} had made it {:#04x}", expect.what,
                                              bytes[index], piece.writer, piece[index]));
    }
  }

  void take(const ExpectText& expect, const Step& step) {
    constexpr std::size_t shown_bytes = 60;
    const std::string expected = script_[expect.text].text.value_or("");
    const auto* const start = reinterpret_cast<const char*>(address(expect.address));
    const std::string_view actual(start, strnlen(start, expected.size() + shown_bytes));
    if (actual == expected) return;
    note_wrong(step, expect.what,
               fmt::format(R"({} is "{}", and should be "{}")", expect.what, support::first_line(actual, shown_bytes),
                           support::first_line(expected, shown_bytes)));
  }

  void take(const Start& start, const Step& /*step*/) {
    tasks_[start.block].thread = std::thread(on_object, nullptr, &tasks_[start.block]);
  }

  void take(const Await& await, const Step& step) {
    Task& task = tasks_[await.block];
    if (task.thread.joinable()) task.thread.join();
    std::unique_lock lock(mutex);
    progress.wait_for(lock, conditions_.patience, [&] { return task.has_ended || is_stopped_; });
    // One that has begun and does not end is a hang, which the supervisor sees.
    progress.wait(lock, [&] { return task.calls == 0 || task.has_ended || is_stopped_; });
    const int calls = task.calls;
    lock.unlock();
    if (calls == 1) return;
    const std::string message = fmt::format("{} was called {}", await.what, support::counted(calls, "time"));
    note({await.shows_leak && calls == 0 ? std::make_exception_ptr(Leak(message))
                                         : std::make_exception_ptr(std::runtime_error(message)),
          await.what, step.move, step.rule},
         true);
  }

  static void take(const Pause& pause, const Step& /*step*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(pause.milliseconds));
  }

  const Script script_;
  const Api& api_;
  const Conditions conditions_;
  std::vector<Word> cells_;
  std::deque<Task> tasks_;
  std::vector<std::shared_ptr<std::byte>> kept_;
  std::optional<Failure> failure_;
  bool is_stopped_ = false;
};

}  // namespace

std::optional<Failure> execute(const Script& script, const Api& api, const Conditions& conditions) {
  static auto* const abandoned = new std::vector<std::unique_ptr<Run>>;
  auto run = std::make_unique<Run>(script, api, conditions);
  run->run(0);
  std::optional<Failure> failure = run->failure();
  if (run->is_stopped()) abandoned->push_back(std::move(run));
  return failure;
}

}  // namespace gpuassay::sequences
