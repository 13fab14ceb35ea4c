#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "leastwise/view.hpp"

namespace leastwise {

struct Relay;

enum class Method : std::uint8_t {
  kAuto,    // sums where their error bound allows, else QR
  kQr,      // Householder QR with iterative refinement
  kSums,    // normal equations in double-double; polynomials in one variable only
  kFilter,  // what an exact smoothing spline reports; it cannot be asked for
};

// What to do with a row that holds NaN or a masked value.
enum class NanPolicy : std::uint8_t { kRaise, kOmit };

enum class Weighting : std::uint8_t { kNone, kRelative, kSigma, kRoot };

// How a call runs. Results are the same to the bit whatever is set here.
struct Execution {
  // The most threads to use. Zero means one per available processor, up to OMP_NUM_THREADS.
  unsigned threads = 1;
  // Called on the caller's thread every few hundredths of a second. Throw from it to cancel.
  std::function<void()> poll = {};
};

// The mean Gregorian year, in nanoseconds. As a time unit it stands for the year of the data's own
// calendar, if a unit names one.
inline constexpr double kYear = 365.2425 * 86400 * 1e9;

struct Options {
  // Relative weights of the squared residuals. A zero deletes its row.
  std::optional<View> weights = {};
  // Known standard deviations of y. The covariance is then not scaled by the residuals.
  std::optional<View> sigma = {};
  // Weights of the residuals before they are squared, as NumPy's polyfit takes them.
  std::optional<View> root_weights = {};
  NanPolicy nan_policy = NanPolicy::kRaise;
  Method method = Method::kAuto;
  Execution execution = {};
  // The unit in which times and durations count, in nanoseconds. By default a second.
  std::optional<double> time_unit = {};
  // For the names of terms. By default x, or x0, x1, ...
  std::vector<std::string> input_names = {};
  std::string response_name = {};
  // What each input and y are measured in, such as "nm"; for times, a calendar of the CF
  // conventions, such as "noleap". They are saved, and a stream refuses rows in other units.
  std::vector<std::string> input_units = {};
  std::string response_unit = {};
  Relay* relay = nullptr;  // if these are only some of the rows
  // Known standard deviations of a single input, beside `sigma`, for an orthogonal-distance fit.
  std::optional<View> sigma_x = {};
  // The number of each row's cluster, from zero, for standard errors that allow for correlation
  // within each. See grouping.hpp.
  std::optional<View> clusters = {};
};

}  // namespace leastwise
