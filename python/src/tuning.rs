//! The tuner, which Python calls `Learner`.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, TryLockError};

use numpy::PyArray1;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use shiftbench::learn::tuner::Suggestion;
use shiftbench::{Function, Observation, Payoff, Piece, Seed, Setting, TunerOptions};

use crate::arrays::Vector;
use crate::calls::exception;
use crate::terms::terms_from;

type Trial<'py> = (u64, Bound<'py, PyDict>);
type Best<'py> = (Bound<'py, PyDict>, f64, Option<f64>, Option<(f64, f64)>, Option<usize>);

#[pyclass(frozen, module = "shiftbench._native")]
pub struct Tunable(shiftbench::Tunable);

impl Tunable {
    fn scaled(parameter: shiftbench::Tunable, log: bool) -> Self {
        Self(if log { parameter.log() } else { parameter })
    }
}

#[pymethods]
impl Tunable {
    #[staticmethod]
    fn real(name: &str, low: f64, high: f64, log: bool) -> Self {
        Self::scaled(shiftbench::Tunable::real(name, low..=high), log)
    }

    #[staticmethod]
    fn integer(name: &str, low: i64, high: i64, log: bool) -> Self {
        Self::scaled(shiftbench::Tunable::integer(name, low..=high), log)
    }

    #[staticmethod]
    fn choice(name: &str, labels: Vec<String>) -> Self {
        Self(shiftbench::Tunable::choice(name, labels))
    }
}

fn by_name<'py>(py: Python<'py>, setting: &Setting) -> PyResult<Bound<'py, PyDict>> {
    let dictionary = PyDict::new(py);
    for (name, value) in setting.values() {
        match (value.as_str(), value.as_i64()) {
            (Some(label), _) => dictionary.set_item(name, label),
            (_, Some(integer)) => dictionary.set_item(name, integer),
            _ => dictionary.set_item(name, value.as_f64()),
        }?;
    }
    Ok(dictionary)
}

fn trial_from<'py>(py: Python<'py>, suggestion: &Suggestion) -> PyResult<Trial<'py>> {
    Ok((suggestion.id, by_name(py, &suggestion.setting)?))
}

#[pyclass(frozen, module = "shiftbench._native")]
pub struct Tuner(Mutex<shiftbench::Tuner>);

impl Tuner {
    /// Never waits, since the holder may be this thread, in a payoff function that calls back.
    fn lock(&self) -> PyResult<MutexGuard<'_, shiftbench::Tuner>> {
        self.0.try_lock().map_err(|error| {
            PyRuntimeError::new_err(match error {
                TryLockError::WouldBlock => "the learner is in use by another call",
                TryLockError::Poisoned(_) => "the learner failed in an earlier call",
            })
        })
    }

    /// Answers the trial with this id, or else the latest.
    fn settle(&self, trial: Option<u64>, observation: Observation<'_>) -> PyResult<()> {
        let mut tuner = self.lock()?;
        let told = match trial {
            Some(id) => tuner.report(id, observation).map_err(Into::into),
            None => tuner.tell(observation),
        };
        told.map_err(exception)
    }

    fn tell(
        &self,
        py: Python<'_>,
        trial: Option<u64>,
        observation: Observation<'_>,
    ) -> PyResult<()> {
        py.detach(|| self.settle(trial, observation))
    }
}

#[pymethods]
impl Tuner {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are those of the Python class")]
    fn new(
        parameters: Vec<PyRef<'_, Tunable>>,
        feedback: &str,
        method: &str,
        minimise: bool,
        start: Option<Vec<(String, String)>>,
        payoffs: Option<[f64; 2]>,
        seed: u64,
        max_pieces: Option<usize>,
        learning_rate: Option<f64>,
        share: Option<f64>,
    ) -> PyResult<Self> {
        let mut options = TunerOptions::default();
        options.feedback = feedback.parse().map_err(exception)?;
        options.method = method.parse().map_err(exception)?;
        options.minimise = minimise;
        let with =
            |start: Setting, (name, value): &(String, String)| start.with(name, value.as_str());
        options.start = start.map(|values| values.iter().fold(Setting::default(), with));
        options.payoffs = payoffs.unwrap_or(options.payoffs);
        options.seed = Seed(seed);
        options.max_pieces = max_pieces;
        options.learning_rate = learning_rate;
        options.share = share;
        let parameters: Vec<_> = parameters.iter().map(|parameter| parameter.0.clone()).collect();
        Ok(Self(
            shiftbench::Tuner::with_parameters(&parameters, &options).map_err(exception)?.into(),
        ))
    }

