#include "model/terms.hpp"

#include <algorithm>
#include <numeric>

#include "leastwise/errors.hpp"
#include "model/expansion.hpp"
#include "model/smooths.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace detail {
namespace {

// Appends every monomial that extends `start` by `degree` more, in inputs from `first` on.
// `room[i]` is the most that the inputs from i on can take.
void extend(Monomial& start, std::size_t first, std::size_t degree,
            const std::vector<std::size_t>& room, std::vector<Monomial>& out) {
  if (degree == 0) {
    out.push_back(start);
    return;
  }
  for (std::size_t input = first; room[input] >= degree; ++input) {
    const std::size_t most = std::min(degree, room[input] - room[input + 1]);
    for (std::size_t exponent = most; exponent > 0; --exponent) {
      start.push_back({input, exponent});
      extend(start, input + 1, degree - exponent, room, out);
      start.pop_back();
    }
  }
}

void require_one_input(const char* model, std::size_t inputs) {
  if (inputs != 1)
    throw InputError(text(model, " takes one input, but x has ", inputs, " columns"));
}

// Counts are doubles, since a polynomial in many inputs has more terms than an integer holds.
double count_terms(const Polynomial& polynomial, std::size_t inputs) {
  const std::vector<std::size_t>& degrees = polynomial.degrees();
  if (!degrees.empty() && degrees.size() != inputs) {
    throw InputError(text("the polynomial has ", count_of(degrees.size(), "degree"), ", but x has ",
                          count_of(inputs, "column")));
  }
  double count = 1;
  for (const std::size_t degree : degrees) count *= static_cast<double>(degree + 1);
  for (std::size_t i = 1; degrees.empty() && i <= std::min(inputs, polynomial.degree()); ++i) {
    count = count * static_cast<double>(std::max(inputs, polynomial.degree()) + i) /
            static_cast<double>(i);
  }
  return polynomial.intercept() ? count : count - 1;
}

double count_terms(const Fourier& fourier, std::size_t inputs) {
  require_one_input("Fourier", inputs);
  return 2 * static_cast<double>(fourier.harmonics());
}

double count_terms(const Spline& spline, std::size_t inputs) {
  require_one_input("Spline", inputs);
  return static_cast<double>(spline.knots().size() + spline.degree() - 1);
}

// The exact spline is solved as a constant and a curve.
double count_terms(const Smooth& smooth, std::size_t inputs) {
  require_one_input("Smooth", inputs);
  return smooth.knots() ? count_terms(*smooth.knots(), 1) : 2;
}

double count_terms(const Function& /*function*/, std::size_t /*inputs*/) { return 1; }

double count_terms(const Categorical& categorical, std::size_t inputs) {
  require_one_input("Categorical", inputs);
  return static_cast<double>(categorical.levels().size());
}

void check_columns(std::span<const std::size_t> columns, std::size_t inputs) {
  for (const std::size_t column : columns) {
    if (column >= inputs)
      throw InputError(
          text("the model takes input ", column, ", but x has ", count_of(inputs, "column")));
  }
}

double count_terms(const Absorbed& absorbed, std::size_t inputs) {
  check_columns(absorbed.columns, inputs);
  if (absorbed.columns.empty() || absorbed.levels.size() != absorbed.columns.size())
    throw InputError("absorbed effects need a count of levels for each of their inputs");
  return 0;
}

double count_terms(const Model& model, std::size_t inputs);

double count_terms(const Composite& composite, std::size_t inputs) {
  const auto& [kind, models, positions] = composite;
  const bool is_product =
      kind == Composite::Kind::kProduct || kind == Composite::Kind::kReversedProduct;
  if (models.empty() || (!is_product && models.size() > 1))
    throw InputError("a part is made of the wrong number of models");
  if (kind == Composite::Kind::kOfColumns) {
    check_columns(positions, inputs);
    return positions.empty() ? 0 : count_terms(models[0], positions.size());
  }
  double count = 1;
  for (const Model& model : models) count *= count_terms(model, inputs);
  if (count > kMaxTerms || positions.empty()) return count;
  if (static_cast<double>(positions.back()) >= count ||
      std::ranges::adjacent_find(positions, std::greater_equal()) != positions.end())
    throw InputError(text("the terms to leave out must rise, and lie below ", count));
  return count - static_cast<double>(positions.size());
}

double count_terms(const Model& model, std::size_t inputs) {
  double count = 0;
  for (const Model::Part& part : model.parts())
    count += std::visit([&](const auto& kind) { return count_terms(kind, inputs); }, part);
  return count;
}

using Names = std::vector<std::string>;

void add_names(const Polynomial& polynomial, const Names& inputs, Names& names) {
  for (const Monomial& monomial : monomials(polynomial, inputs.size())) {
    std::string name;
    for (const Power& power : monomial) {
      if (!name.empty()) name += '*';
      name += name_of_power(inputs[power.input], power.exponent, monomial.size() == 1);
    }
    names.push_back(monomial.empty() ? "1" : name);
  }
}

void add_names(const Fourier& fourier, const Names& /*inputs*/, Names& names) {
  for (std::size_t harmonic = 1; harmonic <= fourier.harmonics(); ++harmonic) {
    names.push_back(text("sin ", harmonic));
    names.push_back(text("cos ", harmonic));
  }
}

void add_names(const Spline& spline, const Names& /*inputs*/, Names& names) {
  const auto count = static_cast<std::size_t>(count_terms(spline, 1));
  for (std::size_t j = 0; j < count; ++j) names.push_back(text('B', j));
}

void add_names(const Function& function, const Names& /*inputs*/, Names& names) {
  names.push_back(function.name());
}

// The others are named as they are expanded.
void add_names(const auto& /*part*/, const Names& /*inputs*/, Names& /*names*/) {}

template <class Kind>
bool has_part(const Model& model) {
  return std::ranges::any_of(
      model.parts(), [](const Model::Part& part) { return std::holds_alternative<Kind>(part); });
}

bool part_leads(const Model::Part& shorter, const Model::Part& longer, std::size_t inputs) {
  if (shorter.index() != longer.index()) return false;
  if (const auto* const low = std::get_if<Polynomial>(&shorter)) {
    const auto& high = std::get<Polynomial>(longer);
    if (inputs == 1 || (low->degrees().empty() && high.degrees().empty())) {
      return low->intercept() == high.intercept() && low->degree() <= high.degree();
    }
  } else if (const auto* const few = std::get_if<Fourier>(&shorter)) {
    const auto& many = std::get<Fourier>(longer);
    return few->period() == many.period() && few->quantity() == many.quantity() &&
           few->harmonics() <= many.harmonics();
  }
  return shorter == longer;
}

}  // namespace

