#pragma once

#include "core/steer/schedule_entry.h"
#include "ui/models/list_model.h"
#include "ui/models/short_names.h"

#include <vector>

namespace thaw {

class Controller;

/// The commands that are still to come.
class ScheduleModel : public ListModel {
    Q_OBJECT

public:
    enum Section { Step, Order, Due };

    explicit ScheduleModel(Controller& controller, QObject* parent = nullptr);

    const ScheduleEntry& entry(int row) const { return m_entries[static_cast<std::size_t>(row)]; }

private:
    std::size_t size() const override { return m_entries.size(); }
    QVariant cell(std::size_t row, int column, int role) const override;
    void refresh();

    Controller& m_controller;
    ShortNames m_names;
    std::vector<ScheduleEntry> m_entries;
};

} // namespace thaw
