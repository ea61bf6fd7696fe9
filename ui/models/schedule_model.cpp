#include "ui/models/schedule_model.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <array>

namespace thaw {
namespace {

constexpr std::array<Heading, 3> kScheduleHeadings{{
    {"Step", "It applies once this many steps are done, or on a condition", Qt::AlignRight},
    {"Command", "Double-click a command to edit it"},
    {"Due", "How far off it is", Qt::AlignRight},
}};

} // namespace

ScheduleModel::ScheduleModel(Controller& controller, QObject* parent)
    : ListModel(kScheduleHeadings, parent), m_controller(controller) {
    connect(&controller, &Controller::runChanged, this,
            [this] { m_names = ShortNames(m_controller.outline()); });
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
    const auto order = [&] {
        return qt(m_names.in(describe(item.command, Tense::Order)) +
                  (item.isRule() && !item.follows() ? " " + momentInWords(item) : ""));
    };
    if (role == Qt::ToolTipRole) {
        return plainTip(order());
    }
    if (role != Qt::DisplayRole) {
        return {};
    }
    if (column == Order) {
        return order();
    }
    if (column == Step) {
        return item.follows() ? tr("then") : item.isRule() ? tr("rule") : qt(grouped(item.at));
    }
    if (item.isRule()) {
        return item.follows()                             ? QString()
               : row == 0 || !m_entries[row - 1].isRule() ? tr("watching")
                                                          : tr("waiting");
    }
    const RunState& state = m_controller.state();
    if (state.stepLimit && item.at >= *state.stepLimit) {
        return tr("after the end");
    }
    const std::int64_t ahead = item.at - state.stepsDone;
    return ahead > 0 ? tr("in %1").arg(countText(ahead, "step")) : tr("next");
}

} // namespace thaw
