// Whether the matrix units of every multiprocessor are right, and how fast they are.

#include <fmt/format.h>

#include "health/health_case.hpp"
#include "matrix/product.hpp"

namespace gpuassay::cases {
namespace {

using matrix::Terms;
using raw::Argument;

// As in matrix.cu.
constexpr std::int64_t group_size = 256;
// Several waves, however many of them a multiprocessor holds.
constexpr std::int64_t groups_on_unit = 24;
constexpr int products_of_a_kind = 4;

Grid matrix_grid() {
  return health_grid(
             "A product of matrices whose sums need no rounding is exact, every time (PTX ISA, mma and "
             "wgmma.mma_async).")
      .quick({types({"float16", "bfloat16", "tf32", "float64", "int8", "float8_e4m3", "float8_e5m2"})});
}

/// The same product for every warp or warpgroup of the device, many times over.
struct Load {
  std::string name;
  raw::Prepared launch;
  std::size_t lanes;
  double operations;
};

class MatrixCase : public HealthCase {
 public:
  using HealthCase::HealthCase;

  /// The largest form of each instruction that the device has for the type. The last is the fastest.
  std::vector<matrix::Form> choose_forms() const {
    const std::set<std::string> features = driver().compiler().features;
    std::vector<matrix::Form> chosen;
    std::string missing;
    for (const matrix::Form& form : matrix::forms()) {
      if (form.input->name != text("type")) continue;
      const std::vector<std::string> needed = form.features();
      if (std::ranges::all_of(needed, [&](const std::string& one) { return features.contains(one); })) {
        if (!chosen.empty() && chosen.back().is_warpgroup() == form.is_warpgroup()) chosen.pop_back();
        chosen.push_back(form);
      } else if (missing.empty()) {
        missing = fmt::format("matrix units for {} (CUDA with {})", text("type"), fmt::join(needed, " and "));
      }
    }
    require(!chosen.empty(), missing);
    return chosen;
  }

  void add_loads(const matrix::Form& form, std::initializer_list<Terms> kinds) {
    const matrix::Tiling tiling{form, 2, form.is_warpgroup() ? 1 : 4};
    const raw::Object program =
        driver().compile(fmt::format("{}{}{}{}{}", raw::embedded("prelude.cuh"), tallies(), tiling.definitions(),
                                     embedded("multiply.cu"), embedded("matrix.cu")),
                         form.options());
    const std::int64_t of_group =
        group_size / form.lanes() * form.products() * form.m * tiling.columns() * tiling.depth();
    // Some milliseconds on a large card. Most cards are slow in doubles.
    const std::int64_t of_unit = form.input->bits == 64 ? 1LL << 30 : (1LL << 38) / form.input->bits;
    const auto rounds = static_cast<int>(of_unit / groups_on_unit / of_group / 2);
    const std::int64_t of_round = items() / group_size * of_group;
    const double multiply_adds = static_cast<double>(of_round) * (2 * rounds + 1);
    for (const Terms terms : kinds) {
      for (int number = 0; number < products_of_a_kind; ++number) {
        const matrix::Product product(tiling, terms, inputs());
        const raw::Arguments arguments{upload(pack_a(tiling, product.a)),
                                       upload(pack_a(tiling, product.a.negated())),
                                       upload(pack_b(tiling, product.b)),
                                       upload(pack_sums(tiling, product.c)),
                                       upload(pack_sums(tiling, product.d)),
                                       Argument::value(rounds),
                                       tally()};
        loads.push_back({fmt::format("product {} by {}", loads.size(), form.name()),
                         driver().prepare(program, "load_units", {items()}, {group_size}, arguments),
                         static_cast<std::size_t>(form.lanes()), 2 * multiply_adds});
      }
    }
  }

  /// A wrong layout or a wrong instruction would show in some lane of every warp or warpgroup.
  double run_load(const Load& load) { return run_right(load.launch, items(), items() / load.lanes - 1, load.name); }

  std::vector<Load> loads;

 private:
  std::int64_t items() const { return static_cast<std::int64_t>(info().compute_units) * groups_on_unit * group_size; }
  Argument upload(const std::string& bytes) const {
    const raw::Object memory = driver().allocate(bytes.size());
    driver().write(memory, 0, as_bytes(std::span(bytes)));
    return Argument::handle(memory);
  }
};

}  // namespace

GPUASSAY_CASE_WITH(MatrixCase, health, matrix, matrix_grid()) {
  for (const matrix::Form& form : choose_forms()) {
    add_loads(form, {Terms::dense, Terms::single});
  }
  const auto round = [&] {
    std::ranges::for_each(loads, [&](const Load& load) { run_load(load); });
    return 0.0;
  };
  sustain(round, true);
}

LIMIT(MatrixCase, matrix, matrix_grid()) {
  const matrix::Form form = choose_forms().back();
  add_loads(form, {Terms::dense});
  measure({.counts = {{form.input->exponent_bits == 0 ? "OP" : protocol::flop_unit, loads.front().operations}}},
          matrix_peak(monitor.build(), info(), form.input->bits),
          [&, turn = std::size_t{0}]() mutable { return run_load(loads[turn++ % loads.size()]); });
}

}  // namespace gpuassay::cases
