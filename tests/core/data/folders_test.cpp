#include "core/base/files.h"
#include "core/data/folder_files.h"
#include "core/experiment/earlier_readings.h"
#include "core/formats/image.h"
#include "core/formats/sound.h"
#include "tests/core/data/loading.h"

#include <QImage>
#include <QImageReader>
#include <QTest>

#include <sndfile.h>

#include <mutex>
#include <numbers>
#include <set>
#include <thread>

using namespace thaw;
using namespace thaw::test;
using namespace std::string_literals;

namespace {

namespace fs = std::filesystem;

void saveImage(const fs::path& file, const QImage& image, const char* format = nullptr) {
    create_directories(file.parent_path());
    QVERIFY(image.save(file.c_str(), format, 100));
}

QImage flatImage(const QColor& colour, QImage::Format format, int side = 8) {
    QImage image(side, side, QImage::Format_RGBA64);
    image.fill(colour);
    return image.convertToFormat(format);
}

std::vector<float> tone(int rate, int samples, float level = 0.5F) {
    std::vector<float> sound;
    for (int i = 0; i < samples; ++i) {
        sound.push_back(level *
                        static_cast<float>(std::sin(2 * std::numbers::pi * 200 * i / rate)));
    }
    return sound;
}

/// Only the first channel sounds.
void saveSound(const fs::path& file, const std::vector<float>& sound, int rate = 8000,
               int format = SF_FORMAT_WAV | SF_FORMAT_PCM_16, int channels = 1) {
    create_directories(file.parent_path());
    SF_INFO info{.samplerate = rate, .channels = channels, .format = format};
    SNDFILE* out = sf_open(file.c_str(), SFM_WRITE, &info);
    QVERIFY(out != nullptr);
    for (const float sample : sound) {
        sf_writef_float(out, std::array{sample, 0.0F}.data(), 1);
    }
    sf_close(out);
}

} // namespace

class FoldersTest : public QObject {
    Q_OBJECT

private slots:
    void everyKindOfPngGivesItsColour() {
        const Scratch scratch;
        const auto firstPixel = [&](const QColor& colour, QImage::Format format) {
            saveImage(scratch / "a.png", flatImage(colour, format));
            const Image image = readImage(scratch / "a.png");
            if (!image.deep.empty()) {
                std::vector<int> rounded;
                std::transform(image.deep.end() - image.channels, image.deep.end(),
                               std::back_inserter(rounded), [](float x) { return qRound(x); });
                return rounded;
            }
            return std::vector<int>(image.pixels.end() - image.channels, image.pixels.end());
        };
        for (const auto format :
             {QImage::Format_RGB888, QImage::Format_ARGB32, QImage::Format_RGBA64}) {
            QCOMPARE(firstPixel({10, 128, 250}, format), std::vector({10, 128, 250}));
        }
        QCOMPARE(firstPixel(Qt::red, QImage::Format_Indexed8), std::vector({255, 0, 0}));
        QCOMPARE(firstPixel(Qt::white, QImage::Format_Mono), std::vector({255}));
        QCOMPARE(firstPixel({90, 90, 90}, QImage::Format_Grayscale8), std::vector({90}));
        QCOMPARE(firstPixel({90, 90, 90}, QImage::Format_Grayscale16), std::vector({90}));
        QCOMPARE(firstPixel({0, 0, 0, 51}, QImage::Format_ARGB32), std::vector({204, 204, 204}));
    }

    void photographsAreTurnedUpright() {
        const Scratch scratch;
        QImage stored(16, 24, QImage::Format_Grayscale8);
        for (int i = 0; i < 16 * 24; ++i) {
            stored.bits()[i] = static_cast<uchar>(i % 16 / 8 * 30 + i / 128 * 70);
        }
        saveImage(scratch / "a.jpg", stored);
        for (char orientation = 1; orientation <= 8; ++orientation) {
            std::string bytes = readFile(scratch / "a.jpg", 10000);
            bytes.insert(2, "\xFF\xE1\0\x22"
                            "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s +
                                orientation + std::string(6, '\0'));
            const Image image = readImage(scratch.write("b.jpg", bytes));
            QImageReader reader((scratch / "b.jpg").c_str());
            reader.setAutoTransform(true);
            const QImage expected = reader.read();
            QCOMPARE(image.width, orientation < 5 ? 16 : 24);
            for (int i = 0; i < 16 * 24; ++i) {
                QCOMPARE(int{image.pixels.begin()[i]},
                         qGray(expected.pixel(i % expected.width(), i / expected.width())));
            }
        }
    }

