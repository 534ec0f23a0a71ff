// The page with the timeline.

#include "watch/report.hpp"

namespace gpuassay::watch {

std::string format_html(const std::string& json) {
  // Inside a script element only "<" can end the data early, and JSON has another way to spell it.
  std::string data;
  for (const char character : json) {
    data += character == '<' ? "\\u003c" : std::string(1, character);
  }
  std::string page(embedded("timeline.html"));
  // From the end of the page to its start, so that nothing put in is searched.
  for (const std::string name : {"timeline.js", "timeline.json", "timeline.css", "report.css"}) {
    const std::string marker = "/* " + name + " */";
    page.replace(page.find(marker), marker.size(), name.ends_with(".json") ? data : embedded(name));
  }
  return page;
}

}  // namespace gpuassay::watch
