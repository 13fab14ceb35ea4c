#include "boundary.hpp"

using namespace leastwise;
using namespace leastwise::c;

namespace {

Spline spline_on(const double* knots, std::size_t count, int degree) {
  check_count(knots, count, "knots");
  return Spline::on(View(knots, count), degree);
}

}  // namespace

leastwise_status leastwise_polynomial(int degree, int has_intercept, leastwise_model** model,
                                      leastwise_error* error) {
  return made(model, error, [&] { return Polynomial(degree, has_intercept != 0); });
}

leastwise_status leastwise_fourier(double period, int harmonics, leastwise_model** model,
                                   leastwise_error* error) {
  return made(model, error, [&] { return Fourier(period, harmonics); });
}

leastwise_status leastwise_spline(const double* knots, size_t count, int degree,
                                  leastwise_model** model, leastwise_error* error) {
  return made(model, error, [&] { return spline_on(knots, count, degree); });
}

leastwise_status leastwise_smooth(const double* knots, size_t count, const double* lam,
                                  leastwise_model** model, leastwise_error* error) {
  return made(model, error, [&] {
    const std::optional<double> strength = lam == nullptr ? std::nullopt : std::optional(*lam);
    return count == 0 ? Smooth(strength) : Smooth(spline_on(knots, count, 3), strength);
  });
}

leastwise_status leastwise_model_sum(const leastwise_model* first, const leastwise_model* second,
                                     leastwise_model** model, leastwise_error* error) {
  return made(model, error, [&] { return value_of(first, "first") + value_of(second, "second"); });
}

leastwise_status leastwise_model_product(const leastwise_model* first,
                                         const leastwise_model* second, leastwise_model** model,
                                         leastwise_error* error) {
  return made(model, error, [&] { return value_of(first, "first") * value_of(second, "second"); });
}

leastwise_status leastwise_model_of_inputs(const leastwise_model* terms, const size_t* inputs,
                                           size_t count, leastwise_model** model,
                                           leastwise_error* error) {
  return made(model, error, [&] {
    check_count(inputs, count, "inputs");
    return of_columns(value_of(terms, "terms"), {inputs, inputs + count});
  });
}
