// All that a Curve holds. x counts as the fit read it, before its origin and unit are applied.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "fit/fit_state.hpp"
#include "support/lazy.hpp"

namespace leastwise::detail {

// One part of a model, with its coefficients.
struct Piece {
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return dynamic_cast<const Kind*>(basis.get());
  }

  std::shared_ptr<const Basis> basis;
  std::vector<DoubleDouble> coef;
};

class MonotonePieces;

struct CurveState {
  explicit CurveState(const Fit& of);

  // Another curve over the same data. The pieces count in units of 2^y_exponent.
  [[nodiscard]] CurveState with(std::vector<Piece> new_pieces, int y_exponent) const;

  // Throws if the model has functions of the caller's own, saying that `action` cannot be done.
  void require_pieces(const char* action) const;

  [[nodiscard]] Axis axis() const { return fit.state().units.axis(0); }
  [[nodiscard]] Range range() const { return solution.box[0]; }

  // Coefficients of a piece, rounded in the units of y.
  [[nodiscard]] std::vector<double> in_units(std::span<const DoubleDouble> coef) const;

  // level − curve, rounded once. Without levels they are zero.
  [[nodiscard]] std::vector<double> residuals(std::span<const double> x,
                                              std::span<const double> levels,
                                              ParallelFor& runner) const;

  // Made once, since a calibration is inverted again and again.
  [[nodiscard]] const MonotonePieces& monotone_pieces(ParallelFor& runner) const;

  Fit fit;
  Quantity y_quantity;
  Solution solution;          // only what evaluation needs
  std::vector<Piece> pieces;  // none if the model has functions

 private:
  Lazy<std::shared_ptr<const MonotonePieces>> monotone_pieces_;
};

}  // namespace leastwise::detail
