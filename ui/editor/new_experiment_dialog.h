#pragma once

#include "ui/editor/wizard/data_offer.h"
#include "ui/jobs/job.h"

#include <QDialog>

class QBoxLayout;
class QLineEdit;

namespace thaw {

class Banner;
class DataPreview;
class ElidedLabel;
class Questions;
class RecipeForm;
class Undecided;

/// Takes a user from their data to an experiment file. Once it is accepted, the file is written.
class NewExperimentDialog : public QDialog {
    Q_OBJECT

public:
    explicit NewExperimentDialog(QWidget* parent = nullptr);

    /// As if the user had picked them: a table, folders of images or sounds, or files of arrays.
    void pickData(const std::vector<std::filesystem::path>& paths);
    void pickModel(const std::filesystem::path& onnxFile);

    const std::filesystem::path& file() const { return m_file; }
    /// Whether the user pressed Train, and not just Create.
    bool startTraining() const { return m_train; }

    void reject() override;

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    QBoxLayout* makeSourceRow();
    QBoxLayout* makeFinishRow();
    QPushButton* makeButton(const char* name, const QString& text, const QString& tip);
    std::filesystem::path destination() const;
    void readData(bool again);
    void review();
    void askQuestion(const Undecided& question);
    void showProblem(const Error& error);
    void finish(bool train);
    void startBlank();

    std::vector<std::filesystem::path> m_picked;
    DataOffer m_offer;
    bool m_offerIsOfPicked = false;
    std::filesystem::path m_file;
    bool m_train = false;
    DataPreview* m_preview;
    RecipeForm* m_form;
    ElidedLabel* m_source;
    Banner* m_message;
    Questions* m_questions;
    QLineEdit* m_destination;
    QPushButton* m_create = nullptr;
    QPushButton* m_start = nullptr;
    Job m_dataJob;
    Job m_modelJob;
    Job m_writeJob;
};

} // namespace thaw