    #[staticmethod]
    fn restore(py: Python<'_>, saved: &str) -> PyResult<Self> {
        Ok(Self(py.detach(|| shiftbench::Tuner::restore(saved)).map_err(exception)?.into()))
    }

    fn save(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.lock()?.save().map_err(exception))
    }

    fn ask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let point = py.detach(|| self.lock().map(|mut tuner| tuner.ask().to_vec()))?;
        Ok(PyArray1::from_slice(py, &point))
    }

    fn suggest<'py>(&self, py: Python<'py>) -> PyResult<Trial<'py>> {
        trial_from(py, &py.detach(|| self.lock().map(|mut tuner| tuner.suggest()))?)
    }

    fn pending<'py>(&self, py: Python<'py>) -> PyResult<Vec<Trial<'py>>> {
        self.lock()?.pending().map(|suggestion| trial_from(py, &suggestion)).collect()
    }

    fn best<'py>(&self, py: Python<'py>) -> PyResult<Option<Best<'py>>> {
        let Some(best) = py.detach(|| self.lock().map(|mut tuner| tuner.best()))? else {
            return Ok(None);
        };
        let interval = best.payoff_interval.map(Into::into);
        Ok(Some((
            by_name(py, &best.setting)?,
            best.confidence,
            best.payoff,
            interval,
            best.last_shift,
        )))
    }

    fn tell_steps(
        &self,
        py: Python<'_>,
        trial: Option<u64>,
        starts: Vector<'_>,
        payoffs: Vector<'_>,
    ) -> PyResult<()> {
        let starts = starts.as_array();
        let payoffs = payoffs.as_array();
        if starts.len() != payoffs.len() {
            let counts = format!("{} starts, but {} payoffs", starts.len(), payoffs.len());
            return Err(PyValueError::new_err(format!("there are {counts}")));
        }
        let pieces: Vec<_> =
            starts.iter().zip(payoffs).map(|(&start, &payoff)| Piece { start, payoff }).collect();
        self.tell(py, trial, Observation::Function(Payoff::Steps(&pieces)))
    }

    fn tell_interval(
        &self,
        py: Python<'_>,
        trial: Option<u64>,
        start: f64,
        end: f64,
        payoff: f64,
    ) -> PyResult<()> {
        self.tell(py, trial, Observation::Interval { start, end, payoff })
    }

    fn tell_value(&self, py: Python<'_>, trial: Option<u64>, payoff: f64) -> PyResult<()> {
        self.tell(py, trial, Observation::Value(payoff))
    }

    fn tell_terms(
        &self,
        py: Python<'_>,
        trial: Option<u64>,
        terms: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        self.tell(py, trial, Observation::Function(Payoff::Terms(&terms_from(terms)?)))
    }

    /// Keeps the interpreter's lock. The work is all in `function`, and taking the lock back for
    /// each of its calls would mean waiting for other threads hundreds of times in a round.
    fn tell_function(&self, trial: Option<u64>, function: Py<PyAny>) -> PyResult<()> {
        let raised = Arc::new(OnceLock::new());
        let first_exception = Arc::clone(&raised);
        let payoff = Function::new(move |point| {
            let value = Python::attach(|py| {
                function.bind(py).call1((PyArray1::from_slice(py, point),))?.extract::<f64>()
            });
            // The tuner refuses a NaN at once, and stays as it was.
            value.unwrap_or_else(|error| {
                first_exception.get_or_init(|| error);
                f64::NAN
            })
        });
        let told = self.settle(trial, Observation::Function(Payoff::Function(&payoff)));
        drop(payoff);
        match Arc::into_inner(raised).and_then(OnceLock::into_inner) {
            Some(error) => Err(error),
            None => told,
        }
    }

    fn feedback(&self) -> PyResult<String> {
        Ok(self.lock()?.feedback().to_string())
    }

    fn rounds(&self) -> PyResult<usize> {
        Ok(self.lock()?.totals().rounds)
    }

    fn payoff(&self) -> PyResult<f64> {
        Ok(self.lock()?.totals().payoff)
    }

    fn pieces(&self) -> PyResult<usize> {
        Ok(self.lock()?.pieces())
    }

    fn merge_error(&self) -> PyResult<f64> {
        Ok(self.lock()?.merge_error())
    }
}
