// What information criteria are made from.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "selection/candidate_scorer.hpp"

namespace leastwise {

using namespace detail;

Scores training_errors(const Inputs& x, const View& y, std::span<const Model> candidates,
                       const Options& options, const Adjustments& adjustments) {
  CandidateScorer scorer(x, y, candidates, options, adjustments);
  scorer.train();
  Scores scores = scorer.scores();
  scores.noise_is_known = options.sigma.has_value();
  if (scorer.rows().weights == nullptr || scores.rows == 0) return scores;
  const auto rows = static_cast<double>(scores.rows);
  scores.log_mean_weight =
      std::log(scorer.whole().total_weight / rows) + std::numbers::ln2 * scorer.whole().w_exponent;
  scores.mean_log_weight = std::numbers::ln2 * scorer.whole().log_weights / rows;
  return scores;
}

void usable_rows(const Inputs& x, const View& y, std::span<bool> out, const Options& options) {
  const Rows rows = Rows::of(x, y, options);
  check_output_size(rows, out.size());
  std::ranges::fill(out, false);
  constexpr std::size_t kBlockRows = 2048;
  BlockReader reader(rows, kBlockRows);
  for (std::size_t first = 0; first < rows.size(); first += kBlockRows) {
    const Block& block = reader.read(first, std::min(kBlockRows, rows.size() - first));
    for (std::size_t i = 0; i < block.rows; ++i) out[block.source_row(i) - rows.first_row] = true;
  }
}

}  // namespace leastwise
