#include "core/base/files.h"
#include "core/engine/train/make_trainer.h"
#include "core/session/run_host.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"

#include <thread>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

std::unique_ptr<Session> endlessRun(const fs::path& folder) {
    auto session = Session::create(makeTrainer, steeredExperiment(), folder, kOneThread);
    session->setStepLimit(std::nullopt);
    return session;
}

/// Attends until the sender has its reply.
Reply exchange(Driver& driver, const fs::path& run, const Request& request) {
    SentRequest sent(run, request);
    for (;; driver.attend()) {
        if (const std::optional<Reply> reply = sent.poll()) {
            return *reply;
        }
    }
}

/// Each file's bytes and time.
std::map<fs::path, std::pair<QByteArray, fs::file_time_type>> filesIn(const fs::path& folder) {
    std::map<fs::path, std::pair<QByteArray, fs::file_time_type>> files{
        {folder, {{}, last_write_time(folder)}}};
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
        files[entry] = {entry.is_directory() ? QByteArray() : bytesOf(entry),
                        entry.last_write_time()};
    }
    return files;
}

} // namespace

class RequestTest : public QObject {
    Q_OBJECT

private slots:
    void eightSendersAreEachObeyedOnceAndReplayed() {
        const Scratch scratch;
        const auto session = endlessRun(scratch / "run");
        std::atomic<int> left = 8;
        std::array<Names, 8> told;
        std::vector<std::jthread> senders;
        for (int sender = 0; sender < 8; ++sender) {
            senders.emplace_back([&, sender] {
                for (int round = 1; round <= 4; ++round) {
                    const Command command("learning_rate", 1e-5 * (10 * sender + round));
                    SentRequest sent(scratch / "run", Request::of(command));
                    std::optional<Reply> reply;
                    while (!(reply = sent.poll())) {
                        std::this_thread::sleep_for(std::chrono::milliseconds(2));
                    }
                    told[sender].push_back(
                        fmt::format("{}: {}{}", reply->step, describe(command), reply->error));
                }
                --left;
            });
        }
        for (Driver driver(*session, true); left > 0;) {
            if (driver.attend() == 0) {
                session->step();
            }
        }
        senders.clear();
        session->step();
        session->close();
        const Names journal = journalOfRun(scratch / "run");
        for (const Names& lines : told) {
            for (const std::string& line : lines) {
                QVERIFY2(std::ranges::count(journal, line) == 1, line.c_str());
            }
        }
        QVERIFY(
            Session::replay(makeTrainer, scratch / "run", scratch / "replay")->backend().state() ==
            session->backend().state());
    }

    void pausesSavesAndRefuses() {
        const Scratch scratch;
        const fs::path run = scratch / "run";
        const auto session = endlessRun(run);
        Driver driver(*session, true);
        exchange(driver, run, {Request::Kind::Pause});
        QVERIFY(driver.attend() > 0);
        QVERIFY(!RunView(makeTrainer, run).report().state.training);
        QVERIFY(fs::exists(exchange(driver, run, {Request::Kind::Save}).file));
        VERIFY_CONTAINS(exchange(driver, run, Request::of(Command("freeze", "B.mi"))).error.c_str(),
                        "did you mean \"B.mid\"");
        exchange(driver, run, {Request::Kind::Continue});
        QCOMPARE(driver.attend(), 0.0);
    }

    void aDamagedRequestIsReportedAndPassedOver() {
        const Scratch scratch;
        const fs::path run = scratch / "run";
        const auto session = endlessRun(run);
        std::string flipped = requestText(Request::of(Command("freeze", "A")));
        flipped[flipped.find('A')] = 'B';
        writeFile(run / "request-0.sent", flipped);
        writeFile(run / "request-00.sent", "");
        create_directory(run / "request-000.sent");
        create_symlink(journalFile(run), run / "request-0000.sent");
        Driver driver(*session, true);
        QCOMPARE(exchange(driver, run, Request::of(Command("freeze", "C"))).error, "");
        QCOMPARE(session->takeWarnings().size(), 4U);
        QCOMPARE(session->backend().outline().namesOf(session->backend().steering().frozen),
                 (Names{"C.weight", "C.bias"}));
    }

    void aTrainerThatDiesAnywhereLeavesOnceOrNever_data() {
        QTest::addColumn<int>("stage");
        QTest::addColumn<bool>("resumed");
        for (const int stage : {0, 1, 2}) {
            for (const bool resumed : {false, true}) {
                QTest::addRow("%s, %s", std::array{"sent", "taken", "journalled"}[stage],
                              resumed ? "resumed" : "dead")
                    << stage << resumed;
            }
        }
    }

