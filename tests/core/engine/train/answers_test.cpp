#include "core/base/files.h"
#include "core/data/answer_files.h"
#include "core/data/data.h"
#include "core/engine/train/answering.h"
#include "core/engine/train/run_assessment.h"
#include "core/engine/train/trainer.h"
#include "core/formats/array_file.h"
#include "core/formats/sound.h"
#include "core/session/session.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/support/scratch.h"

#include <QTest>

#include <cmath>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

constexpr const char* kPets =
    "a,b,kind\n2,0,cat\n1,0.5,cat\n0,1,cat\n3,1,cat\n0.5,0,dog\n0,2,dog\n";
constexpr const char* kClassFields =
    "x = { file = 't.csv', columns = ['a', 'b'] }\ny = { file = 't.csv', labels = 'kind' }";

/// A model whose layer "seen" gives its input, and is compared with "y".
Experiment passing(const Scratch& scratch, std::string_view fields, std::string_view loss,
                   std::string_view moreLayers = "", std::string_view prediction = "seen") {
    return parseExperiment(fmt::format(R"(format = 1
[data.train]
{}
[model]
layers = [{{ name = "seen", type = "identity", input = "x" }}{}]
[[loss]]
name = "error"
type = "{}"
prediction = "{}"
target = "y"
)",
                                       fields, moreLayers, loss, prediction),
                           scratch / "e.toml");
}

bool near(const Floats& got, const Floats& expected) {
    return std::ranges::equal(got, expected, [](float a, float b) {
        return std::abs(a - b) <= 2e-6 * (1 + std::abs(b));
    });
}

} // namespace

class AnswersTest : public QObject {
    Q_OBJECT

    fs::path m_stored = sourceFolder() / "tests/core/session/format-1/data";

    /// A checkpoint of Thaw 1.0, with its fields pointed at the files beside it.
    RunOptions moved(const Names& moves) const {
        RunOptions options{{.threads = 1}};
        for (const std::string& move : moves) {
            const std::size_t path = move.find('=') + 1;
            options.dataPaths.push_back(move.substr(0, path) +
                                        (m_stored / move.substr(path)).string());
        }
        return options;
    }

    Answers storedAnswers(const std::string& name, const Names& moves,
                          const std::string& layer) const {
        const RunOptions options = moved(moves);
        const TrainedModel model =
            trainedModel(makeTrainer, {m_stored / (name + ".safetensors")}, options);
        return answer({model.experiment, model.data, model.weights},
                      {{"x", options.dataPaths[0].substr(2)}}, layer);
    }

private slots:
    void answersCarryIdentifiersAndWarnOfFarInputs() {
        const Scratch scratch;
        scratch.write("t.csv", kPets);
        const auto file = scratch.write("new.csv", "tag,a,b\n=1+1,1,1\nrex,2500,2\ntom,4,0\n");
        const Answers answers =
            answer({passing(scratch, kClassFields, "cross_entropy")}, {{"x", file}}, "");
        QCOMPARE(answers.warnings.size(), 1);
        VERIFY_CONTAINS(
            answers.warnings[0].c_str(),
            "column \"a\": 1 of 3 examples lies far outside the training range of 0 to 3, "
            "as far as 2500 (example 3)");
        writeAnswers(scratch / "out.csv", answers);
        const std::string text = readFile(scratch / "out.csv", 1000);
        VERIFY_CONTAINS(text.c_str(), "probability/dog,tag\n");
        VERIFY_CONTAINS(text.c_str(), ",3,cat,1,0,rex\n");
        QVERIFY(text.find(",=1+1") == std::string::npos);
    }

