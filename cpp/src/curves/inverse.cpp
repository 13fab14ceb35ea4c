#include "curves/inverse.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "curves/monotone_pieces.hpp"
#include "leastwise/curve.hpp"
#include "leastwise/errors.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

constexpr std::size_t kInverseBlock = 1024;

// The curve beyond one end of its range, as far as it goes on in the same direction. It is followed
// only as far as some level needs, since the caller's functions may not be defined farther out.
class Continuation {
 public:
  Continuation(const CurveState& curve, bool is_upper, ParallelFor& runner)
      : curve_(curve), runner_(runner), is_upper_(is_upper) {
    const Range data = curve.solution.box[0];
    step_ = std::max((data.max - data.min) / 256, 0x1p-40 * data.magnitude());
    Bracket end = curve.monotone_pieces(runner).end_piece(is_upper);
    x_ = {end.a};
    values_ = {end.at_a};
    direction_ = end.at_a - end.at_b;
    rounds_left_ =
        curve.is_open.at(is_upper ? 1 : 0) && (direction_ != 0 || end.a == end.b) ? 100 : 0;
  }

  [[nodiscard]] double distance_to(double level) const { return std::abs(level - values_[0]); }

  // Appends a bracket if the curve reaches the level.
  void find(double level, std::vector<Bracket>& found) {
    const auto lies_ahead_of = [&](double value) {
      return direction_ == 0 || (direction_ > 0 ? level > value : level < value);
    };
    if (!std::isfinite(level) || !lies_ahead_of(values_[0])) return;
    while (rounds_left_ > 0 && lies_ahead_of(values_.back())) extend();
    const auto k = static_cast<std::size_t>(std::ranges::partition_point(values_, lies_ahead_of) -
                                            values_.begin());
    if (k > 0 && k < x_.size())
      found.push_back({x_[k - 1], x_[k], level - values_[k - 1], level - values_[k]});
  }

 private:
  void extend() {
    --rounds_left_;
    const Range domain = curve_.domain();
    const double from = x_.back();
    const std::array to{std::clamp(from + (is_upper_ ? step_ : -step_), domain.min, domain.max)};
    Bracket piece{};
    const double reached = to[0] == from ? kNan : curve_.where_defined(to, [&](auto, auto) {
      const Range range = Range{from, from}.joined({to[0], to[0]});
      piece = MonotonePieces(curve_, range, runner_).end_piece(!is_upper_);
      return std::vector{piece.at_b};
    })[0];
    if (!std::isfinite(reached)) {
      step_ /= 4;
      return;
    }
    if (direction_ == 0) direction_ = reached - piece.at_a;
    const bool goes_on = direction_ > 0 ? reached > piece.at_a : reached < piece.at_a;
    if (!goes_on || piece.b != to[0]) rounds_left_ = 0;
    if (!goes_on) return;
    x_.push_back(piece.b);
    values_.push_back(reached);
    step_ *= 2;
  }

  const CurveState& curve_;
  ParallelFor& runner_;
  bool is_upper_;
  double step_;
  double direction_;  // in which the curve moves outward; zero until it is known
  int rounds_left_;
  std::vector<double> x_;
  std::vector<double> values_;
};

class Inverter {
 public:
  Inverter(const CurveState& curve, bool names_rows, ParallelFor& runner)
      : curve_(curve),
        pieces_(curve.monotone_pieces(runner)),
        runner_(runner),
        names_rows_(names_rows),
        below_(curve, false, runner),
        above_(curve, true, runner) {}

  // Most levels have one bracket, and those are closed together.
  void solve(Inverses& block) {
    std::vector<Bracket> brackets;
    for (std::size_t i = 0; i < block.y.size(); ++i) {
      pieces_.find(block.y[i], brackets);
      if (brackets.size() == i) find_outward(block.y[i], brackets);
      if (brackets.size() == i + 1) continue;
      const double x = solve_alone(block.y[i], block.rows[i]);
      brackets.resize(i);
      brackets.push_back({x, x, 0, 0});
    }
    block.x = solve_for(curve_, brackets, block.y, runner_);
    for (std::size_t i = 0; i < block.x.size(); ++i) {
      if (std::isnan(block.x[i])) block.x[i] = solve_alone(block.y[i], block.rows[i]);
    }
  }

 private:
  // A level just beyond one end's value belongs to that end, though the other may reach it too.
  void find_outward(double level, std::vector<Bracket>& found) {
    const bool above_is_nearer = above_.distance_to(level) < below_.distance_to(level);
    Continuation& nearer = above_is_nearer ? above_ : below_;
    Continuation& farther = above_is_nearer ? below_ : above_;
    const std::size_t count = found.size();
    nearer.find(level, found);
    if (found.size() == count || farther.distance_to(level) < 2 * nearer.distance_to(level))
      farther.find(level, found);
  }

