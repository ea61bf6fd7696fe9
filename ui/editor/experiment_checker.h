#pragma once

#include "core/data/field_info.h"
#include "core/experiment/experiment.h"
#include "core/steer/outline.h"
#include "ui/jobs/job.h"

#include <QTimer>

namespace thaw {

/// Checks an experiment's text shortly after each change, off the GUI thread. It reads the data
/// only when what the text says of the data has changed, and keeps no more than its description.
class ExperimentChecker : public QObject {
    Q_OBJECT

public:
    explicit ExperimentChecker(QObject* parent = nullptr);

    /// Spares the loading of data that is loaded already.
    void remember(const DataSpec& spec, const DataInfo& fields);

    /// Ends in `passed` or `failed`, unless another call comes first.
    void check(std::string text, std::filesystem::path file);

    void cancel();

signals:
    void passed(const thaw::Outline& outline, const thaw::DataInfo& fields);
    /// `line` is 0 if the fault has none.
    void failed(int line, const QString& message);
    void loading(const QString& task, int percent);

private:
    void checkNow();
    void load(const DataSpec& spec);
    void report(const Error& error, int fallbackLine);

    std::string m_text;
    std::filesystem::path m_file;
    std::optional<DataSpec> m_known;
    DataInfo m_fields;
    DataSpec m_loading;
    QTimer m_pause;
    Job m_checking;
    Job m_reading;
};

} // namespace thaw
