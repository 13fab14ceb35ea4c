// Calculus, inversion and export for a fit of one input. All work on its well-conditioned form.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "leastwise/fit.hpp"

namespace leastwise {

namespace detail {
struct CurveState;
}

// A polynomial from each break to the next.
struct PiecewisePolynomial {
  std::vector<double> breaks;
  std::size_t degree;
  std::vector<double> coef;  // for each piece, of the rising powers of x less its break
  bool has_tails;            // whether the first and last pieces also hold beyond the breaks
};

// An immutable function of x. Times and durations are numbers here, in the fit's time unit, unless
// they come in a View.
class Curve {
 public:
  explicit Curve(const Fit& fit);

  [[nodiscard]] double operator()(double x) const;
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Extrapolation evaluate(const View& x, std::span<double> out,
                         const Execution& execution = {}) const;

  // As those of Fit.
  [[nodiscard]] double standard_error(double x) const;
  void standard_errors(const View& x, std::span<double> out, const Execution& execution = {}) const;
  [[nodiscard]] std::vector<double> cov_at(const View& x, const Execution& execution = {}) const;

  // These need built-in terms. The integral is zero at `start`, or else at the least x of the data.
  [[nodiscard]] Curve deriv(std::size_t order = 1) const;
  [[nodiscard]] Curve integ() const;
  [[nodiscard]] Curve integ(const View& start) const;
  [[nodiscard]] Curve integ(double start) const { return integ(View(&start, 1)); }

  // The same curve, with its roots and inverses sought between two ends in place of the data's
  // range. An end that is infinite or missing stays as it was.
  [[nodiscard]] Curve within(const View& ends) const;
  [[nodiscard]] Curve within(double lower, double upper) const;

  // The distinct real roots in the range, in ascending order.
  [[nodiscard]] std::vector<double> roots(const Execution& execution = {}) const;

  // For each y, the x in the range that gives it. If there is none, the curve is followed outward
  // from the ends of the data while it is monotonic. Throws if there is still none, or if there are
  // several. A missing y gives NaN.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Extrapolation inverse(const View& y, std::span<double> x, const Execution& execution = {}) const;

  // The standard uncertainty of each inverse. `noise` is the standard deviation of each y.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Extrapolation inverse_standard_errors(const View& y, const View& noise, std::span<double> out,
                                        const Execution& execution = {}) const;

  // The stretch around each inverse on which y lies within `width` standard errors of the curve,
  // counting its noise. An end that the fit cannot bound is infinite.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Extrapolation inverse_interval(const View& y, const View& noise, double width,
                                 std::span<double> lower, std::span<double> upper,
                                 const Execution& execution = {}) const;

  // The coefficients of a polynomial in powers of (x − centre)·scale, lowest first.
  [[nodiscard]] std::vector<double> powers_about(double centre, double scale = 1) const;

  // Of a curve that is made of polynomials, splines or a smooth.
  [[nodiscard]] PiecewisePolynomial to_piecewise() const;

  // How many digits any float64 series over the data's whole range keeps. They are few if the curve
  // swings far beyond the data between them.
  [[nodiscard]] double series_digits() const;

  // The source of `double name(double x)` in C99.
  [[nodiscard]] std::string to_c(std::string_view name) const;

 private:
  explicit Curve(detail::CurveState state);

  std::shared_ptr<const detail::CurveState> state_;
};

inline Extrapolation inverse_interval(const Fit& fit, const View& y, const View& noise,
                                      double width, std::span<double> lower,
                                      std::span<double> upper, const Execution& execution = {}) {
  return Curve(fit).inverse_interval(y, noise, width, lower, upper, execution);
}

}  // namespace leastwise