    void shrinkingAveragesFinePatterns() {
        Image stripes{1, 64, 1};
        for (int x = 0; x < 64; ++x) {
            stripes.pixels.push_back(x % 2 == 0 ? 0 : 200);
        }
        std::array<std::uint8_t, 4> out{};
        resizeImage(stripes, {1, 1, 4}, out.data());
        QCOMPARE(int{out[1]}, 100);
        QCOMPARE(int{out[2]}, 100);
    }

    void subfoldersAreClasses() {
        const Loading files;
        saveImage(files / "train/dog/deep/a.PNG",
                  flatImage({51, 51, 51}, QImage::Format_Grayscale8, 5));
        saveImage(files / "train/cat/b.jpg", flatImage(Qt::red, QImage::Format_RGB888), "png");
        saveImage(files / "held/dog/c.png", flatImage(Qt::white, QImage::Format_Grayscale8));
        files.write("train/cat/._b.jpg", "not an image");
        files.write("train/cat/c.heic", "");
        create_directory_symlink(files / "train", files / "train/cat/loop");
        const char* train = "x = { images = '@/train', size = [1, 2] }\ny = { labels_of = 'x' }";
        const auto data = files.load(train, "x = { images = '@/held' }\ny = { labels_of = 'x' }");
        QCOMPARE(data->info()[0].shape, Shape({3, 1, 2}));
        const float grey = 51 * (1.0F / 255);
        QCOMPARE(numbersOf(*data, "x"),
                 Floats({1, 1, 0, 0, 0, 0, grey, grey, grey, grey, grey, grey}));
        QCOMPARE(data->info()[1].classNames, Names({"cat", "dog"}));
        QCOMPARE(numbersOf(*data, "y", Split::Validation), Floats({1}));
        VERIFY_CONTAINS(QString::fromStdString(data->notes().at(0)), "c.heic");
        QVERIFY(givenAsX(files.spec(train), data->info(), files / "held/dog/c.png") ==
                (Tensor{{1, 3, 1, 2}, Floats(6, 1)}));
        QCOMPARE(
            numbersOf(*files.load("x = { images = '@/train', size = 1, channels = 1, scale = 1 }"),
                      "x"),
            Floats({76, 51}));
        VERIFY_CONTAINS(files.problem("x = { images = '@/train' }"),
                        "a.PNG: is [5, 5] and the first image is [8, 8]");
    }

    void cutOffImagesAreNamed() {
        const Loading files;
        for (const std::string name : {"a.png", "a.jpg"}) {
            saveImage(files / name, flatImage(Qt::red, QImage::Format_RGB888, 64));
            const std::string bytes = readFile(files / name, 100000);
            const fs::path cut = files.write("cut/" + name, bytes.substr(0, bytes.size() - 30));
            VERIFY_CONTAINS(errorOf([&] { readImage(cut); }), (name + ": is a damaged").c_str());
        }
    }

    void soundIsMixedDownAndResampled() {
        const Scratch scratch;
        const std::vector<float> expected = tone(8000, 2000, 0.25);
        for (const int format :
             {SF_FORMAT_WAV | SF_FORMAT_PCM_U8, SF_FORMAT_WAV | SF_FORMAT_FLOAT,
              SF_FORMAT_FLAC | SF_FORMAT_PCM_24, SF_FORMAT_OGG | SF_FORMAT_VORBIS}) {
            saveSound(scratch / "a", tone(44100, 11025), 44100, format, 2);
            const std::vector<float> read = readSound(scratch / "a", 8000);
            QCOMPARE(read.size(), expected.size());
            for (std::size_t i = 200; i < 1800; ++i) {
                QVERIFY(std::abs(read[i] - expected[i]) < 0.02F);
            }
            const std::string bytes = readFile(scratch / "a", 1000000);
            const fs::path cut = scratch.write("cut", bytes.substr(0, bytes.size() * 9 / 10));
            VERIFY_CONTAINS(errorOf([&] { readSound(cut, 8000); }), "cut: ");
        }
    }

    void earlierRunsKeepTheirResampler() {
        const Loading files;
        saveSound(files.write("s/a.wav", ""), tone(44100, 11025), 44100);
        Value document = parseToml(
            "[data.train]\nx = { audio = 's', samples = 2000, sample_rate = 8000 }", "e.toml");
        keepEarlierReadings(document);
        DataSpec spec = files.spec("x = { audio = '@/s', samples = 2000, sample_rate = 8000 }");
        const auto now = Data::load(spec);
        spec.train[0].source.set("resampler",
                                 document.at("data").at("train").at("x").at("resampler"));
        const auto then = Data::load(spec);
        QVERIFY(std::ranges::equal(numbersOf(*then, "x"),
                                   readSound(files / "s/a.wav", 8000, Resampler::Libsamplerate)));
        QVERIFY(then->info()[0].hash != now->info()[0].hash);
        QVERIFY(then->info()[0].seen == now->info()[0].seen);
    }

