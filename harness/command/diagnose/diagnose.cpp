// The command `diagnose`.

#include <fmt/format.h>
#include <sys/stat.h>

#include <iostream>

#include "diagnose/endurance.hpp"
#include "diagnose/host_side.hpp"
#include "launch/file.hpp"
#include "recording/cuda_image.hpp"
#include "reports/report.hpp"
#include "support/calendar.hpp"
#include "support/errors.hpp"
#include "support/host.hpp"
#include "support/interruption.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnose {
namespace {

namespace fs = std::filesystem;
using protocol::Status;
using protocol::Symptom;

constexpr double most_simulator_seconds = 4;

/// What kernels have written of allocations, for as long as every launch that could write one has been examined.
class Fillings {
 public:
  std::vector<Intervals> unwritten_in(const Capture& capture) const {
    std::vector<Intervals> all;
    for (const Region& region : capture.regions) {
      Intervals& own = all.emplace_back();
      for (const auto& [start, end] : unwritten(region.allocation, region.uses, region.written, region.range).ends) {
        own.add({start - region.range.start, end - region.range.start});
      }
    }
    return all;
  }

  Intervals unwritten(Key allocation, std::uint64_t uses, Intervals written, Range range) const {
    const auto known = known_.find({allocation, uses});
    if (uses > 0 && known == known_.end()) return {};
    if (uses > 0) written.add(known->second);
    return written.gaps_in(range);
  }

  void add(const Capture& capture, const std::vector<Intervals>& filled) {
    for (std::size_t place = 0; place < filled.size(); ++place) {
      const Region& region = capture.regions[place];
      const auto earlier = known_.find({region.allocation, region.uses});
      if (region.is_read_only || (region.uses > 0 && earlier == known_.end())) continue;
      Intervals& later = known_[{region.allocation, region.uses + 1}];
      if (region.uses > 0) later.add(earlier->second);
      for (const auto& [start, end] : filled[place].ends) {
        later.add({region.range.start + start, region.range.start + end});
      }
      writers[region.allocation] = {&capture, place};
    }
  }

  std::map<Key, std::pair<const Capture*, std::size_t>> writers;  ///< The last launch and region of each allocation.

 private:
  std::map<std::pair<Key, std::uint64_t>, Intervals> known_;  ///< After so many launches.
};

class Diagnosis {
 public:
  Diagnosis(const Options& options, Recorded& recorded, record::Run& run)
      : options_(options),
        recorded_(recorded),
        run_(run),
        panel_(!options.lacks_simulator,
               support::after(support::Clock::now(), recorded.seconds_allowed(options) + options.repeat_seconds)),
        casebook_(run, support::clean_text(support::shell_quoted(options.program) + " diagnose -- " + run.command)) {}

  void conduct() {
    progress_.show("gpuassay: looking at the program's calls");
    if (charge_absence(proceedings_)) return run_.notes.push_back("The program " + recorded_.describe_ending() + ".");
    if (!recorded_.used_driver()) {
      run_.notes = describe_absence(recorded_);
      return;
    }
    judge_conflicts(proceedings_);
    const std::vector<const Capture*> captures = by_urgency();
    // A launch that never ended explains more than the calls that failed after it.
    const auto ended = std::ranges::find_if(captures, [&](const Capture* one) { return !is_cut_short(*one); });
    std::for_each(captures.begin(), ended, [&](const Capture* one) { examine(*one, captures.size()); });
    std::vector<std::string> handled = judge_calls(proceedings_);
    judge_scalars(proceedings_);
    std::for_each(ended, captures.end(), [&](const Capture* one) { examine(*one, captures.size()); });
    write_notes(captures.size(), handled);
    if (options_.repeat_seconds > 0) repeat();
    if (recorded_.has_passed() || casebook_.has_findings()) {
      casebook_.add(nullptr, {.name = "command/run",
                              .status = recorded_.has_passed() ? Status::pass : Status::fail,
                              .message = "it " + recorded_.describe_ending()});
    } else if (!charge_download()) {
      charge_nobody(handled);
    }
  }

 private:
  double seconds_left() const { return panel_.seconds_left() - options_.repeat_seconds; }

