// Streams a simulated thermometer's readings beside a reference, and prints its calibration curve.
#include <array>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <leastwise/leastwise.hpp>
#include <random>

namespace {

// What a driver would hand over.
struct Batch {
  std::array<std::uint16_t, 256> counts;
  std::array<float, 256> celsius;
};

Batch simulate(std::mt19937& random) {
  std::normal_distribution<double> noise(0, 0.05);
  Batch batch{};
  for (std::size_t i = 0; i < batch.counts.size(); ++i) {
    const double count = batch.counts[i] = static_cast<std::uint16_t>(500 + random() % 3000);
    batch.celsius[i] =
        static_cast<float>(-40 + 0.03 * count + 2e-6 * count * count + noise(random));
  }
  return batch;
}

}  // namespace

int main() try {
  std::mt19937 random(std::random_device{}());
  leastwise::Accumulator stream(leastwise::Polynomial(2));
  for (int i = 0; i < 4000; ++i) {
    const Batch batch = simulate(random);
    stream.update(batch.counts, batch.celsius);
  }

  const leastwise::Fit fit = stream.fit();
  std::printf("%zu readings, residual sd %.3f C, %.1f correct digits\n", fit.n(), fit.residual_sd(),
              fit.digits());
  const auto names = fit.model().names({"count"});
  const auto errors = fit.standard_errors();
  for (std::size_t j = 0; j < names.size(); ++j) {
    std::printf("  %-8s %15.8g +/- %.2g\n", names[j].c_str(), fit.coef()[j], errors[j]);
  }
  for (const double count : {500, 1500, 2500, 3500}) {
    std::printf("count %4.0f is %6.2f C +/- %.4f\n", count, fit(count), fit.standard_error(count));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
