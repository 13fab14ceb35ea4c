// On the orthonormal terms the covariance is the middle itself. Its upper triangular factor U makes
// R⁻¹·U a triangle like R⁻¹, so all that uses the classical covariance can use this one.
#include "estimators/sandwich.hpp"

#include <algorithm>
#include <cmath>

#include "bases/dense_basis.hpp"
#include "estimators/score_reducers.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

// Square, by columns, and made for the kernel that multiplies a design by a vector.
class DdSquare {
 public:
  explicit DdSquare(std::size_t size) : size_(size), space_(size, 2 * size) {
    std::fill(space_.column(0), space_.column(2 * size), 0.0);
    for (std::size_t j = 0; j < size; ++j)
      columns_.push_back({space_.column(2 * j), space_.column(2 * j + 1), 1, 0, j});
  }

  [[nodiscard]] DoubleDouble at(std::size_t i, std::size_t j) const {
    return {columns_[j].hi[i], columns_[j].lo[i]};
  }
  void set(std::size_t i, std::size_t j, DoubleDouble value) {
    space_.column(2 * j)[i] = value.hi;
    space_.column(2 * j + 1)[i] = value.lo;
  }

  // Sets the first `rows` of another's column to minus this matrix's columns from `first` to `end`,
  // times `factors`.
  void write_product(std::size_t first, std::size_t end, std::span<const DoubleDouble> factors,
                     std::size_t rows, DdSquare& to, std::size_t column) const {
    kernel().residuals({rows, end - first, columns_.data() + first}, factors.data(),
                       {nullptr, 1, 0}, to.space_.dd_at(2 * column));
  }

  void transpose() {
    for (std::size_t j = 0; j < size_; ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        const DoubleDouble upper = at(i, j);
        set(i, j, at(j, i));
        set(j, i, upper);
      }
    }
  }

 private:
  std::size_t size_;
  AlignedBuffer space_;
  std::vector<DesignColumn> columns_;
};

// R⁻ᵀ·M·R⁻¹, for a symmetric M.
void to_orthonormal(DdSquare& middle, const InverseR& inverse, ParallelFor& runner) {
  const std::size_t size = inverse.terms();
  std::vector<DoubleDouble> factors(size);
  for (int side = 0; side < 2; ++side) {
    DdSquare product(size);
    for (std::size_t j = 0; j < size; ++j) {
      runner.check_cancelled();
      inverse.copy_row(j, factors);
      middle.write_product(inverse.first(j), j + 1, factors, size, product, j);
    }
    product.transpose();
    middle = std::move(product);
  }
}

DoubleDouble root_of(DoubleDouble value) {
  const double root = std::sqrt(value.hi);
  return normalized(DoubleDouble{root, (value - two_prod(root, root)).hi / (2 * root)});
}

// U with U·Uᵀ = M, from the last column back. With few clusters M is singular, and some are zero.
DdSquare upper_factor(const DdSquare& middle, std::size_t size, ParallelFor& runner) {
  DdSquare upper(size);
  std::vector<DoubleDouble> factors(size);
  for (std::size_t j = size; j-- > 0;) {
    runner.check_cancelled();
    for (std::size_t k = j + 1; k < size; ++k) factors[k] = upper.at(j, k);
    upper.write_product(j + 1, size, factors, j + 1, upper, j);
    const DoubleDouble pivot = middle.at(j, j) + upper.at(j, j);
    const DoubleDouble inverse =
        pivot.hi > 1e-26 * middle.at(j, j).hi ? to_dd(1) / root_of(pivot) : DoubleDouble{};
    for (std::size_t i = 0; i < size; ++i)
      upper.set(i, j,
                i <= j ? normalized((middle.at(i, j) + upper.at(i, j)) * inverse) : DoubleDouble{});
  }
  return upper;
}

