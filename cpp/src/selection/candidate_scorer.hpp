// What all the ways of scoring share: fitting nested candidates once, and adding up their errors.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bases/design_tiles.hpp"
#include "constrained/constrained_solver.hpp"
#include "leastwise/scores.hpp"
#include "solve/row_source.hpp"

namespace leastwise::detail {

// Sums over held-out rows with errors e.
struct ErrorSums {
  void add(double weight, double error) {
    const double square = weight * error * error;
    squares += square;
    fourths += square * square;
    total_weight += weight;
    rows += 1;
  }

  void merge(const ErrorSums& other) {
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
struct NestedModels {
  Solution solution;
  std::vector<double> effects;          // its coefficients on the orthonormal terms
  std::vector<std::size_t> candidates;  // fewest terms first
};

class CandidateScorer {
 public:
  CandidateScorer(const Inputs& x, const View& y, std::span<const Model> candidates,
                  const Options& options, const Adjustments& adjustments);
  CandidateScorer(const CandidateScorer&) = delete;
  CandidateScorer& operator=(const CandidateScorer&) = delete;

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] ParallelFor& runner() { return runner_; }
  [[nodiscard]] std::size_t terms(std::size_t candidate) const { return terms_[candidate]; }
  [[nodiscard]] const Model& model(std::size_t candidate) const { return candidates_[candidate]; }

  // Errors and weights are summed in the units of this one, which is known after `train`.
  [[nodiscard]] const ColumnStats& whole() const { return whole_; }

  using Visit = std::function<void(const NestedModels&)>;

  // Fits every candidate to all the rows.
  void train(const Visit& visit = {});
  void train_to_hold_out(const Visit& visit = {});

  // Fits these candidates to some of the rows. Those that cannot be fitted are infeasible.
  void for_each_family(const std::optional<Subset>& subset, std::vector<std::size_t> chosen,
                       const Visit& visit);

  // Fits these candidates to all the other rows, and adds up their errors on the tested ones.
  void hold_out(const Subset& tested, std::vector<std::size_t> chosen);

  [[nodiscard]] std::vector<std::size_t> feasible() const;
  [[nodiscard]] bool is_feasible(std::size_t candidate) const { return !is_infeasible_[candidate]; }
  void mark_infeasible(std::size_t candidate) { is_infeasible_[candidate] = true; }
  [[nodiscard]] ErrorSums& error_sums(std::size_t candidate) { return error_sums_[candidate]; }

  [[nodiscard]] Scores scores() const;

 private:
  // A candidate's fit to all the rows, which is kept for its penalty.
  struct Adjusting {
    Adjusting(CandidateScorer& scorer, const Rows& rows, const Model& model, Method method)
        : spec(FitSpec::of(rows, model, scorer.options_, scorer.units_)),
          source(rows, model, scorer.runner_),
          solver(source, spec, scorer.adjustments_, method) {}

    FitSpec spec;
    RowSource source;
    ConstrainedSolver solver;
  };

  Solution fit(std::size_t candidate, const std::optional<Subset>& subset);

  Units units_;
  Rows rows_;
  std::vector<Model> candidates_;
  const Options& options_;
  const Adjustments& adjustments_;
  ParallelFor runner_;
  ColumnStats whole_;
  std::vector<std::size_t> terms_;
  std::vector<bool> is_infeasible_;
  std::vector<ErrorSums> error_sums_;
  std::vector<double> rss_;
  std::vector<double> parameters_;
  std::vector<std::unique_ptr<Adjusting>> ridges_;
  std::vector<std::vector<double>> lams_;  // of each candidate's fit to all the rows
};

// The same on a basis of one cell, for passes that need all of each row's terms.
Solution without_cells(Solution solution);

// Each candidate's residuals on rows that the family was not fitted to. Far from the data the
// longest candidate's can be huge, so the others are not derived from it.
class CandidateResiduals {
 public:
  CandidateResiduals(const CandidateScorer& scorer, const NestedModels& family,
                     std::size_t capacity);

  // In the units of `CandidateScorer::whole`.
  void compute(const Tile& tile);
  [[nodiscard]] const double* column(std::size_t candidate) const {
    return residuals_.column(candidate);
  }

 private:
  const Solution& solution_;
  double scale_;
  std::vector<std::vector<DoubleDouble>> coef_;
  AlignedBuffer residuals_;
};

}  // namespace leastwise::detail
