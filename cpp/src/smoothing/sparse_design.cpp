#include "smoothing/sparse_design.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "bases/indicator_basis.hpp"

namespace leastwise::detail {
namespace {

template <class T>
std::size_t place_in(std::vector<T>& known, const T& value) {
  const auto place = static_cast<std::size_t>(std::ranges::find(known, value) - known.begin());
  if (place == known.size()) known.push_back(value);
  return place;
}

CubicCell cubic_cell(const SplineBasis& spline, std::size_t cell, double start,
                     std::size_t degree) {
  CubicCell found{{}, start * spline.x_scale()};
  const std::vector<DoubleDouble> powers = spline.powers_about(cell, start);
  for (std::size_t power = 0; power <= degree; ++power) {
    for (std::size_t j = 0; j < kRunLength; ++j) {
      found.powers[power].hi[j] = powers[j * kRunLength + power].hi;
      found.powers[power].lo[j] = powers[j * kRunLength + power].lo;
    }
  }
  return found;
}

// Only the upper triangle is whole.
struct RunProducts {
  explicit RunProducts(std::size_t columns) : width(columns), parts(2 * columns * columns) {}

  void add(const SparseTile& tile) {
    kernel().add_run_products(tile, {parts.data(), parts.data() + width * width, width});
    rows += static_cast<double>(tile.rows);
  }

  void merge(const RunProducts& other) {
    for (std::size_t i = 0; i < width; ++i) {
      for (std::size_t j = i; j < width; ++j) {
        const DoubleDouble sum = at(i, j) + other.at(i, j);
        parts[i * width + j] = sum.hi;
        parts[(width + i) * width + j] = sum.lo;
      }
    }
    rows += other.rows;
  }

  void serialize(Archive& archive) { archive(std::span(parts), rows); }

  [[nodiscard]] DoubleDouble at(std::size_t i, std::size_t j) const {
    return {parts[i * width + j], parts[(width + i) * width + j]};
  }

  std::size_t width;
  std::vector<double> parts;
  double rows = 0;
};

}  // namespace

SparseDesign::SparseDesign(const CompositeBasis& basis, const Units& units) {
  for (const Family& family : basis.families()) {
    LocalFamily& own = families_.emplace_back(LocalFamily{family.input, 0, nullptr, {}});
    if (std::holds_alternative<Categorical>(family.part)) own.size = family.size;
    if (!std::holds_alternative<Smooth>(family.part)) continue;
    own.size = family.size;
    own.spline = spline_basis(family, units);
    const std::size_t cells = own.spline->layout().cells;
    for (std::size_t cell = 0; cell < cells; ++cell)
      own.cells.push_back(cubic_cell(*own.spline, cell, own.spline->knot(cell + 3), 3));
    own.cells.push_back(cubic_cell(*own.spline, 0, own.spline->knot(0), 1));
    own.cells.push_back(cubic_cell(*own.spline, cells - 1, own.spline->knot(cells + 3), 1));
  }
  struct Place {
    std::size_t group;
    std::size_t level = 0;  // among all the products of the group's categories
    std::size_t factor = 0;
    std::size_t member = 0;
  };
  std::vector<Place> places;
  std::vector<Term> dense{Term()};
  std::vector<std::pair<std::vector<std::size_t>, std::vector<std::size_t>>> keys(1);
  groups_.resize(1);
  for (const Term& term : basis.internal_terms()) {
    Group own;
    Place place{};
    Term rest;
    for (const Factor& factor : term) {
      if (factor.is_power || families_[factor.source].size == 0) {
        rest.push_back(factor);
        continue;
      }
      const LocalFamily& family = families_[factor.source];
      (family.spline ? own.smooths : own.categories).push_back(factor.source);
      std::size_t& index = family.spline ? place.member : place.level;
      index = index * family.size + factor.index;
    }
    place.group = place_in(keys, {own.categories, own.smooths});
    if (place.group == groups_.size()) groups_.push_back(own);
    place.factor = place_in(groups_[place.group].factors, place_in(dense, rest));
    places.push_back(place);
  }
  places.push_back({0, 0, place_in(groups_[0].factors, dense.size()), 0});
  dense_ = std::make_shared<CompositeBasis>(basis, std::move(dense), units);

  const auto product_of_sizes = [&](const std::vector<std::size_t>& families) {
    double product = 1;
    for (const std::size_t family : families)
      product *= static_cast<double>(families_[family].size);
    return static_cast<std::size_t>(std::min(product, 1e9));
  };
  for (Group& group : groups_) {
    group.first = width_;
    width_ += std::min(product_of_sizes(group.categories) * product_of_sizes(group.smooths),
                       std::size_t{1} << 30U) *
              group.factors.size();
    nonzeros_ += group.factors.size() << (2 * group.smooths.size());
  }
  if (width_ > 2 * kMaxSmoothTerms)
    throw InputError(text("the model's products have ", width_,
                          " combinations, above the limit of ", 2 * kMaxSmoothTerms,
                          " for one with a Smooth"));
  for (const Place& place : places) {
    const Group& group = groups_[place.group];
    columns_.push_back(group.first + place.member +
                       (place.level * group.factors.size() + place.factor) *
                           product_of_sizes(group.smooths));
  }
}

// Each part has sums of its own, which must stay small beside its rows.
TilePlan SparseDesign::plan(int w_exponent) const {
  return {.tile_rows = 128,
          .w_exponent = w_exponent,
          .nanoseconds_per_row = 10 + 0.3 * static_cast<double>(nonzeros_ * nonzeros_),
          .low_parts = true,
          .least_part_rows = std::max<std::size_t>(1024, width_ * width_)};
}

Gram SparseDesign::gram(const Rows& rows, ScaledColumn y, int w_exponent,
                        ParallelFor& runner) const {
  const RunProducts sums =
      reduce(rows, y, w_exponent, runner, [&] { return RunProducts(width()); });
  Gram found(columns_.size());
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    for (std::size_t i = 0; i <= j; ++i)
      found.at(i, j) =
          sums.at(std::min(columns_[i], columns_[j]), std::max(columns_[i], columns_[j]));
    found.norms[j] = std::sqrt(std::abs(found.at(j, j).hi));
  }
  found.error = 4 * kDdRoundoff * (sums.rows + 256);
  return found;
}

