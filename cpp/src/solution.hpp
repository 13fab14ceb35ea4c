// What both engines deliver: a least-squares solution in the internal basis, with error bounds.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "basis.hpp"
#include "leastwise/options.hpp"
#include "pair.hpp"

namespace leastwise::detail {

// R⁻¹, where RᵀR = AᵀWA. Row j, which ends at entry j, makes the j-th orthonormal term.
class Orthonormalizer {
 public:
  Orthonormalizer() = default;
  Orthonormalizer(std::size_t terms, bool low_parts)
      : terms_(terms), entries_(terms * terms * (low_parts ? 2 : 1)) {}

  [[nodiscard]] const double* row(std::size_t j) const { return entries_.data() + j * terms_; }

  [[nodiscard]] Pair at(std::size_t j, std::size_t i) const {
    return {row(j)[i], has_low_parts() ? row(terms_ + j)[i] : 0};
  }

  [[nodiscard]] Columns storage() {
    return {entries_.data(), has_low_parts() ? entries_.data() + terms_ * terms_ : nullptr, terms_};
  }

  // R·coef: the same function's coefficients on the orthonormal terms.
  [[nodiscard]] std::vector<double> effects(const std::vector<Pair>& coef) const;

 private:
  [[nodiscard]] bool has_low_parts() const { return entries_.size() > terms_ * terms_; }

  std::size_t terms_ = 0;
  std::vector<double> entries_;
};

// A value and a bound on its error.
struct Bounded {
  Pair value{};
  double error = 0;
};

// y counts in units of 2^y_exponent and weights in units of 2^w_exponent. Norms are weighted.
struct Solution {
  [[nodiscard]] std::size_t terms() const { return coef.size(); }
  [[nodiscard]] std::size_t live_terms() const { return terms() - zeroed_terms; }
  [[nodiscard]] std::size_t dof() const { return rows - terms(); }

  std::shared_ptr<const Basis> basis;
  Method method = Method::kSums;
  int y_exponent = 0;
  int w_exponent = 0;
  double y_offset = 0;  // kept out of the constant term while solving

  std::vector<Pair> coef;
  Orthonormalizer orthonormal;
  std::vector<double> column_norms;  // upper bounds

  std::size_t rows = 0;
  double total_weight = 0;
  Pair y_squares{};  // Σw·y²
  Bounded spread;    // Σw·(y − ȳ)²
  Bounded rss;

  double curve_error = 0;        // bounds ‖A·(coef − exact)‖
  double output_rounding = 0;    // bounds ‖ŷ rounded to float64 − ŷ‖
  double distortion = 0;         // bounds how far the orthonormal terms are from being so
  double condition = 1;          // of the columns once scaled to unit length; an upper estimate
  bool fits_exactly = false;     // every residual is far below the last place of its y
  std::size_t zeroed_terms = 0;  // trailing terms that an exact fit does not need
};

// The coefficients in the user's terms, rounded once.
struct UserCoefficients {
  [[nodiscard]] bool are_settled() const { return worst_relative_error <= 0x1p-50; }

  std::vector<double> values;
  double worst_relative_error = 0;  // before that rounding
  double normwise_error = 0;        // the measure behind Fit::coef_digits
};

UserCoefficients user_coefficients(const Solution& solution);

// R⁻¹ in the user's terms: entry i·terms + j is coefficient i of orthonormal term j.
std::vector<double> user_orthonormalizer(const Solution& solution);

// The measure behind Fit::curve_digits.
double relative_curve_error(const Solution& solution);

// The norm against which errors of the curve are measured: ‖y − ȳ‖, unless that is zero.
double signal_norm(const Solution& solution);

}  // namespace leastwise::detail
