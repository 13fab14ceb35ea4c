#include "selection/spline_scores.hpp"

#include <algorithm>
#include <utility>

#include "leastwise/errors.hpp"
#include "summaries/spline_posterior.hpp"

namespace leastwise::detail {
namespace {

class SplineErrors {
 public:
  explicit SplineErrors(const Solution& solution)
      : solution_(solution), curve_(dynamic_cast<const PiecewiseBasis&>(*solution.basis)) {}

  // Where a knot has a single row, its own held-out error loses nothing to a leverage near one.
  void add(const Block& block) {
    const Knots& knots = curve_.knots();
    const std::span x(block.x[knots.input].values, block.rows);
    std::vector<std::uint32_t> pieces(x.size());
    std::vector<double> variances(x.size());
    knots.locate(x, pieces.data());
    solution_.posterior()->variances(x, SplinePosterior::kValue, variances.data());
    const Weights weights = block.weights_in(solution_.w_exponent);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double weight = weights.hi == nullptr ? 1 : weights.hi[i] * weights.scale;
      const double* const piece = curve_.piece(pieces[i]);
      const double y = block.y.values[i] * power_of_two(-solution_.y_exponent) - solution_.y_centre;
      const bool is_alone = weight >= knots.all[std::max(pieces[i], 1U) - 1].weight;
      sums.add(weight,
               is_alone ? piece[kPieceValues - 1] : (y - piece[0]) / (1 - weight * variances[i]));
    }
  }

  void merge(const SplineErrors& other) { sums.merge(other.sums); }

  ErrorSums sums;

 private:
  const Solution& solution_;
  const PiecewiseBasis& curve_;
};

}  // namespace

ErrorSums held_out_of_spline(const Rows& rows, const Solution& solution, ParallelFor& runner) {
  return reduce(rows, runner, {512, 100}, [&] { return SplineErrors(solution); }).sums;
}

ErrorSums forecasts_of_spline(const Rows& rows, const Solution& solution, std::size_t first) {
  constexpr std::size_t kForecastRows = 2048;
  const SplinePosterior& posterior = *solution.posterior();
  const Knots& knots = posterior.knots();
  ErrorSums sums;
  Evidence<double> past = kNoEvidence;
  double last = knots.all[0].x;
  BlockReader reader(rows, kForecastRows);
  for (std::size_t start = 0; start < rows.size(); start += kForecastRows) {
    const Block& block = reader.read(start, std::min(kForecastRows, rows.size() - start));
    const Weights weights = block.weights_in(solution.w_exponent);
    for (std::size_t i = 0; i < block.rows; ++i) {
      const double x = block.x[knots.input].values[i];
      if (x < last)
        throw InputError("a smoothing spline can be forecast only from rows in order of x");
      const bool has_slope = last > knots.all[0].x;
      filter::advance(past, (x - std::exchange(last, x)) * knots.x_scale, posterior.rate());
      const double weight = weights.hi == nullptr ? 1 : weights.hi[i] * weights.scale;
      const double y = block.y.values[i] * power_of_two(-solution.y_exponent) - solution.y_centre;
      if (block.source_row(i) >= first)
        sums.add(weight, has_slope ? y - past.level - past.distance * past.slope : kInfinity);
      filter::observe(past, weight, y);
    }
  }
  return sums;
}

}  // namespace leastwise::detail
