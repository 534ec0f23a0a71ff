#include "nightly/origin.hpp"

#include <fmt/core.h>

#include "external/git.hpp"
#include "history/archive.hpp"
#include "history/judgement.hpp"
#include "support/host.hpp"
#include "support/text.hpp"

namespace gpuassay::nightly {
namespace {

namespace fs = std::filesystem;

// A name such as "python3" is no path. The last link is not followed, since an environment's Python is one.
std::string from_top(const std::string& value, const fs::path& top) {
  std::error_code error;
  if (!fs::exists(value, error)) return value;
  const fs::path given = fs::absolute(value).lexically_normal();
  const fs::path whole = fs::weakly_canonical(given.parent_path(), error) / given.filename();
  const fs::path relative = whole.lexically_relative(top);
  if (error || relative.empty() || *relative.begin() == "..") return given;
  return relative.has_parent_path() ? relative : "." / relative;
}

support::Command bisect_arguments(const NightlyOptions& options, const std::optional<external::Checkout>& checkout) {
  support::Command arguments;
  for (std::size_t place = 0; place + 1 < options.passed_on.size(); place += 2) {
    const std::string& flag = options.passed_on[place];
    const std::string& value = options.passed_on[place + 1];
    if (flag == "--jobs" || flag == "--expect") continue;
    const bool names_file = value.ends_with(".py") || value.find('/') != std::string::npos;
    const bool is_path = flag == "--suite" || flag == "--python" || (flag == "--binding" && names_file);
    arguments.insert(arguments.end(), {flag, is_path && checkout ? from_top(value, checkout->top) : value});
  }
  if (options.site.threshold != history::default_threshold)
    arguments.insert(arguments.end(), {"--threshold", fmt::format("{:g}%", 100 * options.site.threshold)});
  return arguments;
}

}  // namespace

history::Facts find_origin(NightlyOptions& options) {
  history::Facts facts;
  const std::optional<external::Checkout> checkout = external::find_checkout();
  if (checkout && !options.commit && support::variable("GPUASSAY_COMMIT").empty()) {
    options.commit = checkout->commit;
    if (checkout->has_changes) facts["uncommitted changes"] = "yes";
  }
  if (const support::Command arguments = bisect_arguments(options, checkout); !arguments.empty())
    facts[history::bisect_fact] = support::printable_name(support::shell_line(arguments));
  return facts;
}

}  // namespace gpuassay::nightly
