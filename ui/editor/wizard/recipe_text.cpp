#include "ui/editor/wizard/recipe_text.h"

#include "ui/kit/text.h"

#include <algorithm>

namespace thaw {

namespace {

QString validationText(const DataOffer& offer, const Recipe& recipe, const Value& document) {
    if (const Value* split = document.at("training").find("validation_split")) {
        return QString("%1% of the examples are held out for validation.")
            .arg(100 * split->asNumber());
    }
    const DataOffer::Item& input = offer.items[recipe.inputs[0]];
    if (document.at("data").find("validation") == nullptr) {
        return {};
    }
    const std::filesystem::path held =
        input.heldFile.lexically_relative(offer.source.parent_path());
    return "It validates on the " +
           countText(input.twin ? offer.items[*input.twin].count : input.heldCount, "example") +
           " of " + (input.twin ? qt(offer.items[*input.twin].name) : qtPath(held)) + '.';
}

QString leftOutText(const DataOffer& offer, const Recipe& recipe) {
    Names columns;
    for (std::size_t i = 0; i < offer.items.size(); ++i) {
        const DataOffer::Item& item = offer.items[i];
        if (!item.unticked.empty() && i != recipe.target &&
            std::ranges::count(recipe.inputs, i) == 0) {
            columns.push_back(item.name + " (" + item.unticked + ')');
        }
    }
    return qt(
        (columns.empty() ? "" : " Not ticked: " + listNames(columns, 4) + '.') +
        (offer.testSet.empty() ? "" : " \"" + offer.testSet + "\" is left for Run > Evaluate."));
}

} // namespace

QString recipeText(const DataOffer& offer, const Recipe& recipe, const Value& document) {
    const Value* steps = document.at("training").find("steps");
    return QString("Ready: %1, %2. %3")
        .arg(countText(std::ssize(document.at("model").at("layers").asArray()), "layer"),
             steps != nullptr ? countText(steps->asInteger(), "step") : "until the last plateau",
             (validationText(offer, recipe, document) + leftOutText(offer, recipe)).trimmed());
}

} // namespace thaw
