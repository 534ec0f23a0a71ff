#include "../opencl/line_numbers.hpp"

#include <gtest/gtest.h>

namespace gpuassay::opencl {
namespace {

constexpr std::string_view source =
    "prelude\n#line 1 \"program\"\none\ntwo\n#line 70\nseventy\n#line 1 \"operator\"\r\nlast";

TEST(LineNumbers, FollowTheDirectives) {
  EXPECT_EQ(with_named_lines("<kernel>:4:1: error: two\n<kernel>:1:3: note: here", source),
            "program:2:1: error: two\n<kernel>:1:3: note: here");
  EXPECT_EQ(with_named_lines("In file included from <kernel>:6:", source), "In file included from program:70:");
  EXPECT_EQ(with_named_lines("<kernel>:8:2:", source), "operator:1:2:");
}

TEST(LineNumbers, LeaveOtherTextAlone) {
  for (const char* log : {"", "<kernel>", "<kernel>:x", "<kernel>:0:", "<kernel>:9:", "header.h:4:1:"}) {
    EXPECT_EQ(with_named_lines(log, source), log);
  }
}

}  // namespace
}  // namespace gpuassay::opencl
