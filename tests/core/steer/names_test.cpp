#include "core/base/braces.h"
#include "core/steer/blocks.h"
#include "core/steer/direction.h"
#include "core/steer/steering.h"
#include "tests/support/errors.h"

#include <QTest>

#include <random>

using namespace thaw;
using namespace thaw::test;

namespace {

/// A layer with a weight for each name that the patterns stand for.
Outline outlineOf(const Names& patterns) {
    Outline outline{.framework = "Plain"};
    for (const std::string& layer : expandBraces(patterns)) {
        const auto index = static_cast<int>(outline.variables.size());
        outline.variables.push_back({layer + ".weight", {2}});
        outline.layers.push_back({.name = layer, .bindings = {{layer + ".weight", index}}});
    }
    outline.objectives = {{"total"}};
    outline.index();
    return outline;
}

Steering steered(const Outline& outline, const Names& commands) {
    Steering steering(outline);
    for (const std::string& command : commands) {
        steering = apply(steering, outline, Command::parse(command));
    }
    return steering;
}

} // namespace

class NamesTest : public QObject {
    Q_OBJECT

private slots:
    void bracesExpandAsInAShell() {
        QCOMPARE(expandBraces("a.{2..0}"), (Names{"a.2", "a.1", "a.0"}));
        QCOMPARE(expandBraces("{q,v}_{08..10}"),
                 (Names{"q_08", "q_09", "q_10", "v_08", "v_09", "v_10"}));
        QCOMPARE(expandBraces("{x,{0..5..4},{a..b},}!"),
                 (Names{"x!", "0!", "4!", "a!", "b!", "!"}));
        for (const std::string same : {"{a}", "{", "a}{", "{}", "{1..}", "{1..x}"}) {
            QCOMPARE(expandBraces(same), Names{same});
        }
        QVERIFY(errorOf([] { expandBraces("{0..2000000000}"); }).contains("100,000"));
        QVERIFY(errorOf([] { expandBraces("{0..999}{0..999}{0..999}"); }).contains("100,000"));
        QVERIFY(selects("*.{q,v}_proj", "layers.3.v_proj.weight"));
        QVERIFY(!selects("layers.{0..2}", "layers.11"));
    }

    void eachNameInBracesMustSelectSomething() {
        const Outline outline = outlineOf({"layers.{0..3}"});
        QVERIFY(errorOf([&] {
                    outline.names.select({"layers.{2..4}"});
                }).contains(R"("layers.4", of "layers.{2..4}", selects no layer)"));
    }

    void namesAreWrittenCompactly() {
        for (const std::string name :
             {"layers.{0..11}", "layer{1..4}.conv", "h.{1,{3..6},9}", "h.{0..5}.{q,v}.lora_A"}) {
            QCOMPARE(compactNames(expandBraces(name)), Names{name});
        }
        const Names plain{"A.in", "A.out", "layer1", "layer2"};
        QCOMPARE(compactNames(plain), plain);
        QCOMPARE(describe(Command("freeze", expandBraces("layers.{0..11}"))),
                 "Froze layers.{0..11}");
    }

    void compactNamesSelectWhatTheyWereMadeFrom() {
        const Outline outline = outlineOf({"s{1..3}.{0..11}.{q,v,fc1,fc2,n01}", "head"});
        std::mt19937 chance(7);
        for (unsigned round = 0; round < 100; ++round) {
            VariableSet some(outline.variables.size());
            for (auto&& taken : some) {
                taken = chance() % 100 < round;
            }
            QCOMPARE(outline.names.select(outline.names.namesOf(some)), some);
        }
    }

    void bracesMakeMembersOfARotationUnlessTheyStandInAList() {
        const Outline outline = outlineOf({"h.{0..5}"});
        const Command command = Command::parse("rotate = ['h.{0..2}', ['h.{3..5}']]");
        const Turns turns = apply(Steering(outline), outline, command).rotation.turns();
        QCOMPARE(turns.members, (std::vector<Names>{{"h.0"}, {"h.1"}, {"h.2"}, {"h.{3..5}"}}));
        QVERIFY(Turns::of(turns.command()) == turns);
    }

