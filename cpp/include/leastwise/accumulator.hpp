#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "leastwise/fit.hpp"
#include "leastwise/model.hpp"
#include "leastwise/options.hpp"
#include "leastwise/view.hpp"

namespace leastwise {

// In the model's terms and the caller's units.
struct NormalEquations {
  std::vector<double> matrix;  // AᵀWA, terms × terms
  std::vector<double> right;   // AᵀWy
};

// A fit of rows that arrive in any number of chunks, in memory that does not grow with them.
// Every change happens wholly or not at all, and threads may share one accumulator.
class Accumulator {
 public:
  // `nan_policy` and `time_unit` are kept from the options, and so is one weight or sigma, which
  // then stands for that of every row that brings none.
  explicit Accumulator(Model model, const Options& options = {});
  Accumulator(const Accumulator& other);
  Accumulator& operator=(const Accumulator& other);
  ~Accumulator();

  // Throws if the chunk's names or units differ from those of earlier rows.
  // Once it has seen chunks like these, this allocates nothing unless it is asked for threads.
  void update(const Inputs& x, const View& y);
  void update(const Inputs& x, const View& y, const Options& options);
  void update(double x, double y);

  // Throws if the models, the time units or the kinds of weight differ.
  void merge(const Accumulator& other);

  // One with the same model and options, and no rows.
  [[nodiscard]] Accumulator emptied() const;

  [[nodiscard]] Model model() const;
  [[nodiscard]] NanPolicy nan_policy() const;
  [[nodiscard]] std::size_t n() const;
  [[nodiscard]] std::vector<std::string> input_names() const;  // as they were first given
  [[nodiscard]] std::vector<Variable> variables() const;  // the inputs, then y; none before any row

  // A polynomial can also be fitted at any lower degree. Robust weights and the choice of a ridge
  // need the rows themselves, and are refused.
  [[nodiscard]] Fit fit(std::optional<std::int64_t> degree = {},
                        const Adjustments& adjustments = {}) const;

  [[nodiscard]] NormalEquations normal_equations() const;

  // Functions of the caller's own cannot be saved, so a model that has them must be given again.
  [[nodiscard]] std::string to_bytes(std::string_view notes = {}) const;
  // The caller's own text, which was saved with it.
  [[nodiscard]] static std::string notes_in(std::string_view bytes);
  [[nodiscard]] static Accumulator from_bytes(std::string_view bytes,
                                              const std::optional<Model>& model = {});

 private:
  struct State;

  std::unique_ptr<State> state_;
};

[[nodiscard]] Accumulator operator+(const Accumulator& a, const Accumulator& b);

}  // namespace leastwise
