#pragma once

#include "ui/editor/wizard/recipe.h"

#include <set>

namespace thaw {

/// Puts the document of a new experiment together, a field and a layer at a time.
class Composer {
public:
    Composer(const DataOffer& offer, Recipe recipe, std::filesystem::path file)
        : m_offer(offer), m_recipe(std::move(recipe)), m_file(std::move(file)) {}

    Value compose();

private:
    using Entries = Value::Table;
    using Starter = Recipe::Model;
    using Scaling = Recipe::Scaling;
    using Form = DataOffer::Form;

    static constexpr Index kLargestStarterSide = 64;
    static constexpr double kPerByte = 0.003921569;

    const DataOffer::Item& item(std::size_t index) const { return m_offer.items[index]; }
    const DataOffer::Item& target() const { return item(m_recipe.target); }
    bool isTable() const { return m_offer.kind == DataOffer::Kind::Table; }

    void checkChoices() const;
    /// A name like `wish` that no field, layer or submodel has.
    std::string freeName(std::string wish);
    Value sourceOf(const DataOffer::Item& from) const;
    /// For validation too, if the item has a twin.
    void addField(const std::string& name, const DataOffer::Item& from, Value source);
    /// The keys that say how to read the data: those for labels, or else those for other cells.
    void addAnswers(Value& source, bool labels) const;
    void scale(Value& source, const DataOffer::Item& from) const;
    /// A field of images or of an array, which arrives with `shape`.
    void addArrayField(const std::string& name, const DataOffer::Item& from, const Shape& shape);
    void addColumnsField(const std::string& name, const Names& columns);
    /// With its loss. `shape` is what the model gives, for a target of pictures or sounds.
    void addTarget(bool standardize, const Shape& shape = {});
    void addFolderTarget(const std::string& field, const Shape& shape);
    /// Its input is `m_next` if that is set, and else the layer before.
    void addLayer(const std::string& name, const std::string& type, const Entries& settings = {});
    /// About ten passes over the data, in round numbers.
    Value training(bool validated) const;

    // In composer_starter.cpp.
    /// Makes one row of numbers of all the inputs.
    void addFlatInputs();
    /// Images in files are shrunk to a size that trains quickly.
    Shape starterShape(const DataOffer::Item& input) const;
    void addConvolutions();
    void addSoundClassifier();
    /// Each gives the shape of the model's output.
    Shape addUNet();
    Shape addMasking();
    Value starterModel();

    // In composer_imported.cpp.
    void addImportedColumns(const ImportedModel::Input& wanted);
    void addImportedInput(const ImportedModel::Input& wanted, const DataOffer::Item& given);
    /// Returns whether the head starts afresh.
    bool fitHead(const ImportedModel::Output& output, bool fresh);
    Value importedModel();
    /// What the imported model's document freezes, the frozen body, and the rules that thaw it.
    void addImportedSchedule(Value& document) const;
    /// The imported layers with weights, from the input to the heads.
    std::vector<Names> importedStages() const;

    const DataOffer& m_offer;
    Recipe m_recipe; ///< Its target is that of the output at hand.
    std::filesystem::path m_file;
    std::set<std::string> m_taken;
    Entries m_train;
    Entries m_validation;
    Value::Array m_layers;
    Names m_next;
    std::string m_head;
    Names m_heads;
    Value::Array m_losses;
    std::string m_stratum;
    std::string m_prediction;
};

} // namespace thaw
