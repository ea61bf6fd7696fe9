#include "core/data/sampler.h"
#include "core/data/survey.h"
#include "tests/core/data/loading.h"
#include "tests/support/array_bytes.h"

#include <QTest>

#include <numeric>
#include <set>

using namespace thaw;
using namespace thaw::test;

namespace {

std::vector<Index> rowsDrawn(Sampler& sampler, std::size_t field, Index first, Index steps) {
    std::vector<Index> all;
    for (Index step = first; step < first + steps; ++step) {
        std::ranges::copy(sampler.rows(field, step), std::back_inserter(all));
    }
    return all;
}

} // namespace

class FieldsTest : public QObject {
    Q_OBJECT

private slots:
    void batchesRunOnAcrossEpochs() {
        Sampler sampler(
            {{.name = "x", .trainCount = 5}, {.name = "z", .trainCount = 3, .independent = true}},
            32, false, 0);
        QCOMPARE(sampler.batchSize(), 3);
        QCOMPARE(rowsDrawn(sampler, 0, 1, 2), std::vector<Index>({3, 4, 0, 1, 2, 3}));
        QCOMPARE(rowsDrawn(sampler, 1, 7, 1), std::vector<Index>({0, 1, 2}));
    }

    void eachEpochIsAFreshPermutation() {
        const DataInfo info{
            {.name = "x", .trainCount = 20},
            {.name = "z", .trainCount = 20, .independent = true},
            {.name = "y", .trainCount = 20},
            {.name = "w", .trainCount = 20, .independent = true, .pairedWith = "z"}};
        Sampler sampler(info, 8, true, 1);
        const std::vector<Index> rows = rowsDrawn(sampler, 0, 0, 5);
        QCOMPARE(std::set(rows.begin(), rows.begin() + 20).size(), 20U);
        QCOMPARE(std::set(rows.begin() + 20, rows.end()).size(), 20U);
        QVERIFY(!std::equal(rows.begin(), rows.begin() + 20, rows.begin() + 20));
        QCOMPARE(rowsDrawn(sampler, 2, 0, 5), rows);
        QVERIFY(rowsDrawn(sampler, 1, 0, 5) != rows);
        QCOMPARE(rowsDrawn(sampler, 3, 0, 5), rowsDrawn(sampler, 1, 0, 5));
        Sampler resumed(info, 8, true, 1);
        QCOMPARE(rowsDrawn(resumed, 0, 2, 3), std::vector(rows.begin() + 16, rows.end()));
        Sampler reseeded(info, 8, true, 2);
        QVERIFY(rowsDrawn(reseeded, 0, 0, 5) != rows);
    }

    void bytesAreScaledAndShapedWhenGathered() {
        const Loading files;
        std::string bytes(72, '\0');
        std::iota(bytes.begin(), bytes.end(), '\x70');
        files.write("x.npy", npyBytes("|u1", "(2, 6, 6)", bytes));
        const auto data = files.load(R"(x = { file = "@/x.npy", scale = 0.5, shape = [-1] })");
        QCOMPARE(data->info()[0].shape, Shape({36}));
        QCOMPARE(data->info()[0].picture, Shape({1, 6, 6}));
        const Floats wrapped = data->examples(Split::Train, 1, 2).at("x").values;
        for (std::size_t i = 0; i < 72; ++i) {
            QCOMPARE(wrapped[i], static_cast<float>(0x70 + (i + 36) % 72) / 2);
        }
    }

    void validationUsesTheTrainingStatistics() {
        const auto data =
            Loading().load("x = { values = [[1, 5], [3, 5]], scale = 2, standardize = true }",
                           "x = { values = [[5, 6]] }");
        QCOMPARE(numbersOf(*data, "x"), Floats({-1, 0, 1, 0}));
        QCOMPARE(numbersOf(*data, "x", Split::Validation), Floats({3, 2}));
        QVERIFY(dataInfoFrom(toValue(data->info())) == data->info());
    }

