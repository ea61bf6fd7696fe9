#include "core/base/random.h"
#include "core/formats/json.h"
#include "core/steer/catalogue.h"
#include "core/steer/status.h"
#include "tests/support/errors.h"

#include <QTest>

#include <regex>
#include <set>

using namespace thaw;
using namespace thaw::test;

namespace {

/// The head's weight is tied to the first, a loss is called like an objective, and one lies below
/// another.
Outline smallOutline() {
    Outline outline;
    for (const std::string layer : {"A.in", "A.norm", "B.0.norm", "B.10.out"}) {
        const auto first = static_cast<int>(outline.variables.size());
        outline.variables.push_back({layer + ".weight", {2, 2}});
        outline.variables.push_back({layer + ".bias", {2}});
        outline.layers.push_back(
            {.name = layer,
             .bindings = {{layer + ".weight", first}, {layer + ".bias", first + 1}}});
    }
    outline.layers.push_back({.name = "pick", .switchable = true});
    outline.layers.push_back({.name = "head", .bindings = {{"head.weight", 0}}});
    outline.losses = {{"rec"}, {"rec.low"}, {"total"}};
    outline.objectives = {{"total", {0, 1, 2}}, {"critic", {1}}};
    outline.index();
    return outline;
}

/// One or more of each command.
const Names kCommands{"freeze = ['A', '*.bias']",
                      "freeze = 'head'",
                      "unfreeze = ['*.norm']",
                      "train_only = ['B']",
                      "rotate = ['A', ['B.0', 'B.10']], every = 3, start = 1",
                      "rotate = []",
                      "enable = ['*']",
                      "disable = ['rec', 'critic']",
                      "disable = ['objective/total']",
                      "loss_weight = { rec.low = -0.1 }",
                      "learning_rate = 1e-7, objective = 'critic'",
                      "learning_rate = 1",
                      "trains = ['A']",
                      "gradient = { pick = 'straight_through' }",
                      "gradient = { pick = 'none' }",
                      "rate_scale = { A = 0, 'A.in' = 0.25 }",
                      "rate_scale = { '*' = 1 }",
                      "reset_optimizer = ['A']",
                      "reseed = 7",
                      "stop = true"};

} // namespace

class SteeringTest : public QObject {
    Q_OBJECT

    const Outline m_outline = smallOutline();

    Steering after(const std::string& command) const {
        return apply(Steering(m_outline), m_outline, Command::parse(command));
    }

    std::string refusal(const std::string& command) const {
        return errorOf([&] { after(command); }).toStdString();
    }

private slots:
    void everyCommandReadsBackAndHasWords() {
        std::set<const CommandType*> met;
        for (const std::string& text : kCommands) {
            const Command command = Command::parse(text);
            met.insert(&command.type());
            QVERIFY2(Command(parseJson(jsonText(command.table()), "")) == command, text.c_str());
            QVERIFY(!describe(command).empty() && !describe(command, Tense::Order).empty());
        }
        const Command restore = Command::parse("restore = 1500");
        QCOMPARE(describe(restore), "Restored step 1,500");
        VERIFY_CONTAINS(QString::fromStdString(refusal("restore = 'best'")), "by a branch");
        VERIFY_CONTAINS(QString::fromStdString(refusal("restore = 'last'")), R"("best" or)");
        met.insert(&restore.type());
        QCOMPARE(met.size(), commandCatalogue().size());
        QVERIFY(Command::parse("rotate = [['A'], 'B']\nevery = 5") ==
                Command("rotate", Names{"A", "B"}));
    }

    void patternsSelectAcrossDots() {
        QCOMPARE(m_outline.namesOf(after("freeze = '*.bias'").frozen),
                 (Names{"A.in.bias", "A.norm.bias", "B.0.norm.bias", "B.10.out.bias"}));
        QCOMPARE(m_outline.namesOf(after("freeze = 'B.*.norm'").frozen),
                 (Names{"B.0.norm.weight", "B.0.norm.bias"}));
        VERIFY_CONTAINS(QString::fromStdString(refusal("freeze = 'B.1'")), "selects no layer");
        VERIFY_CONTAINS(QString::fromStdString(refusal("freeze = '*.bia'")), "selects no layer");
    }

