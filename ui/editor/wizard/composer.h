#pragma once

#include "ui/editor/wizard/recipe.h"

#include <set>

namespace thaw {

/// Puts the document of a new experiment together, a field and a layer at a time.
class Composer {
public:
    Composer(const DataOffer& offer, const Recipe& recipe, std::filesystem::path file)
        : m_offer(offer), m_recipe(recipe), m_file(std::move(file)) {}

    Value compose();

private:
    using Entries = Value::Table;
    using Starter = Recipe::Model;
    using Scaling = Recipe::Scaling;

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
    void scale(Value& source, const DataOffer::Item& from) const;
    /// A field of images or of an array, which arrives with `shape`.
    void addArrayField(const std::string& name, const DataOffer::Item& from, const Shape& shape);
    void addColumnsField(const std::string& name, const Names& columns);
    void addTarget(bool standardize);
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
    Value starterModel();

    // In composer_imported.cpp.
    void addImportedColumns(const ImportedModel::Input& wanted);
    void addImportedInput(const ImportedModel::Input& wanted, const DataOffer::Item& given);
    /// Returns whether the head starts afresh.
    bool fitHead();
    Value importedModel();

    const DataOffer& m_offer;
    const Recipe& m_recipe;
    std::filesystem::path m_file;
    std::set<std::string> m_taken;
    Entries m_train;
    Entries m_validation;
    Value::Array m_layers;
    Names m_next;
    std::string m_head;
    std::string m_prediction;
    std::string m_targetField;
    std::string m_lossType;
};

} // namespace thaw