  void repeat() {
    endure(regulars_, options_.repeat_seconds, [&](const std::string& line) { progress_.show(line); });
    std::uint64_t runs = 0;
    Tally changing;
    for (const Regular& regular : regulars_) {
      const Capture& capture = *regular.capture;
      runs += regular.runs;
      if (std::optional<Charge> charge = charge_hardware(regular);
          charge && casebook_.charged.insert(regular.court->target.device.id).second) {
        charge->cause = fmt::format("kernel `{}`, launch {}, {}", recorded_.function_of(capture.kernel), capture.number,
                                    charge->cause);
        casebook_.add(&regular.court->target, "repeat/" + recorded_.name_of(capture), std::move(*charge));
      } else if (!charge && regular.odd_runs > 0) {
        changing.add("a rare wrong result, since it is not repeatable", recorded_.label_of(capture.kernel));
      }
    }
    run_.notes.push_back(fmt::format("{} were repeated, {} times in all", count_launches(regulars_.size()), runs));
    changing.append_to(run_.notes, "not ruled out");
  }

  bool is_cut_short(const Capture& capture) const {
    return recorded_.has(capture, Flag::has_faulted) ||
           (!recorded_.has_passed() && recorded_.has(capture, Flag::has_before) &&
            !recorded_.has(capture, Flag::has_after));
  }

  bool has_second_opinion(const Capture& capture) const {
    const auto kernel = recorded_.kernels.find(capture.kernel);
    const auto code =
        kernel != recorded_.kernels.end() ? recorded_.codes.find(kernel->second.code) : recorded_.codes.end();
    return capture.device.architecture == 0 || (code != recorded_.codes.end() && has_ptx(code->second.program.text));
  }

  // If time runs out, each kernel has had a turn before any has a second.
  std::vector<const Capture*> by_urgency() const {
    std::multimap<std::size_t, const Capture*> ranked;
    std::map<Key, std::size_t> counts;
    for (const Capture& capture : recorded_.captures) {
      if (recorded_.has(capture, Flag::was_refused)) continue;
      recorded_.label_of(capture.kernel);
      const std::size_t rank = ++counts[capture.kernel] > 1  ? 3 + counts[capture.shape]
                               : has_second_opinion(capture) ? 1
                                                             : 2;
      ++counts[capture.shape];
      ranked.emplace(is_cut_short(capture) ? 0 : rank, &capture);
    }
    std::vector<const Capture*> captures;
    std::ranges::transform(ranked, std::back_inserter(captures), [](const auto& entry) { return entry.second; });
    return captures;
  }

  Hearing hear_launch(const Capture& capture, Court* court, std::size_t left) {
    try {
      if (court == nullptr) throw std::runtime_error("no worker can reach its device, " + capture.device.name);
      if (panel_.is_late() || seconds_left() <= 0) throw std::runtime_error("--max-time was up");
      const Subject subject = court->prepare(recorded_.launch_of(capture));
      const Code& code = recorded_.code_of(recorded_.kernels.at(capture.kernel));
      History history{.has_ended = recorded_.has(capture, Flag::has_after),
                      .has_faulted = recorded_.has(capture, Flag::has_faulted),
                      .has_program_passed = recorded_.has_passed(),
                      .was_program_stopped = recorded_.was_stopped,
                      .unwritten = fillings_.unwritten_in(capture),
                      .is_read_only = {},
                      .is_seen = {},
                      .is_window = {},
                      .architecture = capture.device.architecture,
                      .maker = code.maker,
                      .source = recorded_.source_of(code)};
      for (const Region& region : capture.regions) {
        history.is_read_only.push_back(region.is_read_only);
        history.is_window.push_back(region.is_window);
        history.is_seen.push_back(recorded_.board.counter(seen_key(region.allocation)) > 0);
      }
      const double share = seconds_left() / static_cast<double>(2 * left);
      Hearing hearing = hear(*court, subject, history, std::min(share, most_simulator_seconds));
      if (hearing.charge && options_.out) keep(capture, subject.launch);
      return hearing;
    } catch (const std::runtime_error& error) {
      return {.unjudged = error.what()};
    }
  }

