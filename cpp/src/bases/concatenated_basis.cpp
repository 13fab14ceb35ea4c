#include "bases/concatenated_basis.hpp"

#include <algorithm>
#include <utility>

namespace leastwise::detail {

template <class Visit>
void ConcatenatedBasis::for_each_part(const Visit& visit) const {
  std::size_t first = 0;
  for (const auto& part : parts_) {
    const std::size_t terms = part->terms();
    visit(*part, first, terms);
    first += terms;
  }
}

ConcatenatedBasis::ConcatenatedBasis(std::vector<std::shared_ptr<const Basis>> parts,
                                     std::vector<Function> functions)
    : parts_(std::move(parts)), functions_(std::move(functions)) {
  for (auto part = parts_.begin(); part != parts_.end(); ++part) {
    const Layout layout = (*part)->layout();
    if (layout.band > 0) {
      overtaken_terms_ = layout_.local_terms;
      layout_.cells = layout.cells;
      layout_.band = layout.band;
      std::rotate(parts_.begin(), part, part + 1);
    }
    layout_.local_terms += layout.local_terms;
  }
}

std::optional<Constant> ConcatenatedBasis::constant() const {
  std::optional<Constant> found;
  for_each_part([&](const Basis& part, std::size_t first, std::size_t /*terms*/) {
    if (found) return;
    found = part.constant();
    if (found) found->first += first;
  });
  return found;
}

void ConcatenatedBasis::locate(const Block& block, std::uint32_t* cells) const {
  parts_[0]->locate(block, cells);
}

std::size_t ConcatenatedBasis::scratch_columns() const {
  std::size_t columns = 0;
  for (const auto& part : parts_) columns += part->scratch_columns();
  return columns;
}

void ConcatenatedBasis::fill(const Points& points, DdMatrixView scratch,
                             std::span<DesignColumn> out) const {
  for (const auto& part : parts_) {
    const std::size_t terms = part->layout().local_terms;
    part->fill(points, scratch, out.first(terms));
    scratch = columns_from(scratch, part->scratch_columns());
    out = out.subspan(terms);
  }
}

void ConcatenatedBasis::to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
                                Centres centres) const {
  for_each_part([&](const Basis& part, std::size_t first, std::size_t terms) {
    part.to_user(coef.subspan(first, terms), bounds.subspan(first, terms), centres);
  });
}

std::size_t ConcatenatedBasis::user_position(std::size_t term) const {
  const std::size_t moved = parts_[0]->terms();
  if (term < moved) return term + overtaken_terms_;
  return term < moved + overtaken_terms_ ? term - moved : term;
}

void ConcatenatedBasis::describe(std::span<const double> rms, std::span<UserTerm> out) const {
  for_each_part([&](const Basis& part, std::size_t first, std::size_t terms) {
    part.describe(rms.subspan(first, terms), out.subspan(first, terms));
  });
}

void ConcatenatedBasis::rank_scales(std::span<const double> rms, std::span<RankScale> out) const {
  for_each_part([&](const Basis& part, std::size_t first, std::size_t terms) {
    part.rank_scales(rms.subspan(first, terms), out.subspan(first, terms));
  });
}

}  // namespace leastwise::detail
