#include "core/engine/graph/memory_layout.h"
#include "core/engine/graph/plan.h"

#include <algorithm>

namespace thaw {

/// Writes a plan's operations, noting when each buffer is first and last used.
class Planner {
public:
    Planner(Plan& plan, const GradientPaths& paths, const PlanRequest& request)
        : m_plan(plan), m_nodes(plan.m_graph->nodes), m_paths(paths), m_request(request),
          m_values(m_nodes.size(), kAbsent), m_readers(m_nodes.size(), kAbsent),
          m_kept(m_nodes.size(), kAbsent), m_gradients(m_nodes.size(), kAbsent),
          m_variableGradients(request.wanted.size(), kAbsent), m_goesBack(m_nodes.size()) {}

    void run() {
        if (!m_request.wanted.empty()) {
            m_depends = m_paths.dependingOn(m_request.wanted);
            const NodeSet reached = m_paths.reached(m_request.losses);
            for (std::size_t node = 0; node < m_nodes.size(); ++node) {
                m_goesBack[node] = reached[node] && m_depends[node];
            }
        }
        std::vector<int> targets = m_request.results;
        targets.insert(targets.end(), m_request.also.begin(), m_request.also.end());
        const NodeSet needed = m_plan.m_graph->ancestors(targets, m_request.given);
        m_plan.m_operations.reserve(3 * m_nodes.size());
        findSoleReaders(needed);
        for (int node = 0; node < std::ssize(m_nodes); ++node) {
            if (needed[node] && m_values[node] == kAbsent) {
                planForward(node);
            }
        }
        for (int node = static_cast<int>(m_nodes.size()); node-- > 0;) {
            if (m_goesBack[node]) {
                planBackward(node);
            }
        }
        finish();
    }

private:
    using Kind = Plan::Operation::Kind;
    static constexpr int kAbsent = -1;

    static bool holds(const NodeSet& set, int node) { return !set.empty() && set[node]; }

    /// Starts an operation. The slots that follow are its own.
    Plan::Operation& begin(Kind kind, int node) {
        m_plan.m_operations.push_back({kind, node, static_cast<int>(m_slots.size())});
        return m_plan.m_operations.back();
    }

    int now() const { return static_cast<int>(m_plan.m_operations.size()) - 1; }

    void use(int buffer) {
        m_slots.push_back(buffer);
        if (buffer != kAbsent) {
            m_buffers[buffer].last = now();
        }
    }

    int fresh(Index size, int overwrites = kAbsent) {
        if (size > 0) {
            m_buffers.push_back({size, now(), now(), overwrites});
        }
        m_slots.push_back(size > 0 ? static_cast<int>(m_buffers.size()) - 1 : kAbsent);
        return m_slots.back();
    }

    void beginCall(Kind kind, int index) {
        const Node& node = m_nodes[index];
        Plan::Operation& operation = begin(kind, index);
        operation.layer = node.layer.get();
        operation.pass.inputCount = static_cast<int>(node.inputs.size());
        operation.pass.goesBack = m_goesBack[index];
        if (!m_request.statistics.empty()) {
            operation.pass.statistics = m_request.statistics[index];
        }
        if (node.signature.random) {
            operation.pass.nameHash = Random(0).derive(node.name).bits(0);
        }
    }

    /// Of the values that one layer alone reads, once, and that nobody else is shown.
    void findSoleReaders(const NodeSet& needed) {
        constexpr int kSeveral = -2;
        for (int node = 0; node < std::ssize(m_nodes); ++node) {
            if (holds(m_request.offered, node)) {
                m_readers[node] = kSeveral;
            }
            for (const int input : m_nodes[node].inputs) {
                if (needed[node] && !holds(m_request.given, node)) {
                    m_readers[input] = m_readers[input] == kAbsent ? node : kSeveral;
                }
            }
        }
        for (const int node : m_request.results) {
            m_readers[node] = kSeveral;
        }
    }

    /// Whether the reader of `last` can do its work as a part of the call that makes that value,
    /// which is then never seen. Its other input must be there by now.
    bool isJoined(int last) const {
        const int next = m_readers[last];
        if (next < 0) {
            return false;
        }
        const Signature& made = m_nodes[last].signature;
        const Signature& own = m_nodes[next].signature;
        const bool measures = own.batchStatistics && !m_request.statistics.empty() &&
                              m_request.statistics[next] != Statistics::Stored;
        return own.joinsAt != Finishing::None && own.joinsAt >= made.takesFinish && !measures &&
               !(m_goesBack[last] && made.readsOutput) && !(m_goesBack[next] && own.readsInputs) &&
               std::ranges::all_of(m_nodes[next].inputs, [&](int input) {
                   return input == last || m_values[input] != kAbsent;
               });
    }

    void planForward(int index) {
        const Node& node = m_nodes[index];
        if (node.kind == Node::Kind::Field || holds(m_request.given, index)) {
            begin(Kind::Load, index);
            m_values[index] = fresh(node.signature.output.size());
            m_plan.m_loaded.push_back(index);
            m_plan.m_cost += kTouchCost * static_cast<double>(node.signature.output.size());
            return;
        }
        if (node.isView()) {
            m_values[index] = m_values[node.inputs.front()];
        } else {
            const int head = now() + 1;
            planForwardCall(index, head, kAbsent);
            for (; isJoined(index); index = m_readers[index]) {
                planForwardCall(m_readers[index], head, m_values[index]);
                ++m_plan.m_operations[head].joined;
            }
        }
        if (holds(m_request.offered, index)) {
            begin(Kind::Offer, index);
            use(m_values[index]);
        }
    }

