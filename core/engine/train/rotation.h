#pragma once

#include "core/engine/variables/registry.h"
#include "core/experiment/command.h"

namespace thaw {

/// Whose turn it is. It reads the frozen flags and never writes them.
class Rotation {
public:
    /// No rotation.
    Rotation() = default;
    Rotation(command::Rotate rotate, const Registry& registry, const Place& place);

    const command::Rotate& command() const { return m_command; }

    /// Call whenever frozen flags have changed.
    void notice(const Registry& registry);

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
    static Rotation from(const Value& stored, const Registry& registry, const Place& place);

private:
    void findNext();

    command::Rotate m_command;
    std::vector<VariableSet> m_members;
    VariableSet m_anyMember;
    std::vector<bool> m_whollyFrozen; ///< By member.
    int m_turn = 0;
    std::int64_t m_left = 0; ///< Steps of that turn.
    int m_next = -1;
};

} // namespace thaw
