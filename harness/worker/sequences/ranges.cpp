#include "sequences/ranges.hpp"

#include <algorithm>

namespace gpuassay::sequences {

Word choose_offset(Model& model, const std::string& label, const Stretch& memory, Word bytes, Word step) {
  need(bytes <= memory.bytes);
  const Word recent = model.stores[memory.store].recent.offset;
  std::optional<Word> wished;
  if (model.choose.luck(40)) wished = (recent - std::min(recent, memory.base + 3)) / step;
  return step * model.choose.number(label, 0, (memory.bytes - bytes) / step, wished);
}

Box choose_range(Model& model, const Stretch& memory, Word step) {
  constexpr Word most_bytes = 20 * MiB;
  const bool is_long = model.choose.flag("long", 20, memory.bytes > 2 * usual_bytes);
  const Word most = std::min(memory.bytes, is_long ? most_bytes : usual_bytes) / step;
  need(most > 0);
  if (!model.choose.flag("part", memory.bytes > usual_bytes ? 95 : 75)) return {0, most * step};
  const Word bytes = step * model.choose.number("size", 1, most);
  return {choose_offset(model, "offset", memory, bytes, step), bytes};
}

std::vector<std::map<std::string, std::string>> known_ranges(const Model& model, const Stretch& memory) {
  constexpr std::size_t most_ranges = 8;
  constexpr Word near = 64 * KiB;
  std::vector<Box> ranges;
  for (const auto& [offset, piece] : model.stores[memory.store].contents.read(memory.base, memory.bytes)) {
    if (ranges.empty() || offset > ranges.back().end() + near) ranges.push_back({offset});
    ranges.back().width = offset + piece.bytes - ranges.back().offset;
  }
  ranges.resize(std::min(ranges.size(), most_ranges));
  std::vector<std::map<std::string, std::string>> choices;
  choices.reserve(ranges.size());
  for (const Box& range : ranges) {
    choices.push_back(
        {{"long", ""}, {"part", ""}, {"offset", std::to_string(range.offset)}, {"size", std::to_string(range.width)}});
  }
  return choices;
}

}  // namespace gpuassay::sequences
