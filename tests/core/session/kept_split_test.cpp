#include "core/data/data.h"
#include "core/engine/train/make_trainer.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"

#include <QTest>

#include <set>

using namespace thaw;
using namespace thaw::test;

namespace {

constexpr std::string_view kSplitExperiment = R"(
[data.train]
x = { file = "t.csv", columns = ["x"] }
y = { file = "t.csv", columns = ["y"] }
[model]
layers = [{ name = "out", type = "dense", units = 1, input = "x" }]
[[loss]]
name = "error"
type = "mse"
prediction = "out"
target = "y"
[training]
validation_split = 0.25
)";

std::string tableOf(int first, int rows) {
    std::string text = "x,y\n";
    for (int row = first; row < first + rows; ++row) {
        text += fmt::format("{},{}\n", row, row * row);
    }
    return text;
}

std::set<float> heldOutBy(const Session& session) {
    const Data& data = *session.sequencer().backend().data();
    const Floats x =
        data.examples(Split::Validation, 0, data.info()[0].validationCount).at("x").values;
    return {x.begin(), x.end()};
}

} // namespace

class KeptSplitTest : public QObject {
    Q_OBJECT

    std::unique_ptr<Scratch> m_scratch;
    std::unique_ptr<Session> m_first;
    int m_runs = 0;

    /// A run that starts from the first one's weights, which it gets in the way that the row names.
    std::unique_ptr<Session> goOn(Names overrides) {
        QFETCH_GLOBAL(const QString, key);
        const auto folder = *m_scratch / std::to_string(++m_runs);
        if (!key.isEmpty()) {
            overrides.push_back(key.toStdString());
        }
        const Experiment next = parseExperiment(kSplitExperiment, *m_scratch / "e.toml", overrides);
        const Backend& first = m_first->backend();
        const KeptWeights kept{first.weights(),
                               splitOf(first.experiment().document, first.fields(), 1)};
        return Session::create(makeTrainer, next, folder, kOneThread,
                               key.isEmpty() ? &kept : nullptr);
    }

    void stepAndSave() {
        m_first->step();
        m_first->sequencer().writeWeights(*m_scratch / "w.safetensors");
        writeCheckpoint(*m_scratch / "c.safetensors", m_first->sequencer().checkpoint());
    }

private slots:
    void initTestCase_data() {
        QTest::addColumn<QString>("key");
        QTest::newRow("adopted") << "";
        QTest::newRow("checkpoint") << "training.from_checkpoint=c.safetensors";
        QTest::newRow("checkpoint as weights") << "model.weights=c.safetensors";
        QTest::newRow("weights") << "model.weights=w.safetensors";
    }

    void init() {
        m_first.reset();
        m_scratch = std::make_unique<Scratch>();
        const Scratch& scratch = *m_scratch;
        scratch.write("t.csv", tableOf(0, 40));
        m_first = Session::create(makeTrainer,
                                  parseExperiment(kSplitExperiment, scratch / "e.toml", {"seed=5"}),
                                  scratch / "first", kOneThread);
        stepAndSave();
    }

    void aNewSeedHoldsOutTheSameExamples() {
        auto next = goOn({"seed=6"});
        QVERIFY(heldOutBy(*next) == heldOutBy(*m_first));
        const auto folder = next->folder();
        next.reset();
        QVERIFY(heldOutBy(*Session::resume(makeTrainer, folder)) == heldOutBy(*m_first));
    }

    void theShareMayShrinkButNotGrow() {
        const std::set<float> fewer = heldOutBy(*goOn({"training.validation_split=0.1"}));
        QCOMPARE(fewer.size(), 4);
        QVERIFY(std::ranges::includes(heldOutBy(*m_first), fewer));
        for (const char* change : {"training.validation_split=0.5", "training.split_seed=9"}) {
            QVERIFY_THROWS_EXCEPTION(SeenByWeights, goOn({change}));
        }
    }

    void otherDataMayBeSplitInAnyWay() {
        m_scratch->write("u.csv", tableOf(100, 40));
        QCOMPARE(heldOutBy(*goOn({"data.train.x.file=u.csv", "data.train.y.file=u.csv",
                                  "training.validation_split=0.5"}))
                     .size(),
                 20);
    }

