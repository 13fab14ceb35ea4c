// Linear equations that the coefficients must meet, in row echelon form and in double-double.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "arith/double_double.hpp"

namespace leastwise::detail {

// Σ entries·coef = value.
struct Equation {
  explicit Equation(std::size_t terms) : entries(terms), sizes(terms) {}

  std::vector<DoubleDouble> entries;
  std::vector<double> sizes;  // of all that went into each entry; its error is in proportion
  DoubleDouble value{};
  double value_size = 0;
};

enum class Pivoting : std::uint8_t {
  kLargest,
  kFirst,  // less stable, but a term then decides only terms before it
};

class Equations {
 public:
  // The entry at `pivot` is one, and is zero in all later rows.
  struct Row : Equation {
    std::size_t pivot;
    std::size_t first;  // the nonzero entries lie from here to before `end`
    std::size_t end;
    DoubleDouble divisor;
    std::vector<DoubleDouble>
        shares;  // of the earlier rows, which were taken out before the division
  };

  // `norms` are those of the terms' columns.
  Equations(std::vector<double> norms, Pivoting pivoting);

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] double norm(std::size_t term) const { return norms_[term]; }

  // One that follows from the others is dropped. False if it contradicts them.
  [[nodiscard]] bool add(Equation equation);

  // Σ entries·coef − value, if the equations decide that.
  [[nodiscard]] std::optional<double> implied(Equation equation) const;

  // Sets the pivots' coefficients from the others. A direction meets the equations with zero
  // values.
  void enforce(std::span<DoubleDouble> coef, bool is_direction = false) const;

  // Takes out of a gradient what the equations hold back. Returns their Lagrange multipliers.
  [[nodiscard]] std::vector<DoubleDouble> project(std::span<DoubleDouble> gradient) const;

  // By how much elimination has magnified rounding errors.
  [[nodiscard]] double growth() const { return growth_; }

 private:
  std::vector<DoubleDouble> eliminate(Equation& equation) const;
  [[nodiscard]] std::optional<std::size_t> choose_pivot(const Equation& equation) const;

  std::vector<double> norms_;
  Pivoting pivoting_;
  std::vector<Row> rows_;
  double growth_ = 1;
};

}  // namespace leastwise::detail
