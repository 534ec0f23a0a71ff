// Views that reach a kernel through a copy, and the types of operands.

#include <gmock/gmock.h>

#include <numeric>

#include "test_device.hpp"

namespace gpuassay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Views : public OnDevice {
 protected:
  static Array counting(const Context& context, const Shape& shape) {
    const Layout layout(Dtype::of<int>(), shape);
    std::vector<int> host(layout.size());
    std::iota(host.begin(), host.end(), 0);
    return context.array({host.data(), layout});
  }

  static Kernel swap_kernel(const Context& context) {
    return context.program(embedded("swap.cl")).kernel("swap_items");
  }
};

TEST_F(Views, FortranOrderSurvivesStaging) {
  const Context context = plain_context();
  const Array misaligned = counting(context, {7}).slice({1}).reshape({2, 3}).transpose();
  const Array seen = counting(context, {6});
  swap_kernel(context)(6, misaligned, seen);
  EXPECT_THAT(seen.get<int>(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Views, InterleavedOnesAreBothWritable) {
  const Context context = plain_context();
  const Kernel swap = swap_kernel(context);
  const Array line = counting(context, {4});
  swap(2, line.slice({0, {}, 2}), line.slice({1, {}, 2}));
  EXPECT_THAT(line.get<int>(), ElementsAre(1, 0, 3, 2));
  const Array table = counting(context, {2, 4});
  swap(4, table.slice({0, 2}, 1), table.slice({2, 4}, 1));
  EXPECT_THAT(table.get<int>(), ElementsAre(2, 3, 0, 1, 6, 7, 4, 5));
  EXPECT_THAT(message_of<ArgumentError>([&] {
                swap(4, table.slice({0, 2}, 1), table.slice({1, 3}, 1));
              }),
              HasSubstr("overlap"));
}

TEST_F(Views, TwoStructsOfOneNameAreRefused) {
  const Context context = plain_context();
  const Dtype first = Dtype::structure("Pair", {{"x", Dtype::of<int>(), 2}});
  const Dtype second = Dtype::structure("Pair", {{"x", Dtype::of<float>(), 2}});
  EXPECT_THROW(Dtype::structure("Both", {{"a", first}, {"b", second}}), ArgumentError);
  const std::vector<NamedOperand> operands{{"a", context.empty(first, {1})}, {"b", context.empty(second, {1})}};
  EXPECT_THAT(message_of<ArgumentError>([&] { elementwise("a", operands, {.dtype = first}); }), HasSubstr("Pair"));
}

TEST_F(Views, AWeakNumberFollowsTheOperandsAndNotTheResult) {
  const Array floats = counting(plain_context(), {1}).astype(Dtype::of<float>());
  EXPECT_EQ(elementwise("sizeof(s)", {{"a", floats}, {"s", 0.1}}, {.dtype = Dtype::of<int>()}).item<int>(), 4);
}

TEST_F(Views, AQuotientOfIntegersIsRoundedToFloat16Once) {
  const Context context = plain_context();
  // Just above the tie between 1 and the next float16, by less than a float can hold.
  const Array above_tie = context.array(std::vector{(1 << 30) + (1 << 19) + 1});
  const Array out = above_tie.astype(Dtype::named("float16"));
  calculate(Arithmetic::divide, above_tie, context.array(std::vector{1 << 30}), out);
  EXPECT_THAT(out.astype(Dtype::of<float>()).get<float>(), ElementsAre(1 + 0x1p-10F));
}

TEST_F(Views, ADoubleFromALiteralIsRoundedToFloat16Once) {
  const Array ones = plain_context().array(std::vector{1.0F, -1.0F});
  const auto scaled = [&](const char* expression) {
    return elementwise(expression, {{"a", ones}}, {.dtype = Dtype::named("float16")}).astype(Dtype::of<float>());
  };
  // Each is nearer to a tie than a float can tell, on the side where rounding to even goes the wrong way.
  EXPECT_THAT(scaled("a * (1 + 0x1p-11 + 0x1p-30)").get<float>(), ElementsAre(1 + 0x1p-10F, -1 - 0x1p-10F));
  EXPECT_THAT(scaled("a * (1 + 0x3p-11 - 0x1p-30)").get<float>(), ElementsAre(1 + 0x1p-10F, -1 - 0x1p-10F));
}

TEST_F(Views, OperandNamesDoNotClashWithGeneratedOnes) {
  const Array items = counting(plain_context(), {3});
  EXPECT_THAT(elementwise("key + keyWords", {{"key", items}, {"keyWords", items}}).get<int>(), ElementsAre(0, 2, 4));
}

TEST_F(Views, MemoryCanBeDroppedBehindAHold) {
  const Context context = plain_context();
  const Array texels = counting(context, {2, 2});
  std::optional<Texture> texture(texels);
  Hold hold = context.queue().hold();
  texture.reset();
  EXPECT_EQ(context.memory().live_bytes, 32);
  hold.reset();
  EXPECT_EQ(context.memory().live_bytes, 16);
}

}  // namespace
}  // namespace gpuassay