    void theLongestExpandedNameSetsARateScale() {
        const Outline outline = outlineOf({"h.{0..2}.{a,b}"});
        QCOMPARE(steered(outline, {"rate_scale = { 'h.{0..1}' = 2, 'h.1.b' = 3 }"}).rateScales,
                 (std::vector<double>{2, 2, 2, 3, 1, 1}));
    }

    void aLayerMayGoByAnotherName() {
        Outline outline = outlineOf({"body.{cube,square}"});
        outline.aliases = {{"trunk", "body"}, {"body.cube_layer", "body.cube"}};
        outline.index();
        QCOMPARE(outline.names.select({"trunk.cube_layer.weight"}), (VariableSet{true, false}));
    }

    void blocksLieBelowWrappersAndLists() {
        const auto blocks = [](const Names& layers) {
            return compactNames(blocksOf(outlineOf(layers)));
        };
        QCOMPARE(blocks({"{A,B,C,D}.{0,2,4}"}), (Names{"A", "B", "C", "D"}));
        QCOMPARE(blocks({"wrap.net.{in,out}"}), (Names{"wrap.net.in", "wrap.net.out"}));
        QCOMPARE(blocks({"m.embed", "m.layers.{0..23}.{q,experts.{0..7}}", "m.norm", "lm_head"}),
                 (Names{"m.embed", "m.layers.{0..23}", "m.norm", "lm_head"}));
        QCOMPARE(blocks({"bert.emb.{word,place}", "bert.encoder.layer.{0,1}.{q,v}", "out"}),
                 (Names{"bert.emb", "bert.encoder.layer.0", "bert.encoder.layer.1", "out"}));
        QCOMPARE(blocks({"conv1", "layer{1..4}.{0,1}.{conv1,conv2}", "fc"}),
                 (Names{"conv1", "layer{1..4}", "fc"}));
        const Outline outline = outlineOf({"{A,B}.{x,y}"});
        QCOMPARE(blockOfEachVariable(outline, blocksOf(outline)), (std::vector{0, 0, 1, 1}));
    }

    void whatCannotTrainIsPassedOverOrRefusedByName() {
        Outline outline = outlineOf({"q.{base,lora}"});
        outline.variables[0].whyUntrainable = "is quantised";
        QCOMPARE(steered(outline, {"freeze = '*'", "unfreeze = 'q'"}).frozen,
                 (VariableSet{true, false}));
        QVERIFY(errorOf([&] {
                    steered(outline, {"unfreeze = 'q.base'"});
                }).contains(R"("q.base.weight" is quantised)"));
    }

    void onlyCommandsClaimAVariable() {
        const Outline outline = outlineOf({"{A,B,C}"});
        const Steering steering = steered(outline, {"unfreeze = 'A'", "rate_scale = { B = 2 }"});
        const Steering next = applyOwn(steering, outline, Command::parse("freeze = 'C'"));
        QCOMPARE(next.commanded, (VariableSet{true, false, false}));
        QCOMPARE(next.frozen, (VariableSet{false, false, true}));
        QVERIFY(steeringFrom(toValue(next, outline), outline) == next);
    }

    void aNameTellsWhichWayIsBetterOrNothing() {
        for (const char* name :
             {"F1", "val_macro_f1", "AUC", "roc-auc", "Dice", "MeanIoU", "rougeL", "acc1", "mAP@50",
              "exact_match", "error_head_accuracy"}) {
            QVERIFY2(higherIsBetter(name) == true, name);
        }
        for (const char* name :
             {"Loss", "dice_loss", "loss_dice", "top1_error", "PPL", "cross_entropy", "rmse"}) {
            QVERIFY2(higherIsBetter(name) == false, name);
        }
        for (const char* name : {"jolly", "score", "", "entropy", "neg_mse", "maple", "7"}) {
            QVERIFY2(!higherIsBetter(name).has_value(), name);
        }
    }
};

QTEST_APPLESS_MAIN(NamesTest)
#include "names_test.moc"
