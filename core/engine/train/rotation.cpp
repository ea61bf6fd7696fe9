#include "core/engine/train/rotation.h"

#include <algorithm>

namespace thaw {

Rotation::Rotation(command::Rotate rotate, const Registry& registry, const Place& place)
    : m_command(std::move(rotate)), m_anyMember(registry.variables().size()) {
    if (m_command.every < 1 || m_command.start < 0) {
        fail(place, "a rotation needs turns of at least 1 step, and a start of at least 0");
    }
    for (const Names& names : m_command.members) {
        unite(m_anyMember, m_members.emplace_back(registry.select(names, place)));
    }
    if (const auto count = std::ssize(m_members); count > 0) {
        m_turn = static_cast<int>((m_command.start % count + count - 1) % count);
    }
    notice(registry);
}

void Rotation::notice(const Registry& registry) {
    m_whollyFrozen.clear();
    for (const VariableSet& member : m_members) {
        m_whollyFrozen.push_back(
            std::ranges::all_of(registry.variables(), [&](const Variable& one) {
                return one.frozen || !member[one.index];
            }));
    }
    findNext();
}

std::int64_t Rotation::activeMembers() const {
    return std::ranges::count(m_whollyFrozen, false);
}

void Rotation::advance() {
    if (m_next < 0) {
        return;
    }
    if (m_left == 0 || m_next != m_turn) {
        m_turn = m_next;
        m_left = m_command.every;
    }
    --m_left;
    findNext();
}

void Rotation::findNext() {
    const auto count = static_cast<int>(m_members.size());
    m_next = -1;
    for (int ahead = m_left > 0 ? 0 : 1; count > 0 && ahead <= count && m_next < 0; ++ahead) {
        const int member = (m_turn + ahead) % count;
        m_next = m_whollyFrozen[member] ? -1 : member;
    }
}

Value Rotation::toValue() const {
    return Value::Table{
        {"members", Value::Array(m_command.members.begin(), m_command.members.end())},
        {"every", m_command.every},
        {"start", m_command.start},
        {"turn", m_turn},
        {"left", m_left}};
}

Rotation Rotation::from(const Value& stored, const Registry& registry, const Place& place) {
    command::Rotate rotate{{}, stored.at("every").asInteger(1), stored.at("start").asInteger(0)};
    for (const Value& member : stored.at("members").asArray()) {
        rotate.members.push_back(member.asNames());
    }
    Rotation rotation(rotate, registry, place);
    const Index last = std::max<Index>(std::ssize(rotate.members) - 1, 0);
    rotation.m_turn = static_cast<int>(stored.at("turn").asInteger(0, last));
    rotation.m_left = stored.at("left").asInteger(0, rotate.every);
    rotation.findNext();
    return rotation;
}

} // namespace thaw
