#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "leastwise/model.hpp"
#include "leastwise/options.hpp"
#include "leastwise/view.hpp"

namespace leastwise {

namespace detail {
struct FitState;
}

// With fewer correct digits than this, a fit is doubtful.
inline constexpr double kDoubtfulDigits = 6;

// An immutable result that keeps no reference to the data. Copies are cheap.
class Fit {
 public:
  explicit Fit(std::shared_ptr<const detail::FitState> state) noexcept;

  [[nodiscard]] const Model& model() const noexcept;
  [[nodiscard]] std::size_t inputs() const noexcept;
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] Method method() const noexcept;  // the one that ran

  // In the caller's units and the model's order.
  [[nodiscard]] const std::vector<double>& coef() const noexcept;
  [[nodiscard]] std::vector<double> standard_errors() const;
  [[nodiscard]] std::vector<double> cov() const;           // terms × terms
  [[nodiscard]] std::vector<double> unscaled_cov() const;  // (AᵀWA)⁻¹

  [[nodiscard]] std::size_t n() const noexcept;
  [[nodiscard]] std::size_t dof() const noexcept;
  [[nodiscard]] double rss() const noexcept;
  [[nodiscard]] double residual_sd() const noexcept;
  [[nodiscard]] double r2() const noexcept;

  // Cautious counts of correct digits. `digits` is the lower of the other two.
  [[nodiscard]] double digits() const noexcept;
  [[nodiscard]] double curve_digits() const noexcept;
  [[nodiscard]] double coef_digits() const noexcept;

  // How many digits of the curve survive when it is computed from `coef`, whose terms may cancel.
  [[nodiscard]] double equation_digits() const noexcept;

  // The fitted curve, from the well-conditioned internal form and never from `coef`.
  [[nodiscard]] double operator()(double x) const;
  void evaluate(const Inputs& x, std::span<double> out, const Execution& execution = {}) const;

 private:
  std::shared_ptr<const detail::FitState> state_;
};

[[nodiscard]] Fit fit(const Inputs& x, const View& y, const Model& model,
                      const Options& options = {});

}  // namespace leastwise
