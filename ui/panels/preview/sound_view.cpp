#include "ui/panels/preview/sound_view.h"

#include "ui/kit/painting.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/panels/preview/sound_files.h"

#include <QKeyEvent>
#include <QPainter>

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

using SoundTrack = SoundContents::Track;

QString roleOf(const SoundTrack& track) {
    return track.kind == SoundTrack::Kind::Mixture  ? "Input"
           : track.kind == SoundTrack::Kind::Target ? "Target"
                                                    : "Output";
}

void paintWave(QPainter& painter, const QRectF& box, const std::vector<float>& samples, float scale,
               const QColor& color) {
    const double pixel = 1 / painter.device()->devicePixelRatioF();
    const auto columns = static_cast<std::size_t>(std::max(box.width() / pixel, 1.0));
    const auto level = [&](float sample) {
        return box.center().y() - (std::isfinite(sample) ? sample / scale * box.height() / 2 : 0);
    };
    painter.setRenderHint(QPainter::Antialiasing, false);
    for (std::size_t column = 0; column < columns && !samples.empty(); ++column) {
        const std::size_t first = column * samples.size() / columns;
        const std::size_t end =
            std::min((column + 1) * samples.size() / columns + 1, samples.size());
        const auto [low, high] =
            std::ranges::minmax(std::span(samples).subspan(first, end - first));
        painter.fillRect(QRectF(box.left() + static_cast<double>(column) * pixel, level(high),
                                pixel, std::max(level(low) - level(high), pixel)),
                         color);
    }
    painter.setRenderHint(QPainter::Antialiasing);
}

} // namespace

SoundView::SoundView(QWidget* parent) : Canvas(parent) {
    setFocusPolicy(Qt::StrongFocus);
    setAccessibleName("Waveforms. The arrow keys pick one, and Space plays it.");
    setCursor(Qt::PointingHandCursor);
    m_playhead.setInterval(33);
    connect(&m_playhead, &QTimer::timeout, this, [this] { update(); });
    connect(&m_player, &SoundPlayer::failed, this, &SoundView::failed);
    connect(&m_player, &SoundPlayer::stopped, this, [this] {
        m_playing = -1;
        m_playhead.stop();
        update();
    });
}

void SoundView::setContents(SoundContents contents) {
    m_contents = std::move(contents);
    m_current = m_current < std::ssize(m_contents.tracks) ? m_current : 0;
    update();
}

QRectF SoundView::laneOf(int track) const {
    const double lane = height() / static_cast<double>(m_contents.tracks.size());
    return {0, track * lane, static_cast<double>(width()), lane};
}

int SoundView::trackAt(const QPointF& position) const {
    const int count = static_cast<int>(m_contents.tracks.size());
    return std::min(static_cast<int>(position.y() * count / height()), count - 1);
}

void SoundView::paint(QPainter& painter) {
    float scale = 1e-6F;
    for (const SoundTrack& track : m_contents.tracks) {
        scale = track.kind == SoundTrack::Kind::Output ? scale : std::max(scale, peakOf(track));
    }
    for (int track = 0; track < std::ssize(m_contents.tracks); ++track) {
        paintTrack(painter, track, std::max(scale, peakOf(m_contents.tracks[track])));
    }
}

void SoundView::paintTrack(QPainter& painter, int track, float scale) const {
    const SoundTrack& shown = m_contents.tracks[track];
    const QRectF lane = laneOf(track);
    if (track == m_current && hasFocus()) {
        paintBox(painter, lane, theme().grid, Qt::transparent, 5);
    }
    const QPointF knob(lane.left() + 12, lane.center().y());
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().link);
    if (track == m_playing) {
        painter.drawRoundedRect(QRectF(knob - QPointF(4, 4), QSizeF(8, 8)), 1, 1);
    } else {
        painter.drawPolygon(
            QPolygonF{knob + QPointF(-3.5, -5), knob + QPointF(5, 0), knob + QPointF(-3.5, 5)});
    }

    const double line = painter.fontMetrics().height();
    const bool twoLines = lane.height() >= 2 * line + 4;
    const QRectF words(26, lane.center().y() - (twoLines ? line : line / 2),
                       std::clamp(lane.width() / 5, 9 * line, 12 * line) - 14, line);
    const QString score = shown.siSdr ? QString::asprintf("%.1f dB", *shown.siSdr) : QString();
    const QString aside = !shown.siSdr ? roleOf(shown)
                          : twoLines   ? roleOf(shown) + ", " + score
                                       : score;
    const int taken = twoLines ? 0 : painter.fontMetrics().horizontalAdvance(aside) + 6;
    painter.setPen(theme().text);
    paintElided(painter, words.adjusted(0, 0, -taken, 0), Qt::AlignLeft, qt(shown.name));
    painter.setPen(theme().muted);
    paintElided(painter, words.translated(0, twoLines ? line : 0),
                twoLines ? Qt::AlignLeft : Qt::AlignRight, aside);

    const QColor own = theme().series(static_cast<std::size_t>(shown.source) + 1);
    const QRectF wave = lane.adjusted(words.right() + 10, 2, -4, -2);
    paintWave(painter, wave, shown.samples, scale,
              shown.kind == SoundTrack::Kind::Mixture  ? theme().muted
              : shown.kind == SoundTrack::Kind::Target ? mixed(own, theme().card, 0.45)
                                                       : own);
    if (track == m_playing) {
        const double share = m_player.secondsPlayed() * m_contents.sampleRate /
                             static_cast<double>(shown.samples.size());
        painter.fillRect(QRectF(wave.left() + std::min(share, 1.0) * wave.width(), wave.top(), 1.5,
                                wave.height()),
                         theme().link);
    }
}

QString SoundView::tipAt(const QPointF& position) const {
    const int track = trackAt(position);
    if (track < 0) {
        return {};
    }
    const SoundTrack& shown = m_contents.tracks[track];
    return roleOf(shown) + " " + qt(shown.name) +
           (shown.siSdr ? QString::asprintf(", with an SI-SDR of %.1f dB", *shown.siSdr) : "") +
           "\nClick, or press Space, to play it.";
}

void SoundView::togglePlaying() {
    const bool again = m_playing == m_current;
    m_player.stop();
    if (!again && !m_contents.tracks.empty()) {
        m_playing = m_current;
        m_playhead.start();
        m_player.play(withinFullScale(m_contents.tracks[m_current]), m_contents.sampleRate);
    }
    update();
}

void SoundView::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton) {
        m_current = std::max(trackAt(event->position()), 0);
        togglePlaying();
    }
}

void SoundView::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Space || event->key() == Qt::Key_Return) {
        togglePlaying();
    } else if (event->key() == Qt::Key_Up && m_current > 0) {
        --m_current;
    } else if (event->key() == Qt::Key_Down && m_current + 1 < std::ssize(m_contents.tracks)) {
        ++m_current;
    } else {
        Canvas::keyPressEvent(event);
    }
    update();
}

} // namespace thaw