    void voidPixelsTeachNothingAndMasksGetTheirImagesSize() {
        const Scratch scratch;
        makeFolders(scratch / "in");
        makeFolders(scratch / "masks");
        writePng(scratch / "in/a.png", {2, 6, 1, std::vector<std::uint8_t>(12)});
        writePng(scratch / "masks/a.png", {1, 3, 1, {0, 255, 1}});
        for (const bool binary : {false, true}) {
            const Experiment experiment = parseExperiment(
                fmt::format(R"(format = 1
                data.train.x = {{ images = "in", size = [1, 3] }}
                data.train.y = {{ masks = "masks" }}
                model.layers = [{{ name = "flat", type = "reshape", shape = [1, 3{0}], input = "x" }},
                                {{ name = "p", type = "parameter", shape = [1, 3{1}] }},
                                {{ name = "out", type = "add", input = ["flat", "p"] }}]
                loss = [{{ name = "error", type = "{2}cross_entropy", prediction = "out", target = "y" }}]
                )",
                            binary ? "" : ", 1", binary ? "" : ", 2", binary ? "binary_" : ""),
                scratch / "e.toml");
            Trainer trainer(experiment, Data::load(experiment.data));
            QVERIFY(near(trainer.probeGradients("p").at("p").values,
                         binary ? Floats{0.25, 0, -0.25} : Floats{-0.25, 0.25, 0, 0, 0.25, -0.25}));
            trainer.step();
            QVERIFY(near({trainer.row()[0]}, {std::log(2.0F)}));
            const Answers answers = answer({experiment, trainer.fields(), trainer.weights()},
                                           {{"x", scratch / "in"}}, "");
            QCOMPARE(pictureOfAnswer(answers, 0).indices,
                     (std::vector<std::uint8_t>{0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 1}));
        }
    }

    void numbersComeInTheTargetsUnits() {
        const Scratch scratch;
        const fs::path table =
            scratch.write("t.csv", "rooms,price\n1,100000\n2,200000\n3,300000\n");
        for (const auto& [keys, expected] :
             {std::pair("standardize = true", Floats{100000, 200000, 300000}),
              {"scale = 0.5, mean = 10, std = 0.81649658", {18, 20, 22}}}) {
            const Answerer model{passing(
                scratch,
                fmt::format("x = {{ file = 't.csv', columns = ['rooms'], standardize = true }}\n"
                            "y = {{ file = 't.csv', columns = ['price'], {} }}",
                            keys),
                "mse")};
            QVERIFY(near(answer(model, {{"x", table}}, "").numbers.values, expected));
            QVERIFY(near(answer(model, {{"x", table}}, "seen").numbers.values,
                         {-1.224745F, 0, 1.224745F}));
        }
    }

    void aClassifierGivesClassesAndProbabilities() {
        const Scratch scratch;
        scratch.write("t.csv", kPets);
        const fs::path rows = scratch.write("new.csv", "b,a\n0,2\n\n1,0\n");
        const char* softmax = R"(, { name = "out", type = "softmax" })";
        const char* blended = R"(, { name = "shares", type = "softmax" },
            { name = "twice", type = "stack", input = ["shares", "shares"], axis = 1 },
            { name = "out", type = "mean", axis = 1 })";
        for (const Experiment& experiment :
             {passing(scratch, kClassFields, "cross_entropy"),
              passing(scratch, kClassFields, "cross_entropy", softmax),
              passing(scratch, kClassFields, "cross_entropy", softmax, "out"),
              passing(scratch, kClassFields, "cross_entropy", blended, "out")}) {
            const Answers answers = answer({experiment}, {{"x", rows}}, "");
            QCOMPARE(answers.classes, Names({"cat", "dog"}));
            QCOMPARE(answers.examples, Names({"2", "4"}));
            QVERIFY(
                near(answers.probabilities.values, {0.880797F, 0.119203F, 0.268941F, 0.731059F}));
        }
        const Answers binary = answer(
            {passing(
                scratch,
                "x = { file = 't.csv', columns = ['a'] }\ny = { file = 't.csv', labels = 'kind' }",
                "binary_cross_entropy")},
            {{"x", rows}}, "");
        QVERIFY(near(binary.probabilities.values, {0.119203F, 0.880797F, 0.5, 0.5}));
    }

    void picturesAndSoundsComeAsFiles() {
        const Scratch scratch;
        const auto writeAll = [&](const Experiment& experiment, const char* folder) {
            writeAnswerFiles(
                scratch / "answers" / folder,
                answer({experiment}, {{"x", scratch / folder}}, "", {}, {}, Purpose::MakingFiles));
        };
        const std::vector<float> sound{0.5, -0.5, 0.25, 0.125, -0.25};
        writeWav(scratch.write("s/deep/a.wav", ""), sound, 8000);
        const Experiment hearing = passing(
            scratch, "x = { audio = 's', samples = 2 }\ny = { audio = 's', samples = 2 }", "mse");
        writeAll(hearing, "s");
        QCOMPARE(readSound(scratch / "answers/s/deep/a.wav", 8000), sound);
        VERIFY_CONTAINS(errorOf([&] { writeAll(hearing, "s"); }), "missing or empty");

        const Image colours{1, 2, 3, {0, 200, 9, 7, 8, 255}};
        writePng(scratch.write("p/a.png", ""), colours);
        writeAll(passing(scratch, "x = { images = 'p' }\ny = { images = 'p' }", "mse"), "p");
        QCOMPARE(readImage(scratch / "answers/p/a.png").pixels, colours.pixels);

        writePng(scratch.write("q/a.png", ""), colours);
        const char* last = R"(, { name = "last", type = "transpose", axes = [0, 2, 3, 1] })";
        writeAll(passing(scratch, "x = { images = 'q' }\ny = { masks = 'q' }", "cross_entropy",
                         last, "last"),
                 "q");
        QCOMPARE(readImage(scratch / "answers/q/a.png").indices, (std::vector<std::uint8_t>{1, 2}));
    }

    void namesStayTextInACsv() {
        const Scratch scratch;
        writeAnswers(scratch / "p.CSV", {"=out",
                                         {{2, 2}, {0.1F, 2, 3, -4}},
                                         {"a,b.png", "7"},
                                         {"-1", "=x"},
                                         {{2, 2}, {1, 0, 0.25, 0.75}}});
        QCOMPARE(readFile(scratch / "p.CSV", 200),
                 "'=out_0,'=out_1,example,class,probability/-1,probability/"
                 "=x\n0.1,2,\"a,b.png\",-1,1,0\n3,-4,7,'=x,0.25,0.75\n");
        VERIFY_CONTAINS(errorOf([] { checkPredictionFile("p.txt"); }),
                        ".npy, .csv or .safetensors");
    }

    void aRunIsJudgedOnOtherExamplesWithoutItsOwn() {
        const Scratch scratch;
        scratch.write("t.csv", kPets);
        Session::create(makeTrainer, passing(scratch, kClassFields, "cross_entropy"),
                        scratch / "run")
            ->close();
        remove(scratch / "t.csv");
        VERIFY_CONTAINS(errorOf([&] { assessRun({scratch / "run"}, {}); }), "--input FIELD=FILE");
        const fs::path test = scratch.write("test.csv", kPets + std::string("9,1,\n"));
        const Assessment judged = assessRun({scratch / "run"}, {{"x", test}}).assessment;
        const Assessment::OfLoss& error = judged.losses.at(0);
        QCOMPARE(judged.examples, 6);
        QVERIFY(std::abs(error.loss - 0.5237) < 1e-4);
        QCOMPARE(error.count(0, 1), 1);
        QCOMPARE(error.worst.at(0).example, "4");
        QCOMPARE(error.worst.at(0).answered, "dog (73%)");
        writeAssessment(scratch / "r.csv", judged);
        const QString text = QString::fromStdString(readFile(scratch / "r.csv", 1000));
        VERIFY_CONTAINS(text, "loss/error,accuracy/error,precision/error/cat,recall/error/"
                              "cat,precision/error/dog,recall/error/dog\n");
        VERIFY_CONTAINS(text, ",0.6666667,0.75,0.75,0.5,0.5\n");
    }

    void aRunIsJudgedOnItsValidationExamples() {
        const Scratch scratch;
        const char* fields =
            "x = { values = [[1]] }\ny = { values = [[1]], scale = 0.5 }\n[data.validation]\n"
            "x = { values = [[1], [2], [3]] }\ny = { values = [[2], [10], [4]] }";
        Session::create(makeTrainer, passing(scratch, fields, "mse"), scratch / "run")->close();
        const Assessment::OfLoss error = assessRun({scratch / "run"}, {}).assessment.losses.at(0);
        QVERIFY(std::abs(error.loss - 10 / 3.0) < 1e-6 && error.classes.empty());
        QCOMPARE(error.worst.at(0).size, 6);
        QCOMPARE(error.worst.at(0).expected + " " + error.worst.at(0).answered, "10 4");
    }

    void whatFormat1ReadRightlyKeepsItsBits() {
        const Scratch scratch;
        for (const auto& [name, moves] :
             std::map<std::string, Names>{{"pets", {"x=pets.csv"}},
                                          {"all", {"x=all.csv"}},
                                          {"pictures", {"x=pictures"}},
                                          {"noisy", {"x=noisy", "y=clean"}}}) {
            auto session = Session::fromCheckpoint(makeTrainer, m_stored / (name + ".safetensors"),
                                                   scratch / name, moved(moves));
            session->close();
            session.reset();
            QCOMPARE(Session::resume(makeTrainer, scratch / name)->stepsDone(), 2);
            QVERIFY2(storedAnswers(name, moves, "seen").numbers ==
                         readArray(m_stored / (name + ".npy")).toTensor(),
                     name.c_str());
            const TrainedModel now = trainedModel(makeTrainer, {scratch / name});
            const TrainedModel then =
                trainedModel(makeTrainer, {m_stored / (name + ".safetensors")}, moved(moves));
            if (name != "all") { // Its statistics are given, and so kept as they were written.
                QVERIFY(now.data[0].mean == then.data[0].mean &&
                        now.data[0].deviation == then.data[0].deviation);
            }
        }
        VERIFY_CONTAINS(QString::fromStdString(readFile(scratch / "pets/experiment.toml", 10'000)),
                        R"(encoding = "windows-1252")");
    }
};

QTEST_GUILESS_MAIN(AnswersTest)
#include "answers_test.moc"
