// One instruction of a matrix unit in each shape, with the elements in the threads that the manual names.

#include <fmt/core.h>

#include "embedded.hpp"
#include "language/whole_launches.hpp"
#include "matrix/product.hpp"

namespace gpuassay::kernel_checks {
namespace {

using matrix::Form;

launch::Memory memory_of(const char* name, const launch::Type& type, launch::Bytes data) {
  return {name, &type, data.size() * 8 / type.bits, std::move(data)};
}

launches::Showing multiply(const Form& form, matrix::Terms terms) {
  Inputs inputs(0, form.name());
  const matrix::Tiling tiling{form};
  const matrix::Product product(tiling, terms, inputs);
  const bool is_double = form.input->bits == 64;
  const launch::Type& word = is_double ? numbers::float64 : numbers::uint32;
  const launch::Type& sum = is_double ? word : form.input->exponent_bits == 0 ? numbers::int32 : numbers::float32;
  launch::Launch made{
      .program = {launch::Language::cuda,
                  fmt::format("{}{}{}", tiling.definitions(), cases::embedded("multiply.cu"),
                              cases::embedded("fragments.cu")),
                  form.options()},
      .kernel = "multiply",
      .global = {form.lanes()},
      .local = {form.lanes()},
      .memories = {memory_of("d", sum, pack_sums(tiling, product.d)), memory_of("a", word, pack_a(tiling, product.a)),
                   memory_of("b", word, pack_b(tiling, product.b)), memory_of("c", sum, pack_sums(tiling, product.c))},
      .arguments = {launch::Reference{0}, launch::Reference{1}, launch::Reference{2}, launch::Reference{3}},
      .features = form.features()};
  std::swap(made.memories[0].data, made.memories[0].result);
  const auto subject = [form](std::size_t element) {
    const int lane = static_cast<int>(element) % form.lanes();
    const matrix::Place place = place_in_sum(form, lane, static_cast<int>(element) / form.lanes());
    return fmt::format("row {}, column {} of the product, in lane {}", place.row, place.column, lane);
  };
  return {made, {subject}};
}

const bool added = [] {
  for (const Form& form : matrix::forms()) {
    add({.name = "fragments/" + form.name(),
         .rule =
             "A matrix instruction finds each element in the thread and register that the manual gives for its "
             "shape, and a sum that needs no rounding is exact (PTX ISA, Matrix Fragments, mma and wgmma.mma_async).",
         .make =
             [form](const launches::Target& /*target*/) {
               return WholeCase::Launches{multiply(form, matrix::Terms::dense), multiply(form, matrix::Terms::single)};
             },
         .api = "cuda",
         .is_quick = form.input->is_signed && (!form.is_warpgroup() || form.n == 24)});
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
