#include "ui/models/schedule_model.h"

#include "core/base/text.h"
#include "ui/controller/controller.h"
#include "ui/style/text.h"
#include "ui/style/theme.h"

#include <array>

namespace thaw {
namespace {

constexpr std::array<Heading, 3> kScheduleHeadings{{
    {"Step", "It applies once this many steps are done", Qt::AlignRight},
    {"Command", "Double-click a command to edit it"},
    {"Due", "How far off it is", Qt::AlignRight},
}};

struct OrderWords {
    static QString listed(const Names& names) {
        return names == Names{"*"} ? "everything" : qt(listNames(names));
    }

    static QString assigned(const std::map<std::string, double>& numbers) {
        QStringList parts;
        for (const auto& [name, number] : numbers) {
            parts << listed({name}) + " to " + exactText(number);
        }
        return parts.join(", ");
    }

    QString operator()(const command::Freeze& it) const { return "Freeze " + listed(it.names); }
    QString operator()(const command::Unfreeze& it) const { return "Unfreeze " + listed(it.names); }
    QString operator()(const command::Enable& it) const { return "Switch on " + listed(it.names); }

    QString operator()(const command::Disable& it) const {
        return "Switch off " + listed(it.names);
    }

    QString operator()(const command::TrainOnly& it) const {
        return "Train only " + listed(it.names);
    }

    QString operator()(const command::Rotate& it) const {
        return it.members.empty()
                   ? "End the rotation"
                   : "Rotate " + membersText(it.members) + " every " + countText(it.every, "step");
    }

    QString operator()(const command::LossWeight& it) const {
        return "Set the weight of " + assigned(it.weights);
    }

    QString operator()(const command::LearningRate& it) const {
        return "Set the learning rate " +
               qt(it.objective.empty() ? "" : "of " + it.objective + ' ') + "to " +
               exactText(it.rate);
    }

    QString operator()(const command::Trains& it) const {
        return "Let " + qt(it.objective.empty() ? "every objective" : it.objective) + " train " +
               (it.names.empty() ? "nothing" : listed(it.names));
    }

    QString operator()(const command::Gradient& it) const {
        QStringList parts;
        for (const auto& [layer, through] : it.straightThrough) {
            parts << qt(layer) + (through ? " to straight-through" : " to none");
        }
        return "Set the gradient of " + parts.join(", ");
    }

    QString operator()(const command::RateScale& it) const {
        return "Set the rate scale of " + assigned(it.factors);
    }

    QString operator()(const command::ResetOptimizer& it) const {
        return "Reset the optimizer of " + listed(it.names);
    }
};

} // namespace

QString membersText(const std::vector<Names>& members) {
    QStringList turns;
    for (const Names& member : members) {
        turns << qtList(member).join(" + ");
    }
    return turns.join(", ");
}

QString orderText(const Command& command) {
    return std::visit(OrderWords{}, command);
}

ScheduleModel::ScheduleModel(Controller& controller, QObject* parent)
    : ListModel(kScheduleHeadings, parent), m_controller(controller) {
    connect(&controller, &Controller::statusChanged, this, &ScheduleModel::refresh);
    refresh();
}

void ScheduleModel::refresh() {
    const std::vector<ScheduleEntry>& entries = m_controller.state().schedule;
    // Entries leave from the front as they are applied, and the selection should outlast that.
    const std::ptrdiff_t applied = std::ssize(m_entries) - std::ssize(entries);
    if (applied < 0 || !std::equal(entries.begin(), entries.end(), m_entries.begin() + applied)) {
        beginResetModel();
        m_entries = entries;
        endResetModel();
    } else if (applied > 0) {
        beginRemoveRows({}, 0, static_cast<int>(applied) - 1);
        m_entries = entries;
        endRemoveRows();
    }
    if (!m_entries.empty()) {
        emit dataChanged(index(0, Due), index(rowCount() - 1, Due));
    }
}

QVariant ScheduleModel::cell(std::size_t row, int column, int role) const {
    const ScheduleEntry& item = m_entries[row];
    if (role == Qt::ForegroundRole && column == Due) {
        return theme().muted;
    }
    if (role == Qt::ToolTipRole) {
        return plainTip(orderText(item.command));
    }
    if (role != Qt::DisplayRole) {
        return {};
    }
    if (column != Due) {
        return column == Step ? qt(grouped(item.at)) : orderText(item.command);
    }
    const RunState& state = m_controller.state();
    if (state.stepLimit && item.at >= *state.stepLimit) {
        return tr("after the end");
    }
    const std::int64_t ahead = item.at - state.stepsDone;
    return ahead > 0 ? tr("in %1").arg(countText(ahead, "step")) : tr("next");
}

} // namespace thaw
