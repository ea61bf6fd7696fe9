#include "ui/models/journal_model.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QDateTime>

#include <array>

namespace thaw {
namespace {

constexpr std::array<Heading, 4> kJournalHeadings{{
    {"Step", "The steps that were done by then", Qt::AlignRight},
    {"Event", "Double-click an event to see its step on the plots"},
    {"By", "Whether you, the schedule or a rule did it"},
    {"Time", "When it happened", Qt::AlignRight},
}};

} // namespace

JournalModel::JournalModel(Controller& controller, QObject* parent)
    : ListModel(kJournalHeadings, parent), m_controller(controller) {
    connect(&controller, &Controller::runChanged, this, &JournalModel::rebuild);
    connect(&controller, &Controller::statusChanged, this, &JournalModel::readOn);
    rebuild();
}

void JournalModel::rebuild() {
    beginResetModel();
    m_records.clear();
    m_names = ShortNames(m_controller.outline());
    endResetModel();
    readOn();
}

void JournalModel::readOn() {
    const std::vector<JournalRecord>& all = m_controller.journal();
    if (all.size() > m_records.size()) {
        beginInsertRows({}, rowCount(), static_cast<int>(all.size()) - 1);
        m_records.insert(m_records.end(), all.begin() + std::ssize(m_records), all.end());
        endInsertRows();
    }
}

QVariant JournalModel::cell(std::size_t row, int column, int role) const {
    const JournalRecord& item = m_records[row];
    const bool note = item.kind == JournalRecord::Kind::Note;
    const auto when = [&] { return QDateTime::fromSecsSinceEpoch(item.time); };
    if (role == Qt::ForegroundRole && column >= Origin) {
        return theme().muted;
    }
    if (role == Qt::FontRole && column == Event && note) {
        QFont font;
        font.setItalic(true);
        return font;
    }
    if (role == Qt::ToolTipRole) {
        return plainTip(column == When ? when().toString("yyyy-MM-dd HH:mm:ss")
                                       : qt(describe(item)));
    }
    if (role != Qt::DisplayRole) {
        return {};
    }
    switch (column) {
    case Step:
        return qt(grouped(item.step));
    case Event:
        return qt(note ? describe(item) : m_names.in(describe(item))).simplified();
    case Origin:
        return item.byHand ? tr("hand") : item.reason.empty() ? tr("schedule") : tr("rule");
    default:
        return when().toString(when().date() == QDate::currentDate() ? "HH:mm" : "d MMM");
    }
}

} // namespace thaw
