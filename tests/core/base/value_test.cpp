#include "core/base/value.h"
#include "tests/support/errors.h"

#include <QTest>

using namespace thaw;
using thaw::test::errorOf;

class ValueTest : public QObject {
    Q_OBJECT

private slots:
    void errorsNameThePlaceAndTheKey() {
        Value units("many");
        units.locate(std::make_shared<std::string>("a.toml"), 7, "units");
        QCOMPARE(errorOf([&] { units.asInteger(1); }),
                 R"(a.toml:7: "units" must be a whole number of at least 1, found "many")");
    }

    void unknownKeysGetTheNearestSpelling() {
        const Value table(Value::Table{{"untis", 3}});
        VERIFY_CONTAINS(errorOf([&] { table.allowKeys({"bias", "units"}, "a dense layer"); }),
                        R"(unknown key "untis" in a dense layer; did you mean "units"?)");
    }

    void aFarWordIsNotOffered() {
        QCOMPARE(didYouMean("evaluate", {"train", "resume"}).c_str(),
                 "; there are train and resume");
        QCOMPARE(didYouMean("Z", {"A"}).c_str(), "; there is A");
        VERIFY_CONTAINS(didYouMean("rnn", {"A.rnn", "out"}).c_str(), R"(did you mean "A.rnn")");
    }

    void shortFormsAreRecognised() {
        for (const char* word : {"lr", "rate", "learning"}) {
            VERIFY_CONTAINS(didYouMean(word, {"eps", "type", "learning_rate"}).c_str(),
                            "learning_rate");
        }
        VERIFY_CONTAINS(didYouMean("num_heads", {"causal", "heads"}).c_str(), "heads");
    }

    void nestedKeysJoinWithDots() {
        const Value table(Value::Table{{"A", Value(Value::Table{{"out", 2}})}, {"B", 3}});
        QVERIFY(Value(table.flattened()) == Value(Value::Table{{"B", 3}, {"A.out", 2.0}}));
    }

    void namesSelectWholeNodesOnly() {
        QVERIFY(selects("layer1", "layer1.weight"));
        QVERIFY(selects("*", "layer1.weight"));
        QVERIFY(!selects("layer1", "layer10.weight"));
    }
};

QTEST_GUILESS_MAIN(ValueTest)
#include "value_test.moc"
