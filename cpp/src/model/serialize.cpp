#include "model/serialize.hpp"

#include <algorithm>
#include <iterator>

#include "leastwise/errors.hpp"
#include "model/terms.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kDeepestNesting = 64;

struct Record;
std::vector<Record> records_of(const Model& model);
Model model_of(const std::vector<Record>& records);

// The parameters of any part of a model.
struct Record {
  void set(const Polynomial& part) {
    order = part.degree();
    intercept = part.intercept();
    degrees = part.degrees();
  }

  void set(const Fourier& part) {
    order = part.harmonics();
    quantity = part.quantity();
    period = part.period();
  }

  void set(const Spline& part) {
    order = part.degree();
    quantity = part.quantity();
    knots = part.knots();
    rests = part.knot_rests();
  }

  void set(const Smooth& part) {
    if (part.knots()) set(*part.knots());
    lam = part.lam().value_or(-1);
  }

  void set(const Function& part) { name = part.name(); }

  void set(const Categorical& part) { levels = part.levels(); }

  void set(const Absorbed& part) {
    positions = part.columns;
    degrees = part.levels;
  }

  void set(const Composite& part) {
    composition = part.kind;
    positions = part.positions;
    for (const Model& model : part.models) models.push_back(records_of(model));
  }

  // As in Model::Part.
  enum class Kind : std::uint8_t {
    kPolynomial,
    kFourier,
    kSpline,
    kFunction,
    kCategorical,
    kAbsorbed,
    kComposite,
    kSmooth
  };

  void serialize(Archive& archive) {
    archive.choice(kind, archive.version() >= 2 ? Kind::kSmooth : Kind::kFunction);
    if (kind == Kind::kFunction) return archive(name);
    if (kind == Kind::kCategorical) return archive(levels);
    if (kind == Kind::kAbsorbed) return archive(positions, degrees);
    if (kind == Kind::kComposite) {
      archive.choice(composition, Composite::Kind::kWithNan);
      archive.require(++archive.depth <= kDeepestNesting, "the depth of a model");
      archive(positions, models);
      --archive.depth;
      return archive.require(!models.empty(), "a part");
    }
    if (kind == Kind::kSmooth) archive(lam);
    archive(order);
    if (kind == Kind::kPolynomial) return archive(intercept, degrees);
    archive.choice(quantity, Quantity::kDuration);
    return kind == Kind::kFourier ? archive(period) : archive(knots, rests);
  }

  [[nodiscard]] Model::Part built_in() const {
    if (kind == Kind::kCategorical) return Categorical(levels);
    if (kind == Kind::kAbsorbed) return Absorbed{positions, degrees};
    if (kind == Kind::kComposite) {
      Composite composite{composition, {}, positions};
      std::ranges::transform(models, std::back_inserter(composite.models), model_of);
      return composite;
    }
    const auto count = static_cast<std::int64_t>(order);
    if (kind == Kind::kFourier) return Fourier(period, count, quantity);
    if (kind == Kind::kSpline) return Spline(knots, rests, quantity, count);
    if (kind == Kind::kSmooth) {
      const std::optional<double> given = lam == -1 ? std::nullopt : std::optional(lam);
      return knots.empty() ? Smooth(given) : Smooth(Spline(knots, rests, quantity, count), given);
    }
    if (degrees.empty()) return Polynomial(count, intercept);
    return Polynomial::tensor({degrees.begin(), degrees.end()}, intercept);
  }

  bool operator==(const Record&) const = default;

  Kind kind = Kind::kPolynomial;
  std::size_t order = 0;
  bool intercept = false;
  Quantity quantity = Quantity::kNumber;
  double period = 0;
  double lam = 0;
  std::vector<std::size_t> degrees;
  std::vector<double> knots;
  std::vector<double> rests;
  std::string name;
  std::vector<std::string> levels;
  Composite::Kind composition = Composite::Kind::kOfColumns;
  std::vector<std::size_t> positions;
  std::vector<std::vector<Record>> models;
};

std::vector<Record> records_of(const Model& model) {
  std::vector<Record> records;
  for (const Model::Part& part : model.parts()) {
    Record& record = records.emplace_back();
    record.kind = static_cast<Record::Kind>(part.index());
    std::visit([&](const auto& kind) { record.set(kind); }, part);
  }
  return records;
}

Model model_of(const std::vector<Record>& records) {
  std::vector<Model::Part> parts;
  parts.reserve(records.size());
  for (const Record& record : records) parts.push_back(record.built_in());
  return Model(std::move(parts));
}

void list_functions(const std::vector<Record>& records, std::string& list) {
  for (const Record& record : records) {
    if (record.kind == Record::Kind::kFunction)
      list += (list.empty() ? " with the functions " : ", ") + record.name;
    for (const std::vector<Record>& inner : record.models) list_functions(inner, list);
  }
}

// In format 1 a sum kept every constant.
Model with_every_constant(const Model& model, const std::vector<Record>& records) {
  std::vector<Model::Part> parts;
  auto next = model.parts().begin();
  for (const Record& record : records) {
    if (record.kind != Record::Kind::kFunction) {
      parts.push_back(record.built_in());
      continue;
    }
    next = std::find_if(next, model.parts().end(), [](const Model::Part& part) {
      return std::holds_alternative<Function>(part);
    });
    if (next == model.parts().end()) return model;
    parts.push_back(*next++);
  }
  const Model saved(std::move(parts));
  return sum_of({&saved, 1}) == model ? saved : model;
}

}  // namespace

void save_model(Archive& archive, const Model& model) { archive(records_of(model)); }

Model load_model(Archive& archive, const std::optional<Model>& given) {
  std::vector<Record> records;
  archive(records);
  std::string functions;
  list_functions(records, functions);
  if (!given && !functions.empty())
    throw InputError("give the model too: it was saved" + functions);
  if (!given) return model_of(records);
  Model model = archive.version() >= 2 ? *given : with_every_constant(*given, records);
  if (records.size() == 1 && records[0].composition == Composite::Kind::kWithNan &&
      unfitted_terms(model).empty())
    model = Composite{Composite::Kind::kWithNan, {model}, records[0].positions};
  if (records_of(model) == records) return model;
  throw InputError("the given model differs from the saved one" + functions);
}

}  // namespace leastwise::detail
