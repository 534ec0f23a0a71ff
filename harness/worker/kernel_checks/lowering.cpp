#include "kernel_checks/lowering.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

using launches::Showing;

launch::Bytes bytes_of(std::span<const Word> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

// Whole words that are all exact take far less room as a block.
void expect_in(launch::Memory& memory, std::vector<Expected> expected) {
  std::vector<Word> words;
  for (const Expected& one : expected) {
    const bool is_plain = *one.type == uint64 && one.index == words.size() && one.words == 1 && one.is_promised &&
                          one.ranges.size() == 1 && one.ranges[0].low == one.ranges[0].high;
    if (!is_plain) break;
    words.push_back(one.ranges[0].low);
  }
  if (words.size() == memory.count && words.size() == expected.size()) {
    memory.result = bytes_of(words);
  } else {
    memory.allowed = std::move(expected);
  }
}

launches::Wording word(const Check& check, Workload workload) {
  const auto shared = std::make_shared<Workload>(std::move(workload));
  launches::Wording wording{.printer = check.body};
  if (shared->subject) wording.subject = [shared](std::size_t index) { return shared->subject(shared->in, index); };
  wording.add_traits = [shared, code = support::first_line(check.body, MissTally::example_bytes)](
                           std::size_t index, WrongElement& element) {
    if (!code.empty()) element.traits["code"] = code;
    if (shared->add_traits) shared->add_traits(shared->in, index, element);
  };
  return wording;
}

// The `count` work-items, from a multiple of that on, that give this word of the output.
Workload slice(const Workload& whole, std::size_t index, std::size_t count) {
  const auto items = static_cast<std::size_t>(whole.global[0]);
  const std::size_t in_words = whole.in.size() / items * count;
  const std::size_t out_words = whole.out_words / items * count;
  const std::size_t place = index / out_words;
  const auto in = std::span(whole.in).subspan(place * in_words, in_words);
  Workload part{.in = {in.begin(), in.end()},
                .out_words = out_words,
                .global = {static_cast<std::int64_t>(count)},
                .subject = whole.subject};
  for (const Expected& expected : whole.expected) {
    if (expected.index / out_words == place) part.expected.emplace_back(expected).index %= out_words;
  }
  return part;
}

// It takes the workload's expectations.
launch::Launch make_launch(const Check& check, Workload& workload) {
  launch::Launch made{.global = workload.global,
                      .local = workload.local,
                      .arguments = {launch::Reference{0}, launch::Reference{1}},
                      .printed = workload.printed};
  made.memories.push_back({.name = "in",
                           .type = &uint64,
                           .count = workload.in.size(),
                           .data = bytes_of(workload.in),
                           .recipe = workload.recipe});
  made.memories.push_back({"out", &uint64, workload.out_words});
  if (const std::optional<WrittenImage>& image = check.image) {
    const launch::Extent extent(image->extent.begin(), image->extent.end() - (image->extent[2] > 1 ? 0 : 1));
    made.memories.push_back(
        {"image", image->channel, image->values(), "", launch::Image{extent, 4, image->is_normalized, true}});
    made.arguments.emplace_back(launch::Reference{2});
  }
  expect_in(made.memories.back(), std::move(workload.expected));
  return made;
}

}  // namespace

Showing lower(const Source::Entry& entry, const Check& check, Workload workload) {
  const bool is_whole = workload.launch.has_value();
  launch::Launch made = workload.launch ? std::move(*workload.launch) : make_launch(check, workload);
  made.kernel = entry.kernel;
  if (entry.choice) {
    launch::Value choice{&int32, ""};
    launch::append_word(choice.bytes, *entry.choice, sizeof(*entry.choice));
    made.arguments.emplace_back(choice);
  }
  return {std::move(made), is_whole ? launches::Wording() : word(check, std::move(workload))};
}

Showing lower(const std::vector<const Check*>& checks, std::size_t which, Workload workload, const Target& target) {
  Source source = write_source(checks, target);
  Showing lowered = lower(source.entries[which], *checks[which], std::move(workload));
  lowered.launch.program = std::move(source.program);
  return lowered;
}

std::optional<Showing> show_fewest(const launches::Trials& trials, const std::vector<const Check*>& checks,
                                   std::size_t which, const Workload& workload) {
  const auto show = [&](Workload tried) {
    return trials.show(lower(checks, which, std::move(tried), trials.target()));
  };
  std::optional<Showing> whole = show(workload);
  if (!whole || !workload.is_elementwise) return whole;
  const std::vector<launch::Wrong>& wrong = whole->misses.wrong;
  const std::size_t index = wrong.empty() ? 0 : whole->launch.memories[wrong[0].memory].promise(wrong[0].promise).index;
  // A compiler that makes vectors of work-items may get one right when it is alone.
  for (const std::size_t count : {1, 16, 256}) {
    if (workload.global[0] % count != 0 || (wrong.empty() && count > 1)) break;
    if (std::optional<Showing> fewer = show(slice(workload, index, count))) return fewer;
  }
  return whole;
}

}  // namespace gpuassay::kernel_checks
