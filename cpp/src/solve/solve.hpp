// The solve of a plain fit: the normal equations if they are well conditioned, else a triangular
// factor, and then as much refinement as the acceptance rule asks for. Start reading here.
#pragma once

#include "solve/coefficients.hpp"
#include "solve/source.hpp"

namespace leastwise::detail {

// Leverages are computed in float64, and so lose as many digits as the basis' condition has.
inline constexpr double kMaxConditionForScores = 1e5;

Solved solve(Source& source, Method method = Method::kAuto, Purpose purpose = Purpose::kFit);

// The last step of every solve, once the solution is refined.
Solved conclude(const Model& model, Solution solution, UserCoefficients coefficients);
Solved conclude(const Model& model, Solution solution);

}  // namespace leastwise::detail