  void keep(const Capture& capture, launch::Launch launch) {
    const fs::path file = fs::path(options_.out.value_or("")) / "launches" / (recorded_.name_of(capture) + ".toml");
    try {
      fs::create_directories(file.parent_path());
      write_launch(file, as_file(std::move(launch)));
    } catch (const std::runtime_error& error) {
      casebook_.open_questions.add(std::string("nothing, but its launch could not be kept: ") + error.what(), "");
    }
  }

  void examine(const Capture& capture, std::size_t total) {
    const std::string& label = recorded_.label_of(capture.kernel);
    const std::string name = "launch/" + recorded_.name_of(capture);
    progress_.show(fmt::format("gpuassay: [{}/{}] {}", ++examined_, total, name));
    Court* const court = proceedings_.court_of(capture.device);
    const replay::Target* target = court != nullptr ? &court->target : nullptr;
    const std::string kernel =
        recorded_.kernels.contains(capture.kernel) ? recorded_.kernels.at(capture.kernel).name : label;
    Hearing hearing = casebook_.charged.contains(kernel) ? Hearing{.unjudged = "its kernel has a finding"}
                                                         : hear_launch(capture, court, total - examined_ + 1);
    if (hearing.charge) {
      ++judged_;
      casebook_.charged.insert(kernel);
      hearing.charge->cause = fmt::format("kernel `{}`, launch {}, {}", recorded_.function_of(capture.kernel),
                                          capture.number, hearing.charge->cause);
      return casebook_.add(target, name, std::move(*hearing.charge));
    }
    fillings_.add(capture, hearing.filled);
    for (const std::string& flaw : hearing.flaws) {
      flaws_.try_emplace(kernel, fmt::format("a flaw that does no harm here: kernel `{}` {}", kernel, flaw));
    }
    for (const std::string& question : hearing.open_questions) {
      casebook_.open_questions.add(question, label);
    }
    if (!hearing.unjudged.empty()) {
      casebook_.unjudged.add(hearing.unjudged, label);
      return casebook_.add(target, {.name = name, .status = Status::unsupported, .message = hearing.unjudged});
    }
    ++judged_;
    if (hearing.is_regular)
      regulars_.push_back(
          {&capture, court, [this, &capture, court] { return court->prepare(recorded_.launch_of(capture)); }});
    std::ranges::for_each(hearing.cleared, [&](const std::string& line) { ++casebook_.cleared[line]; });
    casebook_.add(
        target, {.name = name, .status = Status::pass, .message = fmt::format("{}", fmt::join(hearing.cleared, "; "))});
  }

  // Programs download padding too, so this is a fault only in one that failed for no other reason.
  bool charge_download() {
    for (const Download& download : recorded_.downloads) {
      for (const auto& [start, end] : download.unwritten.ends) {
        const Intervals blank = fillings_.unwritten(download.allocation, download.uses, {}, {start, end});
        if (blank.empty()) continue;
        const auto& [capture, region] = fillings_.writers.at(download.allocation);
        const auto argument = std::ranges::find_if(capture->arguments, [&, region = region](const Argument& one) {
          return one.kind >= Argument::Kind::buffer && one.memory == region;
        });
        const Court* court = proceedings_.court_of(capture->device);
        const replay::Fault fault{
            fmt::format(
                "the program downloads {} bytes that nothing wrote, from byte {} of argument {} of kernel `{}` on",
                blank.bytes(), blank.ends.begin()->first, argument - capture->arguments.begin() + 1,
                recorded_.label_of(capture->kernel)),
            {fmt::format("launch {} leaves them as they were, and the program {}", capture->number,
                         recorded_.describe_ending())},
            "see that the grid covers the whole output, rounded up and not down, or clear the buffer first"};
        casebook_.add(&court->target, "command/run", Charge::of_program(fault, Symptom::wrong_data));
        return true;
      }
    }
    return false;
  }

