#include "stream/summary.hpp"

#include <algorithm>
#include <utility>

#include "model/terms.hpp"
#include "solve/from_power_sums.hpp"
#include "solve/rank.hpp"

namespace leastwise::detail {
namespace {

bool fits_in_sums(const Polynomial* curve) {
  return curve != nullptr && curve->degree() <= kMaxAutoSumsDegree;
}

}  // namespace

StreamSummary::StreamSummary(std::shared_ptr<const FitSpec> spec)
    : spec_(std::move(spec)),
      curve_(as_univariate_polynomial(spec_->model, spec_->inputs)),
      sums_(fits_in_sums(curve_) ? curve_->degree() : 0) {
  if (curve_ != nullptr) distinct_.reserve(terms_of(*curve_));
  if (!fits_in_sums(curve_)) qr_.emplace(spec_);
}

std::size_t StreamSummary::least_words(const FitSpec& spec) {
  std::size_t width = spec.model.terms(spec.inputs);
  std::size_t cells = 1;
  for (const Model::Part& part : spec.model.parts()) {
    if (const auto* const spline = std::get_if<Spline>(&part)) {
      cells = spline->knots().size() - 1;
      width -= cells - 1;
    }
  }
  return width <= kMaxAutoSumsDegree + 1 ? cells : cells * width * width / 2;
}

BlockingPlan StreamSummary::blocking(const Rows& rows) const {
  return qr_ ? qr_->blocking(rows) : PowerSums::blocking(1, sums_.degree());
}

void StreamSummary::clear_like(const StreamSummary& other) {
  sums_.clear();
  distinct_.clear();
  if (qr_) qr_->clear_like(*other.qr_);
}

void StreamSummary::name_inputs(const std::vector<std::string>& names) {
  auto named = std::make_shared<FitSpec>(*spec_);
  named->input_names = names;
  spec_ = std::move(named);
  curve_ = as_univariate_polynomial(spec_->model, spec_->inputs);
}

void StreamSummary::note_value(double x) {
  const bool counts = curve_->intercept() || x != -spec_->units.axis(0).origin;
  if (counts && distinct_.size() < terms_of(*curve_) &&
      std::ranges::find(distinct_, x) == distinct_.end()) {
    distinct_.push_back(x);
  }
}

void StreamSummary::add(const Block& block) {
  if (qr_) qr_->inspect(block);
  sums_.add(block);
  if (qr_) qr_->add(block, sums_);
  if (curve_ == nullptr) return;
  const double* const x = block.x[0].values;
  for (std::size_t i = 0; i < block.rows && distinct_.size() < terms_of(*curve_); ++i) {
    if (i == 0 || x[i] != x[i - 1]) note_value(x[i]);
  }
}

void StreamSummary::finish() {
  if (qr_) qr_->flush(sums_);
}

void StreamSummary::merge(const StreamSummary& other) {
  if (other.rows() == 0) return sums_.merge(other.sums_);  // it may have left rows out
  const Units& theirs = other.spec_->units;
  if (other.spec_ == spec_) {
    sums_.merge(other.sums_);
  } else {
    PowerSums moved = other.sums_;
    moved.translate(theirs, spec_->units);
    sums_.merge(moved);
  }
  const DoubleDouble step = two_sum(theirs.axis(0).origin, -spec_->units.axis(0).origin);
  for (const double x : other.distinct_) note_value(rounded(sloppy_add(to_dd(x), step)));
  if (qr_) qr_->merge(*other.qr_, sums_);
}

void StreamSummary::serialize(Archive& archive) {
  archive(sums_, distinct_);
  archive.require(rows() > 0 && inputs() == spec_->inputs, "a count");
  archive.require(distinct_.size() <= (curve_ == nullptr ? 0 : std::min(terms_of(*curve_), rows())),
                  "a count");
  if (qr_) qr_->serialize(archive, sums_);
}

Solved StreamSummary::solve(const Model& model) const {
  const Polynomial* const curve = as_univariate_polynomial(model, spec_->inputs);
  const std::size_t terms = model.terms(spec_->inputs);
  if (curve != nullptr && distinct_.size() < terms) {
    throw_too_few_values(spec_->input_names, *curve, distinct_.size());
  }
  if (rows() < terms) throw_too_few_rows(rows(), terms);
  const auto from_triangle = [&] {
    Factored factored = qr_->solve(model, sums_);
    if (curve == nullptr) {
      check_rank(factored.solution, factored.triangle,
                 [&] { return model.names(input_names(spec_->input_names, spec_->inputs)); });
    }
    return std::move(factored.solution);
  };
  Solution solution = curve != nullptr && !qr_ ? solve_sums(sums_.truncated(curve->degree()),
                                                            *curve, spec_->units.axis(0))
                                               : from_triangle();
  solution.y_origin = spec_->units.y_origin();
  UserCoefficients coefficients = user_coefficients(solution);
  solution.restore_offset();
  return {std::move(solution), std::move(coefficients)};
}

NormalEquations StreamSummary::normal_equations() const {
  if (qr_) return qr_->normal_equations(sums_);
  const std::vector<double> moments = sums_.moments(spec_->units);
  const std::size_t degree = curve_->degree();
  const std::size_t lowest = curve_->intercept() ? 0 : 1;
  NormalEquations equations;
  for (std::size_t j = lowest; j <= degree; ++j) {
    for (std::size_t k = lowest; k <= degree; ++k) equations.matrix.push_back(moments[j + k]);
    equations.right.push_back(moments[2 * degree + 1 + j]);
  }
  return equations;
}

}  // namespace leastwise::detail
