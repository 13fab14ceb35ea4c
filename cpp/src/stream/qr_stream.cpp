#include "stream/qr_stream.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "solve/from_power_sums.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kTileRows = 512;
constexpr std::size_t kMaxBlockRows = 8192;

std::shared_ptr<const Basis> prototype_of(const FitSpec& spec) {
  const auto any_axis = [](std::size_t, std::size_t degree, bool intercept) {
    return std::make_shared<NewtonBasis>(degree, intercept, 0, Range{});
  };
  return assemble_basis(spec.model, spec.inputs, spec.units, {}, each_axis(spec.inputs, any_axis));
}

// Scales a column to about one, and centres it where that is exact. An offset is kept while it
// serves.
StandardizedBasis::Change change_for(Range range, const StandardizedBasis::Change& before) {
  const int exponent = exponent_above(range.magnitude());
  if (!range.subtracts_exactly()) return {exponent, 0};
  const double offset = times_power_of_two(before.offset, before.exponent);
  const bool serves = range.contains({offset, offset});
  return {exponent, (serves ? offset : range.min / 2 + range.max / 2) * power_of_two(-exponent)};
}

}  // namespace

QrStream::QrStream(std::shared_ptr<const FitSpec> spec)
    : spec_(std::move(spec)),
      prototype_(prototype_of(*spec_)),
      layout_(prototype_->layout()),
      capacity_(std::max(kTileRows, 64 * layout_.cells)),
      columns_{nullptr, std::vector<Change>(prototype_->functions().size() + 1), 0},
      function_ranges_(prototype_->functions().size()),
      reducer_(layout_, {nullptr, 1, 0}, true, kTileRows),
      pending_(capacity_, spec_->inputs + function_ranges_.size() + 2) {}

QrStream::QrStream(const QrStream& other)
    : spec_(other.spec_),
      prototype_(other.prototype_),
      layout_(other.layout_),
      capacity_(other.capacity_),
      columns_(other.columns_),
      function_ranges_(other.function_ranges_),
      reducer_(layout_, {nullptr, 1, 0}, true, kTileRows),
      roundings_(other.roundings_),
      pending_(capacity_, spec_->inputs + function_ranges_.size() + 2),
      pending_rows_(other.pending_rows_),
      pending_w_exponent_(other.pending_w_exponent_) {
  reducer_.triangle.assign(other.reducer_.triangle);
  for (std::size_t j = 0; j < spec_->inputs + function_ranges_.size() + 2; ++j) {
    std::copy_n(other.pending_.column(j), pending_rows_, pending_.column(j));
  }
}

BlockingPlan QrStream::blocking(const Rows& rows) const {
  BlockingPlan blocking = QrReducer::plan(layout_, 0, rows.size()).blocking(*prototype_, rows);
  blocking.least_part_rows = std::max({blocking.least_part_rows, 2 * capacity_, kMaxBlockRows});
  return blocking;
}

void QrStream::clear_like(const QrStream& other) {
  columns_ = other.columns_;
  function_ranges_ = other.function_ranges_;
  reducer_.triangle.clear();
  roundings_ = 0;
  pending_rows_ = 0;
}

void QrStream::inspect(const Block& block) {
  if (layout_.band > 0) {
    cells_.resize(block.rows);
    prototype_->locate(block, cells_.data());
  }
  if (function_ranges_.empty()) return;
  if (!function_values_)
    function_values_.emplace(prototype_->functions(), spec_->inputs, kMaxBlockRows);
  function_values_->compute(block);
}

void QrStream::add(const Block& block, const PowerSums& stats) {
  const std::size_t inputs = spec_->inputs;
  const std::size_t functions = function_ranges_.size();
  for (std::size_t f = 0; f < functions; ++f) {
    const Extent extent = kernel().scan(function_values_->column(f), block.rows);
    function_ranges_[f] = function_ranges_[f].joined(Range::of(extent));
  }
  double* const weights = pending_.column(inputs + functions + 1);
  if (const int before = std::exchange(pending_w_exponent_, stats.w_exponent());
      before != pending_w_exponent_) {
    for (double& weight : std::span(weights, pending_rows_)) {
      weight = times_power_of_two(weight, before - pending_w_exponent_);
    }
  }
  const double weight_scale = block.weights_in(pending_w_exponent_).scale;
  for (std::size_t first = 0; first < block.rows;) {
    const std::size_t rows = std::min(capacity_ - pending_rows_, block.rows - first);
    std::size_t column = 0;
    const auto keep = [&](const double* values) {
      std::copy_n(values + first, rows, pending_.column(column++) + pending_rows_);
    };
    for (const Column& input : block.x) keep(input.values);
    for (std::size_t f = 0; f < functions; ++f) keep(function_values_->column(f));
    keep(block.y.values);
    if (block.w.values == nullptr) {
      std::fill_n(weights + pending_rows_, rows, weight_scale);
    } else {
      kernel().weigh_column({block.w.values + first, weight_scale, 0}, nullptr, rows,
                            weights + pending_rows_);
    }
    first += rows;
    pending_rows_ += rows;
    if (pending_rows_ == capacity_) flush(stats);
  }
}

