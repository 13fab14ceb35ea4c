#pragma once

#include <span>
#include <vector>

#include "leastwise/model.hpp"
#include "leastwise/options.hpp"
#include "leastwise/view.hpp"

namespace leastwise {

struct LeaveOneOut {
  // For each candidate, √(Σw·e² / Σw) of the errors e in predicting each row from all the others.
  // It is infinite where some row cannot be predicted so.
  std::vector<double> scores;
  // Scores closer than this differ only by the rounding of y.
  double resolution = 0;
};

// Candidates whose terms are the leading terms of another share its factorisation.
[[nodiscard]] LeaveOneOut leave_one_out(const Inputs& x, const View& y,
                                        std::span<const Model> candidates,
                                        const Options& options = {});

}  // namespace leastwise
