// Rows that can be read as often as a solve needs.
#pragma once

#include <memory>
#include <optional>

#include "data/user_functions.hpp"
#include "solve/row_residuals.hpp"
#include "solve/source.hpp"
#include "summaries/power_sums.hpp"

namespace leastwise::detail {

// The statistics of the rows that made the sums, with further passes if those are needed.
ColumnStats accurate_stats(const Rows& rows, const PowerSums& sums, ParallelFor& runner);

class RowSource final : public Source {
 public:
  RowSource(Rows rows, const Model& of, ParallelFor& threads);

  const GramSystem* normal_equations(const Job& job) override;
  Factored factor(Purpose purpose) override;
  const ResidualSource& residuals() override { return residuals_.emplace(*rows(), runner); }
  void check_counts() override;
  const Rows* rows() override { return tabulated_ ? &tabulated_->rows : &rows_; }

  // Of the first pass.
  [[nodiscard]] const PowerSums& sums() const { return *sums_; }

 private:
  const ColumnStats& stats();
  std::vector<double> x_sample();
  const Rows& rows_for(const Basis& basis);

  Rows rows_;
  std::optional<PowerSums> sums_;
  std::optional<ColumnStats> stats_;
  std::optional<TabulatedRows> tabulated_;
  std::optional<GramSystem> system_;
  bool has_tried_gram_ = false;
  std::optional<RowResiduals> residuals_;
};

}  // namespace leastwise::detail