    void givenStatisticsApplyByChannel() {
        const auto data =
            Loading().load("x = { values = [[[[1, 2]], [[3, 5]]]], mean = [1, 3], std = 2 }");
        QCOMPARE(numbersOf(*data, "x"), Floats({0, 0.5, 0, 1}));
    }

    void splitHoldsOutTheSameRowsOfEachField() {
        const char* fields = "x = { values = [0, 1, 2, 3, 4, 5, 6, 7], standardize = true }\n"
                             "y = { values = [0, 1, 2, 3, 4, 5, 6, 7] }\n"
                             "z = { values = [0, 1, 2, 3, 4, 5, 6, 7] }";
        const auto data = Loading().load(fields, "", 0.25);
        const Floats train = numbersOf(*data, "y");
        Floats all = numbersOf(*data, "y", Split::Validation);
        QCOMPARE(all.size(), 2U);
        QCOMPARE(numbersOf(*data, "z", Split::Validation), all);
        QCOMPARE(data->info()[0].mean[0], std::accumulate(train.begin(), train.end(), 0.0) / 6);
        QVERIFY(numbersOf(*Loading().load(fields, "", 0.25, 1), "y", Split::Validation) != all);
        all.insert(all.end(), train.begin(), train.end());
        QCOMPARE(std::set(all.begin(), all.end()).size(), 8U);
    }

    void labelsAreNumberedInOrder() {
        const Loading files;
        files.write("t.csv", "n,kind\n10,b\n9,B\n10.0,a\n");
        files.write("v.csv", "n,kind\n10,b\n9,c\n");
        const auto data = files.load("n = { file = '@/t.csv', labels = 'n' }\nk = { file = "
                                     "'@/t.csv', labels = 'kind', match_case = true }");
        QCOMPARE(numbersOf(*data, "n"), Floats({1, 0, 1}));
        QCOMPARE(data->info()[1].classNames, Names({"B", "a", "b"}));
        VERIFY_CONTAINS(data->notes().at(0).c_str(), R"("10" and "10.0" are the same number)");
        VERIFY_CONTAINS(errorOf([&] { data->requireIndices(1, 2, "the loss"); }),
                        "its 3 classes are B, a and b");
        VERIFY_CONTAINS(
            files.problem("k = { file = '@/t.csv', labels = 'kind', match_case = true }",
                          "k = { file = '@/v.csv', labels = 'kind' }"),
            R"(v.csv: row 3, column "kind": the class "c" is not in the training data)");
        VERIFY_CONTAINS(files.problem("k = { file = '@/t.csv', labels = 'n', scale = 2 }"),
                        "cannot be scaled");
    }

    void keptClassesNarrowTheFieldsDrawnWithThem() {
        const auto data = Loading().load(
            "x = { values = [10, 11, 12, 13] }\nz = { values = [7], independent = true }\n"
            "y = { values = [0, 1, 2, 0], class_names = ['a', 'b', 'c'], keep_classes = ['c', 0] }",
            "x = { values = [20, 21] }\ny = { values = [1, 0] }\nz = { values = [8] }");
        QCOMPARE(numbersOf(*data, "x"), Floats({10, 12, 13}));
        QCOMPARE(numbersOf(*data, "y"), Floats({1, 0, 1}));
        QCOMPARE(numbersOf(*data, "x", Split::Validation), Floats({21}));
        QCOMPARE(data->info()[2].classNames, Names({"c", "a"}));
    }

    void indicesAreChecked() {
        const auto data = Loading().load("y = { values = [0, 3] }\ns = { values = [0, 1], scale = "
                                         "2 }\nh = { values = [0, 0.5] }");
        const auto problem = [&](std::size_t field, Index count) {
            return errorOf([&] { data->requireIndices(field, count, "the loss"); });
        };
        QCOMPARE(problem(0, 4), "no error");
        VERIFY_CONTAINS(
            problem(0, 3),
            "the loss needs whole numbers from 0 to 2 in field \"y\", found 3 at index 1");
        VERIFY_CONTAINS(problem(1, 4), "cannot be scaled");
        VERIFY_CONTAINS(problem(2, 4), "found 0.5");
    }

