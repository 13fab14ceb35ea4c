#include <pthread.h>
#include <pybind11/stl.h>

#include <memory>
#include <mutex>
#include <thread>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

// How many forks lie between the first process and this one.
std::size_t fork_depth = 0;

// A long update needs the GIL now and then, so no thread may hold it while it waits for one.
class Shared {
 public:
  explicit Shared(const Accumulator& accumulator)
      : nan_policy(accumulator.nan_policy()),
        accumulator_(std::make_unique<Accumulator>(accumulator)) {}
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;

  ~Shared() {
    if (!was_forked_in_use()) return;
    // It may be half changed, and then cannot even be freed.
    [[maybe_unused]] const Accumulator* const abandoned = accumulator_.release();
  }

  template <class Job>
  auto use(std::size_t work, const Job& job) {
    if (was_forked_in_use()) {
      throw std::runtime_error(
          "this process was forked while another thread was using the accumulator, so its copy may "
          "be half updated; give the child accumulator.copy(), or use the start method 'spawn'");
    }
    if (user_ == std::this_thread::get_id()) {
      throw std::runtime_error("an accumulator cannot be used from inside its own update");
    }
    const Lock lock(*this);
    return without_gil(work, [&] { return job(*accumulator_); });
  }

  Accumulator copy() {
    return use(0, [](const Accumulator& accumulator) { return accumulator; });
  }

  const NanPolicy nan_policy;

 private:
  // One thread's hold on the accumulator. It starts and ends under the GIL, as a fork does.
  class Lock {
   public:
    explicit Lock(Shared& shared) : shared_(shared) {
      shared.fork_depth_ = fork_depth;
      ++shared.users_;
      if (!shared.mutex_.try_lock()) {
        const GilReleased released;
        shared.mutex_.lock();
      }
      shared.user_ = std::this_thread::get_id();
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

    ~Lock() {
      shared_.user_ = {};
      shared_.mutex_.unlock();
      --shared_.users_;
    }

   private:
    Shared& shared_;
  };

  // The thread that held the lock does not exist here, so it will never unlock.
  [[nodiscard]] bool was_forked_in_use() const { return users_ > 0 && fork_depth_ != fork_depth; }

  std::unique_ptr<Accumulator> accumulator_;
  std::mutex mutex_;
  std::thread::id user_;
  std::size_t users_ = 0;  // running or waiting
  std::size_t fork_depth_ = 0;
};

// A float, or an integer that one holds exactly.
bool read_plain(py::handle object, double& value) {
  if (PyFloat_Check(object.ptr())) {
    value = PyFloat_AS_DOUBLE(object.ptr());
    return true;
  }
  int overflow = 0;
  const std::string_view type = Py_TYPE(object.ptr())->tp_name;
  if (type == "numpy.float32") {
    value = PyFloat_AsDouble(object.ptr());
    return true;
  }
  if (type != "int" && !type.starts_with("numpy.int") && !type.starts_with("numpy.uint"))
    return false;
  value = static_cast<double>(PyLong_AsLongLongAndOverflow(object.ptr(), &overflow));
  return overflow == 0 && std::abs(value) < 0x1p52;
}

// False, with nothing done, unless the row is made of plain numbers.
bool update_row(Shared& self, py::handle x, py::handle y, py::handle weight, py::handle sigma) {
  double values[4] = {};
  Options options{.nan_policy = self.nan_policy};
  if (!read_plain(y, values[1])) return false;
  if (!weight.is_none()) {
    if (!read_plain(weight, values[2])) return false;
    options.weights = View(&values[2], 1);
  }
  if (!sigma.is_none()) {
    if (!read_plain(sigma, values[3])) return false;
    options.sigma = View(&values[3], 1);
  }
  const auto add = [&](const Inputs& inputs) {
    self.use(0, [&](Accumulator& accumulator) {
      accumulator.update(inputs, View(&values[1], 1), options);
    });
    return true;
  };
  if (read_plain(x, values[0])) return add(View(&values[0], 1));

  std::vector<double> row;
  if (PyList_CheckExact(x.ptr()) || PyTuple_CheckExact(x.ptr())) {  // a named tuple has labels
    row.resize(py::len(x));
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!read_plain(PySequence_Fast_ITEMS(x.ptr())[i], row[i])) return false;
    }
  } else if (std::string_view(Py_TYPE(x.ptr())->tp_name) == "numpy.ndarray" &&
             py::isinstance<py::array_t<double>>(x) &&
             py::reinterpret_borrow<py::array>(x).ndim() == 1) {
    const View given = view_of(x);
    row.resize(given.size());
    given.read(0, row.size(), row.data());
  }
  if (row.size() < 2) return false;
  std::vector<View> columns;
  columns.reserve(row.size());
  for (const double& value : row) columns.emplace_back(&value, 1);
  return add(std::move(columns));
}

void update(Shared& self, py::handle x, py::handle y, py::handle settings) {
  const Dataset data(x, y, settings);
  self.use(4 * data.y.size() * data.x.columns().size(),
           [&](Accumulator& accumulator) { accumulator.update(data.x, data.y, data.options); });
}

// Enough work for other threads to run meanwhile.
constexpr std::size_t kLongJob = SIZE_MAX;

}  // namespace

void bind_accumulator(py::module_& module) {
  pthread_atfork(nullptr, nullptr, [] { ++fork_depth; });
  py::class_<Shared>(module, "Accumulator")
      .def(py::init([](const Model& model, py::handle settings) {
        return std::make_unique<Shared>(Accumulator(model, options_of(settings)));
      }))
      .def_static("from_bytes",
                  [](const py::bytes& bytes, const std::optional<Model>& model) {
                    return std::make_unique<Shared>(
                        Accumulator::from_bytes(std::string_view(bytes), model));
                  })
      .def("update_row", update_row)
      .def("update", update)
      .def("merge",
           [](Shared& self, Shared& other) {
             const Accumulator theirs = other.copy();
             self.use(0, [&](Accumulator& accumulator) { accumulator.merge(theirs); });
           })
      .def("copy", [](Shared& self) { return std::make_unique<Shared>(self.copy()); })
      .def("emptied", [](Shared& self) { return std::make_unique<Shared>(self.copy().emptied()); })
      .def("omits_missing", [](const Shared& self) { return self.nan_policy == NanPolicy::kOmit; })
      .def("model", [](Shared& self) { return self.use(0, std::mem_fn(&Accumulator::model)); })
      .def("n", [](Shared& self) { return self.use(0, std::mem_fn(&Accumulator::n)); })
      .def("variables",
           [](Shared& self) { return to_list(self.use(0, std::mem_fn(&Accumulator::variables))); })
      .def(
          "to_bytes",
          [](Shared& self, const std::string& notes) {
            return py::bytes(self.use(
                0, [&](const Accumulator& accumulator) { return accumulator.to_bytes(notes); }));
          },
          py::arg("notes") = "")
      .def_static("notes_in",
                  [](const py::bytes& bytes) {
                    return py::bytes(Accumulator::notes_in(std::string_view(bytes)));
                  })
      .def("fit",
           [](Shared& self, std::optional<std::int64_t> degree, py::handle given,
              std::size_t terms) {
             const Adjustments adjustments = adjustments_of(given, terms);
             return self.use(kLongJob, [&](const Accumulator& accumulator) {
               return accumulator.fit(degree, adjustments);
             });
           })
      .def("normal_equations", [](Shared& self) {
        const NormalEquations found = self.use(0, std::mem_fn(&Accumulator::normal_equations));
        return py::make_tuple(to_array(found.matrix), to_array(found.right));
      });
}

}  // namespace leastwise::python
