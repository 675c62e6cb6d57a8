#pragma once

#include <nanobind/nanobind.h>

#include "options.h"

namespace ingot::python {

/// Lets other Python threads run for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // As it exits, Python before 3.14 ends a daemon thread by unwinding its stack, which would abort the process.
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <typename Work>
auto withoutGil(const Work& work) try {
  const WithoutGil released;
  return work();
} catch (const RaisedByCallback& raised) {
  std::rethrow_exception(raised.exception);
}

}  // namespace ingot::python
