// Rows that are fitted again and again, each time with other shares of their weights.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "data/rows.hpp"
#include "solve/solve.hpp"

namespace leastwise::detail {

// Fits rows as they are weighted, under any constraints.
using SolveRows = std::function<Solved(const Rows&)>;

class ReweightedRows {
 public:
  ReweightedRows(const Rows& of, ParallelFor& threads);

  // Finds √w·r for each row, which is NaN for one that is left out.
  void measure(const Solution& solution);

  // With each row's weight times its share.
  [[nodiscard]] Solved fit(const SolveRows& solve);

  [[nodiscard]] double weight(std::size_t row) const { return given_.empty() ? 1 : given_[row]; }

  const Rows& rows;
  ParallelFor& runner;
  std::vector<double> misfits;
  std::vector<double> shares;

 private:
  std::vector<double> given_;  // the caller's weights, if any
  std::vector<double> products_;
};

// The values of a view.
inline std::vector<double> read_all(const View& view) {
  std::vector<double> values(view.size());
  view.read(0, values.size(), values.data());
  return values;
}

}  // namespace leastwise::detail
