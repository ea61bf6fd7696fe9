#pragma once

#include "core/steer/status.h"
#include "ui/models/tree_rows.h"

#include <QColor>
#include <QString>

#include <set>

namespace thaw {

/// What the tree says of a node at one moment.
struct RowState {
    enum class Tone { Muted, Good, Frozen, Warning };

    Qt::CheckState box = Qt::Unchecked;
    bool frozen = false; ///< All of it.
    Index training = 0;  ///< Parameters.
    QString text;
    Tone tone = Tone::Muted;
    std::optional<double> gradient;
    bool probed = false;       ///< The gradient is one that was not applied.
    std::int64_t probeAge = 0; ///< In steps, of the oldest probe in it.
    double moved = 0;
    double timeShare = 0;

    QColor color() const;
    bool operator==(const RowState&) const = default;
};

/// Puts a Status into words. It must not outlive its arguments.
class StateTeller {
public:
    StateTeller(const Outline& outline, const Status& status);

    /// All but its box.
    RowState stateOf(const TreeRow& node) const;

    /// Why the node is in that state, in sentences.
    QString reasonFor(const LayerNode& node) const;

private:
    bool owns(const TreeRow& node, std::size_t variable) const;
    void nameRole(const LayerNode& node, RowState& state) const;
    void nameCut(const LayerNode& node, RowState& state) const;
    QString reasonFor(Role role) const;

    const Outline& m_outline;
    const Status& m_status;
    std::set<std::string_view> m_behindCuts; ///< Variables below a cut that is not intended.
};

} // namespace thaw
