#include "ui/editor/wizard/recipe.h"

#include "core/base/files.h"
#include "core/data/data.h"
#include "core/engine/train/inspection.h"
#include "core/formats/safetensors.h"
#include "core/formats/toml.h"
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

/// A small experiment on generated points, to be edited into one's own.
Value blankExperiment(const std::filesystem::path& file) {
    Value document = parseToml(R"(format = 1
name = ""
description = "Edit the experiment (Ctrl+E) to put in your own data and layers."
[data.train]
x = { generate = "blobs", classes = 2 }
y = { labels_of = "x" }
[model]
layers = [
  { name = "body", type = "dense", units = 16, activation = "relu", input = "x" },
  { name = "head", type = "dense", units = 2 },
]
[[loss]]
name = "class"
type = "cross_entropy"
prediction = "head"
target = "y"
[optimizer]
type = "adam"
learning_rate = 0.001
[training]
steps = 2000
validation_split = 0.2
)",
                               file.string());
    document.set("name", file.stem().string());
    return document;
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
        if (items[index].problem.empty() && !items[index].validates && items[index].count == most &&
            (items[index].unticked.empty() || items.size() <= 2 ||
             soundsLikeTarget(items[index].name))) {
            usable.push_back(index);
        }
    }
    if (usable.empty()) {
        return recipe;
    }
    const auto size = [&](std::size_t index) { return elementCount(items[index].shape); };
    recipe.target = std::ranges::max(usable, {}, [&](std::size_t index) {
        return std::tuple(items[index].likelyTarget, soundsLikeTarget(items[index].name),
                          items[index].unticked.empty(),
                          items[index].numeric || items[index].classes > 0,
                          offer.kind == DataOffer::Kind::Folders ? 0 : -size(index), index);
    });
    std::erase(usable, recipe.target);
    if (usable.size() > 1) {
        std::erase_if(usable, [&](std::size_t index) { return !items[index].unticked.empty(); });
    }
    recipe.inputs = table || usable.empty() ? usable
                                            : std::vector{offer.kind == DataOffer::Kind::Folders
                                                              ? usable[0]
                                                              : std::ranges::max(usable, {}, size)};
    recipe.classify = items[recipe.target].likelyClasses;
    recipe.model = startersFor(offer, recipe).front();
    // A mirrored photograph shows the same, and a mirrored digit does not.
    const Shape picture =
        takesPictures(offer, recipe) ? pictureOf(items[recipe.inputs[0]]) : Shape();
    recipe.augment = !picture.empty() && picture[0] == 3 && picture[1] >= 64;
    return recipe;
}

bool takesPictures(const DataOffer& offer, const Recipe& recipe) {
    if (recipe.inputs.size() != 1) {
        return false;
    }
    const Shape picture = pictureOf(offer.items[recipe.inputs[0]]);
    return !picture.empty() && (picture[0] == 1 || picture[0] == 3) &&
           std::min(picture[1], picture[2]) >= 8 &&
           (offer.items[recipe.inputs[0]].shape.size() == 3 || offer.items[recipe.inputs[0]].bytes);
}

std::vector<std::optional<std::size_t>> otherTargetsFor(const DataOffer& offer,
                                                        const Recipe& recipe) {
    std::vector<std::optional<std::size_t>> targets;
    for (std::size_t output = 1; recipe.imported && output < recipe.imported->outputs.size();
         ++output) {
        const ImportedModel::Output& given = recipe.imported->outputs[output];
        const auto merit = [&](std::size_t index) {
            const DataOffer::Item& item = offer.items[index];
            const bool free = index != recipe.target && std::ranges::count(targets, index) == 0 &&
                              item.problem.empty() && !item.validates && item.unticked.empty() &&
                              item.count == offer.items[recipe.target].count;
            const Index width = item.likelyClasses ? item.classes : elementCount(item.shape);
            const bool input = std::ranges::count(recipe.inputs, index) > 0;
            // A table's columns are all inputs at first, though the model may not take so many.
            const bool spare =
                offer.kind == DataOffer::Kind::Table && !recipe.imported->inputs.empty() &&
                std::ssize(recipe.inputs) > elementCount(recipe.imported->inputs[0].shape);
            return std::tuple(free && (!input || spare), item.name == topLevel(given.layer),
                              width == elementCount(given.shape), index);
        };
        std::optional<std::size_t> best;
        for (std::size_t index = 0; index < offer.items.size(); ++index) {
            best =
                std::get<0>(merit(index)) && (!best || merit(index) > merit(*best)) ? index : best;
        }
        targets.push_back(best);
    }
    return targets;
}

std::vector<Recipe::Model> startersFor(const DataOffer& offer, const Recipe& recipe) {
    if (offer.kind == DataOffer::Kind::Folders && offer.items.size() > 1) {
        const DataOffer::Form target = offer.items[recipe.target].form;
        if (target != DataOffer::Form::Subfolders) {
            return {target == DataOffer::Form::Sound ? Recipe::Model::Masking
                                                     : Recipe::Model::UNet};
        }
        if (offer.items[0].form == DataOffer::Form::Sound) {
            return {Recipe::Model::Convolutional, Recipe::Model::Recurrent};
        }
    }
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

bool needsNewHead(const DataOffer& offer, const Recipe& recipe, std::size_t output) {
    if (!recipe.imported || recipe.imported->outputs.empty()) {
        return false;
    }
    const Shape& shape = recipe.imported->outputs[output].shape;
    const DataOffer::Item& target = offer.items[recipe.target];
    if (target.form == DataOffer::Form::Masks) {
        return shape.size() == 3 && shape[0] != target.classes &&
               !(shape[0] == 1 && target.classes == 2);
    }
    // Pictures and sounds are read in the size that the model gives.
    const Index wanted = outputWidth(offer, recipe);
    return target.form != DataOffer::Form::Images && target.form != DataOffer::Form::Sound &&
           elementCount(shape) != wanted &&
           !(recipe.classify && wanted == 2 && elementCount(shape) == 1);
}

std::filesystem::path weightsFileFor(const std::filesystem::path& file) {
    return unusedPath(file.parent_path() / (file.stem().string() + "-start"), ".safetensors");
}

Value composeExperiment(const DataOffer& offer, const Recipe& recipe,
                        const std::filesystem::path& file) {
    return offer.items.empty() ? blankExperiment(file) : Composer(offer, recipe, file).compose();
}

void writeExperiment(const DataOffer& offer, const Recipe& recipe,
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
    if (recipe.model == Recipe::Model::Imported && !offer.items.empty()) {
        streamSafetensors(weightsFileFor(file), {streamsOf(recipe.imported->weights)});
    }
    writeFile(file, text);
}

} // namespace thaw
