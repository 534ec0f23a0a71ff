#include "dashboard/site.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <iostream>
#include <set>
#include <sstream>

#include "dashboard/data.hpp"
#include "history/schema.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"
#include "web/page.hpp"

namespace gpuassay::dashboard {
namespace {

namespace fs = std::filesystem;
using support::UsageError;

constexpr std::string_view signature = R"(<meta name="generator" content="gpuassay">)";
// The page's own files have a folder to themselves, so that the site can share its folder with others.
constexpr std::string_view own_folder = "gpuassay";

std::optional<std::string> find_chart_js(const SiteOptions& options) {
  if (options.chart_js) {
    std::optional<std::string> text = support::read_file(*options.chart_js);
    if (!text) throw UsageError("--chart-js: cannot read " + *options.chart_js);
    if (text->find("Chart") == std::string::npos)
      throw UsageError("--chart-js: " + *options.chart_js + " is not Chart.js");
    return text;
  }
  for (const char* folder : {GPUASSAY_CHART_JS_DIR, "/usr/share/javascript/chart.js", "/usr/share/nodejs/chart.js/dist",
                             "/usr/lib/node_modules/chart.js/dist"}) {
    // From version 4 on, only the first two work in a plain <script>.
    for (const char* name : {"chart.umd.min.js", "chart.umd.js", "chart.min.js"}) {
      if (*folder == '\0') continue;
      if (std::optional<std::string> text = support::read_file(fs::path(folder) / name)) return text;
    }
  }
  return std::nullopt;
}

void remove_stale(const fs::path& folder, const std::set<fs::path>& written) {
  std::vector<fs::path> stale;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".js" && !written.contains(entry.path())) stale.push_back(entry.path());
  }
  for (const fs::path& file : stale) {
    fs::remove(file);
  }
}

}  // namespace

void prepare_site(const SiteOptions& options) {
  find_chart_js(options);
  const fs::path page = fs::path(options.out) / "index.html";
  if (support::read_file(page).value_or(std::string(signature)).find(signature) == std::string::npos) {
    throw UsageError(page.string() + " is not a page that gpuassay wrote; move it, or choose another --out");
  }
  support::make_folder(options.out);
  support::make_folder(fs::path(options.out) / own_folder / "data");
}

int write_site(const SiteOptions& options) {
  history::Database database = history::open_history(options.database, history::IfAbsent::refuse);
  prepare_site(options);
  const fs::path folder = fs::path(options.out) / own_folder;
  // Two writers take turns, and the later reads the later history. A file system without locks does without.
  const support::Descriptor lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  flock(lock.get(), LOCK_EX);

  std::set<fs::path> written;
  write_data(history::Archive(database), options.threshold, [&](const std::string& name, const std::string& json) {
    const fs::path file = folder / "data" / (name + ".js");
    // Pages under file:// may load scripts, but may not fetch. JSON.parse is much faster than a literal.
    support::write_file(file, fmt::format("receive(\"{}\", JSON.parse({}));\n", name, as_string_literal(json)));
    written.insert(file);
  });
  const std::optional<std::string> chart_js = find_chart_js(options);
  if (!chart_js) {
    std::cerr << "gpuassay: the site has no charts, since Chart.js was not found; install it (Debian: libjs-chart.js), "
                 "or name its file with --chart-js\n";
  }
  support::write_file(folder / "chart.js", chart_js.value_or(""));
  std::istringstream names(GPUASSAY_PAGE_FILES);
  for (std::string name; names >> name;) {
    support::write_file(folder / name, std::string(embedded(name)));
  }
  for (const char* name : {"page.css", "page.js", "sweeps.js"}) {
    support::write_file(folder / name, std::string(web::embedded(name)));
  }
  const fs::path page = fs::path(options.out) / "index.html";
  support::write_file(page, std::string(embedded("index.html")));
  remove_stale(folder / "data", written);
  support::print("The dashboard is " + support::clean_text(page.string()) + "\n");
  return support::all_is_well;
}

}  // namespace gpuassay::dashboard
