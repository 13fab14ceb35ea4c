// All that a stream keeps of its rows: power sums where they can hold the model, else a Gram
// matrix beside the sums of y alone.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "data/fit_spec.hpp"
#include "solve/source.hpp"
#include "stream/gram_stream.hpp"
#include "summaries/value_sample.hpp"

namespace leastwise::detail {

class StreamSummary {
 public:
  explicit StreamSummary(std::shared_ptr<const FitSpec> spec);

  // Roughly how many words the saved form has at least, without making one.
  static std::size_t least_words(const FitSpec& spec);

  [[nodiscard]] const std::shared_ptr<const FitSpec>& spec() const { return spec_; }
  [[nodiscard]] std::size_t rows() const { return sums_.rows(); }
  [[nodiscard]] Omitted omitted() const { return sums_.omitted(); }
  [[nodiscard]] std::size_t inputs() const { return sums_.box().size(); }
  [[nodiscard]] BlockingPlan blocking(const Rows& rows) const;

  // Starts again with no rows, ready to merge cheaply into the other.
  void clear_like(const StreamSummary& other);

  // Gives names to inputs that had none.
  void name_inputs(const std::vector<std::string>& names);

  void inspect(const Block& block, std::size_t rows_read) { sums_.inspect(block, rows_read); }
  // If this throws, nothing has changed.
  void add(const Block& block);
  void finish();

  // These need the summary finished, or in `merge` the other one, whose origins may differ.
  void merge(const StreamSummary& other);
  void serialize(Archive& archive);
  // `model` is the stream's own, or a polynomial of lower degree.
  [[nodiscard]] GramSystem system(const Model& model, Purpose purpose) const;
  void check_counts(const Model& model) const;
  [[nodiscard]] NormalEquations normal_equations() const;

 private:
  void note_value(double x);

  std::shared_ptr<const FitSpec> spec_;
  const Polynomial* curve_;  // the model, if it is a polynomial in one variable
  PowerSums sums_;
  std::vector<double> distinct_;  // up to one value of x for each of the curve's terms
  std::optional<GramStream> gram_;
  std::optional<ValueSample> x_sample_;  // for functions of one input
};

// A finished summary, as the solvers see it.
class StreamSource final : public Source {
 public:
  StreamSource(const StreamSummary& summary, const Model& of, Purpose purpose,
               ParallelFor& threads);

  const GramSystem* normal_equations(const Job& job) override;
  Factored factor(Purpose /*purpose*/) override { return system_.factor(); }
  const ResidualSource& residuals() override { return system_; }
  void check_counts() override { summary_.check_counts(model); }
  const Rows* rows() override { return nullptr; }

 private:
  const StreamSummary& summary_;
  GramSystem system_;
};

}  // namespace leastwise::detail
