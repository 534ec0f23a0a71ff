#include "matrix/product.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "launch/launch.hpp"

namespace gpuassay::matrix {
namespace {

// A thread's share of a matrix of one instruction.
struct Fragment {
  const Element& element;
  int rows;
  int columns;
  int lanes;
  int count;
  Place (*place)(const Form&, int lane, int index);

  int in_register() const { return std::max(32 / element.bits, 1); }
  int registers() const { return count / in_register(); }
};

Fragment fragment_of(const Form& form, const Element& element, int rows, int columns, int lanes,
                     Place (*place)(const Form&, int, int)) {
  return {element, rows, columns, lanes, rows * columns * form.products() / lanes, place};
}

Fragment fragment_of_a(const Form& form) {
  return fragment_of(form, *form.input, form.m, form.k, form.lanes(), place_in_a);
}

Fragment fragment_of_b(const Form& form) {
  return fragment_of(form, *form.input, form.k, form.n, form.is_warpgroup() ? 1 : form.lanes(), place_in_b);
}

Fragment fragment_of_sums(const Form& form) {
  return fragment_of(form, form.sum(), form.m, form.n, form.lanes(), place_in_sum);
}

void append(std::string& bytes, const Form& form, const Fragment& fragment, const Matrix& matrix, Place corner) {
  for (int first = 0; first < fragment.count; first += fragment.in_register()) {
    for (int lane = 0; lane < fragment.lanes; ++lane) {
      for (int index = first; index < first + fragment.in_register(); ++index) {
        const Place place = fragment.place(form, lane, index);
        const double value = matrix.at(corner.row + place.row, corner.column + place.column);
        launch::append_word(bytes, fragment.element.encode(value), fragment.element.bits / 8);
      }
    }
  }
}

std::string pack(const Form& form, const Fragment& fragment, const Matrix& matrix) {
  std::string bytes;
  for (int row = 0; row < matrix.rows; row += fragment.rows) {
    for (int column = 0; column < matrix.columns; column += fragment.columns) {
      append(bytes, form, fragment, matrix, {row, column});
    }
  }
  return bytes;
}

// `pattern` for each of `count` numbers, with commas between.
std::string listed(const std::string& pattern, int first, int count) {
  std::vector<std::string> items;
  for (int number = first; number < first + count; ++number) {
    items.push_back(fmt::format(fmt::runtime(pattern), number));
  }
  return fmt::format("{}", fmt::join(items, ", "));
}

// An asm statement that adds the product of the registers `a` and `b` to the registers `d`.
std::string write_instruction(const Form& form) {
  const int sums = fragment_of_sums(form).registers();
  const int a = fragment_of_a(form).registers();
  const int b = form.is_warpgroup() ? 1 : fragment_of_b(form).registers();
  const std::string types = fmt::format("{0}.{1}.{1}", form.sum().ptx, form.input->ptx);
  const std::string shape = fmt::format("sync.aligned.m{}n{}k{}", form.m, form.n, form.k);
  const std::string d_and_a = fmt::format("{{{}}}, {{{}}}", listed("%{}", 0, sums), listed("%{}", sums, a));
  // The sums are kept, floats keep their signs, and halves are not transposed.
  const char* modes = form.input->exponent_bits == 0 ? "1" : form.input->bits == 16 ? "1, 1, 1, 0" : "1, 1, 1";
  const std::string text =
      form.is_warpgroup() ? fmt::format("wgmma.mma_async.{}.{} {}, %{}, {};", shape, types, d_and_a, sums + a, modes)
                          : fmt::format("mma.{}.row.col.{}.{} {}, {{{}}}, {{{}}};", shape, types, form.sum().ptx,
                                        d_and_a, listed("%{}", sums + a, b), listed("%{}", 0, sums));
  return fmt::format("asm volatile(\"{}\" : {} : {}, {})", text, listed("SUM(d[{}])", 0, sums),
                     listed("WORD(a[{}])", 0, a), form.is_warpgroup() ? "\"l\"(b[0])" : listed("WORD(b[{}])", 0, b));
}

// A whole number that is not zero, of at most so many bits.
double draw_whole(Inputs& inputs, int bits, bool is_signed) {
  const auto magnitude = static_cast<double>(1 + inputs.word() % ((std::uint64_t{1} << bits) - 1));
  return is_signed && inputs.between(0, 1) == 1 ? -magnitude : magnitude;
}

// Powers of two for the rows of a, the columns of b, and the terms. That of a term multiplies a and divides b, so all
// terms of a sum are whole multiples of one power. Elements stay normal, and sums far from both ends of their range.
struct Scales {
  Scales(const Tiling& tiling, Inputs& inputs) {
    const Element& input = *tiling.form.input;
    const int lowest = input.exponent_bits == 0 ? 0 : 1 - input.bias();
    const int highest = input.exponent_bits == 0 ? 0 : input.bias() - (input.precision - 1);
    const int reach = (highest - lowest) / 2;
    const auto draw = [&](int count, int middle, int most) {
      std::vector<int> powers(count);
      std::ranges::generate(powers, [&] { return middle + static_cast<int>(inputs.between(-most, most)); });
      return powers;
    };
    rows = draw(tiling.form.m, (lowest + highest) / 2, reach / 3);
    columns = draw(tiling.columns(), (lowest + highest) / 2, reach / 3);
    terms = draw(tiling.depth(), 0, reach - reach / 3);
  }

  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<int> terms;
};

// The bits of a term's two factors, whose product has at most `room`. Each is as wide as it can be in some terms.
std::pair<int, int> share_bits(Inputs& inputs, int term, int room, int precision) {
  const int widest = std::min(room, precision);
  const int one = term % 4 < 2 ? widest : static_cast<int>(inputs.between((widest + 1) / 2, widest));
  // A factor of one bit is 1, and adds none.
  const int other = std::clamp(room - one, 1, precision);
  return term % 2 == 0 ? std::pair(one, other) : std::pair(other, one);
}

}  // namespace

std::string Tiling::definitions() const {
  const bool is_double = form.input->bits == 64;
  const bool is_integer = form.input->exponent_bits == 0;
  std::string text = fmt::format("typedef {} Word;\ntypedef {} Sum;\n", is_double ? "double" : "unsigned",
                                 is_double    ? "double"
                                 : is_integer ? "int"
                                              : "float");
  const auto define = [&](const char* name, const auto& value) { text += fmt::format("#define {} {}\n", name, value); };
  define("WORD", is_double ? "\"d\"" : "\"r\"");
  define("SUM", is_double ? "\"+d\"" : is_integer ? "\"+r\"" : "\"+f\"");
  define("LANES", form.lanes());
  define("A_WORDS", fragment_of_a(form).registers());
  define("B_WORDS", fragment_of_b(form).registers());
  define("SUMS", fragment_of_sums(form).registers());
  define("STEPS_OF_SUM", steps);
  define("CHAINS", chains);
  define("MULTIPLY(d, a, b)", write_instruction(form));
  return text;
}

Matrix Matrix::negated() const {
  Matrix result = *this;
  std::ranges::transform(elements, result.elements.begin(), std::negate());
  return result;
}

Product::Product(const Tiling& tiling, Terms terms, Inputs& inputs)
    : a(tiling.form.m, tiling.depth()), b(a.columns, tiling.columns()), c(a.rows, b.columns), d(c) {
  const Element& input = *tiling.form.input;
  const Scales scales(tiling, inputs);
  const bool is_dense = terms == Terms::dense;
  // In a dense product, c has one half of the range of a sum, and all terms together the other.
  const int kept = tiling.form.sum_precision();
  const int room = is_dense ? kept - static_cast<int>(std::bit_width(static_cast<unsigned>(a.columns))) : kept;
  std::vector<std::int64_t> only_terms(a.rows);
  std::ranges::generate(only_terms, [&] { return inputs.between(0, a.columns - 1); });
  for (int term = 0; term < a.columns; ++term) {
    const auto [a_bits, b_bits] = share_bits(inputs, term, room, input.precision);
    for (int row = 0; row < a.rows; ++row) {
      if (!is_dense && only_terms[row] != term) continue;
      a.at(row, term) = std::ldexp(draw_whole(inputs, a_bits, input.is_signed), scales.rows[row] + scales.terms[term]);
    }
    for (int column = 0; column < b.columns; ++column) {
      b.at(term, column) =
          std::ldexp(draw_whole(inputs, b_bits, input.is_signed), scales.columns[column] - scales.terms[term]);
    }
  }
  for (int row = 0; row < a.rows; ++row) {
    for (int column = 0; column < b.columns; ++column) {
      double sum = 0;
      for (int term = 0; term < a.columns; ++term) {
        sum += a.at(row, term) * b.at(term, column);
      }
      double added = 0;
      if (is_dense) added = std::ldexp(draw_whole(inputs, kept - 1, true), scales.rows[row] + scales.columns[column]);
      c.at(row, column) = added == -sum ? sum : added;
      d.at(row, column) = sum + c.at(row, column);
    }
  }
}

std::string pack_a(const Tiling& tiling, const Matrix& a) {
  return pack(tiling.form, fragment_of_a(tiling.form), a);
}

std::string pack_b(const Tiling& tiling, const Matrix& b) {
  return pack(tiling.form, fragment_of_b(tiling.form), b);
}

std::string pack_sums(const Tiling& tiling, const Matrix& sums) {
  return pack(tiling.form, fragment_of_sums(tiling.form), sums);
}

}  // namespace gpuassay::matrix
