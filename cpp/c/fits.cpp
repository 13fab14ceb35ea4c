#include <algorithm>

#include "boundary.hpp"

using namespace leastwise;
using namespace leastwise::c;

namespace {

double figure_of(const Fit& fit, int figure) {
  switch (figure) {
    case LEASTWISE_TERMS:
      return static_cast<double>(fit.coef().size());
    case LEASTWISE_INPUTS:
      return static_cast<double>(fit.inputs());
    case LEASTWISE_ROWS:
      return static_cast<double>(fit.n());
    case LEASTWISE_RSS:
      return fit.rss();
    case LEASTWISE_RESIDUAL_SD:
      return fit.residual_sd();
    case LEASTWISE_NOISE_SD:
      return fit.noise_sd();
    case LEASTWISE_R2:
      return fit.r2();
    case LEASTWISE_EDF:
      return fit.edf();
    case LEASTWISE_CHI2:
      return fit.chi2();
    case LEASTWISE_CHI2_P:
      return fit.chi2_p();
    case LEASTWISE_DIGITS:
      return fit.digits();
    default:
      throw InputError("there is no figure " + std::to_string(figure));
  }
}

void copy_out(const std::vector<double>& values, double* out, std::size_t room, const char* name) {
  std::ranges::copy(values, output(out, room, values.size(), name).begin());
}

}  // namespace

leastwise_status leastwise_fit_rows(const leastwise_rows* rows, const leastwise_model* model,
                                    const leastwise_options* options, leastwise_fit** fit,
                                    leastwise_error* error) {
  return made(fit, error, [&] {
    const Settings& settings = settings_of(options);
    return leastwise::fit(x_of(rows), y_of(rows), value_of(model, "model"),
                          with_weights(settings.options, rows), settings.adjustments);
  });
}

leastwise_status leastwise_fit_figure(const leastwise_fit* fit, int figure, double* value,
                                      leastwise_error* error) {
  return guarded(error,
                 [&] { required(value, "value") = figure_of(value_of(fit, "fit"), figure); });
}

leastwise_status leastwise_fit_coef(const leastwise_fit* fit, double* coef, size_t room,
                                    leastwise_error* error) {
  return guarded(error, [&] { copy_out(value_of(fit, "fit").coef(), coef, room, "coef"); });
}

leastwise_status leastwise_fit_stderr(const leastwise_fit* fit, double* errors, size_t room,
                                      leastwise_error* error) {
  return guarded(error,
                 [&] { copy_out(value_of(fit, "fit").standard_errors(), errors, room, "errors"); });
}

leastwise_status leastwise_fit_cov(const leastwise_fit* fit, double* cov, size_t room,
                                   leastwise_error* error) {
  return guarded(error, [&] { copy_out(value_of(fit, "fit").cov(), cov, room, "cov"); });
}

leastwise_status leastwise_fit_critical_value(const leastwise_fit* fit, double level, double* value,
                                              leastwise_error* error) {
  return guarded(error, [&] {
    required(value, "value") = critical_value(level, noise_dof(value_of(fit, "fit")));
  });
}

leastwise_status leastwise_fit_predict(const leastwise_fit* fit, const leastwise_rows* points,
                                       const leastwise_options* options, double* values,
                                       size_t room, double* leverage, leastwise_error* error) {
  return guarded(error, [&] {
    const Inputs x = x_of(points);
    const Extrapolation worst = value_of(fit, "fit")
                                    .evaluate(x, output(values, room, points->count, "values"),
                                              settings_of(options).options.execution);
    if (leverage != nullptr) *leverage = worst.leverage;
  });
}

leastwise_status leastwise_fit_stderr_at(const leastwise_fit* fit, const leastwise_rows* points,
                                         const leastwise_options* options, double* errors,
                                         size_t room, leastwise_error* error) {
  return guarded(error, [&] {
    const Inputs x = x_of(points);
    value_of(fit, "fit")
        .standard_errors(x, output(errors, room, points->count, "errors"),
                         settings_of(options).options.execution);
  });
}

leastwise_status leastwise_fit_save(const leastwise_fit* fit, void* bytes, size_t room,
                                    size_t* size, leastwise_error* error) {
  return guarded(
      error, [&] { write_bytes(value_of(fit, "fit").to_bytes(fit->notes), bytes, room, size); });
}

leastwise_status leastwise_fit_open(const void* bytes, size_t size, leastwise_fit** fit,
                                    leastwise_error* error) {
  return made_with_notes(fit, error, [&] {
    const std::string_view saved = bytes_of(bytes, size);
    return std::pair(Fit::from_bytes(saved), Fit::notes_in(saved));
  });
}
