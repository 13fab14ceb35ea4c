// Between the roots of its derivative a curve is monotone, and so has at most one root (Rolle). For
// polynomials and splines that recursion ends at a line, and no root is missed. Other curves start
// it from a grid, which for the caller's functions follows the spacing of the data.
#include "curves/monotone_pieces.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>

#include "bases/fourier_basis.hpp"
#include "curves/calculus.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kMostDerivatives = 24;
constexpr double kMostCycles = 1e6;

void add_grid(std::vector<double>& breakpoints, Range range, std::size_t steps, bool crowd_ends) {
  for (std::size_t i = 1; i < steps; ++i) {
    double share = static_cast<double>(i) / static_cast<double>(steps);
    if (crowd_ends) share = (1 - std::cos(std::numbers::pi * share)) / 2;
    breakpoints.push_back(range.min * (1 - share) + range.max * share);
  }
}

void tidy(std::vector<double>& breakpoints, Range range) {
  std::erase_if(breakpoints, [&](double x) { return !range.contains({x, x}); });
  if (!std::ranges::is_sorted(breakpoints)) std::ranges::sort(breakpoints);
  // NOLINTNEXTLINE(modernize-use-ranges): Clang 14 cannot compile a subrange
  breakpoints.erase(std::unique(breakpoints.begin(), breakpoints.end()), breakpoints.end());
}

struct FirstBreakpoints {
  explicit FirstBreakpoints(const CurveState& curve, Range range) {
    const bool is_beyond_data = range.min >= curve.range.max || range.max <= curve.range.min;
    breakpoints = {range.min};
    const std::size_t terms = curve.solution.terms();
    add_grid(breakpoints, range,
             curve.pieces.empty() && !is_beyond_data ? 4096 : std::min<std::size_t>(8 * terms, 64),
             false);
    breakpoints.push_back(range.max);
    double previous = curve.solution.box[0].min;
    for (const double x : curve.fit.state().solution.x_sample) {
      add_grid(breakpoints, {std::exchange(previous, x), x}, 16, false);
      breakpoints.push_back(x);
    }
    bool has_waves = false;
    std::size_t highest = 0;
    for (const Piece& piece : curve.pieces) {
      const std::size_t degree = piece.degree();
      if (const auto* const waves = piece.as<FourierBasis>()) {
        const double cycles =
            (range.max - range.min) / waves->period().hi * static_cast<double>(degree) / 2;
        if (cycles > kMostCycles)
          throw InputError(text("the data span ", std::round(cycles),
                                " cycles, and at most a million can be searched"));
        add_grid(breakpoints, range, static_cast<std::size_t>(8 * cycles), false);
        has_waves = true;
        continue;
      }
      if (piece.has_knots()) {
        // Some derivative jumps at each knot. At a smooth's last, the tail may start on either
        // side.
        const std::vector<double> knots = piece.knots();
        for (const double knot : knots)
          breakpoints.insert(
              breakpoints.end(),
              {std::nextafter(knot - 0x1p-200 * range.magnitude(), -kInfinity), knot});
        breakpoints.push_back(
            std::nextafter(knots.back() + 0x1p-200 * range.magnitude(), kInfinity));
      } else if (degree > kMostDerivatives) {
        add_grid(breakpoints, range, 16 * degree, true);
      }
      highest = std::max(highest, std::min(degree, kMostDerivatives));
    }
    derivatives = has_waves ? highest + 4 : std::max<std::size_t>(highest, 1) - 1;
    tidy(breakpoints, range);
  }

  std::vector<double> breakpoints;
  std::size_t derivatives = 0;
};

std::vector<double> monotone_cuts(const CurveState& curve, Range range, ParallelFor& runner) {
  const FirstBreakpoints first(curve, range);
  std::vector<CurveState> derivatives;
  for (std::size_t order = 0; order < first.derivatives; ++order) {
    derivatives.push_back(derivative(order == 0 ? curve : derivatives.back()));
    derivatives.back().solution.y_exponent = 0;  // only signs matter
  }
  std::vector<double> breakpoints = first.breakpoints;
  for (; !derivatives.empty(); derivatives.pop_back()) {
    const std::vector<double> values = derivatives.back().residuals(breakpoints, {}, runner);
    std::vector<Bracket> brackets;
    for (std::size_t i = 1; i < breakpoints.size(); ++i) {
      if ((values[i - 1] < 0) != (values[i] < 0))
        brackets.push_back({breakpoints[i - 1], breakpoints[i], values[i - 1], values[i]});
    }
    const std::vector<double> roots = solve_for(derivatives.back(), brackets, {}, runner);
    breakpoints.clear();
    std::ranges::merge(first.breakpoints, roots, std::back_inserter(breakpoints));
    tidy(breakpoints, range);
  }
  return breakpoints;
}

}  // namespace

