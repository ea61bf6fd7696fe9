// The module thaw._core, as _core.pyi describes it. It only translates.

#include "app/python/translation.h"
#include "core/base/files.h"
#include "core/base/version.h"
#include "core/record/checkpoint_store.h"
#include "core/session/run_export.h"
#include "core/session/run_status.h"
#include "core/session/script_run.h"
#include "core/session/sending.h"
#include "core/session/trial/live_trial.h"

#include <pybind11/stl/filesystem.h>

#include <bit>
#include <cmath>
#include <numeric>

namespace thaw::python {

namespace {

using py::literals::operator""_a;

py::dict planOf(const Backend& backend, bool finished) {
    const Steering& steering = backend.steering();
    const Outline& outline = backend.outline();
    py::list objectives;
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Steering::Objective& objective = steering.objectives[i];
        VariableSet allowed = objective.listed;
        VariableSet updates = allowed;
        for (int variable = 0; variable < std::ssize(updates); ++variable) {
            allowed[variable] = allowed[variable] && objective.enabled && !finished &&
                                !(steering.commanded[variable] &&
                                  steering.held(variable, steering.rotation.nextTurn()));
            updates[variable] = allowed[variable] && !steering.frozen[variable];
        }
        objectives.append(py::dict("name"_a = outline.objectives[i].name,
                                   "enabled"_a = objective.enabled,
                                   "learning_rate"_a = objective.learningRate,
                                   "rate_commanded"_a = objective.rateCommanded,
                                   "allowed"_a = allowed, "updates"_a = updates));
    }
    py::dict losses;
    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
        losses[py::str(outline.losses[i].name)] =
            py::make_tuple(steering.lossEnabled[i], steering.lossWeights[i]);
    }
    return py::dict("frozen"_a = steering.frozen, "commanded"_a = steering.commanded,
                    "rate_scale"_a = steering.rateScales, "resets"_a = steering.resets,
                    "objectives"_a = objectives, "losses"_a = losses);
}

ScriptState stateOf(const py::object& state) {
    return {streamsOfStored(state.attr("weights")), streamsOfStored(state.attr("others")),
            state.attr("text").cast<std::string>()};
}

/// A `Course`, which owns the run and so outlives this.
class PythonHost final : public ScriptHost {
public:
    PythonHost(py::handle course, std::size_t variables)
        : m_course(course), m_variables(variables) {}

    ScriptState capture(std::int64_t step) override {
        const py::tuple given = m_course.attr("keeper").attr("capture")(step);
        ScriptState state = stateOf(given[0]);
        for (const py::handle part : given[1]) {
            if (py::isinstance<py::int_>(part)) {
                throw WriteError(m_course.attr("folder").cast<std::string>(), part.cast<int>());
            }
            state.parts.push_back(part.cast<std::string>());
        }
        return state;
    }

    TensorStreams weights() override {
        return streamsOfStored(m_course.attr("adapter").attr("capture")().attr("weights"));
    }

    std::int64_t takePeakBytes() override {
        return m_course.attr("adapter")
            .attr("peak_memory")()
            .cast<std::optional<std::int64_t>>()
            .value_or(0);
    }

    void setAside(const VariableSet& mayChange) override {
        lender("set_aside")(indicesOf(mayChange));
    }

    void beginBranch(int seed) override { lender("begin")(seed); }

    std::variant<ScriptStep, std::string> step(const Backend* steered) override {
        const py::object taken =
            lender("step")(steered != nullptr ? py::object(planOf(*steered, false)) : py::none());
        if (py::isinstance<py::str>(taken)) {
            return taken.cast<std::string>();
        }
        return stepOf(taken, m_variables);
    }

    NamedValues validate() override { return numbersOf(lender("validate")()); }
    void giveBack() override { lender("give_back")(); }

    std::vector<ScriptStep::Update> probe(const VariableSet& wanted) override {
        return updatesOf(lender("probe")(indicesOf(wanted)), m_variables);
    }

private:
    py::object lender(const char* method) const { return m_course.attr("lender").attr(method); }

    py::handle m_course;
    std::size_t m_variables;
};

/// A run, and what its script has been told.
struct Script : ScriptRun {
    using ScriptRun::ScriptRun;

    std::pair<std::int64_t, bool> obeyed{-1, false};
};

