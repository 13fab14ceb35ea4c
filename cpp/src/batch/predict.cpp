// One fit is evaluated as usual, which checks the points and finds their leverage. The fits after
// it that have the same design need only their values.
#include "batch/predict.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "bases/design_tiles.hpp"
#include "summaries/power_sums.hpp"

namespace leastwise::detail {
namespace {

// With more, the cost of making each Fit no longer shows.
constexpr std::size_t kMostKeptPoints = 4096;

using CompactFit = FitsState::CompactFit;

// The points as the fits with one origin read them.
class Horner {
 public:
  Horner(const Rows& points, std::size_t degree)
      : x_(points.size()), nodes_(degree), ones_(degree, 1.0) {
    points.x[0].read(0, x_.size(), x_.data());
    for (const double x : x_) range_ = std::isnan(x) ? range_ : range_.joined({x, x});
  }

  [[nodiscard]] bool stays_within(Range range) const { return range.contains(range_); }

  void write(const CompactFit& compact, std::span<double> out) {
    const Scaling scaling = scaling_for_x(compact.x_range);
    std::ranges::fill(nodes_, scaling.centre);
    kernel().newton_evaluate({nodes_.size(), scaling.scale, nodes_.data(), ones_.data()},
                             compact.coef.data(), {}, compact.y_scale, x_.data(), x_.size(),
                             out.data());
  }

 private:
  std::vector<double> x_;
  Range range_;
  std::vector<double> nodes_;
  std::vector<double> ones_;
};

bool has_same_design(const CompactFit& a, const CompactFit& b) {
  return a.x_range == b.x_range && std::ranges::equal(a.design, b.design);
}

// Each tile of the design serves all of these fits.
void write_shared(const FitsState& state, const Rows& points, std::span<const std::size_t> fits,
                  std::span<double> out) {
  const Execution execution;
  ParallelFor alone(execution);
  const auto compact = [&](std::size_t i) { return state.compact_at(i, {}).value(); };
  for_each_tile(points, alone, *compact(fits[0]).basis, 0, [&](std::size_t capacity) {
    return [&, space = AlignedBuffer(capacity, 1)](const Tile& tile) {
      for (const std::size_t fit : fits) {
        kernel().residuals(tile.design, compact(fit).coef.data(), {},
                           {space.column(0), nullptr, 0});
        for (std::size_t i = 0; i < tile.design.rows; ++i)
          out[fit * points.size() + tile.source_row(i)] = 0 - space.column(0)[i];
      }
    };
  });
}

}  // namespace

Extrapolation evaluate_curves(const FitsState& state, const Inputs& x, std::size_t first,
                              std::size_t end, std::span<double> out, ParallelFor& runner) {
  const std::size_t points = Rows::of_points(x).size();
  std::vector<DoubleDouble> space(state.terms);
  Extrapolation worst;
  std::optional<Fit> sharer;  // the first of the fits with a shared design
  CompactFit led{};
  std::optional<Horner> horner;
  std::vector<std::size_t> sharing;
  for (std::size_t i = first; i < end && points > 0; ++i) {
    if (points > kMostKeptPoints || i % 64 == 63) runner.check_cancelled();
    const std::span own = out.subspan(i * points, points);
    const bool is_ok = state.status[i] == Status::kOk;
    const std::optional<CompactFit> compact =
        is_ok && points <= kMostKeptPoints ? state.compact_at(i, space) : std::nullopt;
    if (compact && compact->basis == nullptr && horner && compact->x_origin == led.x_origin &&
        ((horner->stays_within(compact->x_range) && !compact->may_have_gap) ||
         has_same_design(*compact, led))) {
      horner->write(*compact, own);
      continue;
    }
    std::ranges::fill(own, kNan);
    if (compact && sharer && compact->basis != nullptr) {
      sharing.push_back(i);
    } else if (is_ok) {
      const Fit fit = state.fit_at(i);
      worst = worse(worst, fit.evaluate(x, own));
      if (!compact) continue;
      if (compact->basis != nullptr) {
        sharer = fit;
        continue;
      }
      if (!horner || compact->x_origin != led.x_origin)
        horner.emplace(fit.state().adapt(Rows::of_points(x)), state.terms - 1);
      led = *compact;
    }
  }
  if (sharer && !sharing.empty())
    write_shared(state, sharer->state().adapt(Rows::of_points(x)), sharing, out);
  return worst;
}

}  // namespace leastwise::detail
