// Linear least squares that gets every digit right. This header brings in the whole library.
#pragma once

#include "leastwise/accumulator.hpp"
#include "leastwise/adjustments.hpp"
#include "leastwise/build_info.hpp"
#include "leastwise/curve.hpp"
#include "leastwise/distributions.hpp"
#include "leastwise/errors.hpp"
#include "leastwise/fit.hpp"
#include "leastwise/fits.hpp"
#include "leastwise/lstsq.hpp"
#include "leastwise/model.hpp"
#include "leastwise/options.hpp"
#include "leastwise/polyval.hpp"
#include "leastwise/relay.hpp"
#include "leastwise/route.hpp"
#include "leastwise/scores.hpp"
#include "leastwise/view.hpp"
