#include "ui/panels/preview/preview_choices.h"

#include "core/data/answers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace thaw {

namespace {

using Kind = PreviewChoice::Kind;

std::string titleOf(Kind kind) {
    switch (kind) {
    case Kind::Sound:
        return "Sound";
    case Kind::Samples:
        return "Generated samples";
    case Kind::Boundary:
        return "Decision boundary";
    case Kind::Images:
        return "Images";
    case Kind::Masks:
        return "Masks";
    case Kind::Reconstructions:
        return "Predicted images";
    case Kind::Curve:
        return "Fitted curve";
    case Kind::Confusion:
        return "Confusion matrix";
    case Kind::Scatter:
        break;
    }
    return "Predicted against true";
}

class Chooser {
public:
    Chooser(const Experiment& experiment, const Outline& outline, const DataInfo& fields)
        : m_experiment(experiment), m_outline(outline), m_fields(fields) {
        for (const auto& layer : outline.layers) {
            for (std::string_view name = layer.name; !name.empty(); name = parentName(name)) {
                m_layers[name] = &layer;
            }
        }
    }

    std::vector<PreviewChoice> choose() {
        PreviewChoice sound{Kind::Sound};
        for (int index = 0; index < std::ssize(m_outline.losses); ++index) {
            const auto& loss = m_outline.losses[index];
            for (std::size_t i = 0; i < std::min(loss.predictions.size(), loss.targets.size());
                 ++i) {
                const PreviewChoice::Pair pair{loss.predictions[i], loss.targets[i], index};
                const FieldInfo* target = findField(m_fields, pair.target);
                if (loss.type == "si_sdr" || (target && target->kind == FieldInfo::Kind::Sound)) {
                    addOnce(sound.pairs, pair);
                } else if (loss.type.ends_with("cross_entropy")) {
                    addClassification(pair);
                } else {
                    addRegression(pair);
                }
            }
        }
        if (!sound.pairs.empty()) {
            sound.input = mixtureOf(sound.pairs);
            add(sound);
        }
        addSamples();
        std::ranges::stable_sort(m_choices, {}, &PreviewChoice::kind);
        for (PreviewChoice& choice : m_choices) {
            choice.title = titleOf(choice.kind);
            if (std::ranges::count(m_choices, choice.kind, &PreviewChoice::kind) > 1) {
                choice.title += ": " + (choice.kind == Kind::Samples
                                            ? choice.pairs[0].prediction
                                            : m_outline.losses[choice.pairs[0].loss].name);
            }
        }
        return m_choices;
    }

private:
    static bool same(const PreviewChoice::Pair& one, const PreviewChoice::Pair& other) {
        return one.prediction == other.prediction && one.target == other.target;
    }

    static void addOnce(std::vector<PreviewChoice::Pair>& pairs, const PreviewChoice::Pair& pair) {
        if (std::ranges::none_of(pairs, [&](const auto& other) { return same(pair, other); })) {
            pairs.push_back(pair);
        }
    }

    const Outline::Layer* layer(std::string_view name) const {
        const auto found = m_layers.find(name);
        return found == m_layers.end() || findField(m_fields, name) ? nullptr : found->second;
    }

    Shape shapeOf(const std::string& name) const {
        const FieldInfo* field = findField(m_fields, name);
        return field ? field->shape : layer(name) ? exampleShape(layer(name)->shape) : Shape();
    }

    /// The layers and fields that these depend on, themselves included.
    std::set<std::string> upstream(Names open) const {
        std::set<std::string> seen;
        while (!open.empty()) {
            const Outline::Layer* next = layer(open.back());
            const bool fresh = seen.insert(next ? next->name : open.back()).second;
            open.pop_back();
            if (fresh && next) {
                open.insert(open.end(), next->inputs.begin(), next->inputs.end());
            }
        }
        return seen;
    }

    std::vector<const FieldInfo*> fieldsOf(const Names& names) const {
        const std::set<std::string> sources = upstream(names);
        std::vector<const FieldInfo*> fields;
        for (const FieldInfo& field : m_fields) {
            if (sources.contains(field.name)) {
                fields.push_back(&field);
            }
        }
        return fields;
    }

    void add(PreviewChoice choice) {
        Names names;
        for (const auto& pair : choice.pairs) {
            names.insert(names.end(), {pair.prediction, pair.target});
        }
        for (const FieldInfo* field : fieldsOf(names)) {
            choice.fields.push_back(field->name);
        }
        const std::string& target = choice.pairs[0].target;
        choice.paged =
            choice.kind == Kind::Samples
                ? !pictureLayout(shapeOf(target), findField(m_fields, target)).shape.empty()
                : choice.kind == Kind::Sound || choice.kind == Kind::Images ||
                      choice.kind == Kind::Masks || choice.kind == Kind::Reconstructions;
        const bool known = std::ranges::any_of(m_choices, [&](const PreviewChoice& other) {
            return other.kind == choice.kind && same(other.pairs[0], choice.pairs[0]);
        });
        if (!known && !choice.fields.empty()) {
            m_choices.push_back(std::move(choice));
        }
    }

    static bool holdsImages(const FieldInfo& field) {
        return !pictureLayout(field.shape, &field).shape.empty();
    }