    void badFieldsAreNamed_data() {
        QTest::addColumn<QByteArray>("fields");
        QTest::addColumn<QString>("message");
        const auto add = [](const char* fields, const char* message) {
            QTest::newRow(message) << QByteArray(fields) << QString(message);
        };
        add("x = { fiel = 'a' }",
            R"(e.toml:1: unknown key "fiel" in field "x"; did you mean "file"?)");
        add("x = { values = [[1, 2], [3]] }", "must be equally long");
        add("x = { values = [[1, 2], [3, nan]] }", "found NaN at index [1, 1]");
        add("x = { values = [1e30], scale = 1e30 }", "past the range of float32");
        add("x = { values = [] }", "an empty array");
        add("x = { values = [[1, 2]], shape = [3] }", "the shape [3] does not fit");
        add("x = { values = [1] }\ny = { values = [1, 2] }",
            R"(e.toml:2: field "y": it has 2 training examples and "x" has 1)");
        add("x = { labels_of = 'x' }", "in a circle");
        add("x = { values = [1] }\ny = { labels_of = 'x' }", "has no classes");
        add("x = { file = '/usr/share/datasets/fashion-mnist/none.gz' }",
            "package dataset-fashion-mnist");
        add("x = { audio = '/usr/share/asterisk/sounds/it_none', samples = 9 }",
            "asterisk-core-sounds-it-wav");
        add("x = { generate = 'normal', count = 1e9, shape = [1e6] }", "needs 3.6 PiB of memory");
        add("x = { generate = 'normal', turns = 2 }", R"(unknown key "turns")");
    }

    void badFieldsAreNamed() {
        QFETCH(QByteArray, fields);
        QFETCH(QString, message);
        VERIFY_CONTAINS(Loading().problem(fields.constData()), message);
    }

    void validationMustMatchTraining() {
        const char* train = "x = { values = [[1]] }";
        VERIFY_CONTAINS(Loading().problem(train, "x = { values = [[1, 2]] }"),
                        "of shape [1] as in training");
        VERIFY_CONTAINS(Loading().problem(train, "y = { values = [[1]] }"),
                        "[data.train] has no field \"y\"");
        VERIFY_CONTAINS(Loading().problem(train, "", 0.5), "at least two examples");
    }

    void theHashFollowsTheNumbersAndNotThePath() {
        const auto hashOf = [](const char* table) {
            const Loading files;
            files.write("t.csv", table);
            return files.load("x = { file = '@/t.csv', columns = ['a'] }")->info()[0].hash;
        };
        QCOMPARE(hashOf("a\n1\n2\n"), hashOf("b;a\r\n7;1,0\r\n8;2\r\n"));
        QVERIFY(hashOf("a\n1\n2\n") != hashOf("a\n2\n1\n"));
    }

    void generatorsFollowTheSeedAndTheField() {
        const char* fields =
            "a = { generate = 'normal', count = 4000 }\nb = { generate = 'normal', count = 4000 }\n"
            "p = { generate = 'rings', noise = 0, count = 4000 }\nr = { labels_of = 'p' }";
        const auto data = Loading().load(fields, fields);
        const Floats a = numbersOf(*data, "a");
        QVERIFY(std::abs(std::inner_product(a.begin(), a.end(), a.begin(), 0.0) / 4000 - 1) < 0.1);
        QCOMPARE(numbersOf(*Loading().load(fields), "a"), a);
        QVERIFY(numbersOf(*data, "b") != a);
        QVERIFY(numbersOf(*data, "a", Split::Validation) != a);
        QVERIFY(numbersOf(*Loading().load(fields, "", 0, 1), "a") != a);
        const Floats points = numbersOf(*data, "p");
        const Floats rings = numbersOf(*data, "r");
        for (std::size_t i = 0; i < 10; ++i) {
            QCOMPARE(std::hypot(points[2 * i], points[2 * i + 1]), (rings[i] + 1) / 2);
        }
    }

