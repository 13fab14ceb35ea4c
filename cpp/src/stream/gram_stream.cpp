#include "stream/gram_stream.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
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

GramStream::GramStream(std::shared_ptr<const FitSpec> spec)
    : spec_(std::move(spec)),
      prototype_(prototype_of(*spec_)),
      layout_(prototype_->layout()),
      capacity_(std::max(kTileRows, 64 * layout_.cells)),
      columns_{nullptr, std::vector<Change>(prototype_->functions().size() + 1), 0},
      function_ranges_(prototype_->functions().size()),
      reducer_(layout_, {nullptr, 1, 0}, true, true, kTileRows),
      pending_(capacity_, pending_columns()) {}

GramStream::GramStream(const GramStream& other)
    : spec_(other.spec_),
      prototype_(other.prototype_),
      layout_(other.layout_),
      capacity_(other.capacity_),
      columns_(other.columns_),
      function_ranges_(other.function_ranges_),
      reducer_(layout_, {nullptr, 1, 0}, true, true, kTileRows),
      float64_roundings_(other.float64_roundings_),
      pending_(capacity_, pending_columns()),
      pending_rows_(other.pending_rows_),
      pending_w_exponent_(other.pending_w_exponent_) {
  reducer_.cells = other.reducer_.cells;
  for (std::size_t j = 0; j < pending_columns(); ++j) {
    std::copy_n(other.pending_.column(j), pending_rows_, pending_.column(j));
  }
}

BlockingPlan GramStream::blocking(const Rows& rows) const {
  BlockingPlan blocking = GramReducer::plan(layout_, 0, true).blocking(*prototype_, rows);
  blocking.least_part_rows = std::max({blocking.least_part_rows, 2 * capacity_, kMaxBlockRows});
  return blocking;
}

void GramStream::clear_like(const GramStream& other) {
  columns_ = other.columns_;
  function_ranges_ = other.function_ranges_;
  for (Gram& gram : reducer_.cells) gram.clear();
  pending_rows_ = 0;
}

void GramStream::inspect(const Block& block) {
  prototype_->check_domain(block);
  if (layout_.band > 0) {
    cells_.resize(block.rows);
    prototype_->locate(block, cells_.data());
  }
  if (function_ranges_.empty()) return;
  if (!function_values_)
    function_values_.emplace(prototype_->functions(), spec_->inputs, kMaxBlockRows);
  function_values_->compute(block);
}

