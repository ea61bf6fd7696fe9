#include "core/base/files.h"
#include "core/formats/image.h"
#include "tests/core/data/loading.h"
#include "tests/support/paths.h"
#include "tests/support/trainers.h"

#include <QImage>
#include <QTest>

#include <set>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

fs::path sample(const std::string& name) {
    return sourceFolder() / "tests/core/data/files" / name;
}

/// `level(x, y)` gives each pixel.
template <typename Level>
void saveGrey(const Scratch& scratch, const std::string& name, int side, Level level) {
    QImage image(side, side, QImage::Format_Grayscale8);
    for (int i = 0; i < side * side; ++i) {
        image.scanLine(i / side)[i % side] = static_cast<uchar>(level(i % side, i / side));
    }
    image.save(scratch.write(name, "").c_str());
}

void savePixel(const Scratch& scratch, const std::string& name, int level) {
    saveGrey(scratch, name, 1, [&](int, int) { return level; });
}

Floats augmented(const Data& data, std::size_t field, std::uint64_t seed) {
    Floats out(static_cast<std::size_t>(elementCount(data.info()[field].shape)));
    data.gatherAugmented(field, std::array<Index, 1>{0}, Random(seed), 0, out.data());
    return out;
}

} // namespace

class PicturesTest : public QObject {
    Q_OBJECT

private slots:
    void everyFormatGivesThePicture() {
        const Scratch scratch;
        const Image expected = readImage(sample("colours.png"));
        QCOMPARE(std::vector<int>(expected.pixels.begin() + 6, expected.pixels.begin() + 12),
                 std::vector({255, 255, 255, 255, 0, 0}));
        for (const std::string ending :
             {".gif", ".webp", "-interlaced.gif", "-4.bmp", "-16.bmp", "-24.bmp", "-palette.bmp",
              "-runs.bmp", "-inks.tif", "-pages.tif", "-palette.tif", "-tiles.tif",
              "-turned.tif"}) {
            const Image image = readImage(sample("colours" + ending));
            QVERIFY2(image.width == 19 && image.pixels == expected.pixels, ending.c_str());
            QCOMPARE(image.several, ending == "-pages.tif");
            const std::string bytes = readFile(sample("colours" + ending), 100'000);
            const fs::path cut = scratch.write("cut", bytes.substr(0, bytes.size() / 20 + 8));
            VERIFY_CONTAINS(errorOf([&] { readImage(cut); }), "cut: ");
        }
    }

    void deepImagesKeepTheirDepth() {
        for (const char* name : {"deep.png", "deep.tif", "deep-float.tif"}) {
            const Loading files;
            savePixel(files, "p/a.png", 51);
            copy(sample(name), files / "p" / name);
            const Floats numbers =
                numbersOf(*files.load("x = { images = '@/p', size = [1, 5] }"), "x");
            const std::array expected{
                0.2, 0.2, 0.2, 0.2, 0.2, 0.0, 1 / 65535.0, 257 / 65535.0, 40000 / 65535.0, 1.0};
            for (std::size_t i = 0; i < expected.size(); ++i) {
                QVERIFY2(std::abs(numbers.at(i) - expected.at(i)) <= 3e-7 * expected.at(i), name);
            }
        }
    }

    void everyFileIsAccountedFor() {
        const Loading files;
        savePixel(files, "p/cat/a.bmp", 1);
        files.write("p/cat/b.heic", "");
        copy(sample("colours-pages.tif"), files / "p/cat/c.tif");
        savePixel(files, "p/dog/a.png", 1);
        const auto data = files.load("x = { images = '@/p', size = 1 }\ny = { labels_of = 'x' }");
        VERIFY_CONTAINS(accountOf(*data, 0), "p: 4 files found, 3 used, 0 filled in, 1 left out");
        VERIFY_CONTAINS(accountOf(*data, 0), "cat/b.heic");
        VERIFY_CONTAINS(accountOf(*data, 0), "first page or frame of 1 file: cat/c.tif");
        VERIFY_CONTAINS(accountOf(*data, 1), "cat (2) and dog (1)");
    }

    void foldersArePairedByName() {
        for (const auto& [own, other] : {std::pair("{}.png", "{}_mask.png"),
                                         {"a/img{}.bmp", "a/gt_{}_fine.png"},
                                         {"{}.png", "{}.bmp"},
                                         {"raw/{}.png", "{}.png"}}) {
            const Loading files;
            for (const int number : {1, 2, 10}) {
                savePixel(files, "in/" + fmt::format(fmt::runtime(own), number), number);
                savePixel(files, "out/" + fmt::format(fmt::runtime(other), number), number);
            }
            const char* fields = "x = { images = '@/in', scale = 1, channels = 1 }\ny = { images = "
                                 "'@/out', scale = 1, channels = 1 }";
            QCOMPARE(numbersOf(*files.load(fields), "y"), Floats({1, 10, 2}));
            savePixel(files, "out/" + fmt::format(fmt::runtime(other), 3), 3);
            VERIFY_CONTAINS(files.problem(fields),
                            (fmt::format(fmt::runtime(other), 3) + " has no partner").c_str());
        }
    }

    void aTableThatListsTheFilesIsPairedWithThem() {
        const Loading files;
        for (const int number : {1, 2, 10}) {
            savePixel(files, fmt::format("p/{}.png", number), number);
        }
        const char* fields = "x = { images = '@/p' }\ny = { file = '@/t.csv', columns = ['age'] }";
        for (const char* table :
             {"file,age\np/1.png,1\np/2.png,2\np/10.png,10\n", "id,age\n2,2\n10,10\n1,1\n"}) {
            files.write("t.csv", table);
            QCOMPARE(numbersOf(*files.load(fields), "y"), Floats({1, 10, 2}));
        }
        files.write("t.csv", "file,age\n1.png,1\n2.png,2\n11.png,10\n");
        VERIFY_CONTAINS(files.problem(fields), "10.png has no partner");
    }

    void rowsForNumberedFilesNeedTheirOrderSaid() {
        const Loading files;
        for (const int number : {1, 2, 10}) {
            savePixel(files, fmt::format("p/img_{}.png", number), number);
            savePixel(files, fmt::format("q/img_{:02}.png", number), number);
        }
        files.write("t.csv", "value\n1\n2\n10\n");
        const auto fields = [](const char* images, const char* rows) {
            return fmt::format("x = {{ images = {}, scale = 1 }}\ny = {{ {} }}", images, rows);
        };
        for (const char* rows : {"file = '@/t.csv'", "values = [1, 2, 10]"}) {
            VERIFY_CONTAINS(files.problem(fields("'@/p'", rows)),
                            "img_2.png comes before img_10.png");
            for (const char* images : {"'@/q'", "'@/p', order = 'natural'"}) {
                const auto data = files.load(fields(images, rows));
                QCOMPARE(numbersOf(*data, "y"), numbersOf(*data, "x"));
            }
        }
        const auto data = files.load(fields("'@/p'", "file = '@/t.csv', order = 'bytewise'"));
        QCOMPARE(numbersOf(*data, "x"), Floats({1, 10, 2}));
        QCOMPARE(numbersOf(*data, "y"), Floats({1, 2, 10}));
    }

    void voidPixelsAreNoClass() {
        const Loading files;
        const auto classesOf = [&](std::array<int, 4> levels, const char* keys = "") {
            saveGrey(files, "m/a.png", 2, [&](int x, int y) { return levels.at(2 * y + x); });
            const auto data = files.load(fmt::format("y = {{ masks = '@/m'{} }}", keys));
            data->requireIndices(0, std::ssize(data->info()[0].classNames), "a loss");
            return numbersOf(*data, "y");
        };
        QCOMPARE(classesOf({0, 1, 255, 2}), Floats({0, 1, kVoidClass, 2}));
        QCOMPARE(classesOf({0, 1, 255, 2}, ", ignore = []"), Floats({0, 1, 3, 2}));
        QCOMPARE(classesOf({0, 1, 255, 2}, ", ignore = [0, '#FFFFFF']"),
                 Floats({kVoidClass, 0, kVoidClass, 1}));
        QCOMPARE(classesOf({0, 0, 255, 0}), Floats({0, 0, 1, 0}));
        QCOMPARE(classesOf({0, 128, 255, 0}), Floats({0, 1, 2, 0}));

        QImage indexed(3, 1, QImage::Format_Indexed8);
        for (int i = 0; i < 256; ++i) {
            indexed.setColor(i, qRgb(i, 255 - i, 7));
        }
        std::ranges::copy(std::array<uchar, 3>{0, 255, 200}, indexed.bits());
        indexed.save(files.write("p/a.png", "").c_str());
        const auto data = files.load("y = { masks = '@/p' }", "y = { masks = '@/p' }");
        QCOMPARE(numbersOf(*data, "y", Split::Validation), Floats({0, kVoidClass, 200}));
        QCOMPARE(data->info()[0].classNames.size(), 201);
        QVERIFY(dataInfoFrom(toValue(data->info()))[0].hasVoid);
        VERIFY_CONTAINS(accountOf(*data, 0), "1 void pixel in training of the value 255");
    }

    void anImageKeepsItsOwnSizeForTheAnswers() {
        const Loading files;
        saveGrey(files, "p/a.png", 7, [](int x, int) { return x; });
        const auto data = Data::given(files.spec("x = { images = '@/p', size = 2 }"), {},
                                      {{"x", files / "p"}}, Purpose::Predicting);
        QCOMPARE(data->pictureSize(0), Shape({7, 7}));
    }

    void transparentInksLieOnWhite() {
        // Opaque red, transparent black, and black at a fifth.
        for (const char* name : {"inks-transparent.tif", "inks-premultiplied.tif"}) {
            QCOMPARE(readImage(sample(name)).pixels,
                     std::vector<std::uint8_t>({255, 0, 0, 255, 255, 255, 204, 204, 204}));
        }
    }

    void splitsAndSlipsAreNoClasses() {
        const auto problem = [](std::initializer_list<const char*> folders) {
            const Loading files;
            for (const char* folder : folders) {
                savePixel(files, fmt::format("pets/{}/1.png", folder), 0);
            }
            return files.problem("x = { images = '@/pets' }\ny = { labels_of = 'x' }");
        };
        VERIFY_CONTAINS(problem({"train/cat", "test/cat"}), "pets/train under [data.train]");
        VERIFY_CONTAINS(problem({"seg_train/cat", "Validation/cat"}), "are splits");
        VERIFY_CONTAINS(problem({"train/cat", "train/dog"}), "are splits");
        VERIFY_CONTAINS(problem({"cat", "Cat"}), "match_case");
        QCOMPARE(problem({"train", "bus", "contest"}), "no error");
    }

    void masksKeepTheirClasses() {
        const Loading files;
        for (const char* name :
             {"colours.png", "colours.gif", "colours-palette.bmp", "colours-palette.tif"}) {
            const auto data = files.load(
                fmt::format("x = {{ masks = '{}', size = [1, 6] }}", sample(name).string()));
            QCOMPARE(numbersOf(*data, "x"), Floats({1, 2, 3, 0, 1, 2}));
        }
        // Blue, green, red and white, by their ranks.
        QCOMPARE(numbersOf(*files.load(fmt::format("x = {{ masks = '{}', size = [1, 6] }}",
                                                   sample("colours.webp").string())),
                           "x"),
                 Floats({2, 0, 1, 3, 2, 0}));
        saveGrey(files, "m/a.png", 4, [](int x, int y) {
            return x + y == 0 ? 128 : x < 2 ? 0 : 255;
        });
        saveGrey(files, "v/a.png", 2, [](int, int) { return 255; });
        const char* train = "x = { masks = '@/m', size = 2 }";
        const auto data = files.load(train, "x = { masks = '@/v' }");
        QCOMPARE(numbersOf(*data, "x"), Floats({0, 2, 0, 2}));
        QCOMPARE(numbersOf(*data, "x", Split::Validation), Floats(4, 2));
        savePixel(files, "v/b.png", 7);
        VERIFY_CONTAINS(files.problem(train, "x = { masks = '@/v' }"),
                        "b.png: has the colour grey 7");
        savePixel(files, "m/b.jpg", 0);
        VERIFY_CONTAINS(files.problem(train), "save masks as PNG");
    }

    void masksMoveWithTheirImages() {
        const Loading files;
        const auto corner = [](int x, int y) { return x < 10 && y < 14 ? 200 : 0; };
        saveGrey(files, "in/a.png", 24, corner);
        saveGrey(files, "out/a.png", 24, corner);
        const auto data =
            files.load("x = { images = '@/in', scale = 1, augment = { flip = true, shift = 4, "
                       "rotate = 30, zoom = 0.2 } }\n"
                       "y = { masks = '@/out' }\nsmall = { masks = '@/out', size = 12 }");
        std::set<Floats> masks;
        for (std::uint64_t seed = 0; seed < 30; ++seed) {
            const Floats image = augmented(*data, 0, seed);
            const Floats mask = *masks.insert(augmented(*data, 1, seed)).first;
            const Floats small = augmented(*data, 2, seed);
            int unlike = 0;
            for (std::size_t i = 0; i < image.size(); ++i) {
                QVERIFY(mask[i] == 1 ? image[i] >= 49 : mask[i] == 0 && image[i] <= 151);
                unlike += small[i / 48 * 12 + i % 24 / 2] != mask[i] ? 1 : 0;
            }
            QVERIFY(unlike < 40);
        }
        QCOMPARE(masks.size(), 30U);
    }

    void eachVariationStaysWithinItsBounds() {
        const Loading files;
        saveGrey(files, "in/a.png", 9, [](int x, int y) { return x == 3 && y == 4 ? 100 : 0; });
        const auto seen = [&](const char* keys) {
            const auto data = files.load(
                fmt::format("x = {{ images = '@/in', scale = 1, augment = {{ {} }} }}", keys));
            std::map<Index, std::set<float>> levels;
            for (std::uint64_t seed = 0; seed < 100; ++seed) {
                const Floats image = augmented(*data, 0, seed);
                levels[std::ranges::max_element(image) - image.begin()].insert(
                    std::ranges::max(image));
            }
            return levels;
        };
        using Levels = std::map<Index, std::set<float>>;
        QVERIFY(seen("flip = true") == (Levels{{39, {100}}, {41, {100}}}));
        const Levels shifted = seen("shift = 1");
        QVERIFY(shifted.size() == 9 && shifted.begin()->first == 29 &&
                shifted.rbegin()->first == 49);
        const std::set<float> bright = seen("brightness = 0.2").at(39);
        QVERIFY(*bright.begin() >= 80 && *bright.begin() < 85 && *bright.rbegin() > 115 &&
                *bright.rbegin() <= 120);
        VERIFY_CONTAINS(files.problem("x = { values = [1], augment = { flip = true } }"),
                        "is for images");
    }

    void anAugmentedRunRepeatsItselfAndIsNeverCached() {
        const Scratch scratch;
        for (int i = 0; i < 8; ++i) {
            saveGrey(scratch, fmt::format("in/{}.png", i), 16,
                     [&](int x, int y) { return (x * i + y * y) % 256; });
        }
        const auto text = [&](const char* augment) {
            return fmt::format(R"([data.train]
x = {{ images = "{0}"{1} }}
[data.validation]
x = {{ images = "{0}" }}
[model]
layers = [{{ name = "body", type = "conv2d", channels = 16, kernel = 7, input = "x" }},
          {{ name = "flat", type = "flatten" }}, {{ name = "head", type = "dense", units = 1 }}]
[[loss]]
name = "error"
type = "mse"
prediction = "head"
target = 1
[optimizer]
learning_rate = 0
[training]
shuffle = false
)",
                               (scratch / "in").string(), augment);
        };
        const std::string varied = text(", augment = { shift = 3, rotate = 10 }");
        const auto first = trainerFor(varied);
        first->apply(Command::parse("freeze = ['body']"));
        takeSteps(*first, 2);
        const float before = cell(*first, "loss/error");
        const auto resumed = trainerFor(varied, {.threads = 2});
        restore(*resumed, first->state());
        first->step();
        resumed->step();
        QVERIFY(cell(*first, "loss/error") != before);
        QVERIFY(cell(*first, "loss/error") == cell(*resumed, "loss/error"));
        const auto plain = trainerFor(text(""));
        plain->validate();
        first->validate();
        QVERIFY(cell(*first, "validation/error") == cell(*plain, "validation/error"));
    }
};

QTEST_GUILESS_MAIN(PicturesTest)
#include "pictures_test.moc"