    void loadingCanBeCancelled() {
        const Progress refusing([](std::string_view, double) { return false; });
        QVERIFY_THROWS_EXCEPTION(
            Cancelled, Data::load(Loading().spec("x = { generate = 'voice' }"), refusing));
    }

    void predictionInputsAreTreatedAsInTraining() {
        const Loading files;
        files.write("t.csv", "a,b\n1,10\n3,30\n");
        const DataSpec spec =
            files.spec("x = { file = '@/t.csv', columns = ['a', 'b'], standardize = true }");
        const auto table = files.write("new.csv", "B;A\n40;2\n");
        const Tensor expected{{1, 2}, {0, 2}};
        const DataInfo stored = Data::load(spec)->info();
        QVERIFY(givenAsX(spec, stored, table) == expected);
        remove(files / "t.csv");
        const auto one = files.write("one.npy", npyBytes("<f4", "(2,)", bytesOf<float>({2, 40})));
        QVERIFY(givenAsX(spec, stored, one) == expected);
        const auto wide = files.write("wide.npy", npyBytes("|u1", "(1, 3)", "abc"));
        VERIFY_CONTAINS(errorOf([&] { givenAsX(spec, stored, wide); }), "of shape [2], found [3]");
        QCOMPARE(givenAsX(files.spec("x = { generate = 'normal', shape = [5] }"), {}, wide).shape,
                 Shape({1, 3}));
    }

    void largeOffsetsKeepTheirDigits() {
        const Loading files;
        files.write("t.csv", "t\n1700000001\n1700000003\n");
        files.write("f.npy", npyBytes("<f8", "(2,)", bytesOf<double>({1.7e9 + 1, 1.7e9 + 3})));
        files.write("i.npy", npyBytes("<i8", "(2,)",
                                      bytesOf<std::int64_t>({-1'700'000'003, -1'700'000'001})));
        for (const char* source : {"file = '@/t.csv'", "file = '@/f.npy'", "file = '@/i.npy'",
                                   "values = [1700000001, 1700000003]"}) {
            QCOMPARE(numbersOf(*files.load(fmt::format("x = {{ {}, standardize = true }}", source)),
                               "x"),
                     Floats({-1, 1}));
        }
        const DataSpec spec = files.spec("x = { file = '@/t.csv', mean = 1700000002 }");
        const DataInfo stored = dataInfoFrom(toValue(Data::load(spec)->info()));
        QCOMPARE(givenAsX(spec, stored, files.write("n.csv", "t\n1700000004.5\n")).values,
                 Floats({2.5}));
    }

    void aStratifiedSplitTakesItsShareOfEachClass() {
        std::vector<int> labels(46, 0);
        std::fill_n(labels.begin() + 20, 5, 1);
        labels.back() = 2;
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            DataSpec spec = Loading().spec(
                fmt::format("y = {{ values = [{}] }}", fmt::join(labels, ",")), "", 0.2, seed);
            spec.stratify = "y";
            const Floats held = numbersOf(*Data::load(spec), "y", Split::Validation);
            QCOMPARE(std::ranges::count(held, 0), 8);
            QCOMPARE(std::ranges::count(held, 1), 1);
            QCOMPARE(held.size(), 9U);
        }
        DataSpec spec = Loading().spec("y = { values = [0.5, 1.5] }", "", 0.5);
        spec.stratify = "y";
        VERIFY_CONTAINS(errorOf([&] { Data::load(spec); }), "needs one class for each example");
    }

    void surveysTellWhatATableOffers() {
        const Loading files;
        const TableSurvey survey =
            surveyTable(files.write("t.csv", "Title\nx;kind\n1,5;a\n?;b\n2;a\n"), 1);
        QCOMPARE(survey.rowCount, 3);
        QCOMPARE(survey.firstRows, std::vector<Names>({Names{"1,5", "a"}}));
        QVERIFY(survey.columns[0].numeric && survey.columns[0].gaps == 1);
        QVERIFY(!survey.columns[1].numeric && survey.columns[1].distinct == 2);
    }
};

QTEST_APPLESS_MAIN(FieldsTest)
#include "fields_test.moc"
