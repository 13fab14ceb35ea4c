// Which terms a model has.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "leastwise/model.hpp"

namespace leastwise::detail {

struct Power {
  std::size_t input;
  std::size_t exponent;

  auto operator<=>(const Power&) const = default;
};

// A product of powers, in the order of the inputs. The empty product is the constant.
using Monomial = std::vector<Power>;

std::vector<Monomial> monomials(const Polynomial& polynomial, std::size_t inputs);

inline std::size_t degree_in(const Polynomial& polynomial, std::size_t input) {
  return polynomial.degrees().empty() ? polynomial.degree() : polynomial.degrees()[input];
}

// The number of terms in one input.
inline std::size_t terms_of(const Polynomial& polynomial) {
  return polynomial.degree() + (polynomial.intercept() ? 1 : 0);
}

// Whether the built-in terms span a constant.
bool has_constant(const Model& model);

// The first of the terms that add up to it. This is zero unless a factor starts with other terms.
std::size_t first_of_constant(const Model& model);

// Whether it has categories, smooths, absorbed effects or parts that are made of others.
bool is_composite(const Model& model);

// The model's absorbed effects, or null.
const Absorbed* absorbed_in(const Model& model);

// The terms that a Fit lists with coefficients of NaN.
std::span<const std::size_t> unfitted_terms(const Model& model);

// As in R, backticks keep a name from being read as a number or as arithmetic.
std::string name_of_power(const std::string& input, std::size_t exponent, bool is_alone);

// What tells a Fourier term from those of other periods.
std::string period_suffix(const Fourier& fourier);

// Whether it is a single polynomial of first degree.
bool is_linear(const Model& model);

// Whether its basis has cells: those of a spline, or the levels of a large category.
bool is_banded(const Model& model, std::size_t inputs);

// Whether the model has the caller's functions. It must then be evaluated on the calling thread.
bool has_functions(const Model& model);

// The model with each function tied to the inputs that its parameters name.
Model bound_to(const Model& model, std::span<const std::string> input_names);

// The model itself if it is a single polynomial in one input, else null.
const Polynomial* as_univariate_polynomial(const Model& model, std::size_t inputs);

// Whether `longer` starts with all the terms of `shorter`, in a way that one factorisation serves.
bool leads(const Model& shorter, const Model& longer, std::size_t inputs);

// `given` if it is not empty, else x, or x0, x1, ...
std::vector<std::string> input_names(std::span<const std::string> given, std::size_t inputs);

}  // namespace leastwise::detail
