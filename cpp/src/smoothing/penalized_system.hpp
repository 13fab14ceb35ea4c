// The normal equations of a model with smooths, which can be solved at any strengths.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "smoothing/roughness.hpp"
#include "smoothing/sparse_ldl.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

// What a choice of strengths needs to know of the fit at some.
struct Trial {
  std::vector<DoubleDouble> coef;  // on the unknowns
  DoubleDouble deviance;           // the residual sum of squares plus the penalties
  double log_determinant;
  // For each penalty, times its strength: its value, and the degrees of freedom that it takes.
  std::vector<DoubleDouble> values;
  std::vector<double> traces;
};

class PenalizedSystem {
 public:
  // `gram` is of the terms and y. If absorbed effects have been taken out of it, `whole` is the one
  // from before. Throws RankError if the data cannot tell the unpenalised terms apart.
  PenalizedSystem(const Model& model, const Units& units, std::span<const std::string> names,
                  const Solution& unsolved, const Gram& gram, const Gram& whole);

  // Whose entries are on the unknowns.
  [[nodiscard]] const Penalties& penalties() const { return penalties_; }
  [[nodiscard]] const Gram& gram() const { return gram_; }  // in the penalties' coordinates
  // The coordinate of each unknown, and the unknown of each coordinate, or their number.
  [[nodiscard]] const std::vector<std::size_t>& unknowns() const { return unknowns_; }
  [[nodiscard]] std::size_t place_of(std::size_t coordinate) const { return places_[coordinate]; }

  // The strengths between which a penalty's effect changes, and one at which it is moderate.
  [[nodiscard]] Range range_of(std::size_t penalty) const;
  [[nodiscard]] double moderate(std::size_t penalty) const;

  // Adds the penalties to a matrix on the unknowns.
  void add_penalties(std::span<const double> strengths, SparseLdl& to) const;
  // Of each penalty, times its strength and an inverse on the unknowns.
  [[nodiscard]] std::vector<double> traces(std::span<const double> strengths,
                                           SparseLdl& inverse) const;

  // Returns a coordinate that is left undecided, if there is one.
  std::optional<std::size_t> factor(std::span<const double> strengths);
  // After `factor`. This leaves the inverse in the matrix.
  Trial finish(std::span<const double> strengths);
  [[nodiscard]] SparseLdl& matrix() { return *matrix_; }

  // From the unknowns to the basis' terms, with `width` values for each.
  [[nodiscard]] std::vector<DoubleDouble> on_terms(std::span<const DoubleDouble> values,
                                                   std::size_t width = 1) const;

 private:
  [[nodiscard]] std::vector<bool> find_spanned(const Gram& whole, const Solution& unsolved,
                                               const std::vector<std::string>& names) const;

  Penalties penalties_;
  Gram gram_;
  std::vector<std::size_t> unknowns_;
  std::vector<std::size_t> places_;
  std::optional<SparseLdl> matrix_;
};

}  // namespace leastwise::detail
