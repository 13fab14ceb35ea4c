// The penalties of smooths with given knots.
//
// Along each margin the first B-spline is replaced by the constant, and the last by a line. The
// penalty is then exactly zero on those two and positive on the others, so that no strength,
// however great, leaks into the directions that it should leave alone.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bases/composite_basis.hpp"
#include "model/smooths.hpp"
#include "solve/solution.hpp"
#include "summaries/gram.hpp"

namespace leastwise::detail {

// ∫f″² along one margin, and integrated over the others.
struct Roughness {
  struct Entry {
    std::size_t i;
    std::size_t j;  // each pair comes once
    DoubleDouble value;
  };

  std::size_t block;
  std::vector<Entry> entries;
  std::optional<double> lam;  // as given
  double unit;                // of the strength: the user's lam is this many times as large
};

struct Penalties {
  Penalties(const Model& model, const Units& units, const Solution& unsolved);

  Expansion expansion;
  std::vector<SmoothBlock> blocks;  // whose terms are in the internal order
  std::vector<Roughness> all;
  // The changes to the new coordinates, one margin at a time. Each also carries y.
  std::vector<std::vector<Triplet>> changes;
  // For each term: its block, or their number if it has none; and along how many margins it is
  // bent.
  std::vector<std::size_t> block_of;
  std::vector<std::size_t> bent_margins;
};

}  // namespace leastwise::detail
