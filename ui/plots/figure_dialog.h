#pragma once

#include "ui/plots/figure.h"
#include "ui/plots/scene_feed.h"

#include <QDialog>
#include <QTimer>

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QSpinBox;

namespace thaw {

/// Previews a figure of what the plots show, and saves it. Reading, rendering and writing happen on
/// other threads. It deletes itself when it is closed.
class FigureDialog : public QDialog {
    Q_OBJECT

public:
    FigureDialog(std::vector<std::filesystem::path> runs, PlotSettings settings, QWidget* parent);

signals:
    void previewed();
    void saved(const QString& file);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QFormLayout* makeForm();
    QLayout* makeFileRow();
    void addChoices(QFormLayout& form);
    void orderScene();
    void takeScene(const SceneFeed::Delivery& delivery);
    void renderPreview();
    void showFormat();
    void browse();
    void confirmAndSave();
    void save(const QString& file);

    std::vector<std::filesystem::path> m_runs;
    PlotSettings m_settings;
    int m_revision = 0;
    std::optional<Figure> m_figure; ///< Absent while it is out of date.
    QString m_pendingFile;          ///< To be saved as soon as there is a figure.
    QString m_confirmedFile;        ///< The user has agreed to replace it.
    QComboBox* m_plots;
    QComboBox* m_steps;
    QComboBox* m_format;
    QSpinBox* m_width;
    QSpinBox* m_height;
    QCheckBox* m_fitHeight;
    QSpinBox* m_dpi;
    QLineEdit* m_title = nullptr;
    QLineEdit* m_low = nullptr;
    QLineEdit* m_high = nullptr;
    std::vector<LegendEntry> m_choices;
    QLineEdit* m_file;
    QLabel* m_preview;
    QLabel* m_status;
    QPushButton* m_save = nullptr;
    QTimer m_resized;
    SceneFeed m_feed;
};

} // namespace thaw
