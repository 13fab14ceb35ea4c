#include "model/serialize.hpp"

#include "leastwise/errors.hpp"

namespace leastwise::detail {
namespace {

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

  void set(const Function& part) { name = part.name(); }

  enum class Kind : std::uint8_t {
    kPolynomial,
    kFourier,
    kSpline,
    kFunction
  };  // as in Model::Part

  void serialize(Archive& archive) {
    archive.choice(kind, Kind::kFunction);
    if (kind == Kind::kFunction) return archive(name);
    archive(order);
    if (kind == Kind::kPolynomial) return archive(intercept, degrees);
    archive.choice(quantity, Quantity::kDuration);
    return kind == Kind::kFourier ? archive(period) : archive(knots, rests);
  }

  [[nodiscard]] Model::Part built_in() const {
    const auto count = static_cast<std::int64_t>(order);
    if (kind == Kind::kFourier) return Fourier(period, count, quantity);
    if (kind == Kind::kSpline) return Spline(knots, rests, quantity, count);
    if (degrees.empty()) return Polynomial(count, intercept);
    return Polynomial::tensor({degrees.begin(), degrees.end()}, intercept);
  }

  bool operator==(const Record&) const = default;

  Kind kind = Kind::kPolynomial;
  std::size_t order = 0;
  bool intercept = false;
  Quantity quantity = Quantity::kNumber;
  double period = 0;
  std::vector<std::size_t> degrees;
  std::vector<double> knots;
  std::vector<double> rests;
  std::string name;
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

}  // namespace

void save_model(Archive& archive, const Model& model) { archive(records_of(model)); }

Model load_model(Archive& archive, const std::optional<Model>& given) {
  std::vector<Record> records;
  archive(records);
  std::string functions;
  for (const Record& record : records) {
    if (record.kind != Record::Kind::kFunction) continue;
    functions += (functions.empty() ? " with the functions " : ", ") + record.name;
  }
  if (given) {
    if (records_of(*given) == records) return *given;
    throw InputError("the given model differs from the saved one" + functions);
  }
  if (!functions.empty()) throw InputError("give the model too: it was saved" + functions);
  std::vector<Model::Part> parts;
  parts.reserve(records.size());
  for (const Record& record : records) parts.push_back(record.built_in());
  return Model(std::move(parts));
}

}  // namespace leastwise::detail
