#include <algorithm>
#include <cmath>
#include <mutex>
#include <tuple>
#include <utility>

#include "batch/groups.hpp"
#include "batch/predict.hpp"
#include "leastwise/distributions.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "predict/evaluate.hpp"
#include "support/format.hpp"

namespace leastwise {

using namespace detail;

constexpr const char* kWindowsAreNotKept =
    "the fits of windows are not kept; fit a window's rows again";

namespace {

template <class T>
std::span<const T> by_row(const FitsState& state, std::span<const T> each,
                          const Lazy<std::vector<T>>& copy) {
  if (!state.places || each.empty()) return each;
  return copy.get([&] { return state.reordered(each, each.size() / state.status.size()); });
}

// So many figures of each fit that succeeded, from its index and theirs.
template <class Figure>
std::vector<double> for_each_fit(const FitsState& state, std::size_t width, const Figure& figure) {
  std::vector<double> all(state.status.size() * width, kNan);
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (state.status[k / width] == Status::kOk) all[k] = figure(k / width, k);
  }
  return state.places ? state.reordered<double>(all, width) : all;
}

}  // namespace

Fits::Fits(std::shared_ptr<const FitsState> state) noexcept : state_(std::move(state)) {}

std::size_t Fits::size() const noexcept { return state_->status.size(); }
std::size_t Fits::terms() const noexcept { return state_->terms; }
std::vector<Variable> Fits::variables() const { return state_->spec.variables(); }
const Model& Fits::model() const noexcept { return state_->spec.model; }
std::size_t Fits::doubtful() const noexcept { return state_->doubtful; }

std::span<const Status> Fits::status() const {
  return by_row<Status>(*state_, state_->status, state_->in_row_order.status);
}
std::span<const std::int64_t> Fits::n() const {
  return by_row<std::int64_t>(*state_, state_->n, state_->in_row_order.n);
}
std::span<const double> Fits::coef() const {
  return by_row<double>(*state_, state_->coef, state_->in_row_order.coef);
}
std::span<const double> Fits::standard_errors() const {
  return by_row<double>(*state_, state_->errors, state_->in_row_order.errors);
}
std::span<const double> Fits::rss() const {
  return by_row<double>(*state_, state_->rss, state_->in_row_order.rss);
}
std::span<const double> Fits::r2() const {
  return by_row<double>(*state_, state_->r2, state_->in_row_order.r2);
}
std::span<const double> Fits::values() const {
  return by_row<double>(*state_, state_->values, state_->in_row_order.values);
}
std::span<const double> Fits::slopes() const {
  return by_row<double>(*state_, state_->slopes, state_->in_row_order.slopes);
}

std::vector<double> Fits::p_values() const {
  return for_each_fit(*state_, terms(), [&](std::size_t index, std::size_t k) {
    return two_sided_p(state_->coef[k] / state_->errors[k], state_->noise_dof_at(index));
  });
}

std::vector<double> Fits::residual_sd() const {
  return for_each_fit(
      *state_, 1, [&](std::size_t index, std::size_t) { return state_->residual_sd_at(index); });
}

std::vector<double> Fits::chi2() const {
  const bool is_known = state_->spec.weighting == Weighting::kSigma;
  return for_each_fit(*state_, 1, [&](std::size_t index, std::size_t) {
    return is_known ? state_->rss[index] : kNan;
  });
}

std::vector<double> Fits::chi2_p() const {
  const bool is_known = state_->spec.weighting == Weighting::kSigma;
  return for_each_fit(*state_, 1, [&](std::size_t index, std::size_t) {
    return is_known ? chi_squared_tail(state_->rss[index], state_->dof_at(index)) : kNan;
  });
}

Fit Fits::at(std::size_t index) const {
  if (state_->is_rolling) throw InputError(kWindowsAreNotKept);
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
  if (state_->is_rolling) throw InputError(kWindowsAreNotKept);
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

Extrapolation Fits::evaluate_each(const Inputs& x, const View& fits, std::span<double> out,
                                  const Execution& execution) const {
  if (state_->is_rolling) throw InputError(kWindowsAreNotKept);
  check_output_size(state_->spec.adapt(Rows::of_points(x)), out.size());
  check_groups(fits, size(), out.size());
  ParallelFor runner(execution);
  SortedGroups order(fits, size(), runner);
  std::vector<View> columns(x.columns().begin(), x.columns().end());
  std::vector<View*> pointers(columns.size());
  std::ranges::transform(columns, pointers.begin(), [](View& column) { return &column; });
  order.arrange(pointers, runner);
  std::vector<double> values(out.size(), kNan);
  Extrapolation worst;
  std::mutex mutex;
  const double cost =
      2000 + static_cast<double>(out.size() * terms()) / static_cast<double>(size() + 1);
  runner.run(Partition::of(size(), 1, cost, has_functions(model()) ? SIZE_MAX : 1),
             [&](std::size_t, std::size_t first, std::size_t end) {
               for (std::size_t index = first; index < end; ++index) {
                 const std::size_t start = order.starts()[index];
                 const std::size_t count = order.starts()[index + 1] - start;
                 if (count == 0 || state_->status[index] != Status::kOk) continue;
                 runner.check_cancelled();
                 std::vector<View> own = columns;
                 for (View& column : own) column = column.slice(start, count);
                 const Extrapolation found =
                     state_->fit_at(index).evaluate(own, {&values[start], count});
                 if (!found) continue;
                 const std::scoped_lock lock(mutex);
                 worst = worse(worst, {start + found.row, found.leverage});
               }
             });
  const std::size_t worst_place = worst.row;
  for (std::size_t row = 0; row < out.size(); ++row) {
    const std::size_t place = order.places() ? (*order.places())[row] : row;
    out[row] = values[place];
    if (place == worst_place) worst.row = row;
  }
  return worst;
}

}  // namespace leastwise
