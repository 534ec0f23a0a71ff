#pragma once

// The site's data, as JSON in pieces that the page loads when it needs them.

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "history/review.hpp"

namespace gpuassay::dashboard {

using Writer = std::function<void(const std::string& name, const std::string& json)>;

/// Writes "summary" last, which is all that the first page needs.
void write_data(const history::Archive& archive, double threshold, const Writer& write);

/// Writes a device's list of series, and their points. Gives its latest measurements.
nlohmann::json write_device(const history::Timeline& timeline, const std::vector<history::SeriesFits>& fits,
                            const Writer& write);

/// JSON in ASCII, whatever the text in it.
std::string dump(const nlohmann::json& value);
std::string as_string_literal(const std::string& text);

}  // namespace gpuassay::dashboard
