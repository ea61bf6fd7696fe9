#pragma once

#include "core/steer/schedule_entry.h"

#include <QWidget>

#include <optional>

namespace thaw {

class Controller;
class RowView;
class ScheduleModel;

/// The commands that are still to come, to add to, edit and remove.
class SchedulePanel : public QWidget {
    Q_OBJECT

public:
    explicit SchedulePanel(Controller& controller, QWidget* parent = nullptr);

private:
    std::vector<ScheduleEntry> selectedEntries() const;
    /// How many entries follow each of these.
    std::vector<std::int64_t> behindSelected() const;
    void edit(const std::optional<ScheduleEntry>& entry);

    Controller& m_controller;
    ScheduleModel* m_model;
    RowView* m_view;
};

} // namespace thaw
