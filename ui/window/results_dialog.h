#pragma once

#include "core/engine/train/answering.h"
#include "core/engine/train/assessment.h"
#include "ui/jobs/job.h"

#include <QDialog>

class QFormLayout;

namespace thaw {

class Banner;
class Controller;
class ElidedLabel;
class ResultsView;
class WeightsChoice;

/// Runs the open run's model, as it is now or was at its best, on files that the user picks or
/// drops, shows what comes of it, and saves that.
class ResultsDialog : public QDialog {
    Q_OBJECT

public:
    ResultsDialog(Controller& controller, Purpose purpose, QWidget* parent);

    /// As if the user had dropped it.
    void give(const std::filesystem::path& path);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    /// The fields that read one file or folder in training, and so do again.
    struct Slot {
        Names fields;
        std::filesystem::path path;
        ElidedLabel* shown = nullptr;
    };

    void addSlots(QFormLayout& form);
    void fill(std::size_t slot, const std::filesystem::path& path);
    std::vector<GivenInput> inputs() const;
    void start();
    void predict();
    void evaluate();
    void finish(const QString& what, std::int64_t step, const Names& warnings);
    void save();
    void write(const std::filesystem::path& file);

    Controller& m_controller;
    Purpose m_purpose;
    std::vector<Slot> m_slots;
    std::size_t m_nextSlot = 0;
    std::shared_ptr<const Answers> m_answers;
    std::shared_ptr<const Assessment> m_assessment;
    ResultsView* m_view;
    WeightsChoice* m_weights;
    Banner* m_message;
    QPushButton* m_save;
    Job m_job;
};

} // namespace thaw