Sandwich factored(const Solution& solution, const Gram& sums, bool is_orthonormal, double factor,
                  ParallelFor& runner) {
  const std::size_t size = solution.terms();
  DdSquare middle(size);
  DdSquare inverse(size);
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = 0; i < size; ++i) {
      middle.set(i, j, normalized(sums.at(i, j)));
      inverse.set(i, j, solution.inverse_r.at(j, i));
    }
  }
  if (!is_orthonormal) to_orthonormal(middle, solution.inverse_r, runner);
  double trace = 0;
  for (std::size_t j = 0; j < size; ++j) trace += middle.at(j, j).hi;
  // The triangle keeps about the size of R⁻¹, by which its condition is judged.
  const int exponent = trace > 0 ? exponent_above(std::sqrt(trace / static_cast<double>(size))) : 0;
  const DdSquare upper = upper_factor(middle, size, runner);
  Sandwich sandwich{solution, times_power_of_two(std::sqrt(factor), exponent)};
  InverseR& triangle = sandwich.solution.inverse_r = InverseR(size, true);
  std::vector<DoubleDouble> factors(size);
  const DdMatrixView out = triangle.storage();
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t k = 0; k <= j; ++k)
      factors[k] = scaled(upper.at(k, j), -power_of_two(-exponent));
    inverse.write_product(0, j + 1, factors, j + 1, middle, j);
    for (std::size_t i = 0; i <= j; ++i)
      std::tie(out.hi[j * size + i], out.lo[j * size + i]) =
          std::pair(middle.at(i, j).hi, middle.at(i, j).lo);
  }
  if (solution.inverse_r.is_banded()) triangle = triangle.as_banded();
  return sandwich;
}

}  // namespace

void add_sandwich(FitState& state, Rows rows, std::span<const LevelEffects> effects,
                  const Options& options, const Adjustments& adjustments, ParallelFor& runner) {
  Adjusted& adjusted = state.adjusted;
  const CovType kind = adjusted.cov_type =
      options.clusters ? CovType::kCluster : adjustments.cov_type;
  Solution solution = state.solution;
  const bool is_banded = solution.basis->layout().band > 0;
  if (is_banded && kind == CovType::kHac)
    solution.basis = std::make_shared<DenseBasis>(solution.basis);
  const auto terms = static_cast<double>(solution.terms());
  const Scoring scoring{solution, effects, kind,
                        !is_banded && solution.spared_dof <= 0 &&
                            solution.estimated_condition() > 30 * std::sqrt(terms)};
  rows.note_usable(solution.rows);
  TilePlan plan = TilePlan::precise(*solution.basis, solution.w_exponent);
  plan.nanoseconds_per_row *= 3;
  plan.track_rows = true;
  const auto count = static_cast<double>(solution.rows);
  const double dof = solution.residual_dof();
  Gram middle(0);
  double factor = kind == CovType::kHc1 ? count / dof : 1;
  if (kind == CovType::kCluster) {
    const Clusters clusters(*options.clusters, rows);
    if (static_cast<double>(clusters.limit()) * terms > 5e8)
      throw InputError(
          text(clusters.limit(), " clusters of ", terms, " terms are above the limit of 5e8 sums"));
    // Each part has sums of its own, so with many clusters there are only two.
    plan.least_part_rows =
        std::max(rows.size() / 8, std::min(4 * clusters.limit(), rows.size() / 2));
    middle = reduce_tiles(rows, runner, *solution.basis, plan, [&](std::size_t capacity) {
               return ClusterSums(scoring, clusters, capacity);
             }).middle(adjusted.clusters, runner);
    if (adjusted.clusters < 2)
      throw InputError(
          "clustered standard errors need at least 2 clusters, but the rows are all in a single "
          "cluster");
    const auto groups = static_cast<double>(adjusted.clusters);
    const double nested =
        effects.empty()
            ? 0
            : static_cast<double>(adjusted.absorbed -
                                  unnested_effects(effects, adjusted.absorbed, clusters));
    factor = groups / (groups - 1) * (count - 1) / (dof + nested);
  } else if (kind == CovType::kHac) {
    adjusted.lags = adjustments.lags;
    if (adjusted.lags >= solution.rows)
      throw InputError(text("lags must be fewer than the ", count_of(solution.rows, "row"),
                            ", got ", adjusted.lags));
    plan.least_part_rows = std::max<std::size_t>(1024, 16 * adjusted.lags);
    middle = reduce_tiles(rows, runner, *solution.basis, plan, [&](std::size_t capacity) {
               return WindowProducts(scoring, adjusted.lags, capacity);
             }).middle();
    factor = 1 / static_cast<double>(adjusted.lags + 1);
  } else {
    middle = reduce_tiles(rows, runner, *solution.basis, plan, [&](std::size_t capacity) {
               return RowProducts(scoring, capacity);
             }).middle();
  }
  state.sandwich =
      factored(state.solution, middle, scoring.is_orthonormal, dof > 0 ? factor : kNan, runner);
}

}  // namespace leastwise::detail
