#include "core/session/best_keeper.h"

#include "core/base/coarse_clock.h"
#include "core/record/checkpoint_store.h"

namespace thaw {

BestKeeper::BestKeeper(std::filesystem::path run, const Sequencer& sequencer)
    : m_run(std::move(run)), m_sequencer(sequencer),
      m_best(findBestStep(m_run, sequencer.backend().experiment(), sequencer.stepsDone())) {
    findColumn();
}

void BestKeeper::findColumn() {
    const Backend& backend = m_sequencer.backend();
    const std::vector<Column>& columns = backend.columns();
    m_column = bestColumn(columns, backend.experiment());
    if (m_column) {
        m_maximize = bestMaximizes(columns, *m_column, backend.experiment());
        m_best = m_best && m_best->metric == columns[*m_column].heading() ? m_best : std::nullopt;
    }
}

void BestKeeper::notice() {
    const Backend& backend = m_sequencer.backend();
    if (m_column && noticeValue(m_best, backend.columns()[*m_column], m_maximize,
                                backend.stepsDone(), backend.row()[*m_column])) {
        m_waiting.reset();
        m_due = coarseSeconds() >= m_nextWriteTime ? backend.stepsDone() : -1;
    }
}

bool BestKeeper::setAside() {
    constexpr double kMostCopiedBytes = 16 << 20;
    if (m_large) {
        return false;
    }
    Checkpoint checkpoint = m_sequencer.checkpoint();
    m_large =
        bytesIn(checkpoint.state.tensors) > kMostCopiedBytes || !checkpoint.state.parts.empty();
    if (m_large) {
        return false;
    }
    // The copy's memory is used again, since most validations of a young run are its best.
    for (auto& [name, stream] : checkpoint.state.tensors) {
        std::string& bytes = m_copy[name];
        bytes.resize(stream.bytes());
        stream.fetch(0, bytes);
        stream.fetch = streamOf(stream.shape, bytes.data()).fetch;
    }
    m_waiting = std::move(checkpoint);
    m_due = -1;
    return true;
}

void BestKeeper::write(bool captured) {
    constexpr double kShare = 0.1;
    if (m_waiting) {
        storeCheckpoint(m_run, {.step = m_waiting->state.stepsDone, .best = true}, *m_waiting,
                        m_spared);
        m_waiting.reset();
    } else if (captured && due()) {
        const double start = coarseSeconds();
        storeCheckpoint(m_run, {.step = m_due, .best = true}, m_sequencer.checkpoint(), m_spared);
        m_due = -1;
        if (m_sequencer.backend().abilities().rewinds) {
            m_nextWriteTime = start + (coarseSeconds() - start) / kShare;
        }
    }
}

} // namespace thaw
