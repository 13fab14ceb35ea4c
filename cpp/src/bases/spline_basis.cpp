#include "bases/spline_basis.hpp"

#include <algorithm>
#include <numeric>

#include "leastwise/errors.hpp"
#include "support/format.hpp"
#include "support/interval.hpp"

namespace leastwise::detail {

SplineBasis::SplineBasis(const Spline& spline, const Axis& axis,
                         std::optional<std::size_t> tail_terms)
    : degree_(spline.degree()),
      cells_(spline.knots().size() - 1),
      axis_(axis),
      knots_(cells_ + 1 + 2 * degree_),
      tail_terms_(tail_terms) {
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
  if (other.tail_terms_)
    tail_terms_ = std::max(*other.tail_terms_ + degree, other.degree_) - other.degree_;
  for (std::size_t i = 0; i < knots_.size(); ++i)
    knots_[i] = other.knots_[std::clamp(i, degree, degree + cells_) - degree + other.degree_];
}

// The recurrence of Cox and de Boor, on polynomials.
std::vector<DoubleDouble> SplineBasis::powers_about(std::size_t cell, double point) const {
  const std::size_t size = degree_ + 1;
  std::vector<DoubleDouble> powers(size * size);
  powers[0] = to_dd(1);
  for (std::size_t order = 1; order < size; ++order) {
    for (std::size_t j = order; j-- > 0;) {
      const double start = knots_[cell + size + j - order];
      const DoubleDouble width = two_sum(knots_[cell + size + j], -start);
      DoubleDouble* const own = &powers[j * size];
      for (std::size_t power = order + 1; power-- > 0;) {
        const DoubleDouble lower = power > 0 ? own[power - 1] : DoubleDouble{};
        const DoubleDouble share = (own[power] * two_sum(point * x_scale_, -start) + lower) / width;
        own[size + power] = own[size + power] + share;
        own[power] = own[power] - share;
      }
    }
  }
  return powers;
}

std::size_t SplineBasis::slot_of(double scaled_x) const {
  return static_cast<std::uint32_t>((scaled_x - knots_.front()) * slots_per_unit_);
}

void SplineBasis::locate(const Block& block, std::uint32_t* cells) const {
  const double* const upper_ends = &knots_[degree_ + 1];
  for (std::size_t i = 0; i < block.rows; ++i) {
    double x = block.x[0].values[i] * x_scale_;
    if (tail_terms_) x = min(max(x, knots_.front()), knots_.back());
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
  if (tail_terms_ && points.cell == 0) fill_tail(points, scratch, false);
  if (tail_terms_ && points.cell + 1 == cells_) fill_tail(points, scratch, true);
  point_at(scratch, 0, out);
}

void SplineBasis::fill_tail(const Points& points, DdMatrixView scratch, bool is_upper) const {
  const double end = is_upper ? ends().max : ends().min;
  std::vector<DoubleDouble> powers;
  for (std::size_t i = 0; i < points.rows; ++i) {
    const double x = points.columns[0][i];
    if (is_upper ? x <= end : x >= end) continue;
    if (powers.empty()) powers = powers_about(points.cell, end);
    const DoubleDouble offset = scaled(two_sum(x, -end), x_scale_);
    for (std::size_t j = 0; j <= degree_; ++j) {
      DoubleDouble value{};
      for (std::size_t power = tail_terms_.value_or(0); power-- > 0;)
        value = value * offset + powers[j * (degree_ + 1) + power];
      scratch.hi[j * scratch.stride + i] = value.hi;
      if (scratch.lo != nullptr) scratch.lo[j * scratch.stride + i] = value.lo;
    }
  }
}

// Against its own norm, a term that the data barely touch would pass for a determined one.
void SplineBasis::rank_scales(std::span<const double> /*rms*/, std::span<RankScale> out) const {
  std::ranges::fill(out, RankScale{1, 1});
}

std::shared_ptr<const SplineBasis> spline_basis(const Family& family, const Units& units) {
  const Spline* const spline = family.spline();
  if (spline == nullptr)
    throw InputError("a Smooth needs its breakpoints in a sum, a product or a stream");
  const Axis axis = units.axis(family.input);
  axis.check_parameter("the knots", spline->quantity(), axis.quantity, units.unit_given);
  const bool is_smooth = std::holds_alternative<Smooth>(family.part);
  return std::make_shared<SplineBasis>(*spline, axis,
                                       is_smooth ? std::optional<std::size_t>(2) : std::nullopt);
}

}  // namespace leastwise::detail
