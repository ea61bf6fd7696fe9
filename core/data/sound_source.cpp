#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/data/folder_files.h"
#include "core/data/sources.h"
#include "core/formats/file_names.h"
#include "core/formats/sound.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace thaw {

namespace {

constexpr double kSilentRms = 0.001;

bool isSilentClip(std::span<const float> clip) {
    const double energy = std::inner_product(clip.begin(), clip.end(), clip.begin(), 0.0);
    return energy < kSilentRms * kSilentRms * static_cast<double>(clip.size());
}

class ClipCutter {
public:
    ClipCutter(const Value& keys, const SourceContext& context)
        : m_keys(keys), m_context(context), m_folder(keys.at("audio").asString()),
          m_samples(keys.at("samples").asInteger(1, Index{1} << 30)),
          m_found(listFolder(m_folder, isSoundName, context.progress)),
          m_source{.place = {m_folder.string()}, .kind = FieldInfo::Kind::Sound} {}

    Source read() && {
        if (m_found.files.empty()) {
            fail(m_source.place,
                 "has no sound files, such as WAV, FLAC, Ogg or MP3, in or below it{}",
                 m_found.othersInWords());
        }
        m_source.notes = m_found.notes("sound files");
        readHeaders();
        // A few files at a time, so that little is held beside the clips.
        constexpr std::size_t kFilesAtOnce = 32;
        const std::size_t files = m_found.files.size();
        for (std::size_t first = 0; first < files; first += kFilesAtOnce) {
            m_context.progress.report(readingTask(m_folder),
                                      static_cast<double>(first) / static_cast<double>(files));
            std::vector<std::vector<float>> sounds(std::min(kFilesAtOnce, files - first));
            forEachFile(sounds.size(), m_context.threads, "", {}, [&](std::size_t i) {
                sounds[i] = readSound(m_found.files[first + i], m_source.sampleRate);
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
        double seconds = 0;
        for (const std::filesystem::path& file : m_found.files) {
            m_context.progress.report(readingTask(m_folder), 0);
            const SoundHeader header = readSoundHeader(file);
            secondsAtRate[header.sampleRate] += header.seconds;
            seconds += header.seconds;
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
            m_source.notes.push_back(
                fmt::format("sound at other rates is resampled to {} Hz", rate));
        }
        requireMemory(seconds * rate * sizeof(float), m_source.place, "reading its sound");
        m_source.array.floats.reserve(static_cast<std::size_t>(seconds * rate) + 1);
    }

    void cut(const std::vector<float>& sound, Index file) {
        m_longest = std::max(m_longest, std::ssize(sound));
        for (auto clip = sound.begin(); sound.end() - clip >= m_samples; clip += m_samples) {
            if (m_context.keepSilence || !isSilentClip({clip, clip + m_samples})) {
                m_source.array.floats.insert(m_source.array.floats.end(), clip, clip + m_samples);
                m_source.clips.push_back({file, m_source.clipsCut});
            }
            ++m_source.clipsCut;
        }
    }

    void countClips() {
        const Index kept = std::ssize(m_source.clips);
        if (m_source.clipsCut == 0) {
            fail(m_source.place, "no file has the {} samples of a clip; the longest has {}",
                 grouped(m_samples), grouped(m_longest));
        }
        if (kept == 0) {
            fail(m_source.place, "all its clips are silent (RMS below {})", kSilentRms);
        }
        if (const Index silent = m_source.clipsCut - kept; silent > 0) {
            m_source.notes.push_back(fmt::format("left out {} silent clip{} of {}", grouped(silent),
                                                 silent > 1 ? "s" : "",
                                                 grouped(m_source.clipsCut)));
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
    Index m_longest = 0;
    FolderFiles m_found;
    Source m_source;
};

} // namespace

Source readAudio(const Value& keys, const SourceContext& context) {
    return ClipCutter(keys, context).read();
}

} // namespace thaw
