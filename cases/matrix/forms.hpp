#pragma once

// The instructions of NVIDIA's matrix units, and which thread holds which element (PTX ISA, "Warp Level Matrix
// Multiply-Accumulate Instructions" and "Asynchronous Warpgroup Level Matrix Multiply-Accumulate Instructions").

#include <cstdint>
#include <string>
#include <vector>

namespace gpuassay::matrix {

/// A type of the elements of a matrix.
struct Element {
  const char* name;
  const char* ptx;
  int bits;
  int precision;          ///< The bits of a significand with its leading one, or of an integer's magnitude.
  int exponent_bits = 0;  ///< 0 for an integer.
  bool is_signed = true;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  /// The bits of a value that the type holds exactly, and that is not subnormal.
  std::uint64_t encode(double value) const;
};

/// An instruction that adds the product of an m x k and a k x n matrix to an m x n one.
struct Form {
  const Element* input;
  int m;
  int n;
  int k;
  int architecture;  ///< The first that has it. Only that one has `wgmma`.

  bool is_warpgroup() const { return m == 64; }
  /// The threads that run it together.
  int lanes() const { return is_warpgroup() ? 128 : 32; }
  /// The smallest form of halves makes a product in each quarter of a warp.
  int products() const { return m == 8 && input->bits == 16 ? 4 : 1; }
  const Element& sum() const;
  /// How many bits of a sum the unit keeps.
  int sum_precision() const;
  /// Such as "mma/m16n8k16/bfloat16".
  std::string name() const;
  /// What the device and its compiler must have, as in raw::Compiler.
  std::vector<std::string> features() const;
  std::string options() const { return is_warpgroup() ? "--gpu-architecture=sm_90a" : ""; }
};

/// Of one type and one instruction, a later form does more at once.
const std::vector<Form>& forms();

struct Place {
  int row;
  int column;
};

/// Where element `index` of a thread's fragment lies in its matrix. `wgmma` takes the second matrix from shared memory,
/// which counts as the fragment of lane 0.
Place place_in_a(const Form& form, int lane, int index);
Place place_in_b(const Form& form, int lane, int index);
Place place_in_sum(const Form& form, int lane, int index);

}  // namespace gpuassay::matrix