void QrStream::flush(const PowerSums& stats) {
  if (pending_rows_ == 0) return;
  cover(stats);
  const std::size_t rows = std::exchange(pending_rows_, 0);
  const std::size_t inputs = spec_->inputs;
  block_columns_.resize(inputs + columns_.changes.size());
  for (std::size_t j = 0; j < block_columns_.size(); ++j) {
    double* const values = pending_.column(j);
    block_columns_[j].values = values;
    if (j < inputs) continue;
    const Change change = columns_.changes[j - inputs];
    kernel().weigh_column({values, power_of_two(-change.exponent), change.offset}, nullptr, rows,
                          values);
  }
  const double* const weights = pending_.column(block_columns_.size());
  const Extent extent = kernel().scan(weights, rows);
  const bool unweighted = layout_.band == 0 && extent.min == 1 && extent.max == 1 &&
                          pending_w_exponent_ == columns_.w_exponent;
  const Block block{.rows = rows,
                    .x = std::span(block_columns_).first(block_columns_.size() - 1),
                    .y = block_columns_.back(),
                    .w = {unweighted ? nullptr : weights, extent},
                    .w_exponent = pending_w_exponent_ - columns_.w_exponent};
  if (tiler_basis_ != columns_.basis) {
    tiler_.emplace(*columns_.basis->basis(), QrReducer::plan(layout_, 0, capacity_), inputs,
                   capacity_);
    tiler_basis_ = columns_.basis;
  }
  tiler_->add(block, reducer_);
  tiler_->finish(reducer_);
  roundings_ += 1;
}

// Moves the triangle to columns that suit all the rows so far.
void QrStream::cover(const PowerSums& stats) {
  ColumnBases& next = next_columns_ = columns_;
  if (!next.basis || next.basis->is_outgrown_by(stats.box())) {
    next.basis = std::make_shared<AdaptiveBasis>(spec_->model, *spec_, stats.x_range(),
                                                 AdaptiveBasis::spread_over(stats.box(), *spec_));
  }
  for (std::size_t f = 0; f < function_ranges_.size(); ++f) {
    next.changes[f] = change_for(function_ranges_[f], next.changes[f]);
  }
  next.changes.back() = change_for(stats.y_range(), next.changes.back());
  next.w_exponent = stats.w_exponent();
  if (!spare_) {
    spare_.emplace(layout_, 2, kTileRows);
    shares_.reserve(2 * layout_.local_terms + 3);
  }
  if (roundings_ > 0 && next != columns_) {
    list_shares(columns_, next, 0, shares_);
    spare_->clear();
    spare_->merge(reducer_.triangle, shares_);
    reducer_.triangle.assign(*spare_);
    roundings_ += 1;
  }
  columns_ = next;
}

void QrStream::list_shares(const ColumnBases& from, const ColumnBases& to, double y_step,
                           std::vector<Triplet>& shares) {
  shares.clear();
  to.basis->express_in(*from.basis, shares);
  const std::size_t old_ones = from.basis->basis()->layout().local_terms;
  const std::size_t ones = to.basis->basis()->layout().local_terms;
  shares.push_back({ones, old_ones, 1});
  const auto rescale = [&](std::size_t column, std::size_t old_column, std::size_t k, double step) {
    const Change before = from.changes[k];
    const Change after = to.changes[k];
    const double ratio = times_power_of_two(1, before.exponent - after.exponent);
    const DoubleDouble shift =
        two_sum(before.offset * ratio, -after.offset) + to_dd(step * power_of_two(-after.exponent));
    shares.push_back({column, old_column, ratio});
    shares.push_back({column, old_ones, rounded(shift)});
  };
  const std::vector<std::size_t>& functions = to.basis->function_columns();
  for (std::size_t f = 0; f < functions.size(); ++f) rescale(functions[f], functions[f], f, 0);
  rescale(ones + 1, old_ones + 1, functions.size(), y_step);
  for (Triplet& share : shares) {
    share.factor = times_power_of_two(share.factor, (from.w_exponent - to.w_exponent) / 2);
  }
}

void QrStream::merge(const QrStream& other, const PowerSums& stats) {
  for (std::size_t f = 0; f < function_ranges_.size(); ++f) {
    function_ranges_[f] = function_ranges_[f].joined(other.function_ranges_[f]);
  }
  cover(stats);
  const double y_step = rounded(other.spec_->units.y_step_to(spec_->units));
  if (other.columns_ == columns_ && y_step == 0) {
    reducer_.merge(other.reducer_);
  } else {
    list_shares(other.columns_, columns_, y_step, shares_);
    reducer_.triangle.merge(other.reducer_.triangle, shares_);
  }
  roundings_ = std::max(roundings_, other.roundings_) + 1;
}