    void aSortedCopyHoldsOutTheSameExamples() {
        std::string text = "y;note;x\n";
        for (int row = 39; row >= 0; --row) {
            text += fmt::format("{};new;{},0\n", row * row, row);
        }
        m_scratch->write("u.csv", text);
        auto next = goOn({"data.train.x.file=u.csv", "data.train.y.file=u.csv"});
        QVERIFY(heldOutBy(*next) == heldOutBy(*m_first));
        const auto folder = next->folder();
        next.reset();
        QVERIFY(heldOutBy(*Session::resume(makeTrainer, folder)) == heldOutBy(*m_first));
    }

    void aTableThatHasGrownHoldsOutOnlyUnseenExamples() {
        m_scratch->write("t.csv", tableOf(0, 60));
        const std::set<float> held = heldOutBy(*goOn({}));
        QCOMPARE(held.size(), 15);
        for (const float x : held) {
            QVERIFY(x >= 40 || heldOutBy(*m_first).contains(x));
        }
    }

    void whatWasSeenIsPassedOnThroughOtherData() {
        const std::set<float> first = heldOutBy(*m_first);
        m_scratch->write("u.csv", tableOf(100, 40));
        m_first = goOn({"data.train.x.file=u.csv", "data.train.y.file=u.csv"});
        stepAndSave();
        m_scratch->write("t.csv", tableOf(20, 20) + tableOf(0, 20).substr(4));
        QVERIFY(heldOutBy(*goOn({})) == first);
    }

    void namedValidationExamplesAreUnseenToo() {
        const Names named{"training.validation_split=0", "data.validation.x.file=v.csv",
                          "data.validation.y.file=v.csv"};
        m_scratch->write("v.csv", tableOf(36, 20));
        const std::set<float> held = heldOutBy(*goOn(named));
        QVERIFY(held.size() >= 16 && held.size() < 20);
        for (const float x : held) {
            QVERIFY(x >= 40 || heldOutBy(*m_first).contains(x));
        }
        m_scratch->write("v.csv", tableOf(0, 40));
        VERIFY_CONTAINS(errorOf([&] { goOn(named); }), "have trained on 30 of these 40");
    }

    void otherColumnsOfTheSameRowsKeepTheirPlaces() {
        std::string text = "x,y,z\n";
        for (int row = 0; row < 40; ++row) {
            text += fmt::format("{},{},{}\n", row, row * row, row + 0.5);
        }
        m_scratch->write("t.csv", text);
        const std::string other = "data.train.x.columns=['z']";
        for (const float z : heldOutBy(*goOn({other}))) {
            QVERIFY(heldOutBy(*m_first).contains(z - 0.5F));
        }
        QVERIFY_THROWS_EXCEPTION(SeenByWeights, goOn({other, "training.validation_split=0.5"}));
    }

    void weightsOfEarlierFormatsKeepTheirSplit() {
        QFETCH_GLOBAL(const QString, key);
        if (!key.isEmpty()) {
            return;
        }
        const Backend& first = m_first->backend();
        KeptWeights kept{first.weights(), splitOf(first.experiment().document, first.fields(), 1)};
        kept.split->seen = {};
        const auto start = [&](const Names& overrides) {
            return Session::create(
                makeTrainer, parseExperiment(kSplitExperiment, *m_scratch / "e.toml", overrides),
                *m_scratch / std::to_string(++m_runs), kOneThread, &kept);
        };
        // While their data is there, it tells which examples they have seen.
        m_scratch->write("u.csv", tableOf(20, 20) + tableOf(0, 20).substr(4));
        QVERIFY(heldOutBy(*start({"data.train.x.file=u.csv", "data.train.y.file=u.csv"})) ==
                heldOutBy(*m_first));
        const Value document = std::exchange(kept.split->document, {});
        QVERIFY(heldOutBy(*start({"seed=6"})) == heldOutBy(*m_first));
        QVERIFY_THROWS_EXCEPTION(SeenByWeights, start({"training.validation_split=0.5"}));
        kept.split->document = document;
        m_scratch->write("t.csv", tableOf(0, 50));
        VERIFY_CONTAINS(errorOf([&] { start({}); }), "t.csv: gives other examples");
    }
};

QTEST_GUILESS_MAIN(KeptSplitTest)
#include "kept_split_test.moc"