    void compressedAndAppleSoundIsReadWhole() {
        const Scratch scratch;
        const std::vector<float> expected = tone(48000, 96000);
        for (const auto& [name, format] :
             {std::pair("a.mp3", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III),
              {"mp3.wav", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III},
              {"wav.mp3", SF_FORMAT_WAV | SF_FORMAT_PCM_16},
              {"a.opus", SF_FORMAT_OGG | SF_FORMAT_OPUS},
              {"a.aiff", SF_FORMAT_AIFF | SF_FORMAT_PCM_24}}) {
            saveSound(scratch / name, expected, 48000, format);
            const std::vector<float> read = readSound(scratch / name, 48000);
            QCOMPARE(read.size(), expected.size());
            for (std::size_t i = 10000; i < 90000; ++i) {
                QVERIFY2(std::abs(read[i] - expected[i]) < 0.05F, name);
            }
            const std::string bytes = readFile(scratch / name, 1000000);
            const fs::path cut =
                scratch.write("cut"s + name, bytes.substr(0, bytes.size() * 3 / 4));
            VERIFY_CONTAINS(errorOf([&] { readSound(cut, 48000); }), "is cut off");
        }
        VERIFY_CONTAINS(errorOf([&] { readSound(scratch.write("text.mp3", "hello"), 8000); }),
                        "holds no MP3 audio");
    }

    void anMp3ThatDoesNotStateItsLengthIsReadWhole() {
        const Scratch scratch;
        // Noise takes more bits than a tone, so a guess by the first frame falls short.
        std::vector<float> sound = tone(48000, 96000);
        for (std::size_t i = 0; i < 4000; ++i) {
            sound[i] = Random(0).uniform(i) - 0.5F;
        }
        saveSound(scratch / "a.mp3", sound, 48000, SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III);
        const std::string bytes = readFile(scratch / "a.mp3", 1000000);
        const std::size_t second = bytes.find(bytes.substr(0, 2), bytes.find("LAME"));
        QVERIFY(readSound(scratch.write("b.mp3", bytes.substr(second)), 48000).size() >= 96000);
    }

    void foldersAreReadOnNoMoreThreadsThanAllowed() {
        for (const int allowed : {1, 2}) {
            std::mutex guard;
            std::set<std::thread::id> threads;
            forEachFile(400, allowed, "", {}, [&](std::size_t) {
                std::this_thread::yield();
                const std::lock_guard lock(guard);
                threads.insert(std::this_thread::get_id());
            });
            QVERIFY(std::ssize(threads) <= allowed);
        }
    }

    void writtenWavReadsBack() {
        const Scratch scratch;
        writeWav(scratch / "a.wav", std::array{0.5F, -3.0F, 0.0F}, 16000);
        QCOMPARE(readSoundHeader(scratch / "a.wav").sampleRate, 16000);
        QCOMPARE(readSound(scratch / "a.wav", 16000), std::vector<float>({0.5, -1, 0}));
    }

    void silentClipsAreLeftOutAndCounted() {
        const Loading files;
        std::vector<float> sound = tone(8000, 450);
        saveSound(files / "noisy/a.wav", sound);
        std::fill_n(sound.begin() + 100, 100, 0.0F);
        saveSound(files / "clean/a.wav", sound);
        const auto data = files.load("clean = { audio = '@/clean', samples = 100 }\nnoisy = { "
                                     "audio = '@/noisy', samples = 100 }");
        QCOMPARE(data->info()[0].trainCount, 3);
        QCOMPARE(numbersOf(*data, "noisy"), numbersOf(*data, "clean"));
        VERIFY_CONTAINS(QString::fromStdString(data->notes().at(0)), "left out 1 silent clip of 4");
        VERIFY_CONTAINS(accountOf(*data, 1), "left out 1 clip where a partner is silent");
    }

    void aShortSoundIsPaddedAndKeepsItsClass() {
        const Loading files;
        saveSound(files / "s/long/a.wav", std::vector(5, 0.5F));
        saveSound(files / "s/short/a.wav", {0.25F});
        saveSound(files / "s/short/empty.wav", {});
        const auto data = files.load("x = { audio = '@/s', samples = 2 }\ny = { labels_of = 'x' }");
        QCOMPARE(numbersOf(*data, "x"), Floats({0.5, 0.5, 0.5, 0.5, 0.25, 0}));
        VERIFY_CONTAINS(accountOf(*data, 0),
                        "s: 3 files found, 2 used as 3 clips, 1 filled in, 1 left out");
        VERIFY_CONTAINS(accountOf(*data, 0), "short/empty.wav");
        VERIFY_CONTAINS(accountOf(*data, 1), "long (2) and short (1)");
    }

