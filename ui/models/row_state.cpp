#include "ui/models/row_state.h"

#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <cmath>
#include <map>

namespace thaw {

QColor RowState::color() const {
    switch (tone) {
    case Tone::Good:
        return theme().good;
    case Tone::Frozen:
        return theme().link;
    case Tone::Warning:
        return theme().warning;
    case Tone::Muted:
        break;
    }
    return theme().muted;
}

StateTeller::StateTeller(const Outline& outline, const Status& status)
    : m_outline(outline), m_status(status) {
    for (const Cut& cut : status.cuts) {
        if (!cut.intended) {
            m_behindCuts.insert(cut.starved.begin(), cut.starved.end());
            m_behindCuts.insert(cut.partial.begin(), cut.partial.end());
        }
    }
}

/// A tied variable counts under its owner.
bool StateTeller::owns(const TreeRow& node, std::size_t variable) const {
    const Outline::Variable& own = m_outline.variables[variable];
    return node.layers.empty() ? own.name == node.name
                               : std::ranges::binary_search(node.layers, std::size_t(own.layer));
}

RowState StateTeller::stateOf(const TreeRow& node) const {
    RowState state;
    for (const std::size_t layer : node.layers) {
        state.timeShare += m_status.timeShares[layer];
    }
    if (node.variables.empty()) {
        nameCut(node, state);
        return state;
    }
    std::optional<double> applied;
    std::optional<double> probed;
    double moved = 0;
    double length = 0;
    std::size_t frozen = 0;
    for (const std::size_t index : node.variables) {
        const Status::Variable& variable = m_status.variables[index];
        if (variable.gradientNorm && !m_status.steering.frozen[index]) {
            applied = std::hypot(applied.value_or(0), *variable.gradientNorm);
        } else if (variable.probeNorm) {
            probed = std::hypot(probed.value_or(0), *variable.probeNorm);
            state.probeAge = std::max(state.probeAge, m_status.stepsDone - variable.probeStep);
        }
        // What was measured before a freeze, or before a turn ended, says nothing of the steps
        // since.
        moved += variable.role == Role::Training ? variable.moved * variable.moved : 0;
        length += variable.length * variable.length;
        frozen += m_status.steering.frozen[index] ? 1 : 0;
        if (variable.role == Role::Training && owns(node, index)) {
            state.training += elementCount(m_outline.variables[index].shape);
        }
    }
    state.frozen = frozen == node.variables.size();
    state.gradient = applied ? applied : probed;
    state.probed = !applied;
    state.moved = length != 0 ? std::sqrt(moved / length) : 0;
    nameRole(node, state);
    return state;
}

void StateTeller::nameRole(const LayerNode& node, RowState& state) const {
    std::set<Role> roles;
    std::set<double> scales;
    bool behindCut = false;
    bool justAdapters = true;
    bool trainable = false;
    for (const std::size_t index : node.variables) {
        const Outline::Variable& variable = m_outline.variables[index];
        justAdapters =
            justAdapters && variable.adapter == (m_status.variables[index].role == Role::Training);
        trainable = trainable || variable.whyUntrainable.empty();
        roles.insert(m_status.variables[index].role);
        scales.insert(m_status.steering.rateScales[index]);
        behindCut = behindCut || m_behindCuts.contains(variable.name);
    }
    const auto say = [&](const QString& text, RowState::Tone tone) {
        state.text = text;
        state.tone = tone;
    };
    if (roles.contains(Role::Training)) {
        if (behindCut) {
            say("Partly cut off", RowState::Tone::Warning);
        } else if (roles.size() > 1) {
            say(justAdapters ? "Adapters train" : "Partly training", RowState::Tone::Good);
        } else {
            const bool scaled = scales.size() == 1 && *scales.begin() != 1;
            say(scaled ? "Training ×" + numberText(*scales.begin()) : "Training",
                RowState::Tone::Good);
        }
    } else if (roles.contains(Role::Waiting)) {
        say("Waiting its turn", RowState::Tone::Muted);
    } else if (roles.contains(Role::NoGradient)) {
        say("No gradient", RowState::Tone::Warning);
    } else if (roles.contains(Role::InNoObjective)) {
        say("In no objective", RowState::Tone::Muted);
    } else if (!trainable) {
        say("Cannot train", RowState::Tone::Muted);
    } else {
        say("Frozen", RowState::Tone::Frozen);
    }
}

void StateTeller::nameCut(const LayerNode& node, RowState& state) const {
    if (node.kind != LayerNode::Kind::Layer) {
        return;
    }
    const auto cut =
        std::ranges::find(m_status.cuts, m_outline.layers[node.layers[0]].name, &Cut::layer);
    if (cut != m_status.cuts.end()) {
        state.text = cut->intended ? "Stops gradient" : "Cuts gradient";
        state.tone = cut->intended ? RowState::Tone::Muted : RowState::Tone::Warning;
    } else if (m_status.steering.straightThrough[node.layers.front()]) {
        state.text = "Straight-through";
    }
}

QString StateTeller::reasonFor(Role role) const {
    switch (role) {
    case Role::Training:
        return "the next step updates it";
    case Role::Frozen:
        return "frozen, so it keeps its weights and optimizer state; gradients pass through it";
    case Role::Waiting:
        return m_status.steering.rotation.nextTurn() < 0
                   ? "waiting for its turn"
                   : "waiting while it is the turn of " +
                         qt(listNames(
                             m_status.steering.rotation.turns().members[static_cast<std::size_t>(
                                 m_status.steering.rotation.nextTurn())]));
    case Role::InNoObjective:
        return "no objective that is on lists it; see Gradient flow";
    case Role::NoGradient:
        break;
    }
    return "no loss that is on reaches it with a gradient";
}

QString StateTeller::reasonFor(const LayerNode& node) const {
    std::map<Role, Names> byRole;
    std::map<double, Names> byScale;
    std::map<std::string, Names> byObstacle;
    for (const std::size_t index : node.variables) {
        const std::string& name = m_outline.variables[index].name;
        byRole[m_status.variables[index].role].push_back(name);
        byScale[m_status.steering.rateScales[index]].push_back(name);
        byObstacle[m_outline.variables[index].whyUntrainable].push_back(name);
    }
    QStringList lines;
    for (const auto& [role, names] : byRole) {
        lines << qt(byRole.size() == 1 ? node.name : listNames(names, 3)) + ": " + reasonFor(role) +
                     '.';
    }
    for (const auto& [obstacle, names] : byObstacle) {
        if (!obstacle.empty()) {
            lines << qt(listNames(names, 3) +
                        " cannot train: " + (names.size() > 1 ? "each " : "it ") + obstacle + '.');
        }
    }
    for (const auto& [scale, names] : byScale) {
        if (scale != 1) {
            lines << QString("The rate of %1 is scaled by %2.")
                         .arg(qt(byScale.size() == 1 ? node.name : listNames(names, 3)),
                              exactText(scale));
        }
    }
    const auto below = [&](const Names& names) {
        return std::ranges::any_of(names, [&](auto& name) { return selects(node.name, name); });
    };
    for (const Cut& cut : m_status.cuts) {
        if (!selects(node.name, cut.layer) && !below(cut.starved) && !below(cut.partial)) {
            continue;
        }
        QString line =
            QString("The gradient of %1 %2 at %3")
                .arg(qt(cut.loss), cut.intended ? "is stopped" : "is cut", qt(cut.layer));
        if (!cut.starved.empty()) {
            line += ", and does not reach " + qt(listNames(cut.starved, 3));
        }
        if (!cut.partial.empty()) {
            line += "; only a part of it reaches " + qt(listNames(cut.partial, 3));
        }
        lines << line + '.';
    }
    return lines.join('\n');
}

} // namespace thaw
