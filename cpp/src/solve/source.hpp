// What a solve may ask of the data. Rows answer with a pass, and a stream from its summary, so
// every solver that is written against this serves both.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "data/rows.hpp"
#include "solve/from_gram.hpp"
#include "solve/route.hpp"
#include "support/parallel_for.hpp"

namespace leastwise::detail {

class Source {
 public:
  Source(const Model& of, std::size_t input_count, std::span<const std::string> names,
         ParallelFor& threads)
      : model(of), inputs(input_count), input_names(names), runner(threads) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // Null if the job should go straight to `factor`. Each summary is made only once.
  virtual const GramSystem* normal_equations(const Job& job) = 0;

  // A ridge gets powers about the middle of each input's range, which its penalty is defined on.
  virtual Factored factor(Purpose purpose) = 0;

  // For the basis that was last asked for.
  virtual const ResidualSource& residuals() = 0;

  // Throws a RankError if counting rows or distinct x shows that the model cannot be fitted.
  virtual void check_counts() = 0;

  // The rows, with the values of any functions. Null if they cannot be read again.
  virtual const Rows* rows() = 0;

  const Model& model;
  const std::size_t inputs;
  const std::span<const std::string> input_names;
  ParallelFor& runner;

 protected:
  ~Source() = default;
};

}  // namespace leastwise::detail
