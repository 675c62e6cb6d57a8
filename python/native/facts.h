// C++ results to the dataclasses of the Python package.
#pragma once

#include <string_view>

#include <nanobind/nanobind.h>

#include "ingot/compile.h"
#include "ingot/offset_planner.h"
#include "ingot/outline.h"
#include "ingot/run.h"

namespace ingot::python {

/// Bytes that are not UTF-8, as a model's names may hold, become lone surrogates and convert back.
nanobind::object toPython(std::string_view text);
nanobind::object toPython(const std::vector<std::string>& texts);
nanobind::object toPython(const ModelInfo& model);
nanobind::object toPython(const ModelOutline& model);
nanobind::object toPython(const BundleInfo& bundle);
nanobind::object toPython(const std::vector<TargetInfo>& targets);
nanobind::object toPython(const OffsetPlan& plan);
nanobind::object toPython(const Profile& profile);
nanobind::object toPython(const Verification& verification);

}  // namespace ingot::python
