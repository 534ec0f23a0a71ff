#pragma once

#include <string>
#include <string_view>

namespace gpuassay::web {

/// A page that needs no other file. Its markup has a place for its `/* style */`, its `/* data */` and its
/// `/* script */`; the style and the script that all pages share go before its own.
std::string format_page(std::string_view markup, std::string_view style, std::string_view json,
                        std::string_view script);

/// The text of page.css or page.js.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::web
