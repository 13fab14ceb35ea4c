// Compiled once per instruction set, with LEASTWISE_ISA naming it.
#include "columns.hpp"
#include "fourier.hpp"
#include "hankel.hpp"
#include "held_out.hpp"
#include "householder.hpp"
#include "jacobi.hpp"
#include "newton.hpp"
#include "power_sums.hpp"
#include "residuals.hpp"
#include "spline.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

extern const Kernel kKernel;

constinit const Kernel kKernel{
    .name = LEASTWISE_ISA_NAME,
    .scan = scan,
    .transpose = transpose,
    .squares = squares,
    .multiply_columns = multiply_columns,
    .add_power_sums = add_power_sums,
    .solve_hankel = solve_hankel,
    .leja_step = leja_step,
    .newton_columns = newton_columns,
    .newton_evaluate = newton_evaluate,
    .newton_expand = newton_expand,
    .fourier_columns = fourier_columns,
    .spline_columns = spline_columns,
    .root_weights = root_weights,
    .weigh_column = weigh_column,
    .householder_update = householder_update,
    .singular_values = singular_values,
    .invert_triangle = invert_triangle,
    .residuals = residuals,
    .rough_residuals = rough_residuals,
    .add_gradient = add_gradient,
    .add_held_out_errors = add_held_out_errors,
};

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
