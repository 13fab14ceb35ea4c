// The smooths of a model. Each is all the products of the B-splines of some Smooth parts, times one
// other term, and has a penalty along each of those parts.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/expansion.hpp"

namespace leastwise::detail {

struct SmoothBlock {
  [[nodiscard]] std::string name(const Expansion& expansion,
                                 const std::vector<std::string>& inputs) const;

  std::vector<std::size_t> margins;  // families
  Term others;
  std::vector<std::size_t> terms;  // positions, with the last margin running fastest
};

// In the order of their first terms. Throws if one lacks some of its terms, or has them twice.
std::vector<SmoothBlock> smooth_blocks(const Expansion& expansion);

std::vector<std::string> names_of_smooth(const std::string& input, std::size_t terms);

bool has_smooth(const Model& model);

// A model that is one Smooth without knots.
struct ExactSmooth {
  std::size_t input;
  std::optional<double> lam;
};

std::optional<ExactSmooth> as_exact_smooth(const Model& model);

}  // namespace leastwise::detail
