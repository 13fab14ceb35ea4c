// Closes in on many sign changes at once, with one call of the function for each round.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace leastwise::detail {

// The function has opposite signs at a and b, or is zero at one of them.
struct Bracket {
  double a;
  double b;
  double at_a;
  double at_b;
};

// Gives the function of bracket which[i] at x[i].
using BracketFunction = std::function<std::vector<double>(std::span<const double> x,
                                                          std::span<const std::size_t> which)>;

// Each root, to the last place.
std::vector<double> close_brackets(std::span<const Bracket> brackets,
                                   const BracketFunction& function);

}  // namespace leastwise::detail
