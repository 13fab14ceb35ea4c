// Many right-hand sides of one factored design, each read once. They are solved in float64, and
// then refined as in refine.cpp, with AᵀWy − AᵀWA·coef from the sums in place of a pass over the
// rows. Series with next to no noise are read once more, to fit their residuals in the same way.
#pragma once

#include <functional>
#include <vector>

#include "solve/multi_rhs_reducer.hpp"
#include "summaries/gram.hpp"

namespace leastwise::detail {

class MultiRhsSolver {
 public:
  // Called from any thread, with the solution and the user's coefficients.
  using Visit = std::function<void(std::size_t index, const Solution&, std::span<const double>)>;

  // Every row must be usable, and the rows must outlive this. `gram` has the products of the terms,
  // and then of ones if there are weights.
  MultiRhsSolver(const Solution& design, const Gram& gram, const Rows& rows, ParallelFor& runner);

  // What all the solutions have in common.
  [[nodiscard]] const Solution& design() const { return design_; }

  // Visits each series whose fit the acceptance rule takes, and returns the others.
  [[nodiscard]] std::vector<std::size_t> solve(const SeriesAt& series, std::size_t count,
                                               const Visit& visit) const;

 private:
  struct Group;

  // Of the fit to whatever a group has summed.
  struct Figures {
    Bounded rss;
    double curve_error;
    double noise;  // of the sums
  };

  // The fits of residuals are added to those that left them.
  void solve(Group& group, const Group* before) const;
  [[nodiscard]] Figures figures(const Group& group, std::size_t k) const;
  // `rest` is null, or the group of the residuals.
  bool accept(const Group& group, const Group* rest, std::size_t k, Solution& solution,
              std::span<double> user) const;
  [[nodiscard]] bool write_coefficients(const Group& group, std::size_t k, const Solution& solution,
                                        std::span<double> user) const;

  Solution design_;
  const Rows& rows_;
  ParallelFor& runner_;
  std::size_t terms_;
  // Square, row by row. The kernels subtract, so signs alternate along the way.
  std::vector<DoubleDouble> inverse_;
  std::vector<DoubleDouble> transposed_inverse_;
  std::vector<DoubleDouble> gram_;     // each row ends with a further -1, for AᵀWy
  std::vector<DoubleDouble> to_user_;  // empty for the identity
  std::vector<UserTerm> described_;
  std::vector<double> sensitivities_;  // of the user's coefficients, to an error in the curve
  DoubleDouble total_weight_{};
  double gram_error_ = 0;  // over the norms of both terms
};

}  // namespace leastwise::detail
