#include <algorithm>
#include <cmath>
#include <mutex>
#include <tuple>
#include <utility>

#include "batch/predict.hpp"
#include "leastwise/distributions.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise {

using namespace detail;

constexpr const char* kWindowsAreNotKept =
    "the fits of windows are not kept; fit a window's rows again";

Fits::Fits(std::shared_ptr<const FitsState> state) noexcept : state_(std::move(state)) {}

std::size_t Fits::size() const noexcept { return state_->status.size(); }
std::size_t Fits::terms() const noexcept { return state_->terms; }
std::vector<Variable> Fits::variables() const { return state_->spec.variables(); }
std::span<const Status> Fits::status() const noexcept { return state_->status; }
std::span<const std::int64_t> Fits::n() const noexcept { return state_->n; }
std::span<const double> Fits::coef() const noexcept { return state_->coef; }
std::span<const double> Fits::standard_errors() const noexcept { return state_->errors; }
std::span<const double> Fits::rss() const noexcept { return state_->rss; }
std::span<const double> Fits::r2() const noexcept { return state_->r2; }
std::size_t Fits::doubtful() const noexcept { return state_->doubtful; }
std::span<const double> Fits::values() const noexcept { return state_->values; }
std::span<const double> Fits::slopes() const noexcept { return state_->slopes; }

std::vector<double> Fits::p_values() const {
  std::vector<double> chances(coef().size(), kNan);
  for (std::size_t k = 0; k < chances.size(); ++k) {
    if (status()[k / terms()] == Status::kOk)
      chances[k] = two_sided_p(coef()[k] / standard_errors()[k], state_->noise_dof_at(k / terms()));
  }
  return chances;
}

std::vector<double> Fits::residual_sd() const {
  std::vector<double> deviations(size(), kNan);
  for (std::size_t index = 0; index < size(); ++index) {
    if (status()[index] == Status::kOk) deviations[index] = state_->residual_sd_at(index);
  }
  return deviations;
}

std::vector<double> Fits::chi2() const {
  if (state_->spec.weighting == Weighting::kSigma) return {rss().begin(), rss().end()};
  std::vector<double> unknown(size(), kNan);
  return unknown;
}

std::vector<double> Fits::chi2_p() const {
  std::vector<double> chances = chi2();
  for (std::size_t index = 0; index < size(); ++index) {
    if (!std::isnan(chances[index]))
      chances[index] = chi_squared_tail(chances[index], state_->dof_at(index));
  }
  return chances;
}

Fit Fits::at(std::size_t index) const {
  if (!values().empty()) throw InputError(kWindowsAreNotKept);
  if (index >= size() || status()[index] != Status::kOk)
    throw InputError(text("there is no fit number ", index));
  return state_->fit_at(index);
}

std::optional<Fit> Fits::most_cancelling() const {
  if (size() == 0 || std::ranges::any_of(status(), [](Status each) { return each != Status::kOk; }))
    return std::nullopt;
  const Fit first = at(0);
  const double max_abs = Range{first.range(0).first, first.range(0).second}.magnitude();
  std::size_t worst = 0;
  double most = 0;
  for (std::size_t index = 0; index < size(); ++index) {
    double sizes = 0;
    for (std::size_t j = terms(); j-- > 0;)
      sizes = sizes * max_abs + std::abs(coef()[index * terms() + j]);
    const double ratio = sizes / state_->y_spread_at(index);
    if (ratio > most) std::tie(most, worst) = std::pair(ratio, index);
  }
  return worst == 0 ? first : at(worst);
}

Extrapolation Fits::evaluate(const Inputs& x, std::span<double> out,
                             const Execution& execution) const {
  const std::size_t points = Rows::of_points(x).size();
  if (out.size() != points * size()) {
    throw InputError(text("the output has ", count_of(out.size(), "value"), " where ",
                          points * size(), " are needed"));
  }
  if (!values().empty()) throw InputError(kWindowsAreNotKept);
  const double cost = 40 + static_cast<double>(points * terms()) / 4;
  Extrapolation worst;
  std::mutex mutex;
  ParallelFor runner(execution);
  runner.run(Partition::of(size(), 1, cost, has_functions(state_->spec.model) ? SIZE_MAX : 1),
             [&](std::size_t, std::size_t first, std::size_t end) {
               const Extrapolation found = evaluate_curves(*state_, x, first, end, out, runner);
               const std::scoped_lock lock(mutex);
               worst = worse(worst, found);
             });
  return worst;
}

}  // namespace leastwise
