// Whitening the rows in float64 would lose the digits that the fit keeps. So Cholesky's factor only
// steers the iterative refinement of V⁻¹·Z, whose residuals are taken in double-double.
#include "estimators/known_covariance.hpp"

#include <algorithm>
#include <cmath>

#include "arith/scaling.hpp"
#include "kernels/aligned_buffer.hpp"
#include "leastwise/adjustments.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

using DdColumns = std::vector<std::vector<DoubleDouble>>;

constexpr std::size_t kPanelColumns = 32;

[[noreturn]] void throw_not_definite() {
  throw InputError(
      "cov_y is not positive definite, at least to within rounding: some combination of the rows "
      "would have no variance, or a negative one");
}

// The kept rows and columns of V, times powers of two that bring its diagonal near one.
class ScaledCovariance {
 public:
  ScaledCovariance(std::span<const View> columns, std::span<const std::size_t> kept)
      : columns_(columns), kept_(kept), factor_(kept.size(), kept.size()) {
    for (const std::size_t row : kept)
      scales.push_back(power_of_two(-exponent_above(std::sqrt(entry(row, row)))));
    for (std::size_t j = 0; j < size(); ++j) read(j, factor_.column(j));
    check_entries();
    const double pivot = kernel().cholesky(factor_.column(0), size(), factor_.stride());
    if (!(pivot * pivot > static_cast<double>(size()) * kRoundoff)) throw_not_definite();
  }

  [[nodiscard]] std::size_t size() const { return kept_.size(); }

  // Adds V⁻¹·left to `sum`. Returns each column's leftᵀ·V⁻¹·left.
  std::vector<double> add_solution(const DdColumns& left, DdColumns& sum) const {
    const AlignedBuffer steps(size(), left.size());
    for (std::size_t k = 0; k < left.size(); ++k)
      std::ranges::transform(left[k], steps.column(k), &DoubleDouble::hi);
    kernel().cholesky_solve(factor_.column(0), size(), factor_.stride(), steps.column(0),
                            left.size());
    std::vector<double> squares(left.size());
    for (std::size_t k = 0; k < left.size(); ++k) {
      for (std::size_t i = 0; i < size(); ++i) {
        squares[k] += steps.column(k)[i] * left[k][i].hi;
        sum[k][i] = sum[k][i] + to_dd(steps.column(k)[i]);
      }
    }
    return squares;
  }

  // z − V·u.
  [[nodiscard]] DdColumns remainder(DdColumns z, const DdColumns& u, ParallelFor& runner) const {
    const AlignedBuffer space(size(), kPanelColumns + 2);
    const DdMatrixView product = space.dd_at(kPanelColumns);
    std::vector<DesignColumn> panel;
    for (std::size_t j = 0; j < size(); ++j) {
      read(j, space.column(panel.size()));
      panel.push_back({space.column(panel.size()), nullptr, 1, 0, j});
      if (panel.size() < kPanelColumns && j + 1 < size()) continue;
      runner.check_cancelled();
      for (std::size_t k = 0; k < z.size(); ++k) {
        kernel().residuals({size(), panel.size(), panel.data()}, u[k].data(), {nullptr, 1, 0},
                           product);
        for (std::size_t i = 0; i < size(); ++i)
          z[k][i] = z[k][i] + DoubleDouble{product.hi[i], product.lo[i]};
      }
      panel.clear();
    }
    return z;
  }

  std::vector<double> scales;

 private:
  [[nodiscard]] double entry(std::size_t row, std::size_t column) const {
    double value = 0;
    columns_[column].read(row, 1, &value);
    return value;
  }

  void read(std::size_t j, double* out) const {
    std::vector<double> whole(columns_.size());
    columns_[kept_[j]].read(0, whole.size(), whole.data());
    for (std::size_t i = 0; i < size(); ++i) out[i] = whole[kept_[i]] * scales[i] * scales[j];
  }

