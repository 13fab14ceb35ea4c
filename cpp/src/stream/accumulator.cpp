#include "leastwise/accumulator.hpp"

#include <cmath>
#include <mutex>
#include <utility>

#include "constrained/bounds.hpp"
#include "data/user_functions.hpp"
#include "fit/fit_state.hpp"
#include "leastwise/errors.hpp"
#include "model/expansion.hpp"
#include "model/serialize.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "smoothing/fit_smooth.hpp"
#include "stream/chunk_reducer.hpp"
#include "stream/compatible.hpp"
#include "support/envelope.hpp"
#include "support/format.hpp"

namespace leastwise {

using namespace detail;

namespace detail {

// What an accumulator is, apart from its lock and its working space.
struct Contents {
  Contents(Model of, NanPolicy policy, std::optional<double> unit)
      : model(std::move(of)), nan_policy(policy), time_unit(unit) {}

  void serialize(Archive& archive) {
    double unit = time_unit.value_or(0);
    bool has_rows = summary.has_value();
    archive.choice(nan_policy, NanPolicy::kOmit);
    archive.choice(weighting, Weighting::kRoot);
    archive(unit, default_weight, omitted_at_start, has_rows);
    archive.require(unit >= 0 && default_weight >= 0, "an option");
    if (unit > 0) time_unit = unit;
    if (!has_rows) return;
    FitSpec spec = summary ? *summary->spec() : FitSpec{.model = model};
    spec.weighting = weighting;
    archive(spec);
    archive.require_words(StreamSummary::least_words(spec));
    if (!summary) summary.emplace(std::make_shared<const FitSpec>(std::move(spec)));
    archive(*summary);
  }

  Model model;
  NanPolicy nan_policy;
  std::optional<double> time_unit;
  Weighting weighting = Weighting::kNone;
  double default_weight = 0;             // of that kind; zero for none
  Omitted omitted_at_start;              // from chunks that came before there was a summary
  std::optional<StreamSummary> summary;  // from the first usable row on
};

}  // namespace detail

namespace {

Model with_degree(const Model& model, std::int64_t degree, std::size_t inputs) {
  const auto* const polynomial = std::get_if<Polynomial>(model.parts().data());
  if (model.parts().size() > 1 || polynomial == nullptr ||
      (inputs > 1 && !polynomial->degrees().empty())) {
    throw InputError("only a polynomial of one total degree can be fitted at another degree");
  }
  if (std::cmp_greater(degree, polynomial->degree())) {
    throw InputError(
        text("degree ", degree, " is above the accumulator's degree of ", polynomial->degree()));
  }
  return Polynomial(degree, polynomial->intercept());
}

}  // namespace

struct Accumulator::State {
  explicit State(const Contents& start) : contents(std::make_unique<Contents>(start)) {}

  // A copy with no rows waiting.
  [[nodiscard]] Contents snapshot(bool finished = true) {
    const std::scoped_lock lock(mutex);
    Contents copy = *contents;
    if (finished && copy.summary) copy.summary->finish();
    return copy;
  }

  void update(const Inputs& x, const View& y, const Options& options, NanPolicy nan_policy);

  // The first names to arrive stay, so that later chunks can be matched to them.
  void adopt_names(const std::vector<std::string>& names) {
    if (names.empty() || !contents->summary->spec()->input_names.empty()) return;
    contents->summary->name_inputs(names);
    chunk_reducer.reset();
  }

