// A basis spans the same functions as the user's model, in a form that suits the arithmetic.
// Fits are solved, stored and evaluated in it, and rewritten in the user's terms only for show.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/block_reader.hpp"
#include "kernels/kernel_table.hpp"
#include "leastwise/model.hpp"

namespace leastwise::detail {

// Which terms a row can touch. Each row lies in one cell, and in cell c only the `band` terms from
// c on and the dense terms at the end are nonzero. Only a spline has more than one cell.
struct Layout {
  [[nodiscard]] std::size_t terms() const { return cells - 1 + local_terms; }

  [[nodiscard]] std::size_t term(std::size_t cell, std::size_t local) const {
    return local + (local < band ? cell : cells - 1);
  }

  std::size_t local_terms;
  std::size_t cells = 1;
  std::size_t band = 0;
};

// Rows of one cell. The values of the basis' functions follow the inputs.
struct Points {
  std::size_t rows;
  std::size_t cell;
  std::span<const double* const> columns;
};

// The constant function is `coefficient` times the sum of `count` terms from `first`.
struct Constant {
  void add(DoubleDouble amount, std::span<DoubleDouble> coef) const {
    for (DoubleDouble& value : coef.subspan(first, count)) value = value + amount * coefficient;
  }

  std::size_t first;
  std::size_t count;
  DoubleDouble coefficient;
};

// What is known of one of the user's terms.
struct UserTerm {
  UserTerm operator*(const UserTerm& other) const {
    return {exponent + other.exponent, least * other.least, greatest * other.greatest};
  }

  int exponent;  // its coefficient is 2^exponent times what `to_user` gives
  double least;  // bounds on its root mean square over the data, in `to_user`'s units
  double greatest;
};

// The two scales of the rank rule, for one term.
struct RankScale {
  double size;   // against which the term counts as small
  double noise;  // rounding the inputs moves the term by about 2^-53 times this
};

// For each input, the point about which a polynomial with an intercept is expanded, in the user's
// units. Empty means zero.
using Centres = std::span<const double>;

class NewtonBasis;

class Basis {
 public:
  Basis() = default;
  Basis(const Basis&) = delete;
  Basis& operator=(const Basis&) = delete;
  virtual ~Basis() = default;

  [[nodiscard]] virtual Layout layout() const = 0;
  [[nodiscard]] std::size_t terms() const { return layout().terms(); }

  [[nodiscard]] virtual std::optional<Constant> constant() const { return std::nullopt; }

  // Whether it is a polynomial that lacks none of its lower powers.
  [[nodiscard]] virtual bool is_full_polynomial() const { return false; }

  // Whether the terms' values carry no rounding, as given ones do not.
  [[nodiscard]] virtual bool is_exact() const { return false; }

  // Whether the first `terms` span what the user's first `terms` do.
  [[nodiscard]] virtual bool nests_at(std::size_t /*terms*/) const { return true; }

  // Appends the polynomials' axes, which are all that the model itself does not determine.
  virtual void list_axes(std::vector<const NewtonBasis*>& /*axes*/) const {}

  // The caller's functions, whose values `fill` needs.
  [[nodiscard]] virtual std::span<const Function> functions() const { return {}; }

  // Each row's cell, if there are several. Throws for a row that lies in none.
  virtual void locate(const Block& /*block*/, std::uint32_t* /*cells*/) const {}

  // Throws for a row at which some term is not defined, unless `locate` does.
  virtual void check_domain(const Block& /*block*/) const {}

  [[nodiscard]] virtual std::size_t scratch_columns() const { return 0; }

  // Points `out` at the values of the cell's terms.
  virtual void fill(const Points& points, DdMatrixView scratch,
                    std::span<DesignColumn> out) const = 0;

  // Rewrites coefficients in the user's terms, and bounds on their errors with them.
  virtual void to_user(std::span<DoubleDouble> /*coef*/, std::span<double> /*bounds*/,
                       Centres /*centres*/) const {}

  // Where a term stands in the user's order. Everything else here keeps the internal order.
  [[nodiscard]] virtual std::size_t user_position(std::size_t term) const { return term; }

  // `rms` is each internal term's root mean square over the data.
  virtual void describe(std::span<const double> rms, std::span<UserTerm> out) const {
    for (std::size_t j = 0; j < out.size(); ++j) out[j] = {0, rms[j], rms[j]};
  }

  virtual void rank_scales(std::span<const double> rms, std::span<RankScale> out) const {
    for (std::size_t j = 0; j < out.size(); ++j) out[j] = {rms[j], rms[j]};
  }
};

// Calls `visit(j, coef, sizes)` with each term written in the user's terms. `sizes` are of all that
// went into each coefficient.
template <class Visit>
void for_each_term_as_users(const Basis& basis, const Visit& visit) {
  std::vector<DoubleDouble> coef(basis.terms());
  std::vector<double> sizes(coef.size());
  for (std::size_t j = 0; j < coef.size(); ++j) {
    std::ranges::fill(coef, DoubleDouble{});
    std::ranges::fill(sizes, 0.0);
    coef[j] = to_dd(sizes[j] = 1);
    basis.to_user(coef, sizes, {});
    visit(j, std::span<const DoubleDouble>(coef), std::span<const double>(sizes));
  }
}

// A column of ones, as long as any column of finite values.
inline DesignColumn ones_like(const double* values, std::size_t index = 0) {
  return {values, nullptr, 0, -1, index};
}

// The scratch columns from `first` on.
inline DdMatrixView columns_from(DdMatrixView scratch, std::size_t first) {
  const std::size_t at = first * scratch.stride;
  return {scratch.hi + at, scratch.lo == nullptr ? nullptr : scratch.lo + at, scratch.stride};
}

// Points each term at a scratch column, from `first` on.
inline void point_at(DdMatrixView scratch, std::size_t first, std::span<DesignColumn> terms) {
  for (DesignColumn& term : terms) {
    const DdMatrixView column = columns_from(scratch, first++);
    term = {column.hi, column.lo, 1, 0, 0};
  }
}

}  // namespace leastwise::detail
