#include "sequences/sequence_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "fixture/trial.hpp"
#include "launch/file.hpp"
#include "sequences/reducer.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuassay::sequences {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto patience = 8s;
// A reduction meets many callbacks that never come. Its last trial has the whole patience.
constexpr auto patience_in_haste = 300ms;
// For a failure that needs luck. The repeats must not be taken for a hang.
constexpr int many_repeats = 200;
constexpr auto time_for_repeats = 700ms;

/// Where the steps and a worker leave files for each other. While it has no moves, the worker describes its target.
struct Folder {
  fs::path path;

  fs::path target() const { return path / "target"; }
  fs::path moves() const { return path / "moves"; }
  /// These two say how to run them, by being there.
  fs::path repeats() const { return path / "repeats"; }
  fs::path haste() const { return path / "haste"; }
  /// The move that the worker last started on, and after a failure that let it live, the expectation and its rule.
  fs::path move() const { return path / "move"; }
  fs::path what() const { return path / "what"; }
  fs::path rule() const { return path / "rule"; }
};

std::string read(const fs::path& file) {
  return support::read_file(file).value_or("");
}

// One sequence in 16 has a buffer of tens of megabytes, and one in 64 goes past 2^31 bytes.
Word largest_bytes(Word number) {
  return number % 64 == 41 ? 2 * GiB + 64 * MiB : number % 16 == 9 ? 44 * MiB : 0;
}

// A stored sequence is there to show a listed defect.
Setting setting_for(const protocol::Request& plan, const Parameters& parameters) {
  Setting setting;
  if (!parameters.has("number")) return setting;
  setting.largest_bytes = largest_bytes(std::stoull(parameters.text("number")));
  std::ranges::transform(plan.avoid, std::back_inserter(setting.avoided), split_words);
  return setting;
}

Lowered lower_case(const Dialect& dialect, const Setting& setting, const Parameters& parameters,
                   const std::optional<Sequence>& stored) {
  if (!stored) return dialect.generate(std::stoull(parameters.text("number")), setting);
  Lowered lowered = dialect.lower(*stored, setting);
  if (lowered.sequence != *stored) throw Unsupported("the device lacks something that these calls need");
  return lowered;
}

std::size_t count_calls(const Script& script) {
  std::size_t count = 0;
  for (const Block& block : script.blocks) {
    count +=
        std::ranges::count_if(block.steps, [](const Step& step) { return std::holds_alternative<Call>(step.action); });
  }
  return count;
}

std::string describe_shape(const Dialect& dialect, const Lowered& lowered) {
  Words words = lowered.shape;
  for (const std::string& usual : dialect.usual_words()) {
    words.erase(usual);
  }
  return fmt::format("{}", fmt::join(words.empty() ? lowered.shape : words, " "));
}

class Trials {
 public:
  explicit Trials(const worker::Steps& steps) : folder{steps.plan.candidate}, steps_(steps) {}

  /// Whether it fails as the case did. The first that does sets which expectation the others must fail.
  bool fails(const Sequence& sequence, bool is_last = false) {
    const std::string text = format_sequence(sequence);
    for (const fs::path& file : {folder.repeats(), folder.haste(), folder.move(), folder.what(), folder.rule()}) {
      fs::remove(file);
    }
    support::write_file(folder.moves(), text);
    if (repeats > 1) support::write_file(folder.repeats(), "");
    if (!is_last) support::write_file(folder.haste(), "");
    // The supervisor would answer for a key that it knows without a trial, which leaves no files.
    const std::string key = is_last ? "" : std::to_string(++count_);
    if (!is_last && refused_.contains(text)) return false;
    const bool is_same = steps_.ask({key}) == protocol::Answer::same;
    if (is_same && !what_) what_ = read(folder.what());
    if (is_same && what_ == read(folder.what())) return true;
    if (!is_last) refused_.insert(text);
    return false;
  }

  const Folder folder;
  int repeats = 1;

 private:
  const worker::Steps& steps_;
  std::optional<std::string> what_;
  std::set<std::string> refused_;
  std::size_t count_ = 0;
};

// Nothing if the failure does not show again.
std::optional<Sequence> find_smallest(Trials& trials, const Sequence& whole, const Dialect& dialect,
                                      const Setting& setting) {
  const auto shows = [&](const Sequence& moves) {
    constexpr int most_tries = 8;
    for (int tries = 0; tries < most_tries; ++tries, trials.repeats = many_repeats) {
      if (trials.fails(moves, true)) return true;
    }
    return false;
  };
  if (!shows(whole)) return std::nullopt;
  const Word reached = support::whole_number(read(trials.folder.move())).value_or(UINT32_MAX);
  // One failure may have been luck.
  if (trials.repeats == 1 && !trials.fails(whole)) trials.repeats = many_repeats;
  Sequence sequence = whole;
  std::erase_if(sequence.moves, [&](const Move& move) { return move.id > reached; });
  if (sequence != whole && !trials.fails(sequence)) sequence = whole;
  reduce(
      sequence, [&](const Sequence& moves) { return dialect.lower(moves, setting).sequence; },
      [&](const Sequence& moves) { return trials.fails(moves); });
  return shows(sequence) ? sequence : whole;
}

}  // namespace

