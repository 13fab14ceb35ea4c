// A least-squares solution in the internal basis, with error bounds. It is built in three steps:
// the first pass gives ColumnStats, a summary gives a Factorization, and a solve gives an Estimate.
#pragma once

#include <cmath>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "bases/basis.hpp"
#include "kernels/acceptance.hpp"
#include "leastwise/options.hpp"
#include "summaries/inverse_r.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

// A sum of squares and a bound on its error.
struct Bounded {
  [[nodiscard]] bool is_accurate() const { return sum_is_accurate(value.hi, error); }

  DoubleDouble value{};
  double error = 0;
};

// What is known of the rows, whatever the model.
// y counts in units of 2^y_exponent and weights in units of 2^w_exponent. Norms are weighted.
struct ColumnStats {
  // The norm against which errors of the curve are measured: at most ‖y − ȳ‖, unless y is constant.
  [[nodiscard]] double signal_norm() const {
    const auto [value, error] = centered_tss;
    return std::sqrt(value.hi > 0 || error > 0 ? max(value.hi - error, 0.0) : y_squares.hi);
  }

  [[nodiscard]] double mean_weight() const { return total_weight / static_cast<double>(rows); }

  int y_exponent = 0;
  int w_exponent = 0;
  std::size_t rows = 0;
  Omitted omitted;
  Box box;
  double total_weight = 0;
  double least_weight = 0;    // zero if it is not known
  double log_weights = kNan;  // Σ log₂ w in the user's units, if it is known
  DoubleDouble y_squares{};   // Σw·y²
  Bounded centered_tss;       // Σw·(y − ȳ)²
  double y_mean = 0;
  double y_centre = 0;      // subtracts exactly from every y
  DoubleDouble y_origin{};  // taken out of y as it was read, in the user's units

  // Errors that the rows had before they were summed.
  bool x_is_rounded = false;
  double term_error = 0;  // of each term, relative to its norm
  double y_error = 0;     // as a norm
};

class SplinePosterior;

// What the penalties of a model's smooths did.
struct Smoothing {
  std::vector<double> lam;    // of each penalty, in the user's units
  std::vector<double> edf;    // of each smooth
  std::vector<double> means;  // of each term over the rows, if the smooths have knots
  std::shared_ptr<const SplinePosterior> posterior;  // else this stands in for R⁻¹
};

// What is known of the design matrix A, whatever y is.
struct Factorization {
  std::shared_ptr<const Basis> basis;
  bool spans_constant = false;
  InverseR inverse_r;
  std::vector<double> term_rms;
  double orthogonality_loss = 0;  // bounds how far A·R⁻¹ is from being orthonormal
  double condition = 1;           // of the columns once scaled to unit length; an upper estimate
  double spared_dof = 0;          // that constraints and a penalty give back, less absorbed effects
  // For functions of one input, whose shape is known only where the data are. Sorted.
  std::vector<double> x_sample;
  std::shared_ptr<const Smoothing> smoothing;  // null for a model without smooths
};

// One of the user's coefficients that constraints decide alone.
struct PinnedCoefficient {
  void serialize(Archive& archive) { archive(term, value, multiplier_sign); }

  std::size_t term;
  double value;            // in the user's units
  double multiplier_sign;  // of its Lagrange multiplier, if it was fixed
};

// The fit of one y.
struct Estimate {
  Method method = Method::kQr;  // sums come with error bounds; after QR, refinement finds them
  double y_offset = 0;          // kept out of the constant while solving
  std::vector<DoubleDouble> coef;
  Bounded rss;
  double curve_error = 0;        // bounds ‖A·(coef − exact)‖
  double floor = 0;              // the part of that which is rounding in computed residuals
  double output_rounding = 0;    // bounds ‖ŷ rounded to float64 − ŷ‖
  bool fits_exactly = false;     // every residual is far below the last place of its y
  std::size_t zeroed_terms = 0;  // trailing terms that an exact fit does not need
  std::vector<PinnedCoefficient> pins;
};

struct Solution : ColumnStats, Factorization, Estimate {
  Solution() = default;
  Solution(const ColumnStats& stats, std::shared_ptr<const Basis> of) {
    basis = std::move(of);
    restart(stats);
  }

