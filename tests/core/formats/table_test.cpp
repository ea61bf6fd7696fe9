#include "core/base/random.h"
#include "core/base/tensor.h"
#include "core/formats/cell_range.h"
#include "core/formats/cell_text.h"
#include "core/formats/table_numbers.h"
#include "tests/support/errors.h"

#include <QTest>

using namespace thaw;
using thaw::test::errorOf;

namespace {

/// Row by row. A gap or a word is -7.
Floats tableNumbers(const QByteArray& bytes, const TableOptions& options,
                    const CellOptions& cells = {}) {
    MemorySource source({bytes.data(), static_cast<std::size_t>(bytes.size())}, {"t.csv"});
    const Table table(source, options);
    std::vector<NumberColumn> columns;
    for (const std::string& name : options.wanted.empty() ? table.header() : options.wanted) {
        columns.push_back({table.column(name)});
    }
    readNumbers(table, columns, cells);
    Floats numbers;
    for (Index row = 0; row < table.rowCount(); ++row) {
        for (const NumberColumn& column : columns) {
            const double value = column.values.begin()[row];
            numbers.push_back(std::isnan(value) ? -7 : static_cast<float>(value));
        }
    }
    return numbers;
}

Index rowsOf(std::string_view text, const TableOptions& options = {}) {
    MemorySource source(text, {"t.csv"});
    return Table(source, options).rowCount();
}

void addTable(const char* name, const QByteArray& bytes) {
    QTest::newRow(name) << bytes;
}

} // namespace

class TableTest : public QObject {
    Q_OBJECT

private slots:
    void savedTablesReadAlike_data() {
        QTest::addColumn<QByteArray>("bytes");
        addTable("clean", "größe,b\n1.5,-2\n1234.25,4\n");
        addTable("mark and CRLF", "\xEF\xBB\xBFgröße,b\r\n1.5,-2\r\n1234.25,4");
        addTable("CR", "größe,b\r1.5,-2\r1234.25,4\r");
        addTable("accounts", "größe,b\n$1.50,(2)\n\"$1,234.25\",400%\n");
        addTable("full width", "größe,b\n１．５,－２\n１２３４．２５,４\n");
        addTable("euros", "größe;b\n1,50 €;2-\n1.234,25 €;4\n");
        addTable("totals", "größe,b\n1.5,-2\n1234.25,4\n,\nSumme,2\nSource: own count\n");
        addTable("header again", "größe,b\n1.5,-2\ngröße,b\n1234.25,4\n");
        const QString wide =
            QChar(0xFEFF) + QString::fromUtf8("größe\tb\r\n1,5\t-2\r\n1234,25\t4\r\n");
        addTable("UTF-16",
                 QByteArray(reinterpret_cast<const char*>(wide.utf16()), wide.size() * 2));
        addTable("decomposed accents", "gro\u0308ße,b\n1.5,-2\n1234.25,4\n");
        addTable("case and spaces", " GRÖSSE\u00A0, B \n 1.5 , \u22122\n+1234.25, 4e0\n");
        addTable("quotes", "\"größe\",\"b\"\n\"1,5\",\"-2\"\n\"1.234,25\",\"4\"\n");
        addTable("thousands", "größe;b\n1,5;-2\n1\u202F234,25;4\n");
        addTable("title", "Sizes, measured; in 2020\n\ngröße,b\n1.5,-2\n1234.25,4\n");
        addTable("padded title", "Sizes;\n;\ngröße;b\n1,5;-2\n;\n  \n1234,25;4\n;\n");
        addTable("separator line", "sep=;\ngröße;b;\n1.5;-2;\n1234.25;4;\n");
        addTable("spaces", "# größe  b\n1.5  -2\n1234.25  4\n");
    }

    void savedTablesReadAlike() {
        QFETCH(QByteArray, bytes);
        const Floats expected{1.5, -2, 1234.25, 4};
        QCOMPARE(tableNumbers(bytes, {.wanted = {"größe", "b"}}), expected);
        QCOMPARE(tableNumbers(bytes, {.wanted = {"größe"}}), Floats({1.5, 1234.25}));
        QCOMPARE(tableNumbers(bytes, {}), expected);
    }

