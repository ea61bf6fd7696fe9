#pragma once

#include "ui/panels/live/canvas.h"
#include "ui/panels/preview/preview_contents.h"
#include "ui/panels/preview/sound_player.h"

#include <QTimer>

namespace thaw {

/// A waveform for each track. A click, or Space, plays one.
class SoundView : public Canvas {
    Q_OBJECT

public:
    explicit SoundView(QWidget* parent = nullptr);

    void setContents(SoundContents contents);
    const SoundContents& contents() const { return m_contents; }

signals:
    void failed(const QString& message);

protected:
    void paint(QPainter& painter) override;
    QString tipAt(const QPointF& position) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QRectF laneOf(int track) const;
    int trackAt(const QPointF& position) const;
    void paintTrack(QPainter& painter, int track, float scale) const;
    void togglePlaying();

    SoundContents m_contents;
    SoundPlayer m_player;
    QTimer m_playhead;
    int m_current = 0;
    int m_playing = -1;
};

} // namespace thaw
