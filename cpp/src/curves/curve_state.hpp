// All that a Curve holds. x counts as the fit read it, before its origin and unit are applied.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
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

  // Whether it is a polynomial between knots, and whether it also goes on beyond them.
  [[nodiscard]] bool has_knots() const;
  [[nodiscard]] bool has_tails() const;
  // Of any piece but waves.
  [[nodiscard]] std::size_t degree() const;
  // With both ends.
  [[nodiscard]] std::vector<double> knots() const;

  std::shared_ptr<const Basis> basis;
  std::vector<DoubleDouble> coef;
};

class MonotonePieces;

struct CurveState {
  explicit CurveState(const Fit& of);

  // With other coefficients on the fit's own terms.
  CurveState(const Fit& of, std::vector<DoubleDouble> coef, int y_exponent);

  // Another curve over the same data. The pieces count in units of 2^y_exponent.
  [[nodiscard]] CurveState with(std::vector<Piece> new_pieces, int y_exponent) const;

  // Throws if the model has functions of the caller's own, saying that `action` cannot be done.
  void require_pieces(const char* action) const;

  [[nodiscard]] Axis axis() const { return fit.state().units.axis(0); }

  // Where the curve can be evaluated, as far as is known.
  [[nodiscard]] Range domain() const;

  // Points as the fit reads them.
  [[nodiscard]] std::vector<double> read(const View& x) const;

  [[nodiscard]] Rows rows_at(const Inputs& x) const;

  // Coefficients of a piece, rounded in the units of y.
  [[nodiscard]] std::vector<double> in_units(std::span<const DoubleDouble> coef) const;

  // level − curve, rounded once. Without levels they are zero.
  [[nodiscard]] std::vector<double> residuals(std::span<const double> x,
                                              std::span<const double> levels,
                                              ParallelFor& runner) const;

  // Beyond the data the caller's functions may fail, which gives NaN.
  [[nodiscard]] std::vector<double> where_defined(
      std::span<const double> x,
      const std::function<std::vector<double>(std::size_t first, std::size_t count)>& evaluate)
      const;

  // Made once, since a calibration is inverted again and again.
  [[nodiscard]] const MonotonePieces& monotone_pieces(ParallelFor& runner) const;

  Fit fit;
  Quantity y_quantity;
  Solution solution;          // only what evaluation needs
  std::vector<Piece> pieces;  // none if the model has functions
  // What made it from the fit: the start of each integral, or nothing for a derivative.
  std::vector<std::optional<double>> steps;
  Range range;                              // in which roots and inverses are sought
  std::array<bool, 2> is_open{true, true};  // whether inverses may go on past each end

 private:
  Lazy<std::shared_ptr<const MonotonePieces>> monotone_pieces_;
};

}  // namespace leastwise::detail
