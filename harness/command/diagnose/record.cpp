// The command `record`.

#include <fmt/core.h>
#include <sys/stat.h>

#include <iostream>

#include "diagnose/calibration.hpp"
#include "diagnose/host_side.hpp"
#include "launch/file.hpp"
#include "launch/manifest.hpp"
#include "support/errors.hpp"
#include "support/interruption.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnose {
namespace {

namespace fs = std::filesystem;

/// The folder of a recording. A launch is put there as soon as it has ended, so that it outlives even this process, and
/// gets its types and tolerances once the program has.
class Suite {
 public:
  explicit Suite(fs::path folder) : folder_(std::move(folder)) {
    if (std::error_code error; fs::exists(folder_, error) && !fs::is_empty(folder_, error))
      throw support::UsageError("--out: " + folder_.string() + " is not empty; name a new folder, or delete that one");
    const mode_t usual = umask(S_IRWXG | S_IRWXO);
    support::make_folder(folder_);
    std::error_code not_ours;
    fs::permissions(folder_, fs::perms::owner_all, not_ours);
    launch::write_manifest(folder_, {});
    umask(usual);
  }

  void take(Recorded& recorded, bool is_last) {
    for (std::size_t place = first_waiting_; place < recorded.captures.size(); ++place) {
      const Capture& capture = recorded.captures[place];
      if (!taken_.contains(place) && (is_last || recorded.has(capture, Flag::has_after))) {
        taken_.insert(place);
        if (!recorded.has(capture, Flag::was_refused)) store(recorded, capture);
      }
      if (place == first_waiting_ && taken_.contains(place)) ++first_waiting_;
    }
  }

  void refine(Recorded& recorded, const Options& options) {
    replay::Panel panel(false, support::after(support::Clock::now(), recorded.seconds_allowed(options)));
    std::map<const replay::Target*, Court> courts;
    const support::Progress progress;
    std::size_t done = 0;
    for (const auto& [file, device, label] : stored_) {
      progress.show(fmt::format("gpuassay: [{}/{}] finding the tolerances of {}", ++done, stored_.size(), label));
      try {
        const replay::Target* target = find_target(panel, device);
        if (target == nullptr) throw std::runtime_error("no worker can reach its device, " + device.name);
        Court& court = courts.try_emplace(target, panel, *target).first->second;
        manifest.devices.insert(target->device.name + ", " + target->device.driver);
        Subject subject = court.prepare(launch::read_launch(file));
        if (const std::string reason = calibrate(court, subject); !reason.empty()) loosened_.add(reason, label);
        write_launch(file, as_file(std::move(subject.launch)));
      } catch (const Unreplayable& error) {
        fs::remove(file);
        lost_.add(error.what(), label);
      } catch (const std::runtime_error& error) {
        exact_.add(error.what(), label);
      }
    }
    std::erase_if(stored_, [](const Stored& one) { return !exists(one.file); });
    remove_unused_files();
    manifest.notes.push_back(fmt::format("The program {}. It made {}; {} recorded.", recorded.describe_ending(),
                                         count_launches(recorded.board.launches()), stored_.size()));
    describe_omissions(recorded, manifest.notes);
    lost_.append_to(manifest.notes, "not recorded");
    loosened_.append_to(manifest.notes, "not all results are checked");
    exact_.append_to(manifest.notes, "held to the very bits that were recorded");
  }

  bool empty() const { return stored_.empty(); }

  launch::Manifest manifest;

 private:
  struct Stored {
    fs::path file;
    DeviceName device;
    std::string label;
  };

  void store(Recorded& recorded, const Capture& capture) {
    const std::string& label = recorded.label_of(capture.kernel);
    const fs::path file = folder_ / (recorded.name_of(capture) + ".toml");
    try {
      const bool has_ended = recorded.has(capture, Flag::has_after);
      const launch::Launch launch = as_file(recorded.launch_of(capture));
      // The driver may still be writing to the block of one that has not ended.
      if (has_ended) recorded.board.discard(capture.block);
      fs::create_directories(file.parent_path());
      write_launch(file, launch);
      // A launch that cannot be read would keep the whole folder from running.
      read_launch(file, launch::Depth::outline);
      stored_.push_back({file, capture.device, label});
      if (!has_ended) loosened_.add("the program ended before it did", label);
    } catch (const std::runtime_error& error) {
      std::error_code missing;
      fs::remove(file, missing);
      lost_.add(error.what(), label);
    }
  }

  void remove_unused_files() const {
    std::map<fs::path, std::string> texts;
    for (const Stored& stored : stored_) {
      texts[stored.file.parent_path()] += support::read_file(stored.file).value_or("");
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_)) {
      const fs::path& file = entry.path();
      if (file.extension() == ".bin" && texts[file.parent_path()].find(file.filename()) == std::string::npos)
        fs::remove(file);
    }
  }

  fs::path folder_;
  std::size_t first_waiting_ = 0;
  std::set<std::size_t> taken_;
  std::vector<Stored> stored_;
  Tally lost_;
  Tally loosened_;
  Tally exact_;
};

}  // namespace

int record(const Options& options) {
  const fs::path folder = options.out.value_or("");
  Suite suite(folder);
  Recorded recorded(options, folder, [&](Recorded& so_far) { suite.take(so_far, false); });
  // A file that is too large is then an error like any other.
  std::signal(SIGXFSZ, [](int) {});
  suite.take(recorded, true);
  if (recorded.used_driver()) {
    suite.refine(recorded, options);
  } else {
    suite.manifest.notes = describe_absence(recorded);
  }
  for (const std::string& note : suite.manifest.notes) {
    std::cerr << (&note == suite.manifest.notes.data() ? "gpuassay record: " : "  ") << note << '\n';
  }
  if (suite.empty()) {
    launch::remove_manifest(folder);
    std::cerr << "NOTHING WAS RECORDED\n";
    return recorded.has_passed() || !recorded.used_driver() ? support::nothing_checked : support::something_failed;
  }
  launch::write_manifest(folder, suite.manifest);
  std::cerr << support::clean_text(fmt::format(
      "It holds the program's own data, and any faults that `diagnose` would find. Run it with: {} check --suite {}\n",
      support::shell_quoted(options.program), support::shell_quoted(folder)));
  return recorded.has_passed() && !support::is_interrupted() ? support::all_is_well : support::something_failed;
}

}  // namespace gpuassay::diagnose
