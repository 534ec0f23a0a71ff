#pragma once

// Text from drivers and users: read, and made safe for terminals, JSON and XML.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuassay::support {

/// The text with U+FFFD for each byte that is not part of a UTF-8 character.
std::string valid_utf8(std::string_view text);

/// Valid UTF-8 in which control characters other than tab and line feed are spelled out, as in `\x1b`.
std::string clean_text(std::string_view text);

/// Clean text on one line.
std::string printable_name(std::string_view text);

/// The text with each `part` replaced.
std::string replaced(std::string_view text, std::string_view part, std::string_view with);

/// The text, cut between characters to about `most` bytes with "..." if it is longer.
std::string shortened(std::string_view text, std::size_t most);

/// The first line, shortened.
std::string first_line(std::string_view text, std::size_t most);

/// The number, if the text is one in decimal and nothing else.
std::optional<std::uint64_t> whole_number(std::string_view text);

/// "1 case" or "2 cases".
std::string counted(std::uint64_t count, std::string_view noun);

/// A word as a shell needs it typed.
std::string shell_quoted(const std::string& word);

}  // namespace gpuassay::support