    void patternsAgreeWithRegularExpressions() {
        for (std::uint64_t round = 0; round < 2000; ++round) {
            const auto text = [&](std::string_view letters, std::uint64_t tag) {
                const Random random = Random(round).derive(tag);
                std::string made(random.below(99, 6) + 1, ' ');
                for (std::size_t i = 0; i < made.size(); ++i) {
                    made[i] = letters[random.below(i, letters.size())];
                }
                return made;
            };
            const std::string selector = text("ab.*", 0);
            const std::string name = text("ab.", 1);
            std::string expression;
            for (const char letter : selector) {
                expression += letter == '*' ? ".*" : letter == '.' ? "\\." : std::string(1, letter);
            }
            QVERIFY2(selects(selector, name) ==
                         std::regex_match(name, std::regex(expression + "(\\..*)?")),
                     (selector + " on " + name).c_str());
        }
    }

    void aWholeNameSwitchesOneThing() {
        QCOMPARE(after("disable = 'rec'").lossEnabled, (std::vector{false, true, true}));
        QCOMPARE(after("disable = 'rec*'").lossEnabled, (std::vector{false, false, true}));
        QCOMPARE(after("disable = 'total'").lossEnabled, (std::vector{true, true, false}));
        QVERIFY(after("disable = 'total'").objectives[0].enabled);
        QVERIFY(!after("disable = 'objective/total'").objectives[0].enabled);
    }

    void valuesGetTheChecksOfTheFile() {
        for (const char* text :
             {"learning_rate = 1e39", "learning_rate = -1", "learning_rate = nan",
              "rate_scale = { A = 1e39 }", "loss_weight = { rec = 1e39 }", "reseed = -1",
              "stop = false", "rotate = ['A'], start = 1", "rotate = ['A'], every = 0"}) {
            QVERIFY2(refusal(text).find("must be") != std::string::npos, text);
        }
    }

    void reseedAndStopSetTheirParts() {
        QCOMPARE(after("reseed = 7").seed, 7);
        QVERIFY(after("stop = true").stopped);
        Outline script = m_outline;
        script.framework = "Keras";
        VERIFY_CONTAINS(errorOf([&] { apply(Steering(script), script, Command("reseed", 7)); }),
                        "\"reseed\" needs Thaw's own engine");
    }

    void anySteeringIsStoredAndCanBeLedTo() {
        const auto settled = [](Steering steering) {
            Turns turns = steering.rotation.turns();
            turns.start = 0;
            steering.rotation = {};
            steering.seed.reset();
            return std::pair(steering, turns);
        };
        Steering now(m_outline);
        for (std::uint64_t round = 0; round < 300; ++round) {
            Steering next = now;
            for (std::uint64_t i = 0; i <= round % 4; ++i) {
                next = apply(next, m_outline,
                             Command::parse(kCommands[Random(round).below(i, kCommands.size())]));
                next.rotation.advance();
            }
            next.resets = now.resets;
            next.stopped = false;
            QVERIFY(steeringFrom(parseJson(jsonText(toValue(next, m_outline)), ""), m_outline) ==
                    next);
            for (const Command& command : commandsBetween(now, next, m_outline)) {
                now = apply(now, m_outline, command);
            }
            QVERIFY(settled(now) == settled(next));
            now = next;
        }
    }

    void variablesAreNamedBriefly() {
        const NameTree& names = m_outline.names;
        QCOMPARE(names.namesOf(names.select({"A.in", "A.norm", "B.0.norm.bias"})),
                 (Names{"A", "B.0.norm.bias"}));
    }
};

QTEST_APPLESS_MAIN(SteeringTest)
#include "steering_test.moc"
