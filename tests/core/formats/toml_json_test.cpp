#include "core/base/random.h"
#include "core/formats/json.h"
#include "core/formats/toml.h"
#include "tests/support/errors.h"

#include <QTest>

#include <bit>
#include <cmath>

using namespace thaw;
using thaw::test::errorOf;

namespace {

Value randomTree(const Random& random, int depth) {
    const Names texts{"", "a.b", "q\"uo\\te", "line\nend\r\t\x01\x7F", "größe 尺寸", "# [x", "{"};
    switch (random.below(0, depth > 0 ? 6 : 4)) {
    case 0:
        return random.below(1, 2) == 0;
    case 1:
        return static_cast<std::int64_t>(random.bits(1));
    case 2: {
        const auto number = std::bit_cast<double>(random.bits(1));
        return std::isfinite(number) ? number : 0.1;
    }
    case 3:
        return texts[random.below(1, texts.size())];
    case 4:
        return Value::Array{randomTree(random.derive(1), depth - 1),
                            randomTree(random.derive(2), depth - 1)};
    default:
        Value table;
        for (std::uint64_t i = 0; i < random.below(1, 4); ++i) {
            table.set(texts[random.below(2 + i, texts.size())],
                      randomTree(random.derive(i), depth - 1));
        }
        return table;
    }
}

std::string repeatedText(std::string_view piece, int count) {
    std::string text;
    for (int i = 0; i < count; ++i) {
        text += piece;
    }
    return text;
}

} // namespace

class TomlJsonTest : public QObject {
    Q_OBJECT

private slots:
    void valuesKeepTheirLinesAndOrder() {
        const Value document = parseToml("z = 1\n\n[b]\ny = [\n 1,\n \"two\",\n]\na = 2", "f.toml");
        QCOMPARE(document.asTable()[0].first, "z");
        QCOMPARE(document.at("b").asTable()[1].first, "a");
        QCOMPARE(errorOf([&] { document.at("b").at("y").asIntegers(); }),
                 R"(f.toml:6: "y" must be a whole number, found "two")");
    }

    void savedFormsReadLikeTheCleanOne() {
        const Value clean = parseToml("a = \"é\"\nb = 2\n", "");
        const std::u16string wide = u"\uFEFFa = \"é\"\r\nb = 2\r\n";
        const std::string utf16(reinterpret_cast<const char*>(wide.data()), 2 * wide.size());
        for (const std::string& saved : {std::string("\xEF\xBB\xBF") + "a = \"é\"\r\nb = 2", utf16,
                                         std::string("a = \"\xC3\xA9\"\rb = 2\r")}) {
            QVERIFY(parseToml(saved, "") == clean);
        }
    }

    void brokenTomlNamesTheLineAndTheLikelyCause() {
        VERIFY_CONTAINS(errorOf([] { parseToml("a = 1\nb = “x”", "f.toml"); }), "f.toml:2: ");
        VERIFY_CONTAINS(errorOf([] { parseToml("b = “x”", "f"); }), "curly quotes");
        VERIFY_CONTAINS(errorOf([] { parseToml("b = \"x\nc = 1", "f"); }), "not closed");
        VERIFY_CONTAINS(errorOf([] { parseToml("b = 'x\nc = 1", "f"); }), "not closed");
        VERIFY_CONTAINS(errorOf([] { parseToml("b = { a = 1,\n c = 2 }", "f"); }), "one line");
        VERIFY_CONTAINS(errorOf([] { parseToml(R"(b = "a\data")", "f"); }), "a path with /");
        VERIFY_CONTAINS(errorOf([] { parseToml(R"(b = "C:\Users")", "f"); }), "a path with /");
        VERIFY_CONTAINS(errorOf([] { parseToml({"a\0\0\0\1\2", 6}, "f"); }), "expected text");
    }

    void deepNestingIsRefused() {
        for (const std::string& text :
             {"a = " + repeatedText("[", 100000), repeatedText("a.", 100000) + "a = 1",
              "[" + repeatedText("'a' . ", 100000) + "a]",
              "a = " + repeatedText("{a.b.c=", 30) + "1" + repeatedText("}", 30)}) {
            VERIFY_CONTAINS(errorOf([&] { parseToml(text, "f"); }), "levels deep");
        }
        VERIFY_CONTAINS(errorOf([] { parseJson(repeatedText("[", 100000), "f"); }), "levels deep");
        const std::string harmless = repeatedText("[.", 200);
        QCOMPARE(parseToml("a = '" + harmless + "' # " + harmless, "").at("a").asString(),
                 harmless);
    }

    void brokenJsonIsRefused() {
        VERIFY_CONTAINS(errorOf([] { parseJson(R"({"a": 1, "a": 2})", "f"); }), "given twice");
        VERIFY_CONTAINS(errorOf([] { parseJson(R"({"a": [1, )", "f"); }), "f: expected JSON");
    }

    void whatIsWrittenReadsBackExactly() {
        for (std::uint64_t seed = 0; seed < 500; ++seed) {
            const Value tree = randomTree(Random(seed), 4);
            QVERIFY2(parseToml("v = " + inlineToml(tree), "").at("v") == tree,
                     inlineToml(tree).c_str());
            QVERIFY2(parseJson(jsonText(tree), "") == tree, jsonText(tree).c_str());
        }
    }

    void mangledTextNeverCrashes() {
        const std::string clean = "a.b = \"\"\"x\\u00e9\"\"\"\n[[c]]\nd = [1.5e3, {e = 0x1F}]\n"
                                  "['f g']\nh = 2020-01-02T03:04:05Z # i\n";
        const std::string_view pieces = "[]{}\"'\\.,=#\n\t-+_:0aeTZ \xC3";
        int refused = 0;
        for (std::uint64_t seed = 0; seed < 5000; ++seed) {
            const Random random(seed);
            std::string text = clean;
            for (std::uint64_t i = 0; i < 1 + seed % 3; ++i) {
                text[random.below(i, text.size())] = pieces[random.below(9 + i, pieces.size())];
            }
            text.resize(seed % 5 == 0 ? random.below(20, text.size()) : text.size());
            refused += errorOf([&] { parseToml(text, "f"); }).startsWith("f:") ? 1 : 0;
        }
        QVERIFY(refused > 2500);
    }
};

QTEST_GUILESS_MAIN(TomlJsonTest)
#include "toml_json_test.moc"
