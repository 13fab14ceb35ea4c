#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "arith/double_double.hpp"
#include "bases/basis.hpp"

namespace leastwise::detail {

// R⁻¹, where RᵀR = AᵀWA. Row j holds the coefficients of the j-th orthonormal term, from first(j)
// to j. For a spline they die away from the diagonal, and the negligible ones are not kept.
class InverseR {
 public:
  InverseR() = default;

  // Zeroed square storage, for a kernel to fill.
  InverseR(std::size_t terms, bool low_parts)
      : terms_(terms), entries_(terms * terms * (low_parts ? 2 : 1)) {}

  [[nodiscard]] DdMatrixView storage() {
    return {entries_.data(), has_low_parts() ? entries_.data() + terms_ * terms_ : nullptr, terms_};
  }

  // The other way to build one: row by row, each given from its diagonal backwards.
  void append_reversed(std::span<const double> row);

  // The same in that form, which a spline needs.
  [[nodiscard]] InverseR as_banded() const;

  void serialize(Archive& archive);

  [[nodiscard]] std::size_t terms() const { return terms_; }
  [[nodiscard]] bool has_low_parts() const { return entries_.size() > terms_ * terms_; }
  [[nodiscard]] bool is_banded() const { return !spans_.empty(); }

  [[nodiscard]] std::size_t first(std::size_t j) const {
    return spans_.empty() ? 0 : spans_[j].first;
  }

  [[nodiscard]] const double* row(std::size_t j) const {
    return entries_.data() + (spans_.empty() ? j * terms_ : spans_[j].origin);
  }

  [[nodiscard]] DoubleDouble at(std::size_t j, std::size_t i) const {
    if (i < first(j) || i > j) return {};
    return {row(j)[i], has_low_parts() ? row(terms_ + j)[i] : 0};
  }

  // With zeros for the entries that it lacks.
  void copy_row(std::size_t j, std::span<DoubleDouble> out) const {
    const double* const hi = row(j);
    const double* const lo = has_low_parts() ? row(terms_ + j) : nullptr;
    std::ranges::fill(out, DoubleDouble{});
    for (std::size_t i = first(j); i <= j; ++i) out[i] = {hi[i], lo == nullptr ? 0 : lo[i]};
  }

  // R⁻¹·effects and R⁻ᵀ·values.
  [[nodiscard]] std::vector<double> times(std::span<const double> effects) const;
  [[nodiscard]] std::vector<double> transposed_times(std::span<const double> values) const;

  // R·coef: the same function's coefficients on the orthonormal terms.
  [[nodiscard]] std::vector<double> effects(std::span<const DoubleDouble> coef) const;

  // The squared norm of row j once entry i is multiplied by scales[i].
  [[nodiscard]] double scaled_squares(std::size_t j, std::span<const double> scales) const;

  // Bounds ‖E·R⁻¹‖ for any E whose columns have these norms.
  [[nodiscard]] double amplification(std::span<const double> norms) const;

  // A square lower triangle L, row by row, with which ‖L·a‖ = ‖R⁻ᵀ·a‖ for every row a of the cell.
  [[nodiscard]] const double* of_cell(const Layout& layout, std::size_t cell,
                                      std::vector<double>& space) const;

 private:
  struct Span {
    std::size_t first;
    std::size_t origin;  // where the row's entry 0 would be
  };

  std::size_t terms_ = 0;
  std::vector<double> entries_;
  std::vector<Span> spans_;  // empty for square storage
};

}  // namespace leastwise::detail
