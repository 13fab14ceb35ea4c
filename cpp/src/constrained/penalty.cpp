#include "constrained/penalty.hpp"

#include <algorithm>
#include <cmath>

namespace leastwise::detail {

Penalty::Penalty(const Solution& solution, const Matrix& r)
    : intercept_terms_(solution.basis->constant().value_or(Constant{0, 0, {}})),
      variances_(r.columns()) {
  std::vector<double> ones(r.rows());
  for (std::size_t j = 0; j < intercept_terms_.count; ++j)
    add_multiple(ones, 1, r.column(intercept_terms_.first + j));
  std::vector<RankScale> scales(r.columns());
  solution.basis->rank_scales(solution.term_rms, scales);
  for (std::size_t j = 0; j < r.columns(); ++j) {
    std::vector<double> column(r.column(j).begin(), r.column(j).end());
    if (intercept_terms_.count > 0)
      add_multiple(column, -dot_product(column, ones) / dot_product(ones, ones), ones);
    double deviation = std::sqrt(dot_product(column, column) / solution.total_weight);
    // A term that does not vary adds nothing to the constant, and any penalty removes it.
    if (solution.term_rms[j] == 0 || deviation <= 1e-13 * scales[j].size) deviation = 1;
    relative_error_ = std::max(relative_error_, 16 * kRoundoff * solution.term_rms[j] / deviation);
    variances_[j] =
        deviation * deviation * solution.total_weight / static_cast<double>(solution.rows);
    if (is_intercept(j)) intercept_variance_ = intercept_variance_ + to_dd(variances_[j]);
  }
}

// The intercept is not penalised. B-splines sum to one, so for them the penalty is on each
// coefficient's distance from their weighted mean.
Matrix Penalty::root() const {
  Matrix root(variances_.size(), variances_.size());
  for (std::size_t i = 0; i < variances_.size(); ++i) {
    const double deviation = root(i, i) = std::sqrt(variances_[i]);
    if (!is_intercept(i)) continue;
    for (std::size_t j = intercept_terms_.first; is_intercept(j); ++j)
      root(i, j) -= deviation * (variances_[j] / intercept_variance_.hi);
  }
  return root;
}

std::vector<DoubleDouble> Penalty::gradient(std::span<const DoubleDouble> coef) const {
  DoubleDouble mean{};
  for (std::size_t j = intercept_terms_.first; is_intercept(j); ++j)
    mean = mean + coef[j] * (to_dd(variances_[j]) / intercept_variance_);
  std::vector<DoubleDouble> result(coef.size());
  for (std::size_t j = 0; j < coef.size(); ++j)
    result[j] = (is_intercept(j) ? coef[j] - mean : coef[j]) * variances_[j];
  return result;
}

}  // namespace leastwise::detail
