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

// An immutable function of x. Times and durations are numbers here, in the fit's time unit.
class Curve {
 public:
  explicit Curve(const Fit& fit);

  [[nodiscard]] double operator()(double x) const;
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Extrapolation evaluate(const View& x, std::span<double> out,
                         const Execution& execution = {}) const;

  // These need built-in terms. The integral is zero at the least x of the data.
  [[nodiscard]] Curve deriv(std::size_t order = 1) const;
  [[nodiscard]] Curve integ() const;

  // The distinct real roots in the data's range, in ascending order.
  [[nodiscard]] std::vector<double> roots(const Execution& execution = {}) const;

  // For each y, the x in the data's range that gives it. Throws if there is none, or several.
  // A missing y gives NaN.
  void inverse(const View& y, std::span<double> x, const Execution& execution = {}) const;

  // The coefficients of a polynomial in powers of (x − centre)·scale, lowest first.
  [[nodiscard]] std::vector<double> powers_about(double centre, double scale = 1) const;

  // The source of `double name(double x)` in C99.
  [[nodiscard]] std::string to_c(std::string_view name) const;

 private:
  explicit Curve(detail::CurveState state);

  std::shared_ptr<const detail::CurveState> state_;
};

// The stretch around each y's inverse on which y lies within `width` standard errors of the curve,
// counting the standard deviation `noise` of that y. An end that the fit cannot bound is infinite.
void inverse_interval(const Fit& fit, const View& y, const View& noise, double width,
                      std::span<double> lower, std::span<double> upper,
                      const Execution& execution = {});

}  // namespace leastwise
