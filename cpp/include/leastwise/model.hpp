// Models: values that say which terms to fit.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "leastwise/view.hpp"

namespace leastwise {

inline constexpr std::int64_t kMaxDegree = 1000;
inline constexpr std::int64_t kMaxSplineDegree = 20;
inline constexpr std::size_t kMaxTerms = 10000;
// Of a model with a Smooth that has knots, and of the data for one that has none.
inline constexpr std::size_t kMaxSmoothTerms = 2500;
inline constexpr std::size_t kMaxSmoothingRows = 100'000'000;
// In all the absorbed inputs but the one with the most.
inline constexpr std::size_t kMaxOtherAbsorbedLevels = 1000;

// 1, x, x², ... With several inputs the terms go by total degree: 1, x0, x1, x0², x0·x1, x1², ...
class Polynomial {
 public:
  explicit Polynomial(std::int64_t degree, bool intercept = true);

  // Every product of powers up to each input's own degree.
  static Polynomial tensor(const std::vector<std::int64_t>& degrees, bool intercept = true);

  // The highest total degree.
  [[nodiscard]] std::size_t degree() const noexcept { return degree_; }
  // Each input's own degree in a tensor product, else empty.
  [[nodiscard]] const std::vector<std::size_t>& degrees() const noexcept { return degrees_; }
  [[nodiscard]] bool intercept() const noexcept { return intercept_; }

  bool operator==(const Polynomial&) const = default;

 private:
  std::size_t degree_;
  std::vector<std::size_t> degrees_;
  bool intercept_;
};

// sin 1, cos 1, sin 2, cos 2, ... of 2π·x / period. There is no constant.
class Fourier {
 public:
  // A period that is a duration counts in nanoseconds.
  explicit Fourier(double period, std::int64_t harmonics = 1,
                   Quantity quantity = Quantity::kNumber);

  [[nodiscard]] double period() const noexcept { return period_; }
  [[nodiscard]] std::size_t harmonics() const noexcept { return harmonics_; }

  [[nodiscard]] Quantity quantity() const noexcept { return quantity_; }

  bool operator==(const Fourier&) const = default;

 private:
  double period_;
  std::size_t harmonics_;
  Quantity quantity_;
};

// The B-splines on increasing breakpoints, ends included. x must lie between the ends.
class Spline {
 public:
  explicit Spline(const std::vector<double>& knots, std::int64_t degree = 3)
      : Spline(knots, {}, Quantity::kNumber, degree) {}

  // Knots of any type, which may be times. None of their bits is lost.
  static Spline on(const View& knots, std::int64_t degree = 3);

  // Knot i is knots[i] + rests[i]. Times count in nanoseconds.
  Spline(std::vector<double> knots, std::vector<double> rests, Quantity quantity,
         std::int64_t degree);

  [[nodiscard]] const std::vector<double>& knots() const noexcept { return knots_; }
  [[nodiscard]] const std::vector<double>& knot_rests() const noexcept { return rests_; }
  [[nodiscard]] Quantity quantity() const noexcept { return quantity_; }
  [[nodiscard]] std::size_t degree() const noexcept { return degree_; }

  bool operator==(const Spline&) const = default;

 private:
  std::vector<double> knots_;
  std::vector<double> rests_;
  Quantity quantity_;
  std::size_t degree_;
};

// A cubic spline that minimises Σw·r² + lam·∫f″², and goes on as a straight line beyond its ends.
// Without `lam`, the strength is chosen from the data.
class Smooth {
 public:
  // With a knot at each distinct x. It must be the whole model.
  explicit Smooth(std::optional<double> lam = {});
  // On the breakpoints of a cubic spline.
  explicit Smooth(Spline knots, std::optional<double> lam = {});

  [[nodiscard]] const std::optional<Spline>& knots() const noexcept { return knots_; }
  [[nodiscard]] std::optional<double> lam() const noexcept { return lam_; }

  bool operator==(const Smooth&) const = default;

 private:
  std::optional<Spline> knots_;
  std::optional<double> lam_;
};

// One term of the caller's own. Copies compare equal.
class Function {
 public:
  // Sets out[i] from x[0][i], x[1][i], ... It is called on blocks of rows, on the caller's thread.
  using Callback = std::function<void(std::span<const double* const> x, std::span<double> out)>;

  // Functions with the same `identity` also compare equal, unless it is zero.
  Function(std::string name, Callback callback, std::uint64_t identity = 0);

  // A function of the first input, called for each row.
  template <std::invocable<double> Scalar>
  Function(std::string name, Scalar function)
      : Function(std::move(name), [function = std::move(function)](std::span<const double* const> x,
                                                                   std::span<double> out) {
          for (std::size_t i = 0; i < out.size(); ++i) out[i] = function(x[0][i]);
        }) {}

