#pragma once

#include "ui/panels/runs/run_comparison.h"

#include <QDialog>

class QTreeWidget;

namespace thaw {

class EmptyState;

/// The table of how runs differ. It is not modal, so that runs can be ticked while it is open.
class ComparisonDialog : public QDialog {
    Q_OBJECT

public:
    explicit ComparisonDialog(QWidget* parent);

    /// Returns at once, and reads them on another thread.
    void compare(const std::vector<std::filesystem::path>& runs);

signals:
    void compared();

private:
    void fill(const RunComparison& comparison);
    void addSection(const QString& title, const std::vector<RunComparison::Row>& rows);
    void copy() const;

    QTreeWidget* m_table;
    EmptyState* m_empty;
    int m_revision = 0;
};

} // namespace thaw
