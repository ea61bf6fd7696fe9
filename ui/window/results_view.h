#pragma once

#include "core/data/answers.h"
#include "core/engine/train/assessment.h"

#include <QWidget>

class QListView;
class QTableView;
class QTextBrowser;

namespace thaw {

class EmptyState;

/// A model's answers as a table or as pictures, or its assessment.
class ResultsView : public QWidget {
    Q_OBJECT

public:
    /// `invitation` shows while there is nothing else.
    explicit ResultsView(const QString& invitation, QWidget* parent = nullptr);

    void clear();
    void showAnswers(const std::shared_ptr<const Answers>& answers);
    void showAssessment(const Assessment& assessment);

private:
    void showOnly(QWidget* shown);

    QTableView* m_table;
    QListView* m_pictures;
    QTextBrowser* m_report;
    EmptyState* m_empty = nullptr;
};

} // namespace thaw
