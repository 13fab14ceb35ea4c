// Matrices whose columns are dependent: which of them to keep, and the solution of least norm.
#include <algorithm>
#include <cmath>
#include <utility>

#include "lstsq/factorization.hpp"
#include "support/format.hpp"
#include "support/iota.hpp"
#include "support/matrix.hpp"

namespace leastwise {

using namespace detail;

namespace {

// Smaller columns count as this large beside the largest, so that a small independent column still
// outranks the rounding noise of a large dependent one.
constexpr double kLeastPivotWeight = 1e-4;

// Householder QR with column pivoting (Businger and Golub, 1965), on the transpose of the matrix.
// Eigen's cannot take columns in groups, as a complex matrix that is stored as a real one needs.
std::vector<std::size_t> pivot_order(Matrix rows, std::size_t group, const Execution& execution) {
  const std::size_t width = rows.rows();
  const std::size_t height = rows.columns();
  std::vector<double> sums(width);
  for (std::size_t i = 0; i < height; ++i) {
    for (std::size_t j = 0; j < width; ++j)
      sums[j] = std::max(sums[j], std::abs(rows(j, i))) + 0 * rows(j, i);
  }
  const Extent sizes = kernel().scan(sums.data(), width);
  if (std::isnan(sizes.sum)) throw InputError("the matrix has a value that is not finite");
  for (std::size_t i = 0; i < height; ++i) {
    for (std::size_t j = 0; j < width; ++j)
      rows(j, i) /= std::max(std::min(sums[j], kLeastPivotWeight * sizes.max), 0x1p-1022);
  }
  ParallelFor runner(execution);
  std::vector<std::size_t> order;
  std::vector<double> reflector(height);
  for (std::size_t k = 0; k < std::min(width, height); ++k) {
    runner.check_cancelled();
    std::ranges::fill(sums, 0.0);
    for (std::size_t i = k; i < height; ++i) {
      for (std::size_t j = 0; j < width; ++j) sums[j] += rows(j, i) * rows(j, i);
    }
    if (k % group == 0) {
      const auto best = std::ranges::max_element(sums);
      if (*best == 0) break;
      order.push_back(static_cast<std::size_t>(best - sums.begin()) / group);
    }
    const std::size_t pivot = order.back() * group + k % group;
    const double norm = std::sqrt(sums[pivot]);
    if (norm == 0) continue;
    for (std::size_t i = k; i < height; ++i) reflector[i] = std::exchange(rows(pivot, i), 0);
    reflector[k] += std::copysign(norm, reflector[k]);
    std::ranges::fill(sums, 0.0);
    for (std::size_t i = k; i < height; ++i)
      add_multiple(sums, reflector[i] / norm, rows.column(i));
    for (std::size_t i = k + 1; i < height; ++i)
      add_multiple(rows.column(i), -reflector[i] / std::abs(reflector[k]), sums);
  }
  return order;
}

Matrix transposed(std::span<const View> columns) {
  Matrix result(columns.size(), columns[0].size());
  std::vector<double> values(result.columns());
  for (std::size_t j = 0; j < columns.size(); ++j) {
    columns[j].read(0, values.size(), values.data());
    for (std::size_t i = 0; i < values.size(); ++i) result(j, i) = values[i];
  }
  return result;
}

}  // namespace

std::vector<std::size_t> pivot_columns(const Inputs& rows, std::size_t group,
                                       const Execution& execution) {
  const Rows given = Rows::of_points(rows);
  if (group == 0 || given.size() % group != 0 || given.x.size() % group != 0)
    throw InputError(text("the matrix cannot be cut into groups of ", group));
  if (given.size() == 0) return {};
  Matrix matrix(given.size(), given.x.size());
  for (std::size_t i = 0; i < given.x.size(); ++i) given.x[i].read(0, given.size(), &matrix(0, i));
  return pivot_order(std::move(matrix), group, execution);
}

// Fitting b and the other columns by the independent ones gives a basic solution z and a matrix C.
// The solutions are then those of [I C]·x = z, which is an underdetermined system of full rank.
LstsqResult detail::solve_rank_deficient(const Inputs& a, std::span<const View> b,
                                         const std::vector<double>& square_factor,
                                         const Execution& execution) {
  const std::span<const View> columns = a.columns();
  const std::size_t width = columns.size();
  const Inputs factor =
      square_factor.empty() ? a : Inputs::column_major(square_factor.data(), width, width);
  std::vector<std::size_t> chosen = pivot_order(transposed(factor.columns()), 1, execution);
  chosen.resize(std::min(chosen.size(), width - 1));
  LstsqResult result{std::vector<double>(width * b.size()), {}, 0, square_factor, {}};
  set_singular_values(result, width);
  while (!chosen.empty()) {
    std::vector<View> kept;
    std::vector<std::size_t> others = iota(width);
    for (const std::size_t j : chosen) {
      kept.push_back(columns[j]);
      others[j] = width;
    }
    std::erase(others, width);
    std::vector<View> targets(b.begin(), b.end());
    for (const std::size_t j : others) targets.push_back(columns[j]);
    std::vector<double> fits;
    try {
      fits = lstsq(std::move(kept), targets, execution).x;
    } catch (const DependentColumns& error) {
      chosen.resize(error.independent_terms());
      continue;
    }
    const std::size_t rank = result.rank = chosen.size();
    Matrix span(width, rank);
    for (std::size_t i = 0; i < rank; ++i) {
      span(chosen[i], i) = 1;
      for (std::size_t k = 0; k < others.size(); ++k)
        span(others[k], i) = fits[(b.size() + k) * rank + i];
    }
    const Inputs span_columns = Inputs::column_major(span.data(), width, rank);
    MatrixSystem system(span_columns, {}, execution);
    system.checks_rank = false;  // it holds an identity
    std::vector<View> basic;
    basic.reserve(b.size());
    for (std::size_t k = 0; k < b.size(); ++k) basic.emplace_back(&fits[k * rank], rank);
    result.x = solve_underdetermined(system, basic).x;
    break;
  }
  return result;
}

}  // namespace leastwise
