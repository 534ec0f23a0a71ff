#include "launch/options.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "support/patterns.hpp"

namespace gpuassay::launch {

std::vector<std::string> split_options(const std::string& options) {
  std::vector<std::string> words;
  std::istringstream stream(options);
  for (std::string word; stream >> std::quoted(word);) {
    words.push_back(word);
  }
  return words;
}

bool chooses_architecture(const std::string& options) {
  return std::ranges::any_of(split_options(options), [](const std::string& word) {
    return word.starts_with("-arch") || word.starts_with("--gpu-architecture");
  });
}

unsigned optimisation_level(const std::string& options) {
  unsigned level = 4;
  for (const std::string& word : split_options(options)) {
    if (support::matches("*-O[0-4]", word)) level = word.back() - '0';
  }
  return level;
}

}  // namespace gpuassay::launch
