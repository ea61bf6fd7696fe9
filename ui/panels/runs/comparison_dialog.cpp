#include "ui/panels/runs/comparison_dialog.h"

#include "core/base/text.h"
#include "ui/jobs/job.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"

#include <QApplication>
#include <QClipboard>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QPushButton>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace thaw {

ComparisonDialog::ComparisonDialog(QWidget* parent)
    : QDialog(parent), m_table(new QTreeWidget), m_empty(new EmptyState(m_table, "Reading…", {})) {
    setWindowTitle("How the runs differ");
    m_table->setObjectName("differences");
    m_table->setAccessibleName("Differences");
    m_table->setRootIsDecorated(false);
    m_table->setItemsExpandable(false);
    m_table->setIndentation(12);
    m_table->setUniformRowHeights(true);
    m_table->setTextElideMode(Qt::ElideMiddle);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    QPushButton* copyButton = buttons->addButton("Cop&y", QDialogButtonBox::ActionRole);
    copyButton->setToolTip("Copy the table as text with tabs");
    connect(copyButton, &QPushButton::clicked, this, &ComparisonDialog::copy);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    auto* column = new QVBoxLayout(this);
    column->addWidget(m_table);
    column->addWidget(buttons);
    resize(760, 520);
}

void ComparisonDialog::compare(const std::vector<std::filesystem::path>& runs) {
    inBackground(this, [this, runs, revision = ++m_revision] {
        RunComparison comparison;
        QString problem = "Tick a run in the Runs panel to set it beside the open one.";
        try {
            comparison = compareRuns(runs);
        } catch (const std::exception& error) {
            problem = qt(error.what());
        }
        return [this, comparison, problem, revision] {
            if (revision == m_revision) {
                m_empty->setText("Nothing to compare", problem);
                fill(comparison);
                emit compared();
            }
        };
    });
}

void ComparisonDialog::fill(const RunComparison& comparison) {
    const bool several = comparison.names.size() > 1;
    m_table->clear();
    m_table->setHeaderHidden(!several);
    m_empty->setVisible(!several);
    if (!several) {
        return;
    }
    QStringList headings{QString()};
    for (const QString& name : comparison.names) {
        headings << QStringLiteral("(%1) ").arg(headings.size()) + name;
    }
    m_table->setColumnCount(static_cast<int>(headings.size()));
    m_table->setHeaderLabels(headings);
    addSection(qt("At step " + grouped(comparison.sharedStep) + ", the last that " +
                  (comparison.names.size() == 2 ? "both" : "all") + " reached"),
               comparison.results);
    addSection("Whole runs", comparison.ends);
    addSection(comparison.settings.empty() ? "Settings are the same" : "Settings",
               comparison.settings);
    addSection(comparison.commands.empty() ? "Commands are the same" : "Commands",
               comparison.commands);
    m_table->expandAll();
    for (int column = 0; column < headings.size(); ++column) {
        m_table->headerItem()->setToolTip(column, plainTip(headings[column]));
        m_table->resizeColumnToContents(column);
        m_table->setColumnWidth(column, std::clamp(m_table->columnWidth(column) + 20, 150, 280));
    }
}

void ComparisonDialog::addSection(const QString& title,
                                  const std::vector<RunComparison::Row>& rows) {
    auto* section = new QTreeWidgetItem(m_table, {title});
    section->setFont(0, headingFont());
    section->setFirstColumnSpanned(true);
    for (const RunComparison::Row& row : rows) {
        auto* item = new QTreeWidgetItem(section, QStringList{row.label} + row.cells);
        for (int column = 0; column < item->columnCount(); ++column) {
            item->setToolTip(column, plainTip(item->text(column)));
        }
    }
}

void ComparisonDialog::copy() const {
    const auto lineOf = [](const QTreeWidgetItem* item) {
        QStringList cells;
        for (int column = 0; column < item->columnCount(); ++column) {
            cells << item->text(column).simplified();
            // A spreadsheet would take such text for a formula.
            bool number = false;
            static_cast<void>(cells.back().toDouble(&number));
            if (!number &&
                QStringLiteral("=+-@").contains(cells.back().leftJustified(1, ' ').front())) {
                cells.back().prepend('\'');
            }
        }
        return cells.join('\t') + '\n';
    };
    QString text = lineOf(m_table->headerItem());
    for (QTreeWidgetItemIterator item(m_table); *item != nullptr; ++item) {
        text += lineOf(*item);
    }
    QApplication::clipboard()->setText(text);
}

} // namespace thaw
