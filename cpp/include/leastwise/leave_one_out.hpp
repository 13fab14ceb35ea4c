#pragma once

#include <vector>

#include "leastwise/model.hpp"
#include "leastwise/options.hpp"
#include "leastwise/view.hpp"

namespace leastwise {

struct LeaveOneOut {
  // scores[j] is √(Σw·e² / Σw) of the held-out errors e of the model's first j + 1 terms, or
  // infinity where some row cannot be predicted from the others.
  std::vector<double> scores;
  // Scores closer than this differ only by the rounding of y.
  double resolution = 0;
};

// Scores the model and every leading part of it from one factorisation.
[[nodiscard]] LeaveOneOut leave_one_out(const Inputs& x, const View& y, const Polynomial& model,
                                        const Options& options = {});

}  // namespace leastwise
