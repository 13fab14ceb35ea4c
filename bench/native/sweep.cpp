// The C++ calls beside GSL's, on one thread, at sizes and degrees drawn from a seed. Worst first.
#include <gsl/gsl_errno.h>
#include <gsl/gsl_fit.h>
#include <gsl/gsl_multifit.h>
#include <gsl/gsl_poly.h>
#include <gsl/gsl_roots.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <leastwise/leastwise.hpp>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "timing.hpp"

namespace {

using namespace leastwise;
using Job = std::function<void()>;
using Race = std::function<void(const char* name, const Job& ours, const Job& theirs)>;

// Rows, and the room that GSL needs for them.
struct Draw {
  Draw(std::size_t rows, std::size_t degree, std::mt19937& random)
      : terms(degree + 1),
        model(Polynomial(static_cast<std::int64_t>(degree))),
        x(rows),
        y(rows),
        w(rows),
        out(rows),
        powers(rows * terms),
        coef(terms),
        cov(terms * terms),
        design(gsl_matrix_view_array(powers.data(), rows, terms).matrix),
        cov_view(gsl_matrix_view_array(cov.data(), terms, terms).matrix),
        y_view(gsl_vector_view_array(y.data(), rows).vector),
        w_view(gsl_vector_view_array(w.data(), rows).vector),
        coef_view(gsl_vector_view_array(coef.data(), terms).vector),
        work(gsl_multifit_linear_alloc(rows, terms), gsl_multifit_linear_free) {
    for (std::size_t i = 0; i < rows; ++i) {
      x[i] = std::uniform_real_distribution(-1.0, 1.0)(random);
      y[i] = std::sin(x[i]) + std::normal_distribution(0.0, 0.1)(random);
      w[i] = 2 + x[i];
      for (std::size_t j = 0; j < terms; ++j)
        powers[i * terms + j] = j == 0 ? 1 : powers[i * terms + j - 1] * x[i];
    }
  }

  void gsl_fit() { gsl_multifit_linear(&design, &y_view, &coef_view, &cov_view, &rss, work.get()); }

  // Of some rows, without the terms before `lowest`.
  void gsl_fit_part(std::size_t first, std::size_t count, std::size_t lowest = 0) {
    const std::size_t size = terms - lowest;
    const gsl_matrix_view part = gsl_matrix_submatrix(&design, first, lowest, count, size);
    const gsl_vector_view values = gsl_vector_subvector(&y_view, first, count);
    gsl_vector_view found = gsl_vector_subvector(&coef_view, 0, size);
    gsl_matrix_view found_cov = gsl_matrix_submatrix(&cov_view, 0, 0, size, size);
    gsl_multifit_linear(&part.matrix, &values.vector, &found.vector, &found_cov.matrix, &rss,
                        work.get());
  }

  void gsl_line(std::size_t first, std::size_t count) {
    gsl_fit_linear(&x[first], 1, &y[first], 1, count, coef.data(), &coef[1], cov.data(), &cov[1],
                   &cov[2], &rss);
  }

  // Sets `out` to the standard error at each row.
  void gsl_errors() {
    for (std::size_t i = 0; i < out.size(); ++i) {
      const gsl_vector_view row = gsl_matrix_row(&design, i);
      double value = 0;
      gsl_multifit_linear_est(&row.vector, &coef_view, &cov_view, &value, &out[i]);
    }
  }

  void gsl_residuals() {
    gsl_vector_view residuals = gsl_vector_view_array(out.data(), out.size());
    gsl_multifit_linear_residuals(&design, &y_view, &coef_view, &residuals.vector);
  }

