#include "ui/editor/wizard/recipe.h"

#include "core/base/files.h"
#include "core/data/data.h"
#include "core/engine/train/inspection.h"
#include "core/formats/safetensors.h"
#include "core/record/safe_output.h"
#include "ui/editor/wizard/composer.h"

#include <algorithm>
#include <cctype>

namespace thaw {

namespace {

bool soundsLikeTarget(std::string name) {
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    return name == "y" || name == "class" || name == "species" || name == "outcome" ||
           name == "survived" || name.starts_with("y_") || name.starts_with("y.") ||
           name.find("label") != std::string::npos || name.starts_with("target");
}

} // namespace

Recipe suggestRecipe(const DataOffer& offer) {
    const auto& items = offer.items;
    const bool table = offer.kind == DataOffer::Kind::Table;
    Index most = 0;
    for (const auto& item : items) {
        most = item.validates ? most : std::max(most, item.count);
    }
    Recipe recipe;
    std::vector<std::size_t> usable;
    for (std::size_t index = 0; index < items.size(); ++index) {
        if (items[index].problem.empty() && !items[index].identifier && !items[index].validates &&
            items[index].count == most) {
            usable.push_back(index);
        }
    }
    if (usable.empty()) {
        return recipe;
    }
    const auto size = [&](std::size_t index) { return elementCount(items[index].shape); };
    recipe.target = std::ranges::max(usable, {}, [&](std::size_t index) {
        return std::tuple(soundsLikeTarget(items[index].name), -size(index), index);
    });
    std::erase(usable, recipe.target);
    recipe.inputs =
        table || usable.empty() ? usable : std::vector{std::ranges::max(usable, {}, size)};
    recipe.classify = items[recipe.target].likelyClasses;
    recipe.model = startersFor(offer, recipe).front();
    return recipe;
}

std::vector<Recipe::Model> startersFor(const DataOffer& offer, const Recipe& recipe) {
    std::vector starters{Recipe::Model::Small, Recipe::Model::Large, Recipe::Model::Linear};
    if (recipe.inputs.size() == 1) {
        const DataOffer::Item& input = offer.items[recipe.inputs[0]];
        if (input.shape.size() == 2) {
            starters.insert(starters.begin(), Recipe::Model::Recurrent);
        }
        if (!pictureOf(input).empty()) {
            starters.insert(starters.begin(), Recipe::Model::Convolutional);
        }
    }
    return starters;
}

Recipe::Scaling scalingFor(const DataOffer& offer, const Recipe& recipe) {
    if (!recipe.imported || recipe.imported->inputs.empty() || recipe.inputs.empty()) {
        return Recipe::Scaling::Fitting;
    }
    const ImportedModel::Input& wanted = recipe.imported->inputs[0];
    const DataOffer::Item& given = offer.items[recipe.inputs[0]];
    if (wanted.indices > 0 || !given.bytes || pictureOf(given).empty()) {
        return Recipe::Scaling::None;
    }
    const bool photographs =
        wanted.shape.size() == 3 && wanted.shape[0] == 3 && wanted.shape[1] >= 64;
    return photographs ? Recipe::Scaling::ImageNet : Recipe::Scaling::Unit;
}

Index outputWidth(const DataOffer& offer, const Recipe& recipe) {
    const DataOffer::Item& target = offer.items[recipe.target];
    return recipe.classify ? target.classes : elementCount(target.shape);
}

bool needsNewHead(const DataOffer& offer, const Recipe& recipe) {
    if (!recipe.imported || recipe.imported->outputs.empty()) {
        return false;
    }
    const Index width = elementCount(recipe.imported->outputs[0].shape);
    const Index wanted = outputWidth(offer, recipe);
    return width != wanted && !(recipe.classify && wanted == 2 && width == 1);
}

std::filesystem::path weightsFileFor(const std::filesystem::path& file) {
    return unusedPath(file.parent_path() / (file.stem().string() + "-start"), ".safetensors");
}

Value composeExperiment(const DataOffer& offer, const Recipe& recipe,
                        const std::filesystem::path& file) {
    return Composer(offer, recipe, file).compose();
}

std::int64_t writeExperiment(const DataOffer& offer, const Recipe& recipe,
                             const std::filesystem::path& file, const Progress& progress) {
    const std::string text = experimentText(composeExperiment(offer, recipe, file));
    const Experiment experiment = parseExperiment(text, file);
    // It may replace an experiment, also one that was saved among its data.
    requireEnding(file, ".toml");
    requireSafeOutput(file, {});
    inspect(experiment, Data::load(experiment.data, progress)->info());
    progress.report("Writing the experiment", 1);
    std::error_code ignored; // Writing names the fault better.
    std::filesystem::create_directories(file.parent_path(), ignored);
    if (recipe.model == Recipe::Model::Imported) {
        writeSafetensors(weightsFileFor(file), {recipe.imported->weights});
    }
    writeFile(file, text);
    return experiment.training.steps.value_or(0);
}

} // namespace thaw
