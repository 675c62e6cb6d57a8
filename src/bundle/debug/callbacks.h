#pragma once

#include "bundle/debug/debugging.h"

namespace ingot {

/// Calls NAME_before_layer and NAME_after_layer. NAME.layers.jsonl explains the layers, and for a trace or saved
/// tensors NAME_observer.c defines the two.
Instrument layerCallbacks(const DebugOptions& options);

/// Stores pointers and indices at `place`, an array of indices.
void storeWords(Val place, const Vals& words);

}  // namespace ingot
