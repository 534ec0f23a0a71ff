// The hook names pairs of commands that have no order. Replays tell whether their kernels touch the same bytes.

#include <fmt/core.h>

#include "diagnose/host_side.hpp"

namespace gpuassay::diagnose {
namespace {

using Access = Use::Access;

/// One of the two commands. Bytes are counted from the start of the allocation.
class Party {
 public:
  Party(Proceedings& proceedings, const Use& use) : use_(use) {
    if (use.kernel == 0) return;
    const Recorded& recorded = proceedings.recorded;
    auto capture = std::ranges::find_if(
        recorded.captures, [&](const Capture& one) { return one.kernel == use.kernel && one.number == use.number; });
    if (capture == recorded.captures.end()) capture = std::ranges::find(recorded.captures, use.shape, &Capture::shape);
    if (capture == recorded.captures.end()) throw std::runtime_error("no launch like it was recorded");
    court = proceedings.court_of(capture->device);
    if (court == nullptr) throw std::runtime_error("no worker can reach its device");
    const Subject& subject = subject_.emplace(court->prepare(recorded.launch_of(*capture)));
    const Argument& argument = capture->arguments.at(use.argument);
    memory_ = argument.memory;
    shift_ = use.range.start - argument.offset;
    kernel = subject.launch.kernel;
    title_ = recorded.function_of(use.kernel);
    name = subject.launch.memories.at(memory_).name;
  }

  replay::Footprint footprint(const Intervals& bytes) const {
    if (!subject_) return {use_.access == Access::writes ? bytes : Intervals(), use_.access == Access::reads};
    Intervals own;
    for (const auto& [start, end] : bytes.ends) {
      own.add(Range{start - shift_, end - shift_}.within({0, subject_->launch.memories[memory_].bytes()}));
    }
    const auto found = probe_bytes(*subject_, court->own, memory_, own);
    if (!found) throw std::runtime_error("a replay does not show which bytes it touches");
    replay::Footprint shifted{{}, found->reads};
    for (const auto& [start, end] : found->written.ends) {
      shifted.written.add({start + shift_, end + shift_});
    }
    return shifted;
  }

  std::string describe() const {
    return subject_ ? fmt::format("kernel `{}` (launch {})", title_, use_.number) : use_.call;
  }

  Court* court = nullptr;
  std::string kernel;  ///< This and the name of its argument are empty for a transfer.
  std::string name;

 private:
  const Use& use_;
  std::optional<Subject> subject_;
  std::string title_;
  std::size_t memory_ = 0;
  std::uint64_t shift_ = 0;
};

std::optional<replay::Fault> find_clash(const Conflict& conflict, const Party& writer, const Party& other) {
  Intervals shared;
  shared.add(conflict.first.range.within(conflict.second.range));
  const Intervals written = writer.footprint(shared).written;
  if (written.empty()) return std::nullopt;
  const replay::Footprint touched = other.footprint(written);
  if (touched.written.empty() && !touched.reads) return std::nullopt;
  const std::string& name = writer.name.empty() ? other.name : writer.name;
  return replay::Fault{fmt::format("{} writes {}, {} {} it, and nothing orders the two", writer.describe(),
                                   name.empty() ? "a buffer" : "`" + name + "`", other.describe(),
                                   touched.reads ? "reads" : "also writes"),
                       {fmt::format("they are on {}, and no event, barrier or wait of the host's lies between them",
                                    conflict.has_one_queue ? "one out-of-order queue" : "different queues or streams"),
                        "a driver may run them in either order, so a right result is luck"},
                       "make the second wait for an event of the first, or put both on one in-order queue or stream"};
}

}  // namespace

void judge_conflicts(Proceedings& proceedings) {
  Casebook& casebook = proceedings.casebook;
  std::set<Key> charged;
  for (const Conflict& conflict : proceedings.recorded.conflicts) {
    const Key kernel = conflict.first.kernel != 0 ? conflict.first.kernel : conflict.second.kernel;
    if (charged.contains(conflict.allocation) || (kernel != 0 && charged.contains(kernel))) continue;
    try {
      const Party first(proceedings, conflict.first);
      const Party second(proceedings, conflict.second);
      std::optional<replay::Fault> fault = find_clash(conflict, first, second);
      if (!fault) fault = find_clash(conflict, second, first);
      if (!fault) continue;
      charged.insert({conflict.allocation, conflict.first.kernel, conflict.second.kernel});
      casebook.charged.insert({first.kernel, second.kernel});
      const Court* court = first.court != nullptr ? first.court : second.court;
      casebook.add(court != nullptr ? &court->target : nullptr, fmt::format("order/{}", conflict.allocation),
                   Charge::of_program(*fault, protocol::Symptom::bad_access));
    } catch (const std::runtime_error& error) {
      casebook.open_questions.add(
          fmt::format("a clash with a command that has no order beside it, since {}", error.what()),
          proceedings.recorded.label_of(kernel));
    }
  }
}

}  // namespace gpuassay::diagnose