void SparseDesign::Workspace::check(const Block& block) const {
  for (const LocalFamily& family : design_.families_) {
    if (block.rows > 0 && family.size > 0 && !family.spline)
      check_levels(block, family.input, family.size);
  }
}

SparseDesign::Workspace::Slot& SparseDesign::Workspace::fresh_slot() {
  if (slots_used_ == slots_.size())
    slots_.push_back({std::vector<Run>(capacity_), std::vector<std::uint32_t>(capacity_)});
  return slots_[slots_used_++];
}

// Gives each smooth its B-splines, and the first of them as its start.
void SparseDesign::Workspace::locate(const Tile& tile) {
  const std::size_t rows = tile.design.rows;
  std::uint32_t* const pieces = fresh_slot().starts.data();
  for (std::size_t k = 0; k < locals_.size(); ++k) {
    const LocalFamily& family = design_.families_[k];
    if (!family.spline) continue;
    Slot& own = locals_[k];
    own.runs.resize(capacity_);
    own.starts.resize(capacity_);
    const Column x{tile.inputs[family.input], {}};
    family.spline->locate({.rows = rows, .x = {&x, 1}}, own.starts.data());
    const auto cells = static_cast<std::uint32_t>(family.cells.size() - 2);
    const Range ends = family.spline->ends();
    for (std::size_t i = 0; i < rows; ++i)
      pieces[i] = x.values[i] < ends.min   ? cells
                  : x.values[i] > ends.max ? cells + 1
                                           : own.starts[i];
    kernel().cubic_runs(family.cells.data(), pieces, x.values, family.spline->x_scale(), rows,
                        own.runs.data());
  }
}

// The starts count from the group's first column, in steps of all the products of its smooths.
RunColumn SparseDesign::Workspace::dense_runs(const Tile& tile, const Group& group,
                                              std::size_t first) {
  Slot& slot = fresh_slot();
  const std::size_t rows = tile.design.rows;
  const std::size_t length = std::min(kRunLength, group.factors.size() - first);
  for (std::size_t k = 0; k < length; ++k) {
    const std::size_t factor = group.factors[first + k];
    const DesignColumn term = factor < tile.design.terms
                                  ? tile.design.columns[factor]
                                  : DesignColumn{tile.y, nullptr, y_.scale, y_.offset, 0};
    for (std::size_t i = 0; i < rows; ++i) {
      const DoubleDouble value = Tile::value(term, i);
      slot.runs[i].hi[k] = value.hi;
      slot.runs[i].lo[k] = value.lo;
    }
  }
  std::fill_n(slot.starts.begin(), rows, 0);
  for (const std::size_t k : group.categories) {
    const LocalFamily& family = design_.families_[k];
    const auto size = static_cast<std::uint32_t>(family.size);
    for (std::size_t i = 0; i < rows; ++i)
      slot.starts[i] =
          slot.starts[i] * size + static_cast<std::uint32_t>(tile.inputs[family.input][i]);
  }
  for (std::uint32_t& start : std::span(slot.starts).first(rows))
    start = static_cast<std::uint32_t>(start * group.factors.size() + first);
  return {slot.runs.data(), slot.starts.data(), length};
}

// Lists each value of the runs times all the products of these smooths' B-splines.
void SparseDesign::Workspace::multiply(const RunColumn& by, std::span<const std::size_t> smooths,
                                       bool is_one, std::size_t rows) {
  if (smooths.empty()) return columns_.push_back(by);
  const auto size = static_cast<std::uint32_t>(design_.families_[smooths[0]].size);
  const Slot& own = locals_[smooths[0]];
  for (std::uint32_t lane = 0; lane < by.length; ++lane) {
    Slot& product = fresh_slot();
    if (!is_one) kernel().scale_runs(own.runs.data(), by.runs, lane, rows, product.runs.data());
    for (std::size_t i = 0; i < rows; ++i)
      product.starts[i] = (by.starts[i] + lane) * size + own.starts[i];
    multiply({(is_one ? own : product).runs.data(), product.starts.data(), kRunLength},
             smooths.subspan(1), false, rows);
  }
}

// Each slot serves the same purpose for every tile, so the lanes that it never uses stay zero.
SparseTile SparseDesign::Workspace::runs_of(const Tile& tile) {
  const std::size_t rows = tile.design.rows;
  slots_used_ = 0;
  columns_.clear();
  locate(tile);
  for (const Group& group : design_.groups_) {
    const std::size_t before = columns_.size();
    for (std::size_t first = 0; first < group.factors.size(); first += kRunLength) {
      multiply(dense_runs(tile, group, first), group.smooths,
               group.factors.size() == 1 && group.factors[0] == 0, rows);
    }
    for (const RunColumn& column : std::span(columns_).subspan(before)) {
      for (std::uint32_t& start : std::span(column.starts, rows))
        start += static_cast<std::uint32_t>(group.first);
    }
  }
  return {rows, columns_.size(), columns_.data(), tile.weights};
}

}  // namespace leastwise::detail
