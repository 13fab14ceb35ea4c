#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "leastwise/adjustments.hpp"
#include "leastwise/model.hpp"
#include "leastwise/options.hpp"
#include "leastwise/view.hpp"

namespace leastwise {

namespace detail {
struct FitState;
}

// With fewer correct digits than this, a fit is doubtful.
inline constexpr double kDoubtfulDigits = 6;

// From this leverage on, the curve is over three times as uncertain as a measurement.
inline constexpr double kDoubtfulLeverage = 10;

// The most doubtful of some points that lie outside the data's range, or in a gap within it.
struct Extrapolation {
  explicit operator bool() const noexcept { return leverage != 0; }

  std::size_t row = 0;
  double leverage = 0;  // zero unless it reaches kDoubtfulLeverage
};

// One value for each row, which is NaN where the row was left out of the fit.
struct Diagnostics {
  std::vector<double> residuals;
  std::vector<double> leverage;
  std::vector<double> held_out;      // the error when the row is predicted from the others
  std::vector<double> standardized;  // the residual over its standard deviation
  std::vector<double> studentized;   // the same, with the noise estimated from the other rows
  std::vector<double> cooks_distance;
  // Rows without which the terms are dependent to within rounding. They get a leverage of one and
  // NaN, though exact arithmetic might find values.
  std::vector<std::size_t> doubtful_rows;
};

// The wave A·cos(2π·order·x / period − φ). The phase φ is in radians, from x = 0 or 1970 UTC.
struct Harmonic {
  double period;
  std::size_t order;
  double amplitude;
  double phase;
  double amplitude_stderr;
  double phase_stderr;
};

// One smooth curve or surface of a model. A Smooth times a category has one for each level.
struct SmoothTerm {
  std::string name;
  double edf;
  std::vector<double> lam;  // one for each of its inputs
  std::vector<std::size_t>
      terms;  // its places in Fit::coef; empty for the exact spline, which has all
};

// What one of the inputs, or y, held.
struct Variable {
  std::string name;  // empty if none was given
  Quantity quantity;
  double unit;            // in nanoseconds, for times and durations
  std::string unit_name;  // as given in Options
};

// How many rows were left out of a fit, by cause. A zero weight comes first.
struct Omitted {
  Omitted& operator+=(const Omitted& other) noexcept {
    missing += other.missing;
    zero_weight += other.zero_weight;
    return *this;
  }

  std::size_t missing = 0;
  std::size_t zero_weight = 0;
};

// An immutable result that keeps no reference to the data. Copies are cheap.
class Fit {
 public:
  explicit Fit(std::shared_ptr<const detail::FitState> state) noexcept;

  // For the library's own use.
  [[nodiscard]] const detail::FitState& state() const noexcept { return *state_; }

  [[nodiscard]] const Model& model() const noexcept;
  [[nodiscard]] std::size_t inputs() const noexcept;
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] Method method() const noexcept;  // the one that ran

  [[nodiscard]] Weighting weighting() const noexcept;
  [[nodiscard]] std::vector<Variable> variables() const;  // the inputs, then y
  [[nodiscard]] std::pair<double, double> range(std::size_t input = 0) const;

  // In the caller's units and the model's order. Those of an exact smoothing spline are its values
  // at the distinct x.
  [[nodiscard]] const std::vector<double>& coef() const noexcept;
  [[nodiscard]] std::vector<double> standard_errors() const;
  [[nodiscard]] std::vector<double> cov() const;           // terms × terms
  [[nodiscard]] std::vector<double> unscaled_cov() const;  // (AᵀWA)⁻¹

  // The same, with polynomials that have an intercept written in powers of x − centre.
  [[nodiscard]] std::vector<double> coef_about(std::span<const double> centres) const;

