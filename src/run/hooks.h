// The application's side of the hooks, where Ingot is the application.
#pragma once

#include <string_view>

#include "run/row_port_store.h"

namespace ingot {

/// The function of this process that stands in for a hook, by its symbol; null if that is no hook's.
void* hookInProcess(std::string_view symbol);
/// Those that this thread calls from now on move the rows of this store.
void useInProcess(const RowPortStore& store);

}  // namespace ingot
