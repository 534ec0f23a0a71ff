#include "replay/shrinking.hpp"

#include <random>

namespace gpuassay::replay {
namespace {

using launch::Launch;

/// From the plainest on.
enum class Values : std::uint8_t { small, fractions, any_bits };

void make_up(launch::Memory& memory, Values values, std::size_t seed) {
  constexpr launch::Word small_range = 61;
  std::mt19937_64 random(seed);
  memory.data.clear();
  for (std::size_t index = 0; index < memory.count; ++index) {
    launch::Word word = random();
    const auto small = static_cast<launch::Real>(word % small_range);
    if (values == Values::small) word = memory.type->word(small);
    if (values == Values::fractions && memory.type->is_float())
      word = memory.type->word(static_cast<launch::Real>(word % (1 << 24)) / (1 << 20) - 8);
    launch::append_word(memory.data, word, memory.step());
  }
}

bool halve_grid(Launch& launch, std::size_t axis) {
  const bool is_any = launch.local == launch::any_group;
  const std::int64_t group = is_any ? 1 : launch.local[axis];
  std::int64_t& items = launch.global[axis];
  if (items == 1 || (items <= group && group % 2 != 0)) return false;
  if (items <= group) launch.local[axis] /= 2;
  items = items > group ? std::max<std::int64_t>(items / group / 2, 1) * group : launch.local[axis];
  return true;
}

bool halve_memory(Launch& launch, std::size_t place) {
  constexpr std::size_t few = 16;
  launch::Memory& memory = launch.memories[place];
  if (memory.image || memory.is_global || !memory.pointers.empty() || memory.count <= few) return false;
  memory.count = (memory.count / 2 + few - 1) / few * few;
  memory.data.resize(memory.bytes());
  for (launch::Reference* reference : launch.references()) {
    if (reference->memory != place) continue;
    if (reference->offset >= memory.bytes()) return false;
    reference->bytes = std::min(reference->bytes, memory.bytes() - reference->offset);
  }
  return true;
}

}  // namespace

Shrunk shrink(Subject subject, const std::function<bool(const Subject&)>& still_fails, double seconds) {
  const auto start = support::Clock::now();
  // What is private goes even if the time for making it small is up.
  const auto attempt = [&](double share, const auto& change) {
    Subject candidate = subject;
    if (support::seconds_since(start) > share * seconds || !change(candidate.launch) || !still_fails(candidate))
      return false;
    subject = std::move(candidate);
    return true;
  };
  for (launch::Memory& memory : subject.launch.memories) {
    memory.result.clear();
  }
  attempt(1, [](Launch& launch) {
    if (launch.program.is_source()) launch.program.text = cut_to(launch.program.text, launch.kernel);
    return launch.program.is_source();
  });
  const std::size_t memories = subject.launch.memories.size();
  std::set<std::size_t> made_up;
  const auto replace = [&](std::size_t first, std::size_t end) {
    for (const Values values : {Values::small, Values::fractions, Values::any_bits}) {
      const auto change = [&](Launch& launch) {
        for (std::size_t place = first; place < end; ++place) {
          make_up(launch.memories[place], values, place);
        }
        return first < end && !made_up.contains(first);
      };
      if (!attempt(1, change)) continue;
      for (std::size_t place = first; place < end; ++place) {
        made_up.insert(place);
      }
    }
  };
  const auto make_small = [&] {
    for (std::size_t axis = subject.launch.global.size(); axis-- > 0;) {
      while (attempt(0.6, [&](Launch& launch) { return halve_grid(launch, axis); })) {
      }
    }
    for (std::size_t place = 0; place < memories; ++place) {
      while (attempt(0.8, [&](Launch& launch) { return halve_memory(launch, place); })) {
      }
    }
  };
  replace(0, memories);
  make_small();
  Shrunk shrunk{subject, {}};
  for (std::size_t place = 0; place < memories; ++place) {
    replace(place, place + 1);
    if (!made_up.contains(place)) shrunk.users_memories.push_back(subject.launch.memories[place].name);
  }
  shrunk.subject = std::move(subject);
  return shrunk;
}

launch::Program shrink_program(const Subject& subject, const std::function<bool(const Subject&)>& still_fails,
                               double seconds) {
  const auto start = support::Clock::now();
  for (const std::string& kernel : kernels_in(subject.launch.program.text)) {
    Subject candidate = subject;
    candidate.launch.program.text = cut_to(subject.launch.program.text, kernel);
    if (support::seconds_since(start) < seconds && still_fails(candidate)) return candidate.launch.program;
  }
  return subject.launch.program;
}

}  // namespace gpuassay::replay
