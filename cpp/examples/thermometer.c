/* Calibrates a simulated platinum thermometer, and reads a temperature with its uncertainty. */
#include <leastwise/leastwise.h>
#include <stdio.h>

enum { kReadings = 41 };

int main(void) {
  double ohms[kReadings];
  double celsius[kReadings];
  for (int i = 0; i < kReadings; ++i) {
    const double t = 5.0 * i;
    celsius[i] = t;
    ohms[i] = 100 * (1 + 3.9083e-3 * t - 5.775e-7 * t * t) + 0.002 * (i * i % 5 - 2);
  }

  const double reading = 138.5055;
  const leastwise_rows rows = {.count = kReadings, .x = ohms, .y = celsius};
  const leastwise_rows point = {.count = 1, .x = &reading};
  leastwise_model* model = NULL;
  leastwise_fit* fit = NULL;
  leastwise_error error;
  double value = 0;
  double uncertainty = 0;
  double width = 0;
  const int failed = leastwise_polynomial(3, 1, &model, &error) ||
                     leastwise_fit_rows(&rows, model, NULL, &fit, &error) ||
                     leastwise_fit_predict(fit, &point, NULL, &value, 1, NULL, &error) ||
                     leastwise_fit_stderr_at(fit, &point, NULL, &uncertainty, 1, &error) ||
                     leastwise_fit_critical_value(fit, 0.95, &width, &error);
  if (failed) {
    printf("leastwise: %s\n", error.message);
  } else {
    printf("%.4f ohms is %.2f C, to within %.3f C\n", reading, value, width * uncertainty);
  }
  leastwise_free(fit);
  leastwise_free(model);
  return failed;
}