MonotonePieces::MonotonePieces(const CurveState& curve, Range range, ParallelFor& runner)
    : cuts_(monotone_cuts(curve, range, runner)), values_(curve.residuals(cuts_, {}, runner)) {
  for (double& value : values_) value = 0 - value;
  const bool has_steps = !curve.pieces.empty() && curve.pieces[0].degree() == 0;
  const std::vector<double> steps = has_steps ? curve.pieces[0].knots() : std::vector<double>();
  double direction = 0;
  turns_.push_back({0});
  for (std::size_t i = 1; i < cuts_.size(); ++i) {
    const double rise = values_[i] - values_[i - 1];
    const bool jumps = !steps.empty() && (curve.pieces[0].has_tails() || cuts_[i] < steps.back()) &&
                       std::ranges::binary_search(steps, cuts_[i]);
    const bool reverses = rise != 0 && direction != 0 && (rise < 0) != (direction < 0);
    if ((jumps || reverses) && turns_.back().cut != i - 1) turns_.push_back({i - 1});
    if (rise != 0) direction = jumps ? 0 : rise;
    if (!jumps) continue;
    turns_.back().jumps = true;
    turns_.push_back({i});
  }
  if (turns_.back().cut + 1 != cuts_.size()) turns_.push_back({cuts_.size() - 1});
  // Rounding in the data lifts a curve off a level that it should just touch.
  for (std::size_t k = 0; k < turns_.size(); ++k) {
    const double value = values_[turns_[k].cut];
    double max_abs = turns_.size() == 1 ? 0 : kInfinity;
    for (const std::size_t other : {k - 1, k + 1}) {
      if (other < turns_.size())
        max_abs = std::min(max_abs, std::abs(values_[turns_[other].cut] - value));
    }
    turns_[k].tolerance = 4 * kRoundoff * (std::abs(value) + max_abs);
  }
}

const MonotonePieces& CurveState::monotone_pieces(ParallelFor& runner) const {
  return *monotone_pieces_.get(
      [&] { return std::make_shared<const MonotonePieces>(*this, range, runner); });
}

Range MonotonePieces::values() const {
  const auto [least, greatest] = std::ranges::minmax(values_);
  return {least, greatest};
}

Bracket MonotonePieces::end_piece(bool is_upper) const {
  const std::size_t last = turns_.size() - 1;
  const std::size_t inner = std::min<std::size_t>(1, last);
  const std::size_t end = turns_[is_upper ? last : 0].cut;
  const std::size_t other = turns_[is_upper ? last - inner : inner].cut;
  return {cuts_[end], cuts_[other], values_[end], values_[other]};
}

Bracket MonotonePieces::crossing(double level, std::size_t first, std::size_t last) const {
  const bool rises = values_[first] < level;
  for (std::size_t count = last - first; count > 1; count -= count / 2)
    first += (values_[first + count / 2] < level) == rises ? count / 2 : 0;
  return {cuts_[first], cuts_[first + 1], level - values_[first], level - values_[first + 1]};
}

void MonotonePieces::find(double level, std::vector<Bracket>& found) const {
  const auto crosses = [&](std::size_t k) {
    if (k + 1 >= turns_.size() || turns_[k].jumps) return false;
    const auto [low, high] = std::minmax(values_[turns_[k].cut], values_[turns_[k + 1].cut]);
    return low < level && level < high;
  };
  const auto touches = [&](std::size_t k) {
    if (std::abs(level - values_[turns_[k].cut]) > turns_[k].tolerance) return false;
    const bool is_end = k == 0 || k + 1 == turns_.size();
    return !is_end || !crosses(k == 0 ? 0 : k - 1);
  };
  for (std::size_t k = 0; k < turns_.size(); ++k) {
    if (touches(k)) {
      found.push_back({cuts_[turns_[k].cut], cuts_[turns_[k].cut], 0, 0});
    } else if (crosses(k) && !touches(k + 1)) {
      found.push_back(crossing(level, turns_[k].cut, turns_[k + 1].cut));
    }
  }
}

std::vector<double> solve_for(const CurveState& curve, std::span<const Bracket> brackets,
                              std::span<const double> levels, ParallelFor& runner) {
  std::vector<double> wanted;
  std::vector<double> roots =
      close_brackets(brackets, [&](std::span<const double> x, std::span<const std::size_t> which) {
        runner.check_cancelled();
        wanted.resize(levels.empty() ? 0 : x.size());
        for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = levels[which[i]];
        return curve.residuals(x, wanted, runner);
      });
  if (!curve.pieces.empty()) return roots;
  const std::vector<double> misses = curve.residuals(roots, levels, runner);
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const auto [a, b, at_a, at_b] = brackets[i];
    const double last_places =
        16 * kRoundoff * std::abs(roots[i] + curve.axis().origin) / std::abs(b - a);
    if (std::abs(misses[i]) > (1e-3 + last_places) * std::abs(at_a - at_b) && at_a != at_b)
      roots[i] = kNan;
  }
  return roots;
}

}  // namespace leastwise::detail
