#pragma once

// What a program is made of, in words.

#include "generator/tree.hpp"
#include "launches/target.hpp"

namespace gpuassay::generator {

using Words = std::set<std::string>;

/// Its features and the words of shapes, and the names of its operations, types and conversions of printf.
Words all_words_of(const Program& program);

/// Those that are among protocol::program_features, in alphabetical order with spaces between.
std::string features_of(const Program& program);

/// The few that tell most, such as "minmax negate". Programs that were reduced for one bug mostly share them.
std::string shape_of(const Program& program);

/// The features of a compiler that it must be built with.
std::vector<std::string> needs_of(const Program& program, const launches::Target& target);

std::size_t count_statements(const Program& program);

}  // namespace gpuassay::generator
