#include "stream/summary.hpp"

#include <algorithm>
#include <utility>

#include "model/terms.hpp"
#include "solve/choose_basis.hpp"
#include "solve/from_power_sums.hpp"
#include "solve/rank.hpp"

namespace leastwise::detail {

StreamSummary::StreamSummary(std::shared_ptr<const FitSpec> spec)
    : spec_(std::move(spec)),
      curve_(as_univariate_polynomial(spec_->model, spec_->inputs)),
      sums_(for_streamed_power_sums({spec_->model, spec_->inputs}) != nullptr ? curve_->degree()
                                                                              : 0) {
  if (curve_ != nullptr) distinct_.reserve(terms_of(*curve_));
  if (curve_ == nullptr || curve_->degree() > sums_.degree()) gram_.emplace(spec_);
  if (spec_->inputs == 1 && has_functions(spec_->model)) x_sample_.emplace();
}

std::size_t StreamSummary::least_words(const FitSpec& spec) {
  if (is_composite(spec.model) && is_banded(spec.model, spec.inputs))
    return spec.model.terms(spec.inputs);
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
  return gram_ ? gram_->blocking(rows) : PowerSums::blocking(1, sums_.degree());
}

void StreamSummary::clear_like(const StreamSummary& other) {
  sums_.clear();
  distinct_.clear();
  if (x_sample_) x_sample_->clear();
  if (gram_) gram_->clear_like(*other.gram_);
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
  if (gram_) gram_->inspect(block);
  sums_.add(block);
  if (gram_) gram_->add(block, sums_);
  if (x_sample_) x_sample_->add(block);
  if (curve_ == nullptr) return;
  const double* const x = block.x[0].values;
  for (std::size_t i = 0; i < block.rows && distinct_.size() < terms_of(*curve_); ++i) {
    if (i == 0 || x[i] != x[i - 1]) note_value(x[i]);
  }
}

void StreamSummary::finish() {
  if (gram_) gram_->flush(sums_);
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
  if (x_sample_) x_sample_->merge(*other.x_sample_, step.hi);
  if (gram_) gram_->merge(*other.gram_, sums_);
}

void StreamSummary::serialize(Archive& archive) {
  archive(sums_, distinct_);
  archive.require(rows() > 0 && inputs() == spec_->inputs, "a count");
  archive.require(distinct_.size() <= (curve_ == nullptr ? 0 : std::min(terms_of(*curve_), rows())),
                  "a count");
  if (gram_) gram_->serialize(archive, sums_);
  if (x_sample_ && archive.version() >= 2) archive(*x_sample_);
}

void StreamSummary::check_counts(const Model& model) const {
  const Polynomial* const curve = as_univariate_polynomial(model, spec_->inputs);
  const std::size_t terms = model.terms(spec_->inputs);
  if (curve != nullptr && distinct_.size() < terms)
    throw_too_few_values(spec_->input_names, *curve, distinct_.size());
  if (rows() < terms) throw_too_few_rows(rows(), terms);
}

GramSystem StreamSummary::system(const Model& model, Purpose purpose) const {
  const Units& units = spec_->units;
  const bool is_ridge = purpose == Purpose::kRidge;
  const auto from_power_sums = [&] {
    const Polynomial& curve = *as_univariate_polynomial(model, spec_->inputs);
    const PowerSums sums = sums_.truncated(curve.degree());
    const double centre = centre_of_powers(sums.x_range(), units.axis(0), curve.intercept());
    return as_gram(is_ridge ? sums.about(centre) : sums, curve, units.axis(0));
  };
  GramSystem found = gram_
                         ? gram_->system(model,
                                         is_ridge ? centred_axes(sums_.box(), units)
                                                  : AdaptiveBasis::spread_over(sums_.box(), *spec_),
                                         sums_)
                         : from_power_sums();
  found.unsolved.y_origin = units.y_origin();
  if (x_sample_) found.unsolved.x_sample = x_sample_->sorted();
  return found;
}

NormalEquations StreamSummary::normal_equations() const {
  if (gram_) return gram_->normal_equations(sums_);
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

StreamSource::StreamSource(const StreamSummary& summary, const Model& of, Purpose purpose,
                           ParallelFor& threads)
    : Source(of, summary.inputs(), summary.spec()->input_names, threads),
      summary_(summary),
      system_(summary.system(of, purpose)) {}

const GramSystem* StreamSource::normal_equations(const Job& job) {
  if (job.purpose == Purpose::kFit) check_counts();
  if (!tries_gram(job, system_.unsolved.rows, true)) return nullptr;
  return as_univariate_polynomial(model, inputs) != nullptr || system_.seek_constant() ? &system_
                                                                                       : nullptr;
}

}  // namespace leastwise::detail
