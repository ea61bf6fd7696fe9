#include "ui/models/tree_rows.h"

#include <fmt/format.h>

#include <charconv>
#include <span>

namespace thaw {
namespace {

constexpr std::size_t kLeastSeries = 6; // Fewer blocks are read at a glance.
constexpr std::size_t kLeastRun = 3;

/// "block" and 12, of "block12".
struct Numbered {
    explicit Numbered(std::string_view label)
        : stem(label.substr(0, label.find_last_not_of("0123456789") + 1)) {
        const std::string_view digits = label.substr(stem.size());
        std::from_chars(digits.data(), digits.data() + digits.size(), number);
        number = std::to_string(number) == digits ? number : -1;
    }

    std::string_view stem;
    int number = -1;
};

class RowFolder {
public:
    RowFolder(const std::vector<LayerNode>& nodes, const VariableSet& frozen,
              const std::set<std::string>& apart)
        : m_nodes(nodes), m_frozen(frozen), m_apart(apart) {}

    std::vector<TreeRow> rows() {
        addChildren(m_nodes[0], 0);
        return std::move(m_rows);
    }

private:
    using Siblings = std::span<const std::size_t>;

    std::size_t add(TreeRow row, std::size_t parent) {
        row.parent = parent;
        row.row = static_cast<int>(m_rows[parent].children.size());
        row.children.clear();
        m_rows[parent].children.push_back(m_rows.size());
        m_rows.push_back(std::move(row));
        return m_rows.size() - 1;
    }

    void addNode(const LayerNode& outer, std::size_t parent) {
        TreeRow row{outer, std::string(outer.label())};
        const LayerNode* inner = &outer;
        while (inner->kind == LayerNode::Kind::Group && inner->children.size() == 1) {
            inner = &m_nodes[inner->children[0]];
            row.caption += fmt::format(".{}", inner->label());
            row.color = row.color ? row.color : inner->color;
        }
        row.kind = inner->kind;
        row.innermost = inner->name;
        addChildren(*inner, add(std::move(row), parent));
    }

    /// How many from the first on are each `like` the one before.
    template <typename Like>
    std::size_t lengthOfRun(Siblings siblings, Like like) const {
        std::size_t length = 1;
        while (length < siblings.size() &&
               like(m_nodes[siblings[length - 1]], m_nodes[siblings[length]])) {
            ++length;
        }
        return length;
    }

    static bool follows(const LayerNode& before, const LayerNode& node) {
        const Numbered one(before.label());
        const Numbered next(node.label());
        return one.number >= 0 && next.number - 1 == one.number && next.stem == one.stem &&
               !node.variables.empty() && !before.variables.empty();
    }

    bool inOneState(const LayerNode& one, const LayerNode& other) const {
        const auto flag = [this](std::size_t variable) -> bool { return m_frozen[variable]; };
        return !m_apart.contains(one.name) && !m_apart.contains(other.name) &&
               std::ranges::equal(one.variables, other.variables, {}, flag, flag);
    }

    void addChildren(const LayerNode& node, std::size_t row) {
        for (Siblings left = node.children; !left.empty();) {
            Siblings series = left.first(lengthOfRun(left, follows));
            left = left.subspan(series.size());
            const bool folds = series.size() >= kLeastSeries;
            m_rows[row].blocks = folds && series.size() == node.children.size() ? series.size() : 0;
            while (!series.empty()) {
                const std::size_t length = lengthOfRun(series, [&](auto& one, auto& other) {
                    return folds && inOneState(one, other);
                });
                // If all the children are in one state, their parent is the row that folds them.
                const bool shared = length >= kLeastRun && (length < m_rows[row].blocks ||
                                                            m_rows[row].blocks == 0 || row == 0);
                const std::size_t above = shared ? addRun(series.first(length), row) : row;
                for (const std::size_t block : series.first(length)) {
                    addNode(m_nodes[block], above);
                }
                series = series.subspan(length);
            }
        }
    }

    std::size_t addRun(Siblings blocks, std::size_t parent) {
        const LayerNode& first = m_nodes[blocks.front()];
        const Numbered from(first.label());
        const int to = Numbered(m_nodes[blocks.back()].label()).number;
        TreeRow row{{.matters = true}, fmt::format("{} to {}", first.label(), to)};
        row.innermost = row.name =
            fmt::format("{}{}{{{}..{}}}", first.name.substr(0, first.name.rfind('.') + 1),
                        from.stem, from.number, to);
        row.blocks = blocks.size();
        row.isRun = true;
        std::set<std::size_t> variables;
        for (const std::size_t index : blocks) {
            const LayerNode& block = m_nodes[index];
            variables.insert(block.variables.begin(), block.variables.end());
            row.layers.insert(row.layers.end(), block.layers.begin(), block.layers.end());
            row.parameters += block.parameters;
        }
        row.variables.assign(variables.begin(), variables.end());
        return add(std::move(row), parent);
    }

    const std::vector<LayerNode>& m_nodes;
    const VariableSet& m_frozen;
    const std::set<std::string>& m_apart;
    std::vector<TreeRow> m_rows{1};
};

} // namespace

std::vector<TreeRow> treeRows(const std::vector<LayerNode>& nodes, const VariableSet& frozen,
                              const std::set<std::string>& apart) {
    return RowFolder(nodes, frozen, apart).rows();
}

} // namespace thaw
