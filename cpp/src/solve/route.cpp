#include "solve/route.hpp"

#include <atomic>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

std::atomic<Route> chosen_route = Route::kAuto;

}  // namespace

void force_route(Route route) noexcept { chosen_route = route; }

namespace detail {
namespace {

// Whether sums may be tried, given whether they are likely to be quicker than QR.
bool may_sum(bool is_quicker) {
  return chosen_route == Route::kAuto ? is_quicker : chosen_route != Route::kQr;
}

// A solve in double-double grows with terms³, and with many terms QR is no slower per row.
bool gram_is_quicker(std::size_t rows, std::size_t terms) {
  if (!kernel().has_fma) return terms <= 12;
  return terms <= 16 || (terms <= 128 && 4 * rows >= 3 * terms * (terms - 16));
}

}  // namespace

const Polynomial* for_streamed_power_sums(const Job& job) {
  const Polynomial* const curve = as_univariate_polynomial(job.model, job.inputs);
  return curve != nullptr && curve->degree() <= kMaxAutoSumsDegree ? curve : nullptr;
}

const Polynomial* for_power_sums(const Job& job) {
  if (job.method != Method::kSums) {
    const bool applies = job.method == Method::kAuto && job.purpose != Purpose::kRidge &&
                         chosen_route != Route::kGram && may_sum(true);
    return applies ? for_streamed_power_sums(job) : nullptr;
  }
  const Polynomial* const curve = as_univariate_polynomial(job.model, job.inputs);
  if (curve == nullptr)
    throw InputError("method 'sums' fits only a polynomial in one variable; use 'auto' or 'qr'");
  if (curve->degree() > kMaxSumsDegree) {
    throw InputError(text("method 'sums' holds degrees up to ", kMaxSumsDegree, ", got ",
                          curve->degree(), "; use 'auto' or 'qr'"));
  }
  return curve;
}

const Polynomial* for_lanes(const Job& job) {
  const Polynomial* const curve =
      job.purpose == Purpose::kFit ? for_power_sums({job.model, job.inputs}) : nullptr;
  const bool fits = curve != nullptr && curve->intercept() && curve->degree() <= kMaxLaneDegree;
  return fits ? curve : nullptr;
}

// A batch costs the same however few of its lanes are used.
bool fills_lanes(std::size_t count, std::size_t rows) {
  return may_sum(count >= kBatchSeries / 2 || rows < 50 * count);
}

bool rolls_planes(const Job& job) {
  const Polynomial* const line = for_lanes({job.model, 1, job.method, job.purpose});
  return line != nullptr && line->degree() == 1 && line->degrees().empty() && job.inputs > 1 &&
         job.inputs <= kMaxLaneDegree;
}

bool sums_groups_in_place(std::size_t count, std::size_t rows) {
  return may_sum(rows >= 65536 && rows >= 16 * count);
}

bool merges_windows(std::size_t length) { return may_sum(length > 2048); }

bool tries_gram(const Job& job, std::size_t rows, bool is_summed_already) {
  if (job.method != Method::kAuto || is_banded(job.model, job.inputs) ||
      job.purpose == Purpose::kScores || job.purpose == Purpose::kRidge)
    return false;
  if (is_summed_already) return may_sum(true);
  if (as_univariate_polynomial(job.model, job.inputs) != nullptr) return may_sum(false);
  const std::size_t terms = job.model.terms(job.inputs);
  // Constraints cost far more on a triangle than on sums.
  if (job.purpose == Purpose::kConstrained)
    return may_sum(gram_is_quicker(rows + terms * terms, terms));
  // Other models than linear ones are often too ill conditioned, and few rows leave little to gain.
  return may_sum(gram_is_quicker(rows, terms) &&
                 (is_linear(job.model) || is_composite(job.model) || rows >= 4096));
}

bool tries_gram_of_matrix(std::size_t rows, std::size_t columns) {
  return may_sum(gram_is_quicker(rows, columns));
}

// An ordinary fit of each short window is about as quick.
bool tries_gram_of_windows(const Job& job, std::size_t window) {
  return job.purpose == Purpose::kFit && job.model.terms(job.inputs) <= kMaxSumsDegree &&
         may_sum(window > 12);
}

bool solves_together(std::size_t count) { return count > 1 && may_sum(count >= 8); }

bool solves_together(std::size_t count, const Factorization& design) {
  return design.basis->layout().band == 0 && design.condition <= 1e4 && count > 1 &&
         may_sum(count >= 8 + design.basis->terms() / 8);
}

bool skips_zeros() { return may_sum(true); }

bool predicts_directly(std::size_t rows) { return may_sum(rows >= 32); }

}  // namespace detail
}  // namespace leastwise
