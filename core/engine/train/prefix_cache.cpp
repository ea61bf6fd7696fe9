#include "core/engine/train/prefix_cache.h"

#include "core/base/memory.h"

#include <algorithm>

namespace thaw {

PrefixCache::PrefixCache(const Model& model, const DataInfo& fields, Cpu& cpu, std::int64_t budget)
    : m_model(model), m_fields(fields), m_cpu(cpu), m_budget(budget),
      m_used(model.graph.ancestors(model.allLossNodes())) {
    if (budget > 0) {
        m_budget = std::min(budget, static_cast<std::int64_t>(availableMemory() / 2));
    }
}

std::vector<int> PrefixCache::findSources(const Routing& routing) const {
    std::vector<int> sources;
    sources.reserve(m_model.graph.nodes.size());
    for (const Node& node : m_model.graph.nodes) {
        const Signature& signature = node.signature;
        int source = kConstant;
        if (node.kind == Node::Kind::Field) {
            const auto together = std::ranges::find(m_fields, m_fields[node.origin].drawGroup(),
                                                    &FieldInfo::drawGroup);
            source = m_fields[node.origin].augmented
                         ? kVaries
                         : static_cast<int>(together - m_fields.begin());
        } else if (signature.random || signature.mixesExamples ||
                   !routing.whollyFrozen(signature)) {
            source = kVaries; // A batch norm that is wholly frozen uses no batch statistics.
        }
        for (const int input : node.inputs) {
            if (sources[input] != kConstant) {
                source = source == kConstant || source == sources[input] ? sources[input] : kVaries;
            }
        }
        sources.push_back(source);
    }
    return sources;
}

bool PrefixCache::worthKeeping(int node) const {
    constexpr double kFetchCost = 8 * kTouchCost; // Of a number, from far memory.
    const Graph& graph = m_model.graph;
    const NodeSet prefix = graph.ancestors({node});
    double cost = 0;
    bool frozen = false;
    for (std::size_t index = 0; index < prefix.size(); ++index) {
        if (prefix[index]) {
            cost += graph.nodes[index].signature.cost;
            frozen = frozen || !graph.nodes[index].signature.variables.empty();
        }
    }
    return frozen &&
           cost > kFetchCost * static_cast<double>(graph.nodes[node].signature.output.size());
}

void PrefixCache::refresh(const Routing& routing) {
    const Graph& graph = m_model.graph;
    const std::vector<int> sources = findSources(routing);
    NodeSet ends(graph.nodes.size());
    for (std::size_t index = 0; index < ends.size(); ++index) {
        for (const int input : graph.nodes[index].inputs) {
            ends[input] =
                ends[input] || (m_used[index] && sources[index] == kVaries && sources[input] >= 0);
        }
    }
    m_frontier.assign(ends.size(), false);
    m_kept.assign(ends.size(), false);
    auto left = static_cast<double>(m_budget);
    // The latest nodes save the most, so they have the first claim on the budget.
    for (int node = static_cast<int>(ends.size()); node-- > 0;) {
        m_frontier[node] = ends[node] && worthKeeping(node);
        if (m_frontier[node]) {
            const Index width = graph.nodes[node].signature.output.size() / graph.batchSize;
            const double bytes = static_cast<double>(m_fields[sources[node]].trainCount) *
                                 static_cast<double>(width * sizeof(float));
            m_kept[node] = bytes <= left;
            left -= m_kept[node] ? bytes : 0;
        }
    }
    std::erase_if(m_entries, [&](const auto& entry) { return !m_kept[entry.first]; });
    for (int node = 0; node < std::ssize(m_kept); ++node) {
        if (m_kept[node] && !m_entries.contains(node)) {
            m_entries[node] = {static_cast<std::size_t>(sources[node]),
                               graph.nodes[node].signature.output.size() / graph.batchSize};
        }
    }
}

bool PrefixCache::has(int node, std::span<const Index> rows) const {
    const Entry& entry = m_entries.at(node);
    return entry.filled > 0 &&
           std::ranges::all_of(rows, [&](Index row) { return entry.places[row] >= 0; });
}

void PrefixCache::load(int node, std::span<const Index> rows, float* out) const {
    const Entry& entry = m_entries.at(node);
    m_cpu.forEach(std::ssize(rows), 4 * kTouchCost * entry.width, [&](Index i) {
        std::copy_n(entry.values.data() + entry.places[rows[i]] * entry.width, entry.width,
                    out + i * entry.width);
    });
}

void PrefixCache::store(int node, std::span<const Index> rows, const float* values) {
    Entry& entry = m_entries.at(node);
    if (entry.places.empty()) {
        const Index examples = m_fields[entry.field].trainCount;
        entry.values = Pages(examples * entry.width);
        entry.places.assign(static_cast<std::size_t>(examples), -1);
    }
    const Index known = entry.filled;
    m_newcomers.clear();
    for (Index i = 0; i < std::ssize(rows); ++i) {
        if (Index& place = entry.places[rows[i]]; place < 0) {
            place = entry.filled++;
            m_newcomers.push_back(i);
        }
    }
    mapPagesUpTo(entry, entry.filled * entry.width);
    m_cpu.forEach(std::ssize(m_newcomers), 4 * kTouchCost * entry.width, [&](Index i) {
        std::copy_n(values + m_newcomers[i] * entry.width, entry.width,
                    entry.values.data() + (known + i) * entry.width);
    });
}

void PrefixCache::mapPagesUpTo(Entry& entry, Index end) {
    // The system clears a large page when it is first written. Threads that met at one would wait
    // for each other, so each takes its own ahead of time.
    constexpr Index kPage = Index{1} << 19;
    if (end > entry.mapped) {
        const Index pages = roundUp(piecesOf(end - entry.mapped, kPage), m_cpu.threads());
        m_cpu.forEach(pages, kTouchCost * kPage, [&](Index page) {
            if (const Index at = entry.mapped + page * kPage; at < entry.values.size()) {
                entry.values.data()[at] = 0;
            }
        });
        entry.mapped += pages * kPage;
    }
}

std::int64_t PrefixCache::bytes() const {
    std::int64_t floats = 0;
    for (const auto& [node, entry] : m_entries) {
        floats += entry.filled * entry.width;
    }
    return floats * static_cast<std::int64_t>(sizeof(float));
}

} // namespace thaw
