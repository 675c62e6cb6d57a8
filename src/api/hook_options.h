// The options that make an entry call the application: ports by rows, giving way, and staged weights.
#pragma once

#include <vector>

#include "bundle/bundle.h"
#include "ingot/compile.h"
#include "schedule/row_ports.h"

namespace ingot {

/// Refuses those that contradict other options.
void checkHookOptions(const CompileOptions& options, const Conventions& conventions);
/// Threads exclude all that computes by rows, as those calls do.
void checkThreads(const CompileOptions& options);

/// The tensors that the options name. Each must be a port of some model.
RowPortNames rowPortsOf(const CompileOptions& options, const std::vector<ModelInfo>& models);

}  // namespace ingot
