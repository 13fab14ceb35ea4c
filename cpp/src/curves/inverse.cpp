// From y back to x.
#include <algorithm>
#include <cmath>

#include "bases/newton_basis.hpp"
#include "bases/spline_basis.hpp"
#include "curves/monotone_pieces.hpp"
#include "leastwise/curve.hpp"
#include "leastwise/errors.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"
#include "support/iota.hpp"

namespace leastwise {
namespace {

using namespace detail;

constexpr std::size_t kInverseBlock = 1024;

// The values of one block that are not missing.
struct Inverses {
  std::vector<std::size_t> rows;
  std::vector<double> y;
  std::vector<double> x;
};

[[noreturn]] void throw_level(const CurveState& curve, const MonotonePieces& outline, double y,
                              const std::string& place, std::span<const Bracket> found,
                              ParallelFor& runner) {
  const Axis axis = curve.axis();
  if (found.empty()) {
    throw InputError(text("no x in the data's range gives y = ", y, place,
                          ": from x = ", axis.describe(curve.range().min), " to ",
                          axis.describe(curve.range().max), " the curve takes values from ",
                          outline.values().min, " to ", outline.values().max));
  }
  const std::vector<double> x = solve_for(curve, found.first(2), std::vector(2, y), runner);
  throw InputError(text("several x in the data's range give y = ", y, place, ": ",
                        axis.describe(x[0]), found.size() > 2 ? ", " : " and ", axis.describe(x[1]),
                        found.size() > 2 ? " and more" : ""));
}

// Calls `visit(inverses, runner)` on each block, from any thread.
template <class Visit>
void for_each_inverse(const CurveState& curve, const View& given, const Execution& execution,
                      const Visit& visit) {
  const double unit = curve.y_quantity == Quantity::kNumber ? 1 : curve.fit.state().units.y.unit;
  const View y = Axis{curve.y_quantity, 0, unit}.adapt(given, unit);
  ParallelFor runner(execution);
  const MonotonePieces& outline = curve.monotone_pieces(runner);
  const auto invert = [&](std::size_t, std::size_t first, std::size_t end) {
    const Execution alone;
    ParallelFor own(alone);
    for (; first < end; first += kInverseBlock) {
      runner.check_cancelled();
      std::vector<double> values(std::min(kInverseBlock, end - first));
      y.read(first, values.size(), values.data());
      Inverses block;
      std::vector<Bracket> brackets;
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (std::isnan(values[i])) continue;
        outline.find(values[i], brackets);
        if (brackets.size() != block.y.size() + 1) {
          throw_level(curve, outline, values[i], y.size() > 1 ? text(" (row ", first + i, ")") : "",
                      std::span(brackets).subspan(block.y.size()), own);
        }
        block.rows.push_back(first + i);
        block.y.push_back(values[i]);
      }
      block.x = solve_for(curve, brackets, block.y, own);
      visit(block, own);
    }
  };
  // The caller's functions run on the caller's thread.
  const std::size_t least_rows = curve.pieces.empty() ? std::max<std::size_t>(y.size(), 1) : 1;
  runner.run(Partition::of(y.size(), kInverseBlock, 100, least_rows), std::ref(invert));
}

void prepare_output(std::span<double> out, const View& y) {
  if (out.size() != y.size())
    throw InputError(text("lengths differ: y has ", count_of(y.size(), "value"),
                          " and the output has ", out.size()));
  std::ranges::fill(out, kNan);
}

// Where the curve can be evaluated, as far as is known.
Range domain_of(const CurveState& curve) {
  if (curve.pieces.empty()) return curve.range();
  const auto* const spline = curve.pieces[0].as<SplineBasis>();
  if (spline != nullptr) return {spline->knot(0), spline->knot(spline->terms())};
  const double max_abs = 1e6 * (curve.range().max - curve.range().min);
  return {curve.range().min - max_abs, curve.range().max + max_abs};
}

// Walks from each inverse in growing steps, until y leaves the band.
std::vector<double> band_ends(const CurveState& curve, const Inverses& block, double direction,
                              const BracketFunction& margin) {
  const Range domain = domain_of(curve);
  std::vector<std::size_t> open = iota(block.x.size());
  std::vector<double> x = block.x;
  std::vector<Bracket> brackets;
  for (const double value : margin(x, open))
    brackets.push_back({x[brackets.size()], 0, std::max(value, 0.0), 0});
  const double span = curve.range().max - curve.range().min;
  for (double step = std::max(span / 256, 0x1p-1000); !open.empty(); step *= 1.5) {
    x.resize(open.size());
    for (std::size_t k = 0; k < open.size(); ++k)
      x[k] = std::clamp(brackets[open[k]].a + direction * step, domain.min, domain.max);
    const std::vector<double> margins = margin(x, open);
    std::size_t still_open = 0;
    for (std::size_t k = 0; k < open.size(); ++k) {
      Bracket& bracket = brackets[open[k]];
      if (margins[k] <= 0) {
        bracket = {bracket.a, x[k], bracket.at_a, margins[k]};
      } else if (x[k] == bracket.a || !std::isfinite(margins[k])) {
        bracket = {direction * kInfinity, 0, 0, 0};
      } else {
        bracket = {x[k], 0, margins[k], 0};
        open[still_open++] = open[k];
      }
    }
    open.resize(still_open);
  }
  return close_brackets(brackets, margin);
}

}  // namespace

