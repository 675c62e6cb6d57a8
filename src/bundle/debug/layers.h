// How a layer is known to the user.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "codegen/codegen.h"
#include "ingot/debug_options.h"
#include "schedule/observation/observe.h"

namespace ingot {

/// That of the first of the model's nodes that it computes.
std::string nameOfLayer(int id, const Layer& layer);

bool isChosen(const LayerChoice& choice, int id, const Layer& layer);
/// Refuses a word that chooses no layer of any entry.
void checkChoice(const LayerChoice& choice, std::span<const EntryPoint> entries);

/// The layers around which the bundle calls the application.
LayerChoice callbackChoice(const DebugOptions& options);
/// The layers whose operands anything looks at. Empty if there can be none.
LayerFilter observedLayers(const DebugOptions& options);

}  // namespace ingot
