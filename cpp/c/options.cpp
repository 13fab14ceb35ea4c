#include <cmath>
#include <sstream>

#include "boundary.hpp"

using namespace leastwise;
using namespace leastwise::c;

namespace {

[[noreturn]] void refuse(const char* name, const std::string& wanted, double value) {
  std::ostringstream message;
  message << name << " must be " << wanted << ", got " << value;
  throw InputError(message.str());
}

unsigned whole(const char* name, double value, unsigned most) {
  if (!(value >= 0 && value <= most && value == std::floor(value)))
    refuse(name, "a whole number from 0 to " + std::to_string(most), value);
  return static_cast<unsigned>(value);
}

static_assert(static_cast<int>(Robust::kHuber) == LEASTWISE_HUBER &&
              static_cast<int>(CovType::kHac) == LEASTWISE_HAC);

void set(Settings& settings, int option, double value) {
  auto& [options, adjustments] = settings;
  switch (option) {
    case LEASTWISE_THREADS:
      options.execution.threads = whole("LEASTWISE_THREADS", value, INT32_MAX);
      return;
    case LEASTWISE_OMIT_MISSING:
      options.nan_policy =
          whole("LEASTWISE_OMIT_MISSING", value, 1) == 1 ? NanPolicy::kOmit : NanPolicy::kRaise;
      return;
    case LEASTWISE_RIDGE:
      if (!(value >= 0 && std::isfinite(value)))
        refuse("LEASTWISE_RIDGE", "finite and not negative", value);
      adjustments.ridge = value;
      return;
    case LEASTWISE_CHOOSE_RIDGE:
      adjustments.choose_ridge = whole("LEASTWISE_CHOOSE_RIDGE", value, 1) == 1;
      return;
    case LEASTWISE_ROBUST:
      adjustments.robust = static_cast<Robust>(whole("LEASTWISE_ROBUST", value, LEASTWISE_HUBER));
      return;
    case LEASTWISE_COV_TYPE:
      adjustments.cov_type =
          static_cast<CovType>(whole("LEASTWISE_COV_TYPE", value, LEASTWISE_HAC));
      return;
    case LEASTWISE_LAGS:
      adjustments.lags = whole("LEASTWISE_LAGS", value, INT32_MAX);
      return;
    default:
      throw InputError("there is no option " + std::to_string(option));
  }
}

}  // namespace

leastwise_status leastwise_options_new(leastwise_options** options, leastwise_error* error) {
  return made(options, error, [] { return Settings{}; });
}

leastwise_status leastwise_options_set(leastwise_options* options, int option, double value,
                                       leastwise_error* error) {
  return guarded(error, [&] { set(value_of(options, "options"), option, value); });
}
