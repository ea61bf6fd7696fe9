#include "ui/panels/preview/sound_player.h"

#include <QAudioDevice>
#include <QAudioSink>
#include <QBuffer>
#include <QMediaDevices>

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

/// In the device's format, with silence after it so that a buffering device plays it to its end.
QByteArray pcmOf(std::span<const float> samples, int sampleRate, const QAudioFormat& format) {
    const double step = static_cast<double>(sampleRate) / format.sampleRate();
    const auto frames = static_cast<qsizetype>(static_cast<double>(samples.size()) / step);
    const auto at = [&](std::size_t i) {
        return i < samples.size() && std::isfinite(samples[i]) ? samples[i] : 0.0;
    };
    std::vector<qint16> pcm;
    for (qsizetype frame = 0; frame < frames + format.sampleRate() / 4; ++frame) {
        const double position = static_cast<double>(frame) * step;
        const auto before = static_cast<std::size_t>(position);
        const double value = std::lerp(at(before), at(before + 1), position - std::floor(position));
        pcm.insert(pcm.end(), format.channelCount(),
                   static_cast<qint16>(std::clamp(value, -1.0, 1.0) * 32767));
    }
    return {reinterpret_cast<const char*>(pcm.data()), std::ssize(pcm) * 2};
}

} // namespace

void SoundPlayer::play(std::span<const float> samples, int sampleRate) {
    stop();
    const QAudioDevice device = QMediaDevices::defaultAudioOutput();
    if (device.isNull()) {
        giveUp("No sound device was found.");
        return;
    }
    QAudioFormat format;
    format.setSampleRate(sampleRate);
    format.setChannelCount(1);
    format.setSampleFormat(QAudioFormat::Int16);
    if (!device.isFormatSupported(format)) {
        format = device.preferredFormat();
        format.setSampleFormat(QAudioFormat::Int16);
    }
    if (!format.isValid()) {
        giveUp("The sound device takes no known format.");
        return;
    }
    auto* sink = m_sink = new QAudioSink(device, format, this);
    auto* clip = new QBuffer(sink);
    clip->setData(pcmOf(samples, sampleRate, format));
    clip->open(QIODevice::ReadOnly);
    sink->start(clip);
    if (sink->error() != QAudio::NoError) {
        giveUp("The sound device could not be opened.");
        return;
    }
    connect(sink, &QAudioSink::stateChanged, this, [this, clip](QAudio::State state) {
        if (state == QAudio::StoppedState || (state == QAudio::IdleState && clip->atEnd())) {
            stop();
        }
    });
}

void SoundPlayer::giveUp(const QString& why) {
    emit failed(why + " Save the clips to hear them.");
    stop();
    emit stopped();
}

void SoundPlayer::stop() {
    if (QAudioSink* sink = std::exchange(m_sink, nullptr)) {
        sink->disconnect(this);
        sink->stop();
        sink->deleteLater();
        emit stopped();
    }
}

double SoundPlayer::secondsPlayed() const {
    return m_sink == nullptr ? 0 : static_cast<double>(m_sink->elapsedUSecs()) / 1e6;
}

} // namespace thaw
