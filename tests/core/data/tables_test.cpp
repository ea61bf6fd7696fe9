#include "core/base/files.h"
#include "tests/core/data/loading.h"
#include "tests/core/data/workbook_bytes.h"
#include "tests/support/array_bytes.h"
#include "tests/support/paths.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;

class TablesTest : public QObject {
    Q_OBJECT

    Loading m_files;

    /// The numbers of a field on a table with these further keys.
    Floats read(std::string_view table, std::string_view keys = "") const {
        m_files.write("t.data", table);
        return numbersOf(*m_files.load(fmt::format("x = {{ file = '@/t.data'{} }}", keys)), "x");
    }

    QString problem(std::string_view table, std::string_view keys = "") const {
        return errorOf([&] { read(table, keys); });
    }

private slots:
    void gapsBecomeTheMedianAndTextOneColumnAValue() {
        m_files.write("t.csv", "mass,island\n1,South\n,North\n2,South\nNA,\n9,East\n");
        const DataSpec spec = m_files.spec("x = { file = '@/t.csv' }");
        const auto data = Data::load(spec);
        QCOMPARE(numbersOf(*data, "x"),
                 Floats({1, 0, 0, 1, 2, 0, 1, 0, 2, 0, 0, 1, 2, 0, 0, 0, 9, 1, 0, 0}));
        VERIFY_CONTAINS(accountOf(*data, 0),
                        "t.csv: 5 rows found, 5 used, 2 filled in, 0 left out");
        VERIFY_CONTAINS(accountOf(*data, 0), R"(training median: 2 in "mass")");

        const DataInfo stored = dataInfoFrom(toValue(data->info()));
        QVERIFY(stored == data->info());
        const auto other = m_files.write("new", "extra;Island;mass\nx;West;?\ny;North;7\n");
        QCOMPARE(givenAsX(spec, stored, other).values, Floats({2, 0, 0, 0, 7, 0, 1, 0}));
        VERIFY_CONTAINS(
            errorOf([&] { givenAsX(spec, stored, m_files.write("n.csv", "1,South\n2,South\n")); }),
            R"(has no column "mass")");
        VERIFY_CONTAINS(errorOf([&] { givenAsX(spec, {}, other); }), "training gave no median");
    }

    void theMedianIsThatOfTheTrainingRows() {
        m_files.write("t.csv", "a\n1\n2\n4\n8\n16\n32\nNA\nNA\nNA\nNA\nNA\nNA\n");
        for (std::uint64_t seed = 0; seed < 10; ++seed) {
            const auto data = m_files.load("x = { file = '@/t.csv' }\nrow = { values = [0, 1, 2, "
                                           "3, 4, 5, 6, 7, 8, 9, 10, 11] }",
                                           "", 0.25, seed);
            Floats known = numbersOf(*data, "row");
            std::erase_if(known, [](float row) { return row > 5; });
            const float median =
                (std::exp2(known[known.size() / 2]) + std::exp2(known[(known.size() - 1) / 2])) / 2;
            QCOMPARE(numbersOf(*data, "x").back(), median);
        }
    }