    /// A call that has joined the operation `head` works on its `output`, and has its own buffers
    /// from then on.
    void planForwardCall(int index, int head, int output) {
        const Node& node = m_nodes[index];
        const Signature& signature = node.signature;
        beginCall(output == kAbsent ? Kind::Forward : Kind::Joined, index);
        const std::size_t firstBuffer = m_buffers.size();
        if (output == kAbsent) {
            output =
                fresh(signature.output.size(),
                      signature.inPlace ? m_values[node.inputs[signature.overwrites]] : kAbsent);
        } else {
            use(output);
        }
        m_values[index] = output;
        m_kept[index] = fresh(signature.kept + (m_goesBack[index] ? signature.keptForBackward : 0));
        fresh(signature.forwardScratch);
        use(kAbsent);
        for (const int input : node.inputs) {
            use(m_values[input]);
        }
        for (Lifetime& buffer : std::span(m_buffers).subspan(firstBuffer)) {
            buffer.first = head;
        }
        m_plan.m_cost += node.cost();
    }

    void planBackward(int index) {
        const Node& node = m_nodes[index];
        const Index size = node.signature.output.size();
        if (node.kind == Node::Kind::Loss) {
            begin(Kind::Seed, index);
            m_gradients[index] = fresh(size);
        }
        if (node.isView()) {
            contribute(m_gradients[node.inputs.front()], m_gradients[index], index);
            return;
        }
        const std::size_t firstGradient = planBackwardCall(index);
        const std::size_t inputs = node.inputs.size();
        for (std::size_t i = 0; i < inputs; ++i) {
            contribute(m_gradients[node.inputs[i]], m_slots[firstGradient + i], index);
        }
        for (std::size_t i = 0; i < node.signature.variables.size(); ++i) {
            contribute(m_variableGradients[node.signature.variables[i]->index],
                       m_slots[firstGradient + inputs + i], index);
        }
    }

    /// Returns the slot of the first gradient that the call writes.
    std::size_t planBackwardCall(int index) {
        const Node& node = m_nodes[index];
        const Signature& signature = node.signature;
        const auto wanted = [&](const Variable* one) -> bool {
            return m_request.wanted[one->index];
        };
        const bool anyVariable = std::ranges::any_of(signature.variables, wanted);
        beginCall(Kind::Backward, index);
        use(signature.readsOutput ? m_values[index] : kAbsent);
        use(m_kept[index]);
        fresh(signature.backwardScratch);
        use(m_gradients[index]);
        const bool reads =
            signature.readsInputs || (anyVariable && signature.readsInputsForVariables);
        for (const int input : node.inputs) {
            use(reads ? m_values[input] : kAbsent);
        }
        const std::size_t firstGradient = m_slots.size();
        bool anyInput = false;
        for (int i = 0; i < std::ssize(node.inputs); ++i) {
            const bool flows = m_depends[node.inputs[i]] && m_paths.passes(node, i);
            fresh(flows ? m_nodes[node.inputs[i]].signature.output.size() : 0,
                  i == signature.overwrites && signature.inPlace ? m_gradients[index] : kAbsent);
            anyInput = anyInput || flows;
        }
        for (const Variable* variable : signature.variables) {
            fresh(wanted(variable) ? variable->size() : 0);
        }
        m_plan.m_cost += node.cost() * ((anyInput ? 1 : 0) + (anyVariable ? 1 : 0));
        return firstGradient;
    }

    /// The first share of a gradient becomes the gradient, and later ones are added to it.
    void contribute(int& total, int share, int node) {
        if (share == kAbsent) {
            return;
        }
        if (total == kAbsent) {
            total = share;
            return;
        }
        begin(Kind::Add, node).numbers = m_buffers[share].size;
        use(total);
        use(share);
    }

    void finish() {
        const int end = now() + 1;
        for (const int node : m_request.results) {
            m_buffers[m_values[node]].last = end;
        }
        for (const int buffer : m_variableGradients) {
            if (buffer != kAbsent) {
                m_buffers[buffer].last = end;
            }
        }
        m_plan.m_size = layOut(m_buffers, end);
        m_plan.m_slotOffsets = offsetsOf(m_slots);
        m_plan.m_resultOffsets = offsetsOf(m_values);
        m_plan.m_gradientOffsets = offsetsOf(m_variableGradients);
        m_plan.m_slots.resize(m_slots.size());
        for (Plan::Operation& operation : m_plan.m_operations) {
            operation.pass.buffers = m_plan.m_slots.data() + operation.firstSlot;
        }
    }

    std::vector<Index> offsetsOf(const std::vector<int>& buffers) const {
        std::vector<Index> offsets(buffers.size());
        std::ranges::transform(buffers, offsets.begin(), [&](int buffer) {
            return buffer == kAbsent ? Index{-1} : m_buffers[buffer].offset;
        });
        return offsets;
    }

    Plan& m_plan;
    const std::vector<Node>& m_nodes;
    const GradientPaths& m_paths;
    const PlanRequest& m_request;
    std::vector<Lifetime> m_buffers;
    std::vector<int> m_slots;
    std::vector<int> m_values;
    std::vector<int> m_readers; ///< The sole one of each value, or less than 0.
    std::vector<int> m_kept;
    std::vector<int> m_gradients;
    std::vector<int> m_variableGradients;
    NodeSet m_depends;
    NodeSet m_goesBack;
};

Plan::Plan(const Graph& graph, const GradientPaths& paths, const PlanRequest& request)
    : m_graph(&graph) {
    Planner(*this, paths, request).run();
}

} // namespace thaw
