#pragma once

#include "core/session/script_step.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstring>

// Python's values as the session's, and back.

namespace thaw::python {

namespace py = pybind11;

inline Value valueOf(py::handle object) {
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

/// Of a table that holds no lists or tables.
inline py::dict dictOf(const Value& table) {
    py::dict entries;
    for (const auto& [key, value] : table.asTable()) {
        entries[py::str(key)] = value.isString()    ? py::cast(value.asString())
                                : value.isInteger() ? py::cast(value.asInteger())
                                                    : py::cast(value.asAnyNumber());
    }
    return entries;
}

inline NamedValues numbersOf(const py::object& mapping) {
    NamedValues numbers;
    for (const py::handle key : mapping) {
        numbers.emplace_back(key.cast<std::string>(), mapping[key].cast<double>());
    }
    return numbers;
}

inline int variableOf(py::handle object, std::size_t count) {
    const auto variable = object.cast<std::int64_t>();
    if (variable < 0 || std::cmp_greater_equal(variable, count)) {
        fail({}, "expected one of {} variables, found the index {}", count, variable);
    }
    return static_cast<int>(variable);
}

inline std::vector<int> variablesIn(py::handle objects, std::size_t count) {
    std::vector<int> variables;
    for (const py::handle object : objects) {
        variables.push_back(variableOf(object, count));
    }
    return variables;
}

inline std::vector<std::size_t> indicesOf(const VariableSet& set) {
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < set.size(); ++i) {
        if (set[i]) {
            indices.push_back(i);
        }
    }
    return indices;
}

/// From a dict, or from a list that is negative where there was no update.
inline std::vector<ScriptStep::Update> updatesOf(py::handle norms, std::size_t count) {
    std::vector<ScriptStep::Update> updates;
    if (py::isinstance<py::dict>(norms)) {
        for (const auto& [variable, norm] : norms.cast<py::dict>()) {
            updates.emplace_back(variableOf(variable, count), norm.cast<double>());
        }
        return updates;
    }
    const auto all = norms.cast<std::vector<double>>();
    if (all.size() != count) {
        fail({}, "expected a norm for each of {} variables", count);
    }
    for (int variable = 0; variable < std::ssize(all); ++variable) {
        if (!(all[variable] < 0)) {
            updates.emplace_back(variable, all[variable]);
        }
    }
    return updates;
}

inline ScriptStep stepOf(const py::object& step, std::size_t variables) {
    ScriptStep taken{.losses = numbersOf(step.attr("losses")),
                     .objectives = step.attr("objectives").cast<std::vector<double>>(),
                     .rates = step.attr("rates").cast<std::vector<double>>(),
                     .frozen = step.attr("frozen").cast<std::optional<VariableSet>>()};
    for (const py::handle norms : step.attr("norms")) {
        taken.updates.push_back(updatesOf(norms, variables));
    }
    if (const py::object measure = step.attr("measure"); !measure.is_none()) {
        std::tie(taken.moved, taken.lengths) =
            measure.cast<std::pair<std::vector<float>, std::vector<float>>>();
    }
    if (const py::object reach = step.attr("reach"); !reach.is_none()) {
        taken.traces.emplace();
        for (const py::handle loss : reach) {
            LossTrace& trace = taken.traces->emplace_back(LossTrace{
                loss.cast<std::string>(), variablesIn(reach[loss].attr("variables"), variables)});
            for (const py::handle cut : reach[loss].attr("cuts")) {
                trace.breaks.push_back({cut.attr("module").cast<std::string>(),
                                        cut.attr("cause").cast<std::string>(),
                                        variablesIn(cut.attr("variables"), variables)});
            }
        }
    }
    return taken;
}

inline std::span<char> bytesOf(const py::buffer_info& buffer) {
    if (PyBuffer_IsContiguous(buffer.view(), 'C') == 0) {
        fail({}, "a tensor's bytes must be contiguous");
    }
    return {static_cast<char*>(buffer.ptr), static_cast<std::size_t>(buffer.view()->len)};
}

/// A tensor's bytes are asked for with its first piece, and let go of with its last.
inline TensorStreams streamsOfStored(const py::object& mapping) {
    TensorStreams streams;
    for (const py::handle key : mapping) {
        const py::object stored = mapping[key];
        const auto name = key.cast<std::string>();
        TensorStream& stream = streams[name];
        stream.shape = py::tuple(stored.attr("shape")).cast<Shape>();
        stream.type = stored.attr("dtype").cast<std::string>();
        if (const py::object rows = stored.attr("rows"); !rows.is_none()) {
            const auto [first, whole] = rows.cast<std::pair<Index, Index>>();
            stream.slice = {0, first, whole};
        }
        stream.fetch = [name, read = py::object(stored.attr("read")), size = stream.bytes(),
                        held = std::make_shared<std::optional<py::buffer_info>>()](
                           std::uint64_t first, std::span<char> out) {
            if (out.empty()) {
                return;
            }
            if (!*held) {
                held->emplace(py::buffer(read()).request());
            }
            const std::span<char> bytes = bytesOf(**held);
            if (bytes.size() != size) {
                fail({}, "the tensor \"{}\" has {} bytes, and its type and shape need {}", name,
                     bytes.size(), size);
            }
            std::memcpy(out.data(), bytes.data() + first, out.size());
            if (first + out.size() == size) {
                held->reset();
            }
        };
    }
    return streams;
}

} // namespace thaw::python