    void aLongColumnHasItsExactMedian() {
        std::string table = "a,b\n";
        for (int row = 0; row < 30'000; ++row) {
            table += fmt::format("{},{}\n", row * 7919 % 30'000, row % 2);
        }
        const Floats numbers = read(table + ",?\n");
        QCOMPARE(Floats(numbers.end() - 2, numbers.end()), Floats({14999.5, 0.5}));
    }

    void aGapInATargetLeavesItsExampleOut() {
        m_files.write("t.csv", "a,price,kind\n1,,cat\n2,20,\n3,35,dog\n4,41,#N/A\n5,57,cat\n");
        DataSpec spec =
            m_files.spec("x = { file = '@/t.csv' }\ny = { file = '@/t.csv', columns = ['price'] }\n"
                         "k = { file = '@/t.csv', labels = 'kind' }");
        spec.targets = {"y", "k"};
        const auto data = Data::load(spec);
        QCOMPARE(numbersOf(*data, "x"), Floats({3, 5}));
        QCOMPARE(numbersOf(*data, "y"), Floats({35, 57}));
        VERIFY_CONTAINS(accountOf(*data, 0), "5 rows found, 2 used, 0 filled in, 3 left out");
        VERIFY_CONTAINS(accountOf(*data, 0), R"(left out the column "kind", which is a target)");
        VERIFY_CONTAINS(accountOf(*data, 2), "without a label (rows 3 and 5)");
        VERIFY_CONTAINS(accountOf(*data, 2), "cat (1) and dog (1)");
    }

    void validationColumnsAreMatchedByHeading() {
        m_files.write("t.csv", "age,mass\n30,70\n40,80\n");
        m_files.write("v.csv", "mass,age,years\n60,20,21\n");
        const auto held = [&](std::string_view keys) {
            return numbersOf(*m_files.load("x = { file = '@/t.csv' }",
                                           fmt::format("x = {{ file = '@/v.csv'{} }}", keys)),
                             "x", Split::Validation);
        };
        QCOMPARE(held(""), Floats({20, 60}));
        QCOMPARE(held(", columns = ['mass', 'age']"), Floats({20, 60}));
        QCOMPARE(held(", columns = ['mass', 'years']"), Floats({21, 60}));
        m_files.write("v.csv", "mass,height\n60,20\n");
        VERIFY_CONTAINS(errorOf([&] { held(""); }), R"(v.csv: has no column "age")");
    }

    void whatIsNoDataIsLeftOut() {
        QCOMPARE(read(",a,b\n0,1.5,7\n1,2.5,8\n"), Floats({1.5, 7, 2.5, 8}));
        QCOMPARE(read("Unnamed: 0,a\n17,1.5\n3,2.5\n"), Floats({1.5, 2.5}));
        QCOMPARE(read("\"\",a\n\"Fiat\",1.5\n\"Ford\",2.5\n"), Floats({1.5, 2.5}));
        QCOMPARE(read("name,a,none\nAnn,1,\nBo,5,\n"), Floats({1, 5}));
        QCOMPARE(read("name,a\nAnn,1\nBo,5\n", ", columns = ['name']"), Floats({1, 0, 0, 1}));
        QCOMPARE(read("5.1,3.5,short\n7,3,long\n6,2,long\n", ", columns = ['column 1']"),
                 Floats({5.1F, 7, 6}));
        QCOMPARE(read("day,sold\n1970-01-02,3\n1970-02-01,4\n"), Floats({1, 3, 31, 4}));
    }

    void doubtfulCellsAreNamed() {
        VERIFY_CONTAINS(problem("a\n1\nlow\n2\n"),
                        R"(row 3, column "a": expected a number, found "low")");
        QCOMPARE(read("a\n1\nlow\n2\n", ", missing = ['low']"), Floats({1, 1.5, 2}));
        QCOMPARE(read("a\n1\nlow\n1\n", ", text = ['a']"), Floats({1, 0, 0, 1, 1, 0}));
        VERIFY_CONTAINS(problem("a,b\n1.5 kg,1\n2 kg,2\n"), "a number with a unit");
        VERIFY_CONTAINS(problem("a\n1e60\n"), "too large for float32");
        VERIFY_CONTAINS(problem("a\n1\n", ", encoding = 'klingon'"), "iconv -l");
        std::string many = "a\nx\nx\n";
        for (int i = 0; i < 1000; ++i) {
            many += fmt::format("x{}\n", i);
        }
        VERIFY_CONTAINS(problem(many), "1,001 different texts");
    }

    void doubtfulLabelsAreAskedAbout() {
        const char* regions = "a,k\n1,EU\n5,NA\n3,EU\n";
        VERIFY_CONTAINS(problem(regions, ", labels = 'k'"),
                        R"(row 3, column "k": the label "NA" may be)");
        QCOMPARE(read(regions, ", labels = 'k', missing = []"), Floats({0, 1, 0}));
        QCOMPARE(read(regions, ", labels = 'k', missing = ['NA']"), Floats({0, 0}));
        const char* pets = "a,k\n1,Dog\n5,cat\n4,dog\n";
        VERIFY_CONTAINS(problem(pets, ", labels = 'k'"),
                        R"("Dog" and "dog" differ only in letter case)");
        QCOMPARE(read(pets, ", labels = 'k', match_case = false"), Floats({1, 0, 1}));
        QCOMPARE(read(pets, ", labels = 'k', match_case = true"), Floats({0, 1, 2}));
    }

    void whatTrainingSettledReadsANewRow() {
        m_files.write("t.csv", "gr\xF6sse;day\n1,5;13/01/1970\n");
        const DataSpec spec = m_files.spec("x = { file = '@/t.csv', encoding = 'windows-1252' }");
        const DataInfo stored = Data::load(spec)->info();
        for (const char* text :
             {"grösse;day\n1,250;01/02/1970\n", "gr\xF6sse;day\n1,25;1970-02-01\n"}) {
            QCOMPARE(givenAsX(spec, stored, m_files.write("n.csv", text)).values,
                     Floats({1.25, 31}));
        }
    }

    void predictionPassesOverTheHeaderThatTrainingDid() {
        const auto file =
            m_files.write("t.csv", ",,checked\nred,oak,\nblue,ash,\nred,ash,\nblue,oak,\n");
        const DataSpec spec = m_files.spec("x = { file = '@/t.csv' }");
        const auto data = Data::load(spec);
        QCOMPARE(data->info()[0].trainCount, 4);
        QCOMPARE(givenAsX(spec, data->info(), file).values, numbersOf(*data, "x"));
    }

    void aStoredNumberIsThatWhateverTextStandsBesideIt() {
        const std::string sheet =
            workbookOf("A1'kg B1'size A2=3.125 B2'1,5 A3=2.875 B3'2,125 A4'1,5 B4=4.012");
        QCOMPARE(read(sheet), Floats({3.125, 1.5, 2.875, 2.125, 1.5, 4.012F}));
        const std::string open = workbookOf("A1'a A2=3.125 A3'1,200");
        VERIFY_CONTAINS(problem(open), R"("1,200" may mean 1200 or 1.2)");
        QCOMPARE(read(open, ", decimal = ','"), Floats({3.125, 1.2F}));
        QCOMPARE(read(open, ", decimal = '.', missing = [3.125]"), Floats({1200, 1200}));
    }

    void aWorkbooksEscapesAreCharacters() {
        m_files.write("t.xlsx", workbookOf("A1'k A2'a_x000D_b A3'_x005F_x0041_ A4'c_x000D_ A5'c"));
        QCOMPARE(m_files.load("x = { file = '@/t.xlsx', labels = 'k' }")->info()[0].classNames,
                 Names({"_x0041_", "a\nb", "c"}));
    }

    void aTimeOfDayIsAFractionOfADay() {
        QCOMPARE(read(zipOf({{"content.xml", R"(<?xml version="1.0"?><all><table name="One">
            <table-row><table-cell><p>at</p></table-cell></table-row>
            <table-row><table-cell value-type="time" time-value="PT04H30M00S"><p>04:30</p>
            </table-cell></table-row></table></all>)"}})),
                 Floats({0.1875}));
    }

    void oneArrayOfAnArchiveCanBeGiven() {
        const auto one = [](char number) { return npyBytes("|u1", "(1, 1)", {number}); };
        const std::string file =
            m_files.write("a.npz", zipOf({{"x_train.npy", one(3)}, {"x_test.npy", one(4)}}));
        const DataSpec spec = m_files.spec("x = { file = '@/a.npz', key = 'x_train' }");
        QCOMPARE(givenAsX(spec, {}, file).values, Floats({3}));
        QCOMPARE(givenAsX(spec, {}, file + ":x_test").values, Floats({4}));
    }

    void aFarCellCostsNothing() {
        const Floats expected{5, 1.5, 2, 7};
        const std::string rows = " A2=5 B2=1.5 A3=2 B3=7 ";
        QCOMPARE(read(workbookOf("A1'a B1'b" + rows + "XFD1048576'x")), expected);
        QCOMPARE(read(workbookOf("A1'a B1'b XFD1'x" + rows)), expected);
        const std::string below = workbookOf("A1'a B1'b" + rows + "B1048576=3");
        VERIFY_CONTAINS(problem(below), R"(row 1048576: it lies 1,048,573 rows below the others)");
        QCOMPARE(read(below, ", range = 'A1:B3'"), expected);
    }

    void notesAcrossCellsAreRefusedWithTheRangeThatSettlesIt() {
        const std::string sheet =
            workbookOf("A1'Survey A2'checked B2'in D2'spring A3'see B3'also A4'a B4'b "
                       "A5=12 B5=3.5 A6=15 B6=2.25 A7=9 B7=4 B8'rounded");
        VERIFY_CONTAINS(problem(sheet), R"(say range = "A4:B7")");
        VERIFY_CONTAINS(problem(sheet, ", columns = ['a', 'b']"), R"(say range = "A4:B7")");
        QCOMPARE(read(sheet, ", range = 'A4:B7'"), Floats({12, 3.5, 15, 2.25, 9, 4}));
        VERIFY_CONTAINS(problem(sheet, ", range = '4:7'"), R"(cells such as "A5:F15")");

        const DataSpec spec = m_files.spec("x = { file = '@/t.data', range = 'A4:B6' }");
        const DataInfo trained = Data::load(spec)->info();
        QCOMPARE(givenAsX(spec, trained, m_files / "t.data").values, Floats({12, 3.5, 15, 2.25}));
        QCOMPARE(givenAsX(spec, trained, m_files.write("n.csv", "b,a\n1,2\n")).values,
                 Floats({2, 1}));
    }

    void aCoverSheetIsRefusedWithTheKeyForTheNext() {
        const std::string bytes =
            readFile(sourceFolder() / "tests/core/data/files/shared.xlsx", 100'000);
        VERIFY_CONTAINS(problem(bytes, ", columns = ['n']"), R"(sheet = "Other")");
    }

    void answersCanNameTheirRowsAndKnowTheTrainingRange() {
        m_files.write("t.csv", "a,k\n1,u\n5,v\n3,u\n");
        const DataSpec spec = m_files.spec("x = { file = '@/t.csv', columns = ['a'], scale = 2 }\n"
                                           "y = { file = '@/t.csv', labels = 'k' }");
        const DataInfo trained = dataInfoFrom(toValue(Data::load(spec)->info()));
        QVERIFY(trained[0].least == std::vector{2.0} && trained[0].most == std::vector{10.0});
        const auto file =
            m_files.write("n.csv", "id,k,a,site,mass,name\n007,u,4,n,1.5,Ann\n12,v,2,n,2,Bo\n");
        const std::vector<std::pair<std::string, Names>> expected{{"id", {"007", "12"}},
                                                                  {"name", {"Ann", "Bo"}}};
        QVERIFY(Data::given(spec, trained, {{"x", file}}, Purpose::Predicting)->identifiers() ==
                expected);
    }

    void workbooksReadAlike() {
        for (const char* name : {"shared.xlsx", "inline-1904.xlsx", "sales.ods"}) {
            const std::string bytes =
                readFile(sourceFolder() / "tests/core/data/files" / name, 100'000);
            QCOMPARE(read(bytes), Floats({0.125, 2.5, 1, 0, 0.25, 1, 1.25, 18321, 0, 1, 3.875, 0,
                                          0.6875, 0, 0, 1, 7.5, 1}));
            QCOMPARE(
                m_files.load("x = { file = '@/t.data', labels = 'town' }")->info()[0].classNames,
                Names({"Köln, \"Süd\"", "Ulm"}));
            QCOMPARE(read(bytes, ", sheet = 'Other'"), Floats({4, 5}));
            VERIFY_CONTAINS(problem(bytes, ", sheet = 'Third'"), "among Sales and Other");
            VERIFY_CONTAINS(problem(bytes.substr(0, bytes.size() / 2)), "cut off or damaged");
        }
    }
};

QTEST_APPLESS_MAIN(TablesTest)
#include "tables_test.moc"
