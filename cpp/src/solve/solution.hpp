// What both engines deliver: a least-squares solution in the internal basis, with error bounds.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "arith/double_double.hpp"
#include "bases/basis.hpp"
#include "leastwise/options.hpp"
#include "summaries/inverse_r.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

// A value and a bound on its error.
struct Bounded {
  // Whether it is known to about fourteen digits.
  [[nodiscard]] bool is_accurate() const { return error <= 0x1p-47 * value.hi; }

  DoubleDouble value{};
  double error = 0;
};

// What is known of y and the weights, whatever the model.
// y counts in units of 2^y_exponent and weights in units of 2^w_exponent. Norms are weighted.
struct ColumnStats {
  // The norm against which errors of the curve are measured: ‖y − ȳ‖, unless that is zero.
  [[nodiscard]] double signal_norm() const {
    return __builtin_sqrt(centered_tss.value.hi > 0 ? centered_tss.value.hi : y_squares.hi);
  }

  int y_exponent = 0;
  int w_exponent = 0;
  std::size_t rows = 0;
  Omitted omitted;
  Box box;
  double total_weight = 0;
  DoubleDouble y_squares{};  // Σw·y²
  Bounded centered_tss;      // Σw·(y − ȳ)²
};

// One of the user's coefficients that constraints decide alone.
struct PinnedCoefficient {
  void serialize(Archive& archive) { archive(term, value, multiplier_sign); }

  std::size_t term;
  double value;            // in the user's units
  double multiplier_sign;  // the sign of its Lagrange multiplier, if it was fixed
};

struct Solution : ColumnStats {
  [[nodiscard]] std::size_t terms() const { return coef.size(); }
  [[nodiscard]] std::size_t live_terms() const { return terms() - zeroed_terms; }
  [[nodiscard]] std::size_t dof() const { return rows + spared_terms - terms(); }

  [[nodiscard]] double rss_in_units() const {
    return times_power_of_two(rss.value.hi, 2 * y_exponent + w_exponent);
  }

  [[nodiscard]] double r2() const {
    const DoubleDouble total = spans_constant ? centered_tss.value : y_squares;
    if (!(total.hi > 0)) return kNan;
    const double share = rounded((total - rss.value) / total);
    if (spared_terms > 0) return share;  // a constrained curve can do worse than the mean
    return spans_constant && terms() == 1 ? 0 : max(share, 0.0);
  }

  // Σ‖coefficient·term‖, to which the rounding of a residual is in proportion.
  [[nodiscard]] double term_sizes() const {
    double sum = 0;
    for (std::size_t j = 0; j < terms(); ++j) sum += __builtin_fabs(coef[j].hi) * term_rms[j];
    return sum * __builtin_sqrt(total_weight);
  }

  // An upper estimate for the columns once scaled to unit length, if the basis has no band.
  [[nodiscard]] double estimated_condition() const {
    double squares = 0;
    for (std::size_t j = 0; j < inverse_r.terms(); ++j) {
      const double* const row = inverse_r.row(j);
      double sum = 0;
      for (std::size_t i = 0; i <= j; ++i) sum += __builtin_fabs(row[i]) * term_rms[i];
      squares += sum * sum;
    }
    return __builtin_sqrt(squares * total_weight);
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

  std::shared_ptr<const Basis> basis;
  Method method = Method::kSums;
  bool spans_constant = false;
  double y_offset = 0;      // kept out of the constant while solving
  DoubleDouble y_origin{};  // taken out of y as it was read, in the user's units

  std::vector<DoubleDouble> coef;
  InverseR inverse_r;
  std::vector<double> term_rms;
  Bounded rss;

  double curve_error = 0;         // bounds ‖A·(coef − exact)‖
  double output_rounding = 0;     // bounds ‖ŷ rounded to float64 − ŷ‖
  double orthogonality_loss = 0;  // bounds how far the orthonormal terms are from being so
  double condition = 1;           // of the columns once scaled to unit length; an upper estimate
  bool fits_exactly = false;      // every residual is far below the last place of its y
  std::size_t zeroed_terms = 0;   // trailing terms that an exact fit does not need

  std::size_t spared_terms = 0;  // degrees of freedom that constraints and a penalty give back
  std::vector<PinnedCoefficient> pins;
};

}  // namespace leastwise::detail
