// A design that many series share is made and factored once.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "batch/series.hpp"

namespace leastwise::detail {

class SharedDesign {
 public:
  // Of no use, unless x and the weights are shared and have no gaps.
  SharedDesign(const Series& whole, const FitSpec& spec, ParallelFor& runner);

  // Records each of these series whose sums are enough, and returns the others.
  std::vector<std::size_t> fit_by_sums(const std::vector<std::size_t>& indices, FitsState& state,
                                       ParallelFor& runner) const;

  // By refinement alone. Nothing if y has gaps or needs an origin, or if this is of no use.
  [[nodiscard]] std::optional<Fit> fit(const View& y) const;

 private:
  [[nodiscard]] Rows rows_with(const View& y) const;
  // For rows that are known to have no gaps.
  void use_stored(Rows& rows) const;

  const Series& whole_;
  Inputs inputs_;
  FitSpec spec_;
  std::optional<Solution> factored_;
  std::shared_ptr<const Basis> stored_;  // the same terms, looked up by row number
  std::vector<double> row_numbers_;
  View numbers_;
};

}  // namespace leastwise::detail
