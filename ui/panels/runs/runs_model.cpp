#include "ui/panels/runs/runs_model.h"

#include "core/base/text.h"
#include "ui/kit/text.h"
#include "ui/models/run_names.h"

#include <QDateTime>
#include <QFont>
#include <QLocale>

#include <algorithm>

namespace thaw {

namespace {

constexpr int kRunIndexRole = Qt::UserRole;
constexpr int kDeepestBranch = 100; // Also ends a circle of runs that name each other as parents.

const std::filesystem::path& folderOfRun(const ListedRun& run) {
    return run.summary.folder;
}

/// The figures of the last validation, or without one, of the last step. They are never mixed.
QString lastFiguresText(const std::vector<RunResult>& results) {
    const bool validated = std::ranges::any_of(results, isValidated, &RunResult::column);
    const auto accuracies = std::ranges::count_if(results, [&](const RunResult& result) {
        return isValidated(result.column) == validated && result.value.endsWith('%');
    });
    QStringList parts;
    for (const RunResult& result : results) {
        const QString name = qt(result.column.subject) + ' ';
        if (isValidated(result.column) == validated) {
            parts << (!result.value.endsWith('%') ? name
                                                  : (accuracies > 1 ? name : "") + "accuracy ") +
                         result.value;
        }
    }
    return parts.isEmpty() ? "" : (validated ? "Validation: " : "Training: ") + parts.join(", ");
}

QString startText(const RunSummary& run) {
    const QDateTime start = QDateTime::fromSecsSinceEpoch(run.created);
    const QDate today = QDate::currentDate();
    return start.toString(start.date() == today                 ? "HH:mm"
                          : start.date().year() == today.year() ? "d MMM"
                                                                : "MMM yyyy");
}

QString aboutRun(const RunSummary& run) {
    QStringList lines{qt(run.name), shortPath(run.folder),
                      "Started " + QLocale().toString(QDateTime::fromSecsSinceEpoch(run.created),
                                                      QLocale::ShortFormat)};
    if (run.parent) {
        lines << qt("Branched from " + run.parent->name + " at step " + grouped(run.parent->step));
    }
    return lines.join('\n');
}

} // namespace

RunsModel::RunsModel(QObject* parent) : QStandardItemModel(parent) {
    setHorizontalHeaderLabels({"Run", "Started", "Steps", "From", "Last and best"});
    const std::array tips{"Tick a run to draw it over the open one", "When it was made",
                          "The steps that it has taken",
                          "The step at which it branched from the run above it",
                          "Its last figures, and the best of its validations"};
    for (const int column : {Name, Started, Steps, BranchStep, Losses}) {
        QStandardItem* heading = horizontalHeaderItem(column);
        heading->setToolTip(tips.at(static_cast<std::size_t>(column)));
        heading->setTextAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    }
}

void RunsModel::setRuns(std::vector<ListedRun> runs) {
    const bool sameRuns = std::ranges::equal(m_runs, runs, [](const auto& a, const auto& b) {
        return a.summary.folder == b.summary.folder && a.summary.id == b.summary.id;
    });
    if (!sameRuns) {
        removeRows(0, rowCount());
    }
    m_runs = std::move(runs);
    Names names;
    std::vector<std::filesystem::path> folders;
    for (const ListedRun& run : m_runs) {
        names.push_back(run.summary.name);
        folders.push_back(run.summary.folder);
    }
    m_names = distinctRunNames(names, folders);
    if (!sameRuns) {
        std::map<std::string, std::size_t> byId;
        for (std::size_t run = 0; run < m_runs.size(); ++run) {
            byId[m_runs[run].summary.id] = run;
        }
        m_items.assign(m_runs.size(), nullptr);
        for (std::size_t run = 0; run < m_runs.size(); ++run) {
            place(run, byId, 0);
        }
    }
    for (std::size_t run = 0; run < m_runs.size(); ++run) {
        fill(run);
    }
    if (std::erase_if(m_ticked, [this](const auto& folder) { return !indexOf(folder).isValid(); }) >
        0) {
        emit tickedChanged();
    }
}

QStandardItem* RunsModel::place(std::size_t run, const std::map<std::string, std::size_t>& byId,
                                int depth) {
    const auto& origin = m_runs[run].summary.parent;
    const auto found = origin ? byId.find(origin->id) : byId.end();
    QStandardItem* above = invisibleRootItem();
    if (m_items[run] == nullptr && found != byId.end() && depth < kDeepestBranch) {
        above = place(found->second, byId, depth + 1);
    }
    if (m_items[run] == nullptr) {
        QList<QStandardItem*> row;
        for (const int column : {Name, Started, Steps, BranchStep, Losses}) {
            row << new QStandardItem;
            row.back()->setData(static_cast<qulonglong>(run), kRunIndexRole);
            row.back()->setEditable(column == Name);
        }
        m_items[run] = row.front();
        above->appendRow(row);
    }
    return m_items[run];
}

void RunsModel::fill(std::size_t run) {
    const RunSummary& summary = m_runs[run].summary;
    QStandardItem* name = m_items[run];
    const auto cell = [&](int column) {
        return itemFromIndex(name->index().siblingAtColumn(column));
    };
    const bool open = summary.folder == m_open;
    QFont font;
    font.setWeight(open ? QFont::DemiBold : QFont::Normal);
    name->setText(qt(m_names[run]));
    name->setFont(font);
    name->setToolTip(plainTip(aboutRun(summary) + (open ? "\nThis run is open." : "")));
    name->setCheckable(!open);
    name->setCheckState(open || std::ranges::count(m_ticked, summary.folder) > 0 ? Qt::Checked
                                                                                 : Qt::Unchecked);
    cell(Started)->setText(startText(summary));
    cell(Steps)->setText(qt(grouped(summary.stepsDone)));
    cell(BranchStep)->setText(summary.parent ? qt(grouped(summary.parent->step)) : QString());
    const std::vector<RunResult> results = resultsOf(m_runs[run].latest);
    QStringList lines;
    for (const RunResult& result : results) {
        lines << result.label + ": " + result.value;
    }
    QString text = lastFiguresText(results);
    if (const QString& best = m_runs[run].best; !best.isEmpty()) {
        text += "\nBest: " + best;
        lines << "Best validation: " + best;
    }
    cell(Losses)->setText(text);
    cell(Losses)->setToolTip(plainTip(lines.join('\n')));
}

void RunsModel::setOpenRun(const std::filesystem::path& folder) {
    const auto before = ticked();
    if (std::ranges::count(m_ticked, folder) == 0) {
        std::erase_if(m_ticked, [&](const auto& other) { return !isRelated(folder, other); });
    }
    m_open = folder;
    for (std::size_t run = 0; run < m_runs.size(); ++run) {
        fill(run);
    }
    if (ticked() != before) {
        emit tickedChanged();
    }
}

bool RunsModel::isRelated(const std::filesystem::path& folder,
                          const std::filesystem::path& listed) const {
    const auto rootOf = [this](RunSummary run) {
        for (int depth = 0; run.parent && depth < kDeepestBranch; ++depth) {
            const auto parent = std::ranges::find(
                m_runs, run.parent->id, [](const ListedRun& one) { return one.summary.id; });
            run = parent == m_runs.end() ? RunSummary{.id = run.parent->id} : parent->summary;
        }
        return run.id;
    };
    try {
        // It may be too new to be listed.
        const RunSummary one = summarizeRun(folder);
        const RunSummary other = summarizeRun(listed);
        return rootOf(one) == rootOf(other) || one.name == other.name;
    } catch (const Error&) {
        return false;
    }
}

std::vector<std::filesystem::path> RunsModel::ticked() const {
    std::vector<std::filesystem::path> folders = m_ticked;
    std::erase(folders, m_open);
    return folders;
}

const ListedRun* RunsModel::runAt(const QModelIndex& index) const {
    return index.isValid() ? &m_runs.at(index.data(kRunIndexRole).toULongLong()) : nullptr;
}

QModelIndex RunsModel::indexOf(const std::filesystem::path& folder) const {
    const auto run = std::ranges::find(m_runs, folder, folderOfRun);
    return run == m_runs.end() ? QModelIndex() : m_items.begin()[run - m_runs.begin()]->index();
}

bool RunsModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (!index.isValid() || index.column() != Name) {
        return false;
    }
    const RunSummary summary = runAt(index)->summary;
    if (role == Qt::CheckStateRole && summary.folder != m_open) {
        std::erase(m_ticked, summary.folder);
        if (value.toInt() == Qt::Checked) {
            m_ticked.push_back(summary.folder);
        }
        QStandardItemModel::setData(index, value, role);
        emit tickedChanged();
        return true;
    }
    const QString name = value.toString().simplified();
    if (role != Qt::EditRole || name.isEmpty() || name == index.data().toString()) {
        return false;
    }
    QStandardItemModel::setData(index, name, role);
    emit renameWanted(summary.folder, name);
    return true;
}

} // namespace thaw
