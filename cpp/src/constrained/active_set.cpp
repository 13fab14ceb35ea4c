// With F·Fᵀ the covariance, the fit at coef + F·z is worse by ‖z‖². The dual method of Goldfarb and
// Idnani (1983) finds the shortest z within the bounds: it meets one violated limit after another,
// and lets go of any whose multiplier falls to zero on the way.
//
// F is rotated so that the rows of the active limits are a lower triangle. Its remaining columns
// then move the coefficients along those limits.
#include "constrained/active_set.hpp"

#include <algorithm>
#include <cmath>

#include "support/matrix.hpp"

namespace leastwise::detail {
namespace {

// Of a row of unit length, once the active ones are taken out of it.
constexpr double kLeastFreedom = 1e-14;

class DualSearch {
 public:
  DualSearch(const Solved& unbounded, std::span<const Limits> bounds)
      : size_(bounds.size()), factor_(size_, size_), room_(size_), active_set_(size_) {
    const std::vector<double> factor = covariance_factor(unbounded.solution);
    for (std::size_t i = 0; i < size_; ++i) {
      const std::span row = std::span(factor).subspan(i * size_, size_);
      const double scale =
          power_of_two(-exponent_above(Range::of(kernel().scan(row.data(), size_)).magnitude()));
      double squares = 0;
      for (const double entry : row) squares += (entry * scale) * (entry * scale);
      const double unit = scale / std::sqrt(squares);
      if (!std::isnormal(unit)) continue;  // other constraints decide this coefficient
      for (std::size_t j = 0; j < size_; ++j) factor_(i, j) = row[j] * unit;
      const double value = unbounded.coefficients.values[i];
      room_[i] = {(bounds[i].lower - value) * unit, (bounds[i].upper - value) * unit};
    }
    active_.reserve(size_);
  }

  ActiveSet run(ParallelFor& runner) {
    for (std::size_t round = 0; round < 10 * size_; ++round) {
      if (round >= 16) runner.check_cancelled();
      std::size_t worst = 0;
      for (std::size_t i = 1; i < size_; ++i) worst = excess(i) > excess(worst) ? i : worst;
      if (!(excess(worst) > 0) || !meet(worst)) break;
    }
    return std::move(active_set_);
  }

 private:
  struct Active {
    std::size_t term;
    double multiplier;
    double rate = 0;  // at which that falls while another limit is met
  };

  [[nodiscard]] double excess(std::size_t i) const {
    return active_set_[i] != 0 ? 0 : std::max(room_[i].lower, -room_[i].upper);
  }

  // Rotates two columns so that the row has nothing in the second.
  void rotate(std::size_t row, std::size_t first, std::size_t second) {
    const double a = factor_(row, first);
    const double b = factor_(row, second);
    const double length = std::sqrt(a * a + b * b);
    if (b == 0 || length == 0) return;
    const double cosine = a / length;
    const double sine = b / length;
    const std::span left = factor_.column(first);
    const std::span right = factor_.column(second);
    for (std::size_t i = 0; i < size_; ++i) {
      const double turned = cosine * left[i] + sine * right[i];
      right[i] = cosine * right[i] - sine * left[i];
      left[i] = turned;
    }
    right[row] = 0;
  }

  // Returns the active limit whose multiplier would reach zero first, or their number.
  std::size_t set_rates(std::size_t term, int side) {
    std::size_t first = active_.size();
    for (std::size_t k = active_.size(); k-- > 0;) {
      double rest = side * factor_(term, k);
      for (const Active& later : std::span(active_).subspan(k + 1))
        rest -= later.rate * active_set_[later.term] * factor_(later.term, k);
      Active& limit = active_[k];
      limit.rate = rest / (active_set_[limit.term] * factor_(limit.term, k));
      if (limit.rate > 0 && (first == active_.size() || lasts(k) < lasts(first))) first = k;
    }
    return first;
  }

  [[nodiscard]] double lasts(std::size_t k) const {
    return k < active_.size() ? active_[k].multiplier / active_[k].rate : kInfinity;
  }

  void let_go(std::size_t k) {
    active_set_[active_[k].term] = 0;
    active_.erase(active_.begin() + static_cast<std::ptrdiff_t>(k));
    for (; k < active_.size(); ++k) rotate(active_[k].term, k, k + 1);
  }

  // False if the active limits leave no way to this one.
  bool meet(std::size_t term) {
    const int side = room_[term].lower > 0 ? -1 : 1;
    for (double multiplier = 0;;) {
      const std::size_t next = active_.size();
      for (std::size_t j = next + 1; j < size_; ++j) rotate(term, next, j);
      const double freedom = factor_(term, next);
      const double whole_step = std::abs(freedom) > kLeastFreedom
                                    ? std::max(excess(term), 0.0) / (freedom * freedom)
                                    : kInfinity;
      const std::size_t blocking = set_rates(term, side);
      const double step = std::min(whole_step, lasts(blocking));
      if (!(step < kInfinity)) return false;
      for (std::size_t i = 0; i < size_; ++i) {
        const double rise = -side * step * freedom * factor_(i, next);
        room_[i] = {room_[i].lower - rise, room_[i].upper - rise};
      }
      for (Active& limit : active_) limit.multiplier -= step * limit.rate;
      multiplier += step;
      if (step == whole_step) {
        active_.push_back({term, multiplier});
        active_set_[term] = side;
        return true;
      }
      let_go(blocking);
    }
  }

  std::size_t size_;
  Matrix factor_;             // with rows of unit length
  std::vector<Limits> room_;  // from each coefficient to its limits, in the same units
  ActiveSet active_set_;
  std::vector<Active> active_;
};

}  // namespace

ActiveSet initial_active_set(const Solved& unbounded, std::span<const Limits> bounds,
                             ParallelFor& runner) {
  return DualSearch(unbounded, bounds).run(runner);
}

}  // namespace leastwise::detail