  std::size_t terms;
  Model model;
  std::vector<double> x, y, w, out, powers, coef, cov;
  gsl_matrix design, cov_view;
  gsl_vector y_view, w_view, coef_view;
  std::unique_ptr<gsl_multifit_linear_workspace, void (*)(gsl_multifit_linear_workspace*)> work;
  double rss = 0;
};

void race_fits(Draw& d, const Race& race) {
  const std::size_t rows = d.x.size();
  Fit found = fit(d.x, d.y, d.model);
  const Job plain = [&] { d.gsl_fit(); };
  race("fit", [&] { found = fit(d.x, d.y, d.model); }, plain);
  race("fit, qr", [&] { found = fit(d.x, d.y, d.model, {.method = Method::kQr}); }, plain);
  race(
      "lstsq",
      [&] { d.coef[0] = lstsq(Inputs::row_major(d.powers.data(), rows, d.terms), d.y).x[0]; },
      plain);
  race(
      "Accumulator",
      [&] {
        Accumulator stream(d.model);
        stream.update(d.x, d.y);
        found = stream.fit();
      },
      plain);
  race(
      "fit, weights", [&] { found = fit(d.x, d.y, d.model, {.weights = d.w}); },
      [&] {
        gsl_multifit_wlinear(&d.design, &d.w_view, &d.y_view, &d.coef_view, &d.cov_view, &d.rss,
                             d.work.get());
      });
  race(
      "fit, a line", [&, line = Model(Polynomial(1))] { found = fit(d.x, d.y, line); },
      [&] { d.gsl_line(0, rows); });
  if (rows > 1'000'000) return;
  const std::vector<double> zero{0};
  race(
      "through", [&] { found = fit(d.x, d.y, d.model, {}, {.through = {{zero, zero}}}); },
      [&] { d.gsl_fit_part(0, rows, 1); });
  race(
      "robust", [&] { found = fit(d.x, d.y, d.model, {}, {.robust = Robust::kHuber}); },
      [&] {
        auto* const work = gsl_multifit_robust_alloc(gsl_multifit_robust_huber, rows, d.terms);
        gsl_multifit_robust(&d.design, &d.y_view, &d.coef_view, &d.cov_view, work);
        gsl_multifit_robust_free(work);
      });
  race(
      "ridge", [&] { found = fit(d.x, d.y, d.model, {}, {.ridge = 1}); },
      [&] {
        gsl_multifit_linear_svd(&d.design, d.work.get());
        gsl_multifit_linear_solve(1, &d.design, &d.y_view, &d.coef_view, &d.rss, d.cov.data(),
                                  d.work.get());
      });
}

void race_results(Draw& d, const Race& race) {
  const Fit found = fit(d.x, d.y, d.model);
  d.gsl_fit();
  const Job horner = [&] {
    for (std::size_t i = 0; i < d.x.size(); ++i)
      d.out[i] = gsl_poly_eval(d.coef.data(), static_cast<int>(d.terms), d.x[i]);
  };
  race("evaluate", [&] { found.evaluate(d.x, d.out); }, horner);
  race("polyval", [&] { polyval(d.coef, d.x, d.out); }, horner);
  race("residuals", [&] { found.residuals(d.x, d.y, d.out); }, [&] { d.gsl_residuals(); });
  race("standard_errors", [&] { found.standard_errors(d.x, d.out); }, [&] { d.gsl_errors(); });
  race(
      "roots", [&] { d.rss = static_cast<double>(Curve(found).roots().size()); },
      [&, roots = std::vector<double>(2 * d.terms)]() mutable {
        auto* const work = gsl_poly_complex_workspace_alloc(d.terms);
        gsl_poly_complex_solve(d.coef.data(), d.terms, work, roots.data());
        gsl_poly_complex_workspace_free(work);
      });
  const Job with_leverages = [&] {
    d.gsl_fit();
    d.gsl_residuals();
    d.gsl_errors();
  };
  race(
      "leave_one_out", [&] { d.rss = leave_one_out(d.x, d.y, {&d.model, 1}).held_out[0]; },
      with_leverages);
  race("diagnostics", [&] { d.rss = found.diagnostics(d.x, d.y).leverage[0]; }, with_leverages);
}

// The x at which a rising curve has each of some levels.
void race_inverse(Draw& d, const Race& race) {
  if (d.x.size() > 1'000'000) return;
  std::vector<double> rising(d.x.size());
  std::ranges::transform(d.x, rising.begin(), [](double x) { return std::sin(x); });
  const Fit found = fit(d.x, rising, d.model);
  const Curve curve(found);
  std::vector<double> levels(d.x.size());
  for (std::size_t i = 0; i < levels.size(); ++i)
    levels[i] = found(0.9 * d.x[i] + 0.05 * (d.x[0] + d.x[1]));
  std::vector<double> coef = found.coef();
  gsl_function miss{[](double x, void* terms) {
                      const auto& of = *static_cast<std::vector<double>*>(terms);
                      return gsl_poly_eval(of.data(), static_cast<int>(of.size()), x);
                    },
                    &coef};
  const std::unique_ptr<gsl_root_fsolver, void (*)(gsl_root_fsolver*)> brent(
      gsl_root_fsolver_alloc(gsl_root_fsolver_brent), gsl_root_fsolver_free);
  race(
      "inverse", [&] { curve.inverse(levels, d.out); },
      [&] {
        for (const double level : levels) {
          coef[0] = found.coef()[0] - level;
          gsl_root_fsolver_set(brent.get(), &miss, found.range(0).first, found.range(0).second);
          for (int step = 0; step < 100 && brent->x_upper - brent->x_lower > 1e-15; ++step)
            gsl_root_fsolver_iterate(brent.get());
        }
      });
}

// GSL refits for each fold or each new row. Its rows here are as many as ours, but not the same.
void race_scores(Draw& d, const Race& race) {
  const std::size_t rows = d.x.size();
  if (rows < 30 || rows > 100'000) return;
  std::vector<std::size_t> folds(rows);
  for (std::size_t i = 0; i < rows; ++i) folds[i] = i % 10;
  race(
      "k_fold", [&] { d.rss = k_fold(d.x, d.y, {&d.model, 1}, folds, 10).held_out[0]; },
      [&] {
        for (std::size_t fold = 0; fold < 10; ++fold) d.gsl_fit_part(0, rows - rows / 10);
      });
  if (rows > 1000) return;
  race(
      "forecast", [&] { d.rss = forecast(d.x, d.y, {&d.model, 1}, rows / 2).held_out[0]; },
      [&] {
        for (std::size_t seen = rows / 2; seen < rows; ++seen) d.gsl_fit_part(0, seen);
      });
}

// Lines through 30 rows each.
void race_many(Draw& d, const Race& race) {
  constexpr std::size_t kLength = 30;
  const std::size_t count = d.x.size() / kLength;
  if (count < 2) return;
  const Model line = Polynomial(1);
  const auto series = [](const std::vector<double>& values) {
    return View(values.data(), kLength).repeated(kLength * sizeof(double));
  };
  const Job one_by_one = [&] {
    for (std::size_t k = 0; k < count; ++k) d.gsl_line(k * kLength, kLength);
  };
  race(
      "fit_many", [&] { d.rss = fit_many(series(d.x), series(d.y), count, line).rss()[0]; },
      one_by_one);
  std::vector<std::size_t> groups(d.x.size());
  for (std::size_t i = 0; i < groups.size(); ++i) groups[i] = i / kLength;
  race(
      "fit_groups", [&] { d.rss = fit_groups(d.x, d.y, groups, count, line).rss()[0]; },
      one_by_one);
  race(
      "fit_rolling", [&] { d.rss = fit_rolling(d.x, d.y, kLength, line).rss().back(); },
      [&] {
        for (std::size_t i = 0; i + kLength <= d.x.size(); ++i) d.gsl_line(i, kLength);
      });
}

}  // namespace

int main(int count, char** words) try {
  gsl_set_error_handler_off();
  std::mt19937 random(count > 1 ? static_cast<unsigned>(std::stoul(words[1])) : 0);
  std::multimap<double, std::string> lines;
  for (int decade = 1; decade < 7; ++decade) {
    const auto rows =
        static_cast<std::size_t>(std::pow(10, decade + std::uniform_real_distribution()(random)));
    const std::size_t degree = 1 + random() % std::min<std::size_t>(9, rows / 3);
    Draw draw(rows, degree, random);
    const Race race = [&](const char* name, const Job& ours, const Job& theirs) {
      const double time = microseconds_of(ours);
      std::string line(80, ' ');
      std::snprintf(line.data(), line.size(), "%-16s %9zu %6zu %12.2f", name, rows, degree, time);
      lines.emplace(microseconds_of(theirs) / time, line);
    };
    for (const auto races : {race_fits, race_results, race_inverse, race_scores, race_many})
      races(draw, race);
  }
  std::printf("%8s  %-16s %9s %6s %12s\n", "to GSL", "call", "rows", "degree", "ours, us");
  for (const auto& [ratio, line] : lines) std::printf("%7.2fx  %s\n", ratio, line.c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
