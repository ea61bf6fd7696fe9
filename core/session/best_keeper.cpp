#include "core/session/best_keeper.h"

#include "core/base/coarse_clock.h"
#include "core/record/checkpoint_folder.h"

namespace thaw {

BestKeeper::BestKeeper(std::filesystem::path run, const Sequencer& sequencer)
    : m_run(std::move(run)), m_sequencer(sequencer),
      m_best(findBestStep(m_run, sequencer.backend().experiment(), sequencer.stepsDone())) {}

bool BestKeeper::notice() {
    constexpr double kMostCopiedBytes = 16 << 20;
    const Backend& backend = m_sequencer.backend();
    const std::vector<Column>& columns = backend.columns();
    if (std::exchange(m_columnCount, columns.size()) != columns.size()) {
        m_column = bestColumn(columns, backend.experiment());
        if (m_column) {
            m_maximize = isAccuracy(columns[*m_column], backend.experiment());
            m_best =
                m_best && m_best->metric == columns[*m_column].heading() ? m_best : std::nullopt;
        }
    }
    if (!m_column || !noticeValue(m_best, columns[*m_column], m_maximize, backend.stepsDone(),
                                  backend.row()[*m_column])) {
        return false;
    }
    m_waiting.reset();
    if (coarseSeconds() < m_nextWriteTime) {
        return false;
    }
    Checkpoint checkpoint = m_sequencer.checkpoint();
    if (bytesIn(checkpoint.state.tensors) > kMostCopiedBytes) {
        m_large = backend.stepsDone();
        return true;
    }
    // The copy's memory is used again, since most validations of a young run are its best.
    for (auto& [name, stream] : checkpoint.state.tensors) {
        Tensor& tensor = m_copy[name];
        tensor.shape = stream.shape;
        tensor.values.resize(static_cast<std::size_t>(elementCount(stream.shape)));
        stream.read(0, tensor.values);
        stream = streamOf(tensor.shape, tensor.values.data());
    }
    m_waiting = std::move(checkpoint);
    return false;
}

void BestKeeper::write() {
    constexpr double kShare = 0.1;
    if (m_waiting) {
        writeBestCheckpoint(m_run, *m_waiting);
        m_waiting.reset();
    } else if (m_large == m_sequencer.stepsDone()) {
        const double start = coarseSeconds();
        writeBestCheckpoint(m_run, m_sequencer.checkpoint());
        m_large = -1;
        if (m_sequencer.backend().abilities().rewinds) {
            m_nextWriteTime = start + (coarseSeconds() - start) / kShare;
        }
    }
}

void writeBestCheckpoint(const std::filesystem::path& run, const Checkpoint& checkpoint) {
    const CheckpointEntry own{.step = checkpoint.state.stepsDone, .best = true};
    writeCheckpoint(checkpointFile(run, own), checkpoint);
    for (const CheckpointEntry entry : listCheckpoints(run)) {
        if (entry.best && entry != own) {
            std::error_code ignored;
            remove(checkpointFile(run, entry), ignored);
        }
    }
}

} // namespace thaw
