// The penalty's rows and the equations are stacked under the data's triangle. That changes no
// solution which meets the equations, and the stack has full rank whenever the problem is
// determined. In its orthonormal terms, meeting the equations is an orthogonal projection.
#include "constrained/from_qr.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "constrained/refinement_terms.hpp"
#include "leastwise/errors.hpp"
#include "solve/rank.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kStackRows = 128;

template <class Entry>
void stack_rows(RFactor& triangle, std::size_t rows, std::size_t columns, const Entry& entry) {
  for (std::size_t first = 0; first < rows; first += kStackRows) {
    const std::size_t count = std::min(kStackRows, rows - first);
    for (std::size_t j = 0; j < columns; ++j) {
      for (std::size_t i = 0; i < count; ++i) triangle.block_column(j)[i] = entry(first + i, j);
    }
    triangle.update(0, count);
  }
}

// The triangle T with T·Tᵀ = Z·Zᵀ, by QR of Zᵀ with its columns reversed.
InverseR as_triangle(const Matrix& z, bool banded) {
  const std::size_t terms = z.rows();
  const std::size_t last = terms - 1;
  RFactor reversed(Layout{terms}, 0, kStackRows);
  stack_rows(reversed, terms, terms, [&](auto i, auto j) { return z(last - j, i); });
  Matrix t(terms, terms);
  reversed.for_each_entry([&](auto i, auto j, double value) { t(last - j, last - i) = value; });
  InverseR result(terms, false);
  std::copy_n(t.data(), terms * terms, result.storage().hi);
  return banded ? result.as_banded() : result;
}

}  // namespace

Matrix dense_triangle(const Factored& factored) {
  Matrix r(factored.solution.terms(), factored.solution.terms());
  factored.triangle.for_each_entry([&](auto i, auto j, double value) { r(i, j) = value; });
  return r;
}

ConstrainedQr::ConstrainedQr(const Factored& factored, const Constraints& constraints,
                             const Penalty* penalty, ParallelFor& runner)
    : spec_(constraints.spec),
      unsolved_(factored.solution),
      r_(dense_triangle(factored)),
      y_(factored.triangle.extra_column(factored.triangle.extra_columns() - 1)),
      equations_(constrain(unsolved_, constraints, Pivoting::kLargest, runner)),
      penalty_(penalty),
      fixed_(constraints.fixed.size()) {}

Factored ConstrainedQr::stacked(double ridge) const {
  const std::size_t terms = unsolved_.terms();
  RFactor stack(Layout{terms}, 1, kStackRows);
  stack_rows(stack, terms, terms + 1, [&](auto i, auto j) { return j < terms ? r_(i, j) : y_[i]; });
  if (penalty_ != nullptr) {
    stack_rows(stack, terms, terms + 1, [&, root = penalty_->root()](auto i, auto j) {
      return j < terms ? std::sqrt(ridge) * root(i, j) : 0;
    });
  }
  stack_rows(stack, equations_.rows().size(), terms + 1, [&](auto i, auto j) {
    const Equations::Row& row = equations_.rows()[i];
    return (j < terms ? row.entries[j] : row.value).hi * equations_.norm(row.pivot);
  });
  return solve_r_factor(unsolved_, std::move(stack), false);
}

void ConstrainedQr::confine(Solution& solution, std::vector<double> effects) const {
  const std::size_t terms = solution.terms();
  const InverseR& inverse = solution.inverse_r;
  Matrix z(terms, terms);
  std::copy_n(inverse.row(0), terms * terms, z.data());
  std::vector<std::vector<double>> normals;  // of unit length, and then the value
  for (const Equations::Row& row : equations_.rows()) {
    std::vector<double> normal(terms);
    std::ranges::transform(row.entries, normal.begin(), rounded);
    normal = inverse.transposed_times(normal);
    normal.push_back(row.value.hi);
    const std::span<double> direction = std::span(normal).first(terms);
    for (int sweep = 0; sweep < 2; ++sweep) {
      for (const auto& earlier : normals)
        add_multiple(normal, -dot_product(direction, earlier), earlier);
    }
    const double length = std::sqrt(dot_product(direction, direction));
    for (double& entry : normal) entry /= length;
    add_multiple(effects, normal.back() - dot_product(direction, effects), direction);
    const std::vector<double> forbidden = inverse.times(direction);
    for (std::size_t j = 0; j < terms; ++j) add_multiple(z.column(j), -direction[j], forbidden);
    normals.push_back(std::move(normal));
  }
  std::ranges::transform(inverse.times(effects), solution.coef.begin(), to_dd);
  equations_.enforce(solution.coef);
  // The subtraction leaves small entries with the errors of large ones.
  std::vector<DoubleDouble> column(terms);
  for (std::size_t j = 0; j < terms; ++j) {
    std::ranges::transform(z.column(j), column.begin(), to_dd);
    equations_.enforce(column, true);
    std::ranges::transform(column, z.column(j).begin(), rounded);
  }
  solution.inverse_r = as_triangle(z, solution.basis->layout().cells > 1);
}

// The terms less the trace of the hat matrix.
double ConstrainedQr::spared_by_ridge(const Solution& solution, double ridge) const {
  if (penalty_ == nullptr) return 0;
  double spared = 0;
  std::vector<DoubleDouble> column(solution.terms());
  for (std::size_t j = 0; j < column.size(); ++j) {
    solution.inverse_r.copy_row(j, column);
    spared += ConstraintsAndPenalty(equations_, penalty_, ridge).penalty(column).hi;
  }
  return spared;
}

Solution ConstrainedQr::solution_f64(double ridge) const {
  const std::size_t terms = unsolved_.terms();
  const std::size_t equations = equations_.rows().size();
  if (penalty_ == nullptr && unsolved_.rows + equations < terms)
    throw_too_few_rows(unsolved_.rows, terms - equations);
  auto [solution, triangle] = stacked(ridge);
  check_rank(solution, triangle, [&] { return spec_.term_names(); });
  std::vector<double> effects = triangle.extra_column(0);
  effects.pop_back();
  confine(solution, std::move(effects));
  solution.term_rms = unsolved_.term_rms;
  solution.spans_constant = unsolved_.spans_constant;
  if (!(solution.term_sizes() < kFarthestCurve))
    throw InputError("the constraints put the curve over 1e140 times as far out as the data");
  solution.spared_dof = std::clamp(
      static_cast<double>(equations) + spared_by_ridge(solution, ridge),
      static_cast<double>(terms - std::min(terms, solution.rows)), static_cast<double>(terms));
  return std::move(solution);
}

Solved ConstrainedQr::solve(const ResidualSource& source, double ridge) const {
  return ConstraintsAndPenalty(equations_, penalty_, ridge)
      .finish(source, spec_.model, solution_f64(ridge), fixed_);
}

}  // namespace leastwise::detail