  // Keeps the factorization, and starts the estimate from zero for the y with these statistics.
  void restart(const ColumnStats& stats) {
    static_cast<ColumnStats&>(*this) = stats;
    static_cast<Estimate&>(*this) = {};
    coef.resize(basis->terms());
    // Taking out the mean helps only where it is most of y; one huge y can make it far from
    // typical.
    if (basis->constant() && centered_tss.value.hi < y_squares.hi / 2) y_offset = y_mean;
  }

  [[nodiscard]] std::size_t terms() const { return coef.size(); }
  [[nodiscard]] std::size_t live_terms() const { return terms() - zeroed_terms; }
  [[nodiscard]] double effective_parameters() const {
    return static_cast<double>(terms()) - spared_dof;
  }
  [[nodiscard]] std::size_t dof() const {
    return rows + static_cast<std::size_t>(std::lround(spared_dof)) - terms();
  }

  // Not rounded, if there are smooths.
  [[nodiscard]] double residual_dof() const {
    return smoothing ? max(static_cast<double>(rows) - effective_parameters(), 0.0)
                     : static_cast<double>(dof());
  }

  // Null unless this is an exact smoothing spline.
  [[nodiscard]] const SplinePosterior* posterior() const {
    return smoothing ? smoothing->posterior.get() : nullptr;
  }

  [[nodiscard]] Acceptance<double> acceptance() const {
    return {signal_norm(), curve_error, floor, rss.value.hi, dof() > 0 ? rss.error : 0};
  }

  [[nodiscard]] double rss_in_units() const {
    return times_power_of_two(rss.value.hi, 2 * y_exponent + w_exponent);
  }

  [[nodiscard]] double r2() const {
    const DoubleDouble total = spans_constant ? centered_tss.value : y_squares;
    if (!(total.hi > 0)) return kNan;
    const double share = rounded((total - rss.value) / total);
    if (spared_dof > 0) return share;  // a constrained curve can do worse than the mean
    return spans_constant && effective_parameters() == 1 ? 0 : max(share, 0.0);
  }

  // Σ‖coefficient·term‖, to which the rounding of a residual is in proportion.
  [[nodiscard]] double term_sizes() const {
    double sum = 0;
    for (std::size_t j = 0; j < terms(); ++j) sum += std::abs(coef[j].hi) * term_rms[j];
    return sum * std::sqrt(total_weight);
  }

  // The rounding in one pass's residuals, as a norm.
  [[nodiscard]] double residual_noise(double residual_norm) const {
    return residual_rounding(basis->layout().local_terms, residual_norm + term_sizes());
  }

  [[nodiscard]] double estimated_condition() const {
    return inverse_r.amplification(term_rms) * std::sqrt(total_weight);
  }

  // The coefficients of the best fit by the first `count` terms alone.
  [[nodiscard]] std::vector<DoubleDouble> leading_coefficients(std::size_t count) const {
    std::vector<DoubleDouble> leading = coef;
    for (std::size_t j = terms(); j-- > count; leading.pop_back()) {
      const DoubleDouble effect = leading[j] / inverse_r.at(j, j);
      for (std::size_t i = 0; i < j; ++i) leading[i] = leading[i] - inverse_r.at(j, i) * effect;
    }
    return leading;
  }

  // y as the coefficients fit it.
  [[nodiscard]] ScaledColumn target(const double* y) const {
    return {y, power_of_two(-y_exponent), y_offset};
  }

  // Adds y's offset to a copy of the coefficients.
  void add_offset(std::span<DoubleDouble> to) const {
    if (y_offset != 0) basis->constant().value().add(to_dd(y_offset), to);
  }

  void restore_offset() {
    add_offset(coef);
    y_offset = 0;
  }

  // Adds y's origin, which is never in the coefficients themselves.
  void add_origin(std::span<DoubleDouble> to) const {
    if (y_origin.hi != 0)
      basis->constant().value().add(scaled(y_origin, power_of_two(-y_exponent)), to);
  }
};

}  // namespace leastwise::detail
