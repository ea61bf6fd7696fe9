#pragma once

#include "ui/editor/wizard/recipe.h"

#include <QString>

namespace thaw {

/// What a recipe's `document` trains and validates on, and what it leaves out and why.
QString recipeText(const DataOffer& offer, const Recipe& recipe, const Value& document);

} // namespace thaw
