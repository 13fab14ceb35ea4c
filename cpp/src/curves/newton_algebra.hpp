// Exact operations on polynomials in Newton's form, as far as double-double goes.
#pragma once

#include <span>
#include <vector>

#include "kernels/kernel_table.hpp"

namespace leastwise::detail {

// Here coefficients start with the constant's, and the variable is u = x·x_scale.

// One coefficient fewer, in the same form.
std::vector<DoubleDouble> newton_derivative(const NewtonForm& form,
                                            std::span<const DoubleDouble> coef);

// One coefficient more, which `form` must have room for. The constant's is zero.
std::vector<DoubleDouble> newton_integral(const NewtonForm& form,
                                          std::span<const DoubleDouble> coef);

// Reorders the steps so that nodes where the polynomial is far steeper than elsewhere come last.
// Its derivative and its integral are huge there, and would otherwise cancel over the rest of the
// data.
void put_steep_nodes_last(std::span<double> nodes, std::span<double> scales,
                          std::span<DoubleDouble> coef);

// The same polynomial in another form, whose variable v gives u as slope·v + shift.
std::vector<DoubleDouble> newton_rewritten(const NewtonForm& from,
                                           std::span<const DoubleDouble> coef, const NewtonForm& to,
                                           DoubleDouble slope, DoubleDouble shift);

}  // namespace leastwise::detail
