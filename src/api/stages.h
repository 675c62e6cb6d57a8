// From the public options to those of the compiler's stages.
#pragma once

#include "bundle/conventions.h"
#include "import/import.h"
#include "ingot/options.h"
#include "optimize/pipeline.h"
#include "schedule/schedule.h"

namespace ingot {

ImportedModel importWith(const ModelSource& model, const ModelOptions& options);
Target targetOf(const TargetOptions& options);
OptimizeOptions optimizeOptionsOf(const CompileOptions& options);
ScheduleOptions scheduleOptionsOf(const CompileOptions& options);
Conventions conventionsOf(const CompileOptions& options);

}  // namespace ingot
