// Releasing and taking the GIL, and calling Python, in ways that survive the interpreter's exit.
//
// Before 3.14, Python ends a daemon thread with pthread_exit when that thread asks for the GIL
// during shutdown. Unwinding through C++ frames then aborts the process, or frees Python objects
// without the GIL. These helpers make the thread sleep for ever instead, as Python 3.14 does.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>
#include <utility>

namespace leastwise::python {

// Runs a call of Python's C API. Such a call throws nothing, so only pthread_exit can unwind it.
template <class Call>
auto sleep_if_ended(const Call& call) {
  struct Guard {
    ~Guard() {
      while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    bool has_returned = false;
  } guard;
  const auto result = call();
  guard.has_returned = true;
  return result;
}

// Null while this thread holds the GIL. PyGILState_Ensure cannot stand in for it, because that
// crashes once the interpreter is gone.
inline thread_local PyThreadState* released_thread_state = nullptr;

inline void release_gil() { released_thread_state = PyEval_SaveThread(); }

inline void take_gil() {
  sleep_if_ended([] {
    PyEval_RestoreThread(std::exchange(released_thread_state, nullptr));
    return true;
  });
}

class GilReleased {
 public:
  GilReleased() { release_gil(); }
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() { take_gil(); }
};

// For callbacks, which the core runs on the thread that called it.
class GilHeld {
 public:
  GilHeld() {
    if (was_released_) take_gil();
  }
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() {
    if (was_released_) release_gil();
  }

 private:
  bool was_released_ = released_thread_state != nullptr;
};

// Null, with Python's error set, if the function raised.
inline pybind11::object try_call(pybind11::handle function, const pybind11::tuple& arguments) {
  return pybind11::reinterpret_steal<pybind11::object>(
      sleep_if_ended([&] { return PyObject_Call(function.ptr(), arguments.ptr(), nullptr); }));
}

template <class... Arguments>
pybind11::object call(pybind11::handle function, const Arguments&... arguments) {
  pybind11::object result = try_call(function, pybind11::make_tuple(arguments...));
  if (!result) throw pybind11::error_already_set();
  return result;
}

}  // namespace leastwise::python
