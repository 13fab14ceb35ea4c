// The results of an exact smoothing spline, which has no R⁻¹ to make them from.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solve/coefficients.hpp"
#include "summaries/spline_posterior.hpp"

namespace leastwise::detail {

// The curve or what calculus has made of it.
struct SplineQuantity {
  SplinePosterior::Component component = SplinePosterior::kValue;
  std::optional<double> start = {};  // at which it is zero
  double factor = 1;
};

std::vector<double> positions_of_knots(const SplinePosterior& posterior);
std::vector<double> values_at_knots(const Solution& solution);

std::vector<double> spline_errors(const SplinePosterior& posterior, const SplineQuantity& quantity,
                                  std::span<const double> x, Deviation deviation);
std::vector<double> spline_covariance(const SplinePosterior& posterior,
                                      const SplineQuantity& quantity, std::span<const double> x,
                                      Deviation deviation);

// Its basis and posterior.
void serialize_spline(Archive& archive, std::size_t input, Solution& solution,
                      Smoothing& smoothing);

}  // namespace leastwise::detail
