#include "smoothing/roughness.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "bases/spline_basis.hpp"
#include "kernels/aligned_buffer.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {
namespace {

// Both triangles.
using SparseMatrix = std::map<std::pair<std::size_t, std::size_t>, DoubleDouble>;
// For each old term, its share of some new ones.
using Shares = std::vector<std::vector<std::pair<std::size_t, DoubleDouble>>>;

SparseMatrix rewritten(const SparseMatrix& matrix, const Shares& shares) {
  SparseMatrix found;
  for (const auto& [place, value] : matrix) {
    for (const auto& [i, left] : shares[place.first]) {
      for (const auto& [j, right] : shares[place.second])
        found[{i, j}] = found[{i, j}] + left * value * right;
    }
  }
  return found;
}

// The matrices of one smooth's B-splines, with its range scaled to about one.
struct Margin {
  explicit Margin(const SplineBasis& spline)
      : size(spline.terms()),
        scale(power_of_two(-exponent_above(spline.ends().max - spline.ends().min))) {
    const auto span = [&](std::size_t from, std::size_t to) {
      return scaled(two_sum(spline.knot(to), -spline.knot(from)), scale);
    };
    // A line's coefficients are at Greville's points.
    coordinates.resize(size);
    for (std::size_t j = 0; j < size; ++j) {
      coordinates[j] = {{0, to_dd(1)},
                        {size - 1, span(0, j + 1) + span(0, j + 2) + span(0, j + 3)}};
      if (j > 0 && j + 1 < size) coordinates[j].emplace_back(j, to_dd(1));
    }
    // The second derivative is linear between its values at the knots.
    Shares curvatures(size - 2);
    SparseMatrix of_lines;
    for (std::size_t k = 0; k + 2 < size; ++k) {
      const DoubleDouble before = to_dd(6) / (span(k + 2, k + 4) * span(k + 1, k + 4));
      const DoubleDouble after = to_dd(6) / (span(k + 2, k + 4) * span(k + 2, k + 5));
      if (k > 0) curvatures[k].emplace_back(k, before);
      curvatures[k].emplace_back(k + 1, -(before + after));
      if (k + 3 < size) curvatures[k].emplace_back(k + 2, after);
      of_lines[{k, k}] = span(k + 2, k + 4) / to_dd(3);
      if (k > 0) of_lines[{k - 1, k}] = of_lines[{k, k - 1}] = span(k + 2, k + 3) / to_dd(6);
    }
    bending = rewritten(of_lines, curvatures);
  }

  // ∫f², from the powers of each cell's B-splines.
  [[nodiscard]] SparseMatrix mass(const SplineBasis& spline) const {
    SparseMatrix products;
    for (std::size_t cell = 0; cell + 3 < size; ++cell) {
      const std::vector<DoubleDouble> powers = spline.powers_about(cell, spline.knot(cell + 3));
      const DoubleDouble width = two_sum(spline.knot(cell + 4), -spline.knot(cell + 3));
      std::array<DoubleDouble, 7> integrals{};
      DoubleDouble power = scaled(width, scale);
      for (std::size_t k = 0; k < integrals.size(); ++k) {
        integrals[k] = power / to_dd(static_cast<double>(k + 1));
        power = normalized(power * scaled(width, spline.x_scale()));
      }
      for (std::size_t a = 0; a < powers.size(); ++a) {
        for (std::size_t b = 0; b < powers.size(); ++b) {
          DoubleDouble& sum = products[{cell + a / 4, cell + b / 4}];
          sum = sum + powers[a] * powers[b] * integrals[a % 4 + b % 4];
        }
      }
    }
    return rewritten(products, coordinates);
  }

  std::size_t size;
  double scale;
  Shares coordinates;
  SparseMatrix bending;
};

std::vector<Roughness::Entry> kronecker(const std::vector<Roughness::Entry>& left,
                                        const SparseMatrix& right, std::size_t size) {
  std::vector<Roughness::Entry> product;
  for (const auto& [i, j, value] : left) {
    for (const auto& [place, other] : right)
      product.push_back(
          {i * size + place.first, j * size + place.second, normalized(value * other)});
  }
  return product;
}

// The user's coefficient over the internal one.
double user_scale(const Solution& unsolved, std::size_t term) {
  const Basis& basis = *unsolved.basis;
  std::vector<DoubleDouble> coef(basis.terms());
  std::vector<double> unused(coef.size());
  std::vector<UserTerm> described(coef.size());
  coef[term] = to_dd(1);
  basis.to_user(coef, unused, {});
  basis.describe(unused, described);
  return times_power_of_two(coef[term].hi, described[term].exponent);
}

}  // namespace

Penalties::Penalties(const Model& model, const Units& units, const Solution& unsolved)
    : expansion(expand(model, unsolved.box.size())),
      blocks(smooth_blocks(expansion)),
      block_of(unsolved.terms(), blocks.size()),
      bent_margins(unsolved.terms()) {
  const std::size_t terms = unsolved.terms();
  std::vector<std::size_t> internal(terms);
  for (std::size_t j = 0; j < terms; ++j) internal[unsolved.basis->user_position(j)] = j;
  std::map<std::size_t, Margin> margins;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    SmoothBlock& block = blocks[b];
    for (std::size_t& term : block.terms) block_of[term = internal[term]] = b;
    changes.resize(std::max(changes.size(), block.margins.size()));
    std::size_t stride = block.terms.size();
    for (std::size_t k = 0; k < block.margins.size(); ++k) {
      const std::size_t family = block.margins[k];
      const Margin& margin =
          margins.try_emplace(family, *spline_basis(expansion.families[family], units))
              .first->second;
      stride /= margin.size;
      for (std::size_t place = 0; place < block.terms.size(); ++place) {
        const std::size_t own = place / stride % margin.size;
        bent_margins[block.terms[place]] += own > 0 && own + 1 < margin.size ? 1 : 0;
        for (const auto& [to, share] : margin.coordinates[own])
          changes[k].push_back(
              {block.terms[place + (to - own) * stride], block.terms[place], share});
      }
    }
    const double scale = user_scale(unsolved, block.terms[1]);
    for (const std::size_t along : block.margins) {
      Roughness own{b,
                    {{0, 0, to_dd(1)}},
                    std::get<Smooth>(expansion.families[along].part).lam(),
                    power_of_two(unsolved.w_exponent) / scale / scale};
      for (const std::size_t family : block.margins) {
        const Margin& margin = margins.at(family);
        const double length =
            1 / (margin.scale * units.axis(expansion.families[family].input).unit);
        own.unit *= family == along ? length * length * length : 1 / length;
        own.entries = kronecker(own.entries,
                                family == along
                                    ? margin.bending
                                    : margin.mass(*spline_basis(expansion.families[family], units)),
                                margin.size);
      }
      std::erase_if(own.entries, [](const Roughness::Entry& entry) { return entry.i < entry.j; });
      for (Roughness::Entry& entry : own.entries)
        entry = {block.terms[entry.i], block.terms[entry.j], entry.value};
      all.push_back(std::move(own));
    }
  }
  for (std::size_t k = 0; k < changes.size(); ++k) {
    for (std::size_t j = 0; j <= terms; ++j) {
      if (j == terms || block_of[j] == blocks.size() || blocks[block_of[j]].margins.size() <= k)
        changes[k].push_back({j, j, to_dd(1)});
    }
  }
}

}  // namespace leastwise::detail
