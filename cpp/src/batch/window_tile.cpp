#include "batch/window_tile.hpp"

#include <algorithm>
#include <cmath>

namespace leastwise::detail {

void WindowTile::make_room() {
  if (size_ + kMaxLanes <= capacity_) return;
  capacity_ = round_up(size_ + size_ / 4 + kMaxLanes, kRowPadding);
  values_ = AlignedBuffer(capacity_, inputs_ + 3);
  partial_ = AlignedBuffer(2 * capacity_ + 1, 2 * sums_);
  ask_for_large_pages(partial_.column(0), 2 * sums_ * partial_.stride() * sizeof(double));
  for (std::size_t j = 0; j < 2 * sums_; ++j) partial_.column(j)[zero_place()] = 0;
}

void WindowTile::read(std::size_t start, std::size_t end, std::size_t pivot_end) {
  start_ = start;
  size_ = end - start;
  make_room();
  axis = spec_.units.axis(0);
  if (inputs_ == 1 && may_need_origin(whole_.x[0])) {
    double origin = kNan;
    for (std::size_t row = pivot_end; row-- > start && std::isnan(origin);)
      origin = origin_for(whole_.x[0].slice(row, 1));
    axis.origin = std::isnan(origin) ? 0 : origin;
  }
  is_gapless_ = whole_.weights() == nullptr;
  rounded = {};
  for (std::size_t k = 0; k <= inputs_; ++k) {
    const View given = k < inputs_ ? axis.adapt(whole_.x[k]) : whole_.y;
    given.read(start, size_, column(k));
    std::fill_n(column(k) + size_, kMaxLanes, 0.0);
    is_gapless_ = is_gapless_ && std::isfinite(kernel().scan(column(k), size_).sum);
    if (!may_need_origin(given)) continue;
    double max_abs = 0;
    for (const double value : std::span(column(k), size_)) max_abs = max(abs(value), max_abs);
    (k < inputs_ ? rounded.x : rounded.y) |= given.is_rounded(start, size_, max_abs);
  }
  if (!is_gapless_) read_weights();
}

void WindowTile::read_weights() {
  const std::span w(column(inputs_ + 1), size_);
  whole_.weights() == nullptr ? static_cast<void>(std::ranges::fill(w, 1.0))
                              : whole_.weights()->read(start_, size_, w.data());
  for (std::size_t k = 0; k <= inputs_; ++k) {
    for (std::size_t i = 0; i < size_; ++i) w[i] = w[i] + 0 * column(k)[i] > 0 ? w[i] : 0;
  }
  usable_before_.resize(size_ + 1);
  for (std::size_t i = 0; i < size_; ++i)
    usable_before_[i + 1] = usable_before_[i] + (w[i] > 0 ? 1 : 0);
  std::fill_n(column(inputs_ + 2), size_ + kMaxLanes, 0.0);
  if (spec_.weighting == Weighting::kSigma) {
    for (double& sigma : w) sigma = sigma > 0 ? sigma : kInfinity;
    const double unit = power_of_two(std::clamp(exponent_above(std::ranges::min(w)), -500, 500));
    kernel().squares(w.data(), size_, unit, true, values_.dd_at(inputs_ + 1));
    weight_scale = unit * unit;
  } else if (whole_.weights() != nullptr) {
    weight_scale = power_of_two(-exponent_above(std::ranges::max(w)) / 2 * 2);
    for (double& weight : w) weight *= weight_scale;
  }
  std::fill_n(w.data() + size_, kMaxLanes, 0.0);
}

WindowRows WindowTile::rows() const {
  return {{column(0), nullptr, values_.stride()},
          is_gapless_ ? nullptr : column(inputs_ + 1),
          column(inputs_ + 2),
          {partial_.column(0), partial_.column(sums_), partial_.stride()},
          capacity_};
}

void WindowTile::choose_scalings(WindowBlock& block) const {
  std::size_t centre = block.split - 1;
  while (centre < block.end && !is_usable(centre)) ++centre;
  if (centre == block.end) {
    for (centre = block.split - 1; centre > block.start && !is_usable(centre);) --centre;
  }
  for (std::size_t k = 0; k <= inputs_; ++k) {
    const double* const values = column(k);
    double max_abs = 0;
    if (is_gapless_) {
      const Extent extent = kernel().scan(values + block.start, block.end - block.start);
      max_abs = std::max(extent.max - values[centre], values[centre] - extent.min);
    }
    for (std::size_t i = block.start; !is_gapless_ && i < block.end; ++i)
      max_abs = std::max(max_abs, is_usable(i) ? std::abs(values[i] - values[centre]) : 0);
    block.scales[k] =
        power_of_two(-exponent_above(max_abs > 0 ? max_abs : std::abs(values[centre]) + 1));
    block.centres[k] = values[centre] * block.scales[k];
  }
  const auto is_flat = [&](std::size_t i) {
    return !is_usable(i) || column(inputs_)[i] == column(inputs_)[centre];
  };
  block.flat_start = block.flat_end = block.split;
  while (block.flat_start > block.start && is_flat(block.flat_start - 1)) --block.flat_start;
  while (block.flat_end < block.end && is_flat(block.flat_end)) ++block.flat_end;
}

void WindowTile::mark_varying_y(const WindowBlock& block, const std::uint32_t* starts,
                                const std::uint32_t* ends, std::size_t count, double* out) const {
  std::fill_n(out, count, 1.0);
  for (auto i = static_cast<std::size_t>(
           std::lower_bound(starts, starts + count, block.flat_start + start_) - starts);
       i < count && ends[i] <= block.flat_end + start_; ++i)
    out[i] = 0;
}

void WindowTile::count_usable(const std::uint32_t* starts, const std::uint32_t* ends,
                              std::size_t count, double* out) const {
  if (is_gapless_) {
    for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<std::int32_t>(ends[i] - starts[i]);
    return;
  }
  for (std::size_t i = 0; i < count; ++i)
    out[i] = usable_before_[ends[i] - start_] - usable_before_[starts[i] - start_];
}

}  // namespace leastwise::detail
