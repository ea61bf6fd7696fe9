// The module thaw._core, as _core.pyi describes it. It only translates.

#include "core/base/version.h"
#include "core/session/script_run.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <bit>
#include <numeric>

namespace py = pybind11;

namespace thaw {

namespace {

Value valueOf(py::handle object) {
    if (py::isinstance<py::bool_>(object)) {
        return object.cast<bool>();
    }
    if (py::isinstance<py::str>(object)) {
        return object.cast<std::string>();
    }
    if (PyIndex_Check(object.ptr()) != 0) {
        return object.cast<std::int64_t>();
    }
    if (py::hasattr(object, "items")) {
        Value::Table table;
        for (const py::handle key : object) {
            table.emplace_back(key.cast<std::string>(), valueOf(object[key]));
        }
        return table;
    }
    if (!py::isinstance<py::sequence>(object)) {
        return object.cast<double>();
    }
    Value::Array list;
    for (const py::handle item : object) {
        list.push_back(valueOf(item));
    }
    return list;
}

std::vector<std::pair<std::string, double>> numbersOf(const py::object& mapping) {
    std::vector<std::pair<std::string, double>> numbers;
    for (const py::handle key : mapping) {
        numbers.emplace_back(key.cast<std::string>(), mapping[key].cast<double>());
    }
    return numbers;
}

/// Each stream keeps its buffer alive.
TensorStreams streamsOfBuffers(const py::object& mapping) {
    TensorStreams streams;
    for (const py::handle key : mapping) {
        const auto name = key.cast<std::string>();
        const auto buffer = std::make_shared<py::buffer_info>(py::buffer(mapping[key]).request());
        if (!buffer->format.ends_with('f') || PyBuffer_IsContiguous(buffer->view(), 'C') == 0) {
            fail({}, "the tensor \"{}\" must be contiguous and of float32", name);
        }
        streams[name] = {Shape(buffer->shape.begin(), buffer->shape.end()),
                         [buffer](Index first, std::span<float> out) {
                             std::copy_n(static_cast<const float*>(buffer->ptr) + first, out.size(),
                                         out.data());
                         }};
    }
    return streams;
}

py::dict buffersOf(const TensorStreams& streams) {
    py::dict buffers;
    for (auto& [name, tensor] : copyOf(streams)) {
        tensor.values.reserve(1); // A buffer needs an address, even without numbers.
        buffers[py::str(name)] = py::memoryview(py::cast(std::move(tensor)));
    }
    return buffers;
}

py::buffer_info bufferOf(Tensor& tensor) {
    std::vector<py::ssize_t> strides;
    for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
        strides.push_back(py::ssize_t{sizeof(float)} *
                          elementCount(tensor.shape, axis + 1, tensor.shape.size()));
    }
    return {tensor.data(), tensor.shape, strides};
}

py::dict planOf(ScriptRun& run) {
    using py::literals::operator""_a;
    const Steering& steering = run.backend().steering();
    const Outline& outline = run.backend().outline();
    py::list objectives;
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Steering::Objective& objective = steering.objectives[i];
        VariableSet updates = objective.listed;
        VariableSet allowed = updates;
        for (int variable = 0; variable < std::ssize(updates); ++variable) {
            allowed[variable] = allowed[variable] && objective.enabled &&
                                !(steering.commanded[variable] &&
                                  steering.held(variable, steering.rotation.nextTurn()));
            updates[variable] = allowed[variable] && !steering.frozen[variable];
        }
        objectives.append(
            py::dict("name"_a = outline.objectives[i].name, "enabled"_a = objective.enabled,
                     "learning_rate"_a = objective.learningRate, "updates"_a = updates,
                     "allowed"_a = allowed, "rate_commanded"_a = objective.rateCommanded));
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

std::unique_ptr<ScriptRun> openRun(const std::optional<std::string>& out, const std::string& name,
                                   const py::object& outline,
                                   const std::optional<std::string>& schedule, bool resume,
                                   const py::function& capture) {
    return std::make_unique<ScriptRun>(
        ScriptRun::Options{out, name, valueOf(outline), schedule, resume}, [capture] {
            const py::object state = capture();
            return ScriptState{streamsOfBuffers(state["weights"]),
                               streamsOfBuffers(state["others"]),
                               state["text"].cast<std::string>()};
        });
}

py::object restoredOf(ScriptRun& run) {
    using py::literals::operator""_a;
    const std::optional<ScriptState> state = run.takeRestored();
    return !state ? py::object(py::none())
                  : py::dict("weights"_a = buffersOf(state->weights),
                             "others"_a = buffersOf(state->others), "text"_a = state->text);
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
    using py::literals::operator""_a;
    py::class_<ScriptRun>(module, "Script")
        .def(py::init(&openRun), "out"_a, "name"_a, "outline"_a, "schedule"_a, "resume"_a,
             "capture"_a)
        .def_property_readonly("folder",
                               [](ScriptRun& run) { return run.session().folder().string(); })
        .def_property_readonly("steps_done",
                               [](ScriptRun& run) { return run.session().stepsDone(); })
        .def_property_readonly("finished", [](ScriptRun& run) { return run.session().finished(); })
        .def("news",
             [](ScriptRun& run) {
                 return std::tuple(run.backend().revision(), run.session().finished(),
                                   run.takeWarnings());
             })
        .def("plan", planOf)
        .def("restored", restoredOf)
        .def(
            "finish_step",
            [](ScriptRun& run, const py::object& losses, const std::vector<double>& objectives,
               const std::vector<std::vector<double>>& norms) {
                run.finishStep(numbersOf(losses), objectives, norms);
            },
            "losses"_a, "objectives"_a, "norms"_a)
        .def("attend", &ScriptRun::attend)
        .def(
            "validation",
            [](ScriptRun& run, const py::object& values) { run.addValidation(numbersOf(values)); },
            "values"_a)
        .def(
            "explain",
            [](ScriptRun& run, const std::vector<std::size_t>& ungraded,
               std::map<std::string, std::string> cuts) {
                VariableSet set(run.backend().outline().variables.size());
                for (const std::size_t variable : ungraded) {
                    set.at(variable) = true;
                }
                run.backend().explain(std::move(set), std::move(cuts));
            },
            "ungraded"_a, "cuts"_a)
        .def(
            "measure",
            [](ScriptRun& run, std::vector<float> moved, std::vector<float> lengths) {
                run.backend().setMovement(std::move(moved), std::move(lengths));
            },
            "moved"_a, "lengths"_a)
        .def(
            "send",
            [](ScriptRun& run, const std::string& command) {
                run.session().apply(Command::parse(command));
            },
            "command"_a)
        .def("save", [](ScriptRun& run) { return run.session().saveCheckpoint().string(); })
        .def("close", &ScriptRun::close, "checkpoint"_a = true);
}

} // namespace

} // namespace thaw

PYBIND11_MODULE(_core, module) { // NOLINT: the macro's own names and copies.
    module.attr("__version__") = std::string(thaw::version());
    py::register_exception<thaw::Error>(module, "Error");
    py::class_<thaw::Tensor>(module, "_Tensor", py::buffer_protocol()).def_buffer(thaw::bufferOf);
    module.def("lengths_at", thaw::lengthsAt, py::arg("arrays"));
    thaw::bindRun(module);
}