std::vector<double> Curve::roots(const Execution& execution) const {
  if (std::ranges::all_of(state_->solution.coef, [](DoubleDouble value) { return value.hi == 0; }))
    return {};
  ParallelFor runner(execution);
  std::vector<Bracket> brackets;
  state_->monotone_pieces(runner).find(0, brackets);
  std::vector<double> roots = solve_for(*state_, brackets, {}, runner);
  for (double& root : roots) root = state_->axis().to_user(root);
  return roots;
}

void Curve::inverse(const View& y, std::span<double> x, const Execution& execution) const {
  prepare_output(x, y);
  for_each_inverse(*state_, y, execution,
                   [&, axis = state_->axis()](const Inverses& block, ParallelFor&) {
                     for (std::size_t i = 0; i < block.x.size(); ++i)
                       x[block.rows[i]] = axis.to_user(block.x[i]);
                   });
}

void inverse_interval(const Fit& fit, const View& y, const View& noise, double width,
                      std::span<double> lower, std::span<double> upper,
                      const Execution& execution) {
  const CurveState curve(fit);
  prepare_output(lower, y);
  prepare_output(upper, y);
  if (noise.size() != y.size())
    throw InputError(text("lengths differ: y has ", count_of(y.size(), "value"), " and noise has ",
                          noise.size()));
  const Deviation deviation = fit.state().deviation();
  const double scale = times_power_of_two(deviation.value, deviation.exponent);
  if (std::isnan(scale)) throw InputError("the fit has no standard errors, and so no intervals");
  for_each_inverse(curve, y, execution, [&](const Inverses& block, ParallelFor& runner) {
    std::vector<double> noises(block.y.size());
    for (std::size_t i = 0; i < noises.size(); ++i) noise.read(block.rows[i], 1, &noises[i]);
    const auto margin = [&](std::span<const double> x, std::span<const std::size_t> which) {
      std::vector<double> values(x.size());
      std::ranges::transform(which, values.begin(), [&](std::size_t i) { return block.y[i]; });
      const std::vector<double> misses = curve.residuals(x, values, runner);
      const Inputs points = x;
      leverages(fit.state().solution, Rows::of_points(points), values, runner);
      for (std::size_t k = 0; k < x.size(); ++k)
        values[k] = width * std::hypot(scale * std::sqrt(values[k]), noises[which[k]]) -
                    std::abs(misses[k]);
      return values;
    };
    for (const auto& [out, direction] : {std::pair(lower, -1.0), std::pair(upper, 1.0)}) {
      const std::vector<double> ends = band_ends(curve, block, direction, margin);
      for (std::size_t i = 0; i < ends.size(); ++i)
        out[block.rows[i]] = std::isnan(noises[i]) ? kNan : curve.axis().to_user(ends[i]);
    }
  });
}

}  // namespace leastwise
