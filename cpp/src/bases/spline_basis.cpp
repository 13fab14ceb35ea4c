#include "bases/spline_basis.hpp"

#include <algorithm>
#include <numeric>

#include "leastwise/errors.hpp"
#include "support/format.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

SplineBasis::SplineBasis(const Spline& spline, const Axis& axis)
    : degree_(spline.degree()),
      cells_(spline.knots().size() - 1),
      axis_(axis),
      knots_(cells_ + 1 + 2 * degree_) {
  const double unit = spline.quantity() == axis.quantity ? 1 : axis.unit;
  for (std::size_t i = 0; i < knots_.size(); ++i) {
    const std::size_t k = std::clamp(i, degree_, degree_ + cells_) - degree_;
    const DoubleDouble knot{spline.knots()[k], spline.knot_rests()[k]};
    knots_[i] = rounded((unit == 1 ? knot : knot * unit) - to_dd(axis.origin));
    if (k > 0 && i <= degree_ + cells_ && !(knots_[i] > knots_[i - 1])) {
      throw InputError(text("knots ", k - 1, " and ", k, " are too close to be told apart"));
    }
  }
  x_scale_ = power_of_two(-exponent_above(Range{knots_.front(), knots_.back()}.magnitude()));
  for (double& knot : knots_) knot *= x_scale_;
  slots_per_unit_ = static_cast<double>(4 * cells_) / (knots_.back() - knots_.front());
  first_cell_of_slot_.resize(slot_of(knots_.back()) + 2);
  for (std::size_t cell = 1; cell < cells_; ++cell) {
    ++first_cell_of_slot_[slot_of(knots_[degree_ + cell]) + 1];
  }
  std::partial_sum(first_cell_of_slot_.begin(), first_cell_of_slot_.end(),
                   first_cell_of_slot_.begin());
}

SplineBasis::SplineBasis(const SplineBasis& other, std::size_t degree)
    : degree_(degree),
      cells_(other.cells_),
      axis_(other.axis_),
      x_scale_(other.x_scale_),
      knots_(cells_ + 1 + 2 * degree),
      slots_per_unit_(other.slots_per_unit_),
      first_cell_of_slot_(other.first_cell_of_slot_) {
  for (std::size_t i = 0; i < knots_.size(); ++i)
    knots_[i] = other.knots_[std::clamp(i, degree, degree + cells_) - degree + other.degree_];
}

std::size_t SplineBasis::slot_of(double scaled_x) const {
  return static_cast<std::uint32_t>((scaled_x - knots_.front()) * slots_per_unit_);
}

void SplineBasis::locate(const Block& block, std::uint32_t* cells) const {
  const double* const upper_ends = &knots_[degree_ + 1];
  for (std::size_t i = 0; i < block.rows; ++i) {
    const double x = block.x[0].values[i] * x_scale_;
    if (x < knots_.front() || x > knots_.back()) {
      throw InputError(text("x is ", axis_.describe(block.x[0].values[i]), " at row ",
                            block.source_row(i), ", outside the spline's knots, which run from ",
                            axis_.describe(knots_.front() / x_scale_), " to ",
                            axis_.describe(knots_.back() / x_scale_)));
    }
    const std::size_t slot = slot_of(x);
    std::uint32_t cell = first_cell_of_slot_[slot];
    std::uint32_t candidates = first_cell_of_slot_[slot + 1] - cell;
    // Bisection by selects, since random x would defeat the branch predictor.
    for (; candidates > 1; candidates -= candidates / 2) {
      cell += upper_ends[cell + candidates / 2 - 1] <= x ? candidates / 2 : 0;
    }
    cells[i] = cell + candidates * static_cast<std::uint32_t>(upper_ends[cell] <= x);
  }
}

void SplineBasis::fill(const Points& points, DdMatrixView scratch,
                       std::span<DesignColumn> out) const {
  kernel().spline_columns(&knots_[points.cell + degree_], degree_, x_scale_, points.columns[0],
                          points.rows, scratch);
  point_at(scratch, 0, out);
}

// Against its own norm, a term that the data barely touch would pass for a determined one.
void SplineBasis::rank_scales(std::span<const double> /*rms*/, std::span<RankScale> out) const {
  std::ranges::fill(out, RankScale{1, 1});
}

}  // namespace leastwise::detail
