#pragma once

#include <QObject>

#include <span>

class QAudioSink;

namespace thaw {

/// Plays one clip at a time. Qt Multimedia, which is slow to start, is left alone until the first.
class SoundPlayer : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// Ends in `stopped`, after `failed` if there is no way to play.
    void play(std::span<const float> samples, int sampleRate);
    void stop();

    double secondsPlayed() const;

signals:
    void stopped();
    void failed(const QString& message);

private:
    void giveUp(const QString& why);

    QAudioSink* m_sink = nullptr;
};

} // namespace thaw
