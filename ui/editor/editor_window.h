#pragma once

#include "ui/editor/experiment_checker.h"
#include "ui/editor/watched_file.h"

#include <QWidget>

class QBoxLayout;
class QLineEdit;
class QPushButton;

namespace thaw {

class Banner;
class Controller;
class ElidedLabel;
class ShapeTree;
class TomlEdit;
class WeightsChoice;

/// A window for editing an experiment file. It asks before it lets go of any edit.
class ExperimentEditor : public QWidget {
    Q_OBJECT

public:
    explicit ExperimentEditor(Controller& controller, QWidget* parent = nullptr);

    /// Shows the window, with the file of the open run. A built-in example, or a run whose file is
    /// not known, comes as text that is saved as a copy.
    void openCurrent();

    /// Shows the window with a file, which need not be valid.
    void open(const std::filesystem::path& file);

    /// Offers to save what has been edited. False if the user would rather go on editing.
    bool mayClose();

signals:
    /// The text as it stands has been checked.
    void checked(bool valid);

protected:
    void closeEvent(QCloseEvent* event) override;

private:
    QBoxLayout* makeBar();
    void connectParts();
    void begin(const QString& text);
    void bringForward();
    void textEdited();
    void showTitle();
    void showOutline(const Outline& outline, const DataInfo& fields);
    void showFault(int line, const QString& message);
    void goToFault();
    void noticeChange();
    void reload();
    bool save();
    bool saveAs();
    bool write(const std::filesystem::path& file);
    void apply(bool keepWeights);
    void showRefusal(const Error& error);
    void find(bool backwards);
    bool modified() const;

    Controller& m_controller;
    WatchedFile m_file;
    ExperimentChecker m_checker;
    std::filesystem::path m_home;  ///< The file, or where its paths are relative to if it has none.
    std::optional<Value> m_origin; ///< The experiment that text without a file last stood for.
    QString m_checkedText;
    TomlEdit* m_text;
    ShapeTree* m_tree;
    QLineEdit* m_search;
    ElidedLabel* m_where;
    ElidedLabel* m_hint;
    Banner* m_conflict;
    Banner* m_verdict;
    QPushButton* m_reload;
    QPushButton* m_goToFault;
    QPushButton* m_startFresh;
    WeightsChoice* m_weights;
    QPushButton* m_apply = nullptr;
};

} // namespace thaw
