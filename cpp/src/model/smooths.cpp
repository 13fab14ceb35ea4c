#include "model/smooths.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

std::string SmoothBlock::name(const Expansion& expansion,
                              const std::vector<std::string>& inputs) const {
  std::string list;
  for (const std::size_t family : margins)
    list += text(list.empty() ? "" : ", ", inputs[expansion.families[family].input]);
  if (others.empty()) return text("s(", list, ')');
  return text(Expansion{expansion.families, {others}}.names(inputs)[0], "*s(", list, ')');
}

std::vector<SmoothBlock> smooth_blocks(const Expansion& expansion) {
  std::vector<SmoothBlock> blocks;
  std::map<std::pair<std::vector<std::size_t>, Term>, std::size_t> known;
  const std::size_t none = expansion.terms.size();
  for (std::size_t j = 0; j < expansion.terms.size(); ++j) {
    SmoothBlock own;
    std::size_t place = 0;
    std::size_t size = 1;
    for (const Factor& factor : expansion.terms[j]) {
      if (factor.is_power ||
          !std::holds_alternative<Smooth>(expansion.families[factor.source].part)) {
        own.others.push_back(factor);
        continue;
      }
      if (std::ranges::count(own.margins, factor.source) > 0)
        throw InputError("a Smooth is multiplied by itself; give each factor a column with of");
      own.margins.push_back(factor.source);
      place = place * expansion.families[factor.source].size + factor.index;
      size *= expansion.families[factor.source].size;
    }
    if (own.margins.empty()) continue;
    if (size > kMaxSmoothTerms) throw InputError("a smooth lacks some of its terms");
    own.terms.assign(size, none);
    const auto [entry, is_new] = known.try_emplace({own.margins, own.others}, blocks.size());
    if (is_new) blocks.push_back(std::move(own));
    if (std::exchange(blocks[entry->second].terms[place], j) != none)
      throw InputError("the model has the same smooth twice");
  }
  for (const SmoothBlock& block : blocks) {
    if (std::ranges::count(block.terms, none) > 0)
      throw InputError("a smooth lacks some of its terms: keep all of them, or none");
  }
  return blocks;
}

std::vector<std::string> names_of_smooth(const std::string& input, std::size_t terms) {
  std::vector<std::string> names(terms);
  const std::string start = text("s(", input, ")[");
  for (std::size_t j = 0; j < terms; ++j) names[j] = start + std::to_string(j) + ']';
  return names;
}

bool has_smooth(const Model& model) {
  return std::ranges::any_of(model.parts(), [](const Model::Part& part) {
    const auto* const composite = std::get_if<Composite>(&part);
    return composite != nullptr ? std::ranges::any_of(composite->models, has_smooth)
                                : std::holds_alternative<Smooth>(part);
  });
}

std::optional<ExactSmooth> as_exact_smooth(const Model& model) {
  if (model.parts().size() > 1) return std::nullopt;
  if (const auto* const smooth = std::get_if<Smooth>(model.parts().data()))
    return smooth->knots() ? std::nullopt : std::optional(ExactSmooth{0, smooth->lam()});
  const auto* const composite = std::get_if<Composite>(model.parts().data());
  if (composite == nullptr || composite->kind != Composite::Kind::kOfColumns ||
      composite->models.size() != 1)
    return std::nullopt;
  const std::optional<ExactSmooth> inner = as_exact_smooth(composite->models[0]);
  if (!inner || inner->input >= composite->positions.size()) return std::nullopt;
  return ExactSmooth{composite->positions[inner->input], inner->lam};
}

}  // namespace leastwise::detail