  // Names x[0], x[1], ... If the first `required` are all among Options::input_names, the callback
  // gets those inputs, and any later ones up to the first name that is not there.
  [[nodiscard]] Function with_parameters(std::vector<std::string> names,
                                         std::size_t required) const;

  // The same function of the inputs at these positions. With none, it takes all of them.
  [[nodiscard]] Function of_columns(std::vector<std::size_t> columns) const;

  // The same function of the inputs that its parameters name, if they do.
  [[nodiscard]] Function bound_to(std::span<const std::string> input_names) const;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const Callback& callback() const noexcept { return *callback_; }
  [[nodiscard]] const std::vector<std::size_t>& columns() const noexcept { return columns_; }

  // Whether it is known to take so many columns.
  [[nodiscard]] bool takes(std::size_t count) const noexcept {
    return count == columns_.size() || (required_ <= count && count <= parameters_.size());
  }

  // Gives the callback its columns, from all the inputs.
  void operator()(std::span<const double* const> x, std::span<double> out) const;

  bool operator==(const Function& other) const noexcept {
    return (callback_ == other.callback_ || (identity_ != 0 && identity_ == other.identity_)) &&
           columns_ == other.columns_;
  }

 private:
  std::string name_;
  std::shared_ptr<const Callback> callback_;
  std::uint64_t identity_;
  std::vector<std::string> parameters_;
  std::size_t required_ = 0;
  std::vector<std::size_t> columns_;
};

// One indicator for each level. Its input holds the level's number, from zero; see grouping.hpp.
class Categorical {
 public:
  explicit Categorical(std::vector<std::string> levels);

  [[nodiscard]] const std::vector<std::string>& levels() const noexcept { return levels_; }

  bool operator==(const Categorical&) const = default;

 private:
  std::vector<std::string> levels_;
};

// An effect for each level of some inputs, which is fitted but not listed. These inputs hold level
// numbers too. It spans the constant, and must be the first part of a model.
struct Absorbed {
  bool operator==(const Absorbed&) const = default;

  std::vector<std::size_t> columns;
  std::vector<std::size_t> levels;  // how many each has
};

class Model;

// A part that is made of other models. The functions below Model make these.
struct Composite {
  enum class Kind : std::uint8_t {
    kOfColumns,
    kProduct,          // in which the last model's terms run fastest
    kReversedProduct,  // in which the first's do, as in R
    kWithout,
    kWithNan,  // the same, but a Fit still lists the terms, with coefficients of NaN
  };

  bool operator==(const Composite& other) const;

  Kind kind;
  std::vector<Model> models;
  std::vector<std::size_t> positions;  // of inputs, or of terms
};

// The terms of one or more parts, in order. Copies are cheap.
class Model {
 public:
  using Part =
      std::variant<Polynomial, Fourier, Spline, Function, Categorical, Absorbed, Composite, Smooth>;

  explicit Model(std::vector<Part> parts);

  template <class One>
    requires std::constructible_from<Part, One>
  Model(One part) : parts_(std::make_shared<const Part>(std::move(part))), size_(1) {}

  [[nodiscard]] std::span<const Part> parts() const noexcept { return {parts_.get(), size_}; }

  // Throws if the model does not take this many inputs, or has more than kMaxTerms.
  [[nodiscard]] std::size_t terms(std::size_t inputs = 1) const;

  // The name of each term, given the name of each input.
  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& inputs = {
                                                   "x"}) const;

  bool operator==(const Model& other) const;

 private:
  std::shared_ptr<const Part> parts_;  // the first of them
  std::size_t size_;
};

// A sum has one constant: a later part that also spans it loses its first term. One with a Smooth
// keeps all its terms, and the fit leaves out whatever straight lines the other parts span.
[[nodiscard]] Model operator+(const Model& a, const Model& b);
[[nodiscard]] Model sum_of(std::span<const Model> models);

// Every product of a's terms with b's.
[[nodiscard]] Model operator*(const Model& a, const Model& b);

// The model of the inputs at these positions alone.
[[nodiscard]] Model of_columns(const Model& model, std::vector<std::size_t> columns);

// The model less the terms at these positions.
[[nodiscard]] Model without(const Model& model, std::vector<std::size_t> terms);

// For each term, a number that it shares with those that differ only in their levels or B-splines,
// or in being a sine or a cosine. The constant's is zero.
[[nodiscard]] std::vector<std::size_t> term_groups(const Model& model, std::size_t inputs);

}  // namespace leastwise
