#include "core/base/random.h"
#include "core/formats/safetensors.h"
#include "core/record/checkpoint_store.h"
#include "core/record/run_files.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

#include <fstream>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

constexpr Index kMiB = 1 << 20;

using Bytes = std::map<std::string, std::string>;

Bytes bytesOfAll(const TensorStreams& tensors) {
    Bytes all;
    for (const auto& [name, tensor] : tensors) {
        std::string& bytes = all[name + tensor.type + shapeText(tensor.shape)];
        tensor.forEachPiece([&](std::string_view piece) { bytes += piece; });
    }
    return all;
}

/// A base in bfloat16, and a head that is large enough to be lent.
struct Model {
    std::string base = std::string(2 * kMiB, 'b');
    std::string head = std::string(kMiB, 'h');
    std::int64_t records = 0;

    Checkpoint at(std::int64_t step) const {
        return {.state = {step,
                          {{"base", streamOf({kMiB}, base.data(), "BF16")},
                           {"head", streamOf({kMiB / 4}, head.data())}}},
                .records = records};
    }
};

std::int64_t mebibytesIn(const fs::path& run) {
    std::uintmax_t bytes = 0;
    for (const fs::path& file : entriesOf(checkpointFolder(run))) {
        bytes += file_size(file);
    }
    return static_cast<std::int64_t>(bytes / kMiB);
}

void damageLastByte(const fs::path& file) {
    std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
    stream.seekp(-1, std::ios::end).put('!');
}

} // namespace

