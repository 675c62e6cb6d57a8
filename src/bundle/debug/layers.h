// How a layer is known to the user.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "codegen/codegen.h"
#include "ingot/debug_options.h"

namespace ingot {

/// That of the first of the model's nodes that it computes.
std::string nameOfLayer(int id, const Layer& layer);

bool isChosen(const LayerChoice& choice, int id, const Layer& layer);
/// Refuses a word that chooses no layer of any entry.
void checkChoice(const LayerChoice& choice, std::span<const EntryPoint> entries);

}  // namespace ingot