std::vector<Monomial> monomials(const Polynomial& polynomial, std::size_t inputs) {
  std::vector<std::size_t> room(inputs + 1);
  for (std::size_t i = inputs; i-- > 0;) {
    room[i] = room[i + 1] + degree_in(polynomial, i);
  }
  std::vector<Monomial> all;
  Monomial start;
  for (std::size_t degree = polynomial.intercept() ? 0 : 1; degree <= polynomial.degree();
       ++degree) {
    extend(start, 0, degree, room, all);
  }
  return all;
}

bool has_constant(const Model& model) {
  return std::ranges::any_of(model.parts(), [](const Model::Part& part) {
    if (const auto* const polynomial = std::get_if<Polynomial>(&part))
      return polynomial->intercept();
    const auto* const composite = std::get_if<Composite>(&part);
    if (composite == nullptr) return Family{part, 0, 0}.is_partition();
    const bool drops =
        composite->kind >= Composite::Kind::kWithout && !composite->positions.empty();
    return !drops && std::ranges::all_of(composite->models, has_constant);
  });
}

std::size_t first_of_constant(const Model& model) {
  const auto* const composite = std::get_if<Composite>(model.parts().data());
  if (composite == nullptr) return 0;
  const Expansion expansion = expand(model, least_inputs(model));
  const std::vector<std::size_t> members = expansion.constant_terms();
  return members.empty() ? 0 : members[0];
}

bool is_composite(const Model& model) {
  return has_part<Composite>(model) || has_part<Categorical>(model) || has_part<Absorbed>(model) ||
         has_part<Smooth>(model);
}

const Absorbed* absorbed_in(const Model& model) {
  const auto* const composite = std::get_if<Composite>(model.parts().data());
  return composite != nullptr && composite->kind >= Composite::Kind::kWithout
             ? absorbed_in(composite->models[0])
             : std::get_if<Absorbed>(model.parts().data());
}

std::span<const std::size_t> unfitted_terms(const Model& model) {
  const auto* const composite = std::get_if<Composite>(model.parts().data());
  if (model.parts().size() > 1 || composite == nullptr ||
      composite->kind != Composite::Kind::kWithNan)
    return {};
  return composite->positions;
}

