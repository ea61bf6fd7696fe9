#pragma once

#include "core/steer/command.h"
#include "core/steer/name_tree.h"

namespace thaw {

/// What a `rotate` command says.
struct Turns {
    std::vector<Names> members; ///< None: there is no rotation.
    std::int64_t every = 5;
    std::int64_t start = 0;

    static Turns of(const Command& rotate);
    Command command() const;

    /// "A, B + C".
    std::string membersText() const;

    bool operator==(const Turns&) const = default;
};

/// The members' names as one with braces, if that keeps their order.
Names shortMembers(const Names& members);

/// Whose turn it is. It reads the frozen flags and never writes them.
class Rotation {
public:
    /// No rotation.
    Rotation() = default;
    /// `notice` must follow, as it must after `from`.
    Rotation(Turns turns, const NameTree& names);

    const Turns& turns() const { return m_turns; }

    /// The variables of all members. Empty without a rotation.
    const VariableSet& variables() const { return m_anyMember; }

    /// Call whenever frozen flags may have changed.
    void notice(const VariableSet& frozen);

    /// The member that the next step trains; -1 without a member that is not wholly frozen.
    int nextTurn() const { return m_next; }

    /// How many are not wholly frozen.
    std::int64_t activeMembers() const;

    /// Uses up one step of that turn.
    void advance();

    /// Whether a variable is held because it is that member's turn.
    bool waits(int variable, int turn) const {
        return turn >= 0 && m_anyMember[variable] && !m_members[turn][variable];
    }

    Value toValue() const;
    static Rotation from(const Value& stored, const NameTree& names);

    bool operator==(const Rotation&) const = default;

private:
    void findNext();

    Turns m_turns;
    std::vector<VariableSet> m_members;
    VariableSet m_anyMember;
    std::vector<bool> m_whollyFrozen; ///< By member.
    int m_turn = 0;
    std::int64_t m_left = 0; ///< Steps of that turn.
    int m_next = -1;
};

} // namespace thaw
