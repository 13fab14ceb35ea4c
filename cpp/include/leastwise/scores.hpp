// How well candidate models predict rows that they were not fitted to. Candidates whose terms are
// the leading terms of another share its factorisation.
//
// Known points and a ridge apply to every candidate. The penalty is set once, on all the rows, and
// fits with rows held out keep it, as they do the strengths of smooths. Bounds and robust weights
// are refused.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "leastwise/fit.hpp"
#include "leastwise/model.hpp"
#include "leastwise/options.hpp"
#include "leastwise/view.hpp"

namespace leastwise {

// Errors are √(Σw·e² / Σw), with one for each candidate. They are infinite where a candidate cannot
// be fitted, or some row cannot be predicted.
struct Scores {
  std::vector<double> held_out;
  std::vector<double> standard_errors;  // of `held_out`
  std::vector<double> training;         // of the fit to all the rows
  double resolution = 0;                // errors closer than this differ only by the rounding of y
  std::size_t rows = 0;
  std::vector<double> parameters;  // its terms, less what constraints and a ridge give back
  // For likelihoods. Only `training_errors` sets them.
  double mean_log_weight = 0;
  double log_mean_weight = 0;
  bool noise_is_known = false;
};

// Each row is predicted from all the others, or with Options::clusters from the other clusters.
[[nodiscard]] Scores leave_one_out(const Inputs& x, const View& y,
                                   std::span<const Model> candidates, const Options& options = {},
                                   const Adjustments& adjustments = {});

// Each row is predicted from the rows of the other folds. `folds` labels them 0 to count − 1.
[[nodiscard]] Scores k_fold(const Inputs& x, const View& y, std::span<const Model> candidates,
                            const View& folds, std::size_t count, const Options& options = {},
                            const Adjustments& adjustments = {});

// Each row from `first` on is predicted from the rows before it.
[[nodiscard]] Scores forecast(const Inputs& x, const View& y, std::span<const Model> candidates,
                              std::size_t first, const Options& options = {},
                              const Adjustments& adjustments = {});

// Holds nothing out.
[[nodiscard]] Scores training_errors(const Inputs& x, const View& y,
                                     std::span<const Model> candidates, const Options& options = {},
                                     const Adjustments& adjustments = {});

// Marks the rows that a fit would use.
void usable_rows(const Inputs& x, const View& y, std::span<bool> out, const Options& options = {});

}  // namespace leastwise
