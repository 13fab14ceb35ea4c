// Rolling polynomials and planes, with one window in each lane of the kernel. The sums of a block's
// windows are all taken about a row that lies in every one of them. Where those sums cannot resolve
// the residuals, the residuals from one window's fit are summed in the same way.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "batch/rolling.hpp"
#include "batch/window_tile.hpp"

namespace leastwise::detail {
namespace {

// A tile takes whole blocks until it has half as many windows, and is solved so many at a time.
constexpr std::size_t kWindowsAtOnce = 256;

class LaneRoller {
 public:
  LaneRoller(const Windows& windows, std::size_t first, std::size_t end)
      : windows_(windows),
        queue_(windows.bounds, first, end),
        inputs_(windows.whole.x.size()),
        terms_(windows.state.terms),
        sums_(inputs_ > 1 ? (terms_ + 1) * (terms_ + 2) / 2 : 3 * terms_),
        tile_(windows.whole, windows.state.spec, sums_),
        fields_(kWindowsAtOnce, FitBatch::kFields + 3 * inputs_ + 2 * terms_),
        columns_(kWindowsAtOnce, 2 * sums_),
        results_(kWindowsAtOnce, LaneResult::kColumns + 4 * terms_),
        lanes_{.degree = terms_ - 1,
               .x_unit = windows.state.spec.units.axis(0).unit,
               .is_sigma = windows.state.spec.weighting == Weighting::kSigma,
               .is_rolling = true,
               .fields = {fields_.column(0), nullptr, fields_.stride()},
               .sums = {columns_.column(0), columns_.column(sums_), columns_.stride()},
               .writes_coefficients_of_t = false,
               .axes = inputs_ > 1 ? fields_.column(FitBatch::kFields) : nullptr} {
    std::fill(fields_.column(0), fields_.column(FitBatch::kFields + 3 * inputs_ + 2 * terms_), 0.0);
  }

  void roll() {
    for (std::size_t alone_until = 0; queue_.size() > 0;) {
      windows_.runner.check_cancelled();
      const bool is_alone = queue_.first() < alone_until;
      take_blocks(is_alone ? 1 : kWindowsAtOnce / 2);
      // Where x was rounded, each block gets an origin in a row that all its windows have. They
      // then lose no more than each would alone.
      const bool has_one = blocks_.size() == 1;
      tile_.read(queue_.starts[0], queue_.ends[count_ - 1],
                 has_one ? queue_.ends[0] : queue_.ends[count_ - 1]);
      if (tile_.rounded.x && !has_one && inputs_ == 1) {
        alone_until = queue_.first() + count_;
        continue;
      }
      fit_tile();
      queue_.drop(count_);
    }
  }

 private:
  [[nodiscard]] double* field(FitBatch::Field which) const { return fields_.column(which); }
  [[nodiscard]] DdMatrixView results(std::size_t first = 0) const {
    return {results_.column(0) + first, nullptr, results_.stride()};
  }

  // Their rows count from the first window's start. A block that ends for being long enough may
  // share rows before its split with the next, so it also ends the tile.
  void take_blocks(std::size_t least) {
    blocks_.clear();
    for (count_ = 0; count_ < std::min(least, queue_.size());) {
      const std::size_t end = queue_.block_from(count_);
      const std::size_t origin = queue_.starts[0];
      WindowBlock& block = blocks_.emplace_back();
      block.first = count_;
      block.count = end - count_;
      block.start = queue_.starts[count_] - origin;
      block.split = queue_.ends[count_] - origin;
      block.end = queue_.ends[end - 1] - origin;
      count_ = end;
    }
  }