    void partnersOfUnequalLengthStayInLine() {
        const Loading files;
        for (const auto& [name, length, level] : {std::tuple("noisy/a_n.wav", 6, 0.5F),
                                                  {"clean/a.flac", 4, 0.5F},
                                                  {"noisy/b_n.wav", 2, 0.25F},
                                                  {"clean/b.wav", 4, 0.25F},
                                                  {"noisy/c_n.wav", 3, 0.125F},
                                                  {"clean/c.wav", 1, 0.125F}}) {
            saveSound(files / name, std::vector(length, level));
        }
        const char* fields =
            "x = { audio = '@/noisy', samples = 2 }\ny = { audio = '@/clean', samples = 2 }";
        const auto data = files.load(fields);
        QCOMPARE(numbersOf(*data, "x"), Floats({0.5, 0.5, 0.5, 0.5, 0.25, 0.25, 0.125, 0}));
        QCOMPARE(numbersOf(*data, "y"), numbersOf(*data, "x"));
        rename(files / "clean/b.wav", files / "clean/d.wav");
        VERIFY_CONTAINS(files.problem(fields), "b_n.wav has no partner");
    }

    void aPatternFindsTheStemsOfEachSong() {
        const Loading files;
        for (const auto& [song, level] : {std::pair("Mr. B [live]", 0.5F), {"Mr. A", 0.25F}}) {
            saveSound(files / "songs" / song / "mixture.wav", {level});
            saveSound(files / "songs" / song / "vocals.wav", {-level});
        }
        const char* fields =
            "x = { audio = '@/songs/*/mixture.wav', samples = 1 }\n"
            "y = { audio = '@/songs/*/vocals.wav', samples = 1 }\nz = { labels_of = 'x' }";
        const auto data = files.load(fields);
        QCOMPARE(numbersOf(*data, "x"), Floats({0.25, 0.5}));
        QCOMPARE(numbersOf(*data, "y"), Floats({-0.25, -0.5}));
        QCOMPARE(data->info()[2].classNames, Names({"Mr. A", "Mr. B [live]"}));
        remove(files / "songs/Mr. A/vocals.wav");
        VERIFY_CONTAINS(files.problem(fields), "Mr. A/mixture.wav has no partner");
    }

    void everyPartOfAChainedOggFileIsRead() {
        const Scratch scratch;
        saveSound(scratch / "a", tone(8000, 4000), 8000, SF_FORMAT_OGG | SF_FORMAT_VORBIS);
        saveSound(scratch / "b", tone(16000, 4000), 16000, SF_FORMAT_OGG | SF_FORMAT_VORBIS, 2);
        const fs::path file = scratch.write("c.ogg", readFile(scratch / "a", 100000) +
                                                         readFile(scratch / "b", 100000));
        const std::vector<float> sound = readSound(file, 8000);
        QCOMPARE(sound.size(), 6000U);
        QVERIFY(std::abs(sound[5010] - 0.25F) < 0.02F);
        QCOMPARE(readSoundHeader(file).seconds, 0.75);
    }

    void aFlacFileNeedNotStateItsLength() {
        const Scratch scratch;
        saveSound(scratch / "a.flac", tone(8000, 10000), 8000, SF_FORMAT_FLAC | SF_FORMAT_PCM_16);
        std::string bytes = readFile(scratch / "a.flac", 100000);
        std::fill_n(bytes.begin() + 22, 20, '\0'); // The count of samples, and their checksum.
        const fs::path piped = scratch.write("piped.flac", bytes);
        QCOMPARE(readSound(piped, 8000), readSound(scratch / "a.flac", 8000));
        QCOMPARE(readSoundHeader(piped).seconds, 1.25);
    }

    void splitHoldsOutWholeFiles() {
        const Loading files;
        for (int i = 0; i < 10; ++i) {
            saveSound(files / fmt::format("s/{}/a.wav", i), tone(8000, 300));
        }
        const auto data =
            files.load("x = { audio = '@/s', samples = 100 }\nfile = { labels_of = 'x' }", "", 0.2);
        const Floats held = numbersOf(*data, "file", Split::Validation);
        QCOMPARE(held.size(), 6U);
        QCOMPARE(std::set(held.begin(), held.end()).size(), 2U);
    }
};

QTEST_GUILESS_MAIN(FoldersTest)
#include "folders_test.moc"
