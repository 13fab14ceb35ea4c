#include "fit/exact_spline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "leastwise/adjustments.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

std::vector<double> positions_of_knots(const SplinePosterior& posterior) {
  std::vector<double> x(posterior.knots().all.size());
  std::ranges::transform(posterior.knots().all, x.begin(), &Knot::x);
  return x;
}

std::vector<double> values_at_knots(const Solution& solution) {
  const auto& curve = dynamic_cast<const PiecewiseBasis&>(*solution.basis);
  std::vector<DoubleDouble> coef = solution.coef;
  solution.add_origin(coef);
  const double scale = power_of_two(solution.y_exponent);
  std::vector<double> values = large_vector<double>(curve.knots().all.size());
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] = (coef[0].hi + (curve.piece(k + 1)[0] + coef[0].lo)) * scale;
  return values;
}

std::vector<double> spline_errors(const SplinePosterior& posterior, const SplineQuantity& quantity,
                                  std::span<const double> x, Deviation deviation) {
  constexpr std::size_t kPointsAtOnce = 512;
  std::vector<double> errors =
      quantity.start ? posterior.covariances(x, quantity.component, quantity.start, false)
                     : std::vector<double>(x.size());
  for (std::size_t first = 0; !quantity.start && first < x.size(); first += kPointsAtOnce) {
    std::vector<double> some(&x[first], &x[first] + std::min(kPointsAtOnce, x.size() - first));
    std::ranges::replace_if(
        some, [](double at) { return !std::isfinite(at); }, posterior.knots().all[0].x);
    posterior.variances(some, quantity.component, &errors[first]);
  }
  const double scale = times_power_of_two(deviation.value * quantity.factor, deviation.exponent);
  for (std::size_t i = 0; i < x.size(); ++i)
    errors[i] = std::isfinite(x[i]) ? std::sqrt(errors[i]) * scale : kNan;
  return errors;
}

std::vector<double> spline_covariance(const SplinePosterior& posterior,
                                      const SplineQuantity& quantity, std::span<const double> x,
                                      Deviation deviation) {
  if (x.size() > kMaxCovarianceRows)
    throw InputError(
        text("a covariance takes up to ", kMaxCovarianceRows, " points, got ", x.size()));
  std::vector<double> matrix = posterior.covariances(x, quantity.component, quantity.start, true);
  const double scale = times_power_of_two(deviation.value * quantity.factor, deviation.exponent);
  for (double& entry : matrix) entry = entry * scale * scale;
  return matrix;
}

// The knots' own y are left out: they are the user's data, and nothing needs them again.
void serialize_spline(Archive& archive, std::size_t input, Solution& solution,
                      Smoothing& smoothing) {
  std::size_t count = archive.is_loading() ? 0 : smoothing.posterior->knots().all.size();
  double rate = archive.is_loading() ? 0 : smoothing.posterior->rate();
  archive(count, rate);
  if (!archive.is_loading()) {
    for (Knot& knot : smoothing.posterior->knots().all) archive(knot.x, knot.weight);
  } else {
    archive.require(count >= 3 && count <= kMaxSmoothingRows && rate >= 0, "the knots");
    archive.require_words(6 * count);
    LargeArray<Knot> all(count);
    double last = -kInfinity;
    for (Knot& knot : all) {
      knot = {};
      archive(knot.x, knot.weight);
      archive.require(knot.x > std::exchange(last, knot.x) && knot.x < kInfinity, "the knots");
    }
    const auto knots = std::make_shared<const Knots>(std::move(all), count, input);
    smoothing.posterior = std::make_shared<const SplinePosterior>(knots, rate);
    solution.basis = std::make_shared<PiecewiseBasis>(knots, 3, 4);
  }
  const auto& curve = dynamic_cast<const PiecewiseBasis&>(*solution.basis);
  for (std::size_t k = 0; k <= count; ++k) archive(std::span(curve.piece(k), 4));
}

}  // namespace leastwise::detail