  std::mutex mutex;
  std::unique_ptr<Contents> contents;
  std::unique_ptr<ChunkReducer> chunk_reducer;
  bool functions_were_tried = false;
};

void Accumulator::State::update(const Inputs& x, const View& y, const Options& options,
                                NanPolicy nan_policy) {
  Contents& own = *contents;
  if (options.sigma_x)
    throw InputError("a fit with sigma_x needs each row, which a stream does not keep");
  if (options.clusters || absorbed_in(own.model) != nullptr)
    throw InputError(
        "clusters and absorbed effects need each row again, which a stream does not keep");
  Rows rows = Rows::of(x, y, options);
  if (rows.size() == 0) return;
  rows.nan_policy = nan_policy;
  if (rows.weights == nullptr && own.default_weight > 0) rows.weighting = own.weighting;
  const Weighting weighting = joined(own.weighting, own.summary.has_value(), rows.weighting);
  const double weight = own.default_weight > 0 ? own.default_weight : 1;
  const View same_weight(&weight, rows.size(), 0);
  if (rows.weights == nullptr && weighting != Weighting::kNone) {
    rows.weights = &same_weight;
    rows.weighting = weighting;
  }
  check_same_unit(own.summary ? own.time_unit.value_or(1e9) : own.time_unit, options.time_unit);

  std::optional<StreamSummary> first;
  Options first_options;
  if (own.summary) {
    check_chunk(*own.summary->spec(), rows, options);
  } else {
    static_cast<void>(own.model.terms(rows.x.size()));
    first_options = options;
    if (own.time_unit) first_options.time_unit = own.time_unit;
    first.emplace(std::make_shared<const FitSpec>(FitSpec::of(rows, own.model, first_options)));
  }
  StreamSummary& summary = first ? *first : *own.summary;
  if (!functions_were_tried && rows.size() > 1) {
    for (const Family& family : has_functions(own.model)
                                    ? expand(summary.spec()->model, rows.x.size()).families
                                    : std::vector<Family>()) {
      if (const auto* const function = std::get_if<Function>(&family.part))
        check_elementwise({function, 1}, summary.spec()->adapt(rows));
    }
    functions_were_tried = true;
  }
  if (first || !chunk_reducer) chunk_reducer = std::make_unique<ChunkReducer>();
  const std::size_t rows_before = summary.rows();
  chunk_reducer->add(rows, summary, options.execution);
  if (summary.rows() == rows_before) {
    if (first) own.omitted_at_start += first->omitted();
    return;
  }
  own.weighting = weighting;
  if (!first) return adopt_names(options.input_names);
  own.summary.emplace(*first);
  own.time_unit = first_options.time_unit;
}

Accumulator::Accumulator(Model model, const Options& options) {
  if (as_exact_smooth(model))
    throw InputError("a stream needs the breakpoints of a Smooth, since it keeps no rows");
  Contents contents(std::move(model), options.nan_policy, options.time_unit);
  const double zero = 0;
  const Inputs point = View(&zero, 1);
  const Rows row =
      Rows::of(point, point.columns()[0], {.weights = options.weights, .sigma = options.sigma});
  if (row.weights != nullptr) {
    row.weights->read(0, 1, &contents.default_weight);
    if (!std::isfinite(contents.default_weight) || contents.default_weight <= 0) {
      throw InputError(
          text(column_name(row, 2), " must be positive and finite, got ", contents.default_weight));
    }
    contents.weighting = row.weighting;
  }
  state_ = std::make_unique<State>(contents);
}

Accumulator::Accumulator(const Accumulator& other)
    : state_(std::make_unique<State>(other.state_->snapshot(false))) {}

Accumulator& Accumulator::operator=(const Accumulator& other) {
  if (this == &other) return *this;
  auto copy = std::make_unique<Contents>(other.state_->snapshot(false));
  const std::scoped_lock lock(state_->mutex);
  state_->contents = std::move(copy);
  state_->chunk_reducer.reset();
  state_->functions_were_tried = false;
  return *this;
}

Accumulator::~Accumulator() = default;

void Accumulator::update(const Inputs& x, const View& y, const Options& options) {
  const std::scoped_lock lock(state_->mutex);
  state_->update(x, y, options, options.nan_policy);
}

void Accumulator::update(const Inputs& x, const View& y) {
  const std::scoped_lock lock(state_->mutex);
  state_->update(x, y, {}, state_->contents->nan_policy);
}

void Accumulator::update(double x, double y) { update(View(&x, 1), View(&y, 1)); }

void Accumulator::merge(const Accumulator& other) {
  const Contents theirs = other.state_->snapshot();
  const std::scoped_lock lock(state_->mutex);
  Contents& own = *state_->contents;
  if (own.model != theirs.model) throw InputError("accumulators of different models cannot merge");
  check_same_unit(own.time_unit, theirs.time_unit);
  if (!theirs.summary) {
    own.omitted_at_start += theirs.omitted_at_start;
    return;
  }
  const Weighting weighting = joined(own.weighting, own.summary.has_value(), theirs.weighting);
  if (own.summary) {
    check_same_inputs(*own.summary->spec(), *theirs.summary->spec());
    own.summary->merge(*theirs.summary);
    state_->adopt_names(theirs.summary->spec()->input_names);
  } else {
    const Units& units = theirs.summary->spec()->units;
    if (!units.are_plain()) check_same_unit(own.time_unit, theirs.time_unit.value_or(1e9));
    own.summary.emplace(*theirs.summary);
    if (theirs.time_unit) own.time_unit = theirs.time_unit;
    state_->chunk_reducer.reset();
  }
  own.weighting = weighting;
  own.omitted_at_start += theirs.omitted_at_start;
}

Accumulator operator+(const Accumulator& a, const Accumulator& b) {
  Accumulator sum = a;
  sum.merge(b);
  return sum;
}

Accumulator Accumulator::emptied() const {
  Accumulator empty = *this;
  Contents& contents = *empty.state_->contents;
  contents.summary.reset();
  contents.omitted_at_start = {};
  if (contents.default_weight == 0) contents.weighting = Weighting::kNone;
  return empty;
}

Model Accumulator::model() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->contents->model;
}

