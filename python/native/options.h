// Keyword arguments to the public options. Each function takes those of its TypedDict in _options.py.
#pragma once

#include <nanobind/nanobind.h>

#include "ingot/compile.h"

namespace ingot::python {

ModelOptions modelOptionsFrom(const nanobind::dict& keywords);
CompileOptions loadOptionsFrom(const nanobind::dict& keywords);
CompileOptions compileOptionsFrom(const nanobind::dict& keywords);

}  // namespace ingot::python