  [[nodiscard]] std::size_t n() const noexcept;
  [[nodiscard]] Omitted omitted() const noexcept;
  [[nodiscard]] std::size_t dof() const noexcept;
  // The trace of the hat matrix, and n less that. The second is `dof` unless the model has smooths.
  [[nodiscard]] double edf() const noexcept;
  [[nodiscard]] double residual_dof() const noexcept;
  [[nodiscard]] std::vector<SmoothTerm> smooths() const;
  [[nodiscard]] double rss() const noexcept;
  [[nodiscard]] double residual_sd() const noexcept;
  [[nodiscard]] double total_weight() const noexcept;
  [[nodiscard]] double r2() const noexcept;

  // The standard deviation of a new row of unit weight: `residual_sd`, or for a robust fit that of
  // the rows that are not outliers.
  [[nodiscard]] double noise_sd() const noexcept;

  // These are NaN unless the uncertainties of y were known. The second is the chance of a greater
  // χ² if they and the model are right. The third is NaN too unless all rows had the same sigma.
  [[nodiscard]] double chi2() const noexcept;
  [[nodiscard]] double chi2_p() const noexcept;
  [[nodiscard]] double common_sigma() const noexcept;

  // Of every Fourier part, in order.
  [[nodiscard]] std::vector<Harmonic> harmonics() const;

  // A bound on the error of `rss`. A stream cannot resolve residuals near the rounding of y.
  [[nodiscard]] double rss_error() const noexcept;
  [[nodiscard]] bool rss_is_resolved() const noexcept;

  // Cautious counts of correct digits. `digits` is the lower of the other two.
  [[nodiscard]] double digits() const noexcept;
  [[nodiscard]] bool is_doubtful() const noexcept;  // by kDoubtfulDigits
  [[nodiscard]] double curve_digits() const noexcept;
  [[nodiscard]] double coef_digits() const noexcept;

  // How many digits of the curve survive when it is computed from `coef`, whose terms may cancel.
  [[nodiscard]] double equation_digits() const noexcept;

  // The fitted curve, from the well-conditioned internal form and never from `coef`.
  [[nodiscard]] double operator()(double x) const;
  // In all of these, a missing value gives NaN.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Extrapolation evaluate(const Inputs& x, std::span<double> out,
                         const Execution& execution = {}) const;
  void residuals(const Inputs& x, const View& y, std::span<double> out,
                 const Execution& execution = {}) const;

  // The standard error of the curve. That of a new measurement also has the measurement's noise.
  [[nodiscard]] double standard_error(double x) const;
  void standard_errors(const Inputs& x, std::span<double> out,
                       const Execution& execution = {}) const;

  // The covariance of the curve at up to kMaxCovarianceRows points.
  [[nodiscard]] std::vector<double> cov_at(const Inputs& x, const Execution& execution = {}) const;

  // The curve's variance over that of a measurement of the mean weight.
  void leverage(const Inputs& x, std::span<double> out, const Execution& execution = {}) const;

  // Needs the rows and the weights that were fitted.
  [[nodiscard]] Diagnostics diagnostics(const Inputs& x, const View& y,
                                        const Options& options = {}) const;

  [[nodiscard]] const Adjusted& adjusted() const noexcept;

  // The share of its weight that a robust fit leaves to each row, from 0 to 1.
  void robust_weights(const Inputs& x, const View& y, std::span<double> out,
                      const Options& options = {}) const;

  // Functions of the caller's own cannot be saved, so a model that has them must be given again.
  [[nodiscard]] std::string to_bytes(std::string_view notes = {}) const;
  // The caller's own text, which was saved with it.
  [[nodiscard]] static std::string notes_in(std::string_view bytes);
  [[nodiscard]] static Fit from_bytes(std::string_view bytes,
                                      const std::optional<Model>& model = {});

 private:
  std::shared_ptr<const detail::FitState> state_;
};

[[nodiscard]] Fit fit(const Inputs& x, const View& y, const Model& model,
                      const Options& options = {});
[[nodiscard]] Fit fit(const Inputs& x, const View& y, const Model& model, const Options& options,
                      const Adjustments& adjustments);

}  // namespace leastwise
