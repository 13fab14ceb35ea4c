// A model multiplied out. Each term is then a product of powers of the inputs, and of members of
// families: the levels of a category, the B-splines of a spline, the waves of a period, or a
// function.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "leastwise/model.hpp"

namespace leastwise::detail {

struct Family {
  // Whether its members add up to one.
  [[nodiscard]] bool is_partition() const {
    return std::holds_alternative<Categorical>(part) || std::holds_alternative<Spline>(part) ||
           std::holds_alternative<Smooth>(part);
  }

  // Its breakpoints, or null.
  [[nodiscard]] const Spline* spline() const {
    const auto* const smooth = std::get_if<Smooth>(&part);
    return smooth != nullptr && smooth->knots() ? &*smooth->knots() : std::get_if<Spline>(&part);
  }

  Model::Part part;
  std::size_t input;  // a function knows its own
  std::size_t size;
};

struct Factor {
  auto operator<=>(const Factor&) const = default;

  bool is_power;
  std::size_t source;  // an input, or a family
  std::size_t index;   // an exponent, or a member
};

// In the order in which the model gives them. The empty product is the constant.
using Term = std::vector<Factor>;

struct Expansion {
  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& inputs) const;

  // Terms that add up to one, if the model has such.
  [[nodiscard]] std::vector<std::size_t> constant_terms() const;

  // The position of each of a family's members as a term by itself, or the number of terms.
  [[nodiscard]] std::vector<std::size_t> positions_of(std::size_t family) const;

  // The largest partition that is worth treating as a band. It is in no product, and the model has
  // all its members, or the constant in place of the first.
  [[nodiscard]] std::optional<std::size_t> leading_family() const;

  std::vector<Family> families;
  std::vector<Term> terms;
};

Expansion expand(const Model& model, std::size_t inputs);

// As many as its columns and tensor degrees call for.
std::size_t least_inputs(const Model& model);

}  // namespace leastwise::detail