void GramStream::add(const Block& block, const PowerSums& stats) {
  const std::size_t inputs = spec_->inputs;
  const std::size_t functions = function_ranges_.size();
  for (std::size_t f = 0; f < functions; ++f) {
    const Extent extent = kernel().scan(function_values_->column(f), block.rows);
    function_ranges_[f] = function_ranges_[f].joined(Range::of(extent));
  }
  const DdMatrixView weights = pending_.dd_at(inputs + functions + 1);
  if (const int before = std::exchange(pending_w_exponent_, stats.w_exponent());
      before != pending_w_exponent_) {
    for (double* const part : {weights.hi, weights.lo}) {
      for (double& weight : std::span(part, pending_rows_))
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
    const auto keep_scaled = [&](const double* values, double otherwise, double* out) {
      if (values == nullptr) {
        std::fill_n(out, rows, otherwise);
      } else {
        kernel().weigh_column({values + first, weight_scale, 0}, nullptr, rows, out);
      }
    };
    keep_scaled(block.w.values, weight_scale, weights.hi + pending_rows_);
    keep_scaled(block.w_low, 0, weights.lo + pending_rows_);
    first += rows;
    pending_rows_ += rows;
    if (pending_rows_ == capacity_) flush(stats);
  }
}

void GramStream::flush(const PowerSums& stats) {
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
  const double* const low_parts = pending_.column(block_columns_.size() + 1);
  const bool unweighted = layout_.band == 0 && extent.min == 1 && extent.max == 1 &&
                          Range::of(kernel().scan(low_parts, rows)).magnitude() == 0 &&
                          pending_w_exponent_ == columns_.w_exponent;
  const Block block{.rows = rows,
                    .x = std::span(block_columns_).first(block_columns_.size() - 1),
                    .y = block_columns_.back(),
                    .w = {unweighted ? nullptr : weights, extent},
                    .w_low = unweighted ? nullptr : low_parts,
                    .w_exponent = pending_w_exponent_ - columns_.w_exponent};
  if (tiler_basis_ != columns_.basis) {
    tiler_.emplace(*columns_.basis->basis(), GramReducer::plan(layout_, 0, true), inputs,
                   capacity_);
    tiler_basis_ = columns_.basis;
  }
  tiler_->add(block, reducer_);
  tiler_->finish(reducer_);
}

// Moves the sums to columns that suit all the rows so far.
void GramStream::cover(const PowerSums& stats) {
  ColumnBases& next = next_columns_ = columns_;
  if (!next.basis || next.basis->is_outgrown_by(stats.box())) {
    next.basis = std::make_shared<AdaptiveBasis>(spec_->model, *spec_, stats.x_range(),
                                                 AdaptiveBasis::spread_over(stats.box(), *spec_));
  }
  for (std::size_t f = 0; f < next.basis->function_columns().size(); ++f) {
    next.changes[f] = change_for(function_ranges_[f], next.changes[f]);
  }
  next.changes.back() = change_for(stats.y_range(), next.changes.back());
  next.w_exponent = stats.w_exponent();
  if (spare_.size() == 0) {
    spare_ = Gram(layout_.local_terms + 2);
    space_.reserve(spare_.products.size());
    change_.reserve(2 * layout_.local_terms + 3);
  }
  if (columns_.basis && next != columns_) {
    list_change(columns_, next, {}, change_);
    for (Gram& gram : reducer_.cells) gram = transformed(gram);
  }
  columns_ = next;
}

// Each change of basis multiplies the bounds on the norms, though the true errors do not compound:
// in whichever basis a row was summed, a term that is about one on the data has small coefficients.
const Gram& GramStream::transformed(const Gram& gram) {
  spare_.transform(gram, change_, space_);
  const double most = 256 * spare_.norms[layout_.local_terms];
  // Functions within a composite model are not scaled.
  if (function_ranges_.size() == columns_.basis->function_columns().size()) {
    for (double& norm : spare_.norms) norm = std::min(norm, most);
  }
  return spare_;
}

void GramStream::list_change(const ColumnBases& from, const ColumnBases& to, DoubleDouble y_step,
                             std::vector<Triplet>& change) {
  change.clear();
  to.basis->express_in(*from.basis, change);
  const std::size_t old_ones = from.basis->basis()->layout().local_terms;
  const std::size_t ones = to.basis->basis()->layout().local_terms;
  change.push_back({ones, old_ones, to_dd(1)});
  const auto rescale = [&](std::size_t column, std::size_t old_column, std::size_t k,
                           DoubleDouble step) {
    const Change before = from.changes[k];
    const Change after = to.changes[k];
    const double ratio = times_power_of_two(1, before.exponent - after.exponent);
    change.push_back({column, old_column, to_dd(ratio)});
    change.push_back({column, old_ones,
                      normalized(sloppy_add(two_sum(before.offset * ratio, -after.offset),
                                            scaled(step, power_of_two(-after.exponent))))});
  };
  const std::vector<std::size_t>& functions = to.basis->function_columns();
  for (std::size_t f = 0; f < functions.size(); ++f) rescale(functions[f], functions[f], f, {});
  rescale(ones + 1, old_ones + 1, from.changes.size() - 1, y_step);
  for (Triplet& entry : change)
    entry.factor =
        scaled(entry.factor, times_power_of_two(1, (from.w_exponent - to.w_exponent) / 2));
}

void GramStream::merge(const GramStream& other, const PowerSums& stats) {
  for (std::size_t f = 0; f < function_ranges_.size(); ++f) {
    function_ranges_[f] = function_ranges_[f].joined(other.function_ranges_[f]);
  }
  cover(stats);
  const DoubleDouble y_step = other.spec_->units.y_step_to(spec_->units);
  const bool is_same = other.columns_ == columns_ && y_step.hi == 0;
  if (!is_same) list_change(other.columns_, columns_, y_step, change_);
  for (std::size_t cell = 0; cell < layout_.cells; ++cell) {
    const Gram& theirs = other.reducer_.cells[cell];
    reducer_.cells[cell].merge(is_same ? theirs : transformed(theirs));
  }
  float64_roundings_ = std::max(float64_roundings_, other.float64_roundings_);
}

void GramStream::serialize(Archive& archive, const PowerSums& stats) {
  if (archive.is_loading()) {
    columns_.basis = std::make_shared<AdaptiveBasis>(
        spec_->model, *spec_, stats.x_range(), axes_from(archive, spec_->inputs, spec_->units));
  } else {
    for (const NewtonBasis* axis : columns_.basis->axes()) archive.save(*axis);
  }
  archive(std::span(function_ranges_), std::span(columns_.changes), columns_.w_exponent,
          float64_roundings_);
  archive.require(float64_roundings_ >= (archive.version() >= 2 ? 0 : 1), "a count");
  archive.version() >= 2 ? archive(std::span(reducer_.cells)) : load_triangles(archive);
}

// Format 1 has R where later ones have RᵀR. The rows of R sum as rows of data do.
void GramStream::load_triangles(Archive& archive) {
  const std::size_t size = layout_.local_terms + 2;
  std::vector<DoubleDouble> rows(size * size);
  for (Gram& gram : reducer_.cells) {
    for (std::size_t j = 0; j < size; ++j) {
      for (std::size_t i = 0; i <= j; ++i) archive(rows[i * size + j].hi);
    }
    for (std::size_t i = 0; i < size; ++i)
      kernel().add_row_gram(&rows[i * size], to_dd(1), size, gram.products.data());
    for (std::size_t j = 0; j < size; ++j) gram.norms[j] = std::sqrt(gram.at(j, j).hi);
    gram.error = 8 * kDdRoundoff * static_cast<double>(size);
  }
}

std::vector<Gram> GramStream::cells_in(const ColumnBases& columns) const {
  std::vector<Triplet> change;
  std::vector<DoubleDouble> space;
  list_change(columns_, columns, {}, change);
  std::vector cells(layout_.cells, Gram(columns.basis->basis()->layout().local_terms + 2));
  for (std::size_t cell = 0; cell < cells.size(); ++cell)
    cells[cell].transform(reducer_.cells[cell], change, space);
  return cells;
}

GramSystem GramStream::system(const Model& model, const AxisSource& axes,
                              const PowerSums& stats) const {
  ColumnBases columns = columns_;
  columns.basis = std::make_shared<AdaptiveBasis>(model, *spec_, stats.x_range(), axes);
  std::shared_ptr<const Basis> basis = columns.basis->basis();
  if (!columns.basis->function_columns().empty()) {
    const auto term_of = [&](std::size_t f) {
      return layout_.term(0, columns.basis->function_columns()[f]);
    };
    std::vector<Range> ranges(layout_.terms());
    for (std::size_t f = 0; f < function_ranges_.size(); ++f)
      ranges[term_of(f)] = function_ranges_[f];
    const auto standardized = std::make_shared<StandardizedBasis>(basis, std::move(ranges));
    for (std::size_t f = 0; f < function_ranges_.size(); ++f)
      columns.changes[f] = standardized->changes()[term_of(f)];
    basis = standardized;
  }
  Solution unsolved(stats_of(stats), std::move(basis));
  columns.changes.back() = {unsolved.y_exponent, unsolved.y_offset};
  columns.w_exponent = unsolved.w_exponent;
  std::vector<Gram> cells = cells_in(columns);
  if (float64_roundings_ > 0) {
    // Householder's R is exact for columns that are each off by a small share of their length.
    unsolved.term_error =
        16 * kRoundoff *
        std::sqrt(float64_roundings_ + static_cast<double>(layout_.local_terms) + 4);
    double y_norm = 0;
    for (const Gram& gram : cells) y_norm = std::hypot(y_norm, gram.norms.back());
    unsolved.y_error += unsolved.term_error * y_norm;
  }
  return {std::move(unsolved), std::move(cells)};
}

NormalEquations GramStream::normal_equations(const PowerSums& stats) const {
  if (is_composite(spec_->model) && layout_.band > 0)
    throw InputError(
        "a stream keeps a large category or spline of a composite model in a form of its own, and "
        "has no normal equations to show");
  ColumnBases columns = columns_;
  columns.basis = std::make_shared<AdaptiveBasis>(spec_->model, *spec_, stats.x_range(),
                                                  AdaptiveBasis::user_powers(stats.box(), *spec_));
  for (Change& change : columns.changes) change.offset = 0;
  const int y_exponent = columns.changes.back().exponent;
  columns.changes.back().offset = -rounded(spec_->units.y_origin()) * power_of_two(-y_exponent);
  const std::vector<Gram> cells = cells_in(columns);

  // A user's column is ours over the factor that `to_user` gives its coefficient.
  const Basis& basis = *columns.basis->basis();
  const std::size_t terms = basis.terms();
  std::vector<DoubleDouble> factors(terms, to_dd(1));
  std::vector<double> unused(terms);
  std::vector<UserTerm> described(terms);
  basis.describe(unused, described);
  basis.to_user(factors, unused, {});
  for (std::size_t f = 0; f < columns.basis->function_columns().size(); ++f) {
    described[layout_.term(0, columns.basis->function_columns()[f])].exponent =
        -columns.changes[f].exponent;
  }
  NormalEquations equations{std::vector<double>(terms * terms), std::vector<double>(terms)};
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    for (std::size_t a = 0; a < layout_.local_terms; ++a) {
      const std::size_t j = layout_.term(cell, a);
      const int exponent = columns.w_exponent - described[j].exponent;
      const std::size_t position = basis.user_position(j);
      equations.right[position] += times_power_of_two(
          rounded(cells[cell].at(a, layout_.local_terms + 1) / factors[j]), exponent + y_exponent);
      for (std::size_t b = 0; b < layout_.local_terms; ++b) {
        const std::size_t k = layout_.term(cell, b);
        equations.matrix[position * terms + basis.user_position(k)] +=
            times_power_of_two(rounded(cells[cell].at(a, b) / (factors[j] * factors[k])),
                               exponent - described[k].exponent);
      }
    }
  }
  return equations;
}

}  // namespace leastwise::detail
