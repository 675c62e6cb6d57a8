// The options that make an entry call the application: ports by rows, and giving way.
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

/// Says which ports by rows are whole in RAM all the same.
void noteWholePorts(const Program& program, std::vector<std::string>& notes);

}  // namespace ingot
