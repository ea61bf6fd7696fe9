// A Diagnosis in words.

#include "core/engine/train/diagnosis.h"

#include <algorithm>

namespace thaw {

namespace {

const char* bySize(const Names& names, const char* one, const char* several) {
    return names.size() == 1 ? one : several;
}

} // namespace

std::vector<Finding> Diagnosis::findings(const std::vector<std::int64_t>& zeroStreaks) const {
    std::vector<Finding> findings;
    addCutFindings(findings);
    addUnreached(findings);
    addIdleness(findings, m_model.outline, m_steering, m_taught);
    addZeroGradients(zeroStreaks, findings);
    return findings;
}

void Diagnosis::addCutFindings(std::vector<Finding>& findings) const {
    for (std::size_t i = 0; i < m_cuts.size(); ++i) {
        const Cut& cut = m_cuts[i];
        const auto& [loss, starved] = m_starved[i];
        VariableSet hungry = listedWith(loss, true);
        for (const Variable& variable : m_model.registry.variables()) {
            hungry[variable.index] = hungry[variable.index] && starved[variable.index] &&
                                     !m_steering.frozen[variable.index];
        }
        const Names names = m_model.outline.namesOf(hungry);
        if (cut.intended || names.empty()) {
            continue;
        }
        const auto layer =
            std::ranges::find(m_model.outline.layers, cut.layer, &Outline::Layer::name);
        Finding finding{
            Finding::Kind::Cut,
            fmt::format(
                "The {} layer \"{}\" cuts the gradient of loss \"{}\", so {} {} none from it.",
                layer->type, cut.layer, cut.loss, listNames(names), bySize(names, "gets", "get")),
            cut.layer};
        if (cut.repairable) {
            finding.remedy = Command("gradient", Value::Table{{cut.layer, "straight_through"}});
        }
        if (layer->type == "embedding") {
            finding.message += " An index has no gradient. Give the layer an argmax's own output, "
                               "or put a dense layer in its place.";
        }
        findings.push_back(std::move(finding));
    }
}

void Diagnosis::addUnreached(std::vector<Finding>& findings) const {
    const Graph& graph = m_model.graph;
    VariableSet unused =
        variablesOf(graph, graph.ancestors(m_model.allLossNodes()), m_model.variableCount());
    std::string first;
    for (const Variable& variable : m_model.registry.variables()) {
        unused[variable.index] = !unused[variable.index] && !m_steering.frozen[variable.index] &&
                                 m_steering.listedAnywhere(variable.index);
        if (unused[variable.index] && first.empty()) {
            first = graph.layers[m_model.outline.variables[variable.index].layer].name;
        }
    }
    if (const Names names = m_model.outline.namesOf(unused); !names.empty()) {
        findings.push_back({Finding::Kind::Unreached,
                            fmt::format("No loss depends on {}, so {} no gradient.",
                                        listNames(names), bySize(names, "it gets", "they get")),
                            first});
    }
}

void Diagnosis::addZeroGradients(const std::vector<std::int64_t>& streaks,
                                 std::vector<Finding>& findings) const {
    Names layers;
    for (const Outline::Layer& layer : m_model.outline.layers) {
        bool trains = false;
        bool zero = true;
        for (const Outline::Slot& slot : layer.bindings) {
            if (m_taught[slot.variable] && !m_steering.frozen[slot.variable]) {
                trains = true;
                zero = zero && streaks[slot.variable] >= kLongZeroStreak;
            }
        }
        if (trains && zero) {
            layers.push_back(layer.name);
        }
    }
    if (!layers.empty()) {
        findings.push_back(
            {Finding::Kind::ZeroGradient,
             fmt::format("The gradient of {} has been exactly zero for {} updates or more. Dead or "
                         "saturated units, weights of zero, a loss weight of 0 or an exact fit can "
                         "cause this.",
                         listNames(layers), kLongZeroStreak),
             layers.back()});
    }
}

} // namespace thaw
