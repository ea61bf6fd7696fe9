#pragma once

#include "core/record/journal.h"
#include "ui/models/list_model.h"
#include "ui/models/short_names.h"

namespace thaw {

class Controller;

/// All that has happened to the open run, oldest first.
class JournalModel : public ListModel {
    Q_OBJECT

public:
    enum Section { Step, Event, Origin, When };

    explicit JournalModel(Controller& controller, QObject* parent = nullptr);

    const JournalRecord& record(int row) const { return m_records[static_cast<std::size_t>(row)]; }

private:
    std::size_t size() const override { return m_records.size(); }
    QVariant cell(std::size_t row, int column, int role) const override;
    void rebuild();
    void readOn();

    Controller& m_controller;
    ShortNames m_names;
    std::vector<JournalRecord> m_records;
};

} // namespace thaw
