#pragma once

// The functions that the C library lacks, with the special values that OpenCL C and CUDA give them.

#include "launch/numbers.hpp"

namespace gpuassay::kernel_checks::reference {

using numbers::Real;
using numbers::Type;

Real sinpi(Real x);
Real cospi(Real x);
Real tanpi(Real x);
Real powr(Real x, Real y);
Real rootn(Real x, Real n);
/// The low `bits` of the quotient that goes with remainder(x, y), with its sign.
Real quotient(Real x, Real y, int bits);
Real nextafter(const Type& type, Real x, Real y);
/// Infinite if any part is, even beside a NaN.
Real norm(Real x, Real y, Real z, Real w = 0);
Real erfinv(Real y);
Real erfcinv(Real y);
Real erfcx(Real x);
Real normcdf(Real x);
/// The modified Bessel function of the first kind, of order 0 or 1.
Real bessel_i(int order, Real x);

}  // namespace gpuassay::kernel_checks::reference
