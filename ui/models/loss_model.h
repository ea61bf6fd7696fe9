#pragma once

#include "core/base/names.h"
#include "ui/models/chip.h"
#include "ui/models/list_model.h"

#include <optional>
#include <string>
#include <vector>

namespace thaw {

class Controller;

/// The losses, and after them the objectives if there is more than the plain one.
class LossModel : public ListModel {
    Q_OBJECT

public:
    enum Section { On, Name, Weight, Latest, Reaches };

    explicit LossModel(Controller& controller, QObject* parent = nullptr);

    bool setData(const QModelIndex& index, const QVariant& value, int role) override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;

private:
    struct Row {
        std::string name;
        QString detail;
        QString tip;
        bool enabled = true;
        std::optional<double> weight; ///< An objective has none.
        std::optional<double> value;
        QList<Chip> reaches;
        bool reachKnown = true;
    };

    std::size_t size() const override { return m_rows.size(); }
    QVariant cell(std::size_t row, int column, int role) const override;
    std::vector<Row> currentRows() const;
    Row objectiveRow(std::size_t index) const;
    QList<Chip> chipsOf(const std::vector<int>& variables, bool enabled) const;
    void rebuild();
    void refresh();

    Controller& m_controller;
    std::vector<Row> m_rows;
    Names m_blocks;             ///< By their short names.
    std::vector<int> m_blockOf; ///< By variable.
};

} // namespace thaw
