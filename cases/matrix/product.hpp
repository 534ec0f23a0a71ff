#pragma once

// Products of matrices that are exact in any order of summing, and the kernel that makes them.

#include "gpuassay/inputs.hpp"
#include "matrix/forms.hpp"

namespace gpuassay::matrix {

/// What the threads of one warp or warpgroup multiply.
struct Tiling {
  Form form;
  int steps = 1;   ///< Instructions that add to the same sums.
  int chains = 1;  ///< Sums that lie side by side, and do not wait for each other.

  int columns() const { return form.n * chains; }
  int depth() const { return form.k * steps; }
  /// What comes before multiply.cu.
  std::string definitions() const;
};

struct Matrix {
  Matrix(int row_count, int column_count)
      : rows(row_count), columns(column_count), elements(static_cast<std::size_t>(row_count) * column_count) {}

  double& at(int row, int column) { return elements.at(static_cast<std::size_t>(row) * columns + column); }
  double at(int row, int column) const { return elements.at(static_cast<std::size_t>(row) * columns + column); }
  Matrix negated() const;

  int rows;
  int columns;
  std::vector<double> elements;
};

/// A dense product loads a unit fully, and leaves room for its carries. With a single term in each sum, the operands
/// can be as wide as their type.
enum class Terms : std::uint8_t { dense, single };

/// d = a b + c. No element of d is zero, so its bits are certain.
struct Product {
  Product(const Tiling& tiling, Terms terms, Inputs& inputs);

  Matrix a;
  Matrix b;
  Matrix c;
  Matrix d;
};

/// The bytes of a matrix as multiply.cu reads them: by fragment, then by register, then by lane.
std::string pack_a(const Tiling& tiling, const Matrix& a);
std::string pack_b(const Tiling& tiling, const Matrix& b);
std::string pack_sums(const Tiling& tiling, const Matrix& sums);

}  // namespace gpuassay::matrix
