#pragma once

// From a number or a list of moves to the script that makes their calls.

#include <algorithm>

#include "sequences/dialect.hpp"
#include "sequences/model.hpp"

namespace gpuassay::sequences {

/// One kind of move. Its function asks for what it needs, which makes the move Impossible if that is not there, chooses
/// its options, emits its calls and expectations, and changes the model.
template <class Model>
struct Row {
  std::string_view name;
  int weight;
  void (*make)(Model&);
  std::string_view rule;
  int liked = 65;  ///< The share of sequences that draw it, in percent. Any may make it for another row that needs it.
};

template <class Model>
class Lowerer;

template <class Model>
struct Grammar {
  std::vector<Row<Model>> rows;
  std::string_view first_row;
  /// Makes a row's move on the thread that the move chooses.
  void (*make_somewhere)(Model&, const Row<Model>&);
  /// Waits for everything and releases it.
  void (*end)(Lowerer<Model>&, bool reads_back);

  const Row<Model>& operator[](std::string_view name) const {
    const auto found = std::ranges::find(rows, name, &Row<Model>::name);
    if (found == rows.end()) throw std::logic_error("no row is named " + std::string(name));
    return *found;
  }
};

/// It serves for one call of `generate` or `lower`.
template <class Model>
class Lowerer {
 public:
  using Choices = std::map<std::string, std::string>;

  Lowerer(const Grammar<Model>& grammar, const auto& target, const Setting& setting)
      : grammar_(grammar), setting_(setting), model_(lowered_.script, target, setting.largest_bytes) {}

  Lowered generate(Word number) && {
    constexpr Word fewest_moves = 20;
    constexpr Word most_moves = 140;
    Dice dice(number);
    std::vector<std::string_view> lots;
    for (const Row<Model>& row : grammar_.rows) {
      if (dice.likes(std::string("row ").append(row.name), row.liked)) lots.insert(lots.end(), row.weight, row.name);
    }
    const Word moves = fewest_moves + dice.below(most_moves - fewest_moves);
    draw(grammar_.first_row, dice, 1);
    for (Word tries = 0; tries < 4 * moves && count() < moves; ++tries) {
      draw(lots[dice.below(lots.size())], dice, 0);
    }
    return finish(true);
  }

  Lowered lower(const Sequence& sequence) && {
    for (const Move& move : sequence.moves) {
      make(move, nullptr);
    }
    return finish(sequence.reads_back);
  }

  Model& model() { return model_; }

  /// A move of the ending that nothing can keep from being made.
  void end_with(const std::string& row) {
    if (attempt({next_of_ending_++, row}, nullptr, false)) throw std::logic_error("a sequence cannot end with " + row);
  }
  /// A move of the ending that may be impossible, or avoided.
  void try_at_end(const std::string& row, Choices choices) {
    attempt({next_of_ending_++, row, std::move(choices)}, nullptr, true);
  }
  /// What the model emits next is of the ending, and rests on this row's rule.
  void begin_at_end(std::string_view row) { model_.begin(Chooser({next_of_ending_++}), grammar_[row].rule); }

 private:
  std::uint32_t count() const { return lowered_.sequence.moves.size(); }

  /// Says why not, if the move cannot be made.
  std::optional<Impossible> make(const Move& move, Dice* dice) {
    const std::optional<Impossible> refusal = attempt(move, dice, true);
    if (refusal) return refusal;
    lowered_.sequence.moves.push_back(model_.choose.made());
    lowered_.shape.insert(model_.choose.words.begin(), model_.choose.words.end());
    return std::nullopt;
  }

  /// Makes a move of this row, and before it any that it needs.
  bool draw(std::string_view row, Dice& dice, int depth) {
    constexpr int deepest = 5;
    for (int tries = 0; tries < 4; ++tries) {
      const std::optional<Impossible> refusal = make({count() + 1, std::string(row)}, &dice);
      if (!refusal) return true;
      if (refusal->remedy.empty() ? depth == 0 : depth == deepest || !draw(refusal->remedy, dice, depth + 1))
        return false;
    }
    return false;
  }

  std::optional<Impossible> attempt(const Move& move, Dice* dice, bool avoids) {
    const Row<Model>& row = grammar_[move.row];
    model_.begin(Chooser(move, dice), row.rule);
    Model before = model_;
    try {
      model_.choose.words.emplace(row.name);
      grammar_.make_somewhere(model_, row);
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

  Lowered finish(bool reads_back) {
    grammar_.end(*this, reads_back);
    lowered_.sequence.reads_back = reads_back;
    return std::move(lowered_);
  }

  const Grammar<Model>& grammar_;
  const Setting& setting_;
  Lowered lowered_;
  Model model_;
  // The moves of the ending are numbered from here, so that their names stay when others go.
  std::uint32_t next_of_ending_ = 500;
};

}  // namespace gpuassay::sequences
