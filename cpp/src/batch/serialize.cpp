// Fits as bytes. Each keeps the compact form that it has in memory.
#include "model/serialize.hpp"

#include <algorithm>
#include <utility>

#include "batch/fits_state.hpp"
#include "model/terms.hpp"
#include "support/envelope.hpp"

namespace leastwise {
namespace detail {
namespace {

enum class KeptAs : std::uint8_t { kFit, kSums, kShared };

// Without functions, a saved fit needs no model beside it.
void serialize_fit(Archive& archive, const FitSpec& spec, std::optional<Fit>& fit) {
  std::string bytes = fit ? fit->to_bytes() : "";
  archive(bytes);
  if (!archive.is_loading()) return;
  fit =
      Fit::from_bytes(bytes, has_functions(spec.model) ? std::optional(spec.model) : std::nullopt);
  archive.require(fit->inputs() == spec.inputs, "a fit");
}

}  // namespace

void FitsState::serialize_kept(Archive& archive, std::size_t index) {
  KeptAs kind = fits_.contains(index) ? KeptAs::kFit
                : is_shared(index)    ? KeptAs::kShared
                                      : KeptAs::kSums;
  archive.choice(kind, KeptAs::kShared);
  if (kind == KeptAs::kFit) {
    std::optional<Fit> fit = archive.is_loading() ? std::nullopt : std::optional(fits_.at(index));
    serialize_fit(archive, spec, fit);
    if (archive.is_loading()) keep(index, fit.value());
  } else if (kind == KeptAs::kShared) {
    archive.require(shared_.has_value(), "a shared design");
    if (archive.is_loading()) shared_.value().has_fit[index] = 1;
    archive(shared_.value().kept.subspan(index * (terms + 5), terms + 5));
  } else {
    archive.require(lane_polynomial != nullptr, "the sums");
    const std::span record = sums_.subspan(index * record_size(), record_size());
    archive(record);
    for (const double count : record.first(FitBatch::kZeroWeights + 1))
      archive.require(count >= 0 && count < 0x1p53, "a count");
  }
}

void FitsState::serialize(Archive& archive) {
  const std::size_t count = status.size();
  for (std::size_t index = 0; index < count; ++index) {
    std::size_t rows = archive.is_loading() ? 0 : static_cast<std::size_t>(n[index]);
    Status why = archive.is_loading() ? Status::kOk : status[index];
    archive.choice(why, Status::kNoWindow);
    archive(rows);
    if (archive.is_loading())
      std::tie(status[index], n[index]) = std::pair(why, static_cast<std::int64_t>(rows));
  }
  for (Figures& own : figures_) archive(own.dof, own.noise_dof, own.residual_sd);
  std::vector<std::size_t> order;
  if (places) order.assign(places->begin(), places->end());
  std::size_t doubts = doubtful;
  archive(coef, errors, rss, r2, values, slopes, doubts, group_starts, series_length, order);
  archive.require((group_starts.empty() || group_starts.size() == count + 1) &&
                      (order.empty() ||
                       (is_rolling && order.size() == count && std::ranges::max(order) < count)),
                  "the groups");
  if (archive.is_loading()) doubtful = doubts;
  if (archive.is_loading() && !order.empty()) {
    LargeArray<std::uint32_t> narrow(count);
    std::ranges::transform(order, narrow.begin(),
                           [](std::size_t place) { return static_cast<std::uint32_t>(place); });
    places = std::make_shared<const LargeArray<std::uint32_t>>(std::move(narrow));
  }
  if (is_rolling) return;

  // The first of the fits that share a design stands for it.
  std::optional<Fit> design;
  for (std::size_t index = 0; shared_ && !design && index < count; ++index) {
    if (is_shared(index) && !fits_.contains(index)) design = fit_at(index);
  }
  bool has_design = design.has_value();
  archive(has_design);
  if (has_design) serialize_fit(archive, spec, design);
  if (design && archive.is_loading()) {
    archive.require(design->state().solution.terms() == terms, "a shared design");
    share(design->state(), design->state().solution);
  }
  for (std::size_t index = 0; index < count; ++index) {
    if (status[index] == Status::kOk) serialize_kept(archive, index);
  }
}

}  // namespace detail

using namespace detail;

std::string Fits::notes_in(std::string_view bytes) {
  std::string notes;
  unseal(bytes, Content::kFits, &notes);
  return notes;
}

std::string Fits::to_bytes(std::string_view notes) const {
  Archive archive = start_saving(Content::kFits, notes);
  save_model(archive, model());
  archive.save(state_->spec);
  archive(size(), state_->purpose == Purpose::kFit, bool{state_->is_rolling},
          state_->lane_polynomial != nullptr);
  archive.save(*state_);
  return seal(std::move(archive));
}

Fits Fits::from_bytes(std::string_view bytes, const std::optional<Model>& model) {
  Archive archive = unseal(bytes, Content::kFits);
  FitSpec spec{.model = load_model(archive, model)};
  std::size_t count = 0;
  bool is_plain = false;
  bool is_rolling = false;
  bool has_lanes = false;
  archive(spec, count, is_plain, is_rolling, has_lanes);
  archive.require_words(count);
  archive.require_words(count * spec.model.terms(spec.inputs));
  const auto state =
      std::make_shared<FitsState>(std::move(spec), is_plain ? Purpose::kFit : Purpose::kConstrained,
                                  count, is_rolling, has_lanes);
  archive(*state);
  archive.require_end();
  return Fits(state);
}

}  // namespace leastwise