std::string name_of_power(const std::string& input, std::size_t exponent, bool is_alone) {
  const bool is_enclosed =
      input.starts_with('`') || (input.starts_with('(') && input.ends_with(')'));
  const bool quotes = input == "1" || ((exponent > 1 || !is_alone) && !is_enclosed &&
                                       input.find_first_of("+-*/^") != std::string::npos);
  return (quotes ? '`' + input + '`' : input) + (exponent > 1 ? text('^', exponent) : "");
}

std::string period_suffix(const Fourier& fourier) {
  const bool is_timed = fourier.quantity() == Quantity::kDuration;
  return text(" (period ", fourier.period() / (is_timed ? 1e9 : 1), is_timed ? " s)" : ")");
}

bool is_linear(const Model& model) {
  const Polynomial* const polynomial = as_univariate_polynomial(model, 1);
  return polynomial != nullptr && polynomial->degree() == 1;
}

bool is_banded(const Model& model, std::size_t inputs) {
  return is_composite(model) ? expand(model, inputs).leading_family().has_value()
                             : has_part<Spline>(model);
}

bool has_functions(const Model& model) {
  return std::ranges::any_of(model.parts(), [](const Model::Part& part) {
    const auto* const composite = std::get_if<Composite>(&part);
    return composite != nullptr ? std::ranges::any_of(composite->models, has_functions)
                                : std::holds_alternative<Function>(part);
  });
}

Model bound_to(const Model& model, std::span<const std::string> input_names) {
  if (input_names.empty() || !has_functions(model)) return model;
  std::vector<Model::Part> parts(model.parts().begin(), model.parts().end());
  for (Model::Part& part : parts) {
    if (auto* const function = std::get_if<Function>(&part))
      *function = function->bound_to(input_names);
  }
  return Model(std::move(parts));
}

const Polynomial* as_univariate_polynomial(const Model& model, std::size_t inputs) {
  return inputs == 1 && model.parts().size() == 1 ? std::get_if<Polynomial>(model.parts().data())
                                                  : nullptr;
}

bool leads(const Model& shorter, const Model& longer, std::size_t inputs) {
  // A spline's terms are factored first, wherever it stands.
  if (has_part<Spline>(longer) || is_composite(longer)) return shorter == longer;
  const std::size_t last = shorter.parts().size() - 1;
  return last < longer.parts().size() &&
         std::ranges::equal(shorter.parts().first(last), longer.parts().first(last)) &&
         part_leads(shorter.parts()[last], longer.parts()[last], inputs);
}

std::vector<std::string> input_names(std::span<const std::string> given, std::size_t inputs) {
  if (!given.empty()) return {given.begin(), given.end()};
  if (inputs == 1) return {"x"};
  std::vector<std::string> names(inputs);
  for (std::size_t i = 0; i < inputs; ++i) names[i] = text('x', i);
  return names;
}

}  // namespace detail

std::size_t Model::terms(std::size_t inputs) const {
  const Polynomial* const curve = detail::as_univariate_polynomial(*this, inputs);
  if (curve != nullptr && curve->degrees().empty()) return detail::terms_of(*curve);
  const double count = detail::count_terms(*this, inputs);
  if (count > kMaxSmoothTerms && detail::has_smooth(*this)) {
    throw InputError(detail::text("the model has ", count, " terms, above the limit of ",
                                  kMaxSmoothTerms, " for one with a Smooth; give fewer knots"));
  }
  if (count > kMaxTerms) {
    throw InputError(
        detail::text("the model has ", count, " terms, above the limit of ", kMaxTerms));
  }
  return static_cast<std::size_t>(count);
}

std::vector<std::string> Model::names(const std::vector<std::string>& inputs) const {
  std::vector<std::string> names;
  names.reserve(terms(inputs.size()));
  if (detail::is_composite(*this)) return detail::expand(*this, inputs.size()).names(inputs);
  const auto is_fourier = [](const Part& part) { return std::holds_alternative<Fourier>(part); };
  const bool several_periods = std::ranges::count_if(parts(), is_fourier) > 1;
  for (const Part& part : parts()) {
    const std::size_t first = names.size();
    std::visit([&](const auto& kind) { detail::add_names(kind, inputs, names); }, part);
    for (std::size_t j = first; several_periods && is_fourier(part) && j < names.size(); ++j) {
      names[j] += detail::period_suffix(std::get<Fourier>(part));
    }
  }
  return names;
}

}  // namespace leastwise
