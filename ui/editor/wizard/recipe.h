#pragma once

#include "core/onnx/import.h"
#include "ui/editor/wizard/data_offer.h"

#include <memory>

namespace thaw {

/// All that a user chooses for a new experiment.
struct Recipe {
    enum class Model { Linear, Small, Large, Convolutional, Recurrent, UNet, Masking, Imported };

    /// Fitting: image bytes from 0 to 1, and all else standardised.
    enum class Scaling { Fitting, None, Unit, ImageNet, Standardize };

    std::vector<std::size_t> inputs; ///< Among the offer's items.
    std::size_t target = 0;
    bool classify = false;
    Model model = Model::Small;
    Scaling scaling = Scaling::Fitting;

    std::shared_ptr<const ImportedModel> imported;
    bool newHead = false; ///< Even if the old one has the right width.
    bool freezeBody = false;
    bool thawOnPlateaus = false; ///< The body that starts frozen.

    bool balance = false; ///< Weighs classes by their rarity.
    bool augment = false;
    /// For each further output of the imported model, its target, if it is to have one.
    std::vector<std::optional<std::size_t>> otherTargets;
};

/// Whether the recipe's input is pictures, which can be augmented.
bool takesPictures(const DataOffer& offer, const Recipe& recipe);

/// A target for each further output of the imported model, where an item that is free fits it.
std::vector<std::optional<std::size_t>> otherTargetsFor(const DataOffer& offer,
                                                        const Recipe& recipe);

/// The likeliest inputs, target and starter model.
Recipe suggestRecipe(const DataOffer& offer);

/// The starter models that suit the recipe's inputs, the best first.
std::vector<Recipe::Model> startersFor(const DataOffer& offer, const Recipe& recipe);

/// How a trained model most likely expects its inputs.
Recipe::Scaling scalingFor(const DataOffer& offer, const Recipe& recipe);

/// How many numbers the model must give for the target.
Index outputWidth(const DataOffer& offer, const Recipe& recipe);

/// Whether the imported model's last layer cannot stay as it is.
bool needsNewHead(const DataOffer& offer, const Recipe& recipe, std::size_t output = 0);

/// The experiment, with paths as seen from `file`. An empty offer gives a blank one. Throws if
/// the choices do not go together.
Value composeExperiment(const DataOffer& offer, const Recipe& recipe,
                        const std::filesystem::path& file);

/// Where an imported model's weights go.
std::filesystem::path weightsFileFor(const std::filesystem::path& file);

/// Checks the experiment against all of its data, and only then writes it, with any weights.
void writeExperiment(const DataOffer& offer, const Recipe& recipe,
                     const std::filesystem::path& file, const Progress& progress = {});

} // namespace thaw
