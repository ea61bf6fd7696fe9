#include "core/onnx/export_units.h"

#include "core/data/answers.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace thaw::exporter {
namespace {

/// A constant that gives number i of an example `values[i / run % count]`, with as few numbers as
/// broadcasting allows.
std::string spreadOver(ExportGraph& graph, const Shape& example, const std::vector<double>& values,
                       Index run) {
    const Index count = std::ssize(values);
    if (count == 1) {
        return graph.scalar(values[0]);
    }
    for (std::size_t axis = 0; axis < example.size(); ++axis) {
        if (example[axis] == count && elementCount(example, axis + 1, example.size()) == run) {
            Shape shape(example.size() - axis, 1);
            shape[0] = count;
            return graph.constant({shape, Floats(values.begin(), values.end())});
        }
    }
    Tensor whole = Tensor::zeros(example);
    for (Index i = 0; i < whole.size(); ++i) {
        whole.values[i] = static_cast<float>(values[i / run % count]);
    }
    return graph.constant(std::move(whole));
}

std::string jsonOf(const Names& names) {
    return nlohmann::json(names).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string withGapsFilled(ExportGraph& graph, const std::string& x, const FieldInfo& field) {
    Names headings;
    std::vector<double> medians;
    bool any = false;
    for (const ColumnInfo& column : field.columns) {
        for (Index i = 0; i < column.width(); ++i) {
            const bool text = column.kind == ColumnInfo::Kind::Text;
            headings.push_back(text ? column.heading + '=' + column.values[i] : column.heading);
            medians.push_back(column.median.value_or(0));
        }
        any = any || column.median;
    }
    if (headings.empty() || std::ssize(headings) != elementCount(field.shape)) {
        return x;
    }
    graph.notes["columns/" + field.name] = jsonOf(headings);
    return any ? graph.add("Where",
                           {graph.add("IsNaN", {x}), spreadOver(graph, field.shape, medians, 1), x})
               : x;
}

} // namespace

std::string prepared(ExportGraph& graph, std::string x, const FieldInfo& field, Names& warnings) {
    x = withGapsFilled(graph, x, field);
    if (field.mean.empty() || field.scale == 0) {
        x = field.scale == 1 ? x : graph.add("Mul", {x, graph.scalar(field.scale)});
    }
    if (field.mean.empty()) {
        return x;
    }
    // A mean far from 0 is taken off in two parts, so that float32 loses nothing of it.
    const double scale = field.scale == 0 ? 1 : field.scale;
    std::vector<double> coarse;
    std::vector<double> fine;
    std::vector<double> factors;
    double distance = 0;
    for (std::size_t i = 0; i < field.mean.size(); ++i) {
        coarse.push_back(static_cast<float>(field.mean[i] / scale));
        fine.push_back(field.mean[i] / scale - coarse.back());
        factors.push_back(scale / field.deviation[i]);
        distance = std::max(distance, std::abs(field.mean[i]) / field.deviation[i]);
    }
    const auto spread = [&](const auto& values) {
        return spreadOver(graph, field.shape, values, field.statisticRun);
    };
    x = graph.add("Sub", {x, spread(coarse)});
    x = distance > 10 ? graph.add("Sub", {x, spread(fine)}) : x;
    if (distance > 1e4) {
        warnings.push_back(fmt::format(
            "The input \"{}\" is float32, which holds only 7 digits of numbers that lie {:.2g} "
            "deviations from 0. Subtract an offset from them before training.",
            field.name, distance));
    }
    return graph.add("Mul", {x, spread(factors)});
}

std::string finished(ExportGraph& graph, std::string y, const Shape& example,
                     const std::string& layer, bool restores, const Experiment& experiment,
                     const DataInfo& data) {
    const OutputMeaning meaning = meaningOfOutput(experiment, layer);
    const auto target = std::ranges::find(data, meaning.target, &FieldInfo::name);
    if (target == data.end()) {
        return y;
    }
    if (meaning.kind != OutputMeaning::Kind::Numbers && !target->classNames.empty()) {
        graph.notes["classes"] = jsonOf(target->classNames);
    }
    if (!restores || meaning.kind != OutputMeaning::Kind::Numbers ||
        !isGivenUnits(experiment.data, target->name)) {
        return y;
    }
    if (!target->mean.empty()) {
        y = graph.add("Mul",
                      {y, spreadOver(graph, example, target->deviation, target->statisticRun)});
        y = graph.add("Add", {y, spreadOver(graph, example, target->mean, target->statisticRun)});
    }
    const Value& keys =
        std::ranges::find(experiment.data.train, target->name, &FieldSpec::name)->source;
    const bool scaled = keys.find("scale") != nullptr && target->scale != 0;
    return scaled ? graph.add("Div", {y, graph.scalar(target->scale)}) : y;
}

} // namespace thaw::exporter
