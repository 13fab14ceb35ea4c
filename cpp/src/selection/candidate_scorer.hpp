// What all the ways of scoring share: fitting nested candidates once, and adding up their errors.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "bases/design_tiles.hpp"
#include "leastwise/scores.hpp"
#include "solve/solve.hpp"

namespace leastwise::detail {

// Sums over held-out rows with errors e.
struct Tally {
  void add(double weight, double error) {
    const double square = weight * error * error;
    squares += square;
    fourths += square * square;
    total_weight += weight;
    rows += 1;
  }

  void merge(const Tally& other) {
    squares += other.squares;
    fourths += other.fourths;
    total_weight += other.total_weight;
    rows += other.rows;
  }

  void serialize(Archive& archive) { archive(squares, fourths, total_weight, rows); }

  double squares = 0;  // Σw·e²
  double fourths = 0;  // Σ(w·e²)²
  double total_weight = 0;
  double rows = 0;
};

// Candidates that are leading parts of one fit.
struct Family {
  Solution solution;
  std::optional<PowerSums> first_pass;
  std::vector<double> effects;       // its coefficients on the orthonormal terms
  std::vector<std::size_t> members;  // fewest terms first
};

class Contest {
 public:
  Contest(const Inputs& x, const View& y, std::span<const Model> candidates,
          const Options& options);
  Contest(const Contest&) = delete;
  Contest& operator=(const Contest&) = delete;

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] TaskRunner& runner() { return runner_; }
  [[nodiscard]] std::size_t terms(std::size_t candidate) const { return terms_[candidate]; }
  [[nodiscard]] const Model& model(std::size_t candidate) const { return candidates_[candidate]; }

  // Errors and weights are tallied in the units of this one, which is known after `train`.
  [[nodiscard]] const Sample& whole() const { return whole_; }

  using Visit = std::function<void(const Family&)>;

  // Fits every candidate to all the rows.
  void train(const Visit& visit = {});

  // Fits these candidates to some of the rows. Those that cannot be fitted are out.
  void for_each_family(const Subset& subset, std::vector<std::size_t> entrants, const Visit& visit);

  [[nodiscard]] std::vector<std::size_t> still_in() const;
  void disqualify(std::size_t candidate) { is_out_[candidate] = true; }
  [[nodiscard]] Tally& tally(std::size_t candidate) { return tallies_[candidate]; }

  [[nodiscard]] Scores scores() const;

 private:
  void fit_families(Rows rows, std::vector<std::size_t> pending, const Visit& visit);

  Units units_;
  Rows rows_;
  std::vector<Model> candidates_;
  const Options& options_;
  TaskRunner runner_;
  Sample whole_;
  std::vector<std::size_t> terms_;
  std::vector<bool> is_out_;
  std::vector<Tally> tallies_;
  std::vector<double> rss_;
  std::vector<std::optional<Fit>> fits_;
};

// Each member's residuals on rows that the family was not fitted to. Far from the data the longest
// member's can be huge, so the others are not derived from it.
class MemberResiduals {
 public:
  MemberResiduals(const Contest& contest, const Family& family, std::size_t capacity);

  // In the contest's units.
  void compute(const Tile& tile);
  [[nodiscard]] const double* column(std::size_t member) const { return residuals_.column(member); }

 private:
  const Solution& solution_;
  double scale_;
  std::vector<std::vector<Pair>> coef_;
  Scratch residuals_;
};

}  // namespace leastwise::detail
