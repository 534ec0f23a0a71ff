#include "launch/launch.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>

namespace gpuassay::launch {

namespace {

Expected around(const Type& type, Word word, Integer margin, std::size_t index) {
  Expected expected = exactly(type, word, index);
  if (margin == 0) return expected;
  const Integer low = std::max(type.integer(word) - margin, type.lowest());
  const Integer high = std::min(type.integer(word) + margin, type.highest());
  const auto bits = [&](Integer value) { return static_cast<Word>(value) & type.mask(); };
  if (low < 0) expected.ranges.push_back({bits(low), bits(std::min<Integer>(high, -1))});
  if (high >= 0) expected.ranges.push_back({bits(std::max<Integer>(low, 0)), bits(high)});
  return expected;
}

}  // namespace

std::string Program::api() const {
  if (language == Language::portable) return "";
  return language == Language::cuda || language == Language::ptx || language == Language::cuda_binary ? "cuda"
                                                                                                      : "opencl";
}

Expected Memory::promise(std::size_t number) const {
  const std::size_t listed = result.size() / step();
  if (number >= listed) return allowed.at(number - listed);
  const Word word = word_at(result, number * step(), step());
  if (!type->is_float()) return around(*type, word, static_cast<Integer>(std::min(tolerance.absolute, 0x1p64)), number);
  const Real exact = type->value(word);
  Expected expected = near(*type, exact, std::isfinite(exact) ? margin(exact) : 0);
  expected.index = number;
  // As a float, poison is within any usual tolerance of zero.
  if (const Word unwritten = poison & type->mask(); is_unwritten(unwritten) && word != unwritten)
    expected.exclude(unwritten);
  return expected;
}

Real Memory::margin(Real exact) const {
  const Real in_ulps = tolerance.ulps > 0 ? tolerance.ulps * type->ulp(exact) : 0;
  return std::max({in_ulps, Real{tolerance.absolute}, tolerance.relative * std::abs(exact)});
}

bool Launch::may_print(const std::string& text) const {
  return !printed || (is_print_free ? fnmatch(printed->c_str(), text.c_str(), FNM_EXTMATCH) == 0 : text == *printed);
}

Sampler Launch::sampler_after(std::size_t argument) const {
  const auto* next = argument + 1 < arguments.size() ? std::get_if<Sampler>(&arguments[argument + 1]) : nullptr;
  return next != nullptr ? *next : Sampler();
}

std::vector<Reference*> Launch::references() {
  std::vector<Reference*> all;
  for (Argument& argument : arguments) {
    if (auto* reference = std::get_if<Reference>(&argument)) all.push_back(reference);
    if (auto* value = std::get_if<Value>(&argument))
      std::ranges::transform(value->pointers, std::back_inserter(all), [](auto& entry) { return &entry.second; });
  }
  for (Memory& memory : memories) {
    std::ranges::transform(memory.pointers, std::back_inserter(all), [](auto& entry) { return &entry.second; });
  }
  return all;
}

std::size_t Launch::bytes() const {
  std::size_t total = 0;
  for (const Memory& memory : memories) {
    total += memory.bytes() + 2 * guard_bytes;
  }
  return total;
}

Word word_at(std::string_view memory, std::size_t place, std::size_t bytes) {
  Word word = 0;
  std::memcpy(&word, memory.data() + place, bytes);
  return word;
}

void append_word(Bytes& memory, Word word, std::size_t bytes) {
  memory.append(reinterpret_cast<const char*>(&word), bytes);
}

// Leaving the other lines out keeps a reproducer short.
std::string cuda_prelude(std::string_view source) {
  std::string prelude;
  std::istringstream lines{std::string(embedded("as_cuda.cuh"))};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("//")) continue;
    const std::size_t start = line.find(' ') + 1;
    if (source.find(line.substr(start, line.find_first_of(" (", start) - start)) != std::string::npos)
      prelude += line + "\n";
  }
  return prelude;
}

}  // namespace gpuassay::launch
