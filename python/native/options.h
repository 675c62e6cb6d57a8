// Keyword arguments to the public options. Each function takes those of its TypedDict in _options.py.
#pragma once

#include <exception>

#include <nanobind/nanobind.h>

#include "ingot/run.h"

namespace ingot::python {

/// Carries an exception of a Python callback through the library, which would make a `std::exception` an `Error`.
struct RaisedByCallback {
  std::exception_ptr exception;
};

/// From a path or bytes.
ModelSource sourceOf(nanobind::handle model);
ModelOptions modelOptionsFrom(const nanobind::dict& keywords);
CompileOptions loadOptionsFrom(const nanobind::dict& keywords);
CompileOptions compileOptionsFrom(const nanobind::dict& keywords);
Chip chipFrom(const nanobind::dict& keywords);

}  // namespace ingot::python
