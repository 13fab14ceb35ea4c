#pragma once

#include <optional>

#include "leastwise/model.hpp"
#include "support/archive.hpp"

namespace leastwise::detail {

// Of a function, only the name is saved.
void save_model(Archive& archive, const Model& model);

// `given` supplies the functions, and must otherwise be the saved model.
Model load_model(Archive& archive, const std::optional<Model>& given);

}  // namespace leastwise::detail
