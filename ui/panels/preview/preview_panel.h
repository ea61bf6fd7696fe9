#pragma once

#include "ui/panels/preview/preview_choices.h"
#include "ui/panels/preview/preview_contents.h"

#include <QWidget>

class QComboBox;
class QStackedWidget;
class QToolButton;

namespace thaw {

class ConfusionView;
class Controller;
class ElidedLabel;
class EmptyState;
class PacedRefresh;
class PictureView;
class PointView;
class SoundView;
class WeightsChoice;

/// What the model does now, in the ways that suit the experiment's losses and fields.
class PreviewPanel : public QWidget {
    Q_OBJECT

public:
    explicit PreviewPanel(Controller& controller, QWidget* parent = nullptr);

signals:
    /// New contents are on show.
    void refreshed();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void offerChoices();
    void choose();
    void turnPage(int pages);
    void refresh();
    void present(PreviewContents contents);
    void saveSound();
    const PreviewChoice* choice() const;
    Index pageSize() const;

    Controller& m_controller;
    PacedRefresh* m_refresh;
    std::chrono::duration<double, std::milli> m_batchTime{};
    std::vector<PreviewChoice> m_choices;
    Index m_first = 0; ///< The page on show: `m_count` examples from this one on.
    Index m_count = 1;
    QComboBox* m_kinds;
    WeightsChoice* m_weights;
    ElidedLabel* m_summary;
    QToolButton* m_previous;
    QToolButton* m_next;
    QToolButton* m_save;
    QStackedWidget* m_stack;
    SoundView* m_sound;
    PictureView* m_pictures;
    ConfusionView* m_confusion;
    PointView* m_points;
    QWidget* m_blank;
    EmptyState* m_empty;
};

} // namespace thaw
