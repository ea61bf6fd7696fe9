#include "core/base/random.h"
#include "core/formats/cell_text.h"
#include "core/formats/table.h"
#include "tests/support/errors.h"

#include <QTest>

using namespace thaw;
using thaw::test::errorOf;

namespace {

Floats tableNumbers(const QByteArray& bytes, const TableOptions& options) {
    MemorySource source({bytes.data(), static_cast<std::size_t>(bytes.size())}, {"t.csv"});
    const Table table(source, options);
    std::vector<std::size_t> columns;
    for (const std::string& name : options.wanted.empty() ? table.header() : options.wanted) {
        columns.push_back(table.column(name));
    }
    return table.numbers(columns).values;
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
        addTable("Windows-1252", "gr\xF6\xDF"
                                 "e;b\n1,5;-2\n1234,25;4\n");
        const QString wide = QString::fromUtf8("\uFEFFgröße\tb\r\n1,5\t-2\r\n1234,25\t4\r\n");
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
        add("a,b\n\n1,\n", R"(t.csv: row 3, column "b": expected a number, found an empty cell)");
        add("a,b\n1,2\nn/a,3\n", R"(row 3, column "a": expected a number, found "n/a")");
        add("a,b\n1,NaN\n", R"(found "NaN")");
        add("a,b\n1,1e60\n", "too large for float32");
        add("a;b\n1;12,34,5\n", R"(found "12,34,5")");
        add("a;b\n950;1\n1,200;2\n", R"(row 3, column "a": "1,200" may mean 1200 or 1.2)");
        add("a,b\n0.5,1\n\"3,125\",2\n", R"("3,125" may mean)");
        add("a,b\n1,2\n1,5,2\n", "row 3: it has 3 cells and the table 2");
        add("a,b,c\n1,2,3\n1,2\n", R"(row 3, column "c": the row ends before it)");
        add("a,b,c\n1,2,\"x\n3,4,y\n5,6,\"z\"\n", "row 2: a cell starts with a quote");
        add("a,b,a\n1,2,3\n", "columns 1 and 3 are both called");
        add("aa,b\n1,2\n", R"(has no column "a" among aa and b)");
        add("n,a,b\nx,1,2\ny,3,4\nTotal,4,6\n", "row 4: it sums up");
        add("a,b\n", "no rows");
        add(" \n", "is empty");
    }

    void faultsNameRowAndColumn() {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, message);
        VERIFY_CONTAINS(errorOf([&] { tableNumbers(bytes, {.wanted = {"a", "b"}}); }), message);
    }

    void otherCellsSettleAnAmbiguousNumber() {
        const TableOptions first{.wanted = {"a"}};
        QCOMPARE(tableNumbers("a;b\n1,250;0,5\n", first), Floats({1.25}));
        QCOMPARE(tableNumbers("a;b\n1.250;1.000,5\n", first), Floats({1250}));
        QCOMPARE(tableNumbers("a,b\n1.250,\"x\"\n", first), Floats({1.25}));
        QCOMPARE(tableNumbers("a;b\n1.250;1\n", {.decimal = ',', .wanted = {"a"}}), Floats({1250}));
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

    void labelsKeepTheirText() {
        MemorySource source("n,kind\n1,\"a, \"\"b\"\"\nc\"\n2, é \n3,e\u0301\n");
        const Table table(source, {});
        const Table::Labels labels = table.labels(table.column("Kind"));
        QCOMPARE(labels.names, Names({"a, \"b\"\nc", "é"}));
        QCOMPARE(labels.values, Floats({0, 1, 1}));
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