  // A matrix that was computed is symmetric only to within its rounding.
  void check_entries() const {
    const double tolerance = columns_[0].encoding().bytes < sizeof(double) ? 1e-5 : 1e-10;
    for (std::size_t first = 0; first < size(); first += kPanelColumns) {
      for (std::size_t i = first; i < size(); ++i) {
        for (std::size_t j = first; j < std::min(first + kPanelColumns, i); ++j) {
          if (std::abs(factor_.column(j)[i] - factor_.column(i)[j]) <= tolerance) continue;
          const double upper = entry(kept_[j], kept_[i]);
          const double lower = entry(kept_[i], kept_[j]);
          throw InputError(text("cov_y must be ",
                                std::isfinite(upper - lower) ? "symmetric" : "finite", ", but has ",
                                upper, " for rows ", kept_[j], " and ", kept_[i], ", and ", lower,
                                " the other way round"));
        }
      }
    }
  }

  std::span<const View> columns_;
  std::span<const std::size_t> kept_;
  AlignedBuffer factor_;
};

double norm_of(std::span<const DoubleDouble> values) {
  double squares = 0;
  for (const DoubleDouble value : values) squares += value.hi * value.hi;
  return std::sqrt(squares);
}

}  // namespace

std::vector<double> deviations_from(std::span<const View> covariance, std::size_t rows) {
  if (rows > kMaxCovarianceRows)
    throw InputError(text("cov_y takes up to ", kMaxCovarianceRows, " rows, got ", rows));
  std::vector<double> deviations(covariance.size());
  for (std::size_t j = 0; j < std::max(rows, covariance.size()); ++j) {
    if (covariance.size() != rows || covariance[j].size() != rows) {
      throw InputError(text("cov_y must be ", rows, " × ", rows, ", like the rows of y, but is ",
                            j < covariance.size() ? covariance[j].size() : 0, " × ",
                            covariance.size()));
    }
    if (covariance[j].quantity() != Quantity::kNumber) throw InputError("cov_y must be numbers");
    double variance = 0;
    covariance[j].read(j, 1, &variance);
    if (variance <= 0 || std::isinf(variance))
      throw InputError(
          text("cov_y is not positive definite: the variance of row ", j, " is ", variance));
    deviations[j] = std::sqrt(variance);
  }
  return deviations;
}

Gram correlated_gram(std::span<const View> covariance, std::span<const std::size_t> kept,
                     DdColumns z, int w_exponent, ParallelFor& runner) {
  const ScaledCovariance matrix(covariance, kept);
  for (std::vector<DoubleDouble>& column : z) {
    for (std::size_t i = 0; i < column.size(); ++i)
      column[i] = scaled(column[i], times_power_of_two(matrix.scales[i], -w_exponent / 2));
  }
  Gram gram(z.size());
  DdColumns solution(z.size(), std::vector<DoubleDouble>(kept.size()));
  std::ranges::transform(matrix.add_solution(z, solution), gram.norms.begin(),
                         [](double square) { return std::sqrt(square); });
  const auto greatest_share = [&](const auto& of_column) {
    double greatest = 0;
    for (std::size_t k = 0; k < z.size(); ++k)
      greatest = gram.norms[k] > 0 ? std::max(greatest, of_column(k) / gram.norms[k]) : greatest;
    return greatest;
  };
  const double floor = 16 * kDdRoundoff * std::sqrt(static_cast<double>(kept.size())) *
                       greatest_share([&](std::size_t k) { return norm_of(z[k]); }) *
                       greatest_share([&](std::size_t k) { return norm_of(solution[k]); });
  for (double last = 1;;) {
    const std::vector<double> squares =
        matrix.add_solution(matrix.remainder(z, solution, runner), solution);
    const double step =
        greatest_share([&](std::size_t k) { return std::sqrt(std::abs(squares[k])); });
    gram.error = step + floor;
    if (step <= floor || !(step < last / 2)) break;
    last = step;
  }
  if (!(gram.error < 1e-12)) throw_not_definite();
  for (std::size_t j = 0; j < z.size(); ++j) {
    runner.check_cancelled();
    for (std::size_t k = 0; k <= j; ++k) {
      DoubleDouble sum{};
      for (std::size_t i = 0; i < kept.size(); ++i)
        sum = sum + z[j][i] * solution[k][i] + z[k][i] * solution[j][i];
      gram.at(j, k) = scaled(sum, 0.5);
    }
  }
  return gram;
}

}  // namespace leastwise::detail
