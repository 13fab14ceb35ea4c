#include "estimators/reweighted_rows.hpp"

#include <algorithm>
#include <cmath>

#include "predict/evaluate.hpp"

namespace leastwise::detail {

ReweightedRows::ReweightedRows(const Rows& of, ParallelFor& threads)
    : rows(of), runner(threads), misfits(of.size()), shares(of.size(), 1.0) {
  if (rows.weights != nullptr) given_ = read_all(*rows.weights);
}

void ReweightedRows::measure(const Solution& solution) {
  residuals(solution, rows, misfits, runner);
  for (std::size_t i = 0; i < given_.size(); ++i) misfits[i] *= std::sqrt(given_[i]);
}

Solved ReweightedRows::fit(const SolveRows& solve) {
  products_.resize(given_.size());
  std::ranges::transform(given_, shares, products_.begin(),
                         [](double given, double share) { return share > 0 ? share * given : 0; });
  const View weights = given_.empty() ? shares : products_;
  Rows weighted = rows;
  weighted.weights = &weights;
  weighted.weighting = Weighting::kRelative;
  return solve(weighted);
}

}  // namespace leastwise::detail
