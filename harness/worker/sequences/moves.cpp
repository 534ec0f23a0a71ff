#include "sequences/moves.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <sstream>

#include "support/text.hpp"

namespace gpuassay::sequences {
namespace {

constexpr std::string_view read_back = "read_back";

}  // namespace

std::string format_sequence(const Sequence& sequence) {
  std::ostringstream text;
  for (const Move& move : sequence.moves) {
    text << move.id << ' ' << move.row;
    for (const auto& [label, value] : move.choices) {
      text << ' ' << label << (value.empty() ? "" : "=") << value;
    }
    text << '\n';
  }
  if (sequence.reads_back) text << read_back << '\n';
  return text.str();
}

Sequence parse_sequence(const std::string& text) {
  Sequence sequence{.reads_back = false};
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    sequence.reads_back |= line == read_back;
    std::istringstream words(line);
    Move move;
    if (!(words >> move.id >> move.row)) continue;
    for (std::string word; words >> word;) {
      const std::size_t sign = word.find('=');
      move.choices[word.substr(0, sign)] = sign == std::string::npos ? "" : word.substr(sign + 1);
    }
    sequence.moves.push_back(std::move(move));
  }
  return sequence;
}

Words split_words(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

Word Dice::edgy(Word low, Word high) {
  if (low == high || chance(15)) return low;
  if (chance(12)) return high;
  if (chance(15)) return low + below(high - low + 1);
  const Word power = Word{1} << below(std::bit_width(high));
  return std::clamp(chance(35) ? power - 1 + below(3) : power + below(power), low, high);
}

const std::string* Chooser::find(const std::string& label) const {
  const auto found = given_.choices.find(label);
  return found == given_.choices.end() ? nullptr : &found->second;
}

bool Chooser::flag(const std::string& label, int percent, bool is_allowed) {
  if (!is_allowed || (find(label) == nullptr && !(luck(percent) && dice_->likes(label, 80)))) return false;
  made_.choices[label] = "";
  words.insert(label);
  return true;
}

std::size_t Chooser::one_of(const std::string& label, const std::vector<std::string_view>& options, int percent) {
  std::size_t index = 0;
  if (const std::string* given = find(label)) {
    index = (std::ranges::find(options, *given) - options.begin()) % options.size();
  } else if (options.size() > 1 && luck(percent)) {
    index = 1 + dice_->below(options.size() - 1);
    if (!dice_->likes(options[index])) index = 0;
  }
  if (index == 0 || options[index].empty()) return 0;
  made_.choices[label] = options[index];
  words.emplace(options[index]);
  return index;
}

Word Chooser::number(const std::string& label, Word low, Word high, std::optional<Word> wished) {
  need(low <= high);
  Word value = low;
  if (const std::string* given = find(label)) {
    value = support::whole_number(*given).value_or(low);
  } else if (dice_ != nullptr) {
    value = wished ? *wished : dice_->edgy(low, high);
  }
  value = std::clamp(value, low, high);
  if (value != low) made_.choices[label] = std::to_string(value);
  return value;
}

std::size_t Chooser::pick(const std::string& label, const std::vector<std::string>& ids) {
  std::size_t index = 0;
  if (const std::string* given = find(label)) {
    index = (std::ranges::find(ids, *given) - ids.begin()) % ids.size();
  } else if (dice_ != nullptr) {
    index = dice_->chance(30) ? ids.size() - 1 : dice_->below(ids.size());
  }
  if (index > 0) made_.choices[label] = ids[index];
  return index;
}

}  // namespace gpuassay::sequences
