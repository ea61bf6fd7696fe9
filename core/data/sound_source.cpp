#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/data/account.h"
#include "core/data/folder_files.h"
#include "core/data/seen_examples.h"
#include "core/data/sources.h"
#include "core/formats/file_names.h"
#include "core/formats/sound.h"

#include <algorithm>
#include <map>
#include <utility>

namespace thaw {

namespace {

constexpr double kSilentRms = 0.001;

bool isSilentClip(std::span<const float> clip) {
    const double enough = kSilentRms * kSilentRms * static_cast<double>(clip.size());
    double energy = 0;
    return std::ranges::none_of(clip, [&](float x) { return (energy += x * x) >= enough; });
}

class ClipCutter {
public:
    ClipCutter(const Value& keys, const SourceContext& context)
        : m_keys(keys), m_context(context), m_folder(keys.at("audio").asString()),
          m_samples(keys.at("samples").asInteger(1, Index{1} << 30)),
          m_found(listFolder(m_folder, isSoundName, context.progress)),
          m_source(m_found.source(m_folder, "sound files")) {}

    Source read() && {
        if (m_found.files.empty()) {
            fail(m_source.place,
                 "has no sound files, such as WAV, FLAC, Ogg or MP3, in or below it{}",
                 m_found.othersInWords());
        }
        m_source.kind = FieldInfo::Kind::Sound;
        readHeaders();
        const Value* named = m_keys.find("resampler");
        const Resampler resampler =
            named == nullptr || named->asChoice({"soxr", "libsamplerate"}) == "soxr"
                ? Resampler::Soxr
                : Resampler::Libsamplerate;
        // A few files at a time, so that little is held beside the clips.
        constexpr std::size_t kFilesAtOnce = 32;
        const std::size_t files = m_found.files.size();
        for (std::size_t first = 0; first < files; first += kFilesAtOnce) {
            m_context.progress.report(readingTask(m_folder),
                                      static_cast<double>(first) / static_cast<double>(files));
            std::vector<std::vector<float>> sounds(std::min(kFilesAtOnce, files - first));
            forEachFile(sounds.size(), m_context.threads, "", {}, [&](std::size_t i) {
                std::uint64_t& fingerprint = m_source.files[first + i].fingerprint;
                sounds[i] = readSound(m_found.files[first + i], m_source.sampleRate, resampler,
                                      [&](std::span<const float> part) {
                                          fingerprint =
                                              fingerprintOf(std::as_bytes(part), fingerprint);
                                      });
            });
            for (std::size_t i = 0; i < sounds.size(); ++i) {
                cut(sounds[i], static_cast<Index>(first + i));
            }
        }
        countClips();
        label();
        return std::move(m_source);
    }

private:
    /// Settles the sample rate, and checks the memory before any sound is read.
    void readHeaders() {
        std::map<int, double> secondsAtRate;
        std::vector<SoundHeader> headers(m_found.files.size());
        forEachFile(headers.size(), m_context.threads, "Looking at the sounds", m_context.progress,
                    [&](std::size_t i) { headers[i] = readSoundHeader(m_found.files[i]); });
        for (const SoundHeader& header : headers) {
            secondsAtRate[header.sampleRate] += header.seconds;
        }
        int& rate = m_source.sampleRate;
        rate = m_context.training != nullptr ? m_context.training->sampleRate : 0;
        rate = rate != 0 ? rate : m_context.sampleRate;
        if (const Value* given = m_keys.find("sample_rate")) {
            rate = static_cast<int>(given->asInteger(100, 1'000'000));
        } else if (rate == 0) {
            rate = std::ranges::max_element(secondsAtRate, {}, [](const auto& entry) {
                       return entry.second;
                   })->first;
        }
        if (secondsAtRate.size() > 1 || !secondsAtRate.contains(rate)) {
            m_source.remarks.push_back(
                {fmt::format("sound at other rates is resampled to {} Hz", rate)});
        }
        double samples = 0;
        for (const SoundHeader& header : headers) {
            samples += std::max(header.seconds * rate, static_cast<double>(m_samples));
        }
        requireMemory(samples * sizeof(float), m_source.place, "reading its sound");
        m_source.array.floats.reserve(static_cast<std::size_t>(samples) + 1);
    }

    void cut(std::span<const float> sound, Index file) {
        Floats& numbers = m_source.array.floats;
        const Index length = m_source.files.begin()[file].length = std::ssize(sound);
        const Index count = std::max<Index>(
            m_context.keepEnds ? piecesOf(length, m_samples) : length / m_samples, 1);
        const std::size_t before = m_source.clips.size();
        for (Index number = 0; number < count; ++number) {
            // The padding does not count towards silence.
            const auto clip = sound.subspan(
                static_cast<std::size_t>(number * m_samples),
                static_cast<std::size_t>(std::min(length - number * m_samples, m_samples)));
            if (m_context.keepSilence || !isSilentClip(clip)) {
                numbers.insert(numbers.end(), clip.begin(), clip.end());
                numbers.resize(numbers.size() + static_cast<std::size_t>(m_samples) - clip.size());
                m_source.clips.push_back({file, number});
            }
        }
        m_cut += count;
        m_ends += std::max<Index>(length - count * m_samples, 0);
        if (m_source.clips.size() == before) {
            m_silentFiles.push_back(m_source.files.begin()[file].shown);
        } else if (length < m_samples) {
            m_source.filled.push_back(file);
        }
    }

    void countClips() {
        const Index kept = std::ssize(m_source.clips);
        if (kept == 0) {
            fail(m_source.place, "all its clips are silent (RMS below {})", kSilentRms);
        }
        std::vector<Remark>& remarks = m_source.remarks;
        if (!m_source.filled.empty()) {
            remarks.push_back(
                {fmt::format("padded {} with silence to the length of a clip",
                             countOfThings(std::ssize(m_source.filled), "short file"))});
        }
        if (kept < m_cut) {
            remarks.push_back(
                {fmt::format("left out {} of {}{}{}", countOfThings(m_cut - kept, "silent clip"),
                             grouped(m_cut), m_silentFiles.empty() ? "" : ", and so all of ",
                             listNames(m_silentFiles, 4)),
                 true});
        }
        if (m_ends > 0) {
            remarks.push_back({fmt::format("left out {} at the ends of files, which fill no clip",
                                           countOfThings(m_ends, "sample")),
                               m_context.keepSilence});
        }
        m_source.array.shape = {kept, m_samples};
    }

    /// A clip has the class of its file.
    void label() {
        m_source.labels = labelsOfSubfolders(m_folder, m_found);
        const Floats ofFile = std::exchange(m_source.labels.values, {});
        for (std::size_t i = 0; i < m_source.clips.size() && !ofFile.empty(); ++i) {
            m_source.labels.values.push_back(ofFile.begin()[m_source.clips[i].file]);
        }
    }

    const Value& m_keys;
    const SourceContext& m_context;
    std::filesystem::path m_folder;
    Index m_samples;
    Index m_cut = 0;  ///< Clips, with the silent ones.
    Index m_ends = 0; ///< Samples after the last whole clips.
    Names m_silentFiles;
    FolderFiles m_found;
    Source m_source;
};

} // namespace

Source readAudio(const Value& keys, const SourceContext& context) {
    return ClipCutter(keys, context).read();
}

} // namespace thaw