    void faultsNameRowAndColumn_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("message");
        const auto add = [](const char* bytes, const char* message) {
            QTest::newRow(message) << QByteArray(bytes) << QString(message);
        };
        add("a,b\n1,2\n\xF6,3\n", R"(t.csv: row 3: expected text in UTF-8, found other bytes)");
        add("a,b\n\xEA,1\n", R"(encoding = "windows-1252")");
        add("a,b\n01/02/2020,1\n", R"(date = "%d/%m/%Y" or date = "%m/%d/%Y")");
        add("a,b\n13/02/2020,1\n14/02/2020,1\n02/13/2020,1\n",
            R"(row 4, column "a": expected a date)");
        add("a;b\n950;1\n1,200;2\n", R"(row 3, column "a": "1,200" may mean 1200 or 1.2)");
        add("a,b\n0.5,1\n\"3,125\",2\n", R"("3,125" may mean)");
        add("a,b\n1,2\n1,5,2\n", "row 3: it has 3 cells and the table 2");
        add("a,b,c\n1,2,3\n1,2\n", R"(row 3, column "c": the row ends before it)");
        add("a,b,c\n1,2,\"x\n3,4,y\n5,6,\"z\"\n", "row 2: a cell starts with a quote");
        add("a,b,a\n1,2,3\n", "columns 1 and 3 are both called");
        add("aa,b\n1,2\n", R"(has no column "a" among aa and b)");
        add("a,b\n1,10\n2,20\n3,30\n6,60\n", "row 5: its numbers sum up");
        add("a,b\n1,2\n3,4\n\nc,d,e\n", R"(range = "A1:B3")");
        add("a,b,c\n1,2,3\n4,5,6\nthe,end\n",
            R"(found 2; if the row is no example, say range = "A1:C3")");
        add("a,b,c\n1,2,x\n4,5,x\n,,rounded\n", R"(range = "A1:C3" or range = "A1:C4")");
        add("a,b\n2024-02-27,5\n2024-02-28,2\n45351,9\n",
            R"(row 4, column "a": expected a date, found "45351")");
        add("a,b\n", "no rows");
        add(" \n", "is empty");
    }

    void faultsNameRowAndColumn() {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, message);
        VERIFY_CONTAINS(errorOf([&] { tableNumbers(bytes, {.wanted = {"a", "b"}}); }), message);
    }

    void onlyTheCellsThatAreUsedSettleAnAmbiguousNumber() {
        const TableOptions first{.wanted = {"a"}};
        QCOMPARE(tableNumbers("a;b\n1,250;0,5\n", {}), Floats({1.25, 0.5}));
        QCOMPARE(tableNumbers("a;b\n1.250;1.000,5\n", {}), Floats({1250, 1000.5}));
        QCOMPARE(tableNumbers("a,b\n1.250,\"1,5\"\n", first), Floats({1.25}));
        QCOMPARE(tableNumbers("a;b\n1.250;1\n", first, {.decimal = ','}), Floats({1250}));
        const char* lists = "a,b\n\"1,000\",\"1,2\"\n950,3\n";
        VERIFY_CONTAINS(errorOf([&] { tableNumbers(lists, first); }), "may mean 1000 or 1");
        QCOMPARE(tableNumbers(lists, first, {.decimal = '.'}), Floats({1000, 950}));
    }

    void aStatedEncodingYieldsOnlyToAMark() {
        const TableOptions cyrillic{.encoding = "windows-1251", .wanted = {"кот"}};
        QCOMPARE(tableNumbers("\xEA\xEE\xF2\n1\n", cyrillic), Floats({1}));
        QCOMPARE(tableNumbers("\xEF\xBB\xBFкот\n1\n", cyrillic), Floats({1}));
        VERIFY_CONTAINS(errorOf([] { rowsOf({"a\0\n\0", 4}); }), "encoding");
    }

    void everyDigitIsReadAsTheLibraryReadsIt() {
        std::string text = "a\n-\n.5\n5.\n-0\n1e-3\n1.2.3\n";
        for (std::uint64_t i = 0; i < 2000; ++i) {
            text += fmt::format("{:.{}f}\n", Random(0).normal(i) * std::pow(10.0, i % 9), i % 13);
        }
        MemorySource source(text);
        const Table table(source, {.separator = ',', .header = true});
        std::vector<NumberColumn> columns{{0}};
        readNumbers(table, columns, {});
        for (Index row = 0; row < table.rowCount(); ++row) {
            const std::optional<double> expected = plainNumber(table.cell(row, 0));
            const double got = columns[0].values.begin()[row];
            QVERIFY(expected ? got == *expected : std::isnan(got));
        }
    }

    void gapsAreNoNumbers() {
        QCOMPARE(tableNumbers("a,b\n,NA\nn/a,#DIV/0!\nnull,?\n1,NaN\n", {}),
                 Floats({-7, -7, -7, -7, -7, -7, 1, -7}));
        QCOMPARE(tableNumbers("a\n1\n\n5\n\"\"\n\n", {}), Floats({1, -7, 5, -7}));
        QCOMPARE(tableNumbers("a\n1\n-999\n", {}, {.missing = Names{"-999"}}), Floats({1, -7}));
    }

    void aNumberThatMeansAGapIsKnownByItsValue() {
        const CellOptions codes{.missing = Names(), .missingNumbers = {-200, 9999}};
        QCOMPARE(tableNumbers("a,b\n-200,-200.0\n-2e2,9.999\n3.5,-200.000\n", {}, codes),
                 Floats({-7, -7, -7, 9.999F, 3.5, -7}));
        QCOMPARE(tableNumbers("a;b\n-200,0;9.999\n1,5;4\n", {}, codes), Floats({-7, -7, 1.5, 4}));
        QCOMPARE(tableNumbers("a\n1970-01-02\n-200.0\n", {}, codes), Floats({1, -7}));
    }

    void linesThatStartWithAHashAreRemarks() {
        const Floats expected{5, 1.5, 2, 7};
        for (const char* above :
             {"# One\n#\n# Many more words than columns, and \"a quote\n#\n", "#Two words.\n",
              "# 3 4\n\n", "#1,2\n", "# Taken in 2020, at noon\n"}) {
            for (const char* table : {" 5  1.5\n 2  7\n", "5,1.5\n2,7\n", "a;\"b\"\n5;1,5\n2;7\n",
                                      "# a b\n5 1.5\n2 7\n", "#,b\n5,1.5\n2,7\n"}) {
                const QByteArray text = QByteArray(above) + table;
                QVERIFY2(tableNumbers(text, {}) == expected, text);
            }
        }
        QCOMPARE(tableNumbers("# Sizes\n#id\tb\n5\t1.5\n2\t7\n", {.wanted = {"#id", "b"}}),
                 expected);
        QCOMPARE(tableNumbers("# x y\n5 1.5\n2 7\n", {.wanted = {"column 1", "column 2"}}),
                 expected);
        QCOMPARE(rowsOf("#ff0000,5\n#00ff00,2\n#0000ff,9\n"), 3);
    }

    void aHeaderThatIsOneCellShortLeavesAColumnOfRowNames() {
        for (const char* text :
             {"\"a\" \"b\"\n\"1\" 5 1.5\n\"2\" 2 7\n", "Sizes\na,b\nFiat,5,1.5\nFord,2,7\n",
              "a\tb\n17\t5\t1.5\n3\t2\t7\n"}) {
            QCOMPARE(tableNumbers(text, {.wanted = {"a", "b"}}), Floats({5, 1.5, 2, 7}));
            MemorySource source(text);
            QCOMPARE(Table(source, {}).header(), Names({"column 1", "a", "b"}));
        }
        VERIFY_CONTAINS(errorOf([] { rowsOf("a,b\n1.5,9,3\n4.5,5,1\n"); }), R"(range = "A2")");
    }

    void aRangeSaysWhereTheTableLies() {
        const char* text = "a,b,c,d,e\n9,9,9,9,9\nx,a,b,,y\nx,5,1.5\n,2,7,,y\n,7,8.5\n";
        QCOMPARE(tableNumbers(text, {.range = parseRange("B3:C5")}), Floats({5, 1.5, 2, 7}));
        QCOMPARE(tableNumbers(text, {.range = parseRange("$b$4:$c$6")}),
                 Floats({5, 1.5, 2, 7, 7, 8.5}));
        QCOMPARE(tableNumbers("1;2;3\n;a;b\n;5;1,5\n", {.range = parseRange("B2")}),
                 Floats({5, 1.5}));
        VERIFY_CONTAINS(errorOf([&] { rowsOf(text, {.range = parseRange("A9")}); }), "is empty in");
        for (const char* good : {"A1", "Z9:AA10", "C5:XFD1048576"}) {
            QCOMPARE(rangeText(parseRange(good).value()), good);
        }
        for (const char* bad : {"", "A", "5", "A0", "B2:A3", "A3:B2", "A1:", "A1:B2x", "A-1"}) {
            QVERIFY2(!parseRange(bad), bad);
        }
    }

    void datesAreDaysSince1970() {
        for (const char* day : {"1970-02-14", "1970/2/14", "14.02.1970", "2/14/1970", "14/02/70",
                                "14 Feb 1970", "February 14, 1970", "14-Feb-70",
                                "1970-02-14T01:00:00+01:00", "2/14/1970 12:00:00 AM"}) {
            QVERIFY2(tableNumbers("a;b\n" + QByteArray(day) + ";1\n", {}) == Floats({44, 1}), day);
        }
        QCOMPARE(tableNumbers("a\n1969-12-31 18:00\n", {}), Floats({-0.25}));
        QCOMPARE(tableNumbers("a\n01/02/1970\n13/01/1970\n", {}), Floats({31, 12}));
        QCOMPARE(tableNumbers("a\n01/02/1970\n", {}, {.date = "%m/%d/%Y"}), Floats({1}));
        QCOMPARE(tableNumbers("a,b\n19700103,250000\n", {}, {.date = "%Y%m%d"}),
                 Floats({2, 250000}));
    }

    void totalsAreToldByTheirNumbers() {
        const std::string towns = "town,a,b\nUlm,12,1.5\nBonn,30,2.25\nKiel,7,4\n";
        for (const char* closing :
             {"Total,49,7.75\n", "Yhteensä,49,7.75\n", ",49,7.75\n", "Keski,16.33,2.58\n",
              "Sum,49,\nMean,16.3,2.6\nMax,30,4\n", "Min,7,1.5\nTotal,49,7.75\n"}) {
            QVERIFY2(rowsOf(towns + closing) == 3, closing);
        }
        QCOMPARE(rowsOf(towns + "Total,5,3\n"), 4);
        QCOMPARE(rowsOf(towns + "Total,49,7.75\n", {.totals = false}), 4);
        QCOMPARE(rowsOf("a,b\n12.5,301\n7.25,17\n3.5,44\n23.25,362\n"), 3);
        QCOMPARE(rowsOf("grade,score\nGood,9\nPoor,1\nGood,8\nAverage,4\n"), 4);
        QCOMPARE(rowsOf("rooms,price\n1,100000\n2,200000\n3,300000\n"), 3);
        QCOMPARE(rowsOf("item,a,b\nx,10,20\ny,25,10\nTotalt,35,30\n"), 2);
        QCOMPARE(rowsOf("name,a,b\nx,1,10\ny,3,30\nz,2,20\n"), 3);
        QCOMPARE(rowsOf("island,a\nSouth,1\nNorth,3\n,2\n"), 3);
        QCOMPARE(rowsOf("city,a\nUlm,1\nUlm,3\nRio de Janeiro,\n"), 3);
        QCOMPARE(rowsOf("name,a\nx,1\ny,3\nz,2\n"), 3);
    }

    void ordinaryTablesKeepEveryRow() {
        for (std::uint64_t seed = 0; seed < 300; ++seed) {
            const Random random(seed);
            const Index rows = 12 + static_cast<Index>(random.below(0, 30));
            const std::uint64_t width = 1 + random.below(1, 4);
            std::string text =
                seed % 2 == 0 ? "name" + std::string(",a,b,c,d", 2 * width) + '\n' : "";
            for (std::uint64_t row = 0; row < static_cast<std::uint64_t>(rows); ++row) {
                text += fmt::format("n{}", row);
                for (std::uint64_t i = 0; i < width; ++i) {
                    text += fmt::format(",{:.{}f}", random.uniform(9 + 5 * row + i) * 9,
                                        i % 2 + seed % 3);
                }
                text += '\n';
            }
            QVERIFY2(rowsOf(text, {.header = seed % 2 == 0}) == rows, text.c_str());
        }
    }

    void aFirstRowIsAHeaderOnlyIfItIsUnlikeTheRest() {
        QCOMPARE(rowsOf("5.1,3.5,short\n7.0,3.2,long\n6.3,3.3,long\n"), 3);
        QCOMPARE(rowsOf("5.1,red,\n7.0,blue,2\n6.3,red,4\n"), 3);
        QCOMPARE(rowsOf("18.0  8  307.0\t\"a b\"\n15.0  8  350.0\t\"c\"\n"), 2);
        QCOMPARE(rowsOf("p,x\ne,x\np,b\n"), 3);
        QCOMPARE(rowsOf("kind,cap\ne,x\np,b\n"), 2);
        QCOMPARE(rowsOf("2020-01-01,5\n2020-01-02,6\n"), 2);
        QCOMPARE(rowsOf(",0,1\n0,0.5,2\n1,0.7,3\n"), 2);
        for (const char* text :
             {"400,450,500\n0.12,0.31,0.27\n0.43,0.22,0.18\n0.35,0.29,0.41\n",
              "town,2019,2020\nUlm,1500,2700\nBonn,2300,1900\n", "1,2,3\n7,5,9\n4,8,1\n"}) {
            VERIFY_CONTAINS(errorOf([&] { rowsOf(text); }), "header = true or header = false");
        }
        QCOMPARE(rowsOf("town,2019,2020\nUlm,1500,2700\nBonn,2300,1900\n", {.wanted = {"2019"}}),
                 2);
    }

    void oneColumnMayHaveDecimalCommas() {
        QCOMPARE(tableNumbers("a\n1,5\n2,5\n", {.wanted = {"a"}}), Floats({1.5, 2.5}));
        QCOMPARE(tableNumbers("a\n1,5\n2,5\n", {}), Floats({1.5, 2.5}));
    }

    void aTableOfNumbersNeedsNoHeader() {
        QCOMPARE(tableNumbers("1,5\n2,6\n", {}), Floats({1, 5, 2, 6}));
        QCOMPARE(tableNumbers("1,5;7\n2,5;8\n", {.wanted = {"column 2"}}), Floats({7, 8}));
        VERIFY_CONTAINS(errorOf([] { tableNumbers("0,1\n2,6\n", {}); }), "header = true");
        QCOMPARE(tableNumbers("0,1\n2,6\n", {.header = true}), Floats({2, 6}));
        VERIFY_CONTAINS(errorOf([] { tableNumbers("7\n2,6\n3,4\n", {.separator = ','}); }),
                        "row 2");
    }

    void cellsKeepTheirText() {
        MemorySource source("n,kind\n1,\"a, \"\"b\"\"\nc\"\n\n2, é \n");
        const Table table(source, {});
        QCOMPARE(table.cell(0, table.column("Kind")), "a, \"b\"\nc");
        QCOMPARE(table.cell(1, 1), "é");
        QCOMPARE(table.sheetRow(1), 4);
    }

    void wideCharactersFillTwoColumns() {
        QCOMPARE(terminalColumns("a尺寸e\u0301"), 6);
        QCOMPARE(fittedToColumns("a尺寸e", 4), "a尺");
    }

    void randomTablesReadBackInEveryDialect() {
        for (std::uint64_t seed = 0; seed < 200; ++seed) {
            const Random random(seed);
            const char separator = ",;\t"[random.below(0, 3)];
            const bool commas = random.below(1, 2) == 1;
            const char* quote = (commas && separator == ',') || random.below(2, 3) == 0 ? "\"" : "";
            const std::uint64_t width = 1 + random.below(3, 5);
            std::string text = random.below(4, 2) == 0 && width > 1 ? "A title\n\n" : "";
            Floats expected;
            for (std::uint64_t i = 0; i < width * 6; ++i) {
                std::string cell = fmt::format("c{}", i);
                if (i >= width) {
                    cell = fmt::format("{}", expected.emplace_back(random.normal(10 + i) * 100));
                    std::ranges::replace(cell, '.', commas ? ',' : '.');
                }
                text += quote + cell + quote + ((i + 1) % width == 0 ? '\n' : separator);
            }
            QVERIFY2(tableNumbers(QByteArray::fromStdString(text), {}) == expected, text.c_str());
        }
    }
};

QTEST_APPLESS_MAIN(TableTest)
#include "table_test.moc"
