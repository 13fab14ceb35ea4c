#include "data/rows.hpp"

#include <algorithm>
#include <cmath>

#include "data/distributed_pass.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

std::string column_name(const Rows& rows, std::size_t column) {
  if (column < rows.input_names.size()) return rows.input_names[column];
  if (column < rows.x.size()) return rows.x.size() == 1 ? "x" : text("column ", column, " of x");
  if (column == rows.x.size()) return "y";
  if (column > rows.x.size() + 1) return column == rows.x.size() + 2 ? "sigma_x" : "cluster";
  return rows.weighting == Weighting::kSigma ? "sigma" : "weights";
}

View zeros(std::size_t size) {
  static constexpr double kZero = 0;
  return {&kZero, size, 0};
}

std::size_t count_row_major(std::span<const View> columns) {
  const double* const first = columns.size() > 1 ? columns[0].doubles() : nullptr;
  std::size_t count = 1;
  while (first != nullptr && count < columns.size() && columns[count].doubles() == first + count &&
         columns[count].byte_stride() == columns[0].byte_stride())
    ++count;
  return count > 1 ? count : 0;
}

void check_output_size(const Rows& rows, std::size_t size) {
  if (rows.size() == size) return;
  throw InputError(
      text("lengths differ: x has ", count_of(rows.size(), "value"), " and the output has ", size));
}

Rows Rows::of(const Inputs& x, const View& y, const Options& options) {
  Rows rows;
  rows.x = x.columns();
  rows.y = y;
  rows.input_names = options.input_names;
  rows.nan_policy = options.nan_policy;
  rows.relay = options.relay;
  if (rows.relay != nullptr) rows.first_row = rows.relay->first_row;
  const auto weigh_by = [&](const std::optional<View>& given, Weighting kind) {
    if (!given) return;
    if (rows.weights != nullptr) throw InputError("give weights or sigma, not both");
    rows.weights = &*given;
    rows.weighting = kind;
  };
  weigh_by(options.weights, Weighting::kRelative);
  weigh_by(options.sigma, Weighting::kSigma);
  weigh_by(options.root_weights, Weighting::kRoot);
  const auto check_length = [&](const View& view, std::size_t column) {
    if (view.size() == y.size()) return;
    throw InputError(text("lengths differ: ", column_name(rows, column), " has ",
                          count_of(view.size(), "value"), " and y has ", y.size()));
  };
  if (rows.x.empty()) throw InputError("x has no columns");
  const auto check_labels = [&](std::size_t count, const char* noun) {
    if (count == 0 || count == rows.x.size()) return;
    throw InputError(
        text("x has ", count_of(rows.x.size(), "column"), " but ", count_of(count, noun)));
  };
  check_labels(options.input_names.size(), "name");
  check_labels(options.input_units.size(), "unit");
  for (std::size_t column = 0; column < rows.x.size(); ++column) {
    check_length(rows.x[column], column);
  }
  if (options.clusters) check_length(*options.clusters, rows.x.size() + 3);
  if (options.sigma_x) check_length(*options.sigma_x, rows.x.size() + 2);
  if (rows.weights == nullptr) return rows;
  check_length(*rows.weights, rows.x.size() + 1);
  const Quantity given = rows.weights->quantity();
  const bool times_the_y = rows.weighting == Weighting::kSigma && given == Quantity::kDuration &&
                           y.quantity() != Quantity::kNumber;
  if (given != Quantity::kNumber && !times_the_y) {
    throw InputError(
        text(column_name(rows, rows.x.size() + 1), " must be numbers, got ", name_of(given)));
  }
  return rows;
}

Rows Rows::of_points(const Inputs& x) {
  return of(x, zeros(x.columns().empty() ? 0 : x.columns()[0].size()),
            {.nan_policy = NanPolicy::kOmit});
}

void Rows::read_in(const Units& new_units, std::shared_ptr<std::vector<View>> space) {
  units = &new_units;
  const auto is_number = [](const View& view) { return view.quantity() == Quantity::kNumber; };
  if (new_units.are_plain() && is_number(y) && std::ranges::all_of(x, is_number)) return;
  auto views = space ? std::move(space) : std::make_shared<std::vector<View>>();
  views->clear();
  for (std::size_t i = 0; i < x.size(); ++i) views->push_back(new_units.axis(i).adapt(x[i]));
  if (weights != nullptr && !is_number(*weights)) {
    weights = &views->emplace_back(weights->shifted(0, new_units.y.unit));
  }
  x = std::span(*views).first(x.size());
  y = new_units.y.adapt(y, new_units.y.unit);
  adapted = std::move(views);
}

Rows Rows::restricted_to(const Subset& some) const {
  Rows rows = *this;
  rows.subset = some;
  rows.all_usable = false;
  return rows;
}

Rows Rows::slice(std::size_t first, std::size_t count) const {
  auto views = std::make_shared<std::vector<View>>();
  for (const View& column : x) views->push_back(column.slice(first, count));
  Rows rows = *this;
  rows.x = *views;
  rows.y = y.slice(first, count);
  rows.first_row += first;
  rows.adapted = std::move(views);
  return rows;
}

Units choose_units(const Rows& rows, std::span<const Model> models, const Options& options) {
  const std::optional<double> time_unit = options.time_unit;
  if (time_unit && (!std::isfinite(*time_unit) || *time_unit <= 0)) {
    throw InputError(text("time_unit must be positive and finite, got ", *time_unit));
  }
  if (rows.relay == nullptr && !may_need_origin(rows.y) &&
      std::ranges::none_of(rows.x, may_need_origin)) {
    return {.x = {}, .y = {}, .unit_given = time_unit.has_value()};
  }
  const double unit = time_unit == kYear ? year_of_calendar(options) : time_unit.value_or(1e9);
  const auto axis_for = [&](const View& column, bool shift) {
    const double origin = shift ? origin_for(column) : 0;
    return Axis{column.quantity(), std::isnan(origin) ? 0 : origin,
                column.quantity() == Quantity::kNumber ? 1 : unit};
  };
  Units units{.x = {}, .y = {}, .unit_given = time_unit.has_value()};
  for (std::size_t input = 0; input < rows.x.size(); ++input) {
    const Axis axis = axis_for(rows.x[input], true);
    if (axis == Axis{}) continue;
    units.x.resize(rows.x.size());
    units.x[input] = axis;
  }
  units.y = axis_for(rows.y, std::ranges::all_of(models, has_constant));
  if (rows.relay == nullptr) return units;

  // The first part that has anything to say decides for all.
  struct Agreement {
    void merge(const Agreement& other) {
      const auto origins = [](const Units& of) {
        return std::pair(std::ranges::count_if(of.x, &Axis::origin) + (of.y.origin != 0),
                         !of.are_plain());
      };
      if (origins(other.units) > origins(units)) units = other.units;
    }
    void serialize(Archive& archive) { archive(units); }

    Units units;
  };
  return relay_pass(
             *rows.relay, [] { return Agreement{}; }, [&] { return Agreement{units}; })
      .units;
}

}  // namespace leastwise::detail
