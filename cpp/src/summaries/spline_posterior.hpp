// Wahba's (1983) uncertainty of a smoothing spline, for noise of unit variance. It takes the place
// of R⁻¹, which would have a row for each knot.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bases/piecewise_basis.hpp"
#include "support/lazy.hpp"

namespace leastwise::detail {

class SplinePosterior {
 public:
  // What is asked of the curve. Slopes and areas are per unit of x·x_scale.
  enum Component : std::uint8_t { kArea, kValue, kSlope };

  SplinePosterior(std::shared_ptr<const Knots> knots, double rate)
      : knots_(std::move(knots)), rate_(rate) {}

  [[nodiscard]] const Knots& knots() const { return *knots_; }
  [[nodiscard]] double rate() const { return rate_; }

  // Of the value or the slope, at finite points.
  void variances(std::span<const double> x, Component component, double* out) const;

  // Of the component at each point, less that at any `start`. The result is the whole matrix, or
  // only its diagonal. A point that is not finite gets NaN.
  [[nodiscard]] std::vector<double> covariances(std::span<const double> x, Component component,
                                                std::optional<double> start, bool is_whole) const;

 private:
  struct Link;

  // From the knots below `piece`, and from the others.
  [[nodiscard]] Evidence<double> left_of(double x, std::size_t piece) const;
  [[nodiscard]] Evidence<double> right_of(double x, std::size_t piece) const;
  [[nodiscard]] std::vector<Link> chain(std::span<const double> rising) const;
  [[nodiscard]] const std::vector<std::array<Evidence<double>, 2>>& sides() const;

  std::shared_ptr<const Knots> knots_;
  double rate_;
  Lazy<std::vector<std::array<Evidence<double>, 2>>> sides_;  // each with its own knot
};

}  // namespace leastwise::detail
