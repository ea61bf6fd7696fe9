#include "core/steer/rotation.h"

#include "core/base/braces.h"

#include <algorithm>

namespace thaw {

Names shortMembers(const Names& members) {
    const Names compact = compactNames(members);
    const auto hasBraces = [](const std::string& name) { return name.find('{') < name.size(); };
    return std::ranges::none_of(members, hasBraces) && compact.size() == 1 &&
                   expandBraces(compact) == members
               ? compact
               : members;
}

Turns Turns::of(const Command& rotate) {
    Turns turns{{}, rotate.option("every").asInteger(), rotate.option("start").asInteger()};
    for (const Value& member : rotate.argument().asArray()) {
        if (member.isString()) {
            for (std::string& name : expandBraces(member.asString())) {
                turns.members.push_back({std::move(name)});
            }
        } else {
            turns.members.push_back(member.asNames());
        }
    }
    return turns;
}

Command Turns::command() const {
    return {"rotate",
            Value::Array(members.begin(), members.end()),
            {{"every", every}, {"start", start}}};
}

std::string Turns::membersText() const {
    Names texts;
    for (const Names& member : members) {
        texts.push_back(fmt::format("{}", fmt::join(member, " + ")));
    }
    return fmt::format("{}", fmt::join(shortMembers(texts), ", "));
}

Rotation::Rotation(Turns turns, const NameTree& names) : m_turns(std::move(turns)) {
    for (const Names& member : m_turns.members) {
        m_anyMember.resize(m_members.emplace_back(names.select(member)).size());
        unite(m_anyMember, m_members.back());
    }
    if (const auto count = std::ssize(m_members); count > 0) {
        m_turn = static_cast<int>((m_turns.start % count + count - 1) % count);
    }
}

void Rotation::notice(const VariableSet& frozen) {
    m_whollyFrozen.clear();
    for (const VariableSet& member : m_members) {
        m_whollyFrozen.push_back(std::ranges::equal(member, frozen, std::less_equal()));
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
        m_left = m_turns.every;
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
    return Value::Table{{"members", Value::Array(m_turns.members.begin(), m_turns.members.end())},
                        {"every", m_turns.every},
                        {"start", m_turns.start},
                        {"turn", m_turn},
                        {"left", m_left}};
}

Rotation Rotation::from(const Value& stored, const NameTree& names) {
    Turns rotate{{}, stored.at("every").asInteger(1), stored.at("start").asInteger(0)};
    for (const Value& member : stored.at("members").asArray()) {
        rotate.members.push_back(member.asNames());
    }
    Rotation rotation(rotate, names);
    const auto last = std::max<std::int64_t>(std::ssize(rotate.members) - 1, 0);
    rotation.m_turn = static_cast<int>(stored.at("turn").asInteger(0, last));
    rotation.m_left = stored.at("left").asInteger(0, rotate.every);
    return rotation;
}

} // namespace thaw