void SequenceCase::run(const Dialect& dialect, std::vector<Word> given, const std::optional<Sequence>& stored) {
  // The harness's own count of checks is for arrays of the runtime's.
  forgo_checks();
  const protocol::Request& plan = trial().session.plan();
  const Folder folder{plan.candidate};
  const Setting setting = setting_for(plan, parameters());
  const bool is_trial = !folder.path.empty();
  if (is_trial && !exists(folder.moves())) {
    // CBOR, since a driver's names need not be UTF-8.
    std::string bytes;
    nlohmann::json::to_cbor(dialect.describe(), bytes);
    return support::write_file(folder.target(), bytes);
  }
  const Lowered lowered = is_trial ? dialect.lower(parse_sequence(read(folder.moves())), setting)
                                   : lower_case(dialect, setting, parameters(), stored);
  Conditions conditions{std::move(given), is_trial && exists(folder.haste()) ? patience_in_haste : patience};
  const int repeats = is_trial && exists(folder.repeats()) ? many_repeats : 1;
  // Writing a file takes long enough to hide a race.
  if (is_trial && repeats == 1 && !exists(folder.haste()))
    conditions.on_move = [folder](std::uint32_t move) { support::write_file(folder.move(), std::to_string(move)); };
  const auto end = std::chrono::steady_clock::now() + time_for_repeats;
  for (int done = 0; done == 0 || (done < repeats && std::chrono::steady_clock::now() < end); ++done) {
    const std::optional<Failure> failure = execute(lowered.script, dialect.api(), conditions);
    if (!failure) continue;
    if (is_trial) {
      support::write_file(folder.move(), std::to_string(failure->move));
      support::write_file(folder.what(), failure->what);
      support::write_file(folder.rule(), std::string(failure->rule));
    }
    std::rethrow_exception(failure->error);
  }
  trial().driver_calls = count_calls(lowered.script);
}

// A driver may keep a second copy, and one that is nearly full may refuse.
std::size_t need_of(Word number) {
  return 8 * MiB + 2 * largest_bytes(number);
}

void reduce(const worker::Steps& steps, ReadDialect read_dialect, const std::optional<Sequence>& stored) {
  Trials trials(steps);
  steps.ask({});
  const nlohmann::json target = nlohmann::json::from_cbor(read(trials.folder.target()));
  const std::unique_ptr<Dialect> dialect = read_dialect(target);
  const Setting setting = setting_for(steps.plan, steps.instance.parameters);
  const Lowered whole = lower_case(*dialect, setting, steps.instance.parameters, stored);
  const std::optional<Sequence> found = find_smallest(trials, whole.sequence, *dialect, setting);
  const Lowered smallest = dialect->lower(found.value_or(whole.sequence), setting);
  protocol::Reduction reduction{.reproducer = "reproducer.c", .source = list_calls(smallest.script)};
  // With no evidence, the supervisor goes on to find that the failure is flaky.
  if (found) {
    reduction.shape = describe_shape(*dialect, smallest);
    const std::string rule = read(trials.folder.rule());
    if (!rule.empty()) reduction.evidence.push_back("the rule: " + rule);
    if (!stored)
      reduction.evidence.push_back(fmt::format("it was reduced from {} calls to {}, and has the shape \"{}\"",
                                               count_calls(whole.script), count_calls(smallest.script),
                                               reduction.shape));
    if (trials.repeats > 1)
      reduction.evidence.emplace_back("it does not fail every time, so its reproducer repeats it");
  }
  Frame frame = dialect->frame();
  frame.repeats = trials.repeats;
  frame.remarks = {fmt::format("{}, as gpuassay {} found it", steps.instance.info.name, GPUASSAY_VERSION),
                   fmt::format("Device: {}, driver {}", target.value("name", ""), target.value("driver", ""))};
  frame.remarks.insert(frame.remarks.end(), reduction.evidence.begin(), reduction.evidence.end());
  const std::string moves = format_sequence(smallest.sequence);
  support::write_file(trials.folder.moves(), moves);
  support::write_file(trials.folder.path / reduction.reproducer,
                      fmt::format("{}\n/* Its moves:\n{}*/\n", write_program(smallest.script, frame), moves));
  steps.tell(reduction);
}

}  // namespace gpuassay::sequences
