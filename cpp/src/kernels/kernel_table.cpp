// Compiled once per instruction set, with LEASTWISE_ISA naming it.
#include "kernels/batch_solve.hpp"
#include "kernels/batch_sums.hpp"
#include "kernels/columns.hpp"
#include "kernels/eigen_ops.hpp"
#include "kernels/fourier.hpp"
#include "kernels/gram.hpp"
#include "kernels/ldlt.hpp"
#include "kernels/line_sums.hpp"
#include "kernels/linear_predict.hpp"
#include "kernels/loo.hpp"
#include "kernels/multi_rhs.hpp"
#include "kernels/newton.hpp"
#include "kernels/power_sums.hpp"
#include "kernels/residuals.hpp"
#include "kernels/ridge_loo.hpp"
#include "kernels/smoothing.hpp"
#include "kernels/sparse_rows.hpp"
#include "kernels/spline.hpp"
#include "kernels/window_sums.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

extern const Kernel kKernel;

constinit const Kernel kKernel{
    .name = LEASTWISE_ISA_NAME,
    .has_fma = kHasFma,
    .scan = scan,
    .transpose = transpose,
    .copy_rows = copy_rows,
    .squares = squares,
    .multiply_columns = multiply_columns,
    .add_power_sums = add_power_sums,
    .solve_normal = solve_normal,
    .scan_series = scan_series,
    .add_series_sums = add_series_sums,
    .partial_sums = partial_sums,
    .window_sums = window_sums,
    .add_line_sums = add_line_sums,
    .solve_lanes = solve_lanes,
    .add_gram = add_gram,
    .add_row_gram = add_row_gram,
    .add_dds = add_dds,
    .add_cross_sums = add_cross_sums,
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
    .cholesky = cholesky,
    .cholesky_solve = cholesky_solve,
    .diagonalize = diagonalize,
    .residuals = residuals,
    .residuals_f64 = residuals_f64,
    .add_linear = add_linear,
    .add_gradient = add_gradient,
    .leverages_f64 = leverages_f64,
    .add_held_out_errors = add_held_out_errors,
    .add_ridge_errors = add_ridge_errors,
    .sweep_knots = sweep_knots,
    .held_out_of_knots = held_out_of_knots,
    .cubic_runs = cubic_runs,
    .scale_runs = scale_runs,
    .add_run_products = add_run_products,
    .held_out_of_runs = held_out_of_runs,
    .add_multiple_dds = add_multiple_dds,
};

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
