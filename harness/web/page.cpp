#include "web/page.hpp"

#include "support/text.hpp"

namespace gpuassay::web {

std::string format_page(std::string_view markup, std::string_view style, std::string_view json,
                        std::string_view script) {
  using support::replaced;
  std::string page = replaced(markup, "/* style */", std::string(embedded("page.css")).append(style));
  page = replaced(page, "/* script */", std::string(embedded("page.js")).append(script));
  // The data goes in last, so that it is never searched. Only "<" could end it early, and JSON can spell that
  // otherwise.
  return replaced(page, "/* data */", replaced(replaced(json, "\n", ""), "<", "\\u003c"));
}

}  // namespace gpuassay::web
