#include "core/base/files.h"
#include "core/base/random.h"
#include "core/data/data.h"
#include "core/engine/train/trainer.h"
#include "core/formats/npy.h"
#include "core/formats/sound.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/ui/editor/answers.h"
#include "tests/ui/panels/bench.h"
#include "ui/editor/new_experiment_dialog.h"
#include "ui/editor/wizard/recipe.h"
#include "ui/kit/banner.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/panels/preview/picture_view.h"

#include <QCheckBox>
#include <QComboBox>
#include <QTreeWidget>

using namespace thaw;

namespace {

using Path = std::filesystem::path;

/// As a German spreadsheet saves it. The kind follows from the size and the town.
Path writeHouses(const test::Scratch& scratch) {
    std::string text = "\xEF\xBB\xBFId;Größe;town;age;price;kind\r\n";
    for (int row = 0; row < 120; ++row) {
        const int size = row * 37 % 100;
        text += fmt::format("{};{},5;{};{};{};{}\r\n", row, size, row % 2 == 0 ? "Ulm" : "Köln",
                            row == 7       ? ""
                            : row % 3 == 0 ? "3"
                                           : "4",
                            1000 * size + 50'000 * (row % 2),
                            size + 50 * (row % 2) > 75 ? "dear" : "cheap");
    }
    return scratch.write("houses.csv", text);
}

Path writePictures(const test::Scratch& scratch, const std::string& split = "", int count = 36) {
    for (int index = 0; index < count; ++index) {
        const Path file =
            scratch.write(fmt::format("pictures/{}{}/{}.png", split, "rgb"[index % 3], index), "");
        QImage image(12 + index % 2, 12, QImage::Format_RGB32);
        image.fill(QColor::fromHsv(index % 3 * 120, 255, 150 + index));
        image.save(qtPath(file));
    }
    return scratch / "pictures";
}

/// A tone, in noise if `noisy`.
void writeTone(const test::Scratch& scratch, const std::string& name, int index, bool noisy) {
    std::vector<float> sound(1024);
    for (std::size_t i = 0; i < sound.size(); ++i) {
        sound[i] = 0.3F * std::sin(static_cast<float>(i) * (index % 2 == 0 ? 0.2F : 0.5F)) +
                   (noisy ? 0.2F * Random(index).normal(i) : 0);
    }
    writeWav(scratch.write(name, ""), sound, 8000);
}

void choose(QDialog& dialog, const char* menu, const QString& start) {
    auto* box = dialog.findChild<QComboBox*>(menu);
    box->showPopup();
    box->view()->setCurrentIndex(box->model()->index(box->findText(start, Qt::MatchStartsWith), 0));
    QTest::keyClick(box->view(), Qt::Key_Return);
}

Path writeArrays(const test::Scratch& scratch, const Shape& example) {
    Tensor x = Tensor::zeros(withBatch(60, example));
    Tensor y = Tensor::zeros({60, 1});
    for (Index i = 0; i < x.size(); ++i) {
        const Index row = i / elementCount(example);
        y.values[row] = static_cast<float>(row % 3);
        x.values[i] = y.values[row] + Random(1).uniform(i);
    }
    writeNpy(scratch / "x.npy", x);
    writeNpy(scratch / "y.npy", y);
    return scratch / "x.npy";
}

/// Twenty images of 8 by 8 bytes with their labels, which go round `classes`.
void writeIdxPair(const test::Scratch& scratch, const std::string& stem, int classes) {
    using namespace std::string_literals;
    std::string images = "\0\0\x08\x03\0\0\0\x14\0\0\0\x08\0\0\0\x08"s;
    std::string labels = "\0\0\x08\x01\0\0\0\x14"s;
    for (int index = 0; index < 20; ++index) {
        images.append(64, static_cast<char>(index % classes * 40));
        labels += static_cast<char>(index % classes);
    }
    scratch.write(stem + "-images-idx3-ubyte", images);
    scratch.write(stem + "-labels-idx1-ubyte", labels);
}

std::unique_ptr<Trainer> trainerOf(const Path& file) {
    const Experiment experiment = loadExperiment(file);
    auto trainer = std::make_unique<Trainer>(experiment, Data::load(experiment.data),
                                             CpuSettings{.threads = 1});
    for (const ScheduleEntry& entry : experiment.schedule) {
        trainer->apply(entry.command);
    }
    return trainer;
}

/// The validation loss after some steps, as a share of that after the first.
float lossLeft(Trainer& trainer, int steps) {
    const auto& columns = trainer.columns();
    const auto column =
        std::ranges::find(columns, Column::Kind::Validation, &Column::kind) - columns.begin();
    const auto lossAfter = [&](int count) {
        for (int step = 0; step < count; ++step) {
            trainer.step();
        }
        trainer.validate();
        return trainer.row()[column];
    };
    const float first = lossAfter(1);
    return lossAfter(steps) / first;
}

SharedTensors weightsDrawnFor(const Experiment& experiment) {
    SharedTensors weights;
    for (const auto& [name, tensor] : Trainer(experiment, Data::load(experiment.data)).weights()) {
        weights[name] = {tensor.shape,
                         std::vector<double>(tensor.values.begin(), tensor.values.end())};
    }
    return weights;
}

/// What importing gives for a small classifier of five classes that takes channels last.
std::shared_ptr<const ImportedModel> pretrained() {
    const Experiment experiment = parseExperiment(R"(format = 1
[data.train]
input = { generate = "normal", shape = [8, 8, 3] }
y = { generate = "normal", shape = [5] }
[model]
layers = [
  { name = "flat", type = "flatten", input = "input" },
  { name = "body", type = "dense", units = 32, activation = "relu" },
  { name = "fc", type = "dense", units = 5, activation = "softmax" },
]
[[loss]]
name = "error"
type = "mse"
prediction = "fc"
target = "y"
)",
                                                  "/model.toml");
    return std::make_shared<ImportedModel>(ImportedModel{experiment.document,
                                                         weightsDrawnFor(experiment),
                                                         {{"input", {8, 8, 3}}},
                                                         {{"fc", {5}, "fc"}}});
}

} // namespace

class NewExperimentTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { applyTheme(Appearance::Light); }

    void aTableTrainsAsClassesOrNumbers() {
        const test::Scratch scratch;
        const DataOffer offer = offerData({writeHouses(scratch)});
        Recipe recipe = suggestRecipe(offer);
        QCOMPARE(recipe.inputs, (std::vector<std::size_t>{1, 2, 3, 4}));
        QVERIFY(recipe.target == 5 && recipe.classify);
        writeExperiment(offer, recipe, scratch / "kind.toml");
        VERIFY_CONTAINS(qt(readFile(scratch / "kind.toml", 10'000)), R"(file = "houses.csv")");
        QVERIFY(lossLeft(*trainerOf(scratch / "kind.toml"), 300) < 0.5);

        for (const Recipe::Model model : startersFor(offer, recipe)) {
            writeExperiment(offer, {{1, 2}, 4, false, model}, scratch / "away/price.toml");
            QVERIFY(lossLeft(*trainerOf(scratch / "away/price.toml"), 200) < 0.2);
        }
        recipe.inputs = {};
        VERIFY_CONTAINS(test::errorOf([&] { writeExperiment(offer, recipe, scratch / "no.toml"); }),
                        "at least one input");
        QVERIFY(!std::filesystem::exists(scratch / "no.toml"));
    }

    void everyStarterTrainsOnEveryShape() {
        for (const Shape& shape :
             std::vector<Shape>{{}, {4}, {6, 2}, {8, 8}, {3, 8, 8}, {9, 8, 3}}) {
            const test::Scratch scratch;
            const DataOffer offer = offerData({writeArrays(scratch, shape)});
            Recipe recipe = suggestRecipe(offer);
            QVERIFY(recipe.target == 1 && recipe.classify);
            for (const Recipe::Model model : startersFor(offer, recipe)) {
                recipe.model = model;
                writeExperiment(offer, recipe, scratch / "arrays.toml");
                QVERIFY2(lossLeft(*trainerOf(scratch / "arrays.toml"), 60) < 0.9,
                         readFile(scratch / "arrays.toml", 10'000).c_str());
            }
        }
    }

    void countersAndFreeTextAreNotTicked() {
        const test::Scratch scratch;
        std::string text = "No.,ticket,mass,town,remark,kind\n";
        for (int row = 0; row < 60; ++row) {
            text += fmt::format("{},{},{},t{},seen by team {},{}\n", 101 + row, row * 7 % 60,
                                row * 371 % 1000, row % 4, row % 25, row < 6 ? "rare" : "usual");
        }
        NewExperimentDialog dialog;
        dialog.show();
        dialog.pickData({scratch.write("t.csv", text)});
        const auto* verdict = dialog.findChild<Banner*>("verdict");
        EVENTUALLY_EQUAL(verdict->tone(), Banner::Tone::Good);
        VERIFY_CONTAINS(verdict->message(),
                        "No. (a row counter), ticket (a row counter) and remark (free text)");
        QVERIFY(test::press(dialog, "create"));
        EVENTUALLY_EQUAL(dialog.result(), QDialog::Accepted);
        const Experiment written = loadExperiment(dialog.file());
        QCOMPARE(written.data.train[0].source.at("columns").asNames(), Names({"mass", "town"}));
        QCOMPARE(written.losses[0].name, "kind");
    }

    void theDialogAsksForTheSheetAndTheRange() {
        const test::Scratch scratch;
        NewExperimentDialog dialog;
        dialog.show();
        const auto* verdict = dialog.findChild<Banner*>("verdict");
        const auto* inputs = dialog.findChild<QTreeWidget*>("inputs");
        dialog.pickData({test::sourceFolder() / "tests/core/data/files/shared.xlsx"});
        EVENTUALLY_EQUAL(inputs->topLevelItemCount(), 5);
        choose(dialog, "sheet", "Other");
        EVENTUALLY_EQUAL(inputs->topLevelItemCount(), 1);

        dialog.pickData({scratch.write("t.csv", "checked,in,spring\na,b,\n1,7,\n5,3,\n9,4,\n")});
        EVENTUALLY_EQUAL(dialog.findChild<QComboBox*>("range") != nullptr, true);
        choose(dialog, "range", "The table starts at A2");
        EVENTUALLY_EQUAL(verdict->tone(), Banner::Tone::Good);
        QVERIFY(test::press(dialog, "create"));
        EVENTUALLY_EQUAL(dialog.result(), QDialog::Accepted);
        QCOMPARE(trainerOf(dialog.file())->data()->info()[0].trainCount, 3);
    }

    void arraysNamedForValidationValidate() {
        const test::Scratch scratch;
        writeArrays(scratch, {4});
        std::filesystem::rename(scratch / "x.npy", scratch / "x_train.npy");
        std::filesystem::rename(scratch / "y.npy", scratch / "y_train.npy");
        writeNpy(scratch / "x_val.npy", Tensor::zeros({7, 4}));
        writeNpy(scratch / "y_val.npy", Tensor::zeros({7, 1}));
        const DataOffer offer = offerData({scratch / "y_train.npy"});
        writeExperiment(offer, suggestRecipe(offer), scratch / "split.toml");
        const FieldInfo input = trainerOf(scratch / "split.toml")->data()->info().at(0);
        QCOMPARE(input.trainCount, 60);
        QCOMPARE(input.validationCount, 7);
    }

    void idxFilesAreShownAndTheTestSetIsLeftAlone() {
        const test::Scratch scratch;
        writeIdxPair(scratch, "shades/train", 3);
        writeIdxPair(scratch, "shades/t10k", 4);
        NewExperimentDialog dialog;
        dialog.show();
        dialog.pickData({scratch / "shades/train-images-idx3-ubyte"});
        const auto* verdict = dialog.findChild<Banner*>("verdict");
        EVENTUALLY_EQUAL(verdict->tone(), Banner::Tone::Good);
        VERIFY_CONTAINS(verdict->message(),
                        R"(held out for validation. "t10k-images-idx3-ubyte" is left for)");
        QCOMPARE(dialog.findChild<QComboBox*>("target")->count(), 2);
        QCOMPARE(dialog.findChild<QComboBox*>("target")->currentText(), "train-labels-idx1-ubyte");
        const auto picture =
            dialog.findChild<PictureView*>()->contents().galleries.at(0).pictures.at(2);
        QCOMPARE(picture.caption, "2");
        QCOMPARE(picture.image.pixelColor(7, 7), Qt::white);

        QVERIFY(test::press(dialog, "create"));
        EVENTUALLY_EQUAL(dialog.result(), QDialog::Accepted);
        QVERIFY(dialog.file().filename() == "shades.toml");
        QVERIFY(lossLeft(*trainerOf(dialog.file()), 1) > 0);
    }

    void aFolderOfImagesTrains() {
        const test::Scratch scratch;
        const DataOffer offer = offerData({writePictures(scratch)});
        Recipe recipe = suggestRecipe(offer);
        QCOMPARE(recipe.model, Recipe::Model::Convolutional);
        for (const Recipe::Model model : startersFor(offer, recipe)) {
            recipe.model = model;
            writeExperiment(offer, recipe, scratch / "pictures.toml");
            QVERIFY(lossLeft(*trainerOf(scratch / "pictures.toml"), 50) < 0.5);
        }
    }

    void aTrainedBodyThawsOnPlateaus() {
        const test::Scratch scratch;
        const DataOffer offer = offerData({writePictures(scratch)});
        Recipe recipe = suggestRecipe(offer);
        recipe.model = Recipe::Model::Imported;
        recipe.imported = pretrained();
        recipe.freezeBody = recipe.thawOnPlateaus = true;
        writeExperiment(offer, recipe, scratch / "tuned.toml");
        const Experiment experiment = loadExperiment(scratch / "tuned.toml");
        QStringList orders;
        for (const ScheduleEntry& entry : experiment.schedule) {
            orders << QString::fromStdString(describe(entry.command, Tense::Order));
        }
        QCOMPARE(orders.join("; "),
                 "Train only fc; Unfreeze body; Scale the rate of body by 0.4; Stop the run");
        QCOMPARE(experiment.schedule.back().when.metric, "validation/class");
        QVERIFY(!experiment.training.steps);
    }

    void aTrainedBodyGetsANewHead() {
        const test::Scratch scratch;
        const DataOffer offer = offerData({writePictures(scratch)});
        Recipe recipe = suggestRecipe(offer);
        recipe.model = Recipe::Model::Imported;
        recipe.imported = pretrained();
        recipe.freezeBody = true;
        QVERIFY(needsNewHead(offer, recipe));
        writeExperiment(offer, recipe, scratch / "tuned.toml");
        const auto trainer = trainerOf(scratch / "tuned.toml");
        QVERIFY(lossLeft(*trainer, 200) < 0.9);
        QVERIFY(trainer->weights().at("body.weight") ==
                copyOf(streamsOf(recipe.imported->weights)).at("body.weight"));
        QCOMPARE(trainer->weights().at("fc.weight").shape, (Shape{3, 32}));
    }

    void splitFoldersAreUsedAsSuch() {
        const test::Scratch scratch;
        writePictures(scratch, "train/");
        writePictures(scratch, "test/", 9);
        for (const Index trained : {30, 36}) {
            const DataOffer offer = offerData({scratch / "pictures"});
            Recipe recipe = suggestRecipe(offer);
            recipe.augment = true;
            writeExperiment(offer, recipe, scratch / "e.toml");
            const DataInfo fields = trainerOf(scratch / "e.toml")->data()->info();
            QVERIFY(fields[0].augmented);
            QCOMPARE(fields[1].classNames, Names({"b", "g", "r"}));
            QCOMPARE(fields[1].trainCount, trained);
            QCOMPARE(fields[1].validationCount, 6);
            writePictures(scratch, "val/", 6);
        }
    }

    void imagesWithMasksTrain() {
        const test::Scratch scratch;
        for (int index = 0; index < 12; ++index) {
            QImage mask(9, 8, QImage::Format_Indexed8);
            mask.setColorTable({qRgb(0, 0, 0), qRgb(200, 0, 0), qRgb(0, 200, 0)});
            for (int i = 0; i < 72; ++i) {
                mask.setPixel(i % 9, i / 9, static_cast<uint>((i / 18 + index) % 3));
            }
            mask.save(qtPath(scratch.write(fmt::format("cells/masks/{}_mask.png", index), "")));
            mask.convertToFormat(QImage::Format_RGB32)
                .save(qtPath(scratch.write(fmt::format("cells/images/{}.png", index), "")));
        }
        for (const char* picked : {"cells", "cells/images"}) {
            const DataOffer offer = offerData({scratch / picked});
            QCOMPARE(offer.items.at(1).classes, 3);
            writeExperiment(offer, suggestRecipe(offer), scratch / "e.toml");
        }
        QVERIFY(lossLeft(*trainerOf(scratch / "e.toml"), 25) < 0.9);
    }

    void foldersOfSoundTrain() {
        const test::Scratch scratch;
        for (int index = 0; index < 10; ++index) {
            writeTone(scratch, fmt::format("pairs/noisy/{}.wav", index), index, true);
            writeTone(scratch, fmt::format("pairs/clean/{}.wav", index), index, false);
            writeTone(scratch, fmt::format("songs/{}/mixture.wav", index), index, true);
            writeTone(scratch, fmt::format("songs/{}/vocals.wav", index), index, false);
            writeTone(scratch, fmt::format("notes/{}/{}.wav", index % 2, index), index, true);
        }
        for (const auto& [folder, target] :
             {std::pair("pairs", "clean"), {"songs", "vocals"}, {"notes", "subfolder"}}) {
            const DataOffer offer = offerData({scratch / folder});
            Recipe recipe = suggestRecipe(offer);
            QCOMPARE(offer.items[recipe.target].name, target);
            for (const Recipe::Model model : startersFor(offer, recipe)) {
                recipe.model = model;
                writeExperiment(offer, recipe, scratch / "e.toml");
                // An SI-SDR loss is below zero, and so grows in size as it falls.
                const float left = lossLeft(*trainerOf(scratch / "e.toml"), 12);
                QVERIFY2(recipe.classify ? left < 1 : left > 1.2F, folder);
            }
        }
    }

    void eachOutputGetsItsOwnTarget() {
        const test::Scratch scratch;
        auto model = std::make_shared<ImportedModel>(*pretrained());
        const Experiment two = parseExperiment(R"(format = 1
[data.train]
input = { generate = "normal", shape = [2] }
[model]
layers = [
  { name = "body", type = "dense", units = 8, input = "input" },
  { name = "sort", type = "dense", units = 2 },
  { name = "price", type = "dense", units = 1, input = "body" },
]
[[loss]]
name = "error"
type = "mse"
prediction = "sort"
target = 0
)",
                                               "/model.toml");
        *model = {two.document,
                  weightsDrawnFor(two),
                  {{"input", {2}}},
                  {{"sort", {2}, "sort"}, {"price", {1}, "price"}}};
        const DataOffer offer = offerData({writeHouses(scratch)});
        Recipe recipe{{1, 3}, 5, true, Recipe::Model::Imported, Recipe::Scaling::Standardize,
                      model};
        recipe.otherTargets = otherTargetsFor(offer, recipe);
        writeExperiment(offer, recipe, scratch / "e.toml");
        const Experiment written = loadExperiment(scratch / "e.toml");
        QCOMPARE(written.losses.size(), 2U);
        QCOMPARE(written.losses[1].table.at("prediction").asString(), "price");
        QCOMPARE(written.data.train.back().source.at("columns").asNames(), Names{"price"});
    }

    void theDialogAsksWhatTheTableLeavesOpen() {
        const test::Scratch scratch;
        std::string text = "day,size,kind\n";
        for (int row = 0; row < 40; ++row) {
            text +=
                fmt::format("0{}/02/2020,{},{}\n", 1 + row % 9, row == 3 ? "" : std::to_string(row),
                            row < 2   ? "NA"
                            : row < 7 ? "\xEF\xB8\xF1"
                                      : "\xEA\xEE\xF2");
        }
        NewExperimentDialog dialog;
        dialog.show();
        dialog.pickData({scratch.write("pets.data", text)});
        const auto* verdict = dialog.findChild<Banner*>("verdict");
        for (const auto& [key, answer] : {std::pair("encoding", "Cyrillic"),
                                          {"date", "Dates give the day"},
                                          {"missing", "NA means"}}) {
            EVENTUALLY_EQUAL(dialog.findChild<QComboBox*>(key) != nullptr, true);
            QVERIFY(!test::press(dialog, "create"));
            choose(dialog, key, answer);
            EVENTUALLY_EQUAL(verdict->tone(), Banner::Tone::Good);
            if (auto* balance = dialog.findChild<QCheckBox*>("balance"); !balance->isChecked()) {
                QVERIFY(balance->isVisible());
                QTest::keyClick(balance, Qt::Key_Space);
            }
            QVERIFY(test::press(dialog, "create"));
        }
        EVENTUALLY_EQUAL(dialog.result(), QDialog::Accepted);
        const auto trainer = trainerOf(dialog.file());
        QCOMPARE(trainer->data()->info()[1].classNames, Names({"кот", "пёс"}));
        QCOMPARE(trainer->data()->info()[1].validationCount, 8);
        QVERIFY(trainer->experiment().data.stratify);
        QCOMPARE(trainer->experiment().losses[0].table.at("class_weights").asString(), "balanced");
    }

    void aBlankExperimentNeedsNoData() {
        const test::Scratch scratch;
        NewExperimentDialog dialog;
        dialog.show();
        const test::Answer file(qtPath(scratch / "mine.toml"));
        QVERIFY(test::press(dialog, "blank"));
        EVENTUALLY_EQUAL(dialog.result(), QDialog::Accepted);
        QVERIFY(lossLeft(*trainerOf(scratch / "mine.toml"), 200) < 0.9);
    }

    void theDialogLeadsFromDataToARun() {
        test::Bench bench;
        NewExperimentDialog dialog;
        dialog.show();
        const auto* verdict = dialog.findChild<Banner*>("verdict");
        QVERIFY(!test::press(dialog, "train"));
        dialog.pickData({bench.scratch.write("broken.npy", "nonsense")});
        EVENTUALLY_EQUAL(verdict->tone(), Banner::Tone::Danger);
        VERIFY_CONTAINS(verdict->message(), "broken.npy");

        const test::Answer file(qtPath(writeHouses(bench.scratch)));
        QVERIFY(test::press(dialog, "pickFiles"));
        EVENTUALLY_EQUAL(verdict->tone(), Banner::Tone::Good);
        QTest::keyClick(dialog.findChild<QComboBox*>("target"), Qt::Key_Up);
        auto* inputs = dialog.findChild<QTreeWidget*>("inputs");
        inputs->setCurrentItem(inputs->topLevelItem(5));
        QTest::keyClick(inputs, Qt::Key_Space);

        bench.scratch.write("houses.toml", "precious");
        const test::Answer keep("Cancel");
        QVERIFY(test::press(dialog, "train"));
        QVERIFY(keep.given() && dialog.isVisible());
        QCOMPARE(readFile(bench.scratch / "houses.toml", 100), "precious");
        const test::Answer replace("Replace");
        QVERIFY(test::press(dialog, "train"));
        EVENTUALLY_EQUAL(dialog.result(), QDialog::Accepted);
        QVERIFY(dialog.startTraining());
        QVERIFY(bench.changesRun([&] { bench.controller.opener().open(dialog.file()); }));
        QCOMPARE(bench.controller.outline().losses[0].type, "mse");
        QCOMPARE(bench.controller.run().data->info().size(), 2U);
        QVERIFY(bench.trainTo(3));
    }
};

QTEST_MAIN(NewExperimentTest)
#include "new_experiment_test.moc"