  [[nodiscard]] std::vector<double> close(const std::vector<Bracket>& brackets,
                                          double level) const {
    std::vector<double> x =
        solve_for(curve_, brackets, std::vector(brackets.size(), level), runner_);
    std::erase_if(x, [](double root) { return std::isnan(root); });
    std::ranges::sort(x);
    return x;
  }

  double solve_alone(double level, std::size_t row) {
    std::vector<Bracket> brackets;
    pieces_.find(level, brackets);
    const bool is_among_values = !brackets.empty();
    if (!is_among_values) find_outward(level, brackets);
    const std::vector<double> x = close(brackets, level);
    if (x.size() == 1) return x[0];
    const Axis axis = curve_.axis();
    const std::string which = text("y = ", level, names_rows_ ? text(" (row ", row, ")") : "");
    if (x.empty()) {
      throw InputError(text(
          "no x gives ", which, ": from x = ", axis.describe(curve_.range.min), " to ",
          axis.describe(curve_.range.max), " the curve takes values from ", pieces_.values().min,
          " to ", pieces_.values().max, is_among_values ? ", but jumps over that one" : ""));
    }
    throw InputError(text("several x give ", which, ": ", axis.describe(x[0]),
                          x.size() > 2 ? ", " : " and ", axis.describe(x[1]),
                          x.size() > 2 ? " and more" : "", "; pick a branch with within"));
  }

  const CurveState& curve_;
  const MonotonePieces& pieces_;
  ParallelFor& runner_;
  bool names_rows_;
  Continuation below_;
  Continuation above_;
};

}  // namespace

Extrapolation detail::for_each_inverse(
    const CurveState& curve, const View& y, const Execution& execution,
    const std::function<void(const Inverses&, ParallelFor&)>& visit) {
  const double unit = curve.y_quantity == Quantity::kNumber ? 1 : curve.fit.state().units.y.unit;
  const View levels = Axis{curve.y_quantity, 0, unit}.adapt(y, unit);
  ParallelFor runner(execution);
  static_cast<void>(curve.monotone_pieces(runner));
  Extrapolation worst;
  std::mutex mutex;
  const auto invert = [&](std::size_t, std::size_t first, std::size_t end) {
    const Execution alone;
    ParallelFor own(alone);
    Inverter inverter(curve, y.size() > 1, own);
    for (; first < end; first += kInverseBlock) {
      runner.check_cancelled();
      std::vector<double> values(std::min(kInverseBlock, end - first));
      levels.read(first, values.size(), values.data());
      Inverses block;
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (std::isnan(values[i])) continue;
        block.rows.push_back(first + i);
        block.y.push_back(values[i]);
      }
      if (block.y.empty()) continue;
      inverter.solve(block);
      visit(block, own);
      const Inputs points = block.x;
      const Extrapolation found =
          worst_extrapolation(curve.fit.state().solution, curve.rows_at(points), true, own);
      const std::scoped_lock lock(mutex);
      if (found) worst = worse(worst, {block.rows[found.row], found.leverage});
    }
  };
  // The caller's functions run on the caller's thread.
  const std::size_t least_rows = curve.pieces.empty() ? std::max<std::size_t>(y.size(), 1) : 1;
  runner.run(Partition::of(y.size(), kInverseBlock, 100, least_rows), std::ref(invert));
  return worst;
}

void detail::prepare_output(std::span<double> out, const View& y) {
  if (out.size() != y.size())
    throw InputError(text("lengths differ: y has ", count_of(y.size(), "value"),
                          " and the output has ", out.size()));
  std::ranges::fill(out, kNan);
}

std::vector<double> Curve::roots(const Execution& execution) const {
  if (std::ranges::all_of(state_->solution.coef, [](DoubleDouble value) { return value.hi == 0; }))
    return {};
  ParallelFor runner(execution);
  std::vector<Bracket> brackets;
  state_->monotone_pieces(runner).find(0, brackets);
  std::vector<double> roots = solve_for(*state_, brackets, {}, runner);
  std::erase_if(roots, [](double root) { return std::isnan(root); });
  for (double& root : roots) root = state_->axis().to_user(root);
  return roots;
}

Extrapolation Curve::inverse(const View& y, std::span<double> x, const Execution& execution) const {
  prepare_output(x, y);
  return for_each_inverse(*state_, y, execution,
                          [&, axis = state_->axis()](const Inverses& block, ParallelFor&) {
                            for (std::size_t i = 0; i < block.x.size(); ++i)
                              x[block.rows[i]] = axis.to_user(block.x[i]);
                          });
}

}  // namespace leastwise