    void addClassification(const PreviewChoice::Pair& pair) {
        const OutputMeaning meaning = meaningForLoss(m_experiment, m_experiment.losses[pair.loss]);
        // What is left of the prediction without its classes: the places that each have one.
        Shape places = shapeOf(pair.prediction);
        if (meaning.classAxis() && !places.empty()) {
            places.erase(meaning.axis < 0 ? places.end() + meaning.axis
                                          : places.begin() + (meaning.axis - 1));
        }
        std::erase(places, 1);
        const auto inputs = fieldsOf({pair.prediction});
        const auto image =
            std::ranges::find_if(inputs, [](auto* one) { return holdsImages(*one); });
        const FieldInfo* target = findField(m_fields, pair.target);
        const bool labelled = target != nullptr && target->kind == FieldInfo::Kind::Classes;
        if (places.size() == 2 && (labelled || (image != inputs.end() && *image != target))) {
            add({Kind::Masks, {}, {pair}, image != inputs.end() ? (*image)->name : ""});
        }
        // Several labels at once, or shades of grey.
        if (!meaning.classAxis() && !places.empty() && !labelled) {
            addRegression(pair);
            return;
        }
        add({Kind::Confusion, {}, {pair}});
        if (!places.empty()) {
            return;
        }
        if (!inputs.empty() && std::ranges::all_of(inputs, [this](const FieldInfo* input) {
                return elementCount(input->shape) == 2 && !embeds(*input);
            })) {
            add({Kind::Boundary, {}, {pair}, inputs[0]->name});
        }
        for (const FieldInfo* input : inputs) {
            if (holdsImages(*input)) {
                add({Kind::Images, {}, {pair}, input->name});
            }
        }
    }

    /// Such a field holds indices, between which there is nothing to draw.
    bool embeds(const FieldInfo& field) const {
        return std::ranges::any_of(m_outline.layers, [&](const Outline::Layer& other) {
            return other.type == "embedding" && upstream(other.inputs).contains(field.name);
        });
    }

    void addRegression(const PreviewChoice::Pair& pair) {
        add({Kind::Scatter, {}, {pair}});
        const FieldInfo* target = findField(m_fields, pair.target);
        const auto inputs = fieldsOf({pair.prediction});
        if (target && holdsImages(*target)) {
            add({Kind::Reconstructions, {}, {pair}});
        } else if (inputs.size() == 1 && elementCount(inputs[0]->shape) == 1 &&
                   elementCount(shapeOf(pair.target)) == 1) {
            add({Kind::Curve, {}, {pair}, inputs[0]->name});
        }
    }

    bool learnt(const std::string& name) const {
        return std::ranges::any_of(upstream({name}), [&](const std::string& source) {
            return layer(source) && !layer(source)->bindings.empty();
        });
    }

    /// The last waveform on the way to the outputs that no variable has touched.
    std::string mixtureOf(const std::vector<PreviewChoice::Pair>& pairs) const {
        const Shape output = shapeOf(pairs[0].prediction);
        const std::set<std::string> sources = upstream({pairs[0].prediction});
        std::string mixture;
        const auto consider = [&](const std::string& name) {
            if (!output.empty() && sources.contains(name) &&
                elementCount(shapeOf(name)) == output.back() && !learnt(name)) {
                mixture = name;
            }
        };
        for (const FieldInfo& field : m_fields) {
            consider(field.name);
        }
        for (const auto& other : m_outline.layers) {
            consider(other.name);
        }
        return mixture;
    }

    /// A critic is a submodel that runs both on a field and on something learnt, and whose
    /// verdicts are held against plain numbers.
    void addSamples() {
        const bool judged = std::ranges::any_of(m_experiment.losses, [](const LossSpec& loss) {
            const Value* target = loss.table.find("target");
            return target && target->isNumber();
        });
        for (const auto& call : m_outline.layers) {
            const auto first = std::ranges::find_if(m_outline.layers, [&](const auto& other) {
                return !call.calls.empty() && selects(call.calls, other.name);
            });
            if (!judged || first == m_outline.layers.end() || first->inputs.empty() ||
                call.inputs.empty()) {
                continue;
            }
            PreviewChoice::Pair pair{call.inputs[0], first->inputs[0]};
            if (learnt(pair.target)) {
                std::swap(pair.prediction, pair.target);
            }
            while (layer(pair.prediction) && layer(pair.prediction)->type == "stop_gradient") {
                pair.prediction = layer(pair.prediction)->inputs[0];
            }
            if (learnt(pair.prediction) && !learnt(pair.target)) {
                add({Kind::Samples, {}, {pair}});
            }
        }
    }

    const Experiment& m_experiment;
    const Outline& m_outline;
    const DataInfo& m_fields;
    std::map<std::string_view, const Outline::Layer*> m_layers; ///< Submodels: their last.
    std::vector<PreviewChoice> m_choices;
};

} // namespace

std::vector<PreviewChoice> previewChoices(const Experiment& experiment, const Outline& outline,
                                          const DataInfo& fields) {
    return Chooser(experiment, outline, fields).choose();
}

PictureLayout pictureLayout(const Shape& example, const FieldInfo* field) {
    if (field != nullptr && !field->picture.empty()) {
        return {field->picture, field->channelsLast};
    }
    if (example.size() == 3 && (example[0] == 1 || example[0] == 3) &&
        std::min(example[1], example[2]) >= 4) {
        return {example};
    }
    if (example.size() == 2 && example[0] == example[1] && example[0] >= 8) {
        return {{1, example[0], example[1]}};
    }
    // MNIST and its kin are often stored flat.
    return {example == Shape{784} ? Shape{1, 28, 28} : Shape()};
}

const FieldInfo* findField(const DataInfo& fields, std::string_view name) {
    const auto found = std::ranges::find(fields, name, &FieldInfo::name);
    return found == fields.end() ? nullptr : &*found;
}

} // namespace thaw
