#pragma once

#include <array>

// The line 1 + 2x, with residuals of ±1 that are orthogonal to it. Every leverage is 0.7 or 0.3.
inline constexpr std::array<double, 4> kLineX{0, 1, 2, 3};
inline constexpr std::array<double, 4> kLineY{2, 2, 4, 8};
