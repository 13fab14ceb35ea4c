// A search in float64 proposes the active bounds. A fit then holds those coefficients at their
// limits, and its multipliers confirm or correct the choice.
#include "constrained/bounds.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "constrained/active_set.hpp"

namespace leastwise::detail {
namespace {

class BoundedFit {
 public:
  BoundedFit(std::span<const Limits> bounds, ConstrainedSolver& solver)
      : bounds_(bounds), solver_(solver), active_set_(bounds.size()) {}

  Solved run(Adjusted& adjusted, ParallelFor& runner) {
    if (!refit()) {
      active_set_ = initial_active_set(solved_, bounds_, runner);
      while (!refit()) hold(first_outside());
      free_wrongly_held();
    }
    adjusted.fixed = fixed_.size();
    adjusted.active_bounds =
        active_set_.size() - static_cast<std::size_t>(std::ranges::count(active_set_, 0));
    return std::move(solved_);
  }

 private:
  [[nodiscard]] const std::vector<double>& coef() const { return solved_.coefficients.values; }

  [[nodiscard]] int violation(std::size_t j) const {
    if (active_set_[j] != 0 || bounds_[j].lower == bounds_[j].upper) return 0;
    return static_cast<int>(coef()[j] > bounds_[j].upper) -
           static_cast<int>(coef()[j] < bounds_[j].lower);
  }

  [[nodiscard]] double limit(std::size_t j, int side) const {
    return side > 0 ? bounds_[j].upper : bounds_[j].lower;
  }

  [[nodiscard]] std::size_t first_outside() const {
    std::size_t j = 0;
    while (j < bounds_.size() && violation(j) == 0) ++j;
    return j;
  }

  void hold(std::size_t j) { active_set_[j] = violation(j); }

  // Returns whether the fit lies within the bounds.
  bool refit() {
    fixed_.clear();
    for (std::size_t j = 0; j < bounds_.size(); ++j) {
      if (active_set_[j] != 0 || bounds_[j].lower == bounds_[j].upper)
        fixed_.push_back({j, limit(j, active_set_[j])});
    }
    solved_ = solver_.solve(fixed_);
    return first_outside() == bounds_.size();
  }

  // Each round frees one coefficient and lowers the sum of squares. A set comes up again only if
  // its multiplier is zero to within rounding.
  void free_wrongly_held() {
    for (std::set<ActiveSet> tried;;) {
      std::size_t wrong = bounds_.size();
      for (const PinnedCoefficient& pin : solved_.solution.pins) {
        const std::size_t j = solved_.solution.basis->user_position(pin.term);
        if (active_set_[j] * pin.multiplier_sign < 0) wrong = std::min(wrong, j);
      }
      if (wrong == bounds_.size() || !tried.insert(active_set_).second) return;
      active_set_[wrong] = 0;
      for (std::vector<double> within = coef(); !refit();) step_to_first_limit(within);
    }
  }

  // Moves towards the fit until a limit blocks the way, and holds that one.
  void step_to_first_limit(std::vector<double>& within) {
    std::size_t blocking = first_outside();
    const auto share = [&](std::size_t j) {
      return (limit(j, violation(j)) - within[j]) / (coef()[j] - within[j]);
    };
    for (std::size_t j = blocking; j < within.size(); ++j)
      blocking = violation(j) != 0 && share(j) < share(blocking) ? j : blocking;
    const double way = share(blocking);
    for (std::size_t j = 0; j < within.size(); ++j) {
      within[j] =
          std::clamp(within[j] + way * (coef()[j] - within[j]), bounds_[j].lower, bounds_[j].upper);
    }
    hold(blocking);
  }

  std::span<const Limits> bounds_;
  ConstrainedSolver& solver_;
  ActiveSet active_set_;
  std::vector<FixedCoefficient> fixed_;
  Solved solved_;
};

}  // namespace

Solved solve_adjusted(Source& source, const FitSpec& spec, const Adjustments& adjustments,
                      Method method, Adjusted& adjusted) {
  ConstrainedSolver solver(source, spec, adjustments, method);
  Solved solved = BoundedFit(adjustments.bounds, solver).run(adjusted, source.runner);
  adjusted.points = adjustments.points();
  adjusted.ridge = solver.ridge();
  adjusted.has_standard_errors = adjusted.ridge == 0 && adjusted.active_bounds == 0;
  return solved;
}

}  // namespace leastwise::detail
