// A basis spans the same functions as the user's model, in a form that suits the arithmetic.
// Fits are solved, stored and evaluated in it, and rewritten in the user's terms only for show.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/kernel.hpp"
#include "rows.hpp"

namespace leastwise::detail {

// What is known of one of the user's terms.
struct UserTerm {
  int exponent;  // its coefficient is 2^exponent times what `to_user` gives
  double least;  // bounds on its root mean square over the data, in `to_user`'s units
  double greatest;
};

class Basis {
 public:
  Basis() = default;
  Basis(const Basis&) = delete;
  Basis& operator=(const Basis&) = delete;
  virtual ~Basis() = default;

  [[nodiscard]] virtual std::size_t terms() const = 0;

  // Whether the first term is the constant one.
  [[nodiscard]] virtual bool starts_with_one() const = 0;

  // Whether it is a polynomial that lacks none of its lower powers.
  [[nodiscard]] virtual bool is_full_polynomial() const = 0;

  // Scratch columns that `fill` needs.
  [[nodiscard]] virtual std::size_t scratch_columns() const = 0;

  // Points `out` at each term's values on the block's rows.
  virtual void fill(const Block& block, Columns scratch, std::span<Term> out) const = 0;

  // out = y_scale·Σ coef[j]·term j
  virtual void evaluate(std::span<const Pair> coef, double y_scale, const double* x,
                        std::size_t size, double* out) const = 0;

  // Rewrites coefficients in the user's terms, and bounds on their errors with them.
  virtual void to_user(std::span<Pair> coef, std::span<double> bounds) const = 0;

  virtual void describe(std::span<UserTerm> out) const = 0;
};

}  // namespace leastwise::detail
