#include "ui/models/loss_model.h"

#include "core/base/braces.h"
#include "core/steer/blocks.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/models/roles.h"
#include "ui/models/short_names.h"

#include <array>

namespace thaw {
namespace {

constexpr std::array<Heading, 5> kLossHeadings{{
    {"On", "A loss that is off is still computed and plotted, and gives no gradient (Space)",
     Qt::AlignHCenter},
    {"Loss", "The losses, and then the objectives that sum them"},
    {"Weight", "Its factor in the sum. Click to change it", Qt::AlignRight},
    {"Value", "In the latest step, before weighting", Qt::AlignRight},
    {"Reaches", "The blocks that its gradient can reach"},
}};

QString lossTip(const Outline::Loss& loss) {
    if (loss.type.empty()) {
        return qt(loss.name + ": as the script records it");
    }
    QString tip = qt(loss.name + ": " + loss.type + " of " +
                     listNames(loss.over.empty() ? loss.predictions : loss.over));
    return loss.targets.empty() ? tip : tip + " against " + qt(listNames(loss.targets));
}

} // namespace

LossModel::LossModel(Controller& controller, QObject* parent)
    : ListModel(kLossHeadings, parent), m_controller(controller) {
    connect(&controller, &Controller::runChanged, this, &LossModel::rebuild);
    connect(&controller, &Controller::statusChanged, this, &LossModel::refresh);
    rebuild();
}

void LossModel::rebuild() {
    beginResetModel();
    const ShortNames names(m_controller.outline());
    m_blocks = blocksOf(m_controller.outline());
    m_blockOf = blockOfEachVariable(m_controller.outline(), m_blocks);
    for (std::string& block : m_blocks) {
        block = names.of(block);
    }
    m_rows = currentRows();
    endResetModel();
}

void LossModel::refresh() {
    std::vector<Row> rows = currentRows();
    if (rows.size() != m_rows.size()) {
        rebuild();
        return;
    }
    std::swap(rows, m_rows);
    for (std::size_t row = 0; row < rows.size(); ++row) {
        // Word of a new weight would overwrite what the user is typing, so it goes only if true.
        const int number = static_cast<int>(row);
        const int last = rows[row].weight == m_rows[row].weight ? Name : Weight;
        emit dataChanged(index(number, On), index(number, last));
        emit dataChanged(index(number, Latest), index(number, Reaches));
    }
}

std::vector<LossModel::Row> LossModel::currentRows() const {
    const Outline& outline = m_controller.outline();
    const Status& status = m_controller.status();
    std::vector<Row> rows;
    for (std::size_t index = 0; index < outline.losses.size(); ++index) {
        const Outline::Loss& described = outline.losses[index];
        const Status::Loss& loss = status.losses[index];
        rows.push_back({described.name,
                        described.name.starts_with(described.type) ? QString() : qt(described.type),
                        lossTip(described), status.steering.lossEnabled[index],
                        status.steering.lossWeights[index], loss.value,
                        chipsOf(loss.reaches, status.steering.lossEnabled[index]),
                        loss.reachKnown});
    }
    for (std::size_t index = 0; index < outline.objectives.size(); ++index) {
        if (outline.objectives.size() > 1 || !status.steering.objectives[index].enabled ||
            outline.objectives[index].name != "total") {
            rows.push_back(objectiveRow(index));
        }
    }
    return rows;
}

LossModel::Row LossModel::objectiveRow(std::size_t index) const {
    const Outline& outline = m_controller.outline();
    const Steering& steering = m_controller.status().steering;
    const Steering::Objective& objective = steering.objectives[index];
    Row row{outline.switchOf(index), tr("objective"), {}, objective.enabled};
    Names losses;
    std::vector<int> reached;
    for (const int number : outline.objectives[index].losses) {
        const Status::Loss& loss = m_controller.status().losses[static_cast<std::size_t>(number)];
        losses.push_back(outline.losses[static_cast<std::size_t>(number)].name);
        if (!steering.lossEnabled[number]) {
            continue;
        }
        row.reachKnown = row.reachKnown && loss.reachKnown;
        if (loss.value) {
            row.value = row.value.value_or(0) + steering.lossWeights[number] * *loss.value;
        }
        std::ranges::copy_if(loss.reaches, std::back_inserter(reached), [&](int variable) {
            return objective.listed[static_cast<std::size_t>(variable)];
        });
    }
    row.reaches = chipsOf(reached, objective.enabled);
    row.tip = tr("%1 trains %2 on %3, with %4 at a rate of %5")
                  .arg(qt(row.name), qt(listNames(objective.trains)), qt(listNames(losses)),
                       qt(outline.objectives[index].optimizer), exactText(objective.learningRate));
    return row;
}

QList<Chip> LossModel::chipsOf(const std::vector<int>& variables, bool enabled) const {
    std::vector<bool> reached(m_blocks.size());
    for (const int variable : variables) {
        reached[m_blockOf[variable]] = true;
    }
    QList<Chip> chips;
    Names names;
    for (std::size_t index = 0; index < m_blocks.size(); ++index) {
        if (reached[index]) {
            chips << Chip{qt(m_blocks[index]), index, !enabled};
            names.push_back(m_blocks[index]);
        }
    }
    if (m_blocks.size() > kMostColoredBlocks) {
        chips.clear();
        for (const std::string& name : names == m_blocks ? Names{"all"} : compactNames(names)) {
            chips << Chip{qt(name), std::nullopt, !enabled};
        }
    }
    return chips;
}

QVariant LossModel::cell(std::size_t row, int column, int role) const {
    const Row& item = m_rows[row];
    const bool shown = role == Qt::DisplayRole || role == Qt::EditRole;
    if (role == NameRole || (column == Name && shown)) {
        return qt(item.name);
    }
    if (column == On && role == Qt::CheckStateRole) {
        return item.enabled ? Qt::Checked : Qt::Unchecked;
    }
    if (column == Name && role == DetailRole) {
        return item.detail;
    }
    if (column == Name && role == Qt::FontRole && !item.weight) {
        return headingFont();
    }
    if (column == Weight && shown && item.weight) {
        return exactText(*item.weight);
    }
    if (column == Latest && shown && item.value) {
        return numberText(*item.value);
    }
    if (column == Reaches && role == ChipsRole) {
        return QVariant::fromValue(item.reaches);
    }
    if (role == Qt::ForegroundRole && !item.enabled) {
        return theme().muted;
    }
    if (role != Qt::ToolTipRole) {
        return {};
    }
    if (column == Reaches) {
        Names names;
        for (const Chip& chip : item.reaches) {
            names.push_back(chip.name.toStdString());
        }
        if (!item.reachKnown) {
            return plainTip(tr("Not known yet: it is traced in a step of the script that passes "
                               "this loss through run.loss"));
        }
        return plainTip(names.empty() ? tr("Its gradient reaches no variable")
                                      : tr("Reaches %1").arg(qt(listNames(names, 30))));
    }
    return column == Name ? plainTip(item.tip) : headerData(column, Qt::Horizontal, role);
}

bool LossModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role == Qt::CheckStateRole && flags(index).testFlag(Qt::ItemIsUserCheckable)) {
        const Names names{m_rows[static_cast<std::size_t>(index.row())].name};
        m_controller.send(value.toInt() == Qt::Checked ? Command("enable", names)
                                                       : Command("disable", names));
        return true;
    }
    if (role != Qt::EditRole || !flags(index).testFlag(Qt::ItemIsEditable)) {
        return false;
    }
    const Row& row = m_rows[static_cast<std::size_t>(index.row())];
    const std::optional<double> weight = parseNumber(value.toString());
    if (!weight) {
        emit m_controller.notice(tr("A weight must be a number, such as 0.5 or 1e-4"));
    } else if (weight != row.weight) {
        m_controller.send(Command("loss_weight", Value::Table{{row.name, *weight}}));
    }
    return weight.has_value();
}

Qt::ItemFlags LossModel::flags(const QModelIndex& index) const {
    Qt::ItemFlags flags = ListModel::flags(index);
    if (index.isValid() && m_controller.canSteer()) {
        flags.setFlag(Qt::ItemIsUserCheckable, index.column() == On);
        flags.setFlag(Qt::ItemIsEditable, index.column() == Weight &&
                                              m_rows[static_cast<std::size_t>(index.row())].weight);
    }
    return flags;
}

} // namespace thaw
