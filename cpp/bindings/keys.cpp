// Keys of NumPy and Arrow, hashed where they lie. Arrow's come through its C stream interface,
// whose structs are fixed by https://arrow.apache.org/docs/format/CStreamInterface.html.
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

template <class Struct>
struct Owned : Struct {
  Owned() : Struct{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

template <class T>
T item(const void* buffer, std::int64_t index) {
  return static_cast<const T*>(buffer)[index];
}

bool is_null(const ArrowArray& array, std::int64_t at) {
  return array.buffers[0] != nullptr &&
         (item<std::uint8_t>(array.buffers[0], at / 8) >> at % 8 & 1) == 0;
}

template <class Offset>
std::string_view between_offsets(const ArrowArray& array, std::int64_t at) {
  const auto start = item<Offset>(array.buffers[1], at);
  const auto size = static_cast<std::size_t>(item<Offset>(array.buffers[1], at + 1) - start);
  return size == 0 ? ""
                   : std::string_view(static_cast<const char*>(array.buffers[2]) + start, size);
}

// Up to twelve bytes lie in the view itself.
std::string_view in_view(const ArrowArray& array, std::int64_t at) {
  const auto field = [&](int k) { return item<std::int32_t>(array.buffers[1], 4 * at + k); };
  const char* const bytes = field(0) <= 12
                                ? static_cast<const char*>(array.buffers[1]) + 16 * at + 4
                                : static_cast<const char*>(array.buffers[2 + field(2)]) + field(3);
  return {bytes, static_cast<std::size_t>(field(0))};
}

bool is_text(std::string_view format) { return format == "u" || format == "U" || format == "vu"; }

void add_text(Grouping& grouping, const ArrowArray& array, char kind,
              std::span<std::int32_t> numbers, std::size_t start = 0) {
  std::array<std::string_view, 512> keys;
  for (std::size_t first = 0; first < numbers.size(); first += keys.size()) {
    const std::size_t count = std::min(keys.size(), numbers.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t at = array.offset + static_cast<std::int64_t>(start + first + i);
      keys[i] = is_null(array, at) ? std::string_view()
                : kind == 'v'      ? in_view(array, at)
                : kind == 'u'      ? between_offsets<std::int32_t>(array, at)
                                   : between_offsets<std::int64_t>(array, at);
    }
    grouping.add(std::span(keys).first(count), numbers.subspan(first, count));
  }
}

void add_dictionary(Grouping& grouping, const ArrowArray& array, const ArrowSchema& schema,
                    std::span<std::int32_t> numbers) {
  std::vector<std::int32_t> entries(static_cast<std::size_t>(array.dictionary->length));
  add_text(grouping, *array.dictionary, schema.dictionary->format[0], entries);
  const auto look_up = [&]<class Index>(Index) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const std::int64_t at = array.offset + static_cast<std::int64_t>(i);
      numbers[i] = is_null(array, at) ? -1 : entries.at(item<Index>(array.buffers[1], at));
    }
  };
  const char width = static_cast<char>(schema.format[0] | 0x20);  // either sign
  if (width == 'c') return look_up(std::uint8_t{});
  if (width == 's') return look_up(std::uint16_t{});
  return width == 'i' ? look_up(std::uint32_t{}) : look_up(std::uint64_t{});
}

// The grouping and each row's number, or None unless the column holds text.
py::object group_arrow(const py::capsule& capsule, std::size_t rows, unsigned threads) {
  if (capsule.name() == nullptr || std::string_view(capsule.name()) != "arrow_array_stream")
    throw py::type_error("expected a stream of Arrow");
  auto* const stream = capsule.get_pointer<ArrowArrayStream>();
  Owned<ArrowSchema> schema;
  if (stream->get_schema(stream, &schema) != 0 ||
      !is_text((schema.dictionary == nullptr ? schema : *schema.dictionary).format))
    return py::none();
  Grouping grouping;
  py::array_t<std::int32_t> numbers(static_cast<py::ssize_t>(rows));
  for (std::span rest(numbers.mutable_data(), rows); !rest.empty();) {
    Owned<ArrowArray> array;
    if (stream->get_next(stream, &array) != 0 || array.release == nullptr ||
        std::cmp_greater(array.length, rest.size()))
      throw py::value_error("a column of Arrow did not give its rows");
    const std::span own = rest.first(static_cast<std::size_t>(array.length));
    without_gil(own.size(), [&] {
      if (schema.dictionary != nullptr) return add_dictionary(grouping, array, schema, own);
      const auto add_part = [&](Grouping& to, std::size_t first, std::span<std::int32_t> some) {
        add_text(to, array, schema.format[0], some, first);
      };
      grouping.add_in_parts(own, add_part, interruptible(threads));
    });
    rest = rest.subspan(own.size());
  }
  return py::make_tuple(std::move(grouping), numbers);
}

py::tuple group_array(const py::array& keys, unsigned threads) {
  if (keys.ndim() != 1 || keys.dtype().has_fields() || keys.dtype().kind() == 'O')
    throw py::type_error("expected one plain key for each row");
  const auto rows = static_cast<std::size_t>(keys.size());
  Grouping grouping;
  py::array_t<std::int32_t> numbers(keys.size());
  const std::span out(numbers.mutable_data(), rows);
  const auto add_part = [data = static_cast<const char*>(keys.data()), stride = keys.strides(0),
                         width = static_cast<std::size_t>(keys.itemsize())](
                            Grouping& to, std::size_t first, std::span<std::int32_t> some) {
    to.add(data + static_cast<std::ptrdiff_t>(first) * stride, stride, width, some);
  };
  without_gil(rows, [&] { grouping.add_in_parts(out, add_part, interruptible(threads)); });
  return py::make_tuple(std::move(grouping), numbers);
}

using Numbers = py::array_t<std::int32_t, py::array::c_style | py::array::forcecast>;

Numbers renumbered(const Numbers& numbers, const Numbers& places, unsigned threads) {
  Numbers found(std::vector(numbers.shape(), numbers.shape() + numbers.ndim()));
  const auto size = static_cast<std::size_t>(numbers.size());
  const std::span given(numbers.data(), size);
  const std::span table(places.data(), static_cast<std::size_t>(places.size()));
  const std::span out(found.mutable_data(), size);
  without_gil(size, [&] { renumber(given, table, out, interruptible(threads)); });
  return found;
}

}  // namespace

void bind_keys(py::module_& module) {
  py::class_<Grouping>(module, "Grouping")
      .def("__len__", &Grouping::size)
      .def("joined",
           [](const Grouping& grouping) {
             if (grouping.size() == 0) return py::bytes();
             return py::bytes(grouping.key(0).data(), grouping.size() * grouping.key(0).size());
           })
      .def("texts", [](const Grouping& grouping) {
        py::list all(grouping.size());
        for (std::size_t k = 0; k < grouping.size(); ++k)
          all[k] = py::str(std::string(grouping.key(k)));
        return all;
      });
  module.def("group_arrow", group_arrow);
  module.def("group_array", group_array);
  module.def("renumbered", renumbered);
}

}  // namespace leastwise::python