class CheckpointStoreTest : public QObject {
    Q_OBJECT

private slots:
    void tensorsKeepTheirTypesAndLieAligned() {
        const Scratch scratch;
        const std::string bytes("\x80\x3f\x00\x40\x01\x00\x00\x00", 8);
        const TensorStreams tensors{{"a", streamOf({3}, bytes.data(), "U8")},
                                    {"b", streamOf({2}, bytes.data(), "BF16")},
                                    {"c", streamOf({}, bytes.data(), "I64")},
                                    {"d", streamOf({0, 2}, bytes.data(), "F16")},
                                    {"e", streamOf({1}, bytes.data(), "F8_E4M3")}};
        writeCheckpoint(scratch / "c.safetensors", {.state = {1, tensors}});
        const TensorStreams read = readCheckpoint(scratch / "c.safetensors").state.tensors;
        QVERIFY(bytesOfAll(read) == bytesOfAll(tensors));
        QVERIFY(copyOf(read).at("b").values == (Floats{1, 2}));
        QVERIFY(readFile(scratch / "c.safetensors", 10'000)
                    .ends_with(bytes + bytes.substr(0, 4) + bytes.substr(0, 3) + bytes[0]));
    }

    void whatHasNotChangedIsWrittenOnce() {
        const Scratch scratch;
        Model model;
        storeCheckpoint(scratch.path(), {0}, model.at(0));
        for (const std::int64_t step : {1, 2, 3}) {
            ++model.head[0];
            storeCheckpoint(scratch.path(), {step}, model.at(step));
        }
        QCOMPARE(mebibytesIn(scratch.path()), 3 + 3);
        const fs::path last = checkpointFile(scratch.path(), {3});
        writeCheckpoint(scratch / "alone.safetensors", readCheckpoint(last));
        fs::copy(last, scratch / "copied.safetensors");
        VERIFY_CONTAINS(errorOf([&] { readCheckpoint(scratch / "copied.safetensors"); }),
                        "checkpoint of step 0, which is damaged or does not lie beside it");
        fs::remove_all(checkpointFolder(scratch.path()));
        QVERIFY(bytesOfAll(readCheckpoint(scratch / "alone.safetensors").state.tensors) ==
                bytesOfAll(model.at(3).state.tensors));
    }

    void aStepThatIsBestAndSavedIsWrittenOnce_data() {
        QTest::addColumn<bool>("bestFirst");
        QTest::addColumn<int>("commands");
        QTest::newRow("best, saved") << true << 0;
        QTest::newRow("saved, best") << false << 0;
        QTest::newRow("best, command, saved") << true << 1;
        QTest::newRow("saved, command, best") << false << 1;
    }

    void aStepThatIsBestAndSavedIsWrittenOnce() {
        QFETCH(bool, bestFirst);
        QFETCH(int, commands);
        const Scratch scratch;
        Model model;
        storeCheckpoint(scratch.path(), {0}, model.at(0));
        ++model.head[0];
        const Bytes saved = bytesOfAll(model.at(1).state.tensors);
        storeCheckpoint(scratch.path(), {1, !bestFirst, bestFirst}, model.at(1));
        model.records += commands;
        storeCheckpoint(scratch.path(), {1, bestFirst, !bestFirst}, model.at(1));
        QCOMPARE(mebibytesIn(scratch.path()), 3 + 1);
        ++model.head[0];
        storeCheckpoint(scratch.path(), {.step = 2, .best = true}, model.at(2));
        QCOMPARE(listCheckpoints(scratch.path()),
                 (std::vector<CheckpointEntry>{{0}, {1, true}, {2, false, true}}));
        QVERIFY(
            bytesOfAll(readCheckpoint(checkpointFile(scratch.path(), {1, true})).state.tensors) ==
            saved);
    }

    void aBestStepThatIsSparedOutlastsABetterOne() {
        const Scratch scratch;
        for (const std::int64_t step : {1, 2, 3}) {
            storeCheckpoint(scratch.path(), {.step = step, .best = true}, {.state = {step}},
                            std::array<std::int64_t, 1>{1});
        }
        QCOMPARE(listCheckpoints(scratch.path()),
                 (std::vector<CheckpointEntry>{{1, false, true}, {3, false, true}}));
    }

    void aDamagedFileIsNeitherBorrowedFromNorTakenAsWritten() {
        const Scratch scratch;
        const Model model;
        damageLastByte(storeCheckpoint(scratch.path(), {0}, model.at(0)));
        damageLastByte(storeCheckpoint(scratch.path(), {1}, model.at(1)));
        QCOMPARE(readCheckpoint(storeCheckpoint(scratch.path(), {1}, model.at(1))).state.stepsDone,
                 1);
        VERIFY_CONTAINS(errorOf([&] { readCheckpoint(checkpointFile(scratch.path(), {0})); }),
                        "is damaged");
    }

    void shardsAreJoinedAlongAnyAxis() {
        const Scratch scratch;
        makeFolders(checkpointFolder(scratch.path()));
        const std::array<Names, 2> cuts{Names{"abcdef", "", "ghi"}, Names{"adg", "", "bcefhi"}};
        Checkpoint head{.state = {5}};
        for (int rank = 0; rank < 3; ++rank) {
            TensorStreams own{{fmt::format("random/{}", rank), streamOf({1}, &"xyz"[rank], "U8")}};
            for (const std::size_t axis : {0, 1}) {
                TensorStream& shard = own[fmt::format("by{}", axis)];
                Shape shape{3, 3};
                shape[axis] = std::ssize(cuts[axis][rank]) / 3;
                shard = streamOf(shape, cuts[axis][rank].data(), "U8");
                shard.slice = {axis, rank == 0 ? 0 : std::ssize(cuts[axis][0]) / 3, 3};
            }
            head.state.parts.push_back(writeCheckpointPart(scratch.path(), 5, rank, 3, own));
        }
        const fs::path file = storeCheckpoint(scratch.path(), {5}, head);
        const TensorStreams read = readCheckpoint(file).state.tensors;
        QVERIFY(bytesOfAll(read) == (Bytes{{"by0U8[3, 3]", "abcdefghi"},
                                           {"by1U8[3, 3]", "abcdefghi"},
                                           {"random/0U8[1]", "x"},
                                           {"random/1U8[1]", "y"},
                                           {"random/2U8[1]", "z"}}));
        std::string middle(5, ' ');
        read.at("by1").fetch(2, middle);
        QCOMPARE(middle, "cdefg");
        head.state.parts.pop_back();
        VERIFY_CONTAINS(
            errorOf([&] { readCheckpoint(storeCheckpoint(scratch.path(), {5}, head)); }),
            "its shards cover 2 of its 3 places");
    }

    /// Whatever is written, replaced, thinned out or gone back from, each checkpoint that is left
    /// reads as it was stored, and no file outlives the last that needs it.
    void noCheckpointLosesWhatItBorrowed() {
        for (std::uint64_t seed = 0; seed < 4; ++seed) {
            const Scratch scratch;
            const fs::path run = scratch.path();
            const Random random(seed);
            const bool ranks = seed % 2 == 1;
            Model model;
            std::map<std::string, std::pair<char, char>> stored; // By step and records.
            std::int64_t step = 0;
            storeCheckpoint(run, {0}, {}); // As under a trainer.
            for (std::uint64_t turn = 0; turn < 8 * 30; turn += 8) {
                const auto chance = [&](int which, int in) {
                    return random.below(turn + which, in) == 0;
                };
                if (chance(0, 10)) {
                    abandonCheckpointsAfter(run, step /= 2);
                }
                step += step == 0 || chance(1, 2) ? 1 : 0;
                model.head[0] = static_cast<char>(model.head[0] + (chance(2, 2) ? 1 : 0));
                model.base[0] = static_cast<char>(model.base[0] + (chance(3, 12) ? 1 : 0));
                stored[fmt::format("{} {}", step, ++model.records)] = {model.base[0],
                                                                       model.head[0]};
                Checkpoint checkpoint = model.at(step);
                if (ranks) {
                    checkpoint.state.parts = {writeCheckpointPart(
                        run, step, 0, 1, std::exchange(checkpoint.state.tensors, {}))};
                }
                const bool saved = chance(4, 4);
                storeCheckpoint(run, {step, saved, !saved && chance(5, 2)}, checkpoint);
                for (const fs::path& file : entriesOf(checkpointFolder(run))) {
                    const std::string name = file.filename();
                    if (stepOfFile(name) == 0 || isKeptFile(name) || isCheckpointPart(name)) {
                        continue;
                    }
                    const Checkpoint read = readCheckpoint(file, Check::Header);
                    std::pair<char, char> firsts;
                    read.state.tensors.at("base").fetch(0, {&firsts.first, 1});
                    read.state.tensors.at("head").fetch(0, {&firsts.second, 1});
                    QCOMPARE(firsts,
                             stored.at(fmt::format("{} {}", read.state.stepsDone, read.records)));
                }
            }
            for (const fs::path& file : entriesOf(checkpointFolder(run))) {
                if (file.string().find("-saved") != std::string::npos) {
                    fs::remove(file);
                }
            }
            abandonCheckpointsAfter(run, 0);
            QCOMPARE(entriesOf(checkpointFolder(run)).size(), 1);
        }
    }
};

QTEST_APPLESS_MAIN(CheckpointStoreTest)
#include "checkpoint_store_test.moc"
