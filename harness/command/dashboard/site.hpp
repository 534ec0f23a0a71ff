#pragma once

// The static site that shows a history.

#include <optional>
#include <string>

#include "history/judgement.hpp"

namespace gpuassay::dashboard {

struct SiteOptions {
  std::string database = {};
  std::string out = {};
  double threshold = history::default_threshold;
  std::optional<std::string> chart_js = {};  ///< With none, the system's.
};

/// A UsageError if the site could not be written there, or only over someone else's.
void prepare_site(const SiteOptions& options);

/// The command `dashboard`.
int write_site(const SiteOptions& options);

/// The text of a file that the build embedded, by its file name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::dashboard
