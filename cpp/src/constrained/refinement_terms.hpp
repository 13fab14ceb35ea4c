// Equations and a ridge penalty, as refinement sees them.
#pragma once

#include <span>
#include <vector>

#include "constrained/equality_constraints.hpp"
#include "constrained/penalty.hpp"
#include "solve/refine.hpp"
#include "solve/solve.hpp"

namespace leastwise::detail {

class ConstraintsAndPenalty final : public RefinementTerm {
 public:
  explicit ConstraintsAndPenalty(const Equations& equations, const Penalty* penalty = nullptr,
                                 double ridge = 0)
      : equations_(equations), penalty_(penalty), ridge_(ridge) {}

  void adjust(std::span<const DoubleDouble> coef, std::span<DoubleDouble> gradient) override;
  void enforce(std::span<DoubleDouble> coef) const override { equations_.enforce(coef); }
  [[nodiscard]] DoubleDouble penalty(std::span<const DoubleDouble> coef) const override;
  [[nodiscard]] double noise(const Solution& solution, double residual_norm) const override;

  // Refines a solution, and notes the signs of the multipliers of its first `fixed` pins.
  Solved finish(const ResidualSource& source, const Model& model, Solution solution,
                std::size_t fixed);

 private:
  const Equations& equations_;
  const Penalty* penalty_;
  double ridge_;
  std::vector<DoubleDouble> multipliers_;  // as of the last `adjust`
};

}  // namespace leastwise::detail
