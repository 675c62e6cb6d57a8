// The part of the module that runs models: sessions, profiles and verification.
#pragma once

#include <nanobind/nanobind.h>

namespace ingot::python {

void defineRunning(nanobind::module_& module);

}  // namespace ingot::python