NanPolicy Accumulator::nan_policy() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->contents->nan_policy;
}

std::size_t Accumulator::n() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->contents->summary ? state_->contents->summary->rows() : 0;
}

std::vector<std::string> Accumulator::input_names() const {
  const std::scoped_lock lock(state_->mutex);
  const std::optional<StreamSummary>& summary = state_->contents->summary;
  return summary ? summary->spec()->input_names : std::vector<std::string>();
}

std::vector<Variable> Accumulator::variables() const {
  const std::scoped_lock lock(state_->mutex);
  const std::optional<StreamSummary>& summary = state_->contents->summary;
  return summary ? summary->spec()->variables() : std::vector<Variable>();
}

Fit Accumulator::fit(std::optional<std::int64_t> degree, const Adjustments& adjustments) const {
  if (adjustments.choose_ridge)
    throw InputError("ridge='loo' needs each row, which a stream does not keep; give a number");
  if (adjustments.robust != Robust::kNo)
    throw InputError("a robust fit needs each row, which a stream does not keep");
  if (adjustments.cov_type != CovType::kClassical || adjustments.drop_dependent)
    throw InputError(
        "cov_type and dependent need each row again, which a stream does not keep; use fit_chunks");
  if (adjustments.cov_y)
    throw InputError("a fit with cov_y needs each row, which a stream does not keep");
  const Contents contents = state_->snapshot();
  if (!contents.summary) throw InputError("the accumulator is empty: there are 0 rows to fit");
  auto state = std::make_shared<FitState>(FitSpec(*contents.summary->spec()), Solved{});
  state->weighting = contents.weighting;
  if (degree) state->model = with_degree(state->model, *degree, state->inputs);
  check_adjustments(adjustments, state->model.terms(state->inputs), Method::kAuto);
  const Execution execution;
  ParallelFor runner(execution);
  check_smooths(state->model, adjustments, {});
  if (has_smooth(state->model)) {
    const GramSystem system = contents.summary->system(state->model, Purpose::kFit);
    static_cast<Solved&>(*state) = conclude(state->model, penalized_fit(system, *state, runner));
  } else {
    StreamSource source(*contents.summary, state->model, purpose_of(adjustments), runner);
    static_cast<Solved&>(*state) =
        solve_adjusted(source, *state, adjustments, Method::kAuto, state->adjusted);
  }
  state->solution.omitted += contents.omitted_at_start;
  return Fit(std::move(state));
}

NormalEquations Accumulator::normal_equations() const {
  const Contents contents = state_->snapshot();
  if (contents.summary) return contents.summary->normal_equations();
  const std::size_t terms = contents.model.terms();
  return {std::vector<double>(terms * terms), std::vector<double>(terms)};
}

std::string Accumulator::notes_in(std::string_view bytes) {
  std::string notes;
  unseal(bytes, Content::kAccumulator, &notes);
  return notes;
}

std::string Accumulator::to_bytes(std::string_view notes) const {
  Contents contents = state_->snapshot();
  Archive archive = start_saving(Content::kAccumulator, notes);
  save_model(archive, contents.model);
  archive(contents);
  return seal(std::move(archive));
}

Accumulator Accumulator::from_bytes(std::string_view bytes, const std::optional<Model>& model) {
  Archive archive = unseal(bytes, Content::kAccumulator);
  Accumulator loaded(load_model(archive, model));
  archive(*loaded.state_->contents);
  archive.require_end();
  return loaded;
}

}  // namespace leastwise