std::unique_ptr<Script> openRun(const py::object& course, const py::dict& given,
                                const py::object& outline, std::optional<std::int64_t> step,
                                const std::optional<std::string>& bookmark,
                                const py::object& left) {
    using Path = std::optional<std::filesystem::path>;
    const Value checkpoints = valueOf(given["checkpoints"]);
    ScriptRun::Options options{
        .out = given["out"].cast<Path>(),
        .name = given["name"].cast<std::string>(),
        .outline = valueOf(outline),
        .schedule = given["schedule"].cast<Path>(),
        .resume = given["resume"].cast<bool>(),
        .checkpoints = checkpoints != Value(false),
        .checkpointSeconds =
            checkpoints.isBool() ? std::nullopt : std::optional(checkpoints.asNumber(0)),
        .settings = valueOf(given["settings"]),
        .point = {step, bookmark.value_or("")},
        .left = left.is_none() ? std::nullopt : std::optional(valueOf(left))};
    for (const py::handle loss : given["losses"]) {
        options.outline.find("losses")->asArray().push_back(valueOf(loss));
    }
    return std::make_unique<Script>(
        options, std::make_unique<PythonHost>(course, py::len(outline["variables"])));
}

py::object newsOf(Script& run, bool mayRestore) {
    const std::pair now(run.backend().revision(), run.session().finished());
    const bool steered = std::exchange(run.obeyed, now) != now;
    const bool trace = !now.second && run.backend().takeTraceWish();
    const std::optional<std::string> restore = mayRestore ? run.takeRestore() : std::nullopt;
    const Names warnings = run.takeWarnings();
    if (!steered && !trace && !restore && warnings.empty()) {
        return py::none();
    }
    return py::make_tuple(steered ? py::object(planOf(run.backend(), now.second)) : py::none(),
                          now.second, trace, restore, warnings);
}

py::dict rowOf(Script& run) {
    py::dict row;
    const std::span<const float> values = run.backend().row();
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (!std::isnan(values[i])) {
            row[py::str(run.backend().columns()[i].heading())] = values[i];
        }
    }
    return row;
}

py::list trialOf(Script& run, const Names& commands, std::int64_t steps, int seeds) {
    py::list rows;
    for (const Value& row : trialSummary(runLiveTrial(run.session(), {steps, seeds, commands}))) {
        rows.append(dictOf(row));
    }
    return rows;
}

py::dict probeOf(Script& run, const Names& names) {
    ScriptBackend& backend = run.backend();
    if (!backend.abilities().probes) {
        fail({}, "for a probe, {}", kHowToLend);
    }
    const std::vector<ProbeNorms> norms = backend.probe(backend.outline().names.select(names));
    py::dict byName;
    for (std::size_t i = 0; i < norms.size(); ++i) {
        if (!(norms[i].gradient < 0)) {
            byName[py::str(backend.outline().variables[i].name)] = norms[i].gradient;
        }
    }
    return byName;
}

std::string statusOf(const std::filesystem::path& folder, const std::string& form) {
    const RunStatus status = readRunStatus(folder);
    return form == "json"   ? statusJson(status)
           : form == "html" ? statusHtml(status)
                            : statusText(status);
}

std::pair<std::int64_t, Names> exportOf(const std::filesystem::path& run,
                                        const std::filesystem::path& file, const py::object& step,
                                        bool checkpoint) {
    const bool best = py::isinstance<py::str>(step);
    const RunMoment moment{run, best ? std::nullopt : step.cast<std::optional<std::int64_t>>(),
                           best};
    const Exported exported = exportRun(nullptr, moment, file, checkpoint);
    return {exported.step, exported.warnings};
}

/// Ctrl+C withdraws the request.
std::string sendOf(const std::filesystem::path& run, const std::string& text) {
    bool interrupted = false;
    return sendTyped(run, text, [&] {
        if (PyErr_CheckSignals() != 0) {
            PyErr_Clear();
            interrupted = true;
        }
        return interrupted;
    });
}

py::dict checkpointIn(const std::filesystem::path& file, bool verified) {
    const Checkpoint checkpoint = readCheckpoint(file, verified ? Check::Header : Check::Whole);
    ScriptBackend backend({}, checkpoint.state.steering.at("script").at("outline"));
    backend.restore(checkpoint.state, {file.string()});
    const ScriptState& state = backend.restored();
    return py::dict("weights"_a = state.weights, "others"_a = state.others, "text"_a = state.text,
                    "format"_a = backend.restoredFormat(), "step"_a = backend.stepsDone(),
                    "plan"_a = planOf(backend, true));
}

std::variant<std::string, int> writePart(const std::filesystem::path& run, std::int64_t step,
                                         int rank, int ranks, const py::object& state) {
    try {
        return writeCheckpointPart(run, step, rank, ranks, tensorsOf(stateOf(state)));
    } catch (const WriteError& error) {
        return error.errorNumber();
    }
}

