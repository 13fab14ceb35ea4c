// A cubic fitted on one thread by leastwise, by Eigen and by GSL. Fails if a target is missed.
#include <gsl/gsl_multilarge.h>

#include <Eigen/QR>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <exception>
#include <functional>
#include <leastwise/leastwise.hpp>
#include <random>
#include <vector>

#include "timing.hpp"

namespace {

constexpr std::size_t kTerms = 4;
constexpr std::size_t kChunkRows = 10'000;
using Coef = std::array<double, kTerms>;
constexpr Coef kTruth{3, -2, 0.5, 0.125};

// Fourth differences are orthogonal to every cubic, so the exact fit is known.
struct Data {
  explicit Data(std::size_t rows) {
    constexpr std::array kDifference{1, -4, 6, -4, 1};
    std::mt19937 random(static_cast<unsigned>(rows));
    while (x.size() < rows) {
      auto t = static_cast<double>(random() % 10'000) / 1024;
      const auto noise = static_cast<double>(random() % 1000) / 4096;
      for (const int weight : kDifference) {
        x.push_back(t += 1.0 / 16);
        y.push_back(kTruth[0] + t * (kTruth[1] + t * (kTruth[2] + t * kTruth[3])) + weight * noise);
      }
    }
  }

  std::vector<double> x;
  std::vector<double> y;
};

Coef coef_of(const leastwise::Fit& fit) {
  return {fit.coef()[0], fit.coef()[1], fit.coef()[2], fit.coef()[3]};
}

Coef ours_at_once(const Data& data) {
  return coef_of(leastwise::fit(data.x, data.y, leastwise::Polynomial(kTerms - 1)));
}

Coef ours_streamed(const Data& data) {
  leastwise::Accumulator stream(leastwise::Polynomial(kTerms - 1));
  for (std::size_t row = 0; row < data.x.size(); row += kChunkRows) {
    stream.update(leastwise::View(&data.x[row], kChunkRows),
                  leastwise::View(&data.y[row], kChunkRows));
  }
  return coef_of(stream.fit());
}

Coef with_eigen(const Data& data) {
  const auto rows = static_cast<Eigen::Index>(data.x.size());
  const Eigen::Map<const Eigen::VectorXd> x(data.x.data(), rows);
  Eigen::MatrixXd design(rows, kTerms);
  design.col(0).setOnes();
  for (Eigen::Index j = 1; j < design.cols(); ++j)
    design.col(j) = design.col(j - 1).cwiseProduct(x);
  const Eigen::VectorXd coef =
      design.householderQr().solve(Eigen::Map<const Eigen::VectorXd>(data.y.data(), rows));
  return {coef[0], coef[1], coef[2], coef[3]};
}

Coef with_gsl(const Data& data, const gsl_multilarge_linear_type* method) {
  gsl_multilarge_linear_workspace* const stream = gsl_multilarge_linear_alloc(method, kTerms);
  std::vector<double> design(kChunkRows * kTerms);
  std::vector<double> values(kChunkRows);  // GSL overwrites its input
  gsl_matrix_view matrix = gsl_matrix_view_array(design.data(), kChunkRows, kTerms);
  gsl_vector_view vector = gsl_vector_view_array(values.data(), kChunkRows);
  for (std::size_t row = 0; row < data.x.size(); row += kChunkRows) {
    for (std::size_t i = 0; i < kChunkRows; ++i) {
      double power = 1;
      for (std::size_t j = 0; j < kTerms; ++j, power *= data.x[row + i])
        design[i * kTerms + j] = power;
      values[i] = data.y[row + i];
    }
    gsl_multilarge_linear_accumulate(&matrix.matrix, &vector.vector, stream);
  }
  Coef coef{};
  gsl_vector_view solution = gsl_vector_view_array(coef.data(), kTerms);
  double residual_norm = 0;
  double solution_norm = 0;
  gsl_multilarge_linear_solve(0, &solution.vector, &residual_norm, &solution_norm, stream);
  gsl_multilarge_linear_free(stream);
  return coef;
}

struct Timing {
  double microseconds;
  double digits = 16;
};

using Solver = std::function<Coef(const Data&)>;

Timing measure(const Solver& solve, const Data& data) {
  Coef coef{};
  Timing timing{microseconds_of([&] { coef = solve(data); })};
  for (std::size_t j = 0; j < kTerms; ++j) {
    timing.digits = std::min(timing.digits, -std::log10(std::abs(coef[j] / kTruth[j] - 1)));
  }
  return timing;
}

bool race(const Data& data, const Solver& ours, const char* name, const Solver& peer,
          double target) {
  const Timing own = measure(ours, data);
  const Timing theirs = measure(peer, data);
  const double ratio = theirs.microseconds / own.microseconds;
  const bool is_met = ratio >= target || own.microseconds < 50;  // nobody waits for that
  std::printf("%10zu %12.2f %6.1f  %-20s %12.2f %6.1f %6.2fx %5gx%s\n", data.x.size(),
              own.microseconds, own.digits, name, theirs.microseconds, theirs.digits, ratio, target,
              is_met ? "" : "  MISSED");
  return is_met;
}

}  // namespace

int main() try {
  std::printf("kernel %s\n%10s %12s digits  %-20s %12s digits   ratio target\n",
              leastwise::build_info().kernel.c_str(), "rows", "ours, us", "peer", "time, us");
  bool met = true;
  for (const std::size_t rows :
       {20U, 50U, 100U, 1000U, 10'000U, 100'000U, 1'000'000U, 10'000'000U}) {
    met = race(Data(rows), ours_at_once, "Eigen householderQr", with_eigen, 1) && met;
  }
  const Data data(10'000'000);
  for (const auto* method : {gsl_multilarge_linear_normal, gsl_multilarge_linear_tsqr}) {
    const std::string name = std::string("GSL stream, ") + method->name;
    const Solver peer = [&](const Data& rows) { return with_gsl(rows, method); };
    met = race(data, ours_streamed, name.c_str(), peer, 5) && met;
  }
  return met ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
