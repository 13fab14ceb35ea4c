// Generalised least squares (Aitken, 1935), as a source for the usual solvers.
#pragma once

#include <optional>
#include <span>

#include "solve/source.hpp"

namespace leastwise::detail {

class CorrelatedSource final : public Source {
 public:
  // The rows are weighted by their own variances alone.
  CorrelatedSource(const Rows& rows, std::span<const View> covariance, const Model& of,
                   Purpose purpose, ParallelFor& threads);

  const GramSystem* normal_equations(const Job& job) override;
  Factored factor(Purpose /*purpose*/) override { return system_.factor(); }
  const ResidualSource& residuals() override { return system_; }
  void check_counts() override {}
  const Rows* rows() override { return nullptr; }

 private:
  GramSystem system_;
};

}  // namespace leastwise::detail