std::vector<double> lengthsAt(const std::vector<std::pair<std::uintptr_t, std::size_t>>& arrays) {
    std::vector<double> lengths;
    lengths.reserve(arrays.size());
    for (const auto& [address, count] : arrays) {
        const auto* numbers = std::bit_cast<const float*>(address);
        const auto square = [](double number) { return number * number; };
        lengths.push_back(
            std::sqrt(std::transform_reduce(numbers, numbers + count, 0.0, std::plus(), square)));
    }
    return lengths;
}

void bindRun(py::module_& module) {
    py::class_<Script>(module, "Script")
        .def(py::init(&openRun))
        .def_property_readonly("folder",
                               [](Script& run) { return run.session().folder().native(); })
        .def_property_readonly("steps_done", [](Script& run) { return run.session().stepsDone(); })
        .def_property_readonly("finished", [](Script& run) { return run.session().finished(); })
        .def_property_readonly("paused", [](Script& run) { return !run.driver().training(); })
        .def_property_readonly("resumed", &Script::resumed)
        .def_property_readonly("watched", &Script::watched)
        .def_property_readonly("stopped_by_hand", &Script::stoppedByHand)
        .def("checkpoint",
             [](Script& run) { return std::optional<std::string>(run.startingState()); })
        .def("news", newsOf)
        .def("warnings", &Script::takeWarnings)
        .def("finish_step",
             [](Script& run, const py::object& step, const py::object& logged) {
                 ScriptStep taken = stepOf(step, run.backend().outline().variables.size());
                 taken.logged = numbersOf(logged);
                 run.finishStep(taken);
             })
        .def("apply_due", &Script::applyDue)
        .def("attend", &Script::attend)
        .def("validation",
             [](Script& run, const py::object& values) { run.addValidation(numbersOf(values)); })
        .def("follow_flags", &Script::followFlags)
        .def("send", [](Script& run, const std::string& text) { run.send(Command::parse(text)); })
        .def("pause_at", &Script::pauseAt)
        .def(
            "want_checkpoint",
            [](Script& run, bool saved) { return run.wantCheckpoint(saved).string(); }, "saved"_a)
        .def("checkpoint_due", &Script::checkpointDue, "timed"_a)
        .def("write_checkpoints", &Script::writeCheckpoints)
        .def("secure", &Script::secure)
        .def("bookmark", [](Script& run) { return run.session().bookmark(); })
        .def("row", rowOf)
        .def("status",
             [](Script& run, const std::string& form) {
                 run.driver().report();
                 return statusOf(run.session().folder(), form);
             })
        .def("take_commands",
             [](Script& run) {
                 py::list commands;
                 for (const JournalRecord& record : run.takeCommands()) {
                     commands.append(py::make_tuple(record.step, describe(record)));
                 }
                 return commands;
             })
        .def("lend", [](Script& run, bool validates) { run.backend().allowTrials(validates); })
        .def("trial", trialOf)
        .def("probe", probeOf)
        .def("close", &Script::close);
}

void bindCheckpoints(py::module_& module) {
    py::class_<TensorStream>(module, "Stream")
        .def_readonly("dtype", &TensorStream::type)
        .def_readonly("shape", &TensorStream::shape)
        .def_property_readonly("size", &TensorStream::bytes)
        .def("read_into",
             [](const TensorStream& stream, const py::buffer& target, std::uint64_t first) {
                 const py::buffer_info buffer = target.request(true);
                 const std::span<char> out = bytesOf(buffer);
                 if (first > stream.bytes() || out.size() > stream.bytes() - first) {
                     fail({}, "a tensor of {} bytes has no {} from byte {} on", stream.bytes(),
                          out.size(), first);
                 }
                 if (!out.empty()) {
                     stream.fetch(first, out);
                 }
             });
    module.def("read_checkpoint", checkpointIn, "file"_a, "verified"_a = true);
    module.def("write_part", writePart);
}

} // namespace

} // namespace thaw::python

PYBIND11_MODULE(_core, module) { // NOLINT: the macro's own names and copies.
    using namespace thaw::python;
    module.attr("__version__") = std::string(thaw::version());
    const auto& error = py::register_exception<thaw::Error>(module, "Error");
    py::register_exception<thaw::WriteError>(module, "WriteError", error);
    module.def("lengths_at", lengthsAt, py::arg("arrays"));
    module.def("status", statusOf);
    module.def("send", sendOf);
    module.def("export", exportOf);
    bindCheckpoints(module);
    bindRun(module);
}