  void charge_nobody(const std::vector<std::string>& handled) {
    const support::Exit& ending = recorded_.execution.ending;
    Charge charge{
        {.cause =
             fmt::format("the program {}, and no fault was found in its kernels or calls", recorded_.describe_ending()),
         .advice = "look at the program's own arithmetic and at what it expects; --all-launches records more, "
                   "and `gpuassay check` tests the driver's other calls"},
        recorded_.was_stopped ? Symptom::hang
        : ending.signal != 0  ? Symptom::crash
                              : Symptom::error};
    if (recorded_.was_stopped)
      charge.advice = "if it was not hanging, let it run to its end; else see what its threads wait for";
    for (const Activity* activity : recorded_.board.activities()) {
      if (call_of(*activity).starts_with("clRelease"))
        charge.advice = "look for an object that is released once too often";
      if (const std::string call = call_of(*activity); !call.empty()) charge.call = call;
      if (activity->is_working && activity->number > 0 && (ending.signal != 0 || recorded_.was_stopped))
        charge.evidence.push_back(fmt::format("it had not seen all its commands end; its last was launch {} of `{}`",
                                              activity->number.load(), recorded_.label_of(activity->kernel)));
    }
    for (const auto& [line, count] : casebook_.cleared) {
      charge.evidence.push_back(fmt::format("ruled out for {}: {}", count_launches(count), line));
    }
    if (recorded_.execution.totals().hooked[0])
      charge.evidence.emplace_back(
          "ruled out in OpenCL: scalars of the wrong type, and commands with no order between them");
    if (handled.empty()) charge.evidence.emplace_back("no call that is followed had failed");
    casebook_.add(nullptr, "command/run", std::move(charge));
  }

  void write_notes(std::size_t recorded_count, const std::vector<std::string>& handled) {
    const auto launched = std::ranges::count_if(
        recorded_.kernels, [&](const auto& kernel) { return recorded_.board.counter(launches_key(kernel.first)) > 0; });
    std::vector<std::string>& notes = run_.notes;
    notes.push_back(fmt::format("The program {}. It made {} of {}; {} recorded, {} judged.",
                                recorded_.describe_ending(), count_launches(recorded_.board.launches()),
                                support::counted(launched, "kernel"), recorded_count, judged_));
    for (const auto& [line, count] : casebook_.cleared) {
      notes.push_back(fmt::format("{}: {}", count_launches(count), line));
    }
    describe_omissions(recorded_, notes);
    casebook_.unjudged.append_to(notes, "not judged");
    casebook_.open_questions.append_to(notes, "not ruled out");
    for (const auto& [kernel, flaw] : flaws_) {
      notes.push_back(support::printable_name(flaw));
    }
    for (const std::string& failure : handled) {
      notes.push_back("the program went on after " + failure);
    }
  }

  const Options& options_;
  Recorded& recorded_;
  record::Run& run_;
  replay::Panel panel_;
  Casebook casebook_;
  Proceedings proceedings_{recorded_, panel_, casebook_};
  Fillings fillings_;
  std::vector<Regular> regulars_;
  std::map<std::string, std::string> flaws_;  ///< By kernel.
  support::Progress progress_;
  std::size_t examined_ = 0;
  std::size_t judged_ = 0;
};

}  // namespace

int diagnose(const Options& options) {
  const auto start = support::Clock::now();
  record::Run run{{.started = support::format_time(std::time(nullptr)),
                   .host = support::clean_text(support::host_name()),
                   .version = GPUASSAY_VERSION,
                   .complete = false,
                   .tier = "quick",
                   .memory_budget = options.watched.memory_budget,
                   .selection = "diagnose",
                   .command = support::clean_text(support::shell_line(options.watched.command))}};
  std::optional<reports::ReportFolder> folder;
  if (options.out) {
    const mode_t usual = umask(S_IRWXG | S_IRWXO);
    folder.emplace(*options.out, run);
    umask(usual);
  }
  Recorded recorded(options, fs::temp_directory_path());
  if (folder) folder->begin(run);
  if (recorded.used_driver() || (!recorded.has_passed() && !recorded.execution.apis.empty())) {
    Diagnosis(options, recorded, run).conduct();
  } else {
    run.notes = describe_absence(recorded);
  }
  run.complete = !support::is_interrupted();
  run.seconds = support::seconds_since(start);
  std::cerr << reports::format_diagnosis(run, support::wants_colour(STDERR_FILENO), options.out) << std::flush;
  if (folder) {
    std::ranges::for_each(run.results, [&](const record::Result& result) { folder->add(result); });
    folder->write(run);
  }
  if (run.results.empty()) return support::nothing_checked;
  return run.complete && run.findings.empty() ? support::all_is_well : support::something_failed;
}

}  // namespace gpuassay::diagnose