  void fit_tile() {
    pending_.assign(count_, 1);
    for (WindowBlock& block : blocks_) tile_.choose_scalings(block);
    lanes_.reference = {};
    // A block has room for two stretches without noise, so it may need two references.
    const bool is_exact = !tile_.rounded.y && (inputs_ == 1 || !tile_.rounded.x);
    for (int round = 0; round < 3 && is_exact; ++round) {
      if (round > 0) choose_references(round == 1);
      for (const WindowBlock& block : blocks_) kernel().partial_sums(tile_.rows(), block, lanes_);
      for (std::size_t done = 0; done < count_; done += kWindowsAtOnce) {
        if (done > 0) windows_.runner.check_cancelled();
        solve(done, std::min(kWindowsAtOnce, count_ - done));
      }
      if (std::memchr(pending_.data(), 1, count_) == nullptr) return;
    }
    for (const WindowBlock& block : blocks_) {
      const std::span own = std::span(pending_).subspan(block.first, block.count);
      if (std::ranges::count(own, 1) > 0)
        windows_.fit_pending({queue_.first() + block.first, &queue_.starts[block.first],
                              &queue_.ends[block.first], own});
    }
  }

  // Each block takes the fit of its first pending window, or of its last.
  void choose_references(bool takes_first) {
    FitBatch lanes = lanes_;
    lanes.writes_coefficients_of_t = true;
    tss_.resize(count_);
    for (WindowBlock& block : blocks_) {
      std::optional<std::size_t> chosen;
      for (std::size_t i = block.first; i < block.first + block.count; ++i)
        chosen = pending_[i] != 0 && !(takes_first && chosen) ? i : chosen;
      if (!chosen) continue;
      load(*chosen, 1);
      kernel().solve_lanes(lanes, 0, 1, results());
      for (std::size_t j = 0; j < terms_; ++j) {
        const DdMatrixView found = results_.dd_at(LaneResult::kColumns + 2 * (terms_ + j));
        block.reference[j] =
            DoubleDouble{*found.hi, *found.lo} - to_dd(j == 0 ? block.centres[inputs_] : 0);
      }
    }
    double* const references = fields_.column(FitBatch::kFields + 3 * inputs_);
    lanes_.reference = {references, references + terms_ * fields_.stride(), fields_.stride()};
  }

  // What the windows of one block have alike, in the lanes from `lane` on.
  void load_block(const WindowBlock& block, std::size_t lane, std::size_t count) {
    const auto set = [&](double* column, double value) {
      std::fill_n(column + lane, count, value);
    };
    for (std::size_t k = 0; k < inputs_; ++k) {
      set(inputs_ > 1 ? lanes_.axes + 3 * k * fields_.stride() : field(FitBatch::kXScale),
          block.scales[k]);
      set(inputs_ > 1 ? lanes_.axes + (3 * k + 1) * fields_.stride() : field(FitBatch::kXCentre),
          block.centres[k]);
    }
    set(field(FitBatch::kYScale), block.scales[inputs_]);
    set(field(FitBatch::kYCentre), block.centres[inputs_]);
    for (std::size_t j = 0; lanes_.reference.hi != nullptr && j < terms_; ++j) {
      set(lanes_.reference.hi + j * fields_.stride(), block.reference[j].hi);
      set(lanes_.reference.lo + j * fields_.stride(), block.reference[j].lo);
    }
  }

  void set_everywhere(FitBatch::Field which, double value) {
    if (field(which)[0] != value) std::fill_n(field(which), kWindowsAtOnce, value);
  }

