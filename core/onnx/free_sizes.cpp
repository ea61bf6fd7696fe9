#include "core/onnx/free_sizes.h"

#include "core/experiment/experiment.h"

#include <algorithm>

namespace thaw::importer {
namespace {

struct InputAxis {
    std::size_t input;
    std::size_t axis;
};

bool sameModel(const ImportedModel& a, const ImportedModel& b) {
    // As text, so that a NaN equals itself.
    const auto text = [](const ImportedModel& one) {
        return experimentText(Value::Table{{"model", one.document.at("model")}});
    };
    return text(a) == text(b) && a.weights == b.weights;
}

/// The axes that change together, such as the lengths of a sequence and of its mask.
std::vector<std::vector<InputAxis>> axisGroups(const Conversion& conversion) {
    const auto together = [&](InputAxis a, InputAxis b) {
        const Conversion::Input& first = conversion.inputs[a.input];
        const Conversion::Input& second = conversion.inputs[b.input];
        const std::string& name = first.freeNames[a.axis];
        return (!name.empty() && name == second.freeNames[b.axis]) ||
               (a.axis == b.axis && first.declared[a.axis] == second.declared[b.axis]);
    };
    std::vector<std::vector<InputAxis>> groups;
    for (std::size_t input = 0; input < conversion.inputs.size(); ++input) {
        for (std::size_t axis = 0; axis < conversion.inputs[input].declared.size(); ++axis) {
            const auto group = std::ranges::find_if(
                groups, [&](const auto& each) { return together(each[0], {input, axis}); });
            (group == groups.end() ? groups.emplace_back() : *group).push_back({input, axis});
        }
    }
    return groups;
}

bool staysFree(const ImportedModel& model, const Conversion& conversion,
               const std::vector<InputAxis>& group, const Reconvert& reconvert) {
    const auto with = [&](Index more) {
        Sizing sizing = conversion.sizing;
        for (const auto [input, axis] : group) {
            sizing.examples[input][axis] = 2 * sizing.examples[input][axis] + more;
        }
        return reconvert(sizing);
    };
    if (conversion.net.weighsSizes) {
        return false;
    }
    if (const std::optional<ImportedModel> twice = with(0); !twice || !sameModel(model, *twice)) {
        return false;
    }
    // A model that halves its input and joins the parts again takes no odd size, nor do its layers.
    const std::optional<ImportedModel> odd = with(3);
    return !odd || sameModel(model, *odd);
}

} // namespace

void settleSizes(ImportedModel& model, const Conversion& conversion, const Reconvert& reconvert) {
    if (conversion.freeBatch) {
        Sizing larger = conversion.sizing;
        ++larger.batchSize;
        if (const auto other = reconvert(larger); other && !sameModel(model, *other)) {
            fail({}, "the model cannot be imported, because its result depends on the size of the "
                     "batch, and layers work on each example by itself");
        }
    }
    std::vector<Shape> shapes = conversion.sizing.examples;
    for (const std::vector<InputAxis>& group : axisGroups(conversion)) {
        const bool free = staysFree(model, conversion, group, reconvert);
        for (const auto [input, axis] : group) {
            if (free) {
                shapes[input][axis] = -1;
            } else if (conversion.inputs[input].declared[axis] == 0) {
                model.warnings.push_back(fmt::format(
                    "The input \"{}\" has a free size, but the layers depend on it, so it is fixed "
                    "at {} and other data is refused. For another size, use thaw import --size.",
                    model.inputs[input].field, shapes[input][axis]));
            }
        }
    }
    Value table;
    for (std::size_t input = 0; input < shapes.size(); ++input) {
        table.set(model.inputs[input].field, shapes[input]);
    }
    Value::Table& keys = model.document.find("model")->asTable();
    keys.emplace(keys.end() - 1, "shapes", std::move(table));
}

} // namespace thaw::importer