    void aTrainerThatDiesAnywhereLeavesOnceOrNever() {
        QFETCH(int, stage);
        QFETCH(bool, resumed);
        const Scratch scratch;
        const fs::path run = scratch / "run";
        auto session = endlessRun(run);
        SentRequest sent(run, Request::of(Command("freeze", "A")));
        for (const TakenRequest& taken :
             stage > 0 ? takeRequests(run) : std::vector<TakenRequest>()) {
            if (stage > 1) {
                Driver(*session, true).serve(taken.request, taken.id);
            }
        }
        QVERIFY(!sent.poll());
        session.reset();
        std::optional<Reply> reply = resumed ? std::nullopt : sent.poll();
        session = Session::resume(makeTrainer, run);
        Driver(*session, true).attend();
        reply = resumed ? sent.poll() : reply;
        QCOMPARE(reply.value().error.empty(), stage == 2);
        QCOMPARE(std::ranges::count(journalOfRun(run), "0: Froze A"), stage == 2 ? 1 : 0);
    }

    void aStopValidatesAsTheLastStepWould() {
        const Scratch scratch;
        const auto stopped = endlessRun(scratch / "stopped");
        while (stopped->stepsDone() < 13) {
            stopped->step();
        }
        stopped->flush();
        stopped->apply(Command("stop", true));
        QVERIFY(stopped->finished());
        stopped->close();
        const auto straight = Session::create(makeTrainer, steeredExperiment({"training.steps=13"}),
                                              scratch / "straight", kOneThread);
        trainUnsteered(*straight);
        straight->close();
        Session::replay(makeTrainer, scratch / "stopped", scratch / "replay");
        QCOMPARE(csvOfRun(scratch / "stopped"), csvOfRun(scratch / "straight"));
        QCOMPARE(csvOfRun(scratch / "replay"), csvOfRun(scratch / "straight"));
        QVERIFY(Session::resume(makeTrainer, scratch / "stopped")->finished());
    }

    void aReseedIsTheSeedFromThereOnButKeepsTheSplit() {
        const Scratch scratch;
        const auto run = [&](const char* name, std::int64_t seed) {
            auto session = endlessRun(scratch / name);
            trainSteered(*session, 5);
            session->apply(Command("reseed", seed));
            session->saveCheckpoint();
            trainSteered(*session, 9);
            return session;
        };
        const auto plain = endlessRun(scratch / "plain");
        trainSteered(*plain, 9);
        QVERIFY(run("own", 3)->backend().weights() == plain->backend().weights());
        const auto other = run("other", 4);
        QVERIFY(other->backend().weights() != plain->backend().weights());
        QCOMPARE(other->backend().fields()[0].hash, plain->backend().fields()[0].hash);
        QVERIFY(Session::resume(makeTrainer, crashedCopy(*other, scratch / "crashed"))
                    ->backend()
                    .state() == other->backend().state());
    }

    void lookingChangesNoFileUntilARequestWould() {
        const Scratch scratch;
        const auto session = endlessRun(scratch / "run");
        trainSteered(*session, 30);
        const fs::path run = crashedCopy(*session, scratch / "crashed");
        const auto before = filesIn(run);
        Report latest;
        RunHost host(makeTrainer, run, {});
        host.listen({[&](const Report& report, const Names&) { latest = report; }});
        const auto ask = [&](const Request& request) {
            Reply answer{"none"};
            host.serve(request, [&](Reply reply) { answer = std::move(reply); });
            host.work([] { return true; });
            return answer;
        };
        for (const Request& request : {Request{Request::Kind::Gradients, "A"},
                                       {Request::Kind::Pace, 10},
                                       {Request::Kind::Pause}}) {
            QCOMPARE(ask(request).error, "");
        }
        QCOMPARE(latest.state.stepsDone, 30);
        QVERIFY(filesIn(run) == before);
        QVERIFY(!summarizeRun(run).inUse);

        QCOMPARE(ask(Request::of(Command("freeze", "C"))).step, 30);
        QVERIFY(latest.status.steering.frozen.back() && summarizeRun(run).inUse);
        QVERIFY(ask({Request::Kind::Weights, "*"}).tensors == session->backend().weights());
    }
};

QTEST_APPLESS_MAIN(RequestTest)
#include "request_test.moc"
