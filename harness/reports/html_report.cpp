#include "reports/report.hpp"

namespace gpuassay::reports {

std::string format_html(const Report& report) {
  // Inside a script element only "<" can end the data early, and JSON has another way to spell it.
  std::string data;
  for (const char character : format_json(report)) {
    if (character == '<') {
      data += "\\u003c";
    } else if (character != '\n') {
      data += character;
    }
  }
  std::string page(embedded("report.html"));
  // From the end of the page to its start, so that nothing put in is searched.
  const auto put = [&](std::string_view marker, std::string_view text) {
    page.replace(page.find(marker), marker.size(), text);
  };
  put("/* report.js */", embedded("report.js"));
  put("/* report.json */", data);
  put("/* report.css */", embedded("report.css"));
  return page;
}

}  // namespace gpuassay::reports
