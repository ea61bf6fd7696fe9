#include "ui/editor/experiment_checker.h"

#include "core/data/data.h"
#include "core/engine/train/inspection.h"
#include "ui/kit/text.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr int kTypingPause = 250;

/// Whether the two give fields of the same shapes. The seed changes only their numbers.
bool sameFields(const DataSpec& one, const DataSpec& other) {
    const auto same = [](const FieldSpec& a, const FieldSpec& b) {
        return a.name == b.name && a.source == b.source;
    };
    return one.validationSplit == other.validationSplit && one.targets == other.targets &&
           one.stratify == other.stratify && std::ranges::equal(one.train, other.train, same) &&
           std::ranges::equal(one.validation, other.validation, same);
}

/// The line of the field that reads the file in which the error lies, or else of the data.
int lineToBlame(const DataSpec& spec, const Error& error) {
    for (const auto* fields : {&spec.train, &spec.validation}) {
        for (const FieldSpec& field : *fields) {
            for (const auto& [key, value] : field.source.asTable()) {
                if (value.isString() && error.place().file.starts_with(value.asString())) {
                    return value.place().line;
                }
            }
        }
    }
    return spec.place.line;
}

} // namespace

ExperimentChecker::ExperimentChecker(QObject* parent) : QObject(parent) {
    m_pause.setSingleShot(true);
    m_pause.setInterval(kTypingPause);
    connect(&m_pause, &QTimer::timeout, this, &ExperimentChecker::checkNow);
    connect(&m_reading, &Job::progressed, this, &ExperimentChecker::loading);
}

void ExperimentChecker::remember(const DataSpec& spec, const DataInfo& fields) {
    m_known = spec;
    m_fields = fields;
}

void ExperimentChecker::check(std::string text, std::filesystem::path file) {
    m_text = std::move(text);
    m_file = std::move(file);
    m_checking.cancel();
    m_pause.start();
}

void ExperimentChecker::cancel() {
    m_pause.stop();
    m_checking.cancel();
    m_reading.cancel();
}

void ExperimentChecker::checkNow() {
    using Result = std::variant<Outline, DataSpec>;
    m_checking.start(
        [text = m_text, file = m_file, known = m_known, fields = m_fields](const Progress&) {
            const Experiment experiment = parseExperiment(text, file);
            if (!known || !sameFields(*known, experiment.data)) {
                return Result(experiment.data);
            }
            const auto& weights = experiment.model.weights;
            if (weights && !std::filesystem::exists(*weights)) {
                fail(experiment.document.at("model").at("weights").place(), "{} does not exist",
                     weights->string());
            }
            return Result(inspect(experiment, fields));
        },
        [this](const Result& result) {
            if (const auto* spec = std::get_if<DataSpec>(&result)) {
                load(*spec);
            } else {
                m_reading.cancel();
                emit passed(std::get<Outline>(result), m_fields);
            }
        },
        [this](const Error& error) {
            m_reading.cancel();
            report(error, 0);
        });
}

void ExperimentChecker::load(const DataSpec& spec) {
    if (m_reading.busy() && sameFields(m_loading, spec)) {
        return;
    }
    m_loading = spec;
    emit loading("Reading the data", 0);
    m_reading.start([spec](const Progress& progress) { return Data::load(spec, progress)->info(); },
                    [this, spec](const DataInfo& fields) {
                        remember(spec, fields);
                        checkNow();
                    },
                    [this, spec, text = m_text](const Error& error) {
                        if (text == m_text) {
                            report(error, lineToBlame(spec, error));
                        } else {
                            m_pause.start(); // The lines may have moved.
                        }
                    });
}

void ExperimentChecker::report(const Error& error, int fallbackLine) {
    const Place& place = error.place();
    if (place.file.empty() || std::filesystem::path(place.file) == m_file) {
        emit failed(place.line, qt(Error({{}, 0, place.within}, error.cause()).what()));
    } else {
        emit failed(fallbackLine, qt(error.what()));
    }
}

} // namespace thaw
