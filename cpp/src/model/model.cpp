// Checks the parameters of each kind of model.
#include "leastwise/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "leastwise/errors.hpp"
#include "model/smooths.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using detail::count_of;
using detail::text;

std::size_t checked_degree(std::int64_t degree, std::int64_t limit) {
  if (degree < 0) throw InputError(text("degree must not be negative, got ", degree));
  if (degree > limit) throw InputError(text("degree ", degree, " is above the limit of ", limit));
  return static_cast<std::size_t>(degree);
}

}  // namespace

Polynomial::Polynomial(std::int64_t degree, bool intercept)
    : degree_(checked_degree(degree, kMaxDegree)), intercept_(intercept) {
  if (degree == 0 && !intercept) {
    throw InputError("a polynomial of degree 0 without an intercept has no terms");
  }
}

Polynomial Polynomial::tensor(const std::vector<std::int64_t>& degrees, bool intercept) {
  if (degrees.empty()) throw InputError("a tensor product needs at least one degree");
  std::vector<std::size_t> checked;
  std::int64_t total = 0;
  for (const std::int64_t degree : degrees) {
    checked.push_back(checked_degree(degree, kMaxDegree));
    total += degree;
  }
  Polynomial polynomial(total, intercept);
  polynomial.degrees_ = std::move(checked);
  static_cast<void>(Model(polynomial).terms(degrees.size()));
  return polynomial;
}

Fourier::Fourier(double period, std::int64_t harmonics, Quantity quantity)
    : period_(period), harmonics_(static_cast<std::size_t>(harmonics)), quantity_(quantity) {
  if (quantity == Quantity::kTime) throw InputError("period must be a duration, got a time");
  if (!std::isfinite(period) || period <= 0) {
    throw InputError(text("period must be positive and finite, got ", period));
  }
  if (harmonics < 1) throw InputError(text("harmonics must be at least 1, got ", harmonics));
  static_cast<void>(Model(*this).terms());
}

Spline Spline::on(const View& knots, std::int64_t degree) {
  std::vector<double> values(knots.size());
  std::vector<double> rests(knots.size());
  knots.read(0, values.size(), values.data());
  for (std::size_t i = 0; i < values.size(); ++i) knots.shifted(values[i]).read(i, 1, &rests[i]);
  return {std::move(values), std::move(rests), knots.quantity(), degree};
}

Spline::Spline(std::vector<double> knots, std::vector<double> rests, Quantity quantity,
               std::int64_t degree)
    : knots_(std::move(knots)),
      rests_(std::move(rests)),
      quantity_(quantity),
      degree_(checked_degree(degree, kMaxSplineDegree)) {
  rests_.resize(knots_.size());
  if (knots_.size() < 2) {
    throw InputError(text("a spline needs at least 2 knots, got ", knots_.size()));
  }
  for (std::size_t i = 0; i < knots_.size(); ++i) {
    if (!std::isfinite(knots_[i] + rests_[i]))
      throw InputError(text("knot ", i, " is ", knots_[i]));
    if (i > 0 && std::pair(knots_[i], rests_[i]) <= std::pair(knots_[i - 1], rests_[i - 1])) {
      throw InputError(
          text("knots must increase, but knot ", i, " is ", knots_[i], " after ", knots_[i - 1]));
    }
  }
  static_cast<void>(Model(*this).terms());
}

Smooth::Smooth(std::optional<double> lam) : lam_(lam) {
  if (lam && !(*lam >= 0 && std::isfinite(*lam)))
    throw InputError(text("lam must be finite and not negative, got ", *lam));
}

Smooth::Smooth(Spline knots, std::optional<double> lam) : Smooth(lam) {
  if (knots.degree() != 3)
    throw InputError(text("a Smooth is cubic, but its spline has degree ", knots.degree()));
  knots_ = std::move(knots);
  static_cast<void>(Model(*this).terms());
}

Function::Function(std::string name, Callback callback, std::uint64_t identity)
    : name_(std::move(name)),
      callback_(std::make_shared<const Callback>(std::move(callback))),
      identity_(identity) {
  if (!*callback_) throw InputError(text("basis function ", name_, " is empty"));
}

Function Function::with_parameters(std::vector<std::string> names, std::size_t required) const {
  Function named = *this;
  named.required_ = std::min(std::max<std::size_t>(required, 1), names.size());
  named.parameters_ = std::move(names);
  return named;
}

