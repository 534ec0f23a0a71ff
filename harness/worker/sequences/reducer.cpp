#include "sequences/reducer.hpp"

#include <algorithm>
#include <tuple>

#include "support/text.hpp"

namespace gpuassay::sequences {
namespace {

auto size_of(const Sequence& sequence) {
  std::size_t choices = 0;
  Word sum = 0;
  for (const Move& move : sequence.moves) {
    choices += move.choices.size();
    for (const auto& [label, value] : move.choices) {
      sum += support::whole_number(value).value_or(0);
    }
  }
  return std::tuple(sequence.moves.size(), sequence.reads_back, choices, sum);
}

class Reducer {
 public:
  Sequence& best;
  const std::function<Sequence(const Sequence&)>& settle;
  const std::function<bool(const Sequence&)>& still_fails;

  // From the end, since later moves rest on earlier ones.
  void drop_moves(std::size_t count) const {
    for (std::size_t end = best.moves.size(); end > 0; end = std::min(end - std::min(end, count), best.moves.size())) {
      attempt([&](Sequence& next) {
        next.moves.erase(next.moves.begin() + (end - std::min(end, count)), next.moves.begin() + end);
      });
    }
  }

  // A write and the read that shows it often have to change together.
  void drop_labels() const {
    Words labels;
    for (const Move& move : best.moves) {
      for (const auto& [label, value] : move.choices) {
        labels.insert(label);
      }
    }
    for (const std::string& label : labels) {
      attempt([&](Sequence& next) { std::ranges::for_each(next.moves, [&](Move& one) { one.choices.erase(label); }); });
    }
  }

  void simplify(std::size_t place) const {
    const auto change = [&](const auto& edit) {
      return place < best.moves.size() && attempt([&](Sequence& next) { edit(next.moves[place].choices); });
    };
    const auto choices = best.moves[place].choices;
    if (change([](auto& own) { own.clear(); })) return;
    for (const auto& choice : choices) {
      if (change([&](auto& own) { own.erase(choice.first); })) continue;
      Word value = support::whole_number(choice.second).value_or(0);
      for (const Word divisor : {64, 2}) {
        while (value / divisor > 0 && change([&](auto& own) { own[choice.first] = std::to_string(value / divisor); })) {
          value /= divisor;
        }
      }
    }
  }

  bool attempt(const std::function<void(Sequence&)>& edit) const {
    Sequence next = best;
    edit(next);
    next = settle(next);
    if (size_of(next) >= size_of(best) || !still_fails(next)) return false;
    best = std::move(next);
    return true;
  }
};

}  // namespace

void reduce(Sequence& sequence, const std::function<Sequence(const Sequence&)>& settle,
            const std::function<bool(const Sequence&)>& still_fails) {
  const Reducer reducer{sequence, settle, still_fails};
  for (Sequence before; before != sequence;) {
    before = sequence;
    for (std::size_t count = sequence.moves.size() / 2; count > 0; count /= 2) {
      reducer.drop_moves(count);
    }
    reducer.drop_labels();
    for (std::size_t place = 0; place < sequence.moves.size(); ++place) {
      reducer.simplify(place);
    }
    // Last, since it lets the moves that only look at memory go.
    if (before == sequence) reducer.attempt([](Sequence& next) { next.reads_back = false; });
  }
}

}  // namespace gpuassay::sequences
