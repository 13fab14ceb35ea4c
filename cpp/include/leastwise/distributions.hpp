// The distributions behind intervals and tests. Each gives NaN without degrees of freedom. Those of
// the noise may be infinite, as when it is known, and need not be whole.
#pragma once

namespace leastwise {

// The chance of a greater value.
[[nodiscard]] double chi_squared_tail(double value, double dof) noexcept;
[[nodiscard]] double f_tail(double value, double constraints, double dof) noexcept;

// The chance that Student's t is further from zero.
[[nodiscard]] inline double two_sided_p(double t, double dof) noexcept {
  return f_tail(t * t, 1, dof);
}

// The half-width, in standard errors, of an interval at a level between 0 and 1.
[[nodiscard]] double critical_value(double level, double dof);

}  // namespace leastwise
