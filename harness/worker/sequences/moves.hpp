#pragma once

// A sequence as the choices that make it. Any list of moves stands for a valid sequence, since the model leaves out a
// move that it cannot make, and bends a choice to what is legal. So the reducer needs to know nothing of an API.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gpuassay/inputs.hpp"
#include "sequences/contents.hpp"

namespace gpuassay::sequences {

using Words = std::set<std::string>;

struct Move {
  std::uint32_t id = 0;  ///< It names what the move makes, and stays when other moves go.
  std::string row = {};
  std::map<std::string, std::string> choices = {};  ///< One that is absent is as plain as it can be.

  bool operator==(const Move&) const = default;
};

struct Sequence {
  std::vector<Move> moves = {};
  bool reads_back = true;  ///< It ends by reading all memory that it can.

  bool operator==(const Sequence&) const = default;
};

/// A move on each line, such as `3 clEnqueueReadBuffer memory=2 blocking`, and then `read_back` if it does.
std::string format_sequence(const Sequence& sequence);
Sequence parse_sequence(const std::string& text);

Words split_words(const std::string& text);

/// The model cannot make this move now. It might after one of the row `remedy`.
struct Impossible {
  std::string_view remedy = {};
};

inline void need(bool condition, std::string_view remedy = {}) {
  if (!condition) throw Impossible{remedy};
}

/// The chance behind one sequence.
class Dice {
 public:
  explicit Dice(Word number) : number_(number), inputs_(number, "calls") {}

  Word below(Word count) { return inputs_.word() % count; }
  bool chance(int percent) { return static_cast<int>(below(100)) < percent; }
  /// Often an end of the range or near a power of two, and otherwise of any magnitude.
  Word edgy(Word low, Word high);
  /// Each sequence does without some rows and options, so that it goes deeper into the others.
  bool likes(std::string_view name, int percent = 70) const {
    return static_cast<int>(Inputs(number_, name).word() % 100) < percent;
  }

 private:
  Word number_;
  Inputs inputs_;
};

/// Answers a row's questions, from the move if that has the answer and otherwise from the dice, if there are any.
class Chooser {
 public:
  explicit Chooser(Move given = {}, Dice* dice = nullptr)
      : given_(std::move(given)), made_{given_.id, given_.row}, dice_(dice) {}

  bool flag(const std::string& label, int percent, bool is_allowed = true);
  /// The first is the plain one, and `percent` is the chance of any other. Those without a name are not allowed.
  std::size_t one_of(const std::string& label, const std::vector<std::string_view>& options, int percent);
  Word number(const std::string& label, Word low, Word high, std::optional<Word> wished = {});
  /// One of these objects, which must not be none.
  std::size_t pick(const std::string& label, const std::vector<std::string>& ids);
  /// For a `wished` number. It is not a choice, and so is false without dice.
  bool luck(int percent) { return dice_ != nullptr && dice_->chance(percent); }

  /// The move with just the choices that it came to.
  const Move& made() const { return made_; }

  /// What is special about the move: its flags and options, and whatever its row adds.
  Words words;

 private:
  const std::string* find(const std::string& label) const;

  Move given_;
  Move made_;
  Dice* dice_;
};

}  // namespace gpuassay::sequences