Function Function::of_columns(std::vector<std::size_t> columns) const {
  Function chosen = *this;
  chosen.columns_ = std::move(columns);
  return chosen;
}

Function Function::bound_to(std::span<const std::string> input_names) const {
  const auto column_of = [&](const std::string& parameter) {
    return static_cast<std::size_t>(std::ranges::find(input_names, parameter) -
                                    input_names.begin());
  };
  std::vector<std::size_t> columns;
  for (const std::string& parameter : parameters_) {
    const auto count = std::ranges::count(input_names, parameter);
    if (count == 0) break;
    if (count > 1) {
      throw InputError(text("basis function ", name_, " takes ", parameter, ", but ", count,
                            " columns have that name; rename them"));
    }
    columns.push_back(column_of(parameter));
  }
  if (!columns.empty() && columns.size() >= required_) {
    const bool takes_all_in_order =
        columns.size() == input_names.size() && std::ranges::is_sorted(columns);
    return of_columns(takes_all_in_order ? std::vector<std::size_t>() : std::move(columns));
  }
  // The inputs then go by position, which no name may contradict.
  for (std::size_t k = 0; k < std::min(parameters_.size(), input_names.size()); ++k) {
    const std::size_t column = column_of(parameters_[k]);
    if (column == k || column == input_names.size()) continue;
    throw InputError(text("basis function ", name_, " would get the column ", input_names[k],
                          " as its parameter ", parameters_[k], ", because no column is named ",
                          parameters_[columns.size()], "; name every parameter after a column"));
  }
  return *this;
}

void Function::operator()(std::span<const double* const> x, std::span<double> out) const {
  if (columns_.empty()) return (*callback_)(x, out);
  std::vector<const double*> chosen(columns_.size());
  for (std::size_t k = 0; k < columns_.size(); ++k) {
    if (columns_[k] >= x.size()) {
      throw InputError(text("basis function ", name_, " takes input ", columns_[k], ", but x has ",
                            count_of(x.size(), "column")));
    }
    chosen[k] = x[columns_[k]];
  }
  (*callback_)(chosen, out);
}

Model::Model(std::vector<Part> parts) : size_(parts.size()) {
  if (parts.empty()) throw InputError("a model needs at least one term");
  const auto owner = std::make_shared<const std::vector<Part>>(std::move(parts));
  parts_ = {owner, owner->data()};
}

bool Model::operator==(const Model& other) const {
  return std::ranges::equal(parts(), other.parts());
}

Categorical::Categorical(std::vector<std::string> levels) : levels_(std::move(levels)) {
  if (levels_.empty()) throw InputError("a category needs at least one level");
  if (levels_.size() > kMaxTerms)
    throw InputError(text(levels_.size(), " levels are above the limit of ", kMaxTerms,
                          " terms; absorb them instead"));
}

bool Composite::operator==(const Composite& other) const {
  return kind == other.kind && models == other.models && positions == other.positions;
}

Model sum_of(std::span<const Model> models) {
  std::vector<Model::Part> parts;
  bool has_constant = false;
  for (const Model& model : models) {
    for (const Model::Part& part : model.parts()) {
      const Model alone(std::vector{part});
      const auto* const polynomial = std::get_if<Polynomial>(&part);
      const bool spans = std::holds_alternative<Absorbed>(part) || detail::has_constant(alone);
      if (!spans || !std::exchange(has_constant, true) || detail::has_smooth(alone)) {
        parts.push_back(part);
      } else if (polynomial == nullptr || polynomial->degree() > 0) {
        parts.push_back(without(alone, {detail::first_of_constant(alone)}).parts()[0]);
      }
    }
  }
  return Model(std::move(parts));
}

Model operator+(const Model& a, const Model& b) { return sum_of(std::array{a, b}); }

Model operator*(const Model& a, const Model& b) {
  return Composite{Composite::Kind::kProduct, {a, b}, {}};
}

Model of_columns(const Model& model, std::vector<std::size_t> columns) {
  if (columns.empty()) throw InputError("a model needs at least one column");
  static_cast<void>(model.terms(columns.size()));
  return Composite{Composite::Kind::kOfColumns, {model}, std::move(columns)};
}

Model without(const Model& model, std::vector<std::size_t> terms) {
  std::ranges::sort(terms);
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  return Composite{Composite::Kind::kWithout, {model}, std::move(terms)};
}

}  // namespace leastwise
