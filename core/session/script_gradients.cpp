#include "core/session/script_gradients.h"

#include "core/base/braces.h"

#include <cctype>
#include <cmath>
#include <set>

namespace thaw {

namespace {

// The steps without a gradient after which a variable is reported, although no cut explains it.
constexpr std::int64_t kPatience = 3;
constexpr std::int64_t kPatienceWithTwins = 20;
constexpr std::int64_t kPatienceOnceUpdated = 100;
constexpr std::int64_t kPatienceWithRouting = 2000;

constexpr double kMostTraces = 8;
constexpr double kTracesAStep = 1.0 / 500;
constexpr int kStepsForATrace = 2;

bool isIntended(const LossTrace::Break& at) {
    return std::ranges::any_of(
        std::array{"detach", "stop_gradient", "no_grad", "inference_mode", "data"},
        [&](const char* cause) { return at.cause.starts_with(cause); });
}

std::string subjectOf(const Names& names) {
    return fmt::format("{} {}", listNames(compactNames(names)), names.size() == 1 ? "gets" : "get");
}

} // namespace

GradientWatch::GradientWatch(const Outline& outline)
    : m_outline(outline), m_variables(outline.variables.size()), m_behindBreak(m_variables.size()),
      m_ungraded(m_variables.size()), m_tracesLeft(kMostTraces) {
    std::map<std::string, std::size_t> firsts;
    for (std::size_t i = 0; i < m_variables.size(); ++i) {
        std::string stem = outline.variables[i].name;
        std::erase_if(stem, [](unsigned char letter) { return std::isdigit(letter) != 0; });
        if (const auto [first, isNew] = firsts.emplace(stem, i); !isNew) {
            m_variables[i].hasTwin = m_variables[first->second].hasTwin = true;
        }
    }
}

void GradientWatch::notice(const Steering& before, const Steering& now) {
    const bool otherLosses = before.lossEnabled != now.lossEnabled;
    for (std::size_t i = 0; i < m_variables.size(); ++i) {
        if (otherLosses || before.frozen[i] != now.frozen[i]) {
            m_variables[i].idle = 0;
            m_variables[i].updated = false;
            m_ungraded[i] = false;
        }
    }
    m_wishesTrace = m_wishesTrace || otherLosses;
    m_tracesLeft = std::max(m_tracesLeft, 2.0);
    ++m_revision;
}

void GradientWatch::takeTrace(const LossTrace& trace, const VariableSet& asked) {
    Loss& loss = m_losses[m_outline.lossNamed(trace.loss)];
    // What was held in this step was not seen, and stays as an earlier trace has found it.
    const auto seen = [&](int variable) { return asked[variable]; };
    for (LossTrace::Break& at : loss.breaks) {
        std::erase_if(at.variables, seen);
    }
    std::erase_if(loss.breaks, [](const LossTrace::Break& at) { return at.variables.empty(); });
    for (const LossTrace::Break& at : trace.breaks) {
        const auto same = std::ranges::find_if(loss.breaks, [&](const LossTrace::Break& other) {
            return other.module == at.module && other.cause == at.cause;
        });
        if (same == loss.breaks.end()) {
            loss.breaks.push_back(at);
        } else {
            std::set<int> both(same->variables.begin(), same->variables.end());
            both.insert(at.variables.begin(), at.variables.end());
            same->variables.assign(both.begin(), both.end());
        }
    }
    if (!m_routed) {
        assignTo(loss.reached, asked, false);
    }
    for (const int variable : trace.reached) {
        loss.reached[variable] = true;
    }
    unite(loss.known, asked);
    loss.traced = true;
    m_behindBreak.assign(m_variables.size(), false);
    for (const Loss& each : m_losses) {
        for (const LossTrace::Break& at : each.breaks) {
            for (const int variable : at.variables) {
                m_behindBreak[variable] = true;
            }
        }
    }
    ++m_revision;
}

bool GradientWatch::reachedByAny(int variable, const Steering& steering) const {
    for (std::size_t i = 0; i < m_losses.size(); ++i) {
        if (steering.lossEnabled[i] && m_losses[i].reached[variable]) {
            return true;
        }
    }
    return false;
}

void GradientWatch::see(const ScriptStep& step, const Steering& steering) {
    const auto count = static_cast<int>(m_variables.size());
    m_losses.resize(m_outline.losses.size(), {false, VariableSet(count), VariableSet(count)});
    VariableSet asked(count);
    for (int variable = 0; variable < count; ++variable) {
        asked[variable] = !steering.held(variable, steering.rotation.nextTurn()) &&
                          steering.listedAnywhere(variable);
    }
    if (step.traces) {
        m_wishesTrace = false;
        for (const LossTrace& trace : *step.traces) {
            takeTrace(trace, asked);
        }
    }
    for (const auto& [name, value] : step.losses) {
        const int loss = m_outline.lossNamed(name);
        m_wishesTrace =
            m_wishesTrace || !std::ranges::equal(asked, m_losses[loss].known, std::less_equal());
    }
    VariableSet expected(count);
    VariableSet updated(count);
    for (std::size_t i = 0; i < step.updates.size(); ++i) {
        // An optimizer may sit a step out, or a gradient scaler skip it. That says nothing.
        const Steering::Objective& objective = steering.objectives[i];
        bool tells = !step.updates[i].empty();
        if (!tells && std::isfinite(step.objectives[i]) &&
            std::ranges::any_of(m_losses, &Loss::traced)) {
            tells = true;
            for (int variable = 0; variable < count && tells; ++variable) {
                tells = !(asked[variable] && objective.listed[variable] &&
                          reachedByAny(variable, steering));
            }
        }
        if (tells && objective.enabled) {
            unite(expected, objective.listed);
        }
        for (const auto& [variable, norm] : step.updates[i]) {
            updated[variable] = true;
            if (step.losses.size() == 1 && m_losses.size() == 1) {
                m_losses[0].reached[variable] = true;
            }
        }
    }
    for (int variable = 0; variable < count; ++variable) {
        Variable& own = m_variables[variable];
        if (updated[variable]) {
            m_routed = m_routed || (own.idle > 0 && !m_ungraded[variable]);
            m_wishesTrace = m_wishesTrace || m_ungraded[variable];
            own.idle = 0;
            own.updated = true;
        } else if (asked[variable] && expected[variable] && ++own.idle == kPatience) {
            m_wishesTrace = m_wishesTrace || (own.updated && !m_routed);
        }
    }
    judge(asked, steering);
    m_tracesLeft = std::min(m_tracesLeft + kTracesAStep, kMostTraces);
    m_stepsUntilWish = std::max(m_stepsUntilWish - 1, 0);
}

void GradientWatch::judge(const VariableSet& asked, const Steering& steering) {
    // A trace that is on its way may yet name the cause.
    const bool awaited = m_stepsUntilWish > 1;
    for (int variable = 0; variable < std::ssize(m_variables); ++variable) {
        const Variable& own = m_variables[variable];
        bool ungraded = false;
        if (own.idle > 0) {
            const std::int64_t patience = m_routed      ? kPatienceWithRouting
                                          : own.updated ? kPatienceOnceUpdated
                                          : own.hasTwin ? kPatienceWithTwins
                                                        : kPatience;
            ungraded = m_ungraded[variable] ||
                       (m_behindBreak[variable] && !reachedByAny(variable, steering)) ||
                       own.idle >= patience + (awaited ? 1 : 0);
        }
        if (asked[variable] && ungraded != m_ungraded[variable]) {
            m_ungraded[variable] = ungraded;
            ++m_revision;
        }
    }
}

bool GradientWatch::takeTraceWish() {
    if (!m_wishesTrace || m_stepsUntilWish > 0 || m_tracesLeft < 1) {
        return false;
    }
    m_wishesTrace = false;
    m_tracesLeft -= 1;
    m_stepsUntilWish = kStepsForATrace;
    return true;
}

std::vector<GradientWatch::Starvation> GradientWatch::starvations(const Steering& steering) const {
    std::vector<Starvation> found;
    for (std::size_t i = 0; i < m_losses.size(); ++i) {
        const Loss& loss = m_losses[i];
        VariableSet meant(m_variables.size());
        for (const LossTrace::Break& at : loss.breaks) {
            for (const int variable : at.variables) {
                meant[variable] = meant[variable] || isIntended(at);
            }
        }
        for (const LossTrace::Break& at : loss.breaks) {
            VariableSet starved(m_variables.size());
            for (const int variable : at.variables) {
                starved[variable] = !loss.reached[variable] && !steering.frozen[variable] &&
                                    steering.listedAnywhere(variable) &&
                                    (!meant[variable] || m_ungraded[variable]);
            }
            if (steering.lossEnabled[i] && anyIn(starved)) {
                found.push_back({i, &at, std::move(starved)});
            }
        }
    }
    return found;
}

std::vector<Finding> GradientWatch::findings(const Steering& steering) const {
    std::vector<Finding> findings;
    VariableSet unexplained = m_ungraded;
    const std::vector<Starvation> all = starvations(steering);
    for (auto next = all.begin(); next != all.end();) {
        const Starvation& first = *next;
        VariableSet starved(m_variables.size());
        Names places;
        for (; next != all.end() && next->loss == first.loss; ++next) {
            const std::string& cause = next->at->cause;
            places.push_back(
                fmt::format("\"{}\"{}", next->at->module, cause.empty() ? "" : " (" + cause + ")"));
            unite(starved, next->variables);
        }
        assignTo(unexplained, starved, false);
        const std::string subject = subjectOf(m_outline.namesOf(starved));
        findings.push_back(
            {Finding::Kind::Cut,
             m_losses.size() == 1
                 ? fmt::format("{} no gradient: the path from the loss breaks at {}.", subject,
                               listNames(places))
                 : fmt::format("{} no gradient from the loss \"{}\": its path breaks at {}.",
                               subject, m_outline.losses[first.loss].name, listNames(places)),
             first.at->module});
    }
    for (int variable = 0; variable < std::ssize(unexplained); ++variable) {
        unexplained[variable] = unexplained[variable] && !steering.frozen[variable] &&
                                steering.listedAnywhere(variable);
    }
    if (const Names names = m_outline.namesOf(unexplained); !names.empty()) {
        findings.push_back(
            {Finding::Kind::Unreached,
             fmt::format("{} no gradient: no loss that is on depends on that part of the model.",
                         subjectOf(names)),
             std::string(parentName(names.front()))});
    }
    return findings;
}

void GradientWatch::describe(Status& status) const {
    for (std::size_t i = 0; i < status.losses.size(); ++i) {
        Status::Loss& loss = status.losses[i];
        loss.reachKnown = i < m_losses.size() && m_losses[i].traced;
        for (int variable = 0; loss.reachKnown && variable < std::ssize(m_variables); ++variable) {
            if (m_losses[i].reached[variable]) {
                loss.reaches.push_back(variable);
            }
        }
    }
    for (const Starvation& one : starvations(status.steering)) {
        status.cuts.push_back({.layer = one.at->module,
                               .loss = m_outline.losses[one.loss].name,
                               .starved = m_outline.namesOf(one.variables)});
    }
}

} // namespace thaw