void QrStream::serialize(Archive& archive, const PowerSums& stats) {
  if (archive.is_loading()) {
    columns_.basis = std::make_shared<AdaptiveBasis>(
        spec_->model, *spec_, stats.x_range(), axes_from(archive, spec_->inputs, spec_->units));
  } else {
    for (const NewtonBasis* axis : columns_.basis->axes()) archive.save(*axis);
  }
  archive(std::span(function_ranges_), std::span(columns_.changes), columns_.w_exponent, roundings_,
          reducer_);
  archive.require(roundings_ >= 1, "a count");
}

RFactor QrStream::triangle_in(const ColumnBases& columns) const {
  std::vector<Triplet> shares;
  list_shares(columns_, columns, 0, shares);
  RFactor triangle(columns.basis->basis()->layout(), 2, kTileRows);
  triangle.merge(reducer_.triangle, shares);
  return triangle;
}

Factored QrStream::solve(const Model& model, const PowerSums& stats) const {
  ColumnBases columns = columns_;
  columns.basis = std::make_shared<AdaptiveBasis>(model, *spec_, stats.x_range(),
                                                  AdaptiveBasis::spread_over(stats.box(), *spec_));
  Solution solution;
  solution.basis = columns.basis->basis();
  if (!function_ranges_.empty()) {
    const auto term_of = [&](std::size_t f) {
      return layout_.term(0, columns.basis->function_columns()[f]);
    };
    std::vector<Range> ranges(layout_.terms());
    for (std::size_t f = 0; f < function_ranges_.size(); ++f)
      ranges[term_of(f)] = function_ranges_[f];
    const auto standardized =
        std::make_shared<StandardizedBasis>(solution.basis, std::move(ranges));
    for (std::size_t f = 0; f < function_ranges_.size(); ++f)
      columns.changes[f] = standardized->changes()[term_of(f)];
    solution.basis = standardized;
  }
  restart(solution, solve_sums(stats, Polynomial(0)));
  columns.changes.back() = {solution.y_exponent, solution.y_offset};
  columns.w_exponent = solution.w_exponent;
  Factored factored = solve_r_factor(std::move(solution), triangle_in(columns), true);

  // The triangle is exact for columns that are each off by a small share of their length.
  Solution& found = factored.solution;
  const std::vector<double> y = factored.triangle.extra_column(1);
  const double residual = found.dof() == 0 ? 0 : std::hypot(y[y.size() - 2], y.back());
  const double y_offset = times_power_of_two(columns_.changes.back().offset,
                                             columns_.changes.back().exponent - found.y_exponent);
  const double y_norm = std::sqrt(std::inner_product(y.begin(), y.end(), y.begin(), 0.0)) +
                        std::abs(y_offset - found.y_offset) * std::sqrt(found.total_weight);
  const double share =
      16 * kRoundoff * std::sqrt(roundings_ + static_cast<double>(layout_.local_terms) + 4);
  const double moved = share * (found.term_sizes() + y_norm);
  found.orthogonality_loss = share * found.condition;
  const bool bounded = found.orthogonality_loss < 0.25;
  found.curve_error = bounded ? moved + found.orthogonality_loss * residual : kInfinity;
  found.rss = {to_dd(residual * residual), bounded ? moved * (2 * residual + moved) : kInfinity};
  found.output_rounding = kRoundoff * std::sqrt(found.y_squares.hi);
  return factored;
}

NormalEquations QrStream::normal_equations(const PowerSums& stats) const {
  ColumnBases columns = columns_;
  columns.basis = std::make_shared<AdaptiveBasis>(spec_->model, *spec_, stats.x_range(),
                                                  AdaptiveBasis::user_powers(stats.box(), *spec_));
  for (Change& change : columns.changes) change.offset = 0;
  const int y_exponent = columns.changes.back().exponent;
  columns.changes.back().offset = -rounded(spec_->units.y_origin()) * power_of_two(-y_exponent);
  const std::vector<double> gram = triangle_in(columns).gram();

  // A user's column is ours over the factor that `to_user` gives its coefficient.
  const Basis& basis = *columns.basis->basis();
  const std::size_t terms = basis.terms();
  std::vector<DoubleDouble> factors(terms, to_dd(1));
  std::vector<double> unused(terms);
  std::vector<UserTerm> described(terms);
  basis.describe(unused, described);
  basis.to_user(factors, unused, {});
  for (std::size_t f = 0; f < function_ranges_.size(); ++f) {
    described[layout_.term(0, columns.basis->function_columns()[f])].exponent =
        -columns.changes[f].exponent;
  }
  NormalEquations equations{std::vector<double>(terms * terms), std::vector<double>(terms)};
  for (std::size_t j = 0; j < terms; ++j) {
    const double* const row = &gram[j * (terms + 2)];
    const int exponent = columns.w_exponent - described[j].exponent;
    const std::size_t position = basis.user_position(j);
    equations.right[position] =
        times_power_of_two(row[terms + 1] / factors[j].hi, exponent + y_exponent);
    for (std::size_t k = 0; k < terms; ++k) {
      equations.matrix[position * terms + basis.user_position(k)] = times_power_of_two(
          row[k] / (factors[j].hi * factors[k].hi), exponent - described[k].exponent);
    }
  }
  return equations;
}

}  // namespace leastwise::detail