  // Puts so many windows into the lanes.
  void load(std::size_t first, std::size_t count) {
    const std::uint32_t origin = queue_.starts[0];
    const std::uint32_t* const starts = &queue_.starts[first];
    const std::uint32_t* const ends = &queue_.ends[first];
    const WindowRows rows = tile_.rows();
    const auto last = static_cast<std::uint32_t>(rows.forward) - 1 - origin;
    auto block = std::ranges::upper_bound(blocks_, first, {}, &WindowBlock::first) - 1;
    for (std::size_t lane = 0; lane < count; ++block) {
      const std::size_t stop = std::min(count, block->first + block->count - first);
      load_block(*block, lane, stop - lane);
      tile_.mark_varying_y(*block, starts + lane, ends + lane, stop - lane,
                           field(FitBatch::kYMaxAbs) + lane);
      const auto split = static_cast<std::uint32_t>(block->split) + origin;
      for (std::size_t i = lane; i < stop; ++i) {
        firsts_[i] = starts[i] - origin;
        seconds_[i] = ends[i] + last;
      }
      for (; lane < stop && ends[lane] == split; ++lane) seconds_[lane] = tile_.zero_place();
      lane = stop;
    }
    for (std::size_t i = count; i < round_up(count, kMaxLanes); ++i)
      firsts_[i] = seconds_[i] = tile_.zero_place();
    tile_.count_usable(starts, ends, count, field(FitBatch::kRows));
    // Every addition errs by a few roundings of the sum of the terms' sizes.
    const std::size_t longest = std::bit_ceil(std::min(windows_.bounds.longest(), tile_.size()));
    set_everywhere(FitBatch::kError,
                   kDdRoundoff * static_cast<double>(40 * longest + 72 * terms_ * terms_));
    set_everywhere(FitBatch::kXOrigin, tile_.axis.origin);
    set_everywhere(FitBatch::kWScale, tile_.weight_scale);
    for (std::size_t k = 0; k < inputs_; ++k) {
      tile_.axis.adapt(windows_.points[k])
          .read(queue_.first() + first, count,
                inputs_ > 1 ? lanes_.axes + (3 * k + 2) * fields_.stride() : field(FitBatch::kAt));
    }
    if (lanes_.reference.hi != nullptr)
      std::copy_n(&tss_[first], count, field(FitBatch::kCenteredTss));
    kernel().window_sums(rows, firsts_.data(), seconds_.data(), count, lanes_);
  }

  // Records the pending windows that are accepted, or that surely have no fit.
  void solve(std::size_t first, std::size_t count) {
    load(first, count);
    kernel().solve_lanes(lanes_, 0, count, results());
    FitsState& state = windows_.state;
    const std::size_t first_row = queue_.first() + first;
    const double* const rows = field(FitBatch::kRows);
    const double* const is_accepted = results_.column(LaneResult::kIsAccepted);
    const std::span pending = std::span(pending_).subspan(first, count);
    const auto least = static_cast<double>(
        std::max({terms_, windows_.bounds.min_rows(), windows_.bounds.whole_length()}));
    const bool is_first_round = lanes_.reference.hi == nullptr;
    if (is_first_round && kernel().scan(is_accepted, count).min == 1 &&
        kernel().scan(rows, count).min >= least) {
      state.record(first_row, count, results(), rows);
      std::ranges::fill(pending, 0);
      return;
    }
    // A run at once costs less than picking out its good windows. The others are recorded again.
    if (is_first_round) {
      state.record(first_row, count, results(), rows);
      tss_.resize(count_);
      std::copy_n(field(FitBatch::kCenteredTss), count, &tss_[first]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (pending[i] == 0) continue;
      const std::size_t start = queue_.starts[first + i];
      const std::size_t end = queue_.ends[first + i];
      const auto usable = static_cast<std::size_t>(rows[i]);
      if (rows[i] < least && windows_.is_short(first_row + i, end - start, usable)) {
        pending[i] = 0;
      } else if (is_accepted[i] != 0) {
        if (!is_first_round) state.record(first_row + i, 1, results(i), rows + i);
        pending[i] = 0;
      } else if (inputs_ == 1 && terms_ > 1 && columns_.column(2)[i] == 0 &&
                 tile_.has_same_x(start, end - 1)) {
        state.record_failure(first_row + i, Status::kDependentTerms, usable);
        pending[i] = 0;
      }
    }
  }

  const Windows& windows_;
  WindowQueue queue_;
  std::size_t inputs_;
  std::size_t terms_;
  std::size_t sums_;
  WindowTile tile_;
  std::vector<WindowBlock> blocks_;
  std::size_t count_ = 0;  // of their windows
  std::vector<std::uint8_t> pending_;
  std::vector<double> tss_;  // from the first round, for the later ones
  std::array<std::uint32_t, kWindowsAtOnce> firsts_{};
  std::array<std::uint32_t, kWindowsAtOnce> seconds_{};
  AlignedBuffer fields_;  // then any axes, and the references
  AlignedBuffer columns_;
  AlignedBuffer results_;
  FitBatch lanes_;
};

}  // namespace

void roll_in_lanes(const Windows& windows, std::size_t first, std::size_t end) {
  LaneRoller(windows, first, end).roll();
}

}  // namespace leastwise::detail
